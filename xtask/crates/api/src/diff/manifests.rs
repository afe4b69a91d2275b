//! Comparing what belongs to a whole crate: its features, its public dependencies and its symbols.

use super::Comparison;
use super::aliases::{Budget, spell_out};
use super::names::Same;
use crate::changes::{Verdict, change};
use crate::facts::{CALLS, CAPTURES, CONSTANT, DEPENDENCY, FEATURE, NO_STD, SYMBOL, entries, named};
use crate::item::{crate_of, split};
use crate::signature::Signature;
use crate::{Change, Item, Kind};

impl Comparison<'_> {
    /// Compares the facts of a crate, which its root module holds.
    pub(super) fn compare_crates(&mut self, old_root: &Item, new_root: &Item) {
        self.compare_names(old_root, new_root, FEATURE, Kind::Feature);
        self.compare_names(old_root, new_root, SYMBOL, Kind::Symbol);
        self.compare_features(old_root, new_root);
        self.compare_symbols(old_root, new_root);
        self.compare_dependencies(old_root, new_root);
        self.compare_calls(old_root, new_root);
        self.compare_constants(old_root, new_root);
        if old_root.facts.contains_key(NO_STD) && !new_root.facts.contains_key(NO_STD) {
            self.report(
                &new_root.path,
                old_root,
                new_root,
                vec![(Verdict::Breaking, "is no longer `no_std`".into())],
            );
        }

        if new_root.facts.contains_key(CAPTURES) && !old_root.facts.contains_key(CAPTURES) {
            self.report_captures(&new_root.path);
        }
    }

    /// Reports the functions whose `impl Trait` borrows an input since the edition changed. In a trait it always did.
    fn report_captures(&mut self, of_crate: &str) {
        for new in self.new.functions() {
            if crate_of(&new.path) != of_crate || !new.signature.contains("pub ") {
                continue;
            }
            let Some((inputs, output)) = new.signature.split_once(") -> ") else { continue };
            let Some((_, bounds)) = output.split_once("impl ") else { continue };
            if !inputs.contains(['&', '\'']) || bounds.contains("use<") || bounds.contains("+ '") {
                continue;
            }

            let candidates = self.old.at(&new.path).iter().copied();
            let old = candidates.chain(self.old.members(split(&new.path).0)).find(|old| old.path == new.path);
            if let Some(old) = old {
                let reason = "now borrows its inputs for what it returns, unless it says `use<>`";
                self.report(&new.path, old, new, vec![(Verdict::Breaking, reason.into())]);
            }
        }
    }

    fn compare_features(&mut self, old_root: &Item, new_root: &Item) {
        let old = named(&old_root.facts, FEATURE);
        let new = named(&new_root.facts, FEATURE);
        for (name, before) in old {
            // Without a list of defaults there are none.
            let after = match new.get(name) {
                Some(&after) => after,
                None if name == "default" => "",
                None => continue,
            };
            let lost = entries(before)
                .filter(|on| new.contains_key(on) && !entries(after).any(|still| still == *on));
            let findings = lost.map(|on| (Verdict::Breaking, format!("no longer turns `{on}` on"))).collect();
            self.found.add_findings(part(&old_root.path, FEATURE, name, Kind::Feature), findings);
        }
    }

    fn compare_symbols(&mut self, old_root: &Item, new_root: &Item) {
        let new = named(&new_root.facts, SYMBOL);
        for (name, before) in named(&old_root.facts, SYMBOL) {
            let Some(after) = new.get(name) else { continue };
            let [old, new] = [(before, &self.old), (after, &self.new)].map(|(text, index)| {
                let mut nodes = Signature::parse(text).nodes;
                spell_out(&mut nodes, index, &mut Budget::new());
                nodes
            });
            let asks_more =
                after.split_inclusive("] ").any(|mark| mark.starts_with("#[") && !before.contains(mark));
            if asks_more || !(Same { old: &self.old, new: &self.new }).nodes(&old, &new) {
                let finding = (Verdict::Breaking, format!("is now `{after}`, not `{before}`"));
                self.found.add_findings(part(&old_root.path, SYMBOL, name, Kind::Symbol), vec![finding]);
            }
        }
    }

    fn compare_dependencies(&mut self, old_root: &Item, new_root: &Item) {
        let new = named(&new_root.facts, DEPENDENCY);
        for (name, before) in named(&old_root.facts, DEPENDENCY) {
            let Some(&after) = new.get(name) else { continue };
            if after == before {
                continue;
            }

            let is_range = |versions: &str| versions.contains(['<', '>']);
            let verdict =
                if is_range(before) || is_range(after) { Verdict::Undecided } else { Verdict::Breaking };
            let reason = format!("goes from `{before}` to `{after}`, and its items are part of the API");
            self.found.add_findings(
                part(&old_root.path, DEPENDENCY, name, Kind::Dependency),
                vec![(verdict, reason)],
            );
        }
    }

    fn compare_constants(&mut self, old_root: &Item, new_root: &Item) {
        let new = named(&new_root.facts, CONSTANT);
        for (name, before) in named(&old_root.facts, CONSTANT) {
            if let Some(&after) = new.get(name)
                && after != before
            {
                let finding =
                    (Verdict::Undecided, format!("is now `{after}`, not `{before}`, and types depend on it"));
                self.found.add_findings(part(&old_root.path, CONSTANT, name, Kind::Constant), vec![finding]);
            }
        }
    }

    fn compare_calls(&mut self, old_root: &Item, new_root: &Item) {
        let new = named(&new_root.facts, CALLS);
        for (name, before) in named(&old_root.facts, CALLS) {
            let after = new.get(name).copied().unwrap_or_default();
            if entries(before).any(|digest| !entries(after).any(|still| still == digest)) {
                let reason = "have changed, and only `--expand` shows what they make".to_owned();
                self.found.add_findings(
                    part(&old_root.path, CALLS, name, Kind::Macro),
                    vec![(Verdict::Undecided, reason)],
                );
            }
        }
    }

    fn compare_names(&mut self, old_root: &Item, new_root: &Item, key: &str, kind: Kind) {
        let old = named(&old_root.facts, key);
        let new = named(&new_root.facts, key);
        // Cargo takes `default` whether it is written or not.
        let is_named = |name: &&&str| kind != Kind::Feature || **name != "default";
        for name in old.keys().filter(is_named).filter(|name| !new.contains_key(*name)) {
            self.found.removed.push(Change {
                new: None,
                breaking: true,
                ..part(&old_root.path, key, name, kind)
            });
        }

        for name in new.keys().filter(is_named).filter(|name| !old.contains_key(*name)) {
            self.found.added.push(Change { old: None, ..part(&old_root.path, key, name, kind) });
        }
    }
}

/// Describes a change to a part of a crate that isn't an item. Its path is like `demo::<feature cuda>`.
fn part(of_crate: &str, key: &str, name: &str, kind: Kind) -> Change {
    let item = Item::new(format!("{of_crate}::<{key} {name}>"), kind, format!("{key} {name}"));
    change(&item.path, Some(&item), Some(&item), false)
}
