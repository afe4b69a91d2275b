//! The facts about a node that a condition can test.

use std::sync::Arc;

use crate::{Name, Set};

/// The axis of a [`Term::Extent`] that is whichever a loop over the shape is at.
pub const ANY_AXIS: i64 = i64::MAX;

/// Inputs or outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Side {
    /// What the node takes.
    Input,
    /// What it gives.
    Output,
}

/// One input or output.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Port {
    /// Which of the two it is.
    pub side: Side,
    /// Its position. Without one, it is whichever a loop over all of them is at.
    pub index: Option<usize>,
}

/// A fact about a node. One that is true or false has a value in [`Set::truth`] when it is true.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term {
    /// The operator's name, while the names that a branch takes are being worked out.
    Name,
    /// Its domain, likewise.
    Domain,
    /// The opset that the model imports.
    Opset,
    /// An attribute's value, or [`Word::Absent`](crate::Word::Absent).
    Attribute(Name),
    /// The number of items in an attribute.
    Length(Name),
    /// One item of an attribute. A negative position counts from the end.
    Item(Name, i64),
    /// The item of an attribute that a loop is at. No finished condition has it.
    Each(Name),
    /// Whether some item of an attribute is in a set.
    Any(Name, Set),
    /// The number of inputs or outputs, with those that are left empty.
    Count(Side),
    /// Whether an input or output is given.
    Present(Port),
    /// Whether an input is a constant.
    Constant(Port),
    /// The type of its elements, by one of the names in [`DATA_TYPES`](crate::DATA_TYPES).
    DataType(Port),
    /// Its number of dimensions.
    Rank(Port),
    /// Its size along one axis. A negative axis counts from the end.
    Extent(Port, i64),
    /// Its number of elements.
    Size(Port),
    /// Whether all of its extents are known before the model runs.
    Static(Port),
    /// One number minus another, of which at least one is about an attribute.
    Difference(Arc<[Term; 2]>),
}

impl Port {
    /// The input at a position.
    pub fn input(index: usize) -> Self {
        Self { side: Side::Input, index: Some(index) }
    }

    /// As in "the second input".
    pub fn described(self) -> String {
        let side = if self.side == Side::Input { "input" } else { "output" };
        match self.index {
            Some(index) => format!("the {} {side}", ordinal(index.try_into().unwrap_or(i64::MAX))),
            None => format!("each {side}"),
        }
    }
}

/// The word for a position. A negative one counts from the end.
pub fn ordinal(position: i64) -> String {
    const WORDS: [&str; 10] =
        ["first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth"];
    let distance = if position < 0 { -1 - position } else { position };
    let word = usize::try_from(distance).ok().and_then(|at| WORDS.get(at));
    let word = word.map_or_else(|| numbered(distance.saturating_add(1)), |&word| word.to_owned());
    match position {
        -1 => "last".to_owned(),
        ..0 => format!("{word}-to-last"),
        _ => word,
    }
}

/// An ordinal in digits, such as `12th` or `21st`.
fn numbered(number: i64) -> String {
    let ending = match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{number}{ending}")
}

impl Term {
    /// The attribute that it is about.
    pub fn attribute(&self) -> Option<&Name> {
        match self {
            Self::Attribute(name)
            | Self::Length(name)
            | Self::Item(name, _)
            | Self::Each(name)
            | Self::Any(name, _) => Some(name),
            _ => None,
        }
    }

    /// The input or output that it is about.
    pub fn port(&self) -> Option<Port> {
        match self {
            Self::Present(port)
            | Self::Constant(port)
            | Self::DataType(port)
            | Self::Rank(port)
            | Self::Size(port)
            | Self::Static(port)
            | Self::Extent(port, _) => Some(*port),
            _ => None,
        }
    }

    /// The same about the port at a position, if it is about whichever a loop is at.
    #[must_use]
    pub fn at_port(&self, index: usize) -> Self {
        let mut term = self.clone();
        if let Self::Present(port)
        | Self::Constant(port)
        | Self::DataType(port)
        | Self::Rank(port)
        | Self::Size(port)
        | Self::Static(port)
        | Self::Extent(port, _) = &mut term
        {
            port.index.get_or_insert(index);
        }
        term
    }

    /// The same about one axis, if it is about whichever a loop is at.
    #[must_use]
    pub fn at_axis(&self, axis: i64) -> Self {
        if let Self::Extent(port, ANY_AXIS) = self { Self::Extent(*port, axis) } else { self.clone() }
    }

    /// The words for a value that code may compare with another.
    pub fn described(&self) -> Option<String> {
        Some(match self {
            Self::Attribute(name) => format!("`{name}`"),
            Self::Count(Side::Input) => "the number of inputs".to_owned(),
            Self::DataType(port) => format!("the type of {}", port.described()),
            Self::Rank(port) => format!("the number of dimensions of {}", port.described()),
            Self::Size(port) => format!("the number of values of {}", port.described()),
            Self::Extent(port, ANY_AXIS) => format!("each dimension of {}", port.described()),
            Self::Extent(port, axis) => format!("the {} dimension of {}", ordinal(*axis), port.described()),
            _ => return None,
        })
    }

    /// Whether it is a number that is never negative.
    pub fn is_count(&self) -> bool {
        matches!(self, Self::Length(_) | Self::Count(_) | Self::Rank(_) | Self::Extent(..) | Self::Size(_))
    }

    /// Whether it is true or false.
    pub fn is_flag(&self) -> bool {
        matches!(self, Self::Any(..) | Self::Present(_) | Self::Constant(_) | Self::Static(_))
    }
}

#[test]
fn ordinals_have_their_english_endings() {
    let ordinals = [0, 10, 20, 21, 22, 111, -2].map(ordinal);
    assert_eq!(ordinals, ["first", "11th", "21st", "22nd", "23rd", "112th", "second-to-last"]);
}
