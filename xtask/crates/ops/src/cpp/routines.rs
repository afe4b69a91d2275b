//! Defines what the engine can call, and how each function hands back what it has changed.
//!
//! The engine's values never change. So a function that may change its object or an argument returns a list: its
//! result, then the object, then those arguments. Its caller puts them back.

use std::hash::{Hash, Hasher};

use opsheet_source::cpp::{self, Context, Parameter, Token, Ty, VariableId};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Routine<'a> {
    Function(Instance<'a>),
    /// The constructor of a class that declares none, for an object of the second type.
    Implicit(Ty<'a>, Ty<'a>),
    /// The construction of a registered class's object from the node.
    Construction(Ty<'a>, Variant),
    Constant(VariableId, Context<'a>),
    /// The list of the values of some expressions.
    Expressions(Span<'a>, Context<'a>),
    /// A function that returns its argument.
    Identity,
    /// A stand-in for an accessor. With `true`, it returns `None` for what the node lacks.
    Accessor(bool),
}

/// The position of the `[[variant]]` whose values hold.
pub(super) type Variant = usize;

/// A function for some arguments of its templates.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Instance<'a> {
    pub(super) function: cpp::FunctionId,
    pub(super) context: Context<'a>,
    /// The type of its whole object, which chooses among virtual methods.
    pub(super) object_type: Option<Ty<'a>>,
    /// Whether it fails where it would return `false` or null.
    pub(super) is_check: bool,
    /// Whether its caller takes the list of what it changes.
    pub(super) returns_changes: bool,
    pub(super) variant: Variant,
}

/// A run of tokens, which is compared by its address.
#[derive(Clone, Copy)]
pub(super) struct Span<'a>(pub(super) &'a [Token<'a>]);

impl PartialEq for Span<'_> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Span<'_> {}

impl Hash for Span<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

/// Whether a parameter is a reference through which its argument can be changed.
pub(super) fn is_mutable_reference(parameter: &Parameter<'_>) -> bool {
    parameter.ty.last().is_some_and(|last| last.is("&"))
        && !parameter.ty.iter().any(|token| token.is("const"))
}
