//! What the engine asks of a language.

use std::rc::Rc;

use crate::form::Body;
use crate::{Function, FunctionId, Kind, Name, Part, Side, Site, Symbol, Term, Type, Value};

/// A language's names, types and syntax, as one registry sees them.
pub trait Frontend {
    /// A function in the small form. Nothing if calls aren't followed into it.
    fn body(&mut self, function: FunctionId) -> Option<Rc<Body>>;

    /// What `object.name` is. A method is asked for with the number of its arguments, and comes with its receiver.
    fn member(&mut self, object: &Value, name: &str, arguments: Option<usize>) -> Member;

    /// What runs when a class or an object is called. A constructor returns the object.
    fn callee(&mut self, value: &Value) -> Option<Function>;

    /// What a function's declaration says of its result.
    fn signature(&mut self, function: FunctionId) -> Signature;

    /// What the registry says of a call, which may be known to be of some function.
    fn roles(&mut self, call: Site, function: Option<FunctionId>) -> Roles;

    /// What the registry says that a field is.
    fn field_meaning(&mut self, object: &Value, name: &str) -> Option<Meaning>;

    /// The name of a type, and then those of the types that it inherits from.
    fn type_names(&mut self, symbol: Symbol) -> Vec<Name>;

    /// Whether the runtime calls an object of this type once it is built.
    fn is_run_later(&mut self, symbol: Symbol) -> bool;
}

/// A field, method or other member.
#[derive(Default)]
pub enum Member {
    /// None is known.
    #[default]
    Missing,
    /// It has this value.
    Value(Value),
    /// It has this value for the present operator alone.
    OfOperator(Value),
    /// It is a constant, whose expression this function gives.
    Constant(FunctionId),
    /// It is what a call of this gives.
    Property(Function),
    /// It is one of these, and the build or the types of the arguments choose.
    Functions(Vec<Function>),
}

/// What a function's declaration says of its result.
#[derive(Clone, Default)]
pub struct Signature {
    /// Its type.
    pub result: Option<Rc<Type>>,
    /// What it gives for something that isn't there.
    pub absence: Absence,
    /// Whether it may change its receiver.
    pub changes_receiver: bool,
}

/// What an accessor gives for an attribute or input that the node lacks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Absence {
    /// That isn't declared.
    #[default]
    Unstated,
    /// The lack of a value, inside this many layers.
    None(u8),
    /// It fails.
    Fails,
}

/// What the registry says of a call.
#[derive(Debug, Clone, Copy, Default)]
pub struct Roles {
    /// The position of the entry by which it carries a message.
    pub carrier: Option<usize>,
    /// The position of the entry by which it states opsets.
    pub opsets: Option<usize>,
    /// What it reads from the node.
    pub meaning: Option<Meaning>,
}

/// What an accessor gives.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    /// The node.
    Node,
    /// Its operator's name.
    Name,
    /// The model's opset.
    Opset,
    /// The opset in which the standard last changed the operator, up to the model's.
    Version,
    /// The number of its inputs.
    InputCount,
    /// The number of its outputs.
    OutputCount,
    /// All of its attributes.
    Attributes,
    /// The attribute that the first string argument names. The argument after that is its default.
    Attribute,
    /// All of its inputs.
    Inputs,
    /// All of its outputs.
    Outputs,
    /// The names of its inputs.
    InputNames,
    /// The names of its outputs.
    OutputNames,
    /// The input at the position that the first number gives.
    Input,
    /// The output there.
    Output,
    /// An iterator with an optional item for each position: the input, or what a list of inputs has it at.
    OptionalInputs,
    /// Like [`Self::OptionalInputs`], for outputs.
    OptionalOutputs,
    /// Its receiver. The node gets inputs that the model's doesn't have.
    AddsInputs,
    /// Its receiver. The node gets extra attributes, which may take the place of inputs.
    AddsAttributes,
    /// Whether the node has the output there.
    HasOutput,
    /// A tensor's number of dimensions.
    Rank,
    /// Their sizes.
    Shape,
    /// The size of the one that the last argument gives.
    Extent,
    /// Its number of elements.
    Size,
    /// Its element if it has just one, and otherwise nothing.
    OnlyElement,
    /// Its sizes if they are known before the model runs, and otherwise nothing.
    StaticShape,
    /// The tensor. The call fails unless its rank is the first number.
    RequiredRank,
    /// The type of its elements.
    Type,
    /// Its value if it is a constant, and otherwise nothing.
    Constant,
    /// Its value. The call fails unless it is a constant.
    RequiredConstant,
    /// Whether it is a constant.
    IsConstant,
    /// Whether it is given.
    IsPresent,
    /// Whether it is left out.
    IsAbsent,
    /// Nothing. The call fails unless its two arguments are equal.
    DemandsEqual,
    /// The tensor or attribute that it is given, in another form.
    Same,
    /// Something that isn't a part of the node, whatever its name suggests.
    Unknown,
}

impl Meaning {
    /// The accessor's value, if that depends on neither its receiver nor its arguments.
    pub fn whole(self) -> Option<Value> {
        Some(match self {
            Self::Unknown => Value::default(),
            Self::Node => Part::Node.into(),
            Self::Name => Kind::Name.into(),
            Self::Opset => Term::Opset.into(),
            Self::InputCount => Term::Count(Side::Input).into(),
            Self::OutputCount => Term::Count(Side::Output).into(),
            Self::Attributes => Part::Attributes.into(),
            Self::Inputs => Part::Ports(Side::Input).into(),
            Self::Outputs => Part::Ports(Side::Output).into(),
            Self::InputNames => Part::Names(Side::Input).into(),
            Self::OutputNames => Part::Names(Side::Output).into(),
            _ => return None,
        })
    }
}
