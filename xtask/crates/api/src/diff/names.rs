//! Whether a path in one API names what another does in the other.

use crate::index::Index;
use crate::item::split;
use crate::prelude::is_everywhere;
use crate::signature::Node;
use crate::unnamed::is_unnamed;

/// Compares the words of an old signature with those of a new one.
pub(super) struct Same<'s, 'a> {
    pub(super) old: &'s Index<'a>,
    pub(super) new: &'s Index<'a>,
}

impl Same<'_, '_> {
    pub(super) fn nodes(&self, old: &[Node], new: &[Node]) -> bool {
        old.len() == new.len()
            && old.iter().zip(new).all(|pair| match pair {
                (Node::Word(before), Node::Word(after)) => before == after || self.paths(before, after),
                (Node::Group(a, before), Node::Group(b, after)) => a == b && self.nodes(before, after),
                _ => false,
            })
    }

    fn paths(&self, old: &str, new: &str) -> bool {
        // One of its old paths leads to it still, or one of its new ones did before.
        let leads = |from: &Index<'_>, start: &str, to: &Index<'_>, end: &str| {
            from.paths_of(start).any(|path| {
                to.home(path).is_some_and(|home| home.path == end)
                    || to.paths_of(end).any(|other| other == path)
            })
        };

        if leads(self.old, old, self.new, new) || leads(self.new, new, self.old, old) {
            return true;
        }
        let (old_module, name) = split(old);
        let (new_module, new_name) = split(new);

        // A type without a path has moved to another crate with what leads to it.
        if is_unnamed(old) && is_unnamed(new) && name == new_name && self.new.at(old).is_empty() {
            return true;
        }
        let is_listed = !self.old.at(old).is_empty() || !self.new.at(new).is_empty();

        // Crates export a type from the modules above its own, and a name that came through a glob has no path.
        let is_above = |outer: &str, inner: &str| match outer {
            "" => !is_listed && !is_everywhere(name),
            _ => match outer.strip_suffix("::_") {
                Some(crate_name) => inner.split("::").next() == Some(crate_name),
                None => !is_listed && inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with("::")),
            },
        };
        name == new_name && (is_above(old_module, new_module) || is_above(new_module, old_module))
    }
}
