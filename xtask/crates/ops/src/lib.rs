//! Reads an ML runtime's operators, and their limitations, from its source.
//!
//! A [`Registry`] says where the operators are. [`Registry::matrix`] follows each one's code and returns a
//! [`Matrix`], which is plain data:
//!
//! ```no_run
//! use opsheet_ops::{Options, Registry};
//!
//! let matrix = Registry::read("ops/ops.toml")?.matrix(&Options::default())?;
//! for operator in &matrix.operators {
//!     println!("{}: {} limitations", operator.name, operator.limitations.len());
//! }
//! # Ok::<(), opsheet_ops::Error>(())
//! ```
//!
//! In a build script, [`build`] turns the same registry into code.

mod analysis;
mod annotations;
mod assemble;
#[cfg(feature = "tool")]
mod audit;
mod build_script;
mod candidate;
mod catch_all;
mod check;
mod comments;
#[cfg(feature = "tool")]
mod compare;
mod condition;
mod coverage;
#[cfg(feature = "cpp")]
mod cpp;
#[cfg(feature = "tool")]
mod csv;
#[cfg(feature = "tool")]
mod diff;
mod draft;
mod judge;
mod language;
mod limits;
mod machinery;
mod markdown;
mod matrix;
mod named;
mod operators;
mod opsets;
mod phrase;
#[cfg(feature = "python")]
mod python;
mod read;
mod recipes;
mod registry;
mod rust;
mod sentence;
mod shares;
mod source;
mod specification;
mod standard;
mod trace;
mod wording;

pub use analysis::Options;
pub use build_script::build;
pub use condition::Condition;
pub use matrix::{
    Coverage, DomainCoverage, Kind, Layout, Matrix, Message, Operator, OperatorName, Section, Shared, Status,
    Unknown, Unread,
};
pub use opsets::Opsets;
pub use opsheet_base::Error;
pub use registry::Registry;
pub use source::Source;

use matrix::{Call, Explanation, Traced};
use standard::Standard;

/// What opsheet's other crates need. Like the hidden methods of the types above, it may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::analysis::Analysis;
    pub use crate::check::{Check, LoadedTypes, SourcePlace};
    pub use crate::condition::{Case, Test};
    pub use crate::limits::{Limits, OperatorLimits};
    pub use crate::matrix::{Call, Explanation, Traced, comparable_name, sentences};
    #[cfg(feature = "python")]
    pub use crate::python::{Probed, Registered, declarations, probe};
    pub use crate::recipes::{recipe_names, recipe_text};
    #[cfg(feature = "schema")]
    pub use crate::registry::json_schema;
    pub use crate::registry::{Folding, ModelFormat};
    pub use crate::standard::signature::{Arity, Attribute, Parameter, Signature};
    pub use crate::standard::{Standard, StandardOperator};
    pub use crate::wording::names_limitation;
    #[cfg(feature = "tool")]
    pub use crate::{
        audit::{Audit, PageReading},
        compare::{Comparison, Row, Support, Totals},
        csv::{is_matrix_csv, to_csv},
        diff::Difference,
    };
}
