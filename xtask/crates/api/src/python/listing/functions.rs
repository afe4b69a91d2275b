//! A function's signature as text: its parameters and their defaults, without annotations.

use opsheet_base::text::printable;
use opsheet_source::python::ast::{Decorator, Expr, ParameterWithDefault, StmtFunctionDef};
use opsheet_source::python::{Module, Ranged};

/// Formats a signature, as in `@classmethod async def(cls, a, /, b=1, *, c, **d)`.
pub(super) fn signature(module: &Module<'_>, function: &StmtFunctionDef) -> String {
    let inputs = &function.parameters;
    let text =
        |input: &ParameterWithDefault| parameter(module, &input.parameter.name, input.default.as_deref());
    let mut parts: Vec<_> = inputs.posonlyargs.iter().map(text).collect();
    if !parts.is_empty() {
        parts.push("/".into());
    }

    parts.extend(inputs.args.iter().map(text));
    match &inputs.vararg {
        Some(rest) => parts.push(format!("*{}", rest.name)),
        None if !inputs.kwonlyargs.is_empty() => parts.push("*".into()),
        None => {}
    }
    parts.extend(inputs.kwonlyargs.iter().map(text));
    parts.extend(inputs.kwarg.iter().map(|rest| format!("**{}", rest.name)));

    let kinds = ["abstractmethod", "classmethod", "staticmethod"].into_iter();
    let marks: String = kinds
        .filter(|name| has_decorator(&function.decorator_list, name))
        .flat_map(|name| ["@", name, " "])
        .collect();
    format!("{marks}{}def({})", if function.is_async { "async " } else { "" }, parts.join(", "))
}

/// A default reads the same whichever quotes it has.
pub(super) fn parameter(module: &Module<'_>, name: &str, default: Option<&Expr>) -> String {
    let text = match default {
        None => name.to_owned(),
        Some(Expr::StringLiteral(text)) => format!("{name}={:?}", text.value.to_str()),
        Some(lambda @ Expr::Lambda(_)) => format!("{name}=({})", on_one_line(&module.text[lambda.range()])),
        Some(other) => format!("{name}={}", on_one_line(&module.text[other.range()])),
    };
    // A reason quotes it between backticks.
    text.replace('`', "\\x60")
}

/// An expression without its comments, and with single spaces outside its strings.
fn on_one_line(source: &str) -> String {
    let mut text = String::new();
    let mut quote = None;
    let mut characters = source.chars();
    while let Some(character) = characters.next() {
        match (quote, character) {
            (Some(_), '\\') => text.extend([character].into_iter().chain(characters.next())),
            (None, '#') => _ = characters.find(|&next| next == '\n'),
            (None, _) if character.is_whitespace() => {
                if !text.ends_with([' ', '(', '[', '{']) {
                    text.push(' ');
                }
            }
            (None, '"' | '\'') => {
                quote = Some(character);
                text.push(character);
            }
            _ => {
                if quote == Some(character) {
                    quote = None;
                }
                text.push(character);
            }
        }
    }
    printable(&text).into()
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
