//! A function's variables while it is read. Only one that is given a single value is known.

use opsheet_source::python::ast::visitor::{self, Visitor};
use opsheet_source::python::ast::{self, Expr, Stmt};
use rustc_hash::{FxHashMap, FxHashSet};

use super::evaluate::Evaluator;
use super::value::{Function, Scope, Value};

/// The methods by which a list, a set or a dictionary gains or loses items.
const MUTATORS: &[&str] = &[
    "add",
    "append",
    "clear",
    "discard",
    "extend",
    "insert",
    "pop",
    "popitem",
    "remove",
    "setdefault",
    "update",
];

/// A function that is being read.
pub(super) struct Frame<'a> {
    pub(super) scope: Scope<'a>,
    stores: Stores<'a>,
    pub(super) may_return: bool,
}

impl<'a> Frame<'a> {
    pub(super) fn new(scope: Scope<'a>) -> Self {
        Self { scope, stores: Stores::default(), may_return: false }
    }

    /// Without `constants`, only the receiver is known.
    pub(super) fn of(evaluator: &Evaluator<'a, '_>, function: &Function<'a>, constants: bool) -> Self {
        let (parameters, given) = (&function.definition.parameters, &function.arguments);
        let mut scope = Scope::of(function.module);
        let receiver = given.positional.first().and_then(Value::class).or(function.owner);
        scope.parent = Some(
            function.owner.zip(receiver).map(|(owner, class)| Value::Super(class, owner)).unwrap_or_default(),
        );
        let mut frame = Self::around(&Self::new(scope), parameters, &function.definition.body);
        evaluator.spend(function.definition.range.len().to_usize() / 64);
        let by_position = parameters.posonlyargs.len() + parameters.args.len();
        for (at, parameter) in parameters.iter_non_variadic_params().enumerate() {
            let name = parameter.name().as_str();
            let named = || given.named.iter().rfind(|(own, _)| *own == name).map(|(_, value)| value);
            let default = || {
                parameter
                    .default()
                    .filter(|_| !given.is_open)
                    .map(|default| evaluator.variable(function.module, default))
            };
            let value = match given
                .positional
                .get(at)
                .filter(|_| at < by_position)
                .or_else(named)
                .cloned()
                .or_else(default)
                .unwrap_or_default()
            {
                // As in `Other.parse(self)`, where the object may be of any class.
                Value::Unknown | Value::Given if name == "self" => {
                    function.owner.map(Value::Instance).unwrap_or_default()
                }
                value if constants || at == 0 && function.owner.is_some() => value,
                _ => Value::Unknown,
            };
            frame.scope.locals.insert(name, frame.kept(name, value));
        }
        frame
    }

    /// A function's frame, in which its own variables hide those around it.
    pub(super) fn around(outer: &Self, parameters: &'a ast::Parameters, body: &'a [Stmt]) -> Self {
        let mut stores = Stores::of(body);
        for parameter in parameters {
            *stores.assigned.entry(parameter.name().as_str()).or_default() += 1;
        }
        let mut scope = outer.scope.clone();
        scope.locals.extend(stores.assigned.keys().map(|&name| (name, Value::Unknown)));
        Self { scope, stores, may_return: false }
    }

    /// What is known of a variable that is given a value. Of one that has several, the last text is still the best guess
    /// for a message.
    pub(super) fn kept(&self, name: &str, value: Value<'a>) -> Value<'a> {
        match value {
            Value::List(_) | Value::Dict(_) if self.stores.changed.contains(name) => Value::Unknown,
            value if self.stores.assigned.get(name) == Some(&1) => value,
            Value::Text(text) | Value::Vague(text) if text.contains(' ') => Value::Vague(text),
            _ => Value::Unknown,
        }
    }
}

/// How often each name is given a value, and which may have their items changed.
#[derive(Default)]
pub(super) struct Stores<'a> {
    pub(super) assigned: FxHashMap<&'a str, usize>,
    /// Also those that are declared `global`, or changed as by `+=`.
    pub(super) changed: FxHashSet<&'a str>,
    /// The attributes, of any object, that are given a value or have their items changed.
    pub(super) attributes: FxHashSet<&'a str>,
}

impl<'a> Stores<'a> {
    pub(super) fn of(body: &'a [Stmt]) -> Self {
        let mut stores = Self::default();
        stores.visit_body(body);
        stores
    }

    fn change(&mut self, target: &'a Expr) {
        self.changed.extend(target.as_name_expr().map(|name| name.id.as_str()));
        self.attributes.extend(target.as_attribute_expr().map(|last| last.attr.as_str()));
    }
}

impl<'a> Visitor<'a> for Stores<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::FunctionDef(ast::StmtFunctionDef { name, .. })
            | Stmt::ClassDef(ast::StmtClassDef { name, .. }) => {
                *self.assigned.entry(name.as_str()).or_default() += 2;
            }
            Stmt::AugAssign(more) => self.change(&more.target),
            Stmt::Global(global) => self.changed.extend(global.names.iter().map(ast::Identifier::as_str)),
            _ => {}
        }
        visitor::walk_stmt(self, statement);
    }

    fn visit_except_handler(&mut self, handler: &'a ast::ExceptHandler) {
        let ast::ExceptHandler::ExceptHandler(own) = handler;
        own.name.as_ref().inspect(|name| *self.assigned.entry(name.as_str()).or_default() += 2);
        visitor::walk_except_handler(self, handler);
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        if let Expr::Name(name) = expression
            && !name.ctx.is_load()
        {
            *self.assigned.entry(name.id.as_str()).or_default() += 1;
        }
        match expression {
            Expr::Attribute(field) if !field.ctx.is_load() => self.change(expression),
            Expr::Attribute(method) if MUTATORS.contains(&method.attr.as_str()) => self.change(&method.value),
            Expr::Subscript(item) if !item.ctx.is_load() => self.change(&item.value),
            _ => {}
        }
        visitor::walk_expr(self, expression);
    }
}
