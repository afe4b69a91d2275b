//! Following a type from one API to the other, and comparing its members.

use std::collections::BTreeMap;

use super::names::Same;
use super::normal::Normal;
use super::{Comparison, Entry, additions, breaking, change, implied};
use crate::index::Index;
use crate::item::split;
use crate::signature::{Signature, count, split_where};
use crate::unnamed::{is_nameless, is_unnamed};
use crate::{Item, Kind};

impl<'a> Comparison<'a> {
    /// The path in the new API to compare one with. A type that can't be named comes and goes with the signatures that
    /// mention it, which isn't a change of its own; but it may have been given a path.
    pub(super) fn successor<'p>(&self, path: &'p str) -> Option<&'p str>
    where
        'a: 'p,
    {
        if !is_unnamed(path) {
            return (!is_nameless(path) || !self.has_gained_name(path)).then_some(path);
        }
        if self.old.at(path).is_empty() {
            return None;
        }
        if !self.new.at(path).is_empty() {
            return Some(path);
        }
        let named = self.new.types_named(split(path).1).map(|item| &*item.path);
        named
            .filter(|new| self.old.at(new).is_empty() && new.split("::").next() == path.split("::").next())
            .min()
    }

    /// Reports a path that led to the same type as another, and now leads to a different one.
    pub(super) fn compare_identity(&mut self, path: &str) {
        let is_type = |item: &&Item| item.kind.has_members() && item.kind != Kind::TypeAlias;
        let Some(was) = self.old.meanings(path).into_iter().find(is_type) else { return };
        let now = |path: &str| self.new.home(path).filter(is_type);
        let first = [&*was.path].into_iter().chain(self.old.paths_of(&was.path)).find_map(now);
        if let (Some(first), Some(is)) = (first, now(path))
            && first.path != is.path
        {
            let listed = |index: &Index<'a>| {
                index
                    .at(path)
                    .iter()
                    .copied()
                    .find(|item| item.kind.has_members() || item.kind == Kind::Reexport)
            };
            let split = change(path, listed(&self.old).or(Some(was)), listed(&self.new).or(Some(is)), true);
            match self.found.changed.iter_mut().find(|known| known.path == path) {
                Some(known) => known.breaking |= split.breaking,
                None => self.found.changed.push(split),
            }
        }
    }

    pub(super) fn compare_members(&mut self, path: &str, was: &'a Item, is: &'a Item) {
        // An alias gives arguments of its own.
        let is_alias = self.new.at(path).iter().any(|item| item.kind == Kind::TypeAlias);
        let known = (!is_alias).then(|| Signature::parse(&was.signature).parameters().count());
        let mut members = BTreeMap::<_, [Vec<_>; 2]>::new();
        for (side, (index, owner, known)) in
            [(&self.old, was, None), (&self.new, is, known)].into_iter().enumerate()
        {
            for item in index.members(&owner.path) {
                members.entry(split(&item.path).1).or_default()[side].push(Entry {
                    item: item.clone(),
                    owner: Some(owner),
                    known,
                });
            }
        }
        for (name, [old, new]) in members {
            let first = self.found.added.len();
            self.compare(&format!("{path}::{name}"), old, new);
            for change in &mut self.found.added[first..] {
                change.breaking = additions::is_breaking(change, [was, is], [&self.old, &self.new]);
            }
        }
    }

    /// Whether what only the old API lists is still there in another form, or was never of use.
    pub(super) fn is_no_loss(&self, was: &Item, form: &Normal) -> bool {
        let is_gone = |path: &str| !self.old.at(path).is_empty() && self.successor(path).is_none();
        was.kind == Kind::Impl
            && (header_has(form, &|path| path != split(&was.path).0 && is_gone(path)) || self.is_implied(was))
    }

    /// Whether what only the new API lists came with a type that can't be named.
    pub(super) fn is_no_gain(&self, is: &Item, form: &Normal) -> bool {
        is.kind == Kind::Impl
            && header_has(form, &|path| path != split(&is.path).0 && self.old.at(path).is_empty())
    }

    /// Whether the new API has an `impl From` that gives an old `impl Into`.
    fn is_implied(&self, was: &Item) -> bool {
        let Some((name, signature)) = implied::converse(was) else { return false };
        let same = Same { old: &self.old, new: &self.new };
        let old = Normal::new(signature, was, None, [&self.old, &self.new]);
        self.new.members_named(&name).any(|is| {
            let new = Normal::new(Signature::parse(&is.signature), is, None, [&self.new, &self.old]);
            is.access <= was.access && breaking::is_compatible((was, &old), (is, &new), &same)
        })
    }

    /// Whether a trait that was exported `as _` is now exported by its name.
    fn has_gained_name(&self, path: &str) -> bool {
        let (module, last) = split(path);
        let Some(name) = last.strip_prefix("<use ").and_then(|rest| rest.strip_suffix('>')) else {
            return false;
        };
        let now = self.new.meanings(&format!("{module}::{name}"));
        self.new.at(path).is_empty()
            && self.old.meanings(path).iter().all(|was| now.iter().any(|is| is.signature == was.signature))
    }
}

/// Whether the trait or the type of an `impl` mentions such an unnamed type.
fn header_has(block: &Normal, is_wanted: &dyn Fn(&str) -> bool) -> bool {
    let header = split_where(&block.nodes).0.split(|node| node.inside('{').is_some()).next();
    count(header.unwrap_or_default(), &|word| is_unnamed(word) && is_wanted(word)) > 0
}
