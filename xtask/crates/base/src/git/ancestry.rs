//! Which commit follows which.

use std::collections::HashMap;

use super::Repository;
use crate::{Result, program};

/// The first-parent history of some commits.
#[derive(Debug, Default)]
pub struct Ancestry(HashMap<String, Link>);

#[derive(Debug)]
struct Link {
    parent: Option<String>,
    depth: usize,
}

impl Ancestry {
    /// How many first parents lie between a commit and the oldest. Nothing if the repository lacks it.
    pub fn depth(&self, commit: &str) -> Option<usize> {
        self.0.get(commit).map(|link| link.depth)
    }

    /// A commit, its first parent, and so on.
    pub fn line<'a>(&'a self, commit: &'a str) -> impl Iterator<Item = &'a str> {
        std::iter::successors(Some(commit), |commit| self.0.get(*commit)?.parent.as_deref())
    }
}

impl Repository {
    /// The first-parent history of some commits, given by their full hashes. Those that the repository lacks are left
    /// out.
    ///
    /// # Errors
    /// When git fails.
    pub fn ancestry<'c>(&self, commits: impl IntoIterator<Item = &'c str>) -> Result<Ancestry> {
        // They may come from a file, and git would take other words for revisions or options.
        let is_hash = |word: &&str| word.len() >= 40 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
        let input: String = commits.into_iter().filter(is_hash).flat_map(|commit| [commit, "\n"]).collect();
        let arguments = [
            "rev-list",
            "--first-parent",
            "--parents",
            "--topo-order",
            "--reverse",
            "--ignore-missing",
            "--stdin",
        ];
        let listing = self.run(self.command(&program::shell()?).args(arguments).stdin(input))?;

        let mut ancestry = Ancestry::default();
        for line in String::from_utf8_lossy(&listing).lines() {
            let mut hashes = line.split(' ').map(str::to_owned);
            let Some(commit) = hashes.next() else { continue };
            let parent = hashes.next();
            let parent_depth = parent.as_deref().and_then(|parent| ancestry.depth(parent));
            let depth = parent_depth.map_or(0, |depth| depth + 1);
            ancestry.0.insert(commit, Link { parent, depth });
        }
        Ok(ancestry)
    }

    /// A commit, and those of a later one's first parents that descend from it, oldest first. Both are whole hashes.
    ///
    /// # Errors
    /// When git fails.
    pub fn line(&self, old: &str, new: &str) -> Result<Vec<String>> {
        let listing =
            self.text(["rev-list", "--first-parent", "--reverse", new, &format!("^{old}"), "--"])?;
        let commits: Vec<_> = listing.lines().collect();
        // If `old` came in by a merge, the commits before that lack it.
        let unrelated = commits.partition_point(|commit| !self.is_ancestor(old, commit));
        Ok([old].iter().chain(&commits[unrelated..]).map(|&commit| commit.to_owned()).collect())
    }

    /// The last commit that two whole hashes share, if they share any.
    pub fn merge_base(&self, first: &str, second: &str) -> Option<String> {
        self.text(["merge-base", first, second]).ok()
    }

    /// The parents of a commit, given by its whole hash.
    ///
    /// # Errors
    /// When git fails.
    pub fn parents(&self, commit: &str) -> Result<Vec<String>> {
        Ok(self.text(["rev-parse", &format!("{commit}^@")])?.lines().map(str::to_owned).collect())
    }

    /// Whether one whole hash is an ancestor of another, or the same.
    pub fn is_ancestor(&self, old: &str, new: &str) -> bool {
        self.output(["merge-base", "--is-ancestor", old, new]).is_ok()
    }

    /// Whether older commits were left out when it was cloned.
    pub fn is_shallow(&self) -> bool {
        self.text(["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer == "true")
    }
}
