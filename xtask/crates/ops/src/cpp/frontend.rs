//! The answers to what the engine and the tracer ask of C++.

use std::rc::Rc;

use opsheet_base::{Error, Result, paths};
use opsheet_engine::form::Body;
use opsheet_engine::{
    Absence, Frontend, Function, FunctionId, Kind as ValueKind, Meaning, Member, Name, Part, Port, Roles,
    Side, Signature, Site, Symbol, Term, Value,
};
use opsheet_source::cpp::{self, Names, Node, Parser, Program, ScopeKind, Token, Ty, tokens};
use rustc_hash::FxHashMap;
use typed_arena::Arena;

use super::lower;
use super::routines::{Instance, Routine, Span, Variant};
use super::vocabulary::Vocabulary;
use crate::language::{Code, Handler, Language, Place, RunMethod};
use crate::named::{Called, Named};
use crate::read::Request;
use crate::{Kind, comments};

pub(super) struct Cpp<'r, 'a> {
    pub(super) program: &'a Program<'a>,
    pub(super) names: Names<'a>,
    pub(super) request: Request<'r>,
    pub(super) named: Named<'r>,
    pub(super) vocabulary: Vocabulary<'a>,
    /// Each with its body, once that has been lowered.
    pub(super) routines: Vec<(Routine<'a>, Option<Rc<Body>>)>,
    pub(super) numbers: FxHashMap<Routine<'a>, FunctionId>,
    /// How often each function has been lowered.
    pub(super) instances: FxHashMap<cpp::FunctionId, usize>,
    /// The types of objects, by their symbols.
    pub(super) classes: Vec<(Ty<'a>, Variant)>,
    pub(super) symbols: FxHashMap<(Ty<'a>, Variant), Symbol>,
    /// The variant for which registrations are being read.
    pub(super) variant: Variant,
    /// Whether they are, and no operator's code yet.
    pub(super) is_searching: bool,
    parser: Parser,
    nodes: &'r Arena<Vec<Node<'a>>>,
    parsed: FxHashMap<(Span<'a>, bool), &'r [Node<'a>]>,
    /// Each with whether it stands for the opposite of its tokens.
    sites: Vec<(Span<'a>, bool)>,
    site_numbers: FxHashMap<(Span<'a>, bool), Site>,
    /// Each file as results name it, once it has been asked for.
    shown_files: FxHashMap<u32, String>,
}

impl<'r, 'a> Cpp<'r, 'a> {
    pub(super) fn new(
        program: &'a Program<'a>,
        request: Request<'r>,
        nodes: &'r Arena<Vec<Node<'a>>>,
    ) -> Result<Self> {
        for file in program.source.files.iter().filter(|file| file.is_listed) {
            for comment in &file.comments {
                comments::parse(comment.text).map_err(|error| error.at(&file.path, comment.line as usize))?;
            }
        }

        Ok(Self {
            program,
            names: Names::new(program),
            request,
            named: Named::new(request.registry),
            vocabulary: Vocabulary::new(program),
            routines: Vec::new(),
            numbers: FxHashMap::default(),
            instances: FxHashMap::default(),
            classes: Vec::new(),
            symbols: FxHashMap::default(),
            variant: 0,
            is_searching: true,
            parser: Parser::default(),
            nodes,
            parsed: FxHashMap::default(),
            sites: vec![(Span(&[]), false)],
            site_numbers: FxHashMap::default(),
            shown_files: FxHashMap::default(),
        })
    }

    pub(super) fn parse_body(&mut self, tokens: &'a [Token<'a>]) -> &'r Node<'a> {
        &self
            .parsed
            .entry((Span(tokens), true))
            .or_insert_with(|| self.nodes.alloc(vec![self.parser.body(tokens)]))[0]
    }

    pub(super) fn parse_expressions(&mut self, tokens: &'a [Token<'a>]) -> &'r [Node<'a>] {
        if tokens.is_empty() {
            return &[];
        }
        self.parsed
            .entry((Span(tokens), false))
            .or_insert_with(|| self.nodes.alloc(self.parser.expressions(tokens)))
    }

    pub(super) fn site(&mut self, tokens: &'a [Token<'a>], is_negated: bool) -> Site {
        *self.site_numbers.entry((Span(tokens), is_negated)).or_insert_with_key(|&key| {
            self.sites.push(key);
            Site(self.sites.len() - 1)
        })
    }

    pub(super) fn place_of(&mut self, token: &Token<'a>) -> Place {
        let shown = self
            .shown_files
            .entry(token.file)
            .or_insert_with(|| paths::relative(&self.program.file(token).path, self.request.base));
        Place { file: shown.clone(), line: token.line as usize, dependency: None }
    }

    fn instance(&self, function: FunctionId) -> Option<&Instance<'a>> {
        if let Routine::Function(instance) = &self.routines[function.0].0 { Some(instance) } else { None }
    }

    /// The token that names a routine, and the path of that name.
    fn name_of(&self, function: FunctionId) -> (Option<&'a Token<'a>>, Vec<String>) {
        match &self.routines[function.0].0 {
            Routine::Function(Instance { function, .. }) => {
                let function = &self.program[*function];
                (Some(function.place), self.program.path(function.scope, function.name))
            }
            Routine::Implicit(Ty::Class(scope, _), _) | Routine::Construction(Ty::Class(scope, _), _) => {
                (self.program[*scope].place, self.program.path(*scope, ""))
            }
            Routine::Constant(id, _) => (
                Some(self.program[*id].name),
                self.program.path(self.program[*id].scope, self.program[*id].name.text),
            ),
            Routine::Expressions(span, _) => (span.0.first(), vec!["registration".to_owned()]),
            _ => (None, Vec::new()),
        }
    }
}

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

        // A virtual method of an object whose class is known only now.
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
                    this: Some(class),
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
        self.named.roles(call, None, Called::default)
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
    fn named(&self) -> &Named<'_> {
        &self.named
    }

    fn handler(&mut self, path: &str, _: bool) -> Result<Handler> {
        let wanted: Vec<_> = path.split("::").map(str::to_owned).collect();
        let program = self.program;
        let is_named = |scope, name: &str| {
            wanted.last().is_some_and(|last| last == name) && program.path(scope, name).ends_with(&wanted)
        };

        let mut code = Vec::new();
        for (id, _) in program
            .functions()
            .filter(|(_, function)| function.body.is_some() && is_named(function.scope, function.name))
        {
            let object = self.is_method(id).then(Value::default);
            code.push(Code::Value(
                self.entry(id, self.names.context_of(id), object.as_ref(), &|_| false).into(),
            ));
        }
        for (id, scope) in program.scopes().filter(|(_, scope)| scope.kind == ScopeKind::Class) {
            if scope.parent.is_some_and(|parent| is_named(parent, scope.name)) {
                code = vec![Code::Computed(Function::new(
                    self.routine(Routine::Construction(Ty::Class(id, Rc::default()), 0)),
                ))];
            }
        }

        if code.is_empty() {
            return Err(Error::new("is no function or class of these files"));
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
                    || ["(", "[", "<", "::", ".", "->"].contains(&written[at].text) && !written[at].is("<")
            })
        };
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
