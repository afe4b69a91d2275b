//! A package's library, and the features that a build of it has.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use toml::{Table, Value};

use super::{Package, text};

/// What a manifest says of its library.
#[derive(Debug, Clone)]
pub struct Library {
    /// The name in paths, such as `candle_core`.
    pub name: String,
    /// Its root file.
    pub root: PathBuf,
    /// Whether its edition is 2015.
    pub is_2015: bool,
    /// Whether it exports procedural macros.
    pub is_proc_macro: bool,
    /// The package's build script, which may set `cfg` options.
    pub build_script: Option<PathBuf>,
    /// The crates' own names, by the names that it gives to the dependencies that it renames.
    pub renames: BTreeMap<String, String>,
}

impl Package {
    /// Its library, if it has one. Without a manifest, that is `src/lib.rs` under the name `crate`.
    pub fn library(&self) -> Option<Library> {
        let named = text(&self.manifest, &["lib", "path"]);
        let root = self.folder.join(named.unwrap_or("src/lib.rs"));
        let is_package = self.name().is_some();
        let is_found = root.exists() && self.key("autolib") != Some(Value::Boolean(false));
        if !(is_found || self.manifest.contains_key("lib")) || !(is_package || self.manifest.is_empty()) {
            return None;
        }
        let name = text(&self.manifest, &["lib", "name"]).or(self.name()).unwrap_or("crate");
        let flag = |key| self.manifest.get("lib").and_then(|lib| lib.get(key)?.as_bool()) == Some(true);
        let script = self.key("build").and_then(|path| path.as_str().map(str::to_owned));
        let renames = self.dependencies().filter_map(|(key, entry)| {
            let inherited = || self.workspace()?.1.get("dependencies")?.get(key).cloned();
            let entry = if entry.get("workspace").is_some() { inherited()? } else { entry.clone() };
            Some((key.replace('-', "_"), entry.get("package")?.as_str()?.replace('-', "_")))
        });
        Some(Library {
            name: name.replace('-', "_"),
            root,
            is_2015: is_package && self.key("edition").is_none_or(|edition| edition.as_str() == Some("2015")),
            is_proc_macro: flag("proc-macro") || flag("proc_macro"),
            build_script: Some(self.folder.join(script.as_deref().unwrap_or("build.rs")))
                .filter(|path| path.exists()),
            renames: renames.collect(),
        })
    }

    /// Whether its manifest lets it be published.
    pub fn is_published(&self) -> bool {
        self.key("publish")
            .is_none_or(|to| to.as_bool() != Some(false) && to.as_array().is_none_or(|all| !all.is_empty()))
    }

    /// Its features with what each turns on. An optional dependency is one, unless a feature names it with `dep:`.
    pub fn features(&self) -> BTreeMap<&str, Vec<&str>> {
        let written = self.manifest.get("features").and_then(Value::as_table).into_iter().flatten();
        let mut features: BTreeMap<_, Vec<_>> = written
            .map(|(name, on)| {
                (name.as_str(), on.as_array().into_iter().flatten().filter_map(Value::as_str).collect())
            })
            .collect();
        let named: BTreeSet<_> =
            features.values().flatten().filter_map(|on| on.strip_prefix("dep:")).collect();
        for (name, entry) in self.dependencies() {
            if entry.get("optional").and_then(Value::as_bool) == Some(true) && !named.contains(name.as_str())
            {
                features.entry(name).or_default();
            }
        }
        features
    }

    /// The features that are on when some are asked for. A name that isn't one is passed over.
    pub fn enabled<'w>(&self, wanted: impl IntoIterator<Item = &'w str>) -> BTreeSet<String> {
        let (features, mut enabled) = (self.features(), BTreeSet::new());
        let mut open: Vec<_> = wanted.into_iter().collect();
        while let Some(entry) = open.pop() {
            // `name/feature` turns an optional dependency on, and `name?/feature` doesn't.
            let name = entry.split('/').next().unwrap_or(entry);
            let is_optional =
                || self.dependencies().any(|(key, entry)| key == name && entry.get("optional").is_some());
            if let Some(more) = features.get(name).filter(|_| name == entry || is_optional())
                && enabled.insert(name.to_owned())
            {
                open.extend(more);
            }
        }
        enabled
    }

    /// Its dependencies for every target, by the names that it gives them.
    pub(super) fn dependencies(&self) -> impl Iterator<Item = (&String, &Value)> {
        let targets =
            self.manifest.get("target").and_then(Value::as_table).into_iter().flat_map(Table::values);
        let tables = targets.filter_map(Value::as_table).chain([&self.manifest]);
        let lists = tables.flat_map(|table| ["dependencies", "build-dependencies"].map(|key| table.get(key)));
        lists.filter_map(|list| list?.as_table()).flatten()
    }

    /// A key of `[package]`, which may be the workspace's.
    fn key(&self, name: &str) -> Option<Value> {
        let own = self.manifest.get("package")?.get(name)?;
        let inherited = || self.workspace()?.1.get("package")?.get(name).cloned();
        Some(own.get("workspace").and_then(|_| inherited()).unwrap_or_else(|| own.clone()))
    }
}
