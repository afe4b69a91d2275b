//! Answers the questions about Python syntax that need no name resolution.

use opsheet_source::python::ast::{self, CmpOp, Expr, Stmt};

pub(super) fn dotted(name: &str) -> Vec<String> {
    name.split('.').map(str::to_owned).collect()
}

/// The last name of a variable or attribute.
pub(super) fn last_name(written: &Expr) -> Option<&str> {
    match written {
        Expr::Name(name) => Some(name.id.as_str()),
        Expr::Attribute(attribute) => Some(attribute.attr.as_str()),
        _ => None,
    }
}

pub(super) fn is_decorated(method: &ast::StmtFunctionDef, name: &str) -> bool {
    method.decorator_list.iter().any(|decorator| last_name(&decorator.expression) == Some(name))
}

/// Whether a registrar, or the decorator in it, stores its code only by `setdefault` or under `if name not in table`.
pub(super) fn only_fills_gaps(body: &[Stmt]) -> bool {
    let fills_gap = |statement: &Stmt| match statement {
        Stmt::FunctionDef(decorator) => only_fills_gaps(&decorator.body),
        Stmt::Expr(expression) => expression.value.as_call_expr().is_some_and(sets_default),
        Stmt::If(branch) => stores_if_absent(branch),
        _ => false,
    };
    body.iter().any(fills_gap) && !body.iter().any(stores_variable)
}

fn sets_default(call: &ast::ExprCall) -> bool {
    last_name(&call.func) == Some("setdefault")
        && matches!(&*call.arguments.args, [key, Expr::Name(_)] if !key.is_literal_expr())
}

fn stores_if_absent(branch: &ast::StmtIf) -> bool {
    let tests_absence = branch.test.as_compare_expr().is_some_and(|test| *test.ops == [CmpOp::NotIn]);
    let only_stores = matches!(&branch.body[..], [only] if stores_variable(only));
    tests_absence && only_stores && branch.elif_else_clauses.is_empty()
}

/// Whether a statement is like `table[key] = code`.
fn stores_variable(statement: &Stmt) -> bool {
    let Stmt::Assign(store) = statement else { return false };
    store.targets[0].is_subscript_expr() && store.value.is_name_expr()
}

/// Whether some code replaces a variable with what a call makes of it, as `node = normalise(node)` does.
pub(super) fn rewrites(body: &[Stmt], variable: &str) -> bool {
    let is_variable = |value: &Expr| value.as_name_expr().is_some_and(|name| name.id == variable);
    body.iter().filter_map(Stmt::as_assign_stmt).any(|assign| {
        is_variable(&assign.targets[0])
            && assign.value.as_call_expr().is_some_and(|call| call.arguments.args.iter().any(is_variable))
    })
}
