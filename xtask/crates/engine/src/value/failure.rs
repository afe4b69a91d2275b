//! The ways in which code fails. They belong with values, because a caught failure is a value and a message holds values.

use std::rc::Rc;

use super::{Text, Value};
use crate::{Condition, FunctionId, Guard, Name, Site};

/// One way to fail.
#[derive(Clone, PartialEq, Eq, Hash)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub struct Failure {
    /// What it says.
    pub message: Rc<Message>,
    /// For which nodes it happens, unless an earlier failure does.
    pub condition: Condition,
    /// The innermost test around it.
    pub guard: Option<Guard>,
    /// The calls that lead to it, outermost first.
    pub path: Option<Rc<Step>>,
    /// Whether a caller can catch it.
    pub is_catchable: bool,
    /// Whether it is on its way out of the present function, past any code there that would catch it.
    pub(crate) is_leaving: bool,
    /// Whether its error was only seen being made, and not being raised.
    pub is_tentative: bool,
    /// Whether it is inside the dispatcher's arm in focus.
    pub is_in_arm: bool,
    /// Whether it is reached only through calls on constants, by tests that aren't modelled. It then happens for all nodes
    /// that get to those calls, or for none.
    pub is_on_constants: bool,
    /// The operator in whose arm it is, where a function chooses among operators by a value that isn't known.
    pub arm_for: Option<Name>,
}

/// What a failure says.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Message {
    /// Its words, if it has any.
    pub text: Option<Text>,
    /// Where its check is.
    pub site: Site,
    /// What sort of code fails.
    pub cause: Cause,
    /// The class of its error, and those that this inherits from.
    pub classes: Vec<Name>,
    /// The call that carries it, if the registry names that.
    pub carrier: Option<Rc<Use>>,
    /// The values that get past the test that it follows.
    pub accepted: Vec<Name>,
    /// Whether it is what remains after several branches that work, so that the last test alone doesn't say what passes.
    pub ends_chain: bool,
    /// The kind that a comment gives it, by the front end's number.
    pub stated: Option<u8>,
    /// The platforms for which its code is compiled.
    pub platform: Option<Name>,
}

/// What sort of code fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cause {
    /// An assertion.
    Assertion,
    /// Code that is there to refuse, such as a panic.
    Refusal,
    /// A mark for code that isn't written yet.
    Unfinished,
    /// An error that is returned or raised.
    Error,
    /// An operation that fails by itself, such as indexing past the end.
    Implicit,
    /// A function that says whether a node is supported says no, and gives no reason. Any words are made from its test.
    Declined,
    /// A comment that states a message.
    Comment,
}

/// A call on the way to a failure.
#[derive(PartialEq, Eq, Hash)]
pub struct Step {
    /// What is called.
    pub function: FunctionId,
    /// The call that it makes in turn.
    pub next: Option<Rc<Step>>,
    /// The number of calls from here on.
    pub depth: usize,
}

/// A call that an entry of the registry names.
#[derive(PartialEq, Eq, Hash)]
pub struct Use {
    /// The position of that entry.
    pub entry: usize,
    /// The call.
    pub site: Site,
    /// Each argument's name if it has one, its value and its source.
    pub arguments: Vec<(Option<Name>, Value, Site)>,
}

impl Message {
    pub(crate) fn new(text: Option<Text>, site: Site, cause: Cause) -> Self {
        Self {
            text,
            site,
            cause,
            classes: Vec::new(),
            carrier: None,
            accepted: Vec::new(),
            ends_chain: false,
            stated: None,
            platform: None,
        }
    }
}

impl Failure {
    /// The number of calls that lead to it.
    pub fn depth(&self) -> usize {
        self.path.as_ref().map_or(0, |step| step.depth)
    }

    /// The functions whose calls lead to it, outermost first.
    pub fn callees(&self) -> impl Iterator<Item = FunctionId> {
        std::iter::successors(self.path.as_ref(), |step| step.next.as_ref()).map(|step| step.function)
    }
}
