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

mod assemble;
mod build_script;
mod comments;
mod draft;
mod markdown;
mod matrix;
mod opsets;
#[cfg(feature = "python")]
mod python;
mod read;
mod recipes;
mod registry;
mod rust;
mod standard;
mod wording;

pub use build_script::build;
pub use matrix::{
    Call, Explanation, Kind, Matrix, Message, Operator, OperatorName, Section, Shared, Status, Traced,
};
pub use opsets::Opsets;
pub use opsheet_base::Error;
pub use read::{Options, Source};
pub use recipes::{recipe_names, recipe_text};
pub use registry::Registry;
pub use standard::{Coverage, DomainCoverage, Standard, StandardOperator, Unknown};
