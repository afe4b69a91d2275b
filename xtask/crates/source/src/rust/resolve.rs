//! What a path means in a module: through `use`, globs, aliases and `impl` blocks.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::nodes::{segments, visibility};
use super::{Def, ModuleId, Tree, TypeId, TypeKind};

/// The longest chain of imports or aliases that is followed.
const MAX_STEPS: usize = 256;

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

#[derive(Clone)]
pub(super) struct Binding<'a> {
    pub(super) target: Target,
    /// The item that makes it.
    pub(super) item: &'a syn::Item,
    /// Visible only in its module and below. Restricted visibility counts as public.
    pub(super) private: bool,
}

#[derive(Clone)]
pub(super) enum Target {
    Def(Def),
    Import(Vec<String>),
}

impl<'a> Binding<'a> {
    pub(super) fn new(target: Target, item: &'a syn::Item) -> Self {
        Self { target, item, private: matches!(visibility(item), Some(syn::Visibility::Inherited)) }
    }

    /// Whether other crates may see it.
    pub(super) fn is_public(&self) -> bool {
        matches!(visibility(self.item), None | Some(syn::Visibility::Public(_)))
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Query {
    module: ModuleId,
    name: String,
    namespace: Namespace,
    /// Whether the one who asks may see the module's private names.
    inside: bool,
}

/// Indexes and answers that make resolution cheap.
#[derive(Default)]
pub(super) struct Lookups {
    /// The modules that bind each name.
    binders: FxHashMap<String, Vec<ModuleId>>,
    variant_names: FxHashSet<String>,
    variants: FxHashMap<TypeId, FxHashMap<String, usize>>,
    answers: FxHashMap<Query, Vec<Def>>,
    globs: FxHashMap<(ModuleId, bool), Rc<Globs>>,
    /// The questions asked on the way to the current answer. Imports may form cycles.
    asked: FxHashSet<Query>,
    cycles_cut: usize,
    unfinished_globs: usize,
    depth: usize,
    /// The aliases being followed.
    aliases: Vec<TypeId>,
}

/// What a module's glob imports lead to.
#[derive(Clone, Default)]
struct Globs {
    /// Modules that offer only names that they bind themselves. There may be thousands, one for each operator.
    leaves: FxHashSet<ModuleId>,
    others: Vec<Def>,
    /// Whether any of them is under a `cfg`.
    conditional: bool,
}

impl<'a> Tree<'a> {
    /// What a path means in a module: several things where `cfg` chooses between them, and none if it is known
    /// to be missing.
    pub fn resolve(&mut self, module: ModuleId, path: &[String], namespace: Namespace) -> Vec<Def> {
        let Some((first, rest)) = path.split_first() else { return Vec::new() };
        let own = self.own_module(module);
        let start = match first.as_str() {
            "" if self.input.build.as_ref().is_some_and(|build| build.is_2015) => {
                return self.resolve(ModuleId::ROOT, rest, namespace);
            }
            "" if let Some((name, rest)) = rest.split_first()
                && let Some(def) = self.extern_crates.get(name) =>
            {
                return self.descend(vec![def.clone()], rest, namespace);
            }
            "" => return vec![Def::Foreign(rest.to_vec())],
            "crate" => vec![Def::Module(ModuleId::ROOT)],
            "self" | "super" => return self.descend(vec![Def::Module(own)], path, namespace),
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
    pub fn associated(&self, id: TypeId, name: &str) -> Vec<Def> {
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
            found.extend(
                impls()
                    .filter_map(|block| block.of_trait)
                    .flat_map(|provider| named(&self[provider].members)),
            );
        }
        found
    }

    /// An enum's variant.
    pub fn variant(&self, id: TypeId, index: usize) -> Option<&'a syn::Variant> {
        if let TypeKind::Enum(item) = self[id].kind { item.variants.get(index) } else { None }
    }

    pub(super) fn bind(&mut self, module: ModuleId, name: String, binding: Binding<'a>) {
        if let Target::Def(Def::Type(id)) = binding.target {
            self.lookups.variant_names.extend(self.types[id.0].variants.iter().cloned());
        }
        self.lookups.binders.entry(name.clone()).or_default().push(module);
        self.modules[module.0].names.entry(name).or_default().push(binding);
    }

    /// Forgets what may have changed. A block's items are invisible outside it, so once the crate is read, the
    /// answers about older modules stay true.
    pub(super) fn forget_lookups(&mut self) {
        if self.blocks.is_empty() {
            self.lookups.answers.clear();
            self.lookups.globs.clear();
        }
    }

    fn foreign_type(&mut self, name: &str) -> TypeId {
        let known =
            self.types_named(name).iter().copied().find(|&id| matches!(self[id].kind, TypeKind::Foreign));
        known.unwrap_or_else(|| self.add_type(ModuleId::ROOT, name.to_owned(), TypeKind::Foreign))
    }

    /// The module that `self` means: the nearest that is no block.
    fn own_module(&self, module: ModuleId) -> ModuleId {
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
            Def::Module(module) if name == "super" => self.modules[module.0]
                .parent
                .map(|parent| Def::Module(self.own_module(parent)))
                .into_iter()
                .collect(),
            Def::Module(module) => self.lookup(module, name, namespace, true),
            Def::Type(id) => {
                let Some(id) = self.unalias(id) else { return Vec::new() };
                self.variant_named(id, name)
                    .map_or_else(|| self.associated(id, name), |variant| vec![variant])
            }
            Def::Foreign(mut path) => {
                let extended = self.types_named(path.last().map_or("", String::as_str)).iter();
                let extended = extended.filter(|&&id| matches!(self[id].kind, TypeKind::Foreign));
                let local: Vec<_> = extended.flat_map(|&id| self.associated(id, name)).collect();
                path.push(name.to_owned());
                if local.is_empty() { vec![Def::Foreign(path)] } else { local }
            }
            _ => Vec::new(),
        }
    }

    fn variant_named(&mut self, id: TypeId, name: &str) -> Option<Def> {
        let positions = || self.types[id.0].variants.iter().cloned().zip(0..).collect();
        self.lookups
            .variants
            .entry(id)
            .or_insert_with(positions)
            .get(name)
            .map(|&index| Def::Variant(id, index))
    }

    fn lookup(&mut self, module: ModuleId, name: &str, namespace: Namespace, inside: bool) -> Vec<Def> {
        if namespace == Namespace::Macro
            && let Some(id) = self
                .macro_in_text(module, name)
                .filter(|_| inside && !self.modules[module.0].names.contains_key(name))
        {
            return vec![Def::Macro(id)];
        }
        if !self.lookups.binders.contains_key(name) && !self.lookups.variant_names.contains(name) {
            return Vec::new();
        }
        let query = Query { module, name: name.to_owned(), namespace, inside };
        if let Some(known) = self.lookups.answers.get(&query) {
            return known.clone();
        }
        if self.lookups.depth >= MAX_STEPS || !self.lookups.asked.insert(query.clone()) {
            self.lookups.cycles_cut += 1;
            return Vec::new();
        }
        let cycles_before = self.lookups.cycles_cut;
        self.lookups.depth += 1;
        let mut found = self.bound(&query);
        if found.is_empty() {
            found = self.through_globs(&query);
        }
        self.lookups.depth -= 1;
        let outermost = self.lookups.depth == 0;
        if outermost {
            self.lookups.asked.clear();
        }
        // Part of the way round a cycle or through a module's globs, finding nothing isn't yet the answer.
        let complete = self.lookups.cycles_cut == cycles_before && self.lookups.unfinished_globs == 0;
        if outermost || complete || !found.is_empty() {
            self.lookups.answers.insert(query, found.clone());
        }
        found
    }

    /// What the module itself defines or imports by name.
    fn bound(&mut self, query: &Query) -> Vec<Def> {
        let bindings = self.modules[query.module.0].names.get(&query.name).cloned().unwrap_or_default();
        let mut found = Vec::new();
        for binding in bindings.into_iter().filter(|binding| query.inside || !binding.private) {
            let defs = match binding.target {
                Target::Def(def) => vec![def],
                // `pub(crate) use name;` gives a `macro_rules!` a path.
                Target::Import(path)
                    if path.len() == 1
                        && let Some(id) = self.macro_in_text(query.module, &path[0]) =>
                {
                    vec![Def::Macro(id)]
                }
                Target::Import(path) => self.resolve(query.module, &path, query.namespace),
            };
            extend_unique(&mut found, defs.into_iter().filter(|def| self.lives_in(def, query.namespace)));
        }
        // An import from another crate may be in any namespace, so it yields to what is known to be in this one.
        if found.iter().any(|def| !matches!(def, Def::Foreign(_))) {
            found.retain(|def| !matches!(def, Def::Foreign(_)));
        }
        found
    }

    pub(super) fn lives_in(&self, def: &Def, namespace: Namespace) -> bool {
        match (def, namespace) {
            (Def::Type(id), Namespace::Value) => {
                matches!(self[*id].kind, TypeKind::Struct(item) if !matches!(item.fields, syn::Fields::Named(_)))
            }
            (Def::Module(_) | Def::Type(_) | Def::Variant(..), Namespace::Type)
            | (Def::Function(_) | Def::Constant(_) | Def::Variant(..), Namespace::Value)
            | (Def::Macro(_), Namespace::Macro)
            | (Def::Foreign(_), _) => true,
            _ => false,
        }
    }

    fn through_globs(&mut self, query: &Query) -> Vec<Def> {
        let globs = self.globs(query.module, query.inside);
        let binders = self.lookups.binders.get(&query.name).map_or(&[][..], Vec::as_slice);
        let mut leaves: Vec<_> = if binders.len() < globs.leaves.len() {
            binders.iter().copied().filter(|module| globs.leaves.contains(module)).collect()
        } else {
            globs.leaves.iter().copied().collect()
        };
        leaves.sort_unstable();
        let (mut own, mut foreign) = (Vec::new(), Vec::new());
        for source in leaves.into_iter().map(Def::Module).chain(globs.others.iter().cloned()) {
            let found = match source {
                Def::Module(source) => {
                    self.lookup(source, &query.name, query.namespace, self.is_inside(query.module, source))
                }
                Def::Type(id) => {
                    self.unalias(id).and_then(|id| self.variant_named(id, &query.name)).into_iter().collect()
                }
                _ => Vec::new(),
            };
            match found.first() {
                Some(Def::Foreign(_)) => foreign = found,
                // Two globs may offer one name only if `cfg` chooses between them.
                Some(_) if globs.conditional => extend_unique(&mut own, found),
                Some(_) => return found,
                None => {}
            }
        }
        if own.is_empty() { foreign } else { own }
    }

    fn globs(&mut self, module: ModuleId, inside: bool) -> Rc<Globs> {
        if let Some(known) = self.lookups.globs.get(&(module, inside)) {
            return known.clone();
        }
        // One glob's path may start with a name that an earlier one brought, so each sees those before it.
        let conditional = self.modules[module.0].has_conditional_use;
        self.lookups.globs.insert((module, inside), Rc::new(Globs { conditional, ..Globs::default() }));
        self.lookups.unfinished_globs += 1;
        // Their paths may need the very answers that are being sought, such as the module's own `use`s.
        let asked = std::mem::take(&mut self.lookups.asked);
        for glob in self.modules[module.0].globs.clone() {
            let (Target::Import(path), true) = (glob.target, inside || !glob.private) else { continue };
            let sources = self.resolve(module, &path, Namespace::Type);
            for source in sources {
                let leaf = match source {
                    Def::Module(id)
                        if !self.is_inside(module, id)
                            && self.modules[id.0].globs.iter().all(|glob| glob.private) =>
                    {
                        Some(id)
                    }
                    _ => None,
                };
                let globs = Rc::make_mut(self.lookups.globs.entry((module, inside)).or_default());
                match leaf {
                    Some(id) => drop(globs.leaves.insert(id)),
                    None => globs.others.push(source),
                }
            }
        }
        self.lookups.asked = asked;
        self.lookups.unfinished_globs -= 1;
        self.lookups.globs[&(module, inside)].clone()
    }

    fn is_inside(&self, module: ModuleId, outer: ModuleId) -> bool {
        self.ancestors(module).any(|id| id == outer)
    }
}

fn extend_unique(all: &mut Vec<Def>, more: impl IntoIterator<Item = Def>) {
    for def in more {
        if !all.contains(&def) {
            all.push(def);
        }
    }
}
