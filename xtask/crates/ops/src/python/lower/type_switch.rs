//! Recognises an `if` chain that sorts a value by its Python or protobuf type.
//!
//! Such a chain converts values for every operator. Its last branch is for a caller's mistake, whatever it raises.

use opsheet_source::python::ast::{self, Expr};

use crate::python::syntax::last_name;

/// Fewer tests more often tell two forms of one parameter apart, of which a third may be valid.
const MIN_TESTS: usize = 3;
const BUILT_IN_TYPES: &[&str] = &["bool", "bytes", "dict", "float", "int", "list", "str", "tuple"];

pub(super) fn is_type_switch(chain: &ast::StmtIf) -> bool {
    let others = chain.elif_else_clauses.iter().filter_map(|clause| clause.test.as_ref());
    let tests: Vec<_> = [&*chain.test].into_iter().chain(others).collect();

    if tests.len() < MIN_TESTS {
        return false;
    }

    // A chain over a framework's classes alone says which layers are supported.
    let sorts_by_type = tests.iter().all(|test| calls(test, "isinstance").next().is_some())
        && tests.iter().flat_map(|test| calls(test, "isinstance")).any(names_built_in_type);
    let sorts_by_field =
        tests.iter().filter(|test| calls(test, "HasField").next().is_some()).count() >= MIN_TESTS;
    sorts_by_type || sorts_by_field
}

/// The calls of a function or method that a test is, or joins with `and` or `or`.
fn calls<'t>(test: &'t Expr, name: &'t str) -> impl Iterator<Item = &'t ast::ExprCall> {
    let parts = test.as_bool_op_expr().map_or(std::slice::from_ref(test), |joined| &joined.values);
    parts.iter().filter_map(Expr::as_call_expr).filter(move |call| last_name(&call.func) == Some(name))
}

fn names_built_in_type(call: &ast::ExprCall) -> bool {
    let Some(classes) = call.arguments.args.get(1) else { return false };
    let classes = classes.as_tuple_expr().map_or(std::slice::from_ref(classes), |all| &all.elts);
    classes.iter().filter_map(Expr::as_name_expr).any(|class| BUILT_IN_TYPES.contains(&class.id.as_str()))
}
