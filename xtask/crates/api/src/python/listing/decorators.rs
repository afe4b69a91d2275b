//! What a function's decorators add to its signature.

use opsheet_source::python::ast::statement_visitor::{StatementVisitor, walk_body};
use opsheet_source::python::ast::{Decorator, Expr, Stmt, StmtClassDef, StmtFunctionDef};
use opsheet_source::python::{Item as Meaning, Module, Ranged};

use super::Lister;
use super::functions::{has_decorator, last_name, signature};

/// Other packages' decorators that leave a function's calls as they are, or that its signature shows anyway.
const TRANSPARENT: &str = "abstractmethod autocast classmethod compile deprecated enable_grad final \
    inference_mode jit no_grad no_type_check overload override staticmethod wraps";

/// The decorators that give a class more operations.
const CLASS_MAKERS: [&str; 5] = ["dataclass", "define", "frozen", "runtime_checkable", "total_ordering"];

impl<'a> Lister<'_, 'a> {
    /// A function's signature, with the decorators that may change how it is called. If it has no implementation, its
    /// other overloads are included too.
    pub(super) fn signature(&self, module: &'a Module<'a>, function: &'a StmtFunctionDef) -> String {
        let mut text = String::new();
        for decorator in &function.decorator_list {
            if !self.is_transparent(module, &decorator.expression) {
                text.extend([&mark(module, &decorator.expression), " "]);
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
                wraps_any_call(function) || returns_its_argument(home, function)
            }
            _ => TRANSPARENT.split_whitespace().any(|name| last_name(decorator) == Some(name)),
        }
    }
}

/// The function that another defines and ends by returning.
fn returned_function(function: &StmtFunctionDef) -> Option<&StmtFunctionDef> {
    let name = returned_name(function)?;
    function.body.iter().filter_map(Stmt::as_function_def_stmt).find(|inner| inner.name.id == name)
}

fn returned_name(function: &StmtFunctionDef) -> Option<&str> {
    Some(&function.body.last()?.as_return_stmt()?.value.as_ref()?.as_name_expr()?.id)
}

/// Whether a decorator, or a function that makes one, returns a wrapper that passes on any arguments.
fn wraps_any_call(function: &StmtFunctionDef) -> bool {
    returned_function(function).is_some_and(|inner| {
        let parameters = &inner.parameters;
        let takes_any = parameters.vararg.is_some()
            && parameters.kwarg.is_some()
            && parameters.iter_non_variadic_params().all(|parameter| parameter.name().id == "self");
        takes_any && has_decorator(&inner.decorator_list, "wraps") || wraps_any_call(inner)
    })
}

/// Whether a decorator, or a function that makes one, returns the decorated function itself.
fn returns_its_argument(module: &Module<'_>, function: &StmtFunctionDef) -> bool {
    let first = function.parameters.iter().next().map(|first| first.name().as_str());
    let is_kept = |name: &str| !module.text[function.range()].contains(&format!(" {name} = "));
    first.is_some_and(|first| returned_name(function) == Some(first) && is_kept(first))
        || returned_function(function).is_some_and(|inner| returns_its_argument(module, inner))
}

/// A decorator as one word, with its arguments.
fn mark(module: &Module<'_>, decorator: &Expr) -> String {
    let arguments = decorator.as_call_expr().map(|call| module.source(&call.arguments)).unwrap_or_default();
    let arguments = arguments.replace([' ', '`'], "").replace('\'', "\"").replace("def(", "def[");
    format!("@{}{arguments}", last_name(decorator).unwrap_or("?"))
}

/// The decorators of a class, and each of their options that is turned on. They add what its body doesn't show.
pub(super) fn of_class(class: &StmtClassDef) -> String {
    let mut marks = Vec::new();
    for Decorator { expression, .. } in &class.decorator_list {
        let name = last_name(expression).unwrap_or("?");
        if CLASS_MAKERS.contains(&name) {
            marks.push(format!("@{name}"));
            let Expr::Call(call) = expression else { continue };
            for option in &call.arguments.keywords {
                if let Some(key) = &option.arg
                    && let Expr::BooleanLiteral(literal) = &option.value
                    && literal.value
                {
                    marks.push(format!("{key}=True"));
                }
            }
        }
    }
    marks.join(", ")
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
                functions
                    .filter(|other| other.name.id == self.last.name.id && other.range != self.last.range),
            );
        } else if let Some(outer) =
            body.iter().position(|statement| statement.range().contains_range(self.last.range))
        {
            walk_body(self, &body[outer..=outer]);
        }
    }
}
