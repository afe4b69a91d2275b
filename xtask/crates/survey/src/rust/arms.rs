//! A `match` whose arms are names.

use std::collections::BTreeSet;

use opsheet_source::rust::{segments, source_text};
use syn::{Expr, Pat};

use super::bare;
use super::tables::Lead;
use crate::is_name;

pub(super) fn lead(branch: &syn::ExprMatch) -> Option<Lead> {
    let parts: Vec<_> = match bare(&branch.expr) {
        Expr::Tuple(tuple) => tuple.elems.iter().map(|part| source_text(part).to_lowercase()).collect(),
        _ => Vec::new(),
    };
    let at = |place: Option<usize>| {
        let mut lead = Lead::default();
        for arm in &branch.arms {
            let mut own = BTreeSet::new();
            names(&arm.pat, place, &mut own);
            lead.with_code += if is_code(&arm.body) { own.len() } else { 0 };
            lead.names.extend(own);
        }
        lead
    };
    let (place, mut lead) = match parts.len() {
        0 => (None, at(None)),
        length => (0..length)
            .map(|place| (Some(place), at(Some(place))))
            .max_by_key(|(_, lead)| lead.names.len())?,
    };
    let role = |(at, part): (usize, &String)| match () {
        () if Some(at) == place => "name",
        () if part.contains("domain") => "domain",
        () if part.contains("opset") || part.contains("version") => "opset",
        () => "_",
    };
    if place.is_some() {
        lead.rule.set("tuple", parts.iter().enumerate().map(role));
    }
    let arrows: BTreeSet<_> = branch.arms.iter().map(|arm| arm.fat_arrow_token.spans[0].start()).collect();
    // The last arm of a chain of `if` has no arrow of its own.
    lead.is_generated = arrows.len() + 1 < branch.arms.len();
    (!lead.names.is_empty()).then_some(lead)
}

/// The names in a pattern, or in one place of a tuple.
fn names(pattern: &Pat, place: Option<usize>, found: &mut BTreeSet<String>) {
    let mut variant = |path: &syn::Path| {
        let is_own = |name: &String| !["Some", "None", "Ok", "Err"].contains(&&**name);
        found.extend(segments(path).pop().filter(is_own));
    };
    match (pattern, place) {
        (Pat::Or(either), _) => either.cases.iter().for_each(|case| names(case, place, found)),
        (
            Pat::Guard(syn::PatGuard { pat, .. })
            | Pat::Paren(syn::PatParen { pat, .. })
            | Pat::Reference(syn::PatReference { pat, .. })
            | Pat::Ident(syn::PatIdent { subpat: Some((_, pat)), .. }),
            _,
        ) => names(pat, place, found),
        (Pat::Tuple(tuple), Some(place)) => {
            tuple.elems.get(place).into_iter().for_each(|part| names(part, None, found));
        }
        (_, Some(_)) => {}
        (Pat::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }), _) => {
            found.extend(Some(text.value()).filter(|text| is_name(text)));
        }
        (Pat::TupleStruct(wrapped), _) if wrapped.path.is_ident("Some") || wrapped.path.is_ident("Ok") => {
            wrapped.elems.iter().for_each(|inner| names(inner, None, found));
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
        Expr::Block(block) if let [syn::Stmt::Expr(only, _)] = &block.block.stmts[..] => is_code(only),
        Expr::Call(call) if matches!(&*call.func, Expr::Path(called) if !is_function(&called.path)) => {
            call.args.iter().any(is_code)
        }
        Expr::Macro(call) => !["format", "vec", "write"].iter().any(|name| call.mac.path.is_ident(name)),
        _ => true,
    }
}
