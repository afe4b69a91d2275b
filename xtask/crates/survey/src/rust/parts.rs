//! Dispatchers that are split over several functions, each with a `match` for some of the operators.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::tables::Lead;
use crate::rank::{familiar, names_a_node};

/// The functions that call each function, which goes by its last name.
pub(super) type Callers = BTreeMap<String, BTreeSet<String>>;

/// Whether two `match` expressions are parts of one dispatcher, going by how their functions are called.
pub(super) fn belong_together(first: &Lead, second: &Lead, callers: &Callers) -> bool {
    let Some((first_name, second_name)) = function_name(first).zip(function_name(second)) else {
        return false;
    };
    let has_code = |lead: &Lead| lead.with_code * 2 > lead.names.len();
    if !is_part(first)
        || !is_part(second)
        || !has_code(first) && !has_code(second)
        || first.function == second.function
    {
        return false;
    }

    if falls_to(first, second) || falls_to(second, first) {
        return true;
    }

    // Either the methods of one trait, or functions that are tried in turn.
    let have_same_caller =
        callers.get(first_name).zip(callers.get(second_name)).is_some_and(|(left, right)| left == right);
    let are_neighbours = Path::new(&first.file).parent() == Path::new(&second.file).parent();
    first.rule.subject == second.rule.subject && have_same_caller && are_neighbours
}

/// Whether the last arm of a `match` calls the function that holds another.
pub(super) fn falls_to(lead: &Lead, other: &Lead) -> bool {
    lead.last_callee.is_some() && lead.last_callee.as_deref() == function_name(other)
}

/// Whether a `match` passes operators on to a function that tells them apart by the same value.
pub(super) fn routes_to(lead: &Lead, other: &Lead) -> bool {
    let is_called = function_name(other).is_some_and(|name| lead.callees.contains(name));
    is_called
        && lead.function != other.function
        && lead.rule.subject == other.rule.subject
        && is_part(lead)
        && is_part(other)
        && lead.with_code > 0
}

fn is_part(lead: &Lead) -> bool {
    lead.rule.kind == "match"
        && names_a_node(&lead.rule.subject)
        && familiar(&lead.names) * 2 > lead.names.len()
}

fn function_name(lead: &Lead) -> Option<&str> {
    lead.function.as_ref()?.rsplit("::").next()
}
