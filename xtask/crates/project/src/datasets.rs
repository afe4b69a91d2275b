//! A project's dataset registries with their figures, and measuring.

mod carry;
#[cfg(feature = "full")]
mod measure;
#[cfg(feature = "full")]
mod remarks;
mod sheet;
#[cfg(feature = "full")]
mod update;

pub use carry::carry_over;
#[cfg(feature = "full")]
pub use measure::{Measurement, Observer, expand, row_limit};
#[cfg(feature = "full")]
pub use remarks::{remarks, summary};
pub(crate) use sheet::Measuring;
pub use sheet::Sheet;
#[cfg(feature = "full")]
pub use update::{Update, update};
