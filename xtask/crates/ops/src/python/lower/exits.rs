//! Lowers `sys.exit`, with which a script refuses a model after it has printed why.

use opsheet_engine::Cause;
use opsheet_engine::form::ExprId;
use opsheet_source::python::ast::{self, Expr, Stmt};
use opsheet_source::python::{Item, Ranged};

use super::Lowering;
use crate::python::syntax::last_name;

const EXITS: [&str; 4] = ["exit", "os._exit", "quit", "sys.exit"];
/// Parts of the names of functions that show a message.
const PRINTERS: [&str; 7] = ["critical", "error", "fatal", "log", "print", "warn", "write"];
/// Words that tell a reason from the other things that are printed.
const COMPLAINTS: [&str; 4] = ["error", "implement", "only", "support"];
/// How many statements before an exit may print its reason.
const MAX_DISTANCE: usize = 4;

impl<'a> Lowering<'_, '_, 'a> {
    /// Lowers a statement that ends the program with an error, given those before it in its block.
    pub(super) fn exit(&mut self, statement: &'a Stmt, before: &'a [Stmt]) -> Option<ExprId> {
        let call = call_in(statement)?;
        if !matches!(last_name(&call.func)?, "exit" | "_exit" | "quit") {
            return None;
        }
        if !matches!(self.resolve(&call.func)?, Item::External(path) if EXITS.contains(&&*path)) {
            return None;
        }

        let status = call.arguments.args.first();
        let nearby = &before[before.len().saturating_sub(MAX_DISTANCE)..];
        let printed: Vec<_> = nearby.iter().filter_map(printed_text).collect();
        let complaint = printed.iter().copied().find(|text| {
            let words = self.module.source(*text).to_lowercase();
            COMPLAINTS.iter().any(|word| words.contains(word))
        });

        let is_success = status.is_none_or(|status| self.module.is_written(status, "0"));
        let reason = match status {
            Some(text) if is_text(text) => Some(text),
            _ if is_success => Some(complaint?),
            _ => complaint.or(printed.into_iter().max_by_key(|text| text.range().len())),
        };

        let error = reason.map(|reason| self.expr(reason));
        Some(self.fail(error, Cause::Error, Some("SystemExit".into()), statement))
    }
}

fn call_in(statement: &Stmt) -> Option<&ast::ExprCall> {
    statement.as_expr_stmt()?.value.as_call_expr()
}

/// The message that a statement prints. Of several arguments it is the longest, since a label may come first.
fn printed_text(statement: &Stmt) -> Option<&Expr> {
    let call = call_in(statement)?;
    let name = last_name(&call.func)?.to_lowercase();
    if !PRINTERS.iter().any(|printer| name.contains(printer)) {
        return None;
    }

    let arguments = call.arguments.args.iter();
    arguments.max_by_key(|argument| (is_text(argument), argument.range().len()))
}

/// Whether an expression is a string, or is made from one with `+`, `%` or `format`.
fn is_text(value: &Expr) -> bool {
    match value {
        Expr::StringLiteral(_) | Expr::FString(_) => true,
        Expr::BinOp(operation) => is_text(&operation.left),
        Expr::Call(call) => call.func.as_attribute_expr().is_some_and(|method| is_text(&method.value)),
        _ => false,
    }
}
