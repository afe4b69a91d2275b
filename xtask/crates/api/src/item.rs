//! An API as plain data: a sorted list of paths with their signatures.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use opsheet_base::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::crates::Crate;
use crate::index::Index;
use crate::outside::Outside;
use crate::settings::is_within;
use crate::unnamed::{is_nameless, is_unnamed, reached};
use crate::{Facts, Settings};

/// The public names of one or more crates.
#[derive(Debug, Clone, Default)]
pub struct Api {
    /// How it was read, with the target filled in.
    pub settings: Settings,
    /// Its items, by path. A type's members stand under one of its paths, of which the others are re-exports.
    pub items: Vec<Item>,
    /// Where there may be names that aren't listed.
    pub gaps: Vec<Gap>,
    /// The packages of the workspace, read or not.
    pub packages: Vec<String>,
    /// The members that were passed over since they aren't published.
    pub unpublished: Vec<String>,
    /// The features of the packages that were read, on or not, as `name` and as `package/name`.
    pub features: Vec<String>,
    /// The version of each crate or package that states one. A snapshot has none.
    pub versions: BTreeMap<String, String>,
    /// Whether it is from a snapshot of format 1, whose items have no facts.
    pub(crate) lacks_facts: bool,
    pub(crate) crates: Vec<Crate>,
    pub(crate) outside: Outside,
}

/// One name, or one `impl` of a trait.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    /// How another crate names it. That of an `impl` is like `demo::Tensor::<impl Clone>`.
    pub path: String,
    /// What it is.
    pub kind: Kind,
    /// Its declaration on one line, with whole paths for types.
    pub signature: String,
    /// Who may use it.
    #[serde(default, skip_serializing_if = "Access::is_public")]
    pub access: Access,
    /// Its `#[deprecated]`, or that of the module or `impl` around it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deprecated: Option<Deprecation>,
    /// What callers rely on besides.
    #[serde(default, skip_serializing_if = "Facts::is_empty")]
    pub facts: Facts,
    /// The file that it is written in, from the folder that was read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line in that file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

/// What an item is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names are the language's")]
pub enum Kind {
    Module,
    Struct,
    Enum,
    Union,
    Trait,
    TypeAlias,
    Function,
    Constant,
    Static,
    Macro,
    /// Of Python.
    Class,
    /// Of a Python module.
    Variable,
    /// Another path of a type or trait, or a name from another crate.
    Reexport,
    /// A variant that a module exports as its own name.
    VariantReexport,
    /// All names of a module of another crate. Its path ends in `*`.
    Glob,
    /// Only a change is of this kind, or of the next two. An API has them as facts of its crate.
    Feature,
    Dependency,
    Symbol,
    Field,
    Variant,
    Method,
    AssociatedConstant,
    AssociatedType,
    Impl,
}

/// Who may use an item, from most to fewest.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Access {
    /// Everyone.
    #[default]
    Public,
    /// Other crates can, but it is `#[doc(hidden)]`.
    Hidden,
    /// No other crate can name it.
    Private,
}

/// What `#[deprecated]` says.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deprecation {
    /// The version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since: Option<String>,
    /// What to use instead.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

/// One cause for which names may be missing.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Gap {
    /// As it is written: `name!`, `#[name]`, `#[derive(Name)]` or `#[cfg(name)]`.
    pub cause: String,
    /// The file in which it first stands, or the build script that may set the option.
    pub file: String,
    /// The line in that file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// How often it stands in the crate.
    pub count: usize,
}

impl Api {
    /// One without items.
    pub fn new(settings: Settings) -> Self {
        Self { settings, ..Self::default() }
    }

    /// The importable paths of module-level items, sorted. The crates themselves and variants are left out.
    pub fn paths(&self) -> Vec<&str> {
        let items = self.items.iter().filter(|item| item.kind < Kind::VariantReexport);
        let mut paths: Vec<_> = items
            .map(|item| &*item.path)
            .filter(|path| path.contains([':', '.']) && !is_unnamed(path) && !is_nameless(path))
            .collect();
        paths.sort_unstable();
        paths.dedup();
        paths
    }

    /// Checks that each package, feature and module that `settings` name is in one of the APIs. Of two releases,
    /// one may lack it.
    ///
    /// # Errors
    /// For the first that none has.
    pub fn check_names(settings: &Settings, apis: &[&Self]) -> Result<()> {
        let check =
            |what: &str, wanted: &[String], known: Vec<&str>, is_same: fn(&str, &str) -> bool| match wanted
                .iter()
                .find(|name| !known.iter().any(|known| is_same(known, name)))
            {
                Some(name) => {
                    Err(Error::new(format_args!("there is no {what} `{name}`")).suggest(name, known))
                }
                None => Ok(()),
            };
        let all = |list: fn(&Self) -> &[String]| {
            apis.iter().flat_map(|api| list(api)).map(String::as_str).collect()
        };
        check("library package", &settings.packages, all(|api| &api.packages), |a, b| a == b)?;
        check("feature", &settings.features, all(|api| &api.features), |a, b| {
            a == b || b.contains('/') && !a.contains('/') || b == "default"
        })?;
        let items = apis.iter().flat_map(|api| &api.items).filter(|item| item.kind < Kind::Glob);
        let paths =
            items.flat_map(|item| [&*item.path, item.path.split_once("::").map_or("", |(_, inside)| inside)]);
        check("public module", &settings.modules, paths.collect(), is_within)
    }

    /// Whether its settings keep all that is in these modules.
    pub fn covers(&self, modules: &[String]) -> bool {
        // A module may be named with or without its crate, here and in the settings.
        let crates: BTreeSet<_> = self.items.iter().filter_map(|item| item.path.split("::").next()).collect();
        modules.iter().map(|module| module.trim_start_matches("crate::")).all(|module| {
            self.settings.keeps(module)
                || crates.iter().any(|name| self.settings.keeps(&format!("{name}::{module}")))
        })
    }

    /// Keeps only the modules that its settings name. A type whose members stand elsewhere gets them here, and
    /// the types without a path stay as far as those modules lead to them.
    pub fn narrow(&mut self) {
        // A Python package is narrowed as it is read.
        if self.settings.modules.is_empty() || self.settings.python {
            return;
        }
        let (index, mut kept) = (Index::new(self), Vec::new());
        for item in self.items.iter().filter(|item| self.settings.keeps(&item.path)) {
            let home = index.meanings(&item.path).into_iter().find(|home| home.kind.has_members());
            match home.filter(|home| item.kind == Kind::Reexport && !self.settings.keeps(&home.path)) {
                Some(home) => kept.extend([home].into_iter().chain(index.members(&home.path)).map(|moved| {
                    Item { path: format!("{}{}", item.path, &moved.path[home.path.len()..]), ..moved.clone() }
                })),
                None => kept.push(item.clone()),
            }
        }
        let unnamed = reached(&index, kept.iter()).into_iter();
        let unnamed = unnamed.flat_map(|path| index.at(path).iter().copied().chain(index.members(path)));
        let unnamed: Vec<_> = unnamed.cloned().collect();
        kept.extend(unnamed);
        self.items = kept;
        self.sort();
    }

    pub(crate) fn sort(&mut self) {
        self.items.sort_by(|a, b| {
            by_path(&a.path, &b.path).then_with(|| (a.kind, &a.signature).cmp(&(b.kind, &b.signature)))
        });
        self.items.dedup_by(|a, b| a.path == b.path && a.signature == b.signature);
    }
}

/// An order in which what is inside something follows it at once.
pub(crate) fn by_path(a: &str, b: &str) -> Ordering {
    let rank = |byte| if byte == b':' { 0 } else { byte };
    a.bytes().map(rank).cmp(b.bytes().map(rank))
}

/// What holds a path, and its last name.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once("::").unwrap_or(("", path))
}

impl Item {
    /// A public one, with no place.
    pub(crate) fn new(path: String, kind: Kind, signature: String) -> Self {
        Self {
            path,
            kind,
            signature,
            access: Access::Public,
            deprecated: None,
            facts: Facts::new(),
            file: None,
            line: None,
        }
    }
}

impl Kind {
    pub(crate) fn is_member(self) -> bool {
        self >= Self::Field
    }

    pub(crate) fn has_members(self) -> bool {
        (Self::Struct..=Self::TypeAlias).contains(&self)
    }
}

impl Access {
    /// What stands before a signature in a snapshot.
    pub(crate) fn mark(self) -> &'static str {
        match self {
            Self::Public => "",
            Self::Hidden => "#[doc(hidden)] ",
            Self::Private => "#[private] ",
        }
    }

    #[expect(clippy::trivially_copy_pass_by_ref, reason = "serde passes a reference")]
    fn is_public(&self) -> bool {
        *self == Self::Public
    }
}

/// The signature behind the item's access and deprecation.
impl fmt::Display for Item {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.access.mark())?;
        if let Some(Deprecation { since, note }) = &self.deprecated {
            let keys = [("since", since), ("note", note)].into_iter();
            let keys: Vec<_> =
                keys.filter_map(|(key, text)| Some(format!("{key} = {:?}", text.as_ref()?))).collect();
            if keys.is_empty() {
                f.write_str("#[deprecated] ")
            } else {
                write!(f, "#[deprecated({})] ", keys.join(", "))
            }?;
        }
        f.write_str(&self.signature)
    }
}
