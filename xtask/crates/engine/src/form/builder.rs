//! Builds a function's body, and indexes its long chains of tests.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Body, CallSite, Callee, Choose, Clause, Expr, ExprId, Fail, Index, Local, Loop, Op, Piece, Routine,
};
use crate::{Cause, Kind, Name, Site, Value};

/// A choice among more clauses is indexed.
const MANY_CLAUSES: usize = 8;

/// Older expressions aren't searched for tests, which keeps a long function linear.
const LOOKED_BACK_EXPRS: usize = 2000;

/// A body that is being made.
pub struct Builder {
    body: Body,
}

/// A position in a body that is being built, from which later expressions can be inspected.
#[derive(Clone, Copy)]
pub struct Start(usize);

impl Default for Builder {
    fn default() -> Self {
        let placeholder = Routine { parameters: Vec::new(), captures: Vec::new(), root: ExprId(0) };
        Self {
            body: Body {
                exprs: vec![Expr::Unknown(Vec::new())],
                routines: vec![placeholder],
                locals: 0,
                is_read: Vec::new(),
                changed_by_closures: FxHashSet::default(),
            },
        }
    }
}

impl Builder {
    /// A value of which nothing is known.
    pub const UNKNOWN: ExprId = ExprId(0);

    /// Adds an expression.
    pub fn add(&mut self, expr: Expr) -> ExprId {
        if let Expr::Let(local, _) | Expr::Set(local, _) | Expr::Local(local) | Expr::Forget(local) = expr {
            self.reserve(local);
        }
        self.body.exprs.push(expr);
        ExprId(self.body.exprs.len() - 1)
    }

    /// An expression that was added.
    pub fn get(&self, id: ExprId) -> &Expr {
        &self.body[id]
    }

    /// Adds a constant.
    pub fn constant(&mut self, value: impl Into<Value>) -> ExprId {
        self.add(Expr::Const(value.into()))
    }

    /// Adds an operation.
    pub fn op(&mut self, op: Op, operands: impl Into<Vec<ExprId>>, site: Site) -> ExprId {
        self.add(Expr::Op(op, operands.into(), site))
    }

    /// Adds a choice between two branches.
    pub fn branch(&mut self, test: ExprId, site: Site, then: ExprId, otherwise: ExprId) -> ExprId {
        let clause = |test, body| Clause { test, body, site, arm: None, is_last: false };
        self.choose(vec![clause(Some(test), then), clause(None, otherwise)])
    }

    /// Adds an `if` whose `else` may be another `if`. It joins the two choices, so that the last branch knows which
    /// values the others take.
    pub fn chain(&mut self, test: ExprId, site: Site, then: ExprId, otherwise: ExprId) -> ExprId {
        let Expr::Choose(rest) = self.get(otherwise) else { return self.branch(test, site, then, otherwise) };

        let mut clauses = vec![Clause { test: Some(test), body: then, site, arm: None, is_last: false }];
        clauses.extend(rest.clauses.iter().map(|clause| Clause { ..*clause }));
        self.choose(clauses)
    }

    /// Adds a failure that happens unless a test holds.
    pub fn assert(&mut self, test: ExprId, site: Site, failure: ExprId) -> ExprId {
        self.branch(test, site, Self::UNKNOWN, failure)
    }

    /// Adds a message that a comment states, and that ends nothing.
    pub fn comment(&mut self, text: Name, site: Site) -> ExprId {
        let error = Some(self.constant(Value::text(text, None)));
        let call = CallSite { site, is_named: false };
        let note = Fail {
            error,
            cause: Cause::Comment,
            is_catchable: false,
            class: None,
            arguments: Vec::new(),
            call,
        };
        self.add(Expr::Fail(note.into()))
    }

    /// Adds a choice.
    pub fn choose(&mut self, clauses: Vec<Clause>) -> ExprId {
        let is_indexed = clauses.len() > MANY_CLAUSES || clauses.iter().any(|clause| clause.arm.is_some());
        let index = if is_indexed { Some(self.index(&clauses)) } else { None };
        self.add(Expr::Choose(Choose { clauses, index }.into()))
    }

    /// Adds a sequence. A long run of branches that compare one thing with different constants becomes one choice.
    pub fn block(&mut self, statements: Vec<ExprId>) -> ExprId {
        if let [only] = statements[..] {
            return only;
        }
        if statements.len() <= MANY_CLAUSES {
            return self.add(Expr::Block(statements));
        }

        let mut joined = Vec::new();
        let mut rest = &statements[..];
        while let Some(&first) = rest.first() {
            let clauses = self.exclusive_run(rest);
            if clauses.len() > MANY_CLAUSES {
                rest = &rest[clauses.len()..];
                joined.push(self.choose(clauses));
            } else {
                rest = &rest[1..];
                joined.push(first);
            }
        }
        self.add(Expr::Block(joined))
    }

    /// Marks the start of a loop's or a closure's body.
    pub fn start(&self) -> Start {
        Start(self.body.exprs.len())
    }

    /// Adds a loop whose body was made since `start`. One that collects gives the list of its rounds' values.
    pub fn repeat(
        &mut self,
        start: Start,
        over: Option<(ExprId, Local)>,
        body: ExprId,
        collects: bool,
    ) -> ExprId {
        if let Some((_, item)) = over {
            self.reserve(item);
        }

        let mut keys = Vec::new();
        for expr in &self.body.exprs[start.0..] {
            if let Expr::Choose(choose) = expr {
                let tests = choose.clauses.iter().filter_map(|clause| self.body.compared(clause.test?));
                keys.extend(
                    tests.flat_map(|(_, values)| values).filter_map(|value| value.exact_text().cloned()),
                );
            }
        }
        let changes = self.changed_since(start);
        self.add(Expr::Loop(Loop { over, body, changes, keys, collects }.into()))
    }

    /// The variables that the code since `start` changes.
    pub fn changed_since(&self, start: Start) -> Vec<Local> {
        let changed = self.body.exprs[start.0..].iter().filter_map(|expr| match expr {
            Expr::Set(local, _) | Expr::SetField(local, ..) | Expr::Forget(local) => Some(*local),
            Expr::Call(call) => match call.callee {
                Callee::Method { changes, .. } => changes,
                Callee::Value(_) => None,
            },
            _ => None,
        });
        sorted(changed.collect())
    }

    /// The variables that the code since `start` reads.
    pub fn read_since(&self, start: Start) -> Vec<Local> {
        let mut found = Vec::new();
        for expr in &self.body.exprs[start.0..] {
            if let Expr::Local(local) | Expr::SetField(local, ..) | Expr::Touch(local) = expr {
                found.push(*local);
            }
        }
        sorted(found)
    }

    /// Adds the point from which a closure may change a variable.
    pub fn change_by_closure(&mut self, local: Local) -> ExprId {
        self.body.changed_by_closures.insert(local);
        self.add(Expr::Forget(local))
    }

    /// Adds a closure.
    pub fn closure(&mut self, routine: Routine) -> ExprId {
        self.reserve_all(&routine);
        self.body.routines.push(routine);
        self.add(Expr::Closure(self.body.routines.len() - 1))
    }

    /// The body of this function.
    pub fn finish(mut self, routine: Routine) -> Body {
        self.reserve_all(&routine);
        self.body.routines[0] = routine;
        self.body.is_read = vec![false; self.body.locals];
        for local in self.read_since(Start(0)) {
            self.body.is_read[local.0] = true;
        }
        self.body
    }

    /// Gives a variable room, even if it is never assigned.
    pub fn reserve(&mut self, local: Local) {
        self.body.locals = self.body.locals.max(local.0 + 1);
    }

    fn reserve_all(&mut self, routine: &Routine) {
        for parameter in &routine.parameters {
            self.reserve(parameter.local);
        }
    }

    /// The first statements, as long as each is a lone branch on other values of one thing, which none changes.
    fn exclusive_run(&self, statements: &[ExprId]) -> Vec<Clause> {
        let mut clauses = Vec::new();
        let mut seen = FxHashSet::default();
        let mut first_subject = None;
        for &statement in statements {
            let Expr::Choose(choose) = &self.body[statement] else { break };
            let [clause] = &choose.clauses[..] else { break };
            let Some((subject, values)) = clause.test.and_then(|test| self.body.compared(test)) else {
                break;
            };

            let is_changed = self.body.root_variable(subject).is_some_and(|local| {
                let between = &self.body.exprs[subject.0..statement.0];
                between.iter().any(|expr| matches!(expr, Expr::Set(changed, _) if *changed == local))
            });

            let is_new =
                values.iter().all(|value| value.exact_text().is_some_and(|text| seen.insert(text.clone())));
            if is_changed || !is_new || !self.body.is_same(*first_subject.get_or_insert(subject), subject) {
                break;
            }
            clauses.push(clause.clone());
        }
        clauses
    }

    fn index(&self, clauses: &[Clause]) -> Index {
        let mut index = Index {
            subject: None,
            by_name: FxHashMap::default(),
            names: Rc::default(),
            by_arm: FxHashMap::default(),
            others: Vec::new(),
        };

        for (position, clause) in clauses.iter().enumerate() {
            if let Some(arm) = clause.arm {
                index.by_arm.insert(arm, position);
                continue;
            }

            if let Some(test) = clause.test
                && let Some((subject, values)) = self.body.demanded(test)
                && let Some(names) = values.iter().map(name_of).collect::<Option<Vec<_>>>()
                && self.body.is_same(*index.subject.get_or_insert(subject), subject)
            {
                for name in names {
                    index.by_name.entry(name).or_default().push(position);
                }
            } else {
                index.others.push(position);
            }
        }
        index.names = Rc::new(index.by_name.keys().cloned().collect());
        index
    }
}

impl Body {
    /// What a test compares with constants, and those for which it holds.
    pub(crate) fn compared(&self, test: ExprId) -> Option<(ExprId, Vec<Value>)> {
        match &self[test] {
            Expr::Op(Op::Equal, operands, _) if operands.len() == 2 => {
                match (&self[operands[0]], &self[operands[1]]) {
                    (_, Expr::Const(value)) => Some((operands[0], vec![value.clone()])),
                    (Expr::Const(value), _) => Some((operands[1], vec![value.clone()])),
                    _ => None,
                }
            }
            Expr::Op(Op::In, operands, _) => {
                let Expr::List(items) = &self[operands[1]] else { return None };
                let constant = |&item: &ExprId| {
                    if let Expr::Const(value) = &self[item] { Some(value.clone()) } else { None }
                };
                Some((operands[0], items.iter().map(constant).collect::<Option<_>>()?))
            }
            Expr::Op(Op::IsVariant(name) | Op::Holds(name), operands, _) => {
                Some((operands[0], vec![Kind::Foreign(name.clone()).into()]))
            }
            Expr::Any(tests) => self.of_one_subject(tests, Self::compared),
            _ => None,
        }
    }

    /// The subject and the constants of a test that holds when the subject equals none of them.
    pub(crate) fn excluded(&self, test: ExprId) -> Option<(ExprId, Vec<Value>)> {
        match &self[test] {
            Expr::Op(Op::Not, operands, _) => self.compared(operands[0]),
            Expr::All(tests) => self.of_one_subject(tests, Self::excluded),
            _ => None,
        }
    }

    /// The constants that `read` finds in some tests, if they all have one subject.
    fn of_one_subject(
        &self,
        tests: &[ExprId],
        read: impl Fn(&Self, ExprId) -> Option<(ExprId, Vec<Value>)>,
    ) -> Option<(ExprId, Vec<Value>)> {
        let (subject, mut values) = read(self, *tests.first()?)?;
        for &test in &tests[1..] {
            let (other_subject, more) = read(self, test)?;
            if !self.is_same(subject, other_subject) {
                return None;
            }
            values.extend(more);
        }
        Some((subject, values))
    }

    /// Whether a test or a message has this subject among its operands.
    pub(crate) fn mentions(&self, test: ExprId, subject: ExprId) -> bool {
        match &self[test] {
            _ if self.is_same(test, subject) => true,
            Expr::Op(_, parts, _) | Expr::All(parts) | Expr::Any(parts) | Expr::Block(parts) => {
                parts.iter().any(|&part| self.mentions(part, subject))
            }
            Expr::Format(pieces, _) => pieces
                .iter()
                .any(|piece| matches!(piece, Piece::Hole { value, .. } if self.mentions(*value, subject))),
            Expr::Call(call) => call.arguments.iter().any(|argument| self.mentions(argument.value, subject)),
            Expr::Record(record) => record.fields.iter().any(|field| self.mentions(field.value, subject)),
            _ => false,
        }
    }

    /// The test at a site, if its choice ends shortly before some expression.
    pub(crate) fn test_before(&self, later: ExprId, site: Site) -> Option<ExprId> {
        self.exprs[later.0.saturating_sub(LOOKED_BACK_EXPRS)..later.0].iter().find_map(|expr| {
            let Expr::Choose(choose) = expr else { return None };
            choose.clauses.iter().find(|clause| clause.site == site)?.test
        })
    }

    /// The comparison with which a test starts, and which it needs to hold.
    fn demanded(&self, test: ExprId) -> Option<(ExprId, Vec<Value>)> {
        match &self[test] {
            Expr::All(tests) => self.demanded(*tests.first()?),
            _ => self.compared(test),
        }
    }

    /// Whether two expressions read the same thing in the same way.
    pub(crate) fn is_same(&self, first: ExprId, second: ExprId) -> bool {
        match (&self[first], &self[second]) {
            (Expr::Local(first), Expr::Local(second)) => first == second,
            (Expr::Field(first, name), Expr::Field(second, other)) => {
                name == other && self.is_same(*first, *second)
            }
            (Expr::Op(op, first, _), Expr::Op(other, second, _)) => {
                op == other
                    && first.len() == second.len()
                    && first.iter().zip(second).all(|(&first, &second)| self.is_same(first, second))
            }
            (Expr::Const(first), Expr::Const(second)) => {
                first.kind == second.kind || first.word().is_some() && first.word() == second.word()
            }
            (Expr::Global(first), Expr::Global(second)) => first == second,
            (Expr::Call(first), Expr::Call(second)) => {
                let is_same_callee = match (&first.callee, &second.callee) {
                    (
                        Callee::Method { receiver, name, .. },
                        Callee::Method { receiver: other, name: other_name, .. },
                    ) => name == other_name && self.is_same(*receiver, *other),
                    _ => false,
                };
                let mut arguments = first.arguments.iter().zip(&second.arguments);
                is_same_callee
                    && first.arguments.len() == second.arguments.len()
                    && arguments.all(|(first, second)| self.is_same(first.value, second.value))
            }
            _ => false,
        }
    }

    /// The variable that an expression is a part of.
    pub(crate) fn root_variable(&self, expr: ExprId) -> Option<Local> {
        match &self[expr] {
            Expr::Local(local) => Some(*local),
            Expr::Field(inner, _) => self.root_variable(*inner),
            Expr::Op(_, operands, _) => self.root_variable(*operands.first()?),
            _ => None,
        }
    }
}

/// The operator's name that a constant is equal to. One in capitals from elsewhere may be equal to any.
fn name_of(value: &Value) -> Option<Name> {
    match value.variant() {
        Some(name) if name.contains(char::is_lowercase) && !name.contains('.') => Some(name.clone()),
        _ => value.exact_text().cloned(),
    }
}

fn sorted(mut locals: Vec<Local>) -> Vec<Local> {
    locals.sort_unstable();
    locals.dedup();
    locals
}
