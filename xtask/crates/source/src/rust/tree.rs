//! The tables that hold a crate, and the questions that they answer without resolving a name.

use std::any::Any;
use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use opsheet_base::Error;
use proc_macro2::{Span, TokenStream};
use rustc_hash::{FxHashMap, FxHashSet};

use super::build::Configurer;
use super::collect::{Backlog, Pending};
use super::deferred::{Deferred, Stored};
use super::dynamic::DynamicTraits;
use super::items::{
    Constant, ConstantId, Def, File, FileId, Function, FunctionId, Impl, MacroCall, MacroId, Module,
    ModuleId, Owner, Place, Type, TypeId,
};
use super::lookup::Lookups;
use super::macros::Definition;
use super::prepare::Ahead;
use super::{ByAddress, Input};

/// A crate. It grows as the blocks and macro calls inside functions are looked into.
pub struct Tree<'a> {
    pub(super) arena: &'a Arena,
    pub(super) input: Input,
    pub(super) ahead: Arc<Ahead>,
    /// Takes each file's functions to the thread that checks their syntax.
    pub(super) to_check: Sender<(PathBuf, Vec<Deferred>)>,
    pub(super) deferred: Vec<Stored>,
    /// What was cut from between the braces of a build's functions.
    pub(super) bodies: Vec<TokenStream>,
    pub(super) files: Vec<File>,
    pub(super) modules: Vec<Module<'a>>,
    pub(super) functions: Vec<Function<'a>>,
    pub(super) types: Vec<Type<'a>>,
    pub(super) constants: Vec<Constant<'a>>,
    pub(super) impls: Vec<Impl<'a>>,
    pub(super) macros: Vec<Definition<'a>>,
    pub(super) macro_calls: Vec<MacroCall<'a>>,
    /// Where each text starts, by the name that proc-macro2 gave it.
    texts: FxHashMap<String, Place>,
    pub(super) types_by_name: FxHashMap<String, Vec<TypeId>>,
    pub(super) methods_by_name: FxHashMap<String, Vec<FunctionId>>,
    pub(super) macros_by_name: FxHashMap<String, Vec<MacroId>>,
    pub(super) blocks: FxHashMap<ByAddress<'a, syn::Block>, ModuleId>,
    pub(super) expansions: FxHashMap<ByAddress<'a, syn::Macro>, Option<&'a syn::Block>>,
    pub(super) arguments: FxHashMap<ByAddress<'a, syn::Macro>, &'a [syn::Expr]>,
    pub(super) expanded_tokens: usize,
    pub(super) unexpanded: Vec<&'a syn::Macro>,
    asked_options: BTreeSet<String>,
    /// What `extern crate` at the root makes visible in every module.
    pub(super) extern_crates: FxHashMap<String, Def>,
    pub(super) changed_fields: FxHashSet<String>,
    pub(super) dynamic_traits: DynamicTraits,
    pub(super) pending: Pending<'a>,
    pub(super) backlog: Backlog<'a>,
    pub(super) lookups: Lookups,
}

/// Owns the syntax, so that the tables can refer into it while they grow.
#[derive(Default)]
pub(super) struct Arena {
    pub(super) items: typed_arena::Arena<Vec<syn::Item>>,
    pub(super) members: typed_arena::Arena<Vec<syn::ImplItem>>,
    pub(super) functions: typed_arena::Arena<syn::ItemFn>,
    pub(super) blocks: typed_arena::Arena<syn::Block>,
    pub(super) exprs: typed_arena::Arena<Vec<syn::Expr>>,
    leftovers: typed_arena::Arena<Box<dyn Any>>,
}

impl<'a> Tree<'a> {
    pub(super) fn new(
        arena: &'a Arena,
        input: Input,
        ahead: Arc<Ahead>,
        to_check: Sender<(PathBuf, Vec<Deferred>)>,
    ) -> Self {
        Self {
            arena,
            input,
            ahead,
            to_check,
            deferred: Vec::new(),
            bodies: Vec::new(),
            files: Vec::new(),
            modules: vec![Module::default()],
            functions: Vec::new(),
            types: Vec::new(),
            constants: Vec::new(),
            impls: Vec::new(),
            macros: Vec::new(),
            macro_calls: Vec::new(),
            texts: FxHashMap::default(),
            types_by_name: FxHashMap::default(),
            methods_by_name: FxHashMap::default(),
            macros_by_name: FxHashMap::default(),
            blocks: FxHashMap::default(),
            expansions: FxHashMap::default(),
            arguments: FxHashMap::default(),
            expanded_tokens: 0,
            unexpanded: Vec::new(),
            asked_options: BTreeSet::new(),
            extern_crates: FxHashMap::default(),
            changed_fields: FxHashSet::default(),
            dynamic_traits: DynamicTraits::default(),
            pending: Pending::default(),
            backlog: Backlog::default(),
            lookups: Lookups::default(),
        }
    }

    /// The files that were read.
    pub fn files(&self) -> impl Iterator<Item = FileId> + use<> {
        (0..self.files.len()).map(FileId)
    }

    /// The functions known so far, but for the first `skip`.
    pub fn functions(&self, skip: usize) -> impl ExactSizeIterator<Item = FunctionId> + use<> {
        (skip..self.functions.len()).map(FunctionId)
    }

    /// The constants known so far, but for the first `skip`.
    pub fn constants(&self, skip: usize) -> impl ExactSizeIterator<Item = ConstantId> + use<> {
        (skip..self.constants.len()).map(ConstantId)
    }

    /// The macro calls in item position.
    pub fn macro_calls(&self) -> &[MacroCall<'a>] {
        &self.macro_calls
    }

    /// The macro calls in a build whose items aren't known.
    pub fn unexpanded(&self) -> impl Iterator<Item = &'a syn::Macro> {
        self.unexpanded.iter().copied()
    }

    /// The `cfg` options that a build's source asks for, set or not. No other has a bearing on its tree.
    pub fn asked_options(&self) -> &BTreeSet<String> {
        &self.asked_options
    }

    /// Whether a module is a block, whose items have no path.
    pub fn is_block(&self, module: ModuleId) -> bool {
        self.modules[module.0].is_block
    }

    /// The attributes at the top of a module's file.
    pub fn file_attributes(&self, module: ModuleId) -> &[syn::Attribute] {
        &self.modules[module.0].attrs
    }

    /// The tokens as the build sees them, if one build is read.
    pub(super) fn configure(&mut self, tokens: TokenStream) -> TokenStream {
        match self.configurer() {
            Some(mut configurer) => configurer.apply(tokens),
            None => tokens,
        }
    }

    pub(super) fn configurer(&mut self) -> Option<Configurer<'_>> {
        Some(Configurer {
            build: self.input.build.as_ref()?,
            asked: &mut self.asked_options,
            bodies: &mut self.bodies,
        })
    }

    /// The types and traits known so far.
    pub fn types(&self) -> impl Iterator<Item = TypeId> + use<> {
        (0..self.types.len()).map(TypeId)
    }

    /// The type at a position in the table.
    pub fn type_at(&self, index: usize) -> TypeId {
        TypeId(index.min(self.types.len().saturating_sub(1)))
    }

    /// The `impl` blocks known so far.
    pub fn impls(&self) -> &[Impl<'a>] {
        &self.impls
    }

    /// Whether any code assigns to a field of this name, or borrows one mutably.
    pub fn may_change(&self, field: &str) -> bool {
        self.changed_fields.contains(field) || self.changed_fields.contains(super::changes::ANY)
    }

    /// Whether a trait object can call the methods of a trait of this name.
    pub fn is_dynamic(&self, name: &str) -> bool {
        self.dynamic_traits.contains(name)
    }

    /// The types of one name, in any module.
    pub fn types_named(&self, name: &str) -> &[TypeId] {
        self.types_by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The functions of one name that belong to a type or trait.
    pub fn methods_named(&self, name: &str) -> &[FunctionId] {
        self.methods_by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The Cargo features that a module needs, its parents' included.
    pub fn features(&self, module: ModuleId) -> &[String] {
        &self.modules[module.0].features
    }

    /// The type that `Self` means in the members of an `impl` or trait.
    pub fn self_type(&self, owner: Option<Owner>) -> Option<TypeId> {
        match owner? {
            Owner::Impl(id) => self[id].self_type,
            Owner::Trait(id) => Some(id),
        }
    }

    /// A module's path from the crate's root, as its names.
    pub fn module_path(&self, module: ModuleId) -> Vec<String> {
        let names = self.ancestors(module).map(|id| self.modules[id.0].name.clone());
        let mut path: Vec<_> = names.filter(|name| !name.is_empty()).collect();
        path.reverse();
        path
    }

    /// A function's module, type and name.
    pub fn function_path(&self, id: FunctionId) -> Vec<String> {
        let function = &self[id];
        let mut path = self.module_path(function.module);
        path.extend(self.self_type(function.owner).map(|owner| self[owner].name.clone()));
        path.push(function.name.clone());
        path
    }

    /// Whether a module is the crate's own, and not a sibling's.
    pub fn is_in_main_crate(&self, module: ModuleId) -> bool {
        self.crate_root(module) == ModuleId::ROOT
    }

    pub(super) fn crate_root(&self, module: ModuleId) -> ModuleId {
        self.ancestors(module).last().unwrap_or(module)
    }

    pub(super) fn sibling_name(&self, module: ModuleId) -> Option<&str> {
        let root = self.crate_root(module);
        if root == ModuleId::ROOT { None } else { Some(&self.modules[root.0].name) }
    }

    /// The module itself, then its parents up to the root.
    pub(super) fn ancestors(&self, module: ModuleId) -> impl Iterator<Item = ModuleId> {
        std::iter::successors(Some(module), |id| self.modules[id.0].parent)
    }

    /// Where a token was written. One that came out of a macro keeps the place of its definition or call.
    pub fn place(&self, span: Span) -> Place {
        self.line_of(span, span.start().line)
    }

    /// Where a token ends.
    pub fn end(&self, span: Span) -> Place {
        self.line_of(span, span.end().line)
    }

    fn line_of(&self, span: Span, line: usize) -> Place {
        let start = self.texts.get(&span.file()).copied().unwrap_or(Place { file: FileId(0), line: 1 });
        Place { line: start.line + line.saturating_sub(1), ..start }
    }

    /// Notes where the text of some fresh tokens starts.
    pub(super) fn register(&mut self, tokens: TokenStream, start: Place) -> TokenStream {
        // Taken apart and put together again, since looking at a stream that is kept copies it.
        let mut tokens = tokens.into_iter().peekable();
        if let Some(first) = tokens.peek() {
            self.texts.insert(first.span().file(), start);
        }
        tokens.collect()
    }

    /// An error at a place in the source.
    pub fn error(&self, place: Place, cause: impl fmt::Display) -> Error {
        Error::new(cause).at(&self[place.file].path, place.line)
    }

    /// Frees a large value with the syntax, so that the result doesn't wait for that.
    pub fn free_later(&self, value: impl Any) {
        self.arena.leftovers.alloc(Box::new(value));
    }

    /// Keeps an expression for as long as the tree's own syntax.
    pub fn keep(&self, expr: syn::Expr) -> &'a syn::Expr {
        &self.arena.exprs.alloc(vec![expr])[0]
    }
}
