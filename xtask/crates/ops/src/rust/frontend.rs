//! A crate as the engine and the driver see it.

use std::rc::Rc;

use opsheet_base::{Error, Result, paths};
use opsheet_engine::form::Body;
use opsheet_engine::{
    self as engine, Frontend, Function, Meaning, Member, Name, Roles, Signature, Site, Symbol, Value,
};
use opsheet_source::rust::{ConstantId, FileId, FunctionId, Pattern, Place, Tree, TypeId};
use rustc_hash::FxHashMap;

use super::directives::{Directives, Lines};
use super::sites::Sites;
use super::{code, lower};
use crate::Kind;
use crate::language::{self, Handler, Language, RunMethod};
use crate::named::Named;
use crate::read::Request;
use crate::registry::lists;

pub(super) struct Rust<'t, 'a> {
    pub(super) tree: &'t mut Tree<'a>,
    pub(super) request: Request<'t>,
    pub(super) named: Named<'t>,
    /// Those of each rule.
    pub(super) patterns: Vec<Vec<Pattern>>,
    pub(super) directives: Directives,
    pub(super) sites: Sites<'a>,
    pub(super) followed_methods: FxHashMap<TypeId, Rc<[FunctionId]>>,
    pub(super) field_types: FxHashMap<(TypeId, String), Value>,
    units: Vec<Unit>,
    numbers: FxHashMap<Item, engine::FunctionId>,
    file_names: FxHashMap<FileId, String>,
    error: Option<Error>,
}

/// What the engine knows as a function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Item {
    Function(FunctionId),
    Constant(ConstantId),
    /// A macro call among items, by its position.
    MacroCall(usize),
}

struct Unit {
    item: Item,
    /// Nothing until it is asked for.
    lowered: Option<Lowered>,
    signature: Option<Signature>,
}

enum Lowered {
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
            named: Named::new(request.registry),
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

    /// A number of its own for an item that was lowered with watches in it.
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

    /// Keeps the first error for the driver, which saves every step of the evaluation a `Result`.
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

impl Frontend for Rust<'_, '_> {
    fn body(&mut self, function: engine::FunctionId) -> Option<Rc<Body>> {
        if self.units[function.0].lowered.is_none() {
            let skip = self.request.registry.schema.code.skip.as_ref();
            let is_skipped =
                self.function_of(function).is_some_and(|id| lists(skip, || self.tree.function_path(id)));
            let body = if is_skipped { None } else { lower::item(self, self.units[function.0].item, None) };
            self.units[function.0].lowered =
                Some(body.map_or(Lowered::Skipped, |body| Lowered::Body(body.into())));
        }
        match &self.units[function.0].lowered {
            Some(Lowered::Body(body)) => Some(Rc::clone(body)),
            _ => None,
        }
    }

    fn member(&mut self, object: &Value, name: &str, arguments: Option<usize>) -> Member {
        match arguments {
            _ if object.kind == engine::Kind::Type => self.associated(object, name),
            Some(arguments) => self.method(object, name, arguments),
            None => self.field(object, name),
        }
    }

    fn callee(&mut self, _: &Value) -> Option<Function> {
        None
    }

    fn signature(&mut self, function: engine::FunctionId) -> Signature {
        if self.units[function.0].signature.is_none() {
            self.units[function.0].signature =
                self.function_of(function).and_then(|id| self.read_signature(id));
        }
        self.units[function.0].signature.clone().unwrap_or_default()
    }

    fn roles(&mut self, call: Site, function: Option<engine::FunctionId>) -> Roles {
        let id = function.and_then(|function| self.function_of(function));
        self.named.roles(call, function, || self.sites.called(call, id, self.tree))
    }

    fn field_meaning(&mut self, object: &Value, name: &str) -> Option<Meaning> {
        self.named.field_meaning(object, name)
    }

    fn type_names(&mut self, symbol: Symbol) -> Vec<Name> {
        vec![self.tree[self.type_id(symbol)].name.as_str().into()]
    }

    fn is_run_later(&mut self, symbol: Symbol) -> bool {
        !self.trait_methods(self.type_id(symbol)).is_empty()
    }
}

impl Language for Rust<'_, '_> {
    fn named(&self) -> &Named<'_> {
        &self.named
    }

    fn handler(&mut self, path: &str, is_exact: bool) -> Result<Handler> {
        code::handler(self, path, is_exact)
    }

    fn start(&mut self, _: &str) {}

    fn run_methods(&mut self, object: &Value, is_registered: bool) -> Vec<RunMethod> {
        self.methods_run_on(object, is_registered)
    }

    fn place(&mut self, site: Site) -> language::Place {
        self.shown(self.sites.place(site, self.tree))
    }

    fn source(&mut self, site: Site, holds: bool) -> String {
        self.sites.source(site, holds)
    }

    fn key(&mut self, site: Site) -> Option<String> {
        self.sites.key(site)
    }

    fn comment(&mut self, site: Site) -> Option<Option<Kind>> {
        if !self.directives.has_marks() {
            return None;
        }
        let places = [self.sites.written_place(site, self.tree), self.sites.place(site, self.tree)];
        places.into_iter().find_map(|place| self.directives.mark(&Lines::between(place, place)))
    }

    fn path(&mut self, function: engine::FunctionId) -> Vec<String> {
        match self.units[function.0].item {
            Item::Function(id) => self.tree.function_path(id),
            Item::Constant(id) => vec![self.tree[id].name.to_string()],
            Item::MacroCall(_) => vec!["the registration".to_owned()],
        }
    }

    fn separator(&self) -> &'static str {
        "::"
    }

    fn definition(&mut self, function: engine::FunctionId) -> (language::Place, String) {
        let place = self.item_place(self.units[function.0].item);
        (self.shown(place), self.tree[place.file].name.clone())
    }

    fn check(&mut self) -> Result<()> {
        self.error.take().map_or(Ok(()), Err)
    }
}
