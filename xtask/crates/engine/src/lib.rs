//! Evaluates an operator's code on a node of which nothing is known yet, and says for which nodes it fails.
//!
//! A [`Frontend`] lowers each function to the small [`form`] when it is first reached. The [`Engine`] evaluates that
//! form on [`Value`]s, some of which represent parts of the node. Each [`Failure`] comes out with a [`Condition`] over
//! those parts. Nothing here knows a language or a runtime.

mod attributes;
mod condition;
mod data_type;
mod evaluate;
pub mod form;
mod frontend;
mod logic;
mod names;
mod set;
mod summary;
mod term;
mod value;

pub use attributes::{AttributeForm, KnownAttributes};
pub use condition::{Condition, Guard};
pub use data_type::{DATA_TYPES, Types, data_type_named};
pub use evaluate::{
    Engine, MAX_CALL_DEPTH, MAX_STEPS, Operator, Sighting, has_words, names_constants, outside_placeholders,
};
pub use frontend::{Absence, Frontend, Meaning, Member, Roles, Signature};
pub use logic::{Cube, Formula, Logic};
pub use names::OperatorNames;
pub use set::{Set, Word};
pub use summary::{Arm, Summary, Usage};
pub use term::{ANY_AXIS, Port, Side, Term, ordinal};
pub use value::{
    Cause, Entry, Failure, Function, Kind, Message, NAME_MARK, Part, Record, Shared, Step, Text, Type, Use,
    Value,
};

/// An identifier or a short text, which is cheap to copy.
pub type Name = std::sync::Arc<str>;

/// A piece of source. Only the front end knows its file, line and text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site(pub usize);

/// A function, or a constant's expression, by the number that the front end gave it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub usize);

/// A type, class or module, by the number that the front end gave it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol(pub usize);
