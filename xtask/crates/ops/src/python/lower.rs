//! Lowers one function to the engine's form. This file handles its parameters, variables, blocks and comments.

mod calls;
mod exits;
mod exprs;
mod failures;
mod statements;
mod type_switch;

use opsheet_engine::form::{Body, Builder, Expr, ExprId, Local, Mark, Op, Parameter, Passing, Routine};
use opsheet_engine::{Kind, Member, Site, Symbol, Value};
use opsheet_source::python::{Item, Module, Ranged, ast};
use rustc_hash::FxHashMap;

use super::definitions::{Class, Definition, Entity, Variable};
use super::frontend::{Python, Source};
use super::syntax::{is_decorated, rewrites};
use crate::comments;

/// How a comment for opsheet starts.
const COMMENT: &str = "# opsheet:";
/// A key of [`Known`] that no variable can have. Inside a function, its value lists the function's variables.
pub(super) const IN_FUNCTION: &str = "def";

/// The values of the variables around some code, as far as a search knows them.
pub(super) type Known<'a> = FxHashMap<&'a str, Value>;

struct Lowering<'l, 't, 'a> {
    python: &'l mut Python<'t, 'a>,
    builder: Builder,
    module: &'a Module<'a>,
    known: Option<&'l Known<'a>>,
    /// The variables of each function around the current code, innermost last.
    scopes: Vec<FxHashMap<&'a str, Local>>,
    next_local: usize,
    /// The class of the method, and the variable of its receiver.
    receiver: Option<(Class<'a>, Local)>,
    /// Whether the function is `__init__`, which gives its object.
    is_constructor: bool,
    /// The variable that holds what the current `except` caught, and the name after its `as`.
    handled: Option<(Local, Option<&'a str>)>,
    /// The `finally` blocks around the current code, innermost last.
    finals: Vec<ExprId>,
    /// For each variable, the variables of the inner functions that capture it.
    captors: FxHashMap<Local, Vec<Local>>,
    /// The expressions that hold the operator's name, as `match` rules write them.
    subjects: Vec<String>,
    /// Whether a loop in the function is a dispatcher.
    loops_over_nodes: bool,
    has_comments: bool,
}

pub(super) fn definition<'a>(
    python: &mut Python<'_, 'a>,
    definition: Definition<'a>,
    known: Option<&Known<'a>>,
) -> Body {
    let (Definition::Function(module, ..)
    | Definition::Variable(Variable { module, .. })
    | Definition::Decorators(Class { module, .. })) = definition;
    let subjects = subjects(python, definition);
    let mut lowering = Lowering { subjects, ..Lowering::new(python, module, known) };

    let mut parameters = Vec::new();
    let root = match definition {
        Definition::Function(_, function, owner) => lowering.function(function, owner, &mut parameters),
        Definition::Variable(variable) => lowering.variable(variable),
        Definition::Decorators(class) => {
            let calls = lowering.decorators(&class.definition.decorator_list);
            lowering.builder.add(Expr::Block(calls))
        }
    };
    lowering.builder.finish(Routine { parameters, captures: Vec::new(), root })
}

/// The dictionary that the arguments of a call such as `update` make.
pub(super) fn dictionary_call<'a>(
    python: &mut Python<'_, 'a>,
    module: &'a Module<'a>,
    call: &'a ast::ExprCall,
    known: &Known<'a>,
) -> Body {
    let mut lowering = Lowering::new(python, module, Some(known));
    let site = lowering.site(call);
    let root = lowering.dict_call(&call.arguments, site);
    lowering.builder.finish(Routine { parameters: Vec::new(), captures: Vec::new(), root })
}

/// The name by which the engine asks for a member of `super()` in a method of a class.
fn super_name(owner: Symbol, name: &str) -> String {
    format!("{} {name}", owner.0)
}

/// Splits a name from [`super_name`]. Any other name has no class.
pub(super) fn split_super(name: &str) -> (Option<Symbol>, &str) {
    if let Some((owner, member)) = name.split_once(' ')
        && let Ok(owner) = owner.parse()
    {
        return (Some(Symbol(owner)), member);
    }
    (None, name)
}

/// The subjects of the `match` rules. Outside its dispatcher, a `node` that a function assigns is some other node.
fn subjects<'a>(python: &mut Python<'_, 'a>, definition: Definition<'a>) -> Vec<String> {
    let mut subjects = Vec::new();
    for entry in &python.request.registry.schema.rule {
        let rule = entry.get_ref();
        let Some(subject) = &rule.r#match else { continue };
        if let Definition::Function(_, function, class) = definition
            && let Some((variable, _)) = subject.split_once('.')
            && python.stores(&function.body).assigned.contains(&variable)
            && !rewrites(&function.body, variable)
        {
            let names = class.map(|class| &class.definition.name).into_iter().chain([&function.name]);
            let path: Vec<_> = names.map(ToString::to_string).collect();
            let has_inner_function = function.body.iter().any(ast::Stmt::is_function_def_stmt);
            let may_dispatch = rule.function.is_empty()
                || has_inner_function
                || rule.function.iter().any(|pattern| pattern.holds(&path));
            if !may_dispatch {
                continue;
            }
        }
        subjects.push(subject.clone());
    }
    subjects
}

impl<'l, 't, 'a> Lowering<'l, 't, 'a> {
    fn new(python: &'l mut Python<'t, 'a>, module: &'a Module<'a>, known: Option<&'l Known<'a>>) -> Self {
        Self {
            has_comments: *python
                .commented
                .entry(module.file)
                .or_insert_with(|| module.text.contains(COMMENT)),
            python,
            builder: Builder::default(),
            module,
            known,
            scopes: Vec::new(),
            next_local: 0,
            receiver: None,
            is_constructor: false,
            handled: None,
            finals: Vec::new(),
            captors: FxHashMap::default(),
            subjects: Vec::new(),
            loops_over_nodes: false,
        }
    }

    fn function(
        &mut self,
        function: &'a ast::StmtFunctionDef,
        owner: Option<Class<'a>>,
        parameters: &mut Vec<Parameter>,
    ) -> ExprId {
        *parameters = self.enter(Some(&function.parameters));
        let stores = self.python.stores(&function.body);
        for name in &stores.assigned {
            self.declare(name);
        }

        let mut statements = self.decorators(&function.decorator_list);
        if let Some(class) = owner
            && !is_decorated(function, "staticmethod")
            && let Some(first) = parameters.first()
        {
            self.receiver = Some((class, first.local));
            self.is_constructor = function.name.as_str() == "__init__";
            let given = self.builder.add(Expr::Local(first.local));
            let class = self.python.entity_value(Entity::Class(class));
            let class = self.builder.constant(class);
            let typed = self.builder.op(Op::Typed, [given, class], Site(0));
            statements.push(self.builder.add(Expr::Let(first.local, typed)));
        }

        let line = self.module.line(&function.name);
        let first_line =
            function.decorator_list.first().map_or(line, |decorator| self.module.line(decorator));
        let mut body = self.commented(first_line, line, |lowering| lowering.block(&function.body));
        if stores.yields && !self.loops_over_nodes {
            // A generator runs only as far as it is asked to, unless it has a whole graph to convert.
            body = self.builder.branch(Builder::UNKNOWN, Site(0), body, Builder::UNKNOWN);
        }

        statements.extend([body, self.result(None)]);
        self.scopes.pop();
        self.builder.add(Expr::Block(statements))
    }

    /// What the function gives where it returns.
    fn result(&mut self, value: Option<&'a ast::Expr>) -> ExprId {
        match (value, self.receiver) {
            (_, Some((_, object))) if self.is_constructor => self.builder.add(Expr::Local(object)),
            (Some(value), _) => self.expr(value),
            (None, _) => self.builder.constant(Kind::None(0)),
        }
    }

    fn variable(&mut self, variable: Variable<'a>) -> ExprId {
        let value = self.expr(variable.value);
        if variable.is_changed {
            self.builder.op(Op::Union, [value, Builder::UNKNOWN], Site(0))
        } else {
            value
        }
    }

    /// Starts a function's scope with its parameters.
    fn enter(&mut self, written: Option<&'a ast::Parameters>) -> Vec<Parameter> {
        let mut listed = Vec::new();
        if let Some(written) = written {
            let by_position = written.posonlyargs.iter().chain(&written.args);
            listed.extend(
                by_position.map(|parameter| (parameter.name(), Passing::Position, parameter.default())),
            );
            listed.extend(written.vararg.iter().map(|parameter| (&parameter.name, Passing::Rest, None)));
            listed.extend(
                written
                    .kwonlyargs
                    .iter()
                    .map(|parameter| (parameter.name(), Passing::Name, parameter.default())),
            );
        }
        let defaults: Vec<_> =
            listed.iter().map(|(.., default)| default.map(|default| self.default_value(default))).collect();

        self.scopes.push(FxHashMap::default());
        if let Some(rest) = written.and_then(|written| written.kwarg.as_ref()) {
            self.declare(rest.name.as_str());
        }
        let parameters = listed.into_iter().zip(defaults).map(|((name, passing, _), default)| Parameter {
            name: name.as_str().into(),
            local: self.declare(name.as_str()),
            passing,
            default,
        });
        parameters.collect()
    }

    /// A default is evaluated as its function is defined. At a module's top, a flag then still has its first value.
    fn default_value(&mut self, written: &'a ast::Expr) -> ExprId {
        if !self.scopes.is_empty() {
            return self.expr(written);
        }
        match self.resolve(written) {
            Some(Item::Value(_, _, ast::Expr::BooleanLiteral(flag), true)) => {
                self.builder.constant(flag.value)
            }
            _ => self.expr(written),
        }
    }

    /// Lowers code as a closure. The variables that it may change are unknown from here on.
    fn routine(&mut self, lower: impl FnOnce(&mut Self, &mut Vec<Parameter>) -> ExprId) -> ExprId {
        let start = self.builder.start();
        let first_inner = Local(self.next_local);
        let receiver = self.receiver;
        let is_constructor = std::mem::take(&mut self.is_constructor);
        let handled = self.handled.take();
        let finals = std::mem::take(&mut self.finals);

        let mut parameters = Vec::new();
        let root = lower(self, &mut parameters);

        self.finals = finals;
        self.receiver = receiver;
        self.is_constructor = is_constructor;
        self.handled = handled;

        let mut captures = self.builder.read_since(start);
        captures.retain(|&local| local < first_inner);

        let changed = self.builder.changed_since(start).into_iter().filter(|&local| local < first_inner);
        let mut statements: Vec<_> = changed.map(|local| self.builder.change_by_closure(local)).collect();
        statements.push(self.builder.closure(Routine { parameters, captures, root }));
        self.builder.block(statements)
    }

    fn block(&mut self, body: &'a [ast::Stmt]) -> ExprId {
        let lowered = body.iter().enumerate().map(|(position, statement)| {
            let lower = |lowering: &mut Self| {
                lowering.exit(statement, &body[..position]).unwrap_or_else(|| lowering.statement(statement))
            };
            if !self.has_comments || statement.is_function_def_stmt() {
                return lower(self);
            }
            let line = self.module.line(statement);
            self.commented(line, line, lower)
        });
        let statements = lowered.collect();
        self.builder.block(statements)
    }

    /// Lowers code, and applies the comments above the line `first` and at the end of the line `header`.
    fn commented(&mut self, first: usize, header: usize, lower: impl FnOnce(&mut Self) -> ExprId) -> ExprId {
        let mut code = lower(self);
        if !self.has_comments {
            return code;
        }

        let module = self.module;
        let above = (1..first).rev().take_while(|&line| module.line_text(line).trim_start().starts_with('#'));
        for line in [header].into_iter().chain(above) {
            let Some((_, comment)) = module.line_text(line).split_once(COMMENT) else { continue };
            code = match comments::parse(comment.trim()) {
                Ok((None, _)) => self.builder.add(Expr::Marked(Mark::Hidden, code)),
                Ok((Some(kind), "")) => self.builder.add(Expr::Marked(Mark::Stated(kind.number()), code)),
                Ok((Some(kind), text)) => {
                    let note = self.note(text, line);
                    let note = self.builder.add(Expr::Marked(Mark::Stated(kind.number()), note));
                    self.builder.block(vec![note, code])
                }
                Err(error) => {
                    self.python.error.get_or_insert(error.at(module.path, line));
                    code
                }
            };
        }
        code
    }

    fn note(&mut self, text: &str, line: usize) -> ExprId {
        let site = self.python.site(Source {
            module: self.module,
            range: opsheet_source::python::TextRange::default(),
            line: Some(line),
            callee: None,
        });
        self.builder.comment(text.into(), site)
    }

    /// The decorators that carry a message.
    fn decorators(&mut self, decorators: &'a [ast::Decorator]) -> Vec<ExprId> {
        let mut calls = Vec::new();
        for call in decorators.iter().filter_map(|decorator| decorator.expression.as_call_expr()) {
            if self.call_site(call).is_named {
                calls.push(self.call(call));
            }
        }
        calls
    }

    fn site(&mut self, syntax: &impl Ranged) -> Site {
        self.python.site(Source { module: self.module, range: syntax.range(), line: None, callee: None })
    }

    fn local(&mut self) -> Local {
        self.next_local += 1;
        Local(self.next_local - 1)
    }

    /// A name's variable in the innermost scope.
    fn declare(&mut self, name: &'a str) -> Local {
        if let Some(&known) = self.scopes.last().and_then(|scope| scope.get(name)) {
            return known;
        }

        let local = self.local();
        self.builder.reserve(local);
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(name, local);
        }
        local
    }

    fn variable_named(&self, name: &str) -> Option<Local> {
        self.scopes.iter().rev().find_map(|scope| scope.get(name)).copied()
    }

    /// Puts a value in an unnamed variable. Returns the assignment, the variable, and an expression that reads it.
    fn temporary(&mut self, value: ExprId) -> (ExprId, Local, ExprId) {
        let local = self.local();
        (self.builder.add(Expr::Let(local, value)), local, self.builder.add(Expr::Local(local)))
    }

    fn unknown(&mut self, parts: impl Into<Vec<ExprId>>) -> ExprId {
        self.builder.add(Expr::Unknown(parts.into()))
    }

    fn not(&mut self, test: ExprId) -> ExprId {
        self.builder.op(Op::Not, [test], Site(0))
    }

    fn member(&mut self, member: Member) -> ExprId {
        match member {
            Member::Value(value) => self.builder.constant(value),
            Member::Constant(variable) => self.builder.add(Expr::Global(variable)),
            _ => Builder::UNKNOWN,
        }
    }
}
