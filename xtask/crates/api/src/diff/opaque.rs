//! Whether the result of an `async fn`, or a returned `impl Trait`, keeps its auto traits.

use std::collections::{BTreeMap, BTreeSet};

use super::Comparison;
use super::auto::{is_never, shown_subject};
use crate::changes::{Finding, Verdict};
use crate::facts::{AUTO_TRAITS, AWAITED, BODY, OF_RESULT, of_result};
use crate::{Item, Kind};

impl Comparison<'_> {
    /// Compares the results of a function, or of the methods in an `impl` of a trait.
    pub(super) fn compare_results(&mut self, path: &str, old_item: &Item, new_item: &Item) {
        let keys = new_item.facts.keys().filter_map(|key| key.split_once(OF_RESULT));
        let functions: BTreeSet<_> = keys.map(|(_, function)| function).collect();

        for function in functions {
            let findings = self.compare_result(old_item, new_item, function);
            self.report(path, old_item, new_item, findings);
        }
    }

    /// A loss is never sure, since the old result may have lacked the trait for a reason that its body doesn't show.
    fn compare_result(&mut self, old_item: &Item, new_item: &Item, function: &str) -> Vec<Finding> {
        let old_result = result(old_item, function);
        let new_result = result(new_item, function);
        let body = of_result(BODY, function);
        let has_other_code = old_item.facts.get(&body) != new_item.facts.get(&body);

        let mut traits_by_cause = BTreeMap::<_, Vec<_>>::new();
        for name in AUTO_TRAITS.into_iter().filter(|name| !is_never(&old_result, name)) {
            let mut cause = self.outcome(&old_result, &new_result, name).map(|(_, _, cause)| cause);
            // The digest is kept for the traits that spawning and polling need.
            if cause.is_none() && has_other_code && name != "Sync" {
                cause = self.cause_in_code(&new_result, name);
            }
            if let Some(cause) = cause {
                traits_by_cause.entry(cause).or_default().push(format!("`{name}`"));
            }
        }

        let origin = if new_item.kind == Kind::Impl { format!(" from `{function}`") } else { String::new() };
        let findings = traits_by_cause.into_iter().map(|(cause, names)| {
            (
                Verdict::Undecided,
                format!("returns a value{origin} that may no longer be {}{cause}", names.join(" or ")),
            )
        });
        findings.collect()
    }

    /// Why changed code may make a result lose a trait. A future that it awaited before was held before too.
    fn cause_in_code(&mut self, result: &Item, name: &str) -> Option<String> {
        let subject = self.doubts(result, name).into_iter().find(|subject| !subject.ends_with(AWAITED))?;
        Some(format!(", since its code has changed and could hold `{}`", shown_subject(&subject)))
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
