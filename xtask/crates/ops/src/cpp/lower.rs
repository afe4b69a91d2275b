//! Lowers a function to the engine's form.
//!
//! A pointer or reference is treated as its target. A status is treated as a result: a function that returns a failed
//! one fails, and its caller catches that unless it passes the status on at once.

mod accessors;
mod calls;
mod checks;
mod clauses;
mod declarations;
mod demands;
mod exprs;
mod library;
mod loops;
mod messages;
mod objects;
mod places;
mod statements;
mod statuses;
mod switches;

use opsheet_engine::form::{self, Body, Builder, Expr, ExprId, Local, Passing};
use opsheet_engine::{Part, Site, Value};
use opsheet_source::cpp::{Context, Meaning, Node, ScopeId, Token, Ty};
use rustc_hash::FxHashSet;

use super::frontend::Cpp;
use super::routines::{Instance, Routine, Variant};
use super::vocabulary::is_status;
use demands::Expectation;
use places::Place;

struct Lowering<'l, 'r, 'a> {
    cpp: &'l mut Cpp<'r, 'a>,
    builder: Builder,
    context: Context<'a>,
    variant: Variant,
    /// The variables in scope, innermost last.
    variables: Vec<Variable<'r, 'a>>,
    locals: usize,
    current_object: Option<MethodObject<'a>>,
    frame: Frame<'r, 'a>,
    /// The call whose failure is passed on at once, and so needn't be caught.
    propagated: Option<&'r Node<'a>>,
    /// The call whose result isn't used.
    discarded: Option<&'r Node<'a>>,
    /// The call whose `false` refuses the node.
    checked: Option<&'r Node<'a>>,
    /// The previous statement, if it only logs something.
    log: Option<&'r Node<'a>>,
    /// The test for which a sentence is being made.
    demanded: Site,
    /// The lines of the comments that have been applied.
    applied_comments: FxHashSet<u32>,
}

struct Variable<'r, 'a> {
    name: &'a str,
    local: Local,
    ty: Ty<'a>,
    is_constant: bool,
    /// Whether it has no initial value or only a literal, as is usual for a variable that a call fills.
    is_blank: bool,
    /// Whether code that isn't followed may change it.
    is_exposed: bool,
    /// What it is a reference to.
    refers_to: Option<Place<'a>>,
    /// The test that it was initialised with, which says more than its name. It is dropped when either changes.
    test: Option<&'r Node<'a>>,
    /// For a loop's counter: the collection that the loop goes over, and the item at the counter.
    item: Option<(&'a [Token<'a>], Local)>,
}

/// The object of a method.
struct MethodObject<'a> {
    local: Local,
    /// Its most derived class.
    class: Ty<'a>,
    /// In a method that may change the object, each mentioned field gets a variable, so that its cases don't multiply
    /// with those of the other fields. The flag says whether the field has been assigned.
    fields: Vec<(&'a str, Local, bool)>,
}

/// What differs between a function and a lambda inside it.
#[derive(Default)]
struct Frame<'r, 'a> {
    returns: Returns,
    /// The variables that are handed back after the result.
    changed: Vec<Local>,
    /// What `break` and `continue` may leave, innermost last. A loop has `true`.
    breakable: Vec<bool>,
    /// The tests by which a node avoids the current code, outermost first. `None` is one that can't be put into words.
    detours: Vec<Option<Expectation<'r, 'a>>>,
    /// Whether the current statement is the whole body of an `if`.
    is_consequence: bool,
    /// The string in the test of that `if`, as in `!(rank == 4 && "Only 4-D")`.
    remark: Option<&'r Node<'a>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Returns {
    #[default]
    Value,
    Status,
    /// A check, which returns `true` or fails.
    Support,
    /// A factory, which returns an object or fails.
    Object,
}

/// An expression with its type.
#[derive(Clone)]
struct Typed<'a> {
    id: ExprId,
    ty: Ty<'a>,
}

impl From<ExprId> for Typed<'_> {
    fn from(id: ExprId) -> Self {
        Self { id, ty: Ty::Unknown }
    }
}

/// Lowers a routine. Returns `None` if it has no body.
pub(super) fn routine<'a>(cpp: &mut Cpp<'_, 'a>, routine: &Routine<'a>) -> Option<Body> {
    let (context, variant) = match routine {
        Routine::Function(instance) => (instance.context.clone(), instance.variant),
        Routine::Implicit(class, _) => (cpp.names.inside(class)?, 0),
        Routine::Construction(class, variant) => (cpp.names.inside(class)?, *variant),
        Routine::Constant(_, context) | Routine::Expressions(_, context) => (context.clone(), cpp.variant),
        Routine::Identity => (Context::new(ScopeId::GLOBAL, 0), 0),
        Routine::Accessor(_) => return None,
    };
    let mut lowering = Lowering {
        cpp,
        builder: Builder::default(),
        context,
        variant,
        variables: Vec::new(),
        locals: 0,
        current_object: None,
        frame: Frame::default(),
        propagated: None,
        checked: None,
        discarded: None,
        log: None,
        demanded: Site(0),
        applied_comments: FxHashSet::default(),
    };

    let mut parameters = Vec::new();
    let root = match routine {
        Routine::Function(instance) => lowering.function(instance, &mut parameters),
        Routine::Implicit(class, whole) => lowering.implicit_constructor(class, whole, &mut parameters),
        Routine::Construction(class, _) => lowering.construct_from_node(class),
        Routine::Constant(id, _) => {
            let variable = &lowering.cpp.program[*id];
            let ty = lowering.variable_type(variable);
            lowering.initial_value(&ty, variable.value).id
        }
        Routine::Expressions(span, _) => {
            let nodes = lowering.cpp.parse_expressions(span.0);
            let values = nodes.iter().map(|node| lowering.expr(node).id).collect();
            lowering.add(Expr::List(values))
        }
        Routine::Identity | Routine::Accessor(_) => {
            let local = lowering.parameter("", Ty::Unknown, &mut parameters);
            lowering.add(Expr::Local(local))
        }
    };
    Some(lowering.builder.finish(form::Routine { parameters, captures: Vec::new(), root }))
}

impl<'r, 'a> Lowering<'_, 'r, 'a> {
    fn function(&mut self, instance: &Instance<'a>, parameters: &mut Vec<form::Parameter>) -> ExprId {
        let program = self.cpp.program;
        let id = instance.function;
        let function = &program[id];
        let mut statements = Vec::new();
        if self.cpp.is_method(id) {
            let class = instance.object_type.clone().or(self.context.class.clone()).unwrap_or_default();
            self.enter_object(class, parameters);
        }

        let first = parameters.len();
        for (position, parameter) in function.parameters.iter().enumerate() {
            let ty = self.cpp.names.ty(parameter.ty, &self.context);
            let default = program.default(id, position).map(|default| self.initial_value(&ty, default).id);
            self.parameter(parameter.name, ty, parameters);
            parameters[first + position].default = default;
            if let Some(variable) = self.variables.last_mut() {
                variable.is_constant = parameter.ty.iter().any(|word| word.is("const"));
            }
        }

        let changes_object = self.cpp.changes_object(id);
        if changes_object {
            let code = function.initialisers.iter().chain(function.body.unwrap_or_default());
            statements.extend(self.open_fields(code));
        }
        if instance.returns_changes {
            if changes_object && let Some(object) = &self.current_object {
                self.frame.changed.push(object.local);
            }
            for position in self.cpp.changed_parameters(id) {
                self.frame.changed.push(parameters[first + position].local);
            }
        }

        if instance.is_check {
            let is_maker = matches!(self.cpp.names.ty(function.result, &self.context), Ty::Pointer(_));
            self.frame.returns = if is_maker { Returns::Object } else { Returns::Support };
            // The code that runs the node is elsewhere, so what a check leaves unread isn't ignored.
            let node = self.constant(Part::Node);
            statements.push(self.add(Expr::Unknown(vec![node])));
        } else if is_status(&self.cpp.names, &self.cpp.names.ty(function.result, &self.context)) {
            self.frame.returns = Returns::Status;
        }

        let is_constructor = function.name == program[function.scope].name;
        if is_constructor && let Some(class) = self.context.class.clone() {
            statements.extend(self.initialise(&class, function.initialisers));
        }
        if self.cpp.has_too_many_instances(id) {
            return self.add(Expr::Unread);
        }

        let body = self.cpp.parse_body(function.body.unwrap_or_default());
        let head = function.result.first().unwrap_or(function.place);
        statements.push(self.commented(std::slice::from_ref(head), |lowering| lowering.statement(body)));
        statements.push(self.result(Builder::UNKNOWN));
        self.builder.block(statements)
    }

    fn parameter(&mut self, name: &'a str, ty: Ty<'a>, parameters: &mut Vec<form::Parameter>) -> Local {
        let local = self.declare(name, ty);
        parameters.push(form::Parameter {
            name: name.into(),
            local,
            passing: Passing::Position,
            default: None,
        });
        local
    }

    /// Returns what the function hands back: the value itself, or a list of the value and all that it has changed.
    fn result(&mut self, value: ExprId) -> ExprId {
        if self.frame.changed.is_empty() {
            return value;
        }

        let (store, value) = self.temporary(value);
        let mut items = vec![value];
        items.extend(self.frame.changed.clone().into_iter().map(|local| self.add(Expr::Local(local))));
        let statements = vec![store, self.close_fields(), self.add(Expr::List(items))];
        self.builder.block(statements)
    }

    fn leave(&mut self, value: ExprId) -> ExprId {
        let result = self.result(value);
        self.add(Expr::Return(result))
    }

    fn declare(&mut self, name: &'a str, ty: Ty<'a>) -> Local {
        self.forget_tests_of(name);
        let local = self.fresh();
        self.variables.push(Variable {
            name,
            local,
            ty,
            is_constant: false,
            is_blank: false,
            is_exposed: false,
            refers_to: None,
            test: None,
            item: None,
        });
        local
    }

    /// Forgets the tests in which a name no longer means what it did.
    fn forget_tests_of(&mut self, name: &str) {
        for variable in &mut self.variables {
            variable.test.take_if(|test| test.tokens.iter().any(|token| token.is(name)));
        }
    }

    fn fresh(&mut self) -> Local {
        self.locals += 1;
        Local(self.locals - 1)
    }

    /// Puts a value in an unnamed variable. Returns the assignment, and an expression that reads the variable.
    fn temporary(&mut self, value: ExprId) -> (ExprId, ExprId) {
        let local = self.fresh();
        (self.add(Expr::Let(local, value)), self.add(Expr::Local(local)))
    }

    /// The variable that an expression is.
    fn variable(&self, node: &Node<'a>) -> Option<&Variable<'r, 'a>> {
        let [name] = node.tokens else { return None };
        self.variables.iter().rfind(|variable| name.is(variable.name))
    }

    fn resolve(&self, node: &Node<'a>) -> Meaning<'a> {
        self.cpp.names.resolve(node.tokens, &self.context)
    }

    /// Lowers code whose names end with it.
    fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        let variables = self.variables.len();
        let context = self.context.clone();
        let result = lower(self);
        self.variables.truncate(variables);
        self.context = context;
        result
    }

    fn add(&mut self, expr: Expr) -> ExprId {
        self.builder.add(expr)
    }

    fn constant(&mut self, value: impl Into<Value>) -> ExprId {
        self.builder.constant(value)
    }

    fn op(&mut self, op: form::Op, operands: impl Into<Vec<ExprId>>) -> ExprId {
        self.builder.op(op, operands, Site(0))
    }

    fn site(&mut self, node: &Node<'a>) -> Site {
        self.cpp.site(node.tokens, false)
    }
}

/// Whether two references point to the same node.
fn is_same(marked: Option<&Node<'_>>, node: &Node<'_>) -> bool {
    marked.is_some_and(|marked| std::ptr::eq(marked.tokens, node.tokens))
}
