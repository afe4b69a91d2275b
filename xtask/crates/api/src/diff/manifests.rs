//! Comparing what belongs to a whole crate: its features, its public dependencies and its symbols.

use super::aliases::{BUDGET, spell_out};
use super::names::Same;
use super::{Change, Comparison, Verdict, change};
use crate::facts::{CALLS, CAPTURES, CONSTANT, DEPENDENCY, FEATURE, NO_STD, SYMBOL, entries, named};
use crate::index::crate_of;
use crate::item::split;
use crate::signature::Signature;
use crate::{Item, Kind};

impl Comparison<'_> {
    /// Takes the root modules of a crate.
    pub(super) fn compare_crates(&mut self, was: &Item, is: &Item) {
        self.compare_names(was, is, FEATURE, Kind::Feature);
        self.compare_names(was, is, SYMBOL, Kind::Symbol);
        self.compare_features(was, is);
        self.compare_symbols(was, is);
        self.compare_dependencies(was, is);
        self.compare_calls(was, is);
        self.compare_constants(was, is);
        if was.facts.contains_key(NO_STD) && !is.facts.contains_key(NO_STD) {
            self.report(&is.path, was, is, vec![(Verdict::Breaking, "is no longer `no_std`".into())]);
        }
        if is.facts.contains_key(CAPTURES) && !was.facts.contains_key(CAPTURES) {
            self.report_captures(&is.path);
        }
    }

    /// The functions whose `impl Trait` borrows an input since the edition changed. In a trait it always did.
    fn report_captures(&mut self, of_crate: &str) {
        for is in self
            .new
            .functions()
            .filter(|item| crate_of(&item.path) == of_crate && item.signature.contains("pub "))
        {
            let Some((inputs, output)) = is.signature.split_once(") -> ") else { continue };
            let Some((_, bounds)) = output.split_once("impl ") else { continue };
            let was = self
                .old
                .at(&is.path)
                .iter()
                .copied()
                .chain(self.old.members(split(&is.path).0))
                .find(|was| was.path == is.path);
            if let Some(was) = was.filter(|_| {
                inputs.contains(['&', '\'']) && !bounds.contains("use<") && !bounds.contains("+ '")
            }) {
                self.report(
                    &is.path,
                    was,
                    is,
                    vec![(
                        Verdict::Breaking,
                        "now borrows its inputs for what it returns, unless it says `use<>`".into(),
                    )],
                );
            }
        }
    }

    fn compare_features(&mut self, was: &Item, is: &Item) {
        let [old, new] = [was, is].map(|root| named(&root.facts, FEATURE));
        for (name, before) in old {
            // Without a list of defaults there are none.
            let Some(after) = new.get(name).copied().or((name == "default").then_some("")) else { continue };
            let lost = entries(before)
                .filter(|on| new.contains_key(on) && !entries(after).any(|still| still == *on));
            let findings = lost.map(|on| (Verdict::Breaking, format!("no longer turns `{on}` on"))).collect();
            self.found.add_findings(part(&was.path, FEATURE, name, Kind::Feature), findings);
        }
    }

    fn compare_symbols(&mut self, was: &Item, is: &Item) {
        let new = named(&is.facts, SYMBOL);
        for (name, before) in named(&was.facts, SYMBOL) {
            let Some(after) = new.get(name) else { continue };
            let [old, new] = [(before, &self.old), (after, &self.new)].map(|(text, index)| {
                let mut nodes = Signature::parse(text).nodes;
                spell_out(&mut nodes, index, &mut { BUDGET });
                nodes
            });
            let asks_more =
                after.split_inclusive("] ").any(|mark| mark.starts_with("#[") && !before.contains(mark));
            if asks_more || !(Same { old: &self.old, new: &self.new }).nodes(&old, &new) {
                let finding = (Verdict::Breaking, format!("is now `{after}`, not `{before}`"));
                self.found.add_findings(part(&was.path, SYMBOL, name, Kind::Symbol), vec![finding]);
            }
        }
    }

    fn compare_dependencies(&mut self, was: &Item, is: &Item) {
        let new = named(&is.facts, DEPENDENCY);
        for (name, before) in named(&was.facts, DEPENDENCY) {
            let Some(after) = new.get(name).filter(|after| **after != before) else { continue };
            let is_range = |versions: &str| versions.contains(['<', '>']);
            let verdict =
                if is_range(before) || is_range(after) { Verdict::Undecided } else { Verdict::Breaking };
            let reason = format!("goes from `{before}` to `{after}`, and its items are part of the API");
            self.found
                .add_findings(part(&was.path, DEPENDENCY, name, Kind::Dependency), vec![(verdict, reason)]);
        }
    }

    fn compare_constants(&mut self, was: &Item, is: &Item) {
        let new = named(&is.facts, CONSTANT);
        for (name, before) in named(&was.facts, CONSTANT) {
            if let Some(after) = new.get(name).filter(|after| **after != before) {
                let finding =
                    (Verdict::Undecided, format!("is now `{after}`, not `{before}`, and types depend on it"));
                self.found.add_findings(part(&was.path, CONSTANT, name, Kind::Constant), vec![finding]);
            }
        }
    }

    fn compare_calls(&mut self, was: &Item, is: &Item) {
        let new = named(&is.facts, CALLS);
        for (name, before) in named(&was.facts, CALLS) {
            let after = new.get(name).copied().unwrap_or_default();
            if entries(before).any(|digest| !entries(after).any(|still| still == digest)) {
                let reason = "have changed, and only `--expand` shows what they make".to_owned();
                self.found.add_findings(
                    part(&was.path, CALLS, name, Kind::Macro),
                    vec![(Verdict::Undecided, reason)],
                );
            }
        }
    }

    fn compare_names(&mut self, was: &Item, is: &Item, key: &str, kind: Kind) {
        let [old, new] = [was, is].map(|root| named(&root.facts, key));
        // Cargo takes `default` whether it is written or not.
        let is_named = |name: &&&str| kind != Kind::Feature || **name != "default";
        for name in old.keys().filter(is_named).filter(|name| !new.contains_key(*name)) {
            self.found.removed.push(Change { new: None, breaking: true, ..part(&was.path, key, name, kind) });
        }
        for name in new.keys().filter(is_named).filter(|name| !old.contains_key(*name)) {
            self.found.added.push(Change { old: None, ..part(&was.path, key, name, kind) });
        }
    }
}

/// A change whose path is like `demo::<feature cuda>`.
fn part(of_crate: &str, key: &str, name: &str, kind: Kind) -> Change {
    let item = Item::new(format!("{of_crate}::<{key} {name}>"), kind, format!("{key} {name}"));
    change(&item.path, Some(&item), Some(&item), false)
}
