//! An operator that has been found, with the code that is still to be read.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use opsheet_base::Error;
use opsheet_engine::Name;

use crate::Opsets;
use crate::draft::Draft;
use crate::language::Code;

/// An operator with the code that is its own.
#[derive(Clone)]
pub(crate) struct Candidate {
    pub(crate) draft: Draft,
    pub(crate) registrations: Vec<Registration>,
    /// The file and line that register it, or `None` if the registry declares it.
    pub(crate) origin: Option<(PathBuf, usize)>,
    /// Why it has no code although its rule should give it some.
    pub(crate) lacks_code: Option<Error>,
}

/// Some of an operator's code.
#[derive(Clone, Default)]
pub(crate) struct Registration {
    pub(crate) code: Vec<Code>,
    pub(crate) opsets: Option<Opsets>,
    /// The source text of its arm's guard.
    pub(crate) guard: Option<String>,
    /// Whether an `extend` rule found it.
    pub(crate) is_extension: bool,
    pub(crate) types: Constraints,
    /// The name of the `[[variant]]` that it is for, if there are several.
    pub(crate) variant: Option<Name>,
}

/// The element types that a kernel takes, by the name of each type constraint.
pub(crate) type Constraints = BTreeMap<String, BTreeSet<Name>>;

impl Registration {
    pub(crate) fn of(code: Vec<Code>) -> Self {
        Self { code, ..Self::default() }
    }
}
