//! The place of a runtime's source: a folder, or a published package that is downloaded.

use std::path::PathBuf;

use opsheet_base::{Error, Result};
use opsheet_source::cargo::Published;

/// Where a runtime's source is.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Source {
    /// A package's folder, or a workspace that holds the package that the registry names.
    Folder(PathBuf),
    /// `NAME@VERSION`: a crate that Cargo downloads, or for a Python registry a wheel that pip does.
    Published(String),
}

impl Source {
    #[cfg_attr(not(feature = "python"), expect(unused_variables))]
    pub(crate) fn folder(&self, is_python: bool) -> Result<PathBuf> {
        match self {
            #[cfg(feature = "python")]
            Self::Published(spec) if is_python => opsheet_source::python::fetch(spec),
            Self::Folder(folder) => Ok(folder.clone()),
            Self::Published(spec) => Published::parse(spec)
                .ok_or_else(|| Error::new(format_args!("`{spec}` isn't CRATE@VERSION")))?
                .fetch(),
        }
    }
}
