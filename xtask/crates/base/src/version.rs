//! The format version of stored JSON.

use std::path::Path;

use serde::Deserialize;

use crate::{Result, causes};

/// What is read first, since a later format may have other keys.
#[derive(Debug, Deserialize)]
pub struct Header {
    /// The format's number, from 1.
    pub version: u32,
}

impl Header {
    /// Refuses a format that this release doesn't know.
    ///
    /// # Errors
    /// When the version is 0 or above `newest`.
    pub fn check(&self, path: &Path, newest: u32) -> Result<()> {
        if !(1..=newest).contains(&self.version) {
            return Err(causes::unknown_version(self.version, newest).in_file(path));
        }
        Ok(())
    }
}
