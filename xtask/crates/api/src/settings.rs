//! What is read of a workspace, and for which build.

use serde::{Deserialize, Serialize};

/// The choices that an API depends on. A snapshot records them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[expect(clippy::struct_excessive_bools, reason = "they are Cargo's flags")]
pub struct Settings {
    /// The packages to read. Without any it is the folder's own, or the members of a workspace that has none.
    pub packages: Vec<String>,
    /// Whether to read the members too where the folder is a package.
    pub workspace: bool,
    /// Features to turn on, as `name` or `package/name`.
    pub features: Vec<String>,
    /// Whether all features are on.
    pub all_features: bool,
    /// Whether the default features are left off.
    pub no_default_features: bool,
    /// The target's triple. Without one it is the host's.
    pub target: Option<String>,
    /// More options to set, as `name` or `name=value`.
    pub cfg: Vec<String>,
    /// The modules to keep, with all that is in them. Without any, everything is kept.
    pub modules: Vec<String>,
    /// Whether to keep hidden and private names too.
    pub show_all: bool,
    /// Whether to read the compiler's expansion instead of the source.
    pub expand: bool,
    /// Whether it is Python packages that are read.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub python: bool,
}

impl Settings {
    /// Fills in the settings that weren't given from `pinned`.
    #[must_use]
    pub fn or(self, pinned: &Self) -> Self {
        let list =
            |given: Vec<String>, other: &[String]| if given.is_empty() { other.to_vec() } else { given };
        let features = if self.has_default_features() { pinned } else { &self };
        Self {
            all_features: features.all_features,
            no_default_features: features.no_default_features,
            features: features.features.clone(),
            packages: list(self.packages, &pinned.packages),
            workspace: self.workspace || pinned.workspace,
            target: self.target.or_else(|| pinned.target.clone()),
            cfg: list(self.cfg, &pinned.cfg),
            modules: list(self.modules, &pinned.modules),
            show_all: self.show_all || pinned.show_all,
            expand: self.expand || pinned.expand,
            python: self.python || pinned.python,
        }
    }

    /// Whether no flag chooses the features.
    pub fn has_default_features(&self) -> bool {
        !self.all_features && !self.no_default_features && self.features.is_empty()
    }

    /// Whether a path is in one of the chosen modules. These may be named without their crate.
    pub(crate) fn keeps(&self, path: &str) -> bool {
        self.modules.is_empty() || self.modules.iter().any(|module| is_within(path, module))
    }
}

pub(crate) fn is_within(path: &str, module: &str) -> bool {
    let module = module.strip_prefix("crate::").unwrap_or(module);
    let starts = |path: &str| {
        path.strip_prefix(module).is_some_and(|rest| rest.is_empty() || rest.starts_with([':', '.']))
    };
    starts(path) || path.split_once("::").or(path.split_once('.')).is_some_and(|(_, inside)| starts(inside))
}

/// `name=value` as rustc takes it.
pub(crate) fn spelled(option: &str) -> String {
    match option.split_once('=') {
        Some((name, value)) => format!("{}=\"{}\"", name.trim(), value.trim().trim_matches('"')),
        None => option.trim().to_owned(),
    }
}
