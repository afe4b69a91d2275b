//! Recognises tests that compare the length of a list with another quantity of the node, as `perm.len() == rank` does.
//!
//! The model's format demands those anyway. A limit has a constant in it, such as a rank of 4 or a largest size.

use opsheet_source::rust::source_text;
use syn::{BinOp, Expr};

use super::syntax::{essence, last_name};

/// Words in the name of a bound that the runtime or its device sets.
const BOUND_WORDS: [&str; 7] = ["cap", "capacity", "device", "limit", "limits", "max", "supported"];

/// Whether a test is made of such comparisons alone.
pub(super) fn are_tested_by(test: &Expr) -> bool {
    match essence(test) {
        Expr::Unary(syn::ExprUnary { op: syn::UnOp::Not(_), expr, .. }) => are_tested_by(expr),
        Expr::Binary(syn::ExprBinary { left, op: BinOp::And(_) | BinOp::Or(_), right, .. }) => {
            are_tested_by(left) && are_tested_by(right)
        }
        Expr::Binary(syn::ExprBinary { left, op: BinOp::Eq(_) | BinOp::Ne(_), right, .. }) => {
            are_compared(left, right)
        }
        _ => false,
    }
}

/// Whether one side of a test for equality is a length, and neither is a constant.
pub(super) fn are_compared(left: &Expr, right: &Expr) -> bool {
    // Two operands needn't be alike where the format broadcasts.
    let compares_operands = measured_field(left).is_some_and(|field| Some(field) == measured_field(right));
    (is_length(left) || is_length(right)) && varies(left) && varies(right) && !compares_operands
}

/// The `shape` of `a.shape.len()`.
fn measured_field(quantity: &Expr) -> Option<String> {
    let Expr::MethodCall(length) = essence(quantity) else { return None };
    match essence(&length.receiver) {
        Expr::Path(_) => None,
        member => Some(last_name(member)),
    }
}

fn is_length(quantity: &Expr) -> bool {
    match essence(quantity) {
        Expr::Cast(cast) => is_length(&cast.expr),
        other => last_name(other) == "len",
    }
}

/// Whether a quantity comes from the node, as far as its names tell. A number may only multiply it.
fn varies(quantity: &Expr) -> bool {
    let is_number = |factor: &Expr| matches!(essence(factor), Expr::Lit(_));
    match essence(quantity) {
        Expr::Cast(syn::ExprCast { expr, .. }) | Expr::Index(syn::ExprIndex { expr, .. }) => varies(expr),
        Expr::Binary(syn::ExprBinary { left, op: BinOp::Mul(_), right, .. }) => {
            (varies(left) || is_number(left))
                && (varies(right) || is_number(right))
                && !(is_number(left) && is_number(right))
        }
        named @ (Expr::Path(_) | Expr::Field(_) | Expr::MethodCall(_)) => {
            let source = source_text(named);
            let mut words = source.split(|character: char| !character.is_alphanumeric());
            !words.any(|word| word.starts_with(char::is_uppercase) || BOUND_WORDS.contains(&word))
        }
        _ => false,
    }
}
