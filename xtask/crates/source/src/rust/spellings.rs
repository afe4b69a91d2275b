//! Reads a function that turns names into an enum's variants, as `"Conv_Relu" => Self::ConvRelu` does.

use std::collections::BTreeMap;

use syn::{Expr, Pat, Stmt};

use super::nodes::last_segment;

/// The texts that lead to each variant.
pub type Spellings = BTreeMap<String, Vec<String>>;

/// The spellings in the `match` that gives a function's result.
pub fn spellings(body: &syn::Block) -> Spellings {
    let mut spellings = Spellings::new();
    let Some(Expr::Match(branch)) = result_of(body).map(unwrapped) else { return spellings };

    for arm in &branch.arms {
        let Expr::Path(value) = unwrapped(&arm.body) else { continue };
        let variant = last_segment(&value.path);
        let texts = texts(&arm.pat);
        if variant.starts_with(char::is_uppercase) && variant != "None" && !texts.is_empty() {
            spellings.entry(variant).or_default().extend(texts);
        }
    }
    spellings
}

fn result_of(block: &syn::Block) -> Option<&Expr> {
    if let Stmt::Expr(last, None) = block.stmts.last()? { Some(last) } else { None }
}

/// An expression without the braces, `Some` or `Ok` around it.
fn unwrapped(expr: &Expr) -> &Expr {
    let is_wrapper = |called: &Expr| matches!(called, Expr::Path(name) if name.path.is_ident("Some") || name.path.is_ident("Ok"));
    let inner = match expr {
        Expr::Block(block) => result_of(&block.block),
        Expr::Group(group) => Some(&*group.expr),
        Expr::Call(call) if is_wrapper(&call.func) => call.args.first(),
        _ => None,
    };
    inner.map_or(expr, unwrapped)
}

fn texts(pattern: &Pat) -> Vec<String> {
    match pattern {
        Pat::Or(either) => either.cases.iter().flat_map(texts).collect(),
        Pat::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => vec![text.value()],
        _ => Vec::new(),
    }
}
