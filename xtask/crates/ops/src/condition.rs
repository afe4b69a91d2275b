//! Describes the nodes that trigger a message, as plain data.

mod shown;
mod written;

use opsheet_engine::{Cube, Set, Term};
use serde::{Deserialize, Serialize};

/// The nodes that trigger a message. The manual's page on the operator matrix describes its JSON.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Condition {
    /// It is met where one of these holds.
    pub(crate) any_of: Vec<Case>,
    /// The source of a test that isn't modelled.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) opaque_test: Option<String>,
}

/// One way to meet a condition.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Case {
    /// What holds of the node.
    pub all_of: Vec<Test>,
    /// Whether something that isn't modelled must hold too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub opaque: bool,
    /// For a verdict, what a node must be like instead.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub accepted: Option<String>,
}

/// A test that a fact about the node has one of some values.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "written::Test", try_from = "written::Test")]
pub struct Test(pub Term, pub Set);

impl Case {
    pub(crate) fn new(cube: Cube, opaque: bool) -> Self {
        Self { all_of: cube.into_iter().map(|(term, set)| Test(term, set)).collect(), opaque, accepted: None }
    }
}

impl Condition {
    /// Whether the node alone decides it.
    pub fn is_exact(&self) -> bool {
        self.any_of.iter().all(|case| !case.opaque)
    }

    /// Widens it to also hold wherever `other` does.
    pub(crate) fn add(&mut self, other: &Self) {
        for case in &other.any_of {
            if !self.any_of.contains(case) {
                self.any_of.push(case.clone());
            }
        }
    }
}
