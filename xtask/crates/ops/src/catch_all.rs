//! Corrects the kinds of messages whose error is named like a limitation, in a project that raises it for any problem.

use std::collections::{BTreeMap, BTreeSet};

use crate::Kind;
use crate::draft::Draft;

/// An error that this many checks raise in the words of validation isn't reserved for limitations.
const MIN_VALIDATIONS: usize = 10;
/// Python's own error means a limitation unless its words say otherwise, however most of a project uses it.
const BUILT_IN_ERROR: &str = "NotImplementedError";

/// The reason why a message counts as a limitation, if that is only the name of its error.
#[derive(Debug, Clone)]
pub(crate) struct NamedError {
    pub(crate) name: String,
    /// The kind that the message's words suggest.
    pub(crate) kind_of_words: Option<Kind>,
}

/// The places that raise one error, by what their words suggest.
#[derive(Default)]
struct Checks<'d> {
    limitations: BTreeSet<(&'d str, usize)>,
    validations: BTreeSet<(&'d str, usize)>,
}

/// Lets the words decide for each message of such an error. If they suggest nothing and its condition is opaque, it
/// goes with the majority.
pub(crate) fn reclassify(drafts: &mut [Draft]) {
    let usual_kinds = usual_kinds(drafts);

    for finding in drafts.iter_mut().flat_map(|draft| &mut draft.findings) {
        if let Some(error) = finding.named_error.take()
            && let Some(&usual_kind) = usual_kinds.get(&error.name)
        {
            let message = &mut finding.traced.message;
            let is_exact =
                message.condition.as_ref().is_some_and(|when| when.any_of.iter().all(|case| !case.opaque));
            message.kind =
                error.kind_of_words.unwrap_or(if is_exact { Kind::Limitation } else { usual_kind });
        }
    }
}

/// The most frequent kind of each error that isn't reserved for limitations.
fn usual_kinds(drafts: &[Draft]) -> BTreeMap<String, Kind> {
    let mut by_error = BTreeMap::<&str, Checks<'_>>::new();
    for finding in drafts.iter().flat_map(|draft| &draft.findings) {
        let Some(error) = &finding.named_error else { continue };
        let checks = by_error.entry(&error.name).or_default();
        let place = (finding.traced.message.file.as_str(), finding.traced.message.line);

        match error.kind_of_words {
            Some(Kind::Limitation) => checks.limitations.insert(place),
            Some(Kind::Validation) => checks.validations.insert(place),
            _ => continue,
        };
    }

    let mut usual_kinds = BTreeMap::new();
    for (name, checks) in by_error {
        if checks.validations.len() >= MIN_VALIDATIONS {
            let mostly_validates =
                checks.validations.len() > checks.limitations.len() && name != BUILT_IN_ERROR;
            usual_kinds
                .insert(name.to_owned(), if mostly_validates { Kind::Validation } else { Kind::Limitation });
        }
    }
    usual_kinds
}
