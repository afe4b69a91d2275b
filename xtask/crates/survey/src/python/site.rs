//! A place in a Python module, and the names that an expression there spells out.

use std::collections::BTreeSet;

use opsheet_source::python::Module;
use opsheet_source::python::ast::{self, Expr};

use crate::is_name;

/// Where something is written.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub(super) module: &'a Module<'a>,
    pub(super) class: Option<&'a ast::StmtClassDef>,
    /// The innermost enclosing function within that class.
    pub(super) function: Option<&'a ast::StmtFunctionDef>,
    pub(super) is_in_loop: bool,
}

impl<'a> Site<'a> {
    pub(super) fn top_of(module: &'a Module<'a>) -> Self {
        Self { module, class: None, function: None, is_in_loop: false }
    }

    pub(super) fn function_name(&self) -> Option<&'a str> {
        self.function.map(|function| function.name.as_str())
    }

    /// Whether the code probably runs once: at the top level, in `__init__`, or in a function without arguments.
    pub(super) fn is_setup(&self) -> bool {
        let Some(function) = self.function else { return true };
        function.name.as_str() == "__init__"
            || function.parameters.iter().all(|parameter| is_receiver(parameter.name()))
    }

    /// Returns the names in a string, an object such as `aten.add.Tensor`, or a list of those.
    pub(super) fn names(&self, value: &Expr) -> BTreeSet<String> {
        let name = match value {
            Expr::StringLiteral(text) => text.value.to_str().to_owned(),
            Expr::Attribute(_) => self.module.source(value),
            Expr::List(ast::ExprList { elts, .. })
            | Expr::Tuple(ast::ExprTuple { elts, .. })
            | Expr::Set(ast::ExprSet { elts, .. }) => {
                return elts.iter().flat_map(|item| self.names(item)).collect();
            }
            _ => return BTreeSet::new(),
        };
        if is_name(&name) { BTreeSet::from([name]) } else { BTreeSet::new() }
    }
}

/// Returns the last name of `a` or `a.b`.
pub(super) fn last_name(value: &Expr) -> Option<&str> {
    match value {
        Expr::Name(name) => Some(&name.id),
        Expr::Attribute(attribute) => Some(&attribute.attr),
        _ => None,
    }
}

/// Returns the container and the key of `table[key]` or `table.get(key)`.
pub(super) fn lookup(value: &Expr) -> Option<(&Expr, &Expr)> {
    match value {
        Expr::Subscript(item) if item.ctx.is_load() => Some((&item.value, &item.slice)),
        Expr::Call(call) => {
            let method = call.func.as_attribute_expr()?;
            let key = call.arguments.args.first()?;
            if method.attr.as_str() == "get" { Some((&method.value, key)) } else { None }
        }
        _ => None,
    }
}

pub(super) fn is_receiver(name: &str) -> bool {
    name == "self" || name == "cls"
}
