//! Comparing what signatures don't show.

use std::collections::BTreeMap;

use super::traits::is_dyn;
use super::{Comparison, rules, share_namespace};
use crate::changes::{Finding, Verdict, ceiling, change};
use crate::facts::{
    COMPARES, DROPS, HIDDEN, INVARIANT, LAYOUT, NOT_DYN, PROCESSOR, RANKED, UNSAFE, UPDATABLE, VALUES,
    entries, named,
};
use crate::item::split;
use crate::signature::{Signature, declared, is_closed};
use crate::{Facts, Item, Kind};

/// How many names a reason lists.
const MOST_NAMED: usize = 3;

impl Comparison<'_> {
    /// Compares the facts of a crate, a macro or a static. A type's are compared with its members, once for all of its
    /// paths.
    pub(super) fn compare_facts(&mut self, path: &str, new_path: &str) {
        for old_item in self.old.meanings(path) {
            let Some(new_item) = self
                .new
                .meanings(new_path)
                .into_iter()
                .find(|new_item| share_namespace(old_item.kind, new_item.kind))
            else {
                continue;
            };
            let findings = match (old_item.kind, new_item.kind) {
                (Kind::Module, Kind::Module) if !path.contains("::") => {
                    self.compare_crates(old_item, new_item);
                    continue;
                }
                (Kind::Macro, Kind::Macro) => rules::compare(&old_item.facts, &new_item.facts),
                (Kind::Static, Kind::Static) => safety(old_item, new_item).into_iter().collect(),
                _ => continue,
            };
            self.report(path, old_item, new_item, findings);
        }
    }

    /// `seen` is the new type as callers name it, which may be an alias of `new_item`.
    pub(super) fn compare_type_facts(&mut self, path: &str, old_item: &Item, new_item: &Item, seen: &Item) {
        match old_item.kind {
            Kind::TypeAlias => return,
            Kind::Trait => {
                if new_item.facts.contains_key(NOT_DYN) && is_dyn(old_item, &self.old) {
                    let finding = (Verdict::Breaking, "can no longer be used as `dyn`".into());
                    self.report(path, old_item, new_item, vec![finding]);
                }
                return self.compare_processors(path, old_item, new_item);
            }
            _ => {}
        }

        let mut findings = self.compare_auto_traits(old_item, seen);
        let old = &old_item.facts;
        let new = &new_item.facts;
        findings.extend(discriminants(old, new));
        findings.extend(orders(old, new));
        findings.extend(stricter_parameters(old_item, seen));
        if new.contains_key(COMPARES) && !old.contains_key(COMPARES) && self.has_patterns(old_item) {
            findings.push((
                Verdict::Breaking,
                "no longer derives `PartialEq`, so its constants can't be used as patterns".into(),
            ));
        }

        findings.extend(hidden_fields(old, new, |variant, field| self.had_field(old_item, variant, field)));
        if old.contains_key(UPDATABLE) && !new.contains_key(UPDATABLE) && is_closed(new_item) {
            findings.push((Verdict::Breaking, "can no longer be built with `..base`".into()));
        }
        self.report(path, old_item, seen, findings);
    }

    /// Whether a variant of an old enum had a field, given by its name or position.
    fn had_field(&self, old_enum: &Item, variant: &str, field: &str) -> bool {
        let mut members = self.old.members(&old_enum.path);
        let Some(found) =
            members.find(|member| member.kind == Kind::Variant && split(&member.path).1 == variant)
        else {
            return false;
        };
        field.parse::<usize>().is_ok() || found.signature.contains(&format!(" {field}: "))
    }

    /// Callers of a trait's method vouch for what it needs of the processor, and implementations rely on that.
    fn compare_processors(&mut self, path: &str, old_item: &Item, new_item: &Item) {
        let old = named(&old_item.facts, PROCESSOR);
        let new = named(&new_item.facts, PROCESSOR);
        let mut findings = Vec::new();
        for name in self.old.members(&old_item.path).map(|member| split(&member.path).1) {
            if old.get(name) != new.get(name)
                && self.new.members(&new_item.path).any(|member| split(&member.path).1 == name)
            {
                findings.push((Verdict::Breaking, format!("has other target features for `{name}`")));
            }
        }
        self.report(path, old_item, new_item, findings);
    }

    /// Whether an old type derived `PartialEq`, and others could have constants of it.
    fn has_patterns(&self, old_item: &Item) -> bool {
        let members = || self.old.members(&old_item.path);
        let is_constant =
            |member: &Item| member.kind == Kind::AssociatedConstant || member.signature.contains("const fn ");
        let has_this_type =
            |item: &Item| item.kind == Kind::Constant && item.signature.ends_with(&old_item.path);
        let can_be_built = old_item.kind == Kind::Enum
            || !is_closed(old_item)
            || members().any(is_constant)
            || self.old.children(split(&old_item.path).0).any(has_this_type);
        can_be_built && members().any(|member| member.signature.contains(" PartialEq for "))
    }

    pub(super) fn report(&mut self, path: &str, old_item: &Item, new_item: &Item, findings: Vec<Finding>) {
        let findings = findings.into_iter().map(|(verdict, reason)| (verdict.min(ceiling(old_item)), reason));
        self.found.add_findings(change(path, Some(old_item), Some(new_item), false), findings.collect());
    }
}

fn safety(old_item: &Item, new_item: &Item) -> Option<Finding> {
    match [old_item, new_item]
        .map(|item| item.facts.contains_key(UNSAFE) || item.signature.contains("static mut "))
    {
        [false, true] if new_item.facts.contains_key(UNSAFE) => {
            Some((Verdict::Breaking, "is now unsafe to read".into()))
        }
        [true, false] if old_item.facts.contains_key(UNSAFE) => {
            Some((Verdict::Compatible, "is now safe to read".into()))
        }
        _ => None,
    }
}

/// Finds the parameters that became invariant or are now needed on drop. They are paired by position.
fn stricter_parameters(old_item: &Item, new_item: &Item) -> Vec<Finding> {
    let old = Signature::parse(&old_item.signature);
    let new = Signature::parse(&new_item.signature);
    let has = |item: &Item, key: &str, name: &str| {
        item.facts.get(key).is_some_and(|names| entries(names).any(|listed| listed == name))
    };

    let mut findings = Vec::new();
    for (before, after) in old.parameters().map(declared).zip(new.parameters().map(declared)) {
        if has(new_item, INVARIANT, after) && !has(old_item, INVARIANT, before) {
            findings.push((Verdict::Breaking, format!("is no longer covariant in `{after}`")));
        }
        if has(new_item, DROPS, after) && !has(old_item, DROPS, before) {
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

    let new_values: BTreeMap<_, _> = entries(after).filter_map(|entry| entry.split_once(" = ")).collect();
    let mut verdict = Verdict::Undecided;
    let mut moved = Vec::new();
    for (name, old_value) in entries(before).filter_map(|entry| entry.split_once(" = ")) {
        let Some(&new_value) = new_values.get(name) else { continue };
        if new_value == old_value {
            continue;
        }
        if [old_value, new_value].iter().all(|value| value.parse::<i128>().is_ok()) {
            verdict = Verdict::Breaking;
        }
        moved.push(format!("`{name}` from `{old_value}` to `{new_value}`"));
    }

    if moved.is_empty() {
        return None;
    }

    let rest = moved.split_off(MOST_NAMED.min(moved.len())).len();
    let more = if rest > 0 { format!(" and {rest} more") } else { String::new() };
    Some((verdict, format!("has other discriminants: {}{more}", moved.join(", "))))
}

fn orders(old: &Facts, new: &Facts) -> Vec<Finding> {
    let mut findings = Vec::new();
    let layouts = named(new, LAYOUT);
    for (variant, before) in named(old, LAYOUT) {
        if layouts
            .get(variant)
            .is_some_and(|after| entries(before).zip(entries(after)).any(|(before, after)| before != after))
        {
            findings.push((
                Verdict::Breaking,
                format!("has the fields of `{variant}` at other places in memory"),
            ));
        }
    }

    if let Some((before, after)) = old.get(RANKED).zip(new.get(RANKED)) {
        let shared = |list, other| entries(list).filter(move |name| entries(other).any(|same| same == *name));
        if shared(before, after).ne(shared(after, before)) {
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
            |field: &&str| before.get(variant).is_some_and(|known| entries(known).any(|name| name == *field));
        let newly_hidden = entries(fields).filter(|field| had(variant, field) && !was_hidden(field));
        findings.extend(
            newly_hidden
                .map(|field| (Verdict::Breaking, format!("hides the field `{field}` of `{variant}`"))),
        );
    }
    findings
}
