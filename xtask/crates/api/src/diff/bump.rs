//! The step of the version that a difference needs, and the one that the manifests took.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::crates::name_in_paths;
use crate::{Api, Change, Difference};

/// A step between two versions, by what it may change. Below 1.0 the first number that isn't 0 is the major one, as in Cargo.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "the names are those of Semantic Versioning")]
pub enum Bump {
    None,
    Patch,
    Minor,
    Major,
}

/// One crate or package that both APIs have, and that has changed.
#[derive(Debug, Serialize)]
pub struct Release {
    /// The name of the crate or package, as it appears in paths.
    pub name: String,
    /// The kind of release that its changes need.
    pub needs: Bump,
    /// The old version, or null if it isn't known.
    pub old: Option<String>,
    /// The new version, or null.
    pub new: Option<String>,
    /// Whether the version rose by enough, or null if a version isn't known.
    pub enough: Option<bool>,
}

impl Difference {
    /// The smallest kind of release that allows all of the changes.
    pub fn bump(&self) -> Bump {
        self.all().into_iter().map(Change::bump).max().unwrap_or(Bump::Patch)
    }

    /// The release that each crate or package needs, with its versions.
    pub fn releases(&self, old: &Api, new: &Api) -> Vec<Release> {
        let mut needs = BTreeMap::<&str, Bump>::new();
        for change in self.all() {
            let name = change.package();
            // One that came or went has no step to take.
            if name == change.path && (change.old.is_none() || change.new.is_none()) {
                continue;
            }
            // What changed in a dependency counts for those that show it.
            let is_outside = old.outside.in_folders.contains(name);
            let users = old
                .crates
                .iter()
                .filter(|krate| krate.requirements().iter().any(|used| name_in_paths(used) == name));
            let names =
                if is_outside { users.map(|krate| &*krate.library.name).collect() } else { vec![name] };
            for name in names {
                let needed = needs.entry(name).or_insert(Bump::Patch);
                *needed = change.bump().max(*needed);
            }
        }

        let releases = needs.into_iter().map(|(name, needs)| {
            let [old, new] = [old, new].map(|api| api.versions.get(name).cloned());
            let taken = old.as_ref().zip(new.as_ref()).and_then(|(old, new)| Bump::between(old, new));
            Release { name: name.to_owned(), needs, old, new, enough: taken.map(|taken| taken >= needs) }
        });
        releases.collect()
    }
}

impl Change {
    fn bump(&self) -> Bump {
        if self.breaking && !self.accepted { Bump::Major } else { Bump::Minor }
    }
}

impl Bump {
    /// The step from one version to another, unless either doesn't start with a number.
    fn between(old: &str, new: &str) -> Option<Self> {
        let (before, is_prerelease) = numbers(old)?;
        let (after, _) = numbers(new)?;
        if old == new || after < before {
            return Some(Self::None);
        }
        // A pre-release promises nothing to its successors.
        if is_prerelease {
            return Some(Self::Major);
        }

        let Some(changed) = (0..3).find(|&at| before[at] != after[at]) else { return Some(Self::None) };
        let major = before.iter().position(|&number| number != 0).unwrap_or(2);
        Some([Self::Major, Self::Minor, Self::Patch][changed.saturating_sub(major)])
    }
}

/// The first three numbers of a version, and whether a pre-release mark such as `-rc.1` or `a1` follows them.
fn numbers(version: &str) -> Option<([u64; 3], bool)> {
    let version = version.split('+').next()?;
    let (release, rest) =
        version.split_at(version.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(version.len()));
    let mut parts = release.split_terminator('.').map(|part| part.parse().ok());
    let numbers = [parts.next()??, parts.next().flatten().unwrap_or(0), parts.next().flatten().unwrap_or(0)];
    Some((numbers, !rest.is_empty() && !rest.starts_with("post")))
}

impl fmt::Display for Bump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["no", "a patch", "a minor", "a major"][*self as usize])
    }
}

#[cfg(test)]
mod tests {
    use super::Bump;

    #[test]
    fn the_first_number_that_is_not_zero_is_the_major_one() {
        for (old, new, expected) in [
            ("1.2.3", "2.0.0", Bump::Major),
            ("1.2.3", "1.3.0", Bump::Minor),
            ("1.2.3", "1.2.4", Bump::Patch),
            ("0.2.3", "0.3.0", Bump::Major),
            ("0.2.3", "0.2.4", Bump::Minor),
            ("0.2.3", "1.0.0", Bump::Major),
            ("0.0.3", "0.0.4", Bump::Major),
            ("1.0.0-rc.1", "1.0.0", Bump::Major),
            ("2.1", "2.2.0.dev0", Bump::Minor),
            ("1.2.3", "1.2.3+build", Bump::None),
            ("1.2.3", "1.2.2", Bump::None),
        ] {
            assert_eq!(Bump::between(old, new), Some(expected), "{old} to {new}");
        }
        assert_eq!(Bump::between("latest", "1"), None);
    }
}
