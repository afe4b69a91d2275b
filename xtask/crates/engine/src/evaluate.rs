//! Evaluates function bodies in the intermediate [form](crate::form).
//!
//! Both branches of a test that isn't decided are evaluated, and their values are joined with their conditions. A failure
//! doesn't narrow the condition of the code after it: a node that meets two failures is refused either way.

mod accepted;
mod assumptions;
mod branches;
mod calls;
mod choices;
mod collections;
mod compare;
mod containers;
mod dictionaries;
mod escapes;
mod failures;
mod loops;
mod node;
mod operations;
mod spellings;
mod summaries;
mod texts;
mod unions;
mod variables;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::form::{Body, Expr, ExprId, Local};
use crate::summary::OpenCall;
use crate::{
    Condition, Entry, Frontend, Function, FunctionId, Guard, Kind, KnownAttributes, Logic, Name,
    OperatorNames, Site, Summary, Types, Value,
};

use assumptions::Assumptions;
pub use spellings::names_constants;
pub use texts::{has_words, outside_placeholders};

/// Nested calls in an operator's code.
///
/// Limit on operators: the row is marked as incomplete.
pub const MAX_CALL_DEPTH: usize = 500;

/// Evaluation steps for one operator, or for one Rust function that registers operators.
///
/// Limit on operators: the row is marked as incomplete, or the registry is refused.
pub const MAX_STEPS: usize = 3_000_000;

/// Nested expressions in an operator's code, counted through all calls.
///
/// Limit on operators: the row is marked as incomplete.
const MAX_DEPTH: usize = 40_000;

/// The most items of a collection that are evaluated one by one. The items of a larger one count as unknown.
const MAX_SEPARATE_ITEMS: usize = 32;

/// The settings and caches that all evaluations of one runtime share.
#[derive(Default)]
pub struct Engine {
    /// The formulas of all conditions.
    pub logic: Logic,
    /// How the runtime holds a model's types.
    pub types: Types,
    /// The attributes of the standard.
    pub attributes: KnownAttributes,
    /// The names of all operators.
    pub names: OperatorNames,
    /// The functions that register operators. A call into one would reach every operator's messages.
    pub dispatchers: FxHashSet<FunctionId>,
    /// The number of the dispatcher's arm that is evaluated.
    pub focus: Option<usize>,

    operator: Option<Operator>,
    summaries: FxHashMap<Function, Rc<Summary>>,
    /// The summaries that hold for the present operator alone.
    operator_summaries: FxHashMap<Function, Rc<Summary>>,
    /// How often each routine has been evaluated for the present operator: with its own arguments, and with only their words.
    readings: FxHashMap<(FunctionId, usize, bool), usize>,
    constants: FxHashMap<FunctionId, Value>,
    steps: usize,
}

/// The operator whose code is evaluated.
#[derive(Clone)]
pub struct Operator {
    /// Its name, as the source spells it.
    pub name: Name,
    /// The attributes that its standard gives it.
    pub attributes: Vec<Name>,
    /// The opsets in which its standard introduced or changed it.
    pub versions: Vec<u32>,
}

impl Operator {
    /// An operator that no standard describes.
    pub fn named(name: Name) -> Self {
        Self { name, attributes: Vec::new(), versions: Vec::new() }
    }
}

/// The values that a [`Watch`](Expr::Watch) reported.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Sighting {
    /// Its number.
    pub watch: usize,
    /// Its values.
    pub values: Vec<Value>,
    /// Whether it is in a branch that may not be taken.
    pub is_conditional: bool,
    /// Whether its values did more with the operator's name than compare it with others.
    pub reads_name: bool,
}

/// A callback that receives each sighting.
type Observer<'e> = &'e mut dyn FnMut(Sighting);

struct Evaluator<'e> {
    engine: &'e mut Engine,
    frontend: &'e mut dyn Frontend,
    /// The function that is searched, and the callback for its watches.
    observer: Option<(FunctionId, Observer<'e>)>,
    frame: Frame,
    /// The routines that are being evaluated, outermost first.
    stack: Vec<OpenCall>,
    /// Whether only a value is wanted, and not what may fail on the way.
    wants_value: bool,
    depth: usize,
    /// The functions that other code may call, and whose results are being searched for more of them.
    escaping: Vec<Function>,
}

/// The state of one call.
struct Frame {
    locals: Vec<Value>,
    /// The earlier values of the variables that were changed, so that a branch can be undone.
    trail: Vec<(Local, Value)>,
    /// For which nodes the present point is reached.
    path: Condition,
    guard: Option<Guard>,
    assumptions: Assumptions,
    /// Whether the present point is never reached.
    has_ended: bool,
    /// Whether some path has ended without failing, and without a value.
    has_escaped: bool,
    /// Whether the failure of code that isn't read may have left the function.
    has_left_unseen: bool,
    exits: Vec<(Condition, Exit)>,
    /// How many jumps have left a branch whose changes to variables were then undone.
    undone_jumps: usize,
    /// The items of the node that the loops around the present point are at.
    open_items: Vec<Kind>,
    /// How many blocks around the present point catch what operations throw.
    tries: usize,
    /// The failures with words that it has caught.
    caught: Vec<crate::Failure>,
    /// The failures of calls of this same function.
    recursive_failures: Vec<crate::Failure>,
    summary: Summary,
}

/// A `return`, `break` or `continue` that hasn't reached its target yet.
enum Exit {
    Return(Value),
    /// With the number of loops that it still has to leave before its own.
    Break(usize),
    Continue(usize),
}

impl Engine {
    /// Starts on an operator, with a new budget. Without one, only values are wanted.
    pub fn start(&mut self, operator: Option<Operator>) {
        if self.operator.is_some() != operator.is_some() {
            self.summaries.clear();
            self.constants.clear();
        }
        self.operator = operator;
        self.operator_summaries = FxHashMap::default();
        self.readings = FxHashMap::default();
        self.steps = 0;
    }

    /// The operator that it was [started](Self::start) on.
    pub fn operator(&self) -> Option<&Operator> {
        self.operator.as_ref()
    }

    /// The work that has been done since the [start](Self::start).
    pub fn steps(&self) -> usize {
        self.steps
    }

    /// Whether the budget has run out since the [start](Self::start).
    pub fn is_exhausted(&self) -> bool {
        self.steps >= MAX_STEPS
    }

    /// Calls a function. Unless its result is a function too, the runtime may do anything with that.
    pub fn run(&mut self, frontend: &mut dyn Frontend, function: Function) -> Summary {
        let mut evaluator = Evaluator::new(self, frontend, None);
        let value = evaluator.call_function(function, None);
        if !matches!(value.kind, Kind::Function(_)) {
            evaluator.escape(&value);
        }
        evaluator.frame.finish(&mut evaluator.engine.logic, value)
    }

    /// Calls a function, and tells an observer of the watches in it.
    pub fn search(
        &mut self,
        frontend: &mut dyn Frontend,
        function: Function,
        observer: &mut dyn FnMut(Sighting),
    ) {
        let mut evaluator = Evaluator::new(self, frontend, Some((function.id, observer)));
        let value = evaluator.call_function(function, None);
        evaluator.escape(&value);
    }

    /// An attribute for the nodes that set it, and an unknown value for the others.
    pub fn attribute_if_set(&mut self, frontend: &mut dyn Frontend, name: &Name) -> Value {
        let mut evaluator = Evaluator::new(self, frontend, None);
        let value = evaluator.attribute(name);
        let is_absent = evaluator.is_none(&value);
        evaluator.or_absent(value, is_absent, Value::default())
    }

    /// What `object.name` is.
    pub fn field(&mut self, frontend: &mut dyn Frontend, object: &Value, name: &str) -> Value {
        Evaluator::new(self, frontend, None).field(object, &name.into())
    }
}

impl Frame {
    fn new(locals: usize) -> Self {
        Self {
            locals: vec![Value::default(); locals],
            trail: Vec::new(),
            path: Condition::ALWAYS,
            guard: None,
            assumptions: Assumptions::default(),
            has_ended: false,
            has_escaped: false,
            has_left_unseen: false,
            exits: Vec::new(),
            undone_jumps: 0,
            open_items: Vec::new(),
            tries: 0,
            caught: Vec::new(),
            recursive_failures: Vec::new(),
            summary: Summary::default(),
        }
    }

    fn finish(self, logic: &mut Logic, value: Value) -> Summary {
        let mut summary = self.summary;
        summary.value = value;
        summary.may_fail_unseen |= self.has_left_unseen;
        summary.always_fails =
            self.has_ended && !self.has_escaped && self.exits.is_empty() && !summary.is_incomplete;
        summary.failures = failures::merged(logic, summary.failures, self.recursive_failures);
        summary
    }

    fn set(&mut self, local: Local, value: Value) {
        let old = self.replace(local, value);
        self.trail.push((local, old));
    }

    /// Gives a variable a value that the end of a branch doesn't undo, and returns its earlier one.
    fn replace(&mut self, local: Local, value: Value) -> Value {
        self.assumptions.forget(local);
        std::mem::replace(&mut self.locals[local.0], value)
    }
}

impl<'e> Evaluator<'e> {
    fn new(
        engine: &'e mut Engine,
        frontend: &'e mut dyn Frontend,
        observer: Option<(FunctionId, Observer<'e>)>,
    ) -> Self {
        let wants_value = engine.operator.is_none();
        Self {
            engine,
            frontend,
            observer,
            frame: Frame::new(0),
            stack: Vec::new(),
            wants_value,
            depth: 0,
            escaping: Vec::new(),
        }
    }

    fn logic(&mut self) -> &mut Logic {
        &mut self.engine.logic
    }

    /// Charges steps to the budget, and returns whether the work may go on. If not, the summary is marked as incomplete.
    fn spend(&mut self, steps: usize) -> bool {
        self.engine.steps += steps;
        let is_allowed = self.engine.steps < MAX_STEPS && self.depth < MAX_DEPTH;
        self.frame.summary.is_incomplete |= !is_allowed;
        is_allowed
    }

    fn expr(&mut self, body: &Body, id: ExprId) -> Value {
        if self.frame.has_ended || !self.spend(1) {
            return Value::default();
        }

        self.depth += 1;
        let scope = self.frame.assumptions.len();
        let value = match &body[id] {
            Expr::Const(value) => value.clone(),
            Expr::Local(local) => self.variable(*local),
            Expr::Block(statements) => {
                statements.iter().fold(Value::default(), |_, &statement| self.expr(body, statement))
            }
            Expr::Field(object, name) => {
                let object = self.expr(body, *object);
                self.field(&object, name)
            }
            Expr::Op(op, operands, site) => {
                let operands = self.exprs(body, operands);
                self.operation(op, operands, *site)
            }
            Expr::All(tests) => self.all(body, tests, true),
            Expr::Any(tests) => self.all(body, tests, false),
            Expr::Choose(choose) => self.choose(body, choose),
            Expr::Call(call) => self.call(body, call),
            other => self.rarer_expr(body, other),
        };
        // What a choice leaves assumed holds for the rest of the code around it.
        if !matches!(body[id], Expr::Choose(_)) {
            self.frame.assumptions.truncate(scope);
        }
        self.depth -= 1;
        value
    }

    /// Evaluates the less common expressions. Keeping them out of [`Self::expr`] keeps its stack frame small.
    fn rarer_expr(&mut self, body: &Body, expr: &Expr) -> Value {
        match expr {
            Expr::Global(id) => return self.constant(*id),
            Expr::List(items) => return Value::list(self.exprs(body, items)),
            Expr::Entry(key, value, site) => return self.entry(body, *key, *value, *site),
            Expr::Record(record) => return self.record(body, record),
            Expr::Format(pieces, site) => return self.format(body, pieces, *site),
            Expr::Loop(repeated) => return self.repeat(body, repeated),
            Expr::Closure(routine) => return self.closure(body, *routine),
            Expr::Try(inner, classes) => return self.attempt(body, *inner, classes),
            Expr::Marked(mark, inner) => return self.marked(body, mark, *inner),

            Expr::Unknown(parts) => {
                self.frame.summary.runs_unseen |= !parts.is_empty();
                for &part in parts {
                    let value = self.expr(body, part);
                    self.escape(&value);
                }
            }
            Expr::Let(local, value) => {
                let value = self.expr(body, *value);
                self.frame.replace(*local, value);
            }
            Expr::Set(local, value) => {
                let value = self.expr(body, *value);
                self.frame.set(*local, value);
            }
            Expr::SetField(local, name, value) => {
                let value = self.expr(body, *value);
                self.set_field(*local, name, &value);
            }
            Expr::Forget(local) => self.forget(*local),
            Expr::Touch(local) => self.touch(&self.frame.locals[local.0].clone(), Some(*local)),
            Expr::Recapture(local) => self.recapture(body, *local),
            Expr::Return(value) => {
                let value = self.expr(body, *value);
                self.leave(Exit::Return(value));
            }
            Expr::Break(loops) => self.leave(Exit::Break(*loops)),
            Expr::Continue(loops) => self.leave(Exit::Continue(*loops)),
            Expr::Unreachable => {
                self.frame.has_ended = true;
                self.frame.has_escaped = true;
            }
            Expr::Unread => self.frame.summary.is_incomplete = true,
            Expr::Fail(fail) => self.fail(body, fail),
            Expr::Watch(watch, values) => self.watch(body, *watch, values),
            _ => {}
        }
        Value::default()
    }

    fn exprs(&mut self, body: &Body, ids: &[ExprId]) -> Vec<Value> {
        ids.iter().map(|&id| self.expr(body, id)).collect()
    }

    fn leave(&mut self, exit: Exit) {
        if !self.frame.has_ended {
            self.frame.exits.push((self.frame.path, exit));
            self.frame.has_ended = true;
        }
    }

    fn entry(&mut self, body: &Body, key: ExprId, value: ExprId, site: Site) -> Value {
        let key = self.expr(body, key);
        let value = self.expr(body, value);
        Value::map(vec![Entry { key, value, site }])
    }

    fn watch(&mut self, body: &Body, watch: usize, values: &[ExprId]) {
        let function = self.stack.last().map(|open| open.routine.0);
        if self.observer.as_ref().map(|&(searched, _)| searched) != function {
            return;
        }

        self.frame.summary.name_tests.is_particular = false;
        let values = self.exprs(body, values);
        let reads_name = self.frame.summary.name_tests.is_particular;
        if let Some((_, observer)) = &mut self.observer {
            observer(Sighting { watch, values, is_conditional: self.frame.guard.is_some(), reads_name });
        }
    }
}
