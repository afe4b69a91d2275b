//! Lowering a function to the engine's form.
//!
//! Pointers and references are the values that they lead to. A status is a result: a function that returns one fails, and
//! its caller catches that unless it passes it on at once.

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
use demands::Wanted;
use places::Place;

struct Lowering<'l, 'r, 'a> {
    cpp: &'l mut Cpp<'r, 'a>,
    builder: Builder,
    context: Context<'a>,
    variant: Variant,
    /// Those in scope, innermost last.
    variables: Vec<Variable<'r, 'a>>,
    locals: usize,
    this: Option<This<'a>>,
    frame: Frame<'r, 'a>,
    /// The call whose failure is passed on at once, and so needn't be caught.
    propagated: Option<&'r Node<'a>>,
    /// The call whose result isn't used.
    discarded: Option<&'r Node<'a>>,
    /// The call whose `false` refuses the node.
    checked: Option<&'r Node<'a>>,
    /// The statement before the present one, if it only reports something.
    log: Option<&'r Node<'a>>,
    /// The test for which words are being made.
    demanded: Site,
    /// The lines of the comments that have been applied.
    applied_comments: FxHashSet<u32>,
}

struct Variable<'r, 'a> {
    name: &'a str,
    local: Local,
    ty: Ty<'a>,
    is_constant: bool,
    /// Whether it was given no value, or a literal, as one is that a call is to fill.
    is_blank: bool,
    /// Whether code may change it in ways that aren't seen.
    is_exposed: bool,
    /// What it is a reference to.
    refers_to: Option<Place<'a>>,
    /// The test that it was given, which says more than its name, until either changes.
    test: Option<&'r Node<'a>>,
    /// For a loop's counter: the collection that the loop goes over, and the item at the counter.
    item: Option<(&'a [Token<'a>], Local)>,
}

/// The object of a method.
struct This<'a> {
    local: Local,
    /// Its most derived class.
    class: Ty<'a>,
    /// In a method that may change it, each field that is mentioned is a variable, with whether it has been assigned. Its
    /// cases then don't multiply with those of the other fields.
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
    /// The ways in which a node doesn't get here, outermost first. Nothing stands for one that has no words.
    detours: Vec<Option<Wanted<'r, 'a>>>,
    /// Whether the present statement is all that an `if` does.
    is_consequence: bool,
    /// The string in the test of that `if`, as in `!(rank == 4 && "Only 4-D")`.
    remark: Option<&'r Node<'a>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Returns {
    #[default]
    Value,
    Status,
    /// `true`, or else it fails.
    Support,
    /// An object, or else it fails.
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

/// Nothing if it has no body.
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
        this: None,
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
            let class = instance.this.clone().or(self.context.class.clone()).unwrap_or_default();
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

        if self.cpp.changes_object(id) {
            statements.extend(
                self.open_fields(function.initialisers.iter().chain(function.body.unwrap_or_default())),
            );
        }
        if instance.returns_changes {
            self.frame
                .changed
                .extend(self.this.iter().filter(|_| self.cpp.changes_object(id)).map(|this| this.local));
            self.frame.changed.extend(
                self.cpp
                    .changed_parameters(id)
                    .into_iter()
                    .map(|position| parameters[first + position].local),
            );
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

        if let Some(class) =
            self.context.class.clone().filter(|_| function.name == program[function.scope].name)
        {
            statements.extend(self.initialise(&class, function.initialisers));
        }
        if self.cpp.has_too_many_instances(id) {
            return self.add(Expr::Unread);
        }
        let body = self.cpp.parse_body(function.body.unwrap_or_default());
        let head = function.result.first().unwrap_or(function.place);
        statements.push(self.commented(std::slice::from_ref(head), |this| this.statement(body)));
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

    /// What is returned for a value: that, or the list of it and of all that the caller takes back.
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

    /// The statement that keeps a value, and the expression that reads it.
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

/// Whether two references are to one node.
fn is_same(marked: Option<&Node<'_>>, node: &Node<'_>) -> bool {
    marked.is_some_and(|marked| std::ptr::eq(marked.tokens, node.tokens))
}
