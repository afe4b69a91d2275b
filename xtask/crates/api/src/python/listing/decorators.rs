//! What a function's decorators add to its signature.

use opsheet_source::python::ast::statement_visitor::{StatementVisitor, walk_body};
use opsheet_source::python::ast::{Expr, Stmt, StmtFunctionDef};
use opsheet_source::python::{Item as Meaning, Module, Ranged};

use super::Lister;
use super::functions::{has_decorator, last_name, signature};

/// Other packages' decorators that leave a function's calls as they are, or that its signature shows anyway.
const TRANSPARENT: &str = "abstractmethod autocast cache classmethod compile deprecated enable_grad final \
    inference_mode jit lru_cache no_grad no_type_check overload override staticmethod wraps";

impl<'a> Lister<'_, 'a> {
    /// With the decorators that may change how it is called, and the other overloads of one that has no implementation.
    pub(super) fn signature(&self, module: &'a Module<'a>, function: &'a StmtFunctionDef) -> String {
        let mut text = String::new();
        for decorator in &function.decorator_list {
            if !self.is_transparent(module, &decorator.expression) {
                text.extend(["@", last_name(&decorator.expression).unwrap_or("?"), " "]);
            }
        }

        if has_decorator(&function.decorator_list, "overload") {
            let mut overloads = Overloads { last: function, found: Vec::new() };
            overloads.visit_body(module.body);
            for other in overloads.found {
                text.extend([
                    "@overload",
                    &signature(module, other).replace("def(", "(").replace(' ', ""),
                    " ",
                ]);
            }
        }
        text + &signature(module, function)
    }

    /// One of the package's is transparent if it returns the function itself, or a wrapper that passes on any arguments.
    fn is_transparent(&self, module: &'a Module<'a>, decorator: &Expr) -> bool {
        let named = decorator.as_call_expr().map_or(decorator, |call| &call.func);
        match self.resolve(module, named) {
            Some(Meaning::Function(home, function)) => {
                let passes_on = home.text[function.range()].contains("(*args, **kwargs)");
                passes_on && home.text[function.range()].contains("wraps(") || returns_its_argument(function)
            }
            _ => TRANSPARENT.split_whitespace().any(|name| last_name(decorator) == Some(name)),
        }
    }
}

/// Also of a function that makes such a decorator.
fn returns_its_argument(function: &StmtFunctionDef) -> bool {
    let Some(Stmt::Return(last)) = function.body.last() else { return false };
    let Some(Expr::Name(returned)) = last.value.as_deref() else { return false };
    let first = function.parameters.iter().next();
    let mut inner = function.body.iter().filter_map(Stmt::as_function_def_stmt);

    first.is_some_and(|first| first.name().id == returned.id)
        || inner.any(|inner| inner.name.id == returned.id && returns_its_argument(inner))
}

/// Finds the definitions of a function's name that precede it in its block.
struct Overloads<'a> {
    last: &'a StmtFunctionDef,
    found: Vec<&'a StmtFunctionDef>,
}

impl<'a> StatementVisitor<'a> for Overloads<'a> {
    fn visit_body(&mut self, body: &'a [Stmt]) {
        let functions = body.iter().filter_map(Stmt::as_function_def_stmt);
        if functions.clone().any(|function| function.range == self.last.range) {
            self.found.extend(
                functions.filter(|one| one.name.id == self.last.name.id && one.range != self.last.range),
            );
        } else if let Some(outer) =
            body.iter().position(|statement| statement.range().contains_range(self.last.range))
        {
            walk_body(self, &body[outer..=outer]);
        }
    }
}
