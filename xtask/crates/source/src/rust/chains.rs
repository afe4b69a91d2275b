//! Rewrites a chain of `if` that compares one value with names as the equivalent `match`.

use std::collections::BTreeMap;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::ParseStream;
use syn::{BinOp, Expr};

use super::source_text;

/// The `match` is on the value that most conditions compare, if any does. Other conditions become guards.
pub fn as_match(chain: &syn::ExprIf) -> Option<syn::ExprMatch> {
    let branches = std::iter::successors(Some(chain), |branch| match &*branch.else_branch.as_ref()?.1 {
        Expr::If(next) => Some(next),
        _ => None,
    });
    let mut subjects = BTreeMap::<_, (usize, _)>::new();
    for (subject, _) in branches.flat_map(|branch| conjuncts(&branch.cond)).filter_map(comparison) {
        subjects.entry(source_text(&subject)).or_insert((0, subject)).0 += 1;
    }
    let (_, subject) = subjects.into_values().max_by_key(|&(count, _)| count)?;

    let mut arms = Vec::new();
    let mut branch = chain;
    let otherwise = loop {
        let syn::ExprIf { if_token, cond, then_branch, else_branch, .. } = branch;
        let pattern = pattern(cond, &subject).unwrap_or_else(|| quote_spanned!(if_token.span=> _ if #cond));
        arms.push(quote_spanned!(if_token.span=> #pattern => #then_branch,));

        match else_branch.as_ref().map(|(_, otherwise)| &**otherwise) {
            Some(Expr::If(next)) => branch = next,
            Some(last) => break last.to_token_stream(),
            None => break quote_spanned!(if_token.span=> {}),
        }
    };
    syn::parse2(quote_spanned!(chain.if_token.span=> match (#subject) { #(#arms)* _ => #otherwise })).ok()
}

/// The `match` for a function that only says whether a value is one of some names, as `fn supports(op: &str)` does.
pub fn predicate_as_match(body: &syn::Block) -> Option<syn::ExprMatch> {
    let [syn::Stmt::Expr(test, None)] = &body.stmts[..] else { return None };
    let (subject, pattern) = comparison(test)?;
    syn::parse2(
        quote_spanned!(body.brace_token.span.open()=> match (#subject) { #pattern => true, _ => false }),
    )
    .ok()
}

/// Whether the first branch of a chain ends in `return` or `continue`, so that the code after it doesn't see its names.
pub fn leaves_early(chain: &syn::ExprIf) -> bool {
    matches!(chain.then_branch.stmts.last(), Some(syn::Stmt::Expr(Expr::Return(_) | Expr::Continue(_), _)))
}

/// The pattern for a condition that compares the subject, with the rest of it as a guard.
fn pattern(condition: &Expr, subject: &TokenStream) -> Option<TokenStream> {
    let mut guards = conjuncts(condition);
    let (position, pattern) = guards.iter().enumerate().find_map(|(position, part)| {
        let (tested, pattern) = comparison(part)?;
        if source_text(&tested) == source_text(subject) { Some((position, pattern)) } else { None }
    })?;
    guards.remove(position);
    Some(if guards.is_empty() { pattern } else { quote!(#pattern if #(#guards)&&*) })
}

fn conjuncts(condition: &Expr) -> Vec<&Expr> {
    match condition {
        Expr::Binary(syn::ExprBinary { left, op: BinOp::And(_), right, .. }) => {
            [conjuncts(left), conjuncts(right)].concat()
        }
        other => vec![other],
    }
}

/// The subject and the pattern of `x == "Add"`, `matches!(x, "Add")`, `["Add"].contains(&x)`, or several of these with `||`.
fn comparison(test: &Expr) -> Option<(TokenStream, TokenStream)> {
    match test {
        Expr::Paren(inner) => comparison(&inner.expr),
        Expr::Binary(syn::ExprBinary { left, op: BinOp::Eq(_), right, .. }) => {
            let (subject, name) = if is_name(right) { (left, right) } else { (right, left) };
            if !is_name(name) {
                return None;
            }
            Some((unborrowed(subject), name.to_token_stream()))
        }
        Expr::Binary(syn::ExprBinary { left, op: BinOp::Or(_), right, .. }) => {
            let (subject, first) = comparison(left)?;
            let (other, second) = comparison(right)?;
            if source_text(&subject) != source_text(&other) {
                return None;
            }
            Some((subject, quote!(#first | #second)))
        }
        Expr::Macro(call) if call.mac.path.is_ident("matches") => {
            let parts = |input: ParseStream<'_>| {
                let subject = input.parse::<Expr>()?;
                input.parse::<syn::Token![,]>()?;
                let pattern = syn::Pat::parse_multi_with_leading_vert(input)?;
                input.parse::<Option<syn::Token![,]>>()?;
                Ok((unborrowed(&subject), pattern.to_token_stream()))
            };
            call.mac.parse_body_with(parts).ok()
        }
        Expr::MethodCall(call) if call.method == "contains" => {
            let Expr::Array(list) = &*call.receiver else { return None };
            if list.elems.is_empty() || !list.elems.iter().all(is_name) {
                return None;
            }
            let names = list.elems.iter();
            Some((unborrowed(call.args.first()?), quote!(#(#names)|*)))
        }
        _ => None,
    }
}

/// A string, or a variant or constant.
fn is_name(value: &Expr) -> bool {
    match value {
        Expr::Lit(literal) => matches!(literal.lit, syn::Lit::Str(_)),
        Expr::Path(value) => value
            .path
            .segments
            .last()
            .is_some_and(|last| last.ident.to_string().starts_with(char::is_uppercase)),
        _ => false,
    }
}

fn unborrowed(value: &Expr) -> TokenStream {
    match value {
        Expr::Reference(syn::ExprReference { expr, .. })
        | Expr::Unary(syn::ExprUnary { op: syn::UnOp::Deref(_), expr, .. }) => unborrowed(expr),
        Expr::MethodCall(call) if call.method == "as_str" => unborrowed(&call.receiver),
        other => other.to_token_stream(),
    }
}
