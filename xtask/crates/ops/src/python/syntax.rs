//! Answers the questions about Python syntax that need no name resolution.

use opsheet_source::python::ast::{self, Expr};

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
