//! Recognises failures that an operator's code can reach, but that aren't about its node.

use std::path::Path;
use std::rc::Rc;

use opsheet_engine::{Failure, Formula};

use super::Tracer;

/// An operator's own function, and a helper of it. The checks of what only helpers call are less likely to be about the node.
const OWN_LAYERS: usize = 2;

impl Tracer<'_> {
    /// Whether a failure isn't known to depend on the node, and checks constants or the runtime's own objects.
    pub(super) fn is_incidental(&mut self, failure: &Failure) -> bool {
        if failure.condition.must != Formula::FALSE {
            return false;
        }
        if failure.is_on_constants {
            return true;
        }
        failure.depth() > OWN_LAYERS
            && (self.ends_choice_of_class(failure)
                || self.is_in_library(failure) && !self.names_its_attribute(failure))
    }

    /// Whether a function converts objects of several Python classes, and fails for any other.
    fn ends_choice_of_class(&mut self, failure: &Failure) -> bool {
        match failure.condition.opaque {
            Some(test) if failure.message.ends_chain && !test.holds => {
                self.language.source(test.site, true).starts_with("isinstance(")
            }
            _ => false,
        }
    }

    /// Whether the way to a failure leads through the helpers' folder to a further one, such as a compiler's.
    fn is_in_library(&mut self, failure: &Failure) -> bool {
        let mut folders = Vec::new();
        for step in std::iter::successors(failure.path.as_ref(), |step| step.next.as_ref()) {
            let folder = self.folders.entry(step.function).or_insert_with(|| {
                let (place, _) = self.language.definition(step.function);
                Path::new(&place.file).with_file_name("").into()
            });
            if !folders.contains(folder) {
                folders.push(Rc::clone(folder));
            }
        }
        folders.len() > OWN_LAYERS
    }

    /// Whether a failure's message mentions an attribute that leads to it.
    fn names_its_attribute(&mut self, failure: &Failure) -> bool {
        let Some(text) = &failure.message.text else { return false };
        let letters = |words: &str| words.to_lowercase().replace(['_', ' '], "");
        let text = letters(&text.text);

        let terms = self.engine.logic.terms(failure.condition.may);
        terms.iter().filter_map(|term| term.attribute()).any(|name| text.contains(&letters(name)))
    }
}
