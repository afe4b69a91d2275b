//! Holds what is known of a crate while it is read, and numbers its items for the engine.

use std::rc::Rc;

use opsheet_base::{Error, Result, paths};
use opsheet_engine::form::Body;
use opsheet_engine::{self as engine, Function, Signature, Symbol, Value};
use opsheet_source::rust::{ConstantId, FileId, FunctionId, Pattern, Place, Tree, TypeId};
use rustc_hash::FxHashMap;

use super::directives::Directives;
use super::sites::Sites;
use crate::language;
use crate::named::RegistryPatterns;
use crate::read::Request;

pub(super) struct Rust<'t, 'a> {
    pub(super) tree: &'t mut Tree<'a>,
    pub(super) request: Request<'t>,
    pub(super) named: RegistryPatterns<'t>,
    /// The parsed patterns of each rule.
    pub(super) patterns: Vec<Vec<Pattern>>,
    pub(super) directives: Directives,
    pub(super) sites: Sites<'a>,
    /// The methods that are run on each type, by whether it is registered.
    pub(super) followed_methods: FxHashMap<(TypeId, bool), Rc<[FunctionId]>>,
    pub(super) field_types: FxHashMap<(TypeId, String), Value>,
    pub(super) units: Vec<Unit>,
    numbers: FxHashMap<Item, engine::FunctionId>,
    file_names: FxHashMap<FileId, String>,
    pub(super) error: Option<Error>,
}

/// An item that the engine treats as a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Item {
    Function(FunctionId),
    Constant(ConstantId),
    /// A macro call among items, by its position.
    MacroCall(usize),
}

pub(super) struct Unit {
    pub(super) item: Item,
    /// `None` until the engine asks for it.
    pub(super) lowered: Option<Lowered>,
    pub(super) signature: Option<Signature>,
}

pub(super) enum Lowered {
    Body(Rc<Body>),
    Skipped,
}

impl<'t, 'a> Rust<'t, 'a> {
    pub(super) fn new(tree: &'t mut Tree<'a>, request: Request<'t>) -> Result<Self> {
        let rules = request.registry.schema.rule.iter().map(|rule| rule.get_ref().patterns());
        Ok(Self {
            patterns: rules
                .map(|texts| texts.into_iter().filter_map(|text| Pattern::parse(text).ok()).collect())
                .collect(),
            directives: Directives::read(tree)?,
            tree,
            request,
            named: RegistryPatterns::new(request.registry),
            sites: Sites::default(),
            followed_methods: FxHashMap::default(),
            field_types: FxHashMap::default(),
            units: Vec::new(),
            numbers: FxHashMap::default(),
            file_names: FxHashMap::default(),
            error: None,
        })
    }

    pub(super) fn finish(self, engine: engine::Engine) {
        self.tree.free_later((self.units, engine));
    }

    /// The engine's number for an item.
    pub(super) fn number(&mut self, item: Item) -> engine::FunctionId {
        *self.numbers.entry(item).or_insert_with(|| {
            self.units.push(Unit { item, lowered: None, signature: None });
            engine::FunctionId(self.units.len() - 1)
        })
    }

    /// Gives a separate number to an item that was lowered with watches in it.
    pub(super) fn add_searched(&mut self, item: Item, body: Body) -> engine::FunctionId {
        self.units.push(Unit { item, lowered: Some(Lowered::Body(body.into())), signature: None });
        engine::FunctionId(self.units.len() - 1)
    }

    pub(super) fn function(&mut self, id: FunctionId) -> Function {
        Function::new(self.number(Item::Function(id)))
    }

    pub(super) fn function_of(&self, number: engine::FunctionId) -> Option<FunctionId> {
        if let Item::Function(id) = self.units[number.0].item { Some(id) } else { None }
    }

    pub(super) fn syntax(&mut self, id: FunctionId) -> Option<(&'a syn::Signature, &'a syn::Block)> {
        let syntax = self.tree.syntax(id);
        self.attempt(syntax)
    }

    /// Keeps the first error for the driver, so that the steps of the evaluation needn't return a `Result`.
    pub(super) fn attempt<T>(&mut self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.error.get_or_insert(error)).ok()
    }

    pub(super) fn has_failed(&self) -> bool {
        self.error.is_some()
    }

    pub(super) fn shown(&mut self, place: Place) -> language::Place {
        let file = &self.tree[place.file];
        let name = self
            .file_names
            .entry(place.file)
            .or_insert_with(|| paths::relative(&file.path, self.request.base));
        let dependency = file.sibling.as_ref().map(|name| name.replace('_', "-"));
        language::Place { file: name.clone(), line: place.line, dependency }
    }

    pub(super) fn type_id(&self, symbol: Symbol) -> TypeId {
        self.tree.type_at(symbol.0)
    }

    pub(super) fn item_place(&self, item: Item) -> Place {
        match item {
            Item::Function(id) => self.tree[id].place,
            Item::Constant(id) => self.tree.place(self.tree[id].name.span()),
            Item::MacroCall(position) => {
                self.tree.place(self.tree.macro_calls()[position].call.bang_token.span)
            }
        }
    }
}
