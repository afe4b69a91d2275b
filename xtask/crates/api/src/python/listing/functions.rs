//! A function's signature as text: its parameters and their defaults, without annotations.

use opsheet_source::python::Module;
use opsheet_source::python::ast::{Decorator, Expr, ParameterWithDefault, StmtFunctionDef};

/// As in `@classmethod async def(cls, a, /, b=1, *, c, **d)`.
pub(super) fn signature(module: &Module<'_>, function: &StmtFunctionDef) -> String {
    let all = &function.parameters;
    let text = |one: &ParameterWithDefault| parameter(module, &one.parameter.name, one.default.as_deref());
    let mut parts: Vec<_> = all.posonlyargs.iter().map(text).collect();
    if !parts.is_empty() {
        parts.push("/".into());
    }
    parts.extend(all.args.iter().map(text));
    match &all.vararg {
        Some(rest) => parts.push(format!("*{}", rest.name)),
        None if !all.kwonlyargs.is_empty() => parts.push("*".into()),
        None => {}
    }
    parts.extend(all.kwonlyargs.iter().map(text));
    parts.extend(all.kwarg.iter().map(|rest| format!("**{}", rest.name)));

    let kinds = ["abstractmethod", "classmethod", "staticmethod"].into_iter();
    let marks: String = kinds
        .filter(|name| has_decorator(&function.decorator_list, name))
        .flat_map(|name| ["@", name, " "])
        .collect();
    format!("{marks}{}def({})", if function.is_async { "async " } else { "" }, parts.join(", "))
}

/// A default reads the same whichever quotes it has.
pub(super) fn parameter(module: &Module<'_>, name: &str, default: Option<&Expr>) -> String {
    match default {
        None => name.to_owned(),
        Some(Expr::StringLiteral(text)) => format!("{name}={:?}", text.value.to_str()),
        Some(lambda @ Expr::Lambda(_)) => format!("{name}=({})", module.source(lambda)),
        Some(other) => format!("{name}={}", module.source(other)),
    }
}

pub(super) fn has_decorator(decorators: &[Decorator], wanted: &str) -> bool {
    decorators.iter().any(|decorator| last_name(&decorator.expression) == Some(wanted))
}

/// `field` of `dataclasses.field(..)`.
pub(super) fn last_name(expression: &Expr) -> Option<&str> {
    match expression {
        Expr::Name(name) => Some(&name.id),
        Expr::Attribute(access) => Some(&access.attr),
        Expr::Call(call) => last_name(&call.func),
        Expr::Subscript(generic) => last_name(&generic.value),
        _ => None,
    }
}
