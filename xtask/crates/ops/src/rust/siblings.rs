//! Finds the other crates of a runtime, into which its operators' calls are followed.

use std::collections::{BTreeSet, VecDeque};

use opsheet_base::Result;
use opsheet_source::cargo::{Package, Resolver};
use opsheet_source::rust::Sibling;

use crate::registry::{Registry, Wildcard};

/// The dependencies that the registry's `siblings` name, or else those that have a path, with theirs in turn.
pub(crate) fn siblings(
    registry: &Registry,
    package: &Package,
    outer: Option<&Resolver>,
) -> Result<Vec<Sibling>> {
    let listed = registry.schema.source.siblings.as_ref();
    let is_wanted = |key: &str, has_path: bool| match listed {
        Some(globs) => Wildcard::any(globs.get_ref(), key),
        // One that has a registry of its own is read with that.
        None => has_path && registry.schema.dependency.iter().all(|entry| entry.get_ref().package != key),
    };

    let mut new_resolver = None;
    let mut found = Vec::new();
    let mut keys = BTreeSet::new();
    let mut waiting = VecDeque::from([package.clone()]);
    while let Some(caller) = waiting.pop_front() {
        for (key, has_path) in caller.called_crates() {
            if !is_wanted(key, has_path) || !keys.insert(key.to_owned()) {
                continue;
            }
            let resolver = match outer.or(new_resolver.as_ref()) {
                Some(resolver) => resolver,
                None => new_resolver.insert(Resolver::new(package)?),
            };

            let sibling = resolver.find(&caller, key).and_then(|folder| Package::find(&folder, None));
            let sibling = sibling.map_err(|error| {
                error.help(
                    "check it out if it is a submodule, or else list the others as `siblings` in `[source]`",
                )
            })?;
            if let Some(library) = sibling.library()
                && !library.is_proc_macro
            {
                found.push(Sibling { name: key.replace('-', "_"), root: library.root });
                waiting.push_back(sibling);
            }
        }
    }

    let Some(listed) = listed else { return Ok(found) };
    if registry.schema.code.optional {
        return Ok(found);
    }
    match listed.get_ref().iter().find(|glob| !keys.iter().any(|key| glob.matches(key))) {
        Some(glob) => Err(registry
            .file
            .error(listed, format_args!("the crate has no dependency `{}`", glob.text()))
            .suggest(glob.text(), package.called_crates().into_iter().map(|(key, _)| key))),
        None => Ok(found),
    }
}
