//! The input and the output of reading a runtime's source, which are the same for every language.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use opsheet_base::paths;

use crate::check::LoadedTypes;
use crate::draft::Draft;
use crate::{Registry, Standard, Unread};

/// A registry's operators, before they are laid out.
#[derive(Debug, Default)]
pub(crate) struct Reading {
    pub(crate) drafts: Vec<Draft>,
    pub(crate) unread: BTreeSet<Unread>,
    /// The Cargo features that all of them need.
    pub(crate) features: Vec<String>,
    /// The Cargo features that are on by default.
    pub(crate) default_features: BTreeSet<String>,
    /// The folder of the package that was read.
    pub(crate) package: PathBuf,
    pub(crate) standard: Option<Standard>,
    /// The element types that the runtime loads.
    pub(crate) types: Option<LoadedTypes>,
    /// The name and version of what was read.
    pub(crate) release: Option<String>,
}

/// What one reading is for.
#[derive(Clone, Copy)]
pub(crate) struct Request<'r> {
    pub(crate) registry: &'r Registry,
    /// The folder to which files are shown as relative.
    pub(crate) base: &'r Path,
    /// The names of the operators whose call paths are wanted. Case doesn't matter.
    pub(crate) explain: &'r [String],
    pub(crate) detail: Detail,
}

/// Which messages get a sentence and a condition.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Detail {
    Limitations,
    /// Limitations, validation and invariants.
    All,
    /// All messages, and each case of a condition also says what is accepted.
    Verdicts,
}

impl Request<'_> {
    /// The registry's file as results name it.
    pub(crate) fn registry_name(&self) -> String {
        let path = self.registry.file.path();
        if self.registry.is_recipe { path.display().to_string() } else { paths::relative(path, self.base) }
    }

    pub(crate) fn explains(&self, draft: &Draft) -> bool {
        let names = [&draft.name, &draft.source_name].into_iter().chain(&draft.standard_name);
        names.into_iter().any(|name| self.explain.iter().any(|wanted| name.eq_ignore_ascii_case(wanted)))
    }
}
