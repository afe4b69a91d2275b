//! Recognises tests that only check a node against itself.
//!
//! A limit has a constant in it: a rank of 4, a type, a largest size. Two lengths that must agree, or a count that must not
//! be zero, are what the model's format demands anyway.

use opsheet_source::rust::source_text;
use syn::{BinOp, Expr};

use super::syntax::{essence, last_name};

/// Whether a test is such a check. `must_hold` is the outcome with which the code goes on.
pub(super) fn is_checked_by(test: &Expr, must_hold: bool) -> bool {
    match essence(test) {
        Expr::Unary(syn::ExprUnary { op: syn::UnOp::Not(_), expr, .. }) => is_checked_by(expr, !must_hold),
        Expr::Binary(syn::ExprBinary { left, op: BinOp::And(_) | BinOp::Or(_), right, .. }) => {
            is_checked_by(left, must_hold) && is_checked_by(right, must_hold)
        }
        Expr::Binary(syn::ExprBinary { left, op, right, .. }) => {
            is_checked_by_comparison(left, source_text(op).trim(), right, must_hold)
        }
        Expr::MethodCall(call) if call.method == "is_empty" => !must_hold,
        Expr::MethodCall(call) if call.method == "contains" => match essence(&call.receiver) {
            Expr::Range(range) => range.end.as_deref().is_some_and(varies),
            _ => false,
        },
        _ => false,
    }
}

pub(super) fn is_checked_by_comparison(left: &Expr, sign: &str, right: &Expr, must_hold: bool) -> bool {
    if !["==", "!=", "<", "<=", ">", ">="].contains(&sign) {
        return false;
    }

    if ["0", "0.0"].contains(&&*source_text(right)) {
        let signs_of_some = if must_hold { ["!=", ">"] } else { ["==", "<="] };
        return signs_of_some.contains(&sign);
    }

    // Two whole shapes needn't agree where the format broadcasts.
    let is_shape = |side: &Expr| ["dims", "shape"].iter().any(|word| last_name(side).ends_with(word));
    varies(left) && varies(right) && !(is_shape(left) && is_shape(right)) && !are_of_one_list(left, right)
}

/// Whether two quantities are items of one setting, as `pads[0]` and `pads[2]` or `stride_h` and `stride_w` are. A format
/// lets those differ.
fn are_of_one_list(left: &Expr, right: &Expr) -> bool {
    let stem = |item: &Expr| match essence(item) {
        Expr::Index(index) => Some(source_text(&index.expr)),
        Expr::Path(_) | Expr::Field(_) => {
            let mut name = source_text(essence(item));
            match name.rfind('_') {
                Some(end) => name.truncate(end),
                None => _ = name.pop(),
            }
            Some(name)
        }
        _ => None,
    };
    stem(left).is_some_and(|left| !left.is_empty() && Some(left) == stem(right))
}

/// Whether a quantity comes from the node, as far as its names tell. A constant may only multiply it.
fn varies(quantity: &Expr) -> bool {
    let is_number = |factor: &Expr| matches!(essence(factor), Expr::Lit(_));
    match essence(quantity) {
        Expr::Cast(syn::ExprCast { expr, .. }) | Expr::Index(syn::ExprIndex { expr, .. }) => varies(expr),
        Expr::Binary(syn::ExprBinary { left, op: BinOp::Mul(_), right, .. }) if is_number(left) => {
            varies(right)
        }
        Expr::Binary(syn::ExprBinary { left, op: BinOp::Mul(_), right, .. }) if is_number(right) => {
            varies(left)
        }
        Expr::Binary(syn::ExprBinary { left, op: BinOp::Add(_) | BinOp::Mul(_), right, .. }) => {
            varies(left) && varies(right)
        }
        Expr::MethodCall(call) => varies(&call.receiver) && !names_bound(&call.method.to_string()),
        named @ (Expr::Path(_) | Expr::Field(_)) => {
            let name = last_name(named);
            !name.starts_with(char::is_uppercase) && !names_bound(&name)
        }
        _ => false,
    }
}

fn names_bound(name: &str) -> bool {
    name.split('_').any(|word| ["cap", "capacity", "limit", "limits", "max", "supported"].contains(&word))
}
