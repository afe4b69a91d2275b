//! The facts about a node that a condition can test.

use std::sync::Arc;

use crate::{Name, Set};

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

    /// Whether it is a number that is never negative.
    pub fn is_count(&self) -> bool {
        matches!(self, Self::Length(_) | Self::Count(_) | Self::Rank(_) | Self::Extent(..) | Self::Size(_))
    }

    /// Whether it is true or false.
    pub fn is_flag(&self) -> bool {
        matches!(self, Self::Any(..) | Self::Present(_) | Self::Constant(_) | Self::Static(_))
    }
}
