//! Following a type from one API to the other, and comparing its members.

use std::collections::BTreeMap;

use super::names::Same;
use super::normal::Normal;
use super::{
    Comparison, Entry, Finding, Verdict, additions, bounds, breaking, ceiling, change, general, implied,
};
use crate::index::{Index, crate_of};
use crate::item::split;
use crate::signature::{Signature, count, shown, split_where};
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
            .filter(|new| self.old.at(new).is_empty() && (crate_of(new) == crate_of(path) || is_unnamed(new)))
            .min()
    }

    /// Reports a path that led to the same type as another, and now leads to a different one.
    pub(super) fn compare_identity(&mut self, path: &str) {
        let is_type = |item: &&Item| item.kind.has_members() && item.kind != Kind::TypeAlias;
        let Some(was) = self.old.meanings(path).into_iter().find(is_type) else { return };
        let now = |path: &str| self.new.home(path).filter(is_type);
        if let Some(is) = now(path)
            .filter(|is| crate_of(&was.path) != crate_of(path) && crate_of(&is.path) == crate_of(path))
        {
            self.report(
                path,
                was,
                is,
                vec![(Verdict::Breaking, format!("is no longer the same type as `{}`", was.path))],
            );
            return;
        }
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
        let is_alias = |item: &&Item| item.kind == Kind::TypeAlias;
        let alias = self.new.meanings(path).into_iter().find(is_alias);
        // Where both sides have an alias, its signature says whether the arguments changed.
        let new_alias =
            alias.filter(|alias| alias.path != is.path && !self.old.meanings(path).iter().any(is_alias));
        let known = Signature::parse(&was.signature).parameters().count();
        self.compare_type_facts(path, was, is, new_alias.unwrap_or(is));

        let mut members = BTreeMap::<_, [Vec<_>; 2]>::new();
        for item in self.old.members(&was.path) {
            members.entry(split(&item.path).1).or_default()[0].push(Entry {
                item: item.clone(),
                owner: Some(was),
                instance: None,
            });
        }
        let mut unmet = BTreeMap::new();
        for item in self.new.members(&is.path) {
            let instance = match new_alias {
                Some(alias) => implied::through_alias(item, is, alias, &self.new),
                None => implied::with_defaults(item, is, known).filter(|_| alias.is_none()),
            };
            if new_alias.is_some() && instance.is_none() {
                continue;
            }
            let name = split(&item.path).1;
            let mut demands = instance.iter().flat_map(|instance| &instance.demands);
            unmet.extend(
                demands
                    .find(|demand| !bounds::is_met(demand, &self.new))
                    .map(|demand| (name, (item, shown(demand)))),
            );
            let entry = Entry {
                item: item.clone(),
                owner: new_alias.or(Some(is)),
                instance: instance.map(|instance| instance.signature),
            };
            members.entry(name).or_default()[1].push(entry);
        }

        for (name, [old, new]) in members {
            let path = format!("{path}::{name}");
            let before = old.first().map(|entry| entry.item.clone());
            let first = self.found.added.len();
            self.compare(&path, old, new);
            for change in &mut self.found.added[first..] {
                change.breaking = additions::is_breaking(change, [was, is], [&self.old, &self.new]);
            }
            if let Some((before, (after, demand))) = before.zip(unmet.get(name)) {
                self.report(
                    &path,
                    &before,
                    after,
                    vec![(Verdict::Undecided, format!("is there only if `{demand}`"))],
                );
            }
        }
    }

    /// For a function that has become more general, what that means for the calls of the old one.
    pub(super) fn judge_generalised(&self, (was, old): (&Item, &Normal), is: &Entry<'_>) -> Option<Finding> {
        if old.is_in_trait || is.instance.is_some() || is.item.access > was.access {
            return None;
        }
        let instance = general::as_called(&is.item, was, &self.new)?;
        let new = Normal::new(instance.signature, &is.item, is.owner, [&self.new, &self.old]);
        if !breaking::is_compatible((was, old), (&is.item, &new), &Same { old: &self.old, new: &self.new }) {
            return None;
        }

        Some(match instance.demands.iter().find(|demand| !bounds::is_met(demand, &self.new)) {
            Some(demand) => (
                Verdict::Undecided.min(ceiling(was)),
                format!("takes the old calls only if `{}`", shown(demand)),
            ),
            None => (Verdict::Compatible, "is more general".into()),
        })
    }

    /// Whether what only the old API lists is still there in another form, or was never of use.
    pub(super) fn is_no_loss(&self, was: &Item, form: &Normal) -> bool {
        let is_gone = |path: &str| !self.old.at(path).is_empty() && self.successor(path).is_none();
        was.kind == Kind::Impl
            && (header_has(form, &|path| path != split(&was.path).0 && is_gone(path))
                || self.is_implied(was)
                || self.is_generalised(was))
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

    fn is_generalised(&self, was: &Item) -> bool {
        let mut blocks =
            self.new.members(split(&was.path).0).filter(|is| is.path == was.path && is.access <= was.access);
        blocks.any(|is| general::generalises(is, was, &self.new))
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
