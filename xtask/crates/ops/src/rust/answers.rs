//! Answers the questions that the engine and the driver ask about a crate.

use std::rc::Rc;

use opsheet_base::Result;
use opsheet_engine::form::Body;
use opsheet_engine::{
    self as engine, Frontend, Function, Meaning, Member, Name, Roles, Signature, Site, Symbol, Value,
};

use super::directives::Lines;
use super::frontend::{Item, Lowered, Rust};
use super::{code, lower};
use crate::Kind;
use crate::language::{self, Handler, Language, RunMethod};
use crate::named::RegistryPatterns;
use crate::registry::lists;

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
        !self.trait_methods(self.type_id(symbol), false).is_empty()
    }
}

impl Language for Rust<'_, '_> {
    fn named(&self) -> &RegistryPatterns<'_> {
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

    fn tests_downcast(&self, site: Site) -> bool {
        self.sites.tests_downcast(site)
    }

    fn compares_lengths(&self, site: Site) -> bool {
        self.sites.compares_lengths(site)
    }

    fn is_arithmetic(&self, method: &str) -> bool {
        ["add", "div", "mul", "neg", "not", "sub"].contains(&method)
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
