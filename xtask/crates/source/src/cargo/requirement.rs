//! What a package asks of the crates that its code calls.

use std::collections::BTreeSet;
use std::path::PathBuf;

use opsheet_base::paths;

use super::Package;
use super::library::Role;

/// One dependency, in one build of its package.
#[derive(Debug, Clone)]
pub struct Requirement {
    /// Its key in the manifest.
    pub key: String,
    /// The package's own name.
    pub package: String,
    /// The versions that are accepted, as in `^1.2`.
    pub versions: Option<String>,
    /// Its folder, if it is given by a path.
    pub folder: Option<PathBuf>,
    /// Whether the build has it.
    pub is_active: bool,
    /// The features that the build turns on in it, `default` among them.
    pub features: Vec<String>,
}

impl Package {
    /// Its dependencies for every target, when the features `enabled` are on.
    pub fn requirements(&self, enabled: &BTreeSet<String>) -> Vec<Requirement> {
        let entries = enabled.iter().filter_map(|name| self.manifest.features.get(name)).flatten();
        let mut requirements = Vec::new();
        for (key, dependency) in self.dependencies(&[Role::Normal]) {
            let detail = dependency.clone().try_detail_mut().map(|detail| detail.clone()).unwrap_or_default();
            let mut is_active = !detail.optional || enabled.contains(key);
            let mut features = detail.features;
            if detail.default_features {
                features.push("default".into());
            }

            for entry in entries.clone() {
                let (name, feature) = match entry.split_once('/') {
                    Some((name, feature)) => (name, Some(feature)),
                    None => (entry.as_str(), None),
                };
                is_active |= name.trim_start_matches("dep:") == key;
                if name.trim_end_matches('?') == key {
                    features.extend(feature.map(str::to_owned));
                }
            }

            requirements.push(Requirement {
                key: key.clone(),
                package: detail.package.unwrap_or_else(|| key.clone()),
                versions: detail.version.map(|versions| versions.to_string()),
                folder: detail.path.map(|path| paths::clean(&self.folder.join(path))),
                is_active,
                features,
            });
        }
        requirements
    }
}
