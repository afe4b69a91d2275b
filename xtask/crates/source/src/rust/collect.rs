//! Filling the tree from syntax: following `mod` declarations to files, and recording each item under its name.

mod externs;
mod files;
mod inner;
mod macros;
mod postponed;

use std::path::Path;
use std::rc::Rc;

use opsheet_base::Result;
use proc_macro2::Span;
use rustc_hash::FxHashMap;
use syn::Item;

use super::items::Module;
use super::lookup::{Binding, Target};
use super::nodes::{attributes, plain, segments};
use super::{
    ByAddress, Condition, Constant, ConstantId, Def, Function, FunctionId, Impl, ImplId, ModuleId, Owner,
    Sibling, Tree, Type, TypeId, TypeKind,
};
use files::Folders;
pub(super) use inner::may_declare;
pub(super) use postponed::Backlog;
pub use postponed::Postponed;

/// Nested modules, included files, and macro calls that define items.
///
/// Limit on Rust: refused.
const MAX_DEPTH: usize = 512;

/// Work that waits until the names around it are known.
#[derive(Default)]
pub(super) struct Pending<'a> {
    macro_calls: Vec<(Scope<'a>, &'a syn::Macro)>,
    /// The functions and constants of a build that haven't been searched for items.
    code: Vec<(Scope<'a>, inner::Code<'a>)>,
    linked_impls: usize,
}

/// Where items are being added.
#[derive(Clone)]
struct Scope<'a> {
    module: ModuleId,
    owner: Option<ImplId>,
    folders: Rc<Folders>,
    /// The features that an enclosing `impl` or macro call needs.
    features: Vec<String>,
    made_by: Option<&'a syn::Macro>,
    /// The position of the file's first deferred function. The numbers in its placeholders' names count from there.
    first_deferred: usize,
    depth: usize,
}

impl Scope<'_> {
    /// The scope at the top of a module that is in this file.
    fn new(module: ModuleId, file: &Path) -> Self {
        let folders = Rc::new(Folders::of_root(file));
        Self {
            module,
            owner: None,
            folders,
            features: Vec::new(),
            made_by: None,
            first_deferred: 0,
            depth: 0,
        }
    }

    /// The scope of an item with these attributes, unless it is never compiled.
    fn under(&self, attrs: &[syn::Attribute]) -> Option<Self> {
        let features = [self.features.clone(), Condition::of(attrs).features()?].concat();
        Some(Self { features, ..self.clone() })
    }
}

impl<'a> Tree<'a> {
    pub(super) fn collect_crate(&mut self) -> Result<()> {
        let mut roots = vec![(ModuleId::ROOT, self.input.root.clone())];
        for Sibling { name, root } in self.input.siblings.clone() {
            let module = ModuleId(self.modules.len());
            self.modules.push(Module { name: name.clone(), ..Module::default() });
            self.extern_crates.insert(name, Def::Module(module));
            roots.push((module, root));
        }

        for (module, root) in roots {
            self.add_file(&Scope::new(module, &root), &root)?;
        }
        self.settle()?;
        self.add_inner_items()
    }

    /// The module in which the names inside a block resolve: `outer`, unless the block has items of its own.
    ///
    /// # Errors
    /// When a module that the block declares can't be read.
    pub fn enter(&mut self, outer: ModuleId, block: &'a syn::Block) -> Result<ModuleId> {
        if !block.stmts.iter().any(|stmt| matches!(stmt, syn::Stmt::Item(_))) {
            return Ok(outer);
        }

        if let Some(&known) = self.blocks.get(&ByAddress(block)) {
            return Ok(known);
        }
        let module = self.block_module(outer);
        self.blocks.insert(ByAddress(block), module);
        let scope = Scope::new(module, &self[self.place(block.brace_token.span.open()).file].path);
        for statement in &block.stmts {
            if let syn::Stmt::Item(item) = statement {
                self.add_item(&scope, item)?;
            }
        }

        self.settle()?;
        Ok(module)
    }

    fn block_module(&mut self, outer: ModuleId) -> ModuleId {
        let module = self.add_module(outer, String::new(), &[]);
        self.modules[module.0].is_block = true;
        module
    }

    /// Expands the macro calls that reach their macro through a `use`, and then ties each `impl` to its type.
    fn settle(&mut self) -> Result<()> {
        loop {
            self.forget_lookups();
            let waiting = std::mem::take(&mut self.pending.macro_calls).into_iter();
            let found: Vec<_> = waiting
                .map(|(scope, call)| (self.find_macro(scope.module, &call.path), scope, call))
                .collect();
            if found.iter().all(|(id, ..)| id.is_none()) {
                if self.input.build.is_none() || found.is_empty() {
                    break;
                }
                // No `use` leads to one of the crate's own, so these are other crates'.
                found.into_iter().try_for_each(|(_, scope, call)| self.add_foreign_call(&scope, call))?;
                continue;
            }

            for (id, scope, call) in found {
                match id {
                    Some(id) => self.add_expansion(&scope, id, call)?,
                    None => self.pending.macro_calls.push((scope, call)),
                }
            }
        }

        self.link_new_impls();
        self.sort_postponed();
        Ok(())
    }

    fn link_new_impls(&mut self) {
        let first = std::mem::replace(&mut self.pending.linked_impls, self.impls.len());
        for index in first..self.pending.linked_impls {
            self.link(ImplId(index));
        }
    }

    fn link(&mut self, id: ImplId) {
        let Impl { module, item, .. } = self[id];
        let mut self_type = self.resolve_type(module, &item.self_ty);
        // A blanket `impl<T> Trait for T` belongs to no type, even if one is called `T`.
        if let Some(found) = self_type
            && item.generics.type_params().any(|param| param.ident == self[found].name)
        {
            self_type = None;
        }
        let of_trait =
            item.trait_.as_ref().and_then(|(path, _)| self.resolve_type_path(module, &segments(path)));

        self.impls[id.0].self_type = self_type;
        self.impls[id.0].of_trait = of_trait;
        if let Some(self_type) = self_type {
            self.types[self_type.0].impls.push(id);
            for (name, def) in &self.impls[id.0].members {
                self.types[self_type.0].written.entry(name.clone()).or_default().push((id, def.clone()));
            }
        }
    }

    fn add_items(&mut self, scope: &Scope<'a>, items: &'a [Item]) -> Result<()> {
        items.iter().try_for_each(|item| self.add_item(scope, item))
    }

    fn add_item(&mut self, scope: &Scope<'a>, whole: &'a Item) -> Result<()> {
        let Some(scope) = scope.under(attributes(whole)) else { return Ok(()) };
        let module = scope.module;
        let is_build = self.input.build.is_some();
        if is_build {
            self.note_code(&scope, whole)?;
        }

        let mut add_type = |name, kind| (plain(name), Def::Type(self.add_type(module, plain(name), kind)));
        let (name, def) = match whole {
            Item::Struct(item) => add_type(&item.ident, TypeKind::Struct(item)),
            Item::Enum(item) => add_type(&item.ident, TypeKind::Enum(item)),
            Item::Union(item) => add_type(&item.ident, TypeKind::Union),
            Item::Type(item) => add_type(&item.ident, TypeKind::Alias(&item.ty)),
            Item::TraitAlias(item) => add_type(&item.ident, TypeKind::Trait),
            Item::Trait(item) => (plain(&item.ident), self.add_trait(&scope, item)),
            Item::Fn(item) => {
                for (name, def) in self.add_functions(&scope, None, &item.attrs, &item.sig, &item.block) {
                    self.bind(module, name, Binding::new(Target::Def(def), whole));
                }
                return Ok(());
            }
            Item::Const(item) => {
                (plain(&item.ident), self.add_constant(module, None, &item.ident, &item.expr))
            }
            Item::Static(item) if is_build || matches!(item.mutability, syn::StaticMutability::None) => {
                (plain(&item.ident), self.add_constant(module, None, &item.ident, &item.expr))
            }
            Item::ExternCrate(item) => self.add_extern_crate(module, item),
            Item::ForeignMod(block) if is_build => return self.add_extern_block(&scope, block),
            Item::Mod(item) => return self.add_submodule(&scope, whole, item),
            Item::Impl(item) => {
                self.dynamic_traits.note_impl(item);
                let id = ImplId(self.impls.len());
                self.impls.push(Impl { module, item, self_type: None, of_trait: None, members: Vec::new() });
                // Only code that is followed needs them by name.
                let members = if is_build { &[][..] } else { &item.items };
                return self.add_members(&Scope { owner: Some(id), ..scope }, members);
            }
            Item::Use(item) => {
                let is_2015 = self.input.build.as_ref().is_some_and(|build| build.is_2015);
                let start =
                    if item.leading_colon.is_some() || is_2015 { vec![String::new()] } else { Vec::new() };
                self.modules[module.0].has_conditional_use |= Condition::of(&item.attrs) != Condition::Always;
                self.add_use(module, start, &item.tree, whole);
                return Ok(());
            }
            Item::Macro(item) => return self.add_macro(&scope, whole, item),
            _ => return Ok(()),
        };

        if let (
            Def::Type(id),
            Item::Struct(syn::ItemStruct { generics, .. })
            | Item::Enum(syn::ItemEnum { generics, .. })
            | Item::Type(syn::ItemType { generics, .. }),
        ) = (&def, whole)
        {
            self.types[id.0].generics = Some(generics);
        }
        self.bind(module, name, Binding::new(Target::Def(def), whole));
        Ok(())
    }

    /// Returns the name that an `extern crate` binds, and its meaning. At the root, that name is visible in every module.
    fn add_extern_crate(&mut self, module: ModuleId, item: &syn::ItemExternCrate) -> (String, Def) {
        let name = plain(item.rename.as_ref().map_or(&item.ident, |(_, name)| name));
        let def = if item.ident == "self" {
            Def::Module(self.crate_root(module))
        } else {
            let known = self.extern_crates.get(&plain(&item.ident)).cloned();
            known.unwrap_or_else(|| Def::Foreign(vec![plain(&item.ident)]))
        };

        if module == ModuleId::ROOT {
            self.extern_crates.insert(name.clone(), def.clone());
        }
        (name, def)
    }

    fn add_module(&mut self, parent: ModuleId, name: String, features: &[String]) -> ModuleId {
        let features = [self.features(parent), features].concat();
        self.modules.push(Module { name, parent: Some(parent), features, ..Module::default() });
        ModuleId(self.modules.len() - 1)
    }

    pub(super) fn add_type(&mut self, module: ModuleId, name: String, kind: TypeKind<'a>) -> TypeId {
        let id = TypeId(self.types.len());
        self.types_by_name.entry(name.clone()).or_default().push(id);
        let variants = if let TypeKind::Enum(item) = kind {
            item.variants.iter().map(|variant| plain(&variant.ident)).collect()
        } else {
            Vec::new()
        };

        self.types.push(Type {
            name,
            module,
            kind,
            generics: None,
            variants,
            impls: Vec::new(),
            members: Vec::new(),
            written: FxHashMap::default(),
        });
        id
    }

    fn add_constant(
        &mut self,
        module: ModuleId,
        owner: Option<Owner>,
        name: &'a syn::Ident,
        expr: &'a syn::Expr,
    ) -> Def {
        self.constants.push(Constant { name, module, owner, expr });
        Def::Constant(ConstantId(self.constants.len() - 1))
    }

    /// Adds a function, or the deferred functions behind a placeholder.
    fn add_functions(
        &mut self,
        scope: &Scope<'a>,
        owner: Option<Owner>,
        attrs: &'a [syn::Attribute],
        sig: &'a syn::Signature,
        body: &'a syn::Block,
    ) -> Vec<(String, Def)> {
        let mut added = Vec::new();
        for (name, place, syntax) in self.functions_at(scope.first_deferred, sig, body) {
            let id = FunctionId(self.functions.len());
            if owner.is_some() {
                self.methods_by_name.entry(name.clone()).or_default().push(id);
            }
            added.push((name.clone(), Def::Function(id)));

            let features = scope.features.clone();
            self.functions.push(Function {
                name,
                module: scope.module,
                owner,
                attrs,
                place,
                syntax,
                features,
            });
        }
        added
    }

    fn add_trait(&mut self, scope: &Scope<'a>, item: &'a syn::ItemTrait) -> Def {
        let id = self.add_type(scope.module, plain(&item.ident), TypeKind::Trait);
        self.dynamic_traits.note_definition(item);

        let owner = Some(Owner::Trait(id));
        for member in &item.items {
            let added = match member {
                syn::TraitItem::Fn(syn::TraitItemFn { attrs, sig, default: Some(body), .. }) => {
                    let Some(scope) = scope.under(attrs) else { continue };
                    self.add_functions(&scope, owner, attrs, sig, body)
                }
                syn::TraitItem::Const(syn::TraitItemConst { ident, default: Some((_, expr)), .. }) => {
                    vec![(plain(ident), self.add_constant(scope.module, owner, ident, expr))]
                }
                _ => continue,
            };
            self.types[id.0].members.extend(added);
        }
        Def::Type(id)
    }

    fn add_members(&mut self, scope: &Scope<'a>, members: &'a [syn::ImplItem]) -> Result<()> {
        let Some(id) = scope.owner else { return Ok(()) };
        let owner = Some(Owner::Impl(id));
        for member in members {
            let added = match member {
                syn::ImplItem::Fn(item) => {
                    let Some(scope) = scope.under(&item.attrs) else { continue };
                    self.add_functions(&scope, owner, &item.attrs, &item.sig, &item.block)
                }
                syn::ImplItem::Const(item) if scope.under(&item.attrs).is_some() => {
                    vec![(
                        plain(&item.ident),
                        self.add_constant(scope.module, owner, &item.ident, &item.expr),
                    )]
                }
                syn::ImplItem::Macro(item) => {
                    if let Some(scope) = scope.under(&item.attrs) {
                        self.add_macro_call(&scope, &item.mac)?;
                    }
                    continue;
                }
                _ => continue,
            };
            self.impls[id.0].members.extend(added);
        }
        Ok(())
    }

    fn add_use(&mut self, module: ModuleId, mut path: Vec<String>, tree: &syn::UseTree, item: &'a Item) {
        let (name, rename) = match tree {
            syn::UseTree::Path(step) => {
                // In the edition of 2015 these alone don't start at the root.
                if path == [""] && (step.ident == "self" || step.ident == "super") {
                    path.clear();
                }
                path.push(plain(&step.ident));
                return self.add_use(module, path, &step.tree, item);
            }
            syn::UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_use(module, path.clone(), tree, item);
                }
                return;
            }
            syn::UseTree::Glob(_) => {
                return self.modules[module.0].globs.push(Binding::new(Target::Import(path), item));
            }
            syn::UseTree::Name(leaf) => (&leaf.ident, None),
            syn::UseTree::Rename(leaf) => (&leaf.ident, Some(plain(&leaf.rename))),
        };

        if name != "self" || path.is_empty() {
            path.push(plain(name));
        }
        let name = rename.or_else(|| path.last().cloned()).unwrap_or_default();
        self.bind(module, name, Binding::new(Target::Import(path), item));
    }

    fn deeper(&self, scope: &Scope<'a>, at: Span) -> Result<Scope<'a>> {
        if scope.depth == MAX_DEPTH {
            let cause = format!("modules and macro calls nest deeper than the limit of {MAX_DEPTH}");
            return Err(self.error(self.place(at), cause));
        }
        Ok(Scope { depth: scope.depth + 1, ..scope.clone() })
    }
}
