//! Comparing what signatures don't show.

use std::collections::BTreeMap;

use super::{Comparison, Finding, Verdict, ceiling, change, is_rival, rules};
use crate::facts::{
    COMPARES, DROPS, HIDDEN, INVARIANT, LAYOUT, NOT_DYN, PROCESSOR, RANKED, UNSAFE, UPDATABLE, VALUES,
    entries, named,
};
use crate::item::split;
use crate::signature::{Signature, declared};
use crate::{Facts, Item, Kind};

/// How many names a reason lists.
const MOST_NAMED: usize = 3;

impl Comparison<'_> {
    /// Those of a crate, a macro or a static. A type's are compared with its members, once for all of its paths.
    pub(super) fn compare_facts(&mut self, path: &str, now: &str) {
        for was in self.old.meanings(path) {
            let Some(is) = self.new.meanings(now).into_iter().find(|is| is_rival(was.kind, is.kind)) else {
                continue;
            };
            let findings = match (was.kind, is.kind) {
                (Kind::Module, Kind::Module) if !path.contains("::") => {
                    self.compare_crates(was, is);
                    continue;
                }
                (Kind::Macro, Kind::Macro) => rules::compare(&was.facts, &is.facts),
                (Kind::Static, Kind::Static) => safety(was, is).into_iter().collect(),
                _ => continue,
            };
            self.report(path, was, is, findings);
        }
    }

    /// `seen` is the new type as callers name it, which may be an alias of `is`.
    pub(super) fn compare_type_facts(&mut self, path: &str, was: &Item, is: &Item, seen: &Item) {
        match was.kind {
            Kind::TypeAlias => return,
            Kind::Trait => {
                if is.facts.contains_key(NOT_DYN) && super::additions::is_dyn(was, &self.old) {
                    self.report(
                        path,
                        was,
                        is,
                        vec![(Verdict::Breaking, "can no longer be used as `dyn`".into())],
                    );
                }
                return self.compare_processors(path, was, is);
            }
            _ => {}
        }
        let mut findings = self.compare_auto_traits(was, seen);
        let old = &was.facts;
        let new = &is.facts;
        findings.extend(discriminants(old, new));
        findings.extend(orders(old, new));
        findings.extend(held_more_strictly(was, seen));
        if new.contains_key(COMPARES) && !old.contains_key(COMPARES) && self.has_patterns(was) {
            findings.push((
                Verdict::Breaking,
                "no longer derives `PartialEq`, so its constants are no patterns".into(),
            ));
        }
        let had = |variant: &str, field: &str| {
            let known = self
                .old
                .members(&was.path)
                .find(|member| member.kind == Kind::Variant && split(&member.path).1 == variant);
            known.is_some_and(|known| {
                field.parse::<usize>().is_ok() || known.signature.contains(&format!(" {field}: "))
            })
        };
        findings.extend(hidden_fields(old, new, had));
        if old.contains_key(UPDATABLE) && !new.contains_key(UPDATABLE) && super::breaking::is_closed(is) {
            findings.push((Verdict::Breaking, "can no longer be built with `..base`".into()));
        }
        self.report(path, was, seen, findings);
    }

    /// Callers of a trait's method vouch for what it needs of the processor, and implementations rely on that.
    fn compare_processors(&mut self, path: &str, was: &Item, is: &Item) {
        let [old, new] = [was, is].map(|item| named(&item.facts, PROCESSOR));
        let mut findings = Vec::new();
        for name in self.old.members(&was.path).map(|member| split(&member.path).1) {
            if old.get(name) != new.get(name)
                && self.new.members(&is.path).any(|member| split(&member.path).1 == name)
            {
                findings.push((Verdict::Breaking, format!("has other target features for `{name}`")));
            }
        }
        self.report(path, was, is, findings);
    }

    /// Whether an old type derived `PartialEq`, and others could have constants of it.
    fn has_patterns(&self, was: &Item) -> bool {
        let members = || self.old.members(&was.path);
        let is_constant =
            |member: &Item| member.kind == Kind::AssociatedConstant || member.signature.contains("const fn ");
        let is_of_it = |item: &Item| item.kind == Kind::Constant && item.signature.ends_with(&was.path);
        let can_be_made = was.kind == Kind::Enum
            || !super::breaking::is_closed(was)
            || members().any(is_constant)
            || self.old.children(split(&was.path).0).any(is_of_it);
        can_be_made && members().any(|member| member.signature.contains(" PartialEq for "))
    }

    pub(super) fn report(&mut self, path: &str, was: &Item, is: &Item, findings: Vec<Finding>) {
        let findings = findings.into_iter().map(|(verdict, reason)| (verdict.min(ceiling(was)), reason));
        self.found.add_findings(change(path, Some(was), Some(is), false), findings.collect());
    }
}

fn safety(was: &Item, is: &Item) -> Option<Finding> {
    match [was, is].map(|item| item.facts.contains_key(UNSAFE) || item.signature.contains("static mut ")) {
        [false, true] if is.facts.contains_key(UNSAFE) => {
            Some((Verdict::Breaking, "is now unsafe to read".into()))
        }
        [true, false] if was.facts.contains_key(UNSAFE) => {
            Some((Verdict::Compatible, "is now safe to read".into()))
        }
        _ => None,
    }
}

/// Parameters are paired by their positions.
fn held_more_strictly(was: &Item, is: &Item) -> Vec<Finding> {
    let [old, new] = [was, is].map(|item| Signature::parse(&item.signature));
    let has = |item: &Item, key: &str, name: &str| {
        item.facts.get(key).is_some_and(|names| entries(names).any(|one| one == name))
    };
    let mut findings = Vec::new();
    for (before, after) in old.parameters().map(declared).zip(new.parameters().map(declared)) {
        if has(is, INVARIANT, after) && !has(was, INVARIANT, before) {
            findings.push((Verdict::Breaking, format!("is no longer covariant in `{after}`")));
        }
        if has(is, DROPS, after) && !has(was, DROPS, before) {
            findings.push((Verdict::Breaking, format!("now needs `{after}` when it is dropped")));
        }
    }
    findings
}

fn discriminants(old: &Facts, new: &Facts) -> Option<Finding> {
    let before = old.get(VALUES)?;
    let Some(after) = new.get(VALUES) else {
        return Some((Verdict::Breaking, "can no longer be cast to an integer".into()));
    };

    let now: BTreeMap<_, _> = entries(after).filter_map(|entry| entry.split_once(" = ")).collect();
    let mut verdict = Verdict::Undecided;
    let mut moved = Vec::new();
    for (name, was) in entries(before).filter_map(|entry| entry.split_once(" = ")) {
        let Some(&is) = now.get(name).filter(|&&is| is != was) else { continue };
        if [was, is].iter().all(|value| value.parse::<i128>().is_ok()) {
            verdict = Verdict::Breaking;
        }
        moved.push(format!("`{name}` from `{was}` to `{is}`"));
    }

    let rest = moved.split_off(MOST_NAMED.min(moved.len())).len();
    let more = if rest > 0 { format!(" and {rest} more") } else { String::new() };
    (!moved.is_empty()).then(|| (verdict, format!("has other discriminants: {}{more}", moved.join(", "))))
}

fn orders(old: &Facts, new: &Facts) -> Vec<Finding> {
    let mut findings = Vec::new();
    let layouts = named(new, LAYOUT);
    for (variant, was) in named(old, LAYOUT) {
        if layouts.get(variant).is_some_and(|is| entries(was).zip(entries(is)).any(|(was, is)| was != is)) {
            findings.push((
                Verdict::Breaking,
                format!("has the fields of `{variant}` at other places in memory"),
            ));
        }
    }

    if let Some((was, is)) = old.get(RANKED).zip(new.get(RANKED)) {
        let shared = |list, other| entries(list).filter(move |name| entries(other).any(|same| same == *name));
        if shared(was, is).ne(shared(is, was)) {
            findings.push((Verdict::Breaking, "derives `PartialOrd` in another order".into()));
        }
    }
    findings
}

/// `had` says whether a variant had a field before.
fn hidden_fields(old: &Facts, new: &Facts, had: impl Fn(&str, &str) -> bool) -> Vec<Finding> {
    let before = named(old, HIDDEN);
    let mut findings = Vec::new();
    for (variant, fields) in named(new, HIDDEN) {
        let was_hidden =
            |field: &&str| before.get(variant).is_some_and(|known| entries(known).any(|one| one == *field));
        let each = entries(fields).filter(|field| had(variant, field) && !was_hidden(field));
        findings.extend(
            each.map(|field| (Verdict::Breaking, format!("hides the field `{field}` of `{variant}`"))),
        );
    }
    findings
}
