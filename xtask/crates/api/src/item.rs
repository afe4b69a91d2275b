//! One item of an API, and the parts of its path.

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Facts;

/// One name, or one `impl` of a trait.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    /// The path by which another crate names the item. An `impl` has one like `demo::Tensor::<impl Clone>`.
    pub path: String,
    /// The kind of item, such as `struct`, `function`, `method` or `reexport`.
    pub kind: Kind,
    /// The declaration on one line, with full paths for types.
    pub signature: String,
    /// `hidden` or `private`, unless the item is public.
    #[serde(default, skip_serializing_if = "Access::is_public")]
    pub access: Access,
    /// The `since` and `note` of its `#[deprecated]`, or of that on the enclosing module or `impl`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deprecated: Option<Deprecation>,
    /// What callers rely on that the signature doesn't show, by key.
    #[serde(default, skip_serializing_if = "Facts::is_empty")]
    pub facts: Facts,
    /// The source file, relative to the folder that was read.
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
    /// A Python class.
    Class,
    /// A variable of a Python module.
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

/// A macro or `cfg` option that may hide names from the listing.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Gap {
    /// The macro or option, as `name!`, `#[name]`, `#[derive(Name)]` or `#[cfg(name)]`.
    pub cause: String,
    /// The file in which it first appears, or the build script that may set the option.
    pub file: String,
    /// The line in that file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// How often it appears in the crate.
    pub count: usize,
}

/// Orders paths so that an item's contents directly follow it.
pub(crate) fn by_path(a: &str, b: &str) -> Ordering {
    let rank = |byte| if byte == b':' { 0 } else { byte };
    a.bytes().map(rank).cmp(b.bytes().map(rank))
}

/// Splits a path into its parent and its last name.
pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once("::").unwrap_or(("", path))
}

impl Item {
    /// Creates a public item without a source location.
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
    /// The prefix of a signature in a snapshot.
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

/// An item displays as its access, its deprecation and then its signature.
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

/// The path that a re-export names.
pub(crate) fn target(item: &Item) -> &str {
    item.signature.rsplit(' ').next().unwrap_or_default()
}

/// The crate that a re-export, a glob or an alias leads into.
pub(crate) fn passed_on(item: &Item) -> Option<&str> {
    let path = match item.kind {
        Kind::Reexport | Kind::Glob => target(item),
        Kind::TypeAlias => item.signature.rsplit_once(" = ")?.1,
        _ => return None,
    };
    path.split([':', '<']).next()
}

/// The crate that a path starts with.
pub(crate) fn crate_of(path: &str) -> &str {
    path.split_once("::").map_or(path, |(name, _)| name)
}
