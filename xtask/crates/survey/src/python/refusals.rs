//! Finds the functions by which operators report what they don't support, where no `raise` shows that.

use std::collections::{BTreeMap, BTreeSet};

use heck::ToSnakeCase;
use opsheet_ops::internal::names_limitation;
use opsheet_source::python::Item;
use opsheet_source::python::ast::{self, Expr};

use super::site::{Site, is_receiver, last_name};
use super::sites::Sites;
use crate::{Argument, Refusal};

/// A function that is called less often may be about something else.
const MIN_CALLS: usize = 3;
/// A function whose name has one of these words tests for a limit, and reports none by itself.
const TESTING_WORDS: [&str; 7] = ["check", "collect", "find", "get", "has", "if", "is"];

pub(super) fn refusals(sites: &Sites<'_, '_>) -> Vec<Refusal> {
    let mut calls = Vec::new();
    for used in sites.uses.iter().filter(|used| used.target.is_none()) {
        calls.extend(used.arguments.map(|arguments| (used.site, used.callee, arguments)));
    }
    for (site, value) in &sites.returns {
        calls.extend(value.as_call_expr().map(|call| (*site, &*call.func, &call.arguments)));
    }

    let mut by_pattern = BTreeMap::<_, Vec<_>>::new();
    for (site, callee, arguments) in calls {
        if let Some(pattern) = pattern(sites, site, callee) {
            by_pattern.entry(pattern).or_default().push(arguments);
        }
    }

    let mut refusals = Vec::new();
    for (call, uses) in by_pattern {
        let naming_uses = uses.iter().filter(|arguments| starts_with_word(arguments)).count();
        if uses.len() >= MIN_CALLS {
            let argument = if naming_uses * 2 > uses.len() { Argument::Name } else { Argument::Limit };
            refusals.push(Refusal { call, argument });
        }
    }

    refusals.extend(loggers(sites).into_iter().map(|call| Refusal { call, argument: Argument::Warning }));
    refusals
}

/// The calls by which the package warns of something that it doesn't support, and then goes on.
fn loggers(sites: &Sites<'_, '_>) -> BTreeSet<String> {
    let mut calls = BTreeSet::new();
    for used in &sites.uses {
        if let Some(name @ ("warn" | "warning")) = last_name(used.callee)
            && let Some(arguments) = used.arguments
            && used.site.module.source(arguments).to_lowercase().contains("support")
            && !raises(sites, used.site, used.callee)
        {
            let receiver = if used.callee.is_attribute_expr() { "." } else { "" };
            calls.insert(format!("{receiver}{name}"));
        }
    }
    calls
}

/// The `call` of a `[[message]]` for a callee, if it is named for a limit and isn't seen to raise an error.
fn pattern<'a>(sites: &Sites<'_, 'a>, site: Site<'a>, callee: &Expr) -> Option<String> {
    let name = last_name(callee)?;
    let words = name.to_snake_case();
    let names_limit = names_limitation(&words);
    if !names_limit || words.split('_').any(|word| TESTING_WORDS.contains(&word)) {
        return None;
    }

    match (sites.definition(site.module, callee), callee) {
        (Some(Item::Function(..)), _) if !raises(sites, site, callee) => Some(name.to_owned()),
        (None, Expr::Attribute(method)) => {
            let receiver = method.value.as_name_expr()?;
            let is_unknown =
                !is_receiver(&receiver.id) && sites.resolve(site.module, &method.value).is_none();
            if is_unknown { Some(format!(".{name}")) } else { None }
        }
        _ => None,
    }
}

/// Whether a callee is one of the package's functions, and may raise an error.
fn raises<'a>(sites: &Sites<'_, 'a>, site: Site<'a>, callee: &Expr) -> bool {
    let Some(Item::Function(module, function)) = sites.definition(site.module, callee) else { return false };
    module.source(function).contains("raise ")
}

fn starts_with_word(arguments: &ast::Arguments) -> bool {
    let first = arguments.args.first().and_then(Expr::as_string_literal_expr);
    first.is_some_and(|text| !text.value.to_str().contains(' '))
}
