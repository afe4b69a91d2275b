//! A registry: the TOML file that declares a runtime's operators, or says how to find them.

mod check;
mod node;
mod page;
mod patterns;
mod schema;
mod template;

use std::path::{Path, PathBuf};

use opsheet_base::toml_file::{Spanned, TomlFile};
use opsheet_base::{Error, Result};

use crate::Source;

pub use node::{Folding, ModelFormat};
pub(crate) use opsheet_base::Wildcard;
pub(crate) use page::Note;
pub(crate) use patterns::{CallPattern, PathPattern, Regex};
#[cfg(feature = "python")]
pub(crate) use patterns::{NamePattern, VersionPattern};
pub(crate) use schema::{Carrier, Declared, Override, Position, Rule, RuleKind, Schema, Wording, lists};
pub(crate) use template::{Placeholder, Style, Template};

/// The newest format of registry files.
const VERSION: u32 = 1;

/// A registry file or a built-in recipe, read and checked.
#[derive(Debug, Clone)]
pub struct Registry {
    pub(crate) file: TomlFile,
    pub(crate) schema: Schema,
    /// Whether it is built in, and so has no folder of its own.
    pub(crate) is_recipe: bool,
}

/// The JSON Schema of a registry file.
#[cfg(feature = "schema")]
pub fn json_schema() -> schemars::Schema {
    opsheet_base::toml_file::schema_of::<Schema>()
}

impl Registry {
    /// Reads a registry file.
    ///
    /// # Errors
    /// When the file can't be read, or has a mistake.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Self::of(TomlFile::read(path.as_ref())?, false)
    }

    /// Takes the text of a registry, as if it were in a file. Its paths start from that file's folder.
    ///
    /// # Errors
    /// When it has a mistake.
    #[doc(hidden)]
    pub fn parse(text: &str, file: impl AsRef<Path>) -> Result<Self> {
        Self::of(TomlFile::new(file.as_ref(), opsheet_base::text::normalize(text).into_owned()), false)
    }

    /// A built-in registry, by one of the names that `opsheet ops recipes` lists.
    ///
    /// # Errors
    /// When there is none of that name.
    #[doc(hidden)]
    pub fn recipe(name: &str) -> Result<Self> {
        Self::of(TomlFile::new(format!("recipe {name}"), crate::recipes::recipe_text(name)?.to_owned()), true)
    }

    /// Its own file and that of its standard, unless they are built in.
    #[doc(hidden)]
    pub fn files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        if !self.is_recipe {
            files.push(self.file.path().to_owned());
        }
        if let Some(standard) = &self.schema.standard
            && !standard.get_ref().eq_ignore_ascii_case("onnx")
        {
            files.push(self.file.resolve(standard.get_ref()));
        }
        files
    }

    /// Whether its source is Python, which needs this crate's feature `python`.
    #[doc(hidden)]
    pub fn is_python(&self) -> bool {
        let is_for_python = |rule: &Spanned<Rule>| rule.get_ref().kinds().any(RuleKind::is_python_only);
        self.schema.source.module.is_some() || self.schema.rule.iter().any(is_for_python)
    }

    /// Whether its source is C or C++, which needs this crate's feature `cpp`.
    #[doc(hidden)]
    pub fn is_cpp(&self) -> bool {
        !self.schema.source.files.is_empty()
    }

    /// Whether it is for C++, and a folder has the first of its `files`.
    #[doc(hidden)]
    pub fn has_files_in(&self, folder: &Path) -> bool {
        let Some(glob) = self.schema.source.files.first() else { return false };
        let fixed_part =
            if glob.is_plain() { glob.text() } else { opsheet_base::paths::split_glob(glob.text()).0 };
        opsheet_base::files::exists(&folder.join(fixed_part))
    }

    /// The Python expression that gives the table of operators at run time.
    #[doc(hidden)]
    pub fn table(&self) -> Option<&str> {
        self.schema.source.table.as_deref()
    }

    /// The format of the models that the runtime takes, if it is known.
    #[doc(hidden)]
    pub fn model_format(&self) -> Option<ModelFormat> {
        let follows_onnx =
            self.schema.standard.as_ref().is_some_and(|name| name.get_ref().eq_ignore_ascii_case("onnx"));
        self.schema.models.format.or(if follows_onnx { Some(ModelFormat::Onnx) } else { None })
    }

    /// Whether it names a published version to read.
    #[doc(hidden)]
    pub fn has_version(&self) -> bool {
        self.schema.source.version.is_some()
    }

    /// Whether it or a registry that it depends on is for Python or C++. One that can't be read is reported when it is used.
    #[doc(hidden)]
    pub fn needs_more_than_rust(&self) -> bool {
        self.with_dependencies().iter().any(|registry| registry.is_python() || registry.is_cpp())
    }

    /// This registry, followed by those that `[[dependency]]` leads to.
    #[doc(hidden)]
    pub fn with_dependencies(&self) -> Vec<Self> {
        let mut all = vec![self.clone()];
        let mut next = 0;
        while let Some(registry) = all.get(next).cloned() {
            for other in registry.schema.dependency.iter().filter_map(|entry| registry.dependency(entry).ok())
            {
                if all.iter().all(|known| known.file.path() != other.file.path()) {
                    all.push(other);
                }
            }
            next += 1;
        }
        all
    }

    /// The registry of a `[[dependency]]`.
    pub(crate) fn dependency(&self, entry: &Spanned<schema::Dependency>) -> Result<Self> {
        let dependency = entry.get_ref();
        match &dependency.recipe {
            Some(name) => {
                Self::recipe(name).map_err(|error| error.at(self.file.path(), self.file.line(entry)))
            }
            None => Self::read(self.file.resolve(dependency.registry.clone().unwrap_or_default())),
        }
    }

    /// Another published version of the crate or the distribution that it names.
    ///
    /// # Errors
    /// When it names none.
    #[doc(hidden)]
    pub fn release(&self, version: &str) -> Result<Source> {
        let keys = &self.schema.source;
        let top_package = keys.module.as_deref().and_then(|module| module.split('.').next());
        let name =
            keys.package.as_deref().or(keys.distribution.as_deref()).or(top_package).ok_or_else(|| {
                Error::new("the registry names no published `crate` or `package`")
                    .in_file(self.file.path())
                    .help("write NAME@VERSION")
            })?;
        Ok(Source::Published(format!("{name}@{version}")))
    }

    fn of(file: TomlFile, is_recipe: bool) -> Result<Self> {
        file.check_version(VERSION)?;
        let registry = Self { schema: file.parse()?, file, is_recipe };
        registry.check()?;
        Ok(registry)
    }
}
