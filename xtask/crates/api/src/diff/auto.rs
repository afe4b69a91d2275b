//! Whether a type keeps `Send` and the other auto traits wherever it had them.

use std::collections::{BTreeMap, BTreeSet};

use super::Comparison;
use super::traits::supertraits;
use crate::changes::{Finding, Verdict};
use crate::facts::{AUTO_TRAITS, EITHER, INSIDE, NEVER, WITH_ARGUMENTS};
use crate::index::Index;
use crate::item::{crate_of, split};
use crate::prelude::is_everywhere;
use crate::signature::{Signature, declared};
use crate::unnamed::mentions;
use crate::{Item, Kind};

/// Types of other crates that are searched to decide one auto trait.
///
/// Limit on APIs: the change stays undecided.
const MAX_STEPS: usize = 1000;

/// What must hold for a type to have a trait.
#[derive(Default)]
struct Condition {
    is_never: bool,
    /// The position of a parameter with a trait, and that as it is written.
    parameters: BTreeMap<(usize, String), String>,
    /// The types that aren't known, each with a trait.
    unknown: BTreeSet<(String, String)>,
}

impl Comparison<'_> {
    /// Traits that changed for the same reason share a finding.
    pub(super) fn compare_auto_traits(&mut self, old_type: &Item, new_type: &Item) -> Vec<Finding> {
        let mut traits = BTreeMap::<_, Vec<_>>::new();
        for name in AUTO_TRAITS {
            if let Some(outcome) = self.outcome(old_type, new_type, name) {
                traits.entry(outcome).or_default().push(format!("`{name}`"));
            }
        }

        let findings = traits
            .into_iter()
            .rev()
            .map(|((verdict, start, end), names)| (verdict, format!("{start} {}{end}", names.join(", "))));
        findings.collect()
    }

    /// The verdict, and the words before and after the trait's name.
    pub(super) fn outcome(
        &mut self,
        old_type: &Item,
        new_type: &Item,
        name: &str,
    ) -> Option<(Verdict, &'static str, String)> {
        // What is written alike counts only where both sides can look into it.
        let before = written(old_type, name).collect::<BTreeSet<_>>();
        let after = written(new_type, name).collect::<BTreeSet<_>>();
        let is_read = |index: &Index<'_>, subject: &str| {
            !index.at(crate_of(subject.trim_start_matches("dyn "))).is_empty()
        };

        let mut shared = &before & &after;
        shared.retain(|(subject, _)| !is_read(&self.old, subject) || !is_read(&self.new, subject));
        let old = Condition::of(old_type, name, &self.old, &shared);
        let new = Condition::of(new_type, name, &self.new, &shared);

        if old.is_never {
            let is_gained = !new.is_never && new.unknown.is_empty();
            return if is_gained { Some((Verdict::Compatible, "is now", String::new())) } else { None };
        }

        // A parameter that is new has its default, which old callers get.
        let known = parameters(old_type).len();
        let mut stricter =
            new.parameters.iter().filter(|(key, _)| key.0 < known && !old.parameters.contains_key(key));
        let old_unknown: Vec<_> = old.unknown.difference(&new.unknown).collect();
        let loss = match stricter.next() {
            _ if new.is_never => Some(("is no longer", String::new())),
            Some(((_, asked), subject)) if asked == name => {
                Some(("is now only", format!(" if `{subject}` is")))
            }
            Some(((_, asked), subject)) => Some(("is now only", format!(" if `{subject}` is `{asked}`"))),
            None => None,
        };

        let doubt = if loss.is_some() {
            old_unknown.first().copied()
        } else {
            new.unknown.difference(&old.unknown).next()
        };
        let Some((subject, _)) = doubt else {
            return loss.map(|(start, end)| (Verdict::Breaking, start, end));
        };
        let subjects = old_unknown.iter().copied().chain(new.unknown.difference(&old.unknown));

        self.add_leads(subjects.map(|(subject, _)| subject));
        Some((
            Verdict::Undecided,
            "may no longer be",
            format!(", which depends on `{}`", shown_subject(subject)),
        ))
    }

    /// The conditions of a new item for a trait that aren't known to hold.
    pub(super) fn doubts(&mut self, new_item: &Item, name: &str) -> Vec<String> {
        let mut doubts = Vec::new();
        for (subject, asked) in written(new_item, name) {
            let condition =
                Condition::default().with_terms(vec![(subject.to_owned(), asked.to_owned())], &self.new);
            if condition.is_never || !condition.unknown.is_empty() {
                doubts.push(subject.to_owned());
            }
            self.add_leads(condition.unknown.iter().map(|(subject, _)| subject));
        }
        doubts
    }

    /// Notes the crates whose source could decide about some types. It says nothing of what a call returns.
    fn add_leads<'s>(&mut self, subjects: impl Iterator<Item = &'s String>) {
        let words = subjects.flat_map(|subject| subject.split(' '));
        let paths = words.filter(|word| word.contains("::") && !word.contains("()"));
        self.found.leads.extend(paths.map(|path| crate_of(path).to_owned()));
    }
}

impl Condition {
    /// Types of other crates are looked up, except the `shared` ones, which count as unknown.
    fn of(item: &Item, name: &str, index: &Index<'_>, shared: &BTreeSet<(&str, &str)>) -> Self {
        let mut condition = Self { is_never: is_never(item, name), ..Self::default() };
        let parameters = parameters(item);
        let mut pending = Vec::new();
        for term @ (subject, asked) in written(item, name) {
            if let Some(position) = parameters.iter().position(|parameter| parameter == subject) {
                condition.parameters.insert((position, asked.to_owned()), subject.to_owned());
            } else if !shared.contains(&term) {
                pending.push((subject.to_owned(), asked.to_owned()));
            }
        }

        condition.with_terms(pending, index)
    }

    /// Adds some types, each with a trait that it must have.
    fn with_terms(mut self, mut pending: Vec<(String, String)>, index: &Index<'_>) -> Self {
        let mut seen = BTreeSet::new();
        while let Some(term) = pending.pop() {
            if seen.insert(term.clone())
                && (seen.len() > MAX_STEPS || !self.look_up(&term, index, &mut pending))
            {
                self.unknown.insert((without_crates_of_unnamed(&term.0), term.1));
            }
        }
        self
    }

    /// Returns whether the type is known. What it depends on in turn is added to `pending`.
    fn look_up(
        &mut self,
        (subject, asked): &(String, String),
        index: &Index<'_>,
        pending: &mut Vec<(String, String)>,
    ) -> bool {
        if let Some(path) = subject.strip_prefix("dyn ") {
            return self.look_up_object(path, asked, index, pending);
        }

        let path = subject.trim_end_matches(WITH_ARGUMENTS);
        let mut meanings = path.split(EITHER).flat_map(|path| index.meanings(path));
        let Some(item) = meanings.find(|item| item.kind.has_members()) else {
            return false;
        };

        let parameters = parameters(item);
        let (of_arguments, others): (Vec<_>, Vec<_>) = written(item, asked)
            .partition(|(subject, _)| parameters.iter().any(|parameter| parameter == subject));
        // The arguments were asked for the same trait, and no other.
        if path != subject && of_arguments.iter().any(|(_, other)| other != asked) {
            return false;
        }
        self.is_never |= is_never(item, asked);
        pending.extend(others.into_iter().map(|(subject, asked)| (subject.to_owned(), asked.to_owned())));
        true
    }

    /// Does the same for a `dyn` type, which has the auto traits among the supertraits of its traits.
    fn look_up_object(
        &mut self,
        traits: &str,
        asked: &str,
        index: &Index<'_>,
        pending: &mut Vec<(String, String)>,
    ) -> bool {
        let mut waiting: Vec<_> = traits.split(" + ").map(str::to_owned).collect();
        let mut seen = BTreeSet::new();
        let mut unread = BTreeSet::new();
        while let Some(path) = waiting.pop() {
            if is_everywhere(&path) || path.starts_with("std::") || path.starts_with('\'') {
                if split(&path).1 == asked {
                    return true;
                }
            } else if seen.insert(path.clone()) {
                match index.meanings(&path).into_iter().find(|item| item.kind == Kind::Trait) {
                    Some(item) => waiting.extend(supertraits(item)),
                    None => _ = unread.insert(path),
                }
            }
        }

        self.is_never |= unread.is_empty();
        let rest = Vec::from_iter(unread).join(" + ");
        if !rest.is_empty() && rest != traits {
            pending.push((format!("dyn {rest}"), asked.to_owned()));
        }
        rest != traits
    }
}

pub(super) fn shown_subject(subject: &str) -> &str {
    subject.trim_start_matches(INSIDE).trim_end_matches(WITH_ARGUMENTS)
}

/// A type without a path is the same one after it has moved to another crate.
fn without_crates_of_unnamed(subject: &str) -> String {
    mentions(subject).fold(subject.to_owned(), |text, path| text.replace(path, split(path).1))
}

pub(super) fn is_never(item: &Item, name: &str) -> bool {
    item.facts.get(name).is_some_and(|value| value == NEVER)
}

/// The terms of an item's condition for an auto trait. Each is a subject with the trait that it must have.
fn written<'i>(item: &'i Item, name: &'i str) -> impl Iterator<Item = (&'i str, &'i str)> {
    let condition = item.facts.get(name).and_then(|value| value.strip_prefix("if "));
    let terms = condition.into_iter().flat_map(|condition| condition.split(" and "));
    terms.map(move |term| match term.rsplit_once(": ") {
        Some((subject, asked)) if AUTO_TRAITS.contains(&asked) => (subject, asked),
        _ => (term, name),
    })
}

/// The names of its type and constant parameters.
fn parameters(item: &Item) -> Vec<String> {
    let signature = Signature::parse(&item.signature);
    signature.parameters().map(declared).filter(|name| !name.starts_with('\'')).map(str::to_owned).collect()
}
