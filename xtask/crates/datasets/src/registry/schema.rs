//! The keys of a registry file. Their comments become the JSON Schema and the tables of the manual.

use std::collections::BTreeMap;
use std::num::NonZero;
use std::path::PathBuf;

use opsheet_base::toml_file::{OneOrMany, Spanned, TextOrTable};
use serde::Deserialize;

/// A registry of datasets.
#[derive(Debug, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The format of this file. It is 1 unless given.
    #[serde(rename = "version")]
    _version: Option<u32>,
    /// The page's heading.
    pub title: Option<String>,
    /// A paragraph below the heading.
    pub description: Option<String>,
    /// A tokenizer's folder, from this file, or else a model on Hugging Face.
    pub tokenizer: String,
    /// The branch, tag or commit of that model.
    pub tokenizer_revision: Option<String>,
    /// A Jinja file to use instead of the model's template.
    pub chat_template: Option<PathBuf>,
    /// The hub for a dataset that is on both. It is `huggingface` unless given.
    #[serde(default)]
    pub hub: Hub,
    /// Another limit on the size of a row.
    pub max_row_mib: Option<NonZero<u16>>,
    /// A dataset fails if more than this share of its rows is skipped. It is 25 unless given.
    pub max_skipped_percent: Option<u8>,
    /// The `sample` of each dataset that has none of its own.
    pub(super) sample: Option<NonZero<u32>>,
    /// What else the table shows.
    #[serde(default)]
    pub table: Table,
    /// Declares one dataset.
    #[serde(default)]
    pub(super) dataset: Vec<Spanned<Dataset>>,
    /// Reads datasets from struct literals in Rust.
    #[serde(default)]
    pub(super) rust: Vec<Spanned<Rust>>,
    /// Reads datasets from where a training framework declares them.
    #[serde(default)]
    pub(super) framework: Vec<Spanned<Framework>>,
    /// Changes a dataset that is declared elsewhere.
    #[serde(default)]
    pub(super) r#override: Vec<Spanned<Override>>,
}

/// A site that hosts datasets.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
pub enum Hub {
    /// huggingface.co.
    #[default]
    HuggingFace,
    /// modelscope.cn.
    ModelScope,
}

/// What else the table shows.
#[derive(Debug, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Table {
    /// Shows each dataset's name above its ModelScope id.
    pub names: bool,
    /// Adds a column of p50, p90 and p99.
    pub percentiles: bool,
    /// Adds a column with a bar for each doubling of the length.
    pub histogram: bool,
}

/// One dataset.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Dataset {
    /// Its key in the lock file. By default it is an id or the first path. The table shows it where there is no
    /// ModelScope id.
    pub(crate) name: Option<String>,
    /// Its id on Hugging Face.
    pub hf: Option<String>,
    /// Its id on ModelScope.
    pub modelscope: Option<String>,
    /// Local files, folders and globs, from this file. These are measured even if it has ids, and its subsets are
    /// then only labels.
    pub path: OneOrMany<String>,
    /// A branch, tag or commit. It is for Hugging Face if the dataset is on both hubs.
    pub revision: Option<String>,
    /// A branch, tag or commit on ModelScope.
    pub modelscope_revision: Option<String>,
    /// Its subsets, as names or tables. All are measured together.
    pub subsets: OneOrMany<TextOrTable<Subset>>,
    /// Its splits. By default there is only `train`.
    pub splits: OneOrMany<String>,
    /// Globs of the repository's files, instead of finding them by subset and split, which are then only labels.
    pub files: OneOrMany<String>,
    /// The folder of the repository that has its splits, as `data_dir` of `load_dataset` names it.
    pub folder: Option<String>,
    /// A command that prints its rows as JSONL, instead of any files. Only `datasets update` runs it, in this file's folder.
    pub command: Option<String>,
    /// The name of the code that changes its rows before training. It then gets a figure only from a `command`.
    pub preprocessor: Option<String>,
    /// The encoding of its text files, such as `gbk`, unless they are UTF-8 or have a byte order mark.
    pub encoding: Option<String>,
    /// The key under which its JSON files have the rows, where an object with several arrays wraps them.
    pub field: Option<String>,
    /// Measures only this many rows, drawn at random. The table marks the figure.
    pub sample: Option<NonZero<u32>>,
    /// Labels for the table.
    pub tags: OneOrMany<String>,
    /// The column mapping, from role to column.
    pub columns: Columns,
    /// Shows `huge dataset`, and measures nothing.
    pub huge: bool,
}

/// A part of a dataset.
#[derive(Debug, Clone, Default, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Subset {
    /// Its name in the table.
    pub name: String,
    /// Its name on the hub, if that differs.
    pub subset: Option<String>,
    /// Its splits, instead of the dataset's.
    #[serde(default)]
    pub splits: OneOrMany<String>,
    /// Additions to the dataset's column mapping.
    #[serde(default)]
    pub columns: Columns,
}

impl From<&str> for Subset {
    fn from(name: &str) -> Self {
        Self { name: name.to_owned(), ..Self::default() }
    }
}

/// The columns for each role.
pub type Columns = BTreeMap<Role, OneOrMany<String>>;

macro_rules! roles {
    ($($role:ident = $key:literal),* $(,)?) => {
        /// What a column, or a key or value in it, is for.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
        #[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
        #[expect(missing_docs, reason = "the manual has the roles")]
        pub enum Role {
            $(#[serde(rename = $key)] $role,)*
        }

        impl Role {
            /// Every role.
            pub const ALL: &[Self] = &[$(Self::$role),*];

            /// Its name in a registry.
            pub fn key(self) -> &'static str {
                match self {
                    $(Self::$role => $key,)*
                }
            }
        }
    };
}

roles! {
    Messages = "messages", System = "system", Query = "query", Instruction = "instruction", Input = "input",
    Response = "response", History = "history", Chosen = "chosen", Rejected = "rejected",
    Tools = "tools", Text = "text", Media = "media",
    Ignore = "ignore", RoleKey = "role_key", ContentKey = "content_key", SystemSpeaker = "system_role",
    UserSpeaker = "user_role", AssistantSpeaker = "assistant_role", ToolSpeaker = "tool_role", CallSpeaker = "call_role",
}

/// Datasets that are struct literals in Rust.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct Rust {
    /// The root file of the code, from this file. Its modules are read too.
    pub(super) root: PathBuf,
    /// The struct's name.
    pub(super) r#struct: String,
    /// The key for each field that has another name. `""` ignores the field.
    #[serde(default)]
    pub(super) fields: BTreeMap<String, String>,
}

/// Datasets that a training framework declares.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(crate) struct Framework {
    /// The `dataset_info.json` of ms-swift or LLaMA-Factory, from this file.
    #[cfg_attr(not(feature = "tool"), expect(dead_code, reason = "a build script refuses the entry"))]
    pub(crate) json: Option<PathBuf>,
    /// A folder of Python modules that call ms-swift's `register_dataset`, from this file.
    pub(crate) python: Option<PathBuf>,
}

/// Keys for a dataset that is declared elsewhere.
#[derive(Debug, Clone, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct Override {
    /// Its name, or else its id.
    pub(super) name: String,
    /// Replaces its `command`.
    pub(super) command: Option<String>,
    /// Replaces its `encoding`.
    pub(super) encoding: Option<String>,
    /// Replaces its `sample`.
    pub(super) sample: Option<NonZero<u32>>,
    /// Replaces its `huge`.
    pub(super) huge: Option<bool>,
}
