//! Attributes that seem to register operators. No rule reads them, so the user is told.

use std::collections::{BTreeMap, BTreeSet};

use opsheet_base::Error;
use opsheet_base::text::count;
use opsheet_source::rust::{Tree, last_segment};

use crate::{MIN_NAMES, rank};

/// Returns a warning for each attribute that appears on several functions with operators' names.
pub(super) fn unread(tree: &Tree<'_>) -> Vec<Error> {
    let mut by_attribute = BTreeMap::new();
    for function in tree.functions(0).map(|id| &tree[id]) {
        for attribute in function.attrs {
            let path = last_segment(attribute.path());
            if rank::names_a_node(&path) && path != "target_feature" || path.contains("regist") {
                let name =
                    attribute.parse_args::<syn::LitStr>().map_or(function.name.clone(), |text| text.value());
                let (_, names) = by_attribute.entry(path).or_insert((function.place, BTreeSet::new()));
                names.insert(name);
            }
        }
    }

    by_attribute.retain(|_, (_, names)| rank::familiar(names) >= MIN_NAMES);
    let problems = by_attribute.into_iter().map(|(path, (place, names))| {
        let operators = count(names.len(), "operator");
        tree.error(
            place,
            format_args!("`#[{path}]` seems to register {operators}, and no rule reads a procedural macro"),
        )
        .help("declare them with `[[operator]]`")
    });
    problems.collect()
}
