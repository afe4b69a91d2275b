//! Recognises failures that an operator's code can reach, but that aren't about its node.

use std::path::Path;
use std::rc::Rc;

use opsheet_engine::{Failure, Formula, Term, Usage, outside_placeholders};
use rustc_hash::FxHashSet;

use super::Tracer;
use crate::read::Detail;

/// An operator's own function, and a helper of it.
const OWN_CALLS: usize = 2;

/// The folders of the operators, of their helpers and of their kernels. Any further one is a library's.
const OWN_FOLDERS: usize = 3;
/// Words that show that a choice between classes is about how the model gives a value.
const CONSTANCY_WORDS: [&str; 4] = ["const", "dynamic", "static", "symbolic"];

/// A shorter name, such as `to` or `axis`, appears in messages by chance.
const MIN_NAME_BYTES: usize = 5;

impl Tracer<'_> {
    /// Whether a failure isn't known to depend on the node, and checks constants or the runtime's own objects.
    pub(super) fn is_incidental(
        &mut self,
        failure: &Failure,
        usage: &FxHashSet<Usage>,
        operator: &str,
    ) -> bool {
        // A verdict would rather be unsure than accept a model on a guess.
        if failure.condition.must != Formula::FALSE || self.request.detail == Detail::Verdicts {
            return false;
        }
        if failure.is_on_constants && failure.condition.may == Formula::TRUE {
            return true;
        }
        if self.is_failed_downcast(failure) {
            return true;
        }
        failure.depth() > OWN_CALLS + usize::from(failure.is_in_arm)
            && (failure.arm_for.as_deref().is_some_and(|other| other != operator)
                || self.ends_choice_of_class(failure)
                || self.is_in_library(failure) && !names_attribute(failure, usage))
    }

    /// How many calls below the operator a failure is, unless it is seen to be about the node.
    pub(super) fn distance(&mut self, failure: &Failure, usage: &FxHashSet<Usage>) -> usize {
        if failure.condition.must != Formula::FALSE || self.request.detail == Detail::Verdicts {
            return 0;
        }

        let mut calls = failure.depth().saturating_sub(usize::from(failure.is_in_arm));
        if self.starts_in_library(failure) {
            calls += OWN_CALLS;
        }
        if calls <= OWN_CALLS {
            return 0;
        }

        let is_about_node = |term: &Term| {
            term.attribute().is_some() || matches!(term, Term::Rank(_) | Term::Extent(..) | Term::DataType(_))
        };
        let tests_node = self.engine.logic.terms(failure.condition.may).iter().any(is_about_node);
        if tests_node || names_attribute(failure, usage) { 0 } else { calls }
    }

    /// Whether a failure only demands that the lengths of a node's lists agree, which a valid node's do.
    pub(super) fn checks_lengths(&self, failure: &Failure) -> bool {
        if failure.condition.must != Formula::FALSE || self.request.detail == Detail::Verdicts {
            return false;
        }

        // A number in the message came from a constant, and lengths may differ where the format broadcasts.
        let words: String = outside_placeholders(&lowercase_words(failure)).collect();
        let states_limit = words.contains(|character: char| character.is_ascii_digit())
            || words.contains("broadcast")
            || words.contains("only ");
        !states_limit && failure.guard.is_some_and(|guard| self.language.compares_lengths(guard.site))
    }

    /// Whether a method that is only assumed to be run is a tensor's arithmetic for another operator, or is for training.
    pub(super) fn is_for_other_uses(&self, method: &str) -> bool {
        if self.request.detail == Detail::Verdicts || self.request.registry.schema.code.traits.is_some() {
            return false;
        }
        let is_for_training = method == "backward" && self.standard.is_some();
        let is_own =
            self.engine.operator().is_some_and(|operator| operator.name.eq_ignore_ascii_case(method));
        is_for_training || self.language.is_arithmetic(method) && !is_own
    }

    /// Whether a failure is in a method of another crate's object, which is only assumed to be run.
    fn starts_in_library(&mut self, failure: &Failure) -> bool {
        self.request.registry.schema.code.traits.is_none()
            && failure
                .callees()
                .next()
                .is_some_and(|first| self.language.definition(first).0.dependency.is_some())
    }

    /// Whether Rust code that was chosen by an operator's name finds an object of another type.
    fn is_failed_downcast(&mut self, failure: &Failure) -> bool {
        let Some(guard) = failure.guard else { return false };
        if !self.language.tests_downcast(guard.site) {
            return false;
        }

        let test = self.language.source(guard.site, guard.holds).to_lowercase();
        if !test.ends_with(" is none") && !test.contains(" is not some(") {
            return false;
        }

        // A cast of a tensor or a constant is about the model, and so is one whose message says what is accepted.
        let words = lowercase_words(failure);
        let is_about_model = CONSTANCY_WORDS.iter().chain(&["tensor"]).any(|word| test.contains(word))
            || ["only ", "not supported"].iter().any(|limit| words.contains(limit));
        !is_about_model
    }

    /// Whether a function converts objects of several Python classes, and fails for any other.
    fn ends_choice_of_class(&mut self, failure: &Failure) -> bool {
        let Some(test) = failure.condition.opaque else { return false };
        if !failure.message.ends_chain || test.holds {
            return false;
        }

        let words = lowercase_words(failure);
        !CONSTANCY_WORDS.iter().any(|word| words.contains(word))
            && self.language.source(test.site, true).starts_with("isinstance(")
    }

    /// Whether the way to a failure leads through so many folders that it ends in a library, such as a compiler.
    fn is_in_library(&mut self, failure: &Failure) -> bool {
        let mut folders = Vec::new();

        // The dispatcher comes before the operator's own code.
        for callee in failure.callees().skip(usize::from(failure.is_in_arm)) {
            let folder = self.folders.entry(callee).or_insert_with(|| {
                let (place, _) = self.language.definition(callee);
                Path::new(&place.file).with_file_name("").into()
            });
            if !folders.contains(folder) {
                folders.push(Rc::clone(folder));
            }
        }
        folders.len() > OWN_FOLDERS
    }
}

fn lowercase_words(failure: &Failure) -> String {
    failure.message.text.as_ref().map(|text| text.text.to_lowercase()).unwrap_or_default()
}

/// Whether a failure's message mentions an attribute that the operator reads.
fn names_attribute(failure: &Failure, usage: &FxHashSet<Usage>) -> bool {
    let Some(text) = &failure.message.text else { return false };
    let letters = |words: &str| words.to_lowercase().replace(['_', ' '], "");
    let text = letters(&text.text);

    usage.iter().any(|usage| match usage {
        Usage::ReadsAttribute(name) | Usage::ParsesAttribute(name) => {
            name.len() >= MIN_NAME_BYTES && text.contains(&letters(name))
        }
        _ => false,
    })
}
