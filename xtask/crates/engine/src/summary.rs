//! What one call does, for every node at once.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::{Condition, Failure, FunctionId, Name, Use, Value};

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
    pub is_incomplete: bool,
    /// Whether it passes on the failure of code that isn't read.
    pub(crate) may_fail_unseen: bool,
    /// Whether it runs code that isn't read.
    pub(crate) runs_unseen: bool,
    /// Whether it asks what type an attribute is of, as a function that gives the value of any attribute does.
    pub(crate) decodes_attribute: bool,
    /// The lists and dictionaries among its arguments that it changes in place.
    pub(crate) touched: Vec<Value>,
    pub(crate) name_tests: NameTests,
    /// The recursive calls that it leaves out, because the same call further up reports what they do.
    pub(crate) open_recursions: Vec<OpenCall>,
}

impl Summary {
    pub(crate) fn add_open_recursion(&mut self, call: &OpenCall) {
        if !self.open_recursions.contains(call) {
            self.open_recursions.push(call.clone());
        }
    }
}

/// A call that hasn't ended.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct OpenCall {
    pub(crate) routine: (FunctionId, usize),
    /// The functions and texts among its arguments, which tell one step of a recursion from another.
    pub(crate) steering: Vec<Value>,
}

/// How a dispatcher's arm ends.
#[derive(Clone)]
pub struct Arm {
    /// What it gives, which may be the operator's code.
    pub value: Value,
    /// Whether it fails on every path.
    pub always_fails: bool,
}

/// What code does with a part of the node.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Usage {
    /// It looks an attribute up.
    ReadsAttribute(Name),
    /// It reads an attribute from a field, which has the default if the node lacks it.
    ParsesAttribute(Name),
    /// It asks whether an attribute is there.
    TestsPresence(Name),
    /// An attribute's value may have an effect, or its name goes to code that isn't read.
    UsesAttribute(Name),
    /// So may that of any attribute.
    UsesAttributes,
    /// An input's value or shape may have an effect.
    UsesInput(usize),
    /// So may that of any input.
    UsesInputs,
    /// It uses the shape that was inferred for an output.
    UsesOutputShape,
    /// It gives the node inputs that the model's doesn't have.
    AddsInputs,
    /// The same for attributes.
    AddsAttributes,
    /// It puts an input among the constants, so that table is a cache of its own.
    AddsConstants,
}

/// What was asked about the operator's name. A summary holds for every operator that gives the same answers.
#[derive(Default)]
pub(crate) struct NameTests {
    /// Whether it may hold for this operator alone.
    pub(crate) is_particular: bool,
    /// Names that the operator's was found not to be.
    pub(crate) others: Vec<Rc<FxHashSet<Name>>>,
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
