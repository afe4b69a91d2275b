//! A function's variables while it is read. Only one that is given a single value is known.

use opsheet_source::python::ast::visitor::{self, Visitor};
use opsheet_source::python::ast::{self, Expr, Stmt};
use rustc_hash::{FxHashMap, FxHashSet};

use super::evaluate::Evaluator;
use super::value::{Function, Scope, Value};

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
                Value::Unknown if name == "self" => function.owner.map(Value::Instance).unwrap_or_default(),
                value if constants || at == 0 && function.owner.is_some() => value,
                _ => Value::Unknown,
            };
            frame.scope.locals.insert(name, frame.kept(name, value));
        }
        frame
    }

    /// A function's frame, in which its own variables hide those around it.
    pub(super) fn around(outer: &Self, parameters: &'a ast::Parameters, body: &'a [Stmt]) -> Self {
        let mut stores = Stores::default();
        stores.assigned.extend(parameters.iter().map(|parameter| (parameter.name().as_str(), 1)));
        stores.visit_body(body);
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
struct Stores<'a> {
    assigned: FxHashMap<&'a str, usize>,
    changed: FxHashSet<&'a str>,
}

impl<'a> Visitor<'a> for Stores<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let named = match statement {
            Stmt::FunctionDef(inner) => Some(&inner.name),
            Stmt::ClassDef(inner) => Some(&inner.name),
            _ => None,
        };
        named.inspect(|name| *self.assigned.entry(name.as_str()).or_default() += 2);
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
        let container = match expression {
            Expr::Attribute(method) if !["get", "items", "keys"].contains(&method.attr.as_str()) => {
                Some(&method.value)
            }
            Expr::Subscript(item) if !item.ctx.is_load() => Some(&item.value),
            _ => None,
        };
        self.changed
            .extend(container.and_then(|container| container.as_name_expr()).map(|name| name.id.as_str()));
        visitor::walk_expr(self, expression);
    }
}
