//! Errors in stored JSON.

use std::path::Path;

use opsheet_base::{Error, causes};

pub(crate) fn json_error(path: &Path, error: &serde_json::Error) -> Error {
    Error::new(causes::json(error)).at(path, error.line().max(1))
}
