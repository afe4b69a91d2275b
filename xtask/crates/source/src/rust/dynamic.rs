//! Which traits are called through trait objects. The text is searched, since most of it is never parsed.

use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

use super::nodes::last_segment;
use super::scan::is_name_character;

/// The names of the traits whose methods a trait object can call.
#[derive(Default)]
pub(super) struct DynamicTraits {
    names: FxHashSet<String>,
    /// For each trait that isn't among the names so far, those that a call of it can reach, such as its supertraits.
    reached: FxHashMap<String, Vec<String>>,
}

impl DynamicTraits {
    /// Notes that in `impl<T: Op> Erased for T`, a call of `Erased` leads to one of `Op`.
    pub(super) fn note_impl(&mut self, item: &syn::ItemImpl) {
        let (Some((outer, _)), syn::Type::Path(target)) = (&item.trait_, &*item.self_ty) else { return };
        for parameter in
            item.generics.type_params().filter(|parameter| target.path.is_ident(&parameter.ident))
        {
            self.link(&last_segment(outer), parameter.bounds.iter());
        }
    }

    pub(super) fn contains(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// Adds a trait that follows a `dyn`, and those that it reaches.
    pub(super) fn add(&mut self, name: &str) {
        let mut waiting = vec![name.to_owned()];
        while let Some(name) = waiting.pop() {
            waiting.extend(self.reached.remove(&name).unwrap_or_default());
            self.names.insert(name);
        }
    }

    /// Notes a trait's supertraits, and whether a macro such as `enum_dispatch` calls its methods.
    pub(super) fn note_definition(&mut self, item: &syn::ItemTrait) {
        let name = item.ident.to_string();
        if item.attrs.iter().any(|attr| last_segment(attr.path()).ends_with("dispatch")) {
            self.add(&name);
        }

        self.link(&name, item.supertraits.iter());
    }

    fn link<'b>(&mut self, outer: &str, bounds: impl Iterator<Item = &'b syn::TypeParamBound>) {
        for bound in bounds {
            let syn::TypeParamBound::Trait(bound) = bound else { continue };
            let inner = last_segment(&bound.path);
            if self.contains(outer) {
                self.add(&inner);
            } else {
                self.reached.entry(outer.to_owned()).or_default().push(inner);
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
