//! What a path means in a module: name by name, through aliases and `impl` blocks.

use super::lookup::{MAX_STEPS, extend_unique};
use super::nodes::segments;
use super::{Def, ModuleId, Tree, TypeId, TypeKind};

/// Rust keeps these apart, so a module and a function may share a name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Namespace {
    /// Modules, types and traits.
    Type,
    /// Functions, constants and constructors.
    Value,
    /// Macros.
    Macro,
}

impl<'a> Tree<'a> {
    /// What a path means in a module: several things where `cfg` chooses between them, and none if it is known
    /// to be missing.
    pub fn resolve(&mut self, module: ModuleId, path: &[String], namespace: Namespace) -> Vec<Def> {
        let Some((first, rest)) = path.split_first() else { return Vec::new() };
        let self_module = self.enclosing_module(module);
        let start = match first.as_str() {
            "" if self.input.build.as_ref().is_some_and(|build| build.is_2015) => {
                return self.resolve(ModuleId::ROOT, rest, namespace);
            }
            "" => {
                return match rest.first().and_then(|name| self.extern_crates.get(name)) {
                    Some(def) => self.descend(vec![def.clone()], &rest[1..], namespace),
                    None => vec![Def::Foreign(rest.to_vec())],
                };
            }
            "crate" => vec![Def::Module(self.crate_root(module))],
            "self" | "super" => return self.descend(vec![Def::Module(self_module)], path, namespace),
            _ => self.in_scope(module, first, if rest.is_empty() { namespace } else { Namespace::Type }),
        };

        let outside =
            || self.extern_crates.get(first).cloned().unwrap_or_else(|| Def::Foreign(vec![first.clone()]));
        let start = if start.is_empty() { vec![outside()] } else { start };
        self.descend(start, rest, namespace)
    }

    /// Follows the rest of a path from what its start means.
    pub fn descend(&mut self, mut defs: Vec<Def>, path: &[String], last: Namespace) -> Vec<Def> {
        for (index, name) in path.iter().enumerate() {
            let namespace = if index + 1 == path.len() { last } else { Namespace::Type };
            let mut next = Vec::new();
            for def in defs {
                extend_unique(&mut next, self.member(def, name, namespace));
            }
            defs = next;
        }
        defs
    }

    /// The type that is written, behind any reference or alias.
    pub fn resolve_type(&mut self, module: ModuleId, written: &syn::Type) -> Option<TypeId> {
        let bounds = match written {
            syn::Type::Path(path) if path.qself.is_none() => {
                return self.resolve_type_path(module, &segments(&path.path));
            }
            syn::Type::Reference(syn::TypeReference { elem, .. })
            | syn::Type::Paren(syn::TypeParen { elem, .. })
            | syn::Type::Group(syn::TypeGroup { elem, .. }) => return self.resolve_type(module, elem),
            syn::Type::TraitObject(object) => &object.bounds,
            _ => return None,
        };

        bounds.iter().find_map(|bound| match bound {
            syn::TypeParamBound::Trait(bound) => self.resolve_type_path(module, &segments(&bound.path)),
            _ => None,
        })
    }

    /// The type that a path names, behind any alias.
    pub fn resolve_type_path(&mut self, module: ModuleId, path: &[String]) -> Option<TypeId> {
        match self.resolve(module, path, Namespace::Type).first() {
            Some(Def::Type(id)) => self.unalias(*id),
            Some(Def::Foreign(outside)) => Some(self.foreign_type(outside.last()?)),
            // It is defined by generated code.
            None => Some(self.foreign_type(path.last()?)),
            Some(_) => None,
        }
    }

    /// The type behind an alias, or the type itself.
    pub fn unalias(&mut self, id: TypeId) -> Option<TypeId> {
        let TypeKind::Alias(target) = self[id].kind else { return Some(id) };
        if self.lookups.aliases.len() >= MAX_STEPS || self.lookups.aliases.contains(&id) {
            return None;
        }
        self.lookups.aliases.push(id);
        let found = self.resolve_type(self[id].module, target);
        self.lookups.aliases.pop();
        found
    }

    /// A type's methods or constants of one name: its own, else its traits', else those that its traits provide.
    pub fn associated(&mut self, id: TypeId, name: &str) -> Vec<Def> {
        self.expand_impls_with(id, name);
        self.known_associated(id, name)
    }

    /// Like [`Self::associated`], without the members of postponed macro calls.
    pub fn known_associated(&self, id: TypeId, name: &str) -> Vec<Def> {
        let named = |members: &[(String, Def)]| -> Vec<Def> {
            members.iter().filter(|(member, _)| member == name).map(|(_, def)| def.clone()).collect()
        };

        let impls = || self[id].impls.iter().map(|&block| &self[block]);
        let written = |of_trait| {
            let all = self[id].written.get(name).into_iter().flatten();
            all.filter(move |(block, _)| self[*block].of_trait.is_some() == of_trait)
                .map(|(_, def)| def.clone())
        };

        let mut found: Vec<_> = written(false).chain(named(&self[id].members)).collect();
        if found.is_empty() {
            found.extend(written(true));
        }

        if found.is_empty() {
            for provider in impls().filter_map(|block| block.of_trait) {
                found.extend(named(&self[provider].members));
            }
        }
        found
    }

    /// An enum's variant.
    pub fn variant(&self, id: TypeId, index: usize) -> Option<&'a syn::Variant> {
        if let TypeKind::Enum(item) = self[id].kind { item.variants.get(index) } else { None }
    }

    fn foreign_type(&mut self, name: &str) -> TypeId {
        let known =
            self.types_named(name).iter().copied().find(|&id| matches!(self[id].kind, TypeKind::Foreign));
        known.unwrap_or_else(|| self.add_type(ModuleId::ROOT, name.to_owned(), TypeKind::Foreign))
    }

    /// The module that `self` means: the nearest that isn't a block.
    fn enclosing_module(&self, module: ModuleId) -> ModuleId {
        self.ancestors(module).find(|id| !self.modules[id.0].is_block).unwrap_or(ModuleId::ROOT)
    }

    fn in_scope(&mut self, mut module: ModuleId, name: &str, namespace: Namespace) -> Vec<Def> {
        loop {
            let found = self.lookup(module, name, namespace, true);
            match self.modules[module.0].parent {
                Some(parent) if found.is_empty() && self.modules[module.0].is_block => module = parent,
                _ => return found,
            }
        }
    }

    fn member(&mut self, parent: Def, name: &str, namespace: Namespace) -> Vec<Def> {
        match parent {
            Def::Module(module) if name == "self" => vec![Def::Module(module)],
            Def::Module(module) if name == "super" => match self.modules[module.0].parent {
                Some(parent) => vec![Def::Module(self.enclosing_module(parent))],
                None => Vec::new(),
            },
            Def::Module(module) => self.lookup(module, name, namespace, true),
            Def::Type(id) => {
                let Some(id) = self.unalias(id) else { return Vec::new() };
                match self.variant_named(id, name) {
                    Some(variant) => vec![variant],
                    None => self.associated(id, name),
                }
            }
            Def::Foreign(mut path) => {
                let extended = self.types_named(path.last().map_or("", String::as_str)).iter();
                let extended = extended.filter(|&&id| matches!(self[id].kind, TypeKind::Foreign));
                let extended: Vec<_> = extended.copied().collect();
                let local: Vec<_> = extended.into_iter().flat_map(|id| self.associated(id, name)).collect();
                path.push(name.to_owned());
                if local.is_empty() { vec![Def::Foreign(path)] } else { local }
            }
            _ => Vec::new(),
        }
    }
}
