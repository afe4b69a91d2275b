//! Reads a `match` whose arms are names.

use std::collections::BTreeSet;

use opsheet_source::rust::{segments, source_text};
use syn::{Expr, Pat};

use super::bare;
use super::tables::Lead;
use crate::is_name;

/// A name in a pattern.
struct Label {
    name: String,
    is_quoted: bool,
}

pub(super) fn lead(branch: &syn::ExprMatch) -> Option<Lead> {
    let mut lead = match bare(&branch.expr) {
        Expr::Tuple(tuple) if !tuple.elems.is_empty() => tuple_lead(branch, tuple)?,
        _ => lead_at(branch, None),
    };

    if lead.names.is_empty() {
        return None;
    }

    // Arms that a macro repeats share one arrow. The last arm of a chain of `if` has no arrow of its own either.
    let arrows: BTreeSet<_> = branch.arms.iter().map(|arm| arm.fat_arrow_token.spans[0].start()).collect();
    lead.is_generated = arrows.len() + 1 < branch.arms.len();
    lead.enum_name = branch.arms.first().and_then(|first| enum_name(&first.pat));
    lead.callees = branch.arms.iter().filter_map(|arm| callee(&arm.body)).collect();
    if let Some(last) = branch.arms.last() {
        lead.last_callee = callee(&last.body);
        let mut labels = Vec::new();
        add_labels(&last.pat, None, &mut labels);
        lead.last_names = labels.into_iter().map(|label| label.name).collect();
    }
    Some(lead)
}

/// The enum in a pattern such as `Kind::Add`.
fn enum_name(pattern: &Pat) -> Option<String> {
    match pattern {
        Pat::Or(either) => enum_name(either.cases.first()?),
        Pat::Path(variant) => segments(&variant.path).into_iter().rev().nth(1),
        _ => None,
    }
}

/// The last name of the function whose result is an arm's.
fn callee(body: &Expr) -> Option<String> {
    match body {
        Expr::Call(call) => match &*call.func {
            Expr::Path(called) if called.path.is_ident("Ok") => callee(call.args.first()?),
            Expr::Path(called) => segments(&called.path).pop(),
            _ => None,
        },
        Expr::MethodCall(call) => Some(call.method.to_string()),
        Expr::Macro(list) if list.mac.path.is_ident("vec") => callee(&list.mac.parse_body().ok()?),
        Expr::Try(syn::ExprTry { expr, .. }) | Expr::Return(syn::ExprReturn { expr: Some(expr), .. }) => {
            callee(expr)
        }
        Expr::Block(block) => match block.block.stmts.last()? {
            syn::Stmt::Expr(last, _) => callee(last),
            _ => None,
        },
        _ => None,
    }
}

/// In a `match` on a tuple, the operator's name is taken to be the part that has the most names.
fn tuple_lead(branch: &syn::ExprMatch, tuple: &syn::ExprTuple) -> Option<Lead> {
    let leads = (0..tuple.elems.len()).map(|place| (place, lead_at(branch, Some(place))));
    let (name_place, mut lead) = leads.max_by_key(|(_, lead)| lead.names.len())?;

    let roles = tuple.elems.iter().enumerate().map(|(place, part)| {
        let part = source_text(part).to_lowercase();
        if place == name_place {
            "name"
        } else if part.contains("domain") {
            "domain"
        } else if part.contains("opset") || part.contains("version") {
            "opset"
        } else {
            "_"
        }
    });
    lead.rule.set("tuple", roles);
    Some(lead)
}

fn lead_at(branch: &syn::ExprMatch, place: Option<usize>) -> Lead {
    let mut lead = Lead::default();
    for arm in &branch.arms {
        let mut labels = Vec::new();
        add_labels(&arm.pat, place, &mut labels);
        lead.has_quoted_names |= labels.iter().any(|label| label.is_quoted);

        let names: BTreeSet<_> = labels.into_iter().map(|label| label.name).collect();
        if is_code(&arm.body) {
            lead.with_code += names.len();
        }
        lead.names.extend(names);
    }
    lead
}

/// Adds the names in a pattern, or in one place of a tuple.
fn add_labels(pattern: &Pat, place: Option<usize>, found: &mut Vec<Label>) {
    let mut variant = |path: &syn::Path| {
        if let Some(name) = segments(path).pop()
            && !["Some", "None", "Ok", "Err"].contains(&name.as_str())
        {
            found.push(Label { name, is_quoted: false });
        }
    };

    match (pattern, place) {
        (Pat::Or(either), _) => either.cases.iter().for_each(|case| add_labels(case, place, found)),
        (
            Pat::Guard(syn::PatGuard { pat, .. })
            | Pat::Paren(syn::PatParen { pat, .. })
            | Pat::Reference(syn::PatReference { pat, .. })
            | Pat::Ident(syn::PatIdent { subpat: Some((_, pat)), .. }),
            _,
        ) => add_labels(pat, place, found),
        (Pat::Tuple(tuple), Some(place)) => {
            if let Some(part) = tuple.elems.get(place) {
                add_labels(part, None, found);
            }
        }
        (_, Some(_)) => {}
        (Pat::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }), _) => {
            let text = text.value();
            if is_name(&text) {
                found.push(Label { name: text, is_quoted: true });
            }
        }
        (Pat::TupleStruct(wrapped), _) if wrapped.path.is_ident("Some") || wrapped.path.is_ident("Ok") => {
            wrapped.elems.iter().for_each(|inner| add_labels(inner, None, found));
        }
        (
            Pat::Path(syn::ExprPath { path, .. })
            | Pat::Struct(syn::PatStruct { path, .. })
            | Pat::TupleStruct(syn::PatTupleStruct { path, .. }),
            _,
        ) => variant(path),
        // An imported variant, or a constant.
        (Pat::Ident(name), _) if name.ident.to_string().starts_with(char::is_uppercase) => {
            variant(&name.ident.clone().into());
        }
        _ => {}
    }
}

/// A `match` that only turns a name into a constant is a table of something else.
fn is_code(body: &Expr) -> bool {
    let is_function =
        |path: &syn::Path| segments(path).last().is_some_and(|last| last.starts_with(char::is_lowercase));
    match bare(body) {
        Expr::Lit(_) | Expr::Tuple(_) | Expr::Array(_) => false,
        Expr::Path(value) => is_function(&value.path),
        Expr::Block(block) => match &block.block.stmts[..] {
            [syn::Stmt::Expr(only, _)] => is_code(only),
            _ => true,
        },
        Expr::Call(call) if matches!(&*call.func, Expr::Path(called) if !is_function(&called.path)) => {
            call.args.iter().any(is_code)
        }
        Expr::Macro(call) => !["format", "vec", "write"].iter().any(|name| call.mac.path.is_ident(name)),
        _ => true,
    }
}
