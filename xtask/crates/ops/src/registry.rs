//! A registry: the TOML file that declares a runtime's operators, or says how to find them.

mod check;
mod patterns;
mod schema;
mod template;

use std::path::{Path, PathBuf};

use opsheet_base::toml_file::TomlFile;
use opsheet_base::{Error, Result};

use crate::Source;

pub(crate) use patterns::{CallPattern, Glob, PathPattern, Regex};
pub(crate) use schema::{
    Carrier, Declared, Override, Position, Rule, RuleKind, Schema, SectionRule, Wording, lists,
};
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
    pub fn parse(text: &str, file: impl AsRef<Path>) -> Result<Self> {
        Self::of(TomlFile::new(file.as_ref(), opsheet_base::text::normalize(text).into_owned()), false)
    }

    /// A built-in registry, by one of the [`recipe_names`](crate::recipe_names).
    ///
    /// # Errors
    /// When there is none of that name.
    pub fn recipe(name: &str) -> Result<Self> {
        Self::of(TomlFile::new(format!("recipe {name}"), crate::recipe_text(name)?.to_owned()), true)
    }

    /// Its own file and that of its standard, unless they are built in.
    pub fn files(&self) -> Vec<PathBuf> {
        let own = (!self.is_recipe).then(|| self.file.path().to_owned());
        let list = self
            .schema
            .standard
            .as_ref()
            .map(toml::Spanned::get_ref)
            .filter(|name| !name.eq_ignore_ascii_case("onnx"));
        own.into_iter().chain(list.map(|name| self.file.resolve(name))).collect()
    }

    /// Whether its source is Python, which needs this crate's feature `python`.
    pub fn is_python(&self) -> bool {
        let is_pythons =
            |rule: &toml::Spanned<Rule>| rule.get_ref().dict.is_some() || rule.get_ref().decorator.is_some();
        self.schema.source.module.is_some() || self.schema.rule.iter().any(is_pythons)
    }

    /// Another published version of the crate or the distribution that it names.
    ///
    /// # Errors
    /// When it names none.
    pub fn release(&self, version: &str) -> Result<Source> {
        let keys = &self.schema.source;
        let top = keys.module.as_deref().and_then(|module| module.split('.').next());
        let name = keys.package.as_deref().or(keys.distribution.as_deref()).or(top).ok_or_else(|| {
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
