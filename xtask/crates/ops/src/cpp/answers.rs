//! Answers the questions that the engine and the driver ask about a C++ program.

use std::rc::Rc;

use opsheet_base::{Error, Result};
use opsheet_engine::form::Body;
use opsheet_engine::{
    Absence, Frontend, Function, FunctionId, Kind as ValueKind, Meaning, Member, Name, Part, Port, Roles,
    Side, Signature, Site, Symbol, Term, Value,
};
use opsheet_source::cpp::{self, ScopeKind, Token, Ty, tokens};

use super::frontend::Cpp;
use super::lower;
use super::routines::{Instance, Routine, Span};
use crate::Kind;
use crate::language::{Code, Handler, Language, Place, RunMethod};
use crate::named::{CallPaths, RegistryPatterns};

impl Frontend for Cpp<'_, '_> {
    fn body(&mut self, function: FunctionId) -> Option<Rc<Body>> {
        let (routine, known) = &self.routines[function.0];
        if known.is_some() {
            return known.clone();
        }

        let body = Rc::new(lower::routine(self, &routine.clone())?);
        self.routines[function.0].1 = Some(Rc::clone(&body));
        Some(body)
    }

    fn member(&mut self, object: &Value, name: &str, arguments: Option<usize>) -> Member {
        // Where a node is also the tensor that it computes, as in ggml, it has that tensor's fields.
        if object.kind == ValueKind::Part(Part::Node) && arguments.is_none() {
            let output = Port { side: Side::Output, index: Some(0) };
            return match self.named.parameter_meaning(name) {
                Some(Meaning::Type) => Member::Value(Term::DataType(output).into()),
                Some(Meaning::Shape) => Member::Value(Part::Shape(output, 0).into()),
                _ => Member::Missing,
            };
        }

        // This may be a virtual method of an object whose class is known only now.
        let Some(((class, variant), count)) = self.class_of(object).zip(arguments) else {
            return Member::Missing;
        };
        let declared = self.names.methods(&class).into_iter().find(|&(known, _)| known == name);
        let Some(cpp::Meaning::Functions(overloads)) =
            declared.and_then(|(name, _)| self.names.member(&class, name, None))
        else {
            return Member::Missing;
        };

        match self.names.choose(&overloads, Some(&vec![Ty::Unknown; count])) {
            Some((function, context)) if self.is_followed(function) && self.is_method(function) => {
                let instance = Instance {
                    function,
                    context,
                    object_type: Some(class),
                    is_check: false,
                    returns_changes: false,
                    variant,
                };
                let id = self.routine(Routine::Function(instance));
                Member::Functions(vec![Function { positional: vec![object.clone()], ..Function::new(id) }])
            }
            _ => Member::Missing,
        }
    }

    /// Lowered code calls a type with a finished object, so that the engine notes that it was built.
    fn callee(&mut self, value: &Value) -> Option<Function> {
        if value.kind == ValueKind::Type {
            return Some(Function::new(self.routine(Routine::Identity)));
        }
        match self.member(value, "operator()", Some(1)) {
            Member::Functions(mut functions) => functions.pop(),
            _ => None,
        }
    }

    fn signature(&mut self, function: FunctionId) -> Signature {
        let absence = if self.routines[function.0].0 == Routine::Accessor(true) {
            Absence::None(0)
        } else {
            Absence::Unstated
        };
        let changes_receiver =
            self.instance(function).is_some_and(|instance| self.changes_object(instance.function));
        Signature { result: None, absence, changes_receiver }
    }

    fn roles(&mut self, call: Site, _: Option<FunctionId>) -> Roles {
        // Lowering has asked already.
        self.named.roles(call, None, CallPaths::default)
    }

    fn field_meaning(&mut self, object: &Value, name: &str) -> Option<Meaning> {
        self.named.field_meaning(object, name)
    }

    fn type_names(&mut self, symbol: Symbol) -> Vec<Name> {
        self.names
            .lineage(&self.classes[symbol.0].0)
            .iter()
            .map(|class| self.names.name_of(class).into())
            .collect()
    }

    fn is_run_later(&mut self, _: Symbol) -> bool {
        self.is_searching || self.request.registry.schema.code.run_methods.is_none()
    }
}

impl Language for Cpp<'_, '_> {
    fn named(&self) -> &RegistryPatterns<'_> {
        &self.named
    }

    fn handler(&mut self, path: &str, _: bool) -> Result<Handler> {
        let wanted: Vec<_> = path.split("::").map(str::to_owned).collect();
        let program = self.program;
        let is_named = |scope, name: &str| {
            wanted.last().is_some_and(|last| last == name) && program.path(scope, name).ends_with(&wanted)
        };

        let mut code = Vec::new();
        for (id, function) in program.functions() {
            if function.body.is_some() && is_named(function.scope, function.name) {
                let function = self.entry_without_object(id, self.names.context_of(id), &|_| false);
                code.push(Code::Value(function.into()));
            }
        }
        for (id, scope) in program.scopes().filter(|(_, scope)| scope.kind == ScopeKind::Class) {
            if scope.parent.is_some_and(|parent| is_named(parent, scope.name)) {
                let construction = self.routine(Routine::Construction(Ty::Class(id, Rc::default()), 0));
                code = vec![Code::Computed(Function::new(construction))];
            }
        }

        if code.is_empty() {
            return Err(Error::new("isn't a function or class in these files"));
        }
        Ok(Handler { code, path: None, features: Vec::new() })
    }

    fn start(&mut self, _: &str) {
        self.is_searching = false;
    }

    fn run_methods(&mut self, object: &Value, _: bool) -> Vec<RunMethod> {
        self.methods_to_run(object)
    }

    fn place(&mut self, site: Site) -> Place {
        match self.sites[site.0].0.0.first() {
            Some(token) => self.place_of(token),
            None => Place { file: String::new(), line: 0, dependency: None },
        }
    }

    fn source(&mut self, site: Site, holds: bool) -> String {
        let (Span(written), is_negated) = self.sites[site.0];
        let is_simple = |written: &[Token<'_>]| {
            tokens::outermost(written).all(|at| {
                written[at].kind != cpp::TokenKind::Sign
                    || ["(", "[", "::", ".", "->"].contains(&written[at].text)
            })
        };

        if self.switches.contains(&site) {
            return format!("{} matches {} case", tokens::shown(written), if holds { "this" } else { "no" });
        }

        match written {
            _ if holds != is_negated || written.is_empty() => tokens::shown(written),
            [not, open, .., _] if not.is("!") && open.is("(") && is_simple(&written[1..]) => {
                tokens::shown(tokens::inside(written, 1))
            }
            [not, rest @ ..] if not.is("!") && is_simple(rest) => tokens::shown(rest),
            _ if is_simple(written) => format!("!{}", tokens::shown(written)),
            _ => format!("!({})", tokens::shown(written)),
        }
    }

    fn key(&mut self, _: Site) -> Option<String> {
        None
    }

    /// Lowering has applied the comments.
    fn comment(&mut self, _: Site) -> Option<Option<Kind>> {
        None
    }

    fn path(&mut self, function: FunctionId) -> Vec<String> {
        self.name_of(function).1
    }

    fn separator(&self) -> &'static str {
        "::"
    }

    fn definition(&mut self, function: FunctionId) -> (Place, String) {
        match self.name_of(function).0 {
            Some(token) => (self.place_of(token), self.program.file(token).name.clone()),
            None => (self.place(Site(0)), String::new()),
        }
    }

    fn check(&mut self) -> Result<()> {
        Ok(())
    }
}
