//! Following a type from one API to the other, and comparing its members.

use std::collections::BTreeMap;

use super::names::Same;
use super::normal::Normal;
use super::{Comparison, Entry, additions, bounds, breaking, general, implied};
use crate::changes::{Finding, Verdict, ceiling, change};
use crate::index::Index;
use crate::item::{crate_of, split};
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
            let is_replaced = is_nameless(path) && self.has_gained_name(path);
            return if is_replaced { None } else { Some(path) };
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
        let new_type_at = |path: &str| self.new.home(path).filter(is_type);
        let Some(old_type) = self.old.meanings(path).into_iter().find(is_type) else { return };
        let Some(new_type) = new_type_at(path) else { return };

        // A re-export of another crate's type has become a type of this crate.
        if crate_of(&old_type.path) != crate_of(path) && crate_of(&new_type.path) == crate_of(path) {
            let reason = format!("is no longer the same type as `{}`", old_type.path);
            self.report(path, old_type, new_type, vec![(Verdict::Breaking, reason)]);
            return;
        }

        let first =
            [&*old_type.path].into_iter().chain(self.old.paths_of(&old_type.path)).find_map(new_type_at);
        if first.is_none_or(|first| first.path == new_type.path) {
            return;
        }

        let listed = |index: &Index<'a>| {
            index.at(path).iter().copied().find(|item| item.kind.has_members() || item.kind == Kind::Reexport)
        };
        let split =
            change(path, listed(&self.old).or(Some(old_type)), listed(&self.new).or(Some(new_type)), true);
        match self.found.changed.iter_mut().find(|known| known.path == path) {
            Some(known) => known.breaking |= split.breaking,
            None => self.found.changed.push(split),
        }
    }

    pub(super) fn compare_members(&mut self, path: &str, old_item: &'a Item, new_item: &'a Item) {
        let is_alias = |item: &&Item| item.kind == Kind::TypeAlias;
        let alias = self.new.meanings(path).into_iter().find(is_alias);
        // Where both sides have an alias, its signature says whether the arguments changed.
        let new_alias = alias
            .filter(|alias| alias.path != new_item.path && !self.old.meanings(path).iter().any(is_alias));
        let known = Signature::parse(&old_item.signature).parameters().count();
        self.compare_type_facts(path, old_item, new_item, new_alias.unwrap_or(new_item));

        let mut members = BTreeMap::<_, [Vec<_>; 2]>::new();
        for item in self.old.members(&old_item.path) {
            let entry = Entry { item: item.clone(), owner: Some(old_item), instance: None };
            members.entry(split(&item.path).1).or_default()[0].push(entry);
        }

        let mut unmet = BTreeMap::new();
        for item in self.new.members(&new_item.path) {
            let instance = match new_alias {
                Some(alias) => implied::through_alias(item, new_item, alias, &self.new),
                None if alias.is_none() => implied::with_defaults(item, new_item, known),
                None => None,
            };
            if new_alias.is_some() && instance.is_none() {
                continue;
            }
            let name = split(&item.path).1;
            let mut demands = instance.iter().flat_map(|instance| &instance.demands);
            if let Some(demand) = demands.find(|demand| !bounds::is_met(demand, &self.new)) {
                unmet.insert(name, (item, shown(demand)));
            }
            let entry = Entry {
                item: item.clone(),
                owner: new_alias.or(Some(new_item)),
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
                change.breaking =
                    additions::is_breaking(change, [old_item, new_item], [&self.old, &self.new]);
            }
            if let Some((before, (after, demand))) = before.zip(unmet.get(name)) {
                let finding = (Verdict::Undecided, format!("is there only if `{demand}`"));
                self.report(&path, &before, after, vec![finding]);
            }
        }
    }

    /// For a function that has become more general, what that means for the calls of the old one.
    pub(super) fn judge_generalised(
        &self,
        (old_item, old): (&Item, &Normal),
        entry: &Entry<'_>,
    ) -> Option<Finding> {
        if old.is_in_trait || entry.instance.is_some() || entry.item.access > old_item.access {
            return None;
        }

        let instance = general::as_called(&entry.item, old_item, &self.new)?;
        let new = Normal::new(instance.signature, &entry.item, entry.owner, [&self.new, &self.old]);
        if !breaking::is_compatible(
            (old_item, old),
            (&entry.item, &new),
            &Same { old: &self.old, new: &self.new },
        ) {
            return None;
        }

        Some(match instance.demands.iter().find(|demand| !bounds::is_met(demand, &self.new)) {
            Some(demand) => (
                Verdict::Undecided.min(ceiling(old_item)),
                format!("takes the old calls only if `{}`", shown(demand)),
            ),
            None => (Verdict::Compatible, "is more general".into()),
        })
    }

    /// Whether what only the old API lists is still there in another form, or was never of use.
    pub(super) fn is_no_loss(&self, old_item: &Item, form: &Normal) -> bool {
        let is_gone = |path: &str| !self.old.at(path).is_empty() && self.successor(path).is_none();
        old_item.kind == Kind::Impl
            && (header_has(form, &|path| path != split(&old_item.path).0 && is_gone(path))
                || self.is_implied(old_item)
                || self.is_generalised(old_item))
    }

    /// Whether what only the new API lists came with a type that can't be named.
    pub(super) fn is_no_gain(&self, new_item: &Item, form: &Normal) -> bool {
        new_item.kind == Kind::Impl
            && header_has(form, &|path| path != split(&new_item.path).0 && self.old.at(path).is_empty())
    }

    /// Whether the new API has an `impl From` that gives an old `impl Into`.
    fn is_implied(&self, old_item: &Item) -> bool {
        let Some((name, signature)) = implied::converse(old_item) else { return false };
        let same = Same { old: &self.old, new: &self.new };
        let old = Normal::new(signature, old_item, None, [&self.old, &self.new]);
        self.new.members_named(&name).any(|new_item| {
            let new =
                Normal::new(Signature::parse(&new_item.signature), new_item, None, [&self.new, &self.old]);
            new_item.access <= old_item.access
                && breaking::is_compatible((old_item, &old), (new_item, &new), &same)
        })
    }

    fn is_generalised(&self, old_item: &Item) -> bool {
        let mut blocks = self
            .new
            .members(split(&old_item.path).0)
            .filter(|new_item| new_item.path == old_item.path && new_item.access <= old_item.access);
        blocks.any(|new_item| general::generalises(new_item, old_item, &self.new))
    }

    /// Whether a trait that was exported `as _` is now exported by its name.
    fn has_gained_name(&self, path: &str) -> bool {
        let (module, last) = split(path);
        let Some(name) = last.strip_prefix("<use ").and_then(|rest| rest.strip_suffix('>')) else {
            return false;
        };

        let now = self.new.meanings(&format!("{module}::{name}"));
        self.new.at(path).is_empty()
            && self
                .old
                .meanings(path)
                .iter()
                .all(|old_item| now.iter().any(|new_item| new_item.signature == old_item.signature))
    }
}

/// Whether the trait or the type of an `impl` mentions such an unnamed type.
fn header_has(block: &Normal, is_wanted: &dyn Fn(&str) -> bool) -> bool {
    let header = split_where(&block.nodes).0.split(|node| node.inside('{').is_some()).next();
    count(header.unwrap_or_default(), &|word| is_unnamed(word) && is_wanted(word)) > 0
}
