//! Whether the result of an `async fn`, or a returned `impl Trait`, keeps its auto traits.

use std::collections::BTreeSet;

use super::Comparison;
use crate::changes::Verdict;
use crate::facts::{AUTO_TRAITS, BODY, NEVER, OF_RESULT, of_result};
use crate::{Item, Kind};

impl Comparison<'_> {
    /// Compares the results of a function, or of the methods in an `impl` of a trait.
    pub(super) fn compare_results(&mut self, path: &str, old_item: &Item, new_item: &Item) {
        let keys = new_item.facts.keys().filter_map(|key| key.split_once(OF_RESULT));
        let functions: BTreeSet<_> = keys.map(|(_, function)| function).collect();

        for function in functions {
            let old_result = result(old_item, function);
            let new_result = result(new_item, function);
            let mut findings = self.compare_auto_traits(&old_result, &new_result);
            findings.retain(|(verdict, _)| *verdict != Verdict::Compatible);

            let body = of_result(BODY, function);
            if findings.is_empty()
                && old_result.facts.get("Send").is_none_or(|value| value != NEVER)
                && new_item.facts.get(&body).is_some_and(|digest| old_item.facts.get(&body) != Some(digest))
            {
                let reason =
                    "may no longer be `Send`, since the body has changed and uses something that isn't";
                findings.push((Verdict::Undecided, reason.to_owned()));
            }

            let subject =
                if new_item.kind == Kind::Impl { format!(" from `{function}`") } else { String::new() };
            // The old result may have lacked the trait too, for a reason that its body doesn't show.
            let findings = findings
                .into_iter()
                .map(|(_, reason)| (Verdict::Undecided, format!("returns a value{subject} that {reason}")));
            self.report(path, old_item, new_item, findings.collect());
        }
    }
}

/// A function's result as a type with the same auto traits.
fn result(item: &Item, function: &str) -> Item {
    let mut result = Item::new(item.path.clone(), Kind::Struct, String::new());
    for name in AUTO_TRAITS {
        if let Some(value) = item.facts.get(&of_result(name, function)) {
            result.facts.insert(name.to_owned(), value.clone());
        }
    }
    result
}
