//! The checks by which a runtime refuses a node or a type, as plain data for verdicts.

use serde::{Deserialize, Serialize};

use crate::condition::Case;

/// One way in which an operator refuses a node, or ignores a part of it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Check {
    /// What the page says for it.
    pub sentence: String,
    /// Whether a valid node is known to meet it, so that one that may is in doubt.
    pub is_limit: bool,
    /// Whether it says that no kernel takes the node.
    pub lacks_kernel: bool,
    /// Whether many operators have it.
    pub is_shared: bool,
    /// It is met where one of these holds.
    pub cases: Vec<Case>,
    /// The source of a test that isn't modelled.
    pub opaque_test: Option<String>,
    /// The attribute or input that is ignored.
    pub ignored: Option<String>,
    /// The platforms on which it holds, unless it does on all.
    pub platform: Option<String>,
    /// Where it is.
    pub place: SourcePlace,
}

/// The element types that a runtime loads.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LoadedTypes {
    /// Their names.
    pub names: Vec<String>,
    /// The others that it loads as constants.
    pub constants: Vec<String>,
    /// The function that refuses the rest.
    pub place: SourcePlace,
}

/// A line of a runtime's source.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SourcePlace {
    /// The file, as in [`Message::file`](crate::Message::file).
    pub file: String,
    /// The line, counted from 1.
    pub line: usize,
}
