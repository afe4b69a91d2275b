//! The keys that add a registry's own words to the page.

use std::collections::BTreeMap;
use std::path::PathBuf;

use opsheet_base::toml_file::OneOrMany;
use serde::Deserialize;

use super::Wildcard;

/// Another sentence for a message.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Reword {
    /// A part of the message's text, as the source has it.
    pub(crate) text: String,
    /// What the page says instead. The message must count as a limitation.
    pub(crate) sentence: String,
    /// Globs of the only operators to reword it for.
    #[serde(default)]
    pub(crate) operators: OneOrMany<Wildcard>,
    /// Allows no message to have the text.
    #[serde(default)]
    pub(crate) optional: bool,
}

/// A note that is tied to a piece of source.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Note {
    /// Globs of the operators that get it.
    pub(crate) operators: OneOrMany<Wildcard>,
    /// Text for the Notes column.
    pub(crate) text: String,
    /// The file that makes it true, from the package's folder.
    pub(crate) file: PathBuf,
    /// The code there that makes it true. White space doesn't matter.
    pub(crate) source: String,
    /// An attribute that is ignored if it has some value, as in `{ mode = "cubic" }`. A verdict then warns of such a node.
    #[serde(default)]
    pub(crate) ignored: BTreeMap<String, String>,
    /// Leaves the note out if the code is gone, which is otherwise an error.
    #[serde(default)]
    pub(crate) optional: bool,
}

/// A column of the registry's own.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct ColumnRule {
    /// Its heading.
    pub(crate) title: String,
    /// For each text, globs of the operators whose cell has it, as in `{ yes = ["Add", "Conv*"] }`.
    /// A whole name wins over a glob.
    pub(crate) cells: BTreeMap<String, OneOrMany<Wildcard>>,
    /// The text of the other cells.
    pub(crate) default: Option<String>,
}
