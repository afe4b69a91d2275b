//! Which traits are called through trait objects. The text is searched, since most of it is never parsed.

use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

use super::nodes::last_segment;
use super::scan::is_name_character;

/// The names of the traits whose methods a trait object can call.
#[derive(Default)]
pub(super) struct DynamicTraits {
    names: FxHashSet<String>,
    /// The supertraits of each trait that isn't among the names so far.
    supertraits: FxHashMap<String, Vec<String>>,
}

impl DynamicTraits {
    pub(super) fn contains(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// Adds a trait that follows a `dyn`, and with it its supertraits.
    pub(super) fn add(&mut self, name: &str) {
        let mut waiting = vec![name.to_owned()];
        while let Some(name) = waiting.pop() {
            waiting.extend(self.supertraits.remove(&name).unwrap_or_default());
            self.names.insert(name);
        }
    }

    pub(super) fn note_definition(&mut self, item: &syn::ItemTrait) {
        let name = item.ident.to_string();
        for bound in &item.supertraits {
            let syn::TypeParamBound::Trait(bound) = bound else { continue };
            let supertrait = last_segment(&bound.path);
            if self.contains(&name) {
                self.add(&supertrait);
            } else {
                self.supertraits.entry(name.clone()).or_default().push(supertrait);
            }
        }
    }
}

/// The last name of each path that follows a `dyn`.
pub(super) fn names(text: &str) -> impl Iterator<Item = &str> {
    memmem::find_iter(text.as_bytes(), "dyn ").filter_map(|start| {
        let rest = text[start + "dyn ".len()..].trim_start();
        let path =
            rest.split(|character| !is_name_character(character) && !":$".contains(character)).next()?;
        path.rsplit("::").next()
    })
}
