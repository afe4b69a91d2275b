//! What one call does, for every node at once.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::{Condition, FunctionId, Name, Site, Text, Value};

/// More sets of names than this cost more to check than reading the function again.
const MAX_NAME_SETS: usize = 64;

/// What a function does with what is known of its arguments.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub struct Summary {
    /// What it returns.
    pub value: Value,
    /// The ways in which it fails, in the order in which they are met.
    pub failures: Vec<Failure>,
    /// Whether it fails on every path.
    pub always_fails: bool,
    /// The objects that it builds and that the runtime may call later.
    pub built: Vec<(Condition, Value)>,
    /// The calls that state the operator's opsets.
    pub opset_uses: Vec<(Condition, Rc<Use>)>,
    /// What it does with the node's attributes and inputs.
    pub usage: FxHashSet<Usage>,
    /// The functions that it calls itself.
    pub callees: Vec<FunctionId>,
    /// The nodes that the dispatcher's arm in focus doesn't take.
    pub declined: Option<Condition>,
    /// What that arm does, if it was reached.
    pub arm: Option<Arm>,
    /// Whether a limit on depth or steps kept some of it from being read.
    pub is_cut: bool,
    /// Whether it passes on the failure of code that isn't read.
    pub(crate) may_fail_unseen: bool,
    /// Whether it runs code that isn't read.
    pub(crate) runs_unseen: bool,
    /// Whether it asks what type an attribute is of, as a function that gives the value of any attribute does.
    pub(crate) decodes_attribute: bool,
    /// The lists and dictionaries among its arguments that it changes in place.
    pub(crate) touched: Vec<Value>,
    pub(crate) name_tests: NameTests,
}

/// How a dispatcher's arm ends.
#[derive(Clone)]
pub struct Arm {
    /// What it gives, which may be the operator's code.
    pub value: Value,
    /// Whether it fails on every path.
    pub always_fails: bool,
}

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

/// A test in the source, and whether it holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Guard {
    /// The test.
    pub site: Site,
    /// Whether it holds, or else fails.
    pub holds: bool,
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

/// What code does with a part of the node.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Usage {
    /// It looks an attribute up.
    ReadsAttribute(Name),
    /// An attribute's value may have an effect, or its name goes to code that isn't read.
    UsesAttribute(Name),
    /// So may that of any attribute.
    UsesAttributes,
    /// An input's value or shape may have an effect.
    UsesInput(usize),
    /// So may that of any input.
    UsesInputs,
    /// It gives the node inputs that the model's doesn't have.
    AddsInputs,
    /// The same for attributes.
    AddsAttributes,
}

/// What was asked about the operator's name. A summary holds for every operator that gives the same answers.
#[derive(Default)]
pub(crate) struct NameTests {
    /// Whether it may hold for this operator alone.
    pub(crate) is_particular: bool,
    /// Names that the operator's was found not to be.
    pub(crate) others: Vec<Rc<FxHashSet<Name>>>,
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
}

impl NameTests {
    pub(crate) fn allows(&self, name: &str) -> bool {
        self.others.iter().all(|names| !names.contains(name))
    }

    pub(crate) fn add(&mut self, names: &Rc<FxHashSet<Name>>) {
        if self.others.len() == MAX_NAME_SETS {
            self.is_particular = true;
        } else if !self.others.iter().any(|known| Rc::ptr_eq(known, names)) {
            self.others.push(Rc::clone(names));
        }
    }

    pub(crate) fn include(&mut self, callee: &Self) {
        self.is_particular |= callee.is_particular;
        for names in &callee.others {
            self.add(names);
        }
    }
}
