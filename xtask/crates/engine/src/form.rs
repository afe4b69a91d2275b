//! The small intermediate form that every language is lowered to.
//!
//! Names are resolved, macros are expanded, and patterns have become tests and fields. What has no form here is
//! [`Expr::Unknown`], whose parts are still evaluated.

mod builder;
mod op;

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Cause, FunctionId, Name, Site, Value};
pub use builder::{Builder, Start};
pub use op::{Op, Template, braced};

/// A function with fewer expressions may be a helper that only checks, whose failures are reported at its call.
const SHORT_BODY_EXPRS: usize = 120;

/// An expression of one body.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct ExprId(usize);

/// A variable of one body.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Local(pub usize);

/// A function and its closures.
pub struct Body {
    exprs: Vec<Expr>,
    /// The function itself, and then its closures.
    pub routines: Vec<Routine>,
    pub(crate) locals: usize,
    /// For each variable, whether some code reads it.
    pub(crate) is_read: Vec<bool>,
    /// The variables that a call of a closure may change.
    pub(crate) changed_by_closures: FxHashSet<Local>,
}

/// Code that can be called.
#[derive(Clone)]
pub struct Routine {
    /// Its parameters, with those that a position can give first.
    pub parameters: Vec<Parameter>,
    /// The variables around a closure that it uses.
    pub captures: Vec<Local>,
    /// What it evaluates.
    pub root: ExprId,
}

/// A parameter of a routine.
#[derive(Clone)]
pub struct Parameter {
    /// The name by which an argument can give it.
    pub name: Name,
    /// Its variable.
    pub local: Local,
    /// How it is given.
    pub passing: Passing,
    /// Its value if it isn't.
    pub default: Option<ExprId>,
}

/// How a parameter is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Passing {
    /// By its position or its name.
    Position,
    /// By its name alone.
    Name,
    /// As a list of the positional arguments that are left.
    Rest,
}

/// An expression. Statements are expressions too.
pub enum Expr {
    /// Something that isn't modelled, and that may do anything with these values.
    Unknown(Vec<ExprId>),
    /// A literal, function or type.
    Const(Value),
    /// A variable's value.
    Local(Local),
    /// A constant's value.
    Global(FunctionId),
    /// Gives a new variable its value.
    Let(Local, ExprId),
    /// Changes a variable.
    Set(Local, ExprId),
    /// Changes a field of a variable.
    SetField(Local, Name, ExprId),
    /// Says that a variable may have been changed.
    Forget(Local),
    /// Says that the list or dictionary in a variable is changed in place, so that other variables may change with it.
    Touch(Local),
    /// Gives the closure in a variable the present values of what it captures.
    Recapture(Local),
    /// Each in turn, with the value of the last.
    Block(Vec<ExprId>),
    /// A list.
    List(Vec<ExprId>),
    /// A dictionary of one item, with its key and value.
    Entry(ExprId, ExprId, Site),
    /// An object.
    Record(Box<Record>),
    /// A field or other member.
    Field(ExprId, Name),
    /// An operation that the engine knows.
    Op(Op, Vec<ExprId>, Site),
    /// Whether all hold. Each is evaluated only where the earlier ones do.
    All(Vec<ExprId>),
    /// Whether one holds. Each is evaluated only where the earlier ones don't.
    Any(Vec<ExprId>),
    /// A text from pieces.
    Format(Vec<Piece>, Site),
    /// The first clause whose test holds.
    Choose(Box<Choose>),
    /// Code that is repeated.
    Loop(Box<Loop>),
    /// Leaves the routine with a value.
    Return(ExprId),
    /// Leaves a loop, which has this many others between it and here.
    Break(usize),
    /// Leaves the present round of such a loop.
    Continue(usize),
    /// Code that couldn't be read, so that what reaches it is incomplete.
    Unread,
    /// Code that its author says is never reached.
    Unreachable,
    /// One of the body's routines, with what it captures.
    Closure(usize),
    /// A call.
    Call(Box<Call>),
    /// A failure.
    Fail(Box<Fail>),
    /// The value, or else the failures that can be caught, as a value. With names, only errors of those classes are.
    Try(ExprId, Vec<Name>),
    /// Code whose failures something is said about.
    Marked(Mark, ExprId),
    /// Reports the values to the observer of a [search](crate::Engine::search), under a number. They aren't evaluated
    /// otherwise.
    Watch(usize, Vec<ExprId>),
}

/// The construction of an object.
pub struct Record {
    /// Its type.
    pub ty: ExprId,
    /// Its variant.
    pub variant: Option<Name>,
    /// Its fields.
    pub fields: Vec<Argument>,
    /// What it says as an error, in terms of the variables that its fields were put in.
    pub text: Option<ExprId>,
    /// What it says if that isn't given, and its fields have no words.
    pub fallback_text: Option<ExprId>,
    /// Where it is made.
    pub call: CallSite,
}

/// A call.
pub struct Call {
    /// What is called.
    pub callee: Callee,
    /// Its arguments.
    pub arguments: Vec<Argument>,
    /// Whether it has more arguments, which aren't known one by one.
    pub is_open: bool,
    /// Where it is.
    pub call: CallSite,
}

/// Where a call is, and whether the registry may name it.
#[derive(Clone, Copy)]
pub struct CallSite {
    /// The call.
    pub site: Site,
    /// Whether the front end is to be asked for its [roles](crate::Frontend::roles).
    pub is_named: bool,
}

/// What is called.
pub enum Callee {
    /// A value.
    Value(ExprId),
    /// A method.
    Method {
        /// What it is called on.
        receiver: ExprId,
        /// Its name.
        name: Name,
        /// What it means if the program doesn't define it. The receiver is the first operand.
        standard: Option<Op>,
        /// The variable that it may change.
        changes: Option<Local>,
    },
}

/// The name of an argument that is spread over several parameters, or whose position isn't known.
pub const SPREAD: &str = "*";

/// An argument or a field.
#[derive(Clone)]
pub struct Argument {
    /// Its name, unless it goes by position.
    pub name: Option<Name>,
    /// Its value.
    pub value: ExprId,
    /// Its source.
    pub site: Site,
}

/// A failure.
pub struct Fail {
    /// Its text or error. Failures that were caught happen again.
    pub error: Option<ExprId>,
    /// What sort of code fails.
    pub cause: Cause,
    /// Whether a caller can catch it.
    pub is_catchable: bool,
    /// The class of its error, where the error doesn't say.
    pub class: Option<Name>,
    /// The arguments that a template in the registry may name. They are evaluated only for that.
    pub arguments: Vec<Argument>,
    /// Where it is.
    pub call: CallSite,
}

/// A piece of a text.
pub enum Piece {
    /// These characters.
    Literal(String),
    /// A value.
    Hole {
        /// The value.
        value: ExprId,
        /// The name that appears in braces if the value is unknown.
        placeholder: String,
        /// Whether a string is put in quotes.
        is_quoted: bool,
    },
}

/// Clauses, of which the first whose test holds is taken.
pub struct Choose {
    pub(crate) clauses: Vec<Clause>,
    /// What most of the tests compare with constants.
    pub(crate) index: Option<Index>,
}

/// One branch.
#[derive(Clone)]
pub struct Clause {
    /// Without one, it is taken whenever it is reached.
    pub test: Option<ExprId>,
    /// What it evaluates.
    pub body: ExprId,
    /// The test's source.
    pub site: Site,
    /// The number by which a dispatcher's arm is put in focus. Such an arm is passed over unless it is.
    pub arm: Option<usize>,
    /// Whether no value is left after it, so that it is taken whatever its test gives.
    pub is_last: bool,
}

/// The clauses that can apply to each name or arm, so that the time for all operators stays linear.
pub(crate) struct Index {
    pub(crate) subject: Option<ExprId>,
    pub(crate) by_name: FxHashMap<Name, Vec<usize>>,
    pub(crate) names: Rc<FxHashSet<Name>>,
    pub(crate) by_arm: FxHashMap<usize, usize>,
    pub(crate) others: Vec<usize>,
}

/// Code that is repeated.
pub struct Loop {
    /// The collection, and the variable for each of its items. Without one, the number of rounds isn't known.
    pub(crate) over: Option<(ExprId, Local)>,
    pub(crate) body: ExprId,
    /// The variables that the body changes.
    pub(crate) changes: Vec<Local>,
    /// The strings that the body tests for, which may be names of attributes.
    pub(crate) keys: Vec<Name>,
    /// Whether its value is the list of its rounds' values.
    pub(crate) collects: bool,
}

/// An annotation that applies to all failures in some code.
#[derive(Clone)]
pub enum Mark {
    /// They don't count.
    Hidden,
    /// They are of a kind, by the front end's number.
    Stated(u8),
    /// They happen only on some platforms.
    Platform(Name),
    /// Any code in it that isn't read may fail too, as it may where errors are thrown.
    Throwing,
    /// No caller can catch them.
    Fatal,
    /// They leave the present function, so only a caller can catch them.
    Leaving,
    /// The code runs instead of what failed into this variable. If it always fails too, those failures count.
    Fallback(Local),
}

impl std::ops::Index<ExprId> for Body {
    type Output = Expr;

    fn index(&self, id: ExprId) -> &Expr {
        &self.exprs[id.0]
    }
}

impl Body {
    /// The strings that the code looks up in a variable, as in `table["key"]`, `table.get("key")` and `"key" in table`.
    pub fn keys_of(&self, table: Local) -> impl Iterator<Item = &Name> {
        self.exprs.iter().filter_map(move |expr| {
            let (container, key) = match expr {
                Expr::Op(Op::Index, operands, _) => (*operands.first()?, *operands.get(1)?),
                Expr::Op(Op::In, operands, _) => (*operands.get(1)?, *operands.first()?),
                Expr::Call(call) => match call.callee {
                    Callee::Method { receiver, standard: Some(Op::Get), .. } => {
                        (receiver, call.arguments.first()?.value)
                    }
                    _ => return None,
                },
                _ => return None,
            };
            match (&self[container], &self[key]) {
                (Expr::Local(local), Expr::Const(key)) if *local == table => key.exact_text(),
                _ => None,
            }
        })
    }

    /// Whether it is as short as a helper that does nothing but check.
    pub(crate) fn is_short(&self) -> bool {
        self.exprs.len() < SHORT_BODY_EXPRS
    }
}
