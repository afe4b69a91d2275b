//! Explains why a rule found no operator.

use opsheet_base::Error;
use opsheet_source::rust::Place;

use crate::registry::{RuleKind, Wildcard};
use crate::rust::frontend::Rust;

/// The error for a rule that found no operator, with the likeliest reason.
pub(super) fn matches_nothing(
    rust: &Rust<'_, '_>,
    position: usize,
    largest_match: Option<(usize, String, Place)>,
) -> Error {
    let registry = rust.request.registry;
    let entry = &registry.schema.rule[position];
    let rule = entry.get_ref();
    let error = |found: &str| {
        let error =
            registry.file.error(entry, format_args!("this rule matches nothing: the crate has {found}"));
        error.help("correct the rule, or set `optional = true` if some releases lack this")
    };

    let files: Vec<_> = rust.tree.files().map(|id| rust.tree[id].name.as_str()).collect();
    if let Some(wanted) = rule.file.first()
        && !files.iter().any(|name| Wildcard::any(&rule.file, name))
    {
        let error = error(&format!("no module in `{}`", wanted.text()));
        return match files.iter().find(|name| name.ends_with(wanted.text())) {
            Some(name) => error.help(format_args!("did you mean `{name}`?")),
            None => error.suggest(wanted.text(), files),
        };
    }

    let functions: Vec<_> = rust.tree.functions(0).map(|id| rust.tree.function_path(id)).collect();
    let has_function = functions.iter().any(|path| rule.function.iter().any(|pattern| pattern.ends(path)));
    if let Some(wanted) = rule.function.first()
        && !has_function
    {
        let names = functions.iter().filter_map(|path| path.last().map(String::as_str));
        return error(&format!("no function `{wanted}`")).suggest(&wanted.to_string(), names);
    }

    let sought = match rule.kinds().next() {
        Some(RuleKind::Match(on)) => format!("no `match` on `{on}` with named arms"),
        Some(RuleKind::Call(pattern)) => format!("no call of `{pattern}`"),
        Some(RuleKind::Macro(name)) => format!("no call of `{name}!`"),
        Some(RuleKind::List(name)) => format!("no macro call, constant or call `{name}` with a list"),
        _ => "nothing".to_owned(),
    };

    let scope = if rule.file.is_empty() && rule.function.is_empty() { "" } else { " where the rule looks" };
    let error = error(&format!("{sought}{scope}"));
    match largest_match {
        Some((arms, on, place)) if rule.r#match.is_some() => error.help(format_args!(
            "the largest `match`, of {arms} arms at {}:{}, is on `{on}`",
            rust.tree[place.file].name, place.line
        )),
        _ => error,
    }
}
