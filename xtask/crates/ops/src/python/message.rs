//! Texts that are put together: f-strings, `+`, `%` and `format`. What isn't known stands as `{its source}`.

use opsheet_source::python::ast::{self, Expr, FStringPart, InterpolatedStringElement, Operator};

use super::evaluate::Evaluator;
use super::value::{Arguments, Scope, Value};
use crate::draft::NAME_MARK;

/// A longer text is neither a name nor a message.
const MAX_TEXT: usize = 16 << 10;
/// A longer expression is shown as `{…}`.
const MAX_PLACEHOLDER: usize = 48;

/// A text so far, and whether all of it is known.
#[derive(Default)]
struct Pieces {
    text: String,
    is_vague: bool,
}

impl Pieces {
    fn put<'a>(&mut self, scope: &Scope<'a>, value: &Value<'a>, written: Option<&Expr>) {
        let shown = shown(value).unwrap_or_else(|| {
            let mut inner = written;
            while let Some(call) = inner
                .and_then(Expr::as_call_expr)
                .filter(|call| call.func.as_name_expr().is_some_and(|name| name.id == "str"))
            {
                inner = call.arguments.args.first();
            }
            let source = inner
                .map(|written| scope.module.source(written))
                .filter(|source| source.len() <= MAX_PLACEHOLDER && !source.contains(['{', '}']));
            format!("{{{}}}", source.as_deref().unwrap_or("…"))
        });
        self.is_vague |= !matches!(value, Value::Text(_) | Value::Int(_));
        self.text += &shown;
    }

    fn value<'a>(self) -> Value<'a> {
        match self {
            _ if self.text.len() > MAX_TEXT => Value::Unknown,
            Self { text, is_vague: true } => Value::Vague(text.into()),
            Self { text, .. } => Value::Text(text.into()),
        }
    }
}

/// A value as it would be printed, if that is known.
pub(super) fn shown(value: &Value<'_>) -> Option<String> {
    Some(match value {
        Value::Text(text) | Value::Vague(text) => text.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Name => NAME_MARK.into(),
        Value::List(items) if items.len() <= 16 => {
            let plain = |item: &Value<'_>| if let Value::List(_) = item { None } else { shown(item) };
            format!("[{}]", items.iter().map(plain).collect::<Option<Vec<_>>>()?.join(", "))
        }
        _ => return None,
    })
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn interpolated(&self, scope: &Scope<'a>, text: &'a ast::ExprFString) -> Value<'a> {
        let mut pieces = Pieces::default();
        for part in &text.value {
            match part {
                FStringPart::Literal(literal) => pieces.text += &literal.value,
                FStringPart::FString(string) => string.elements.iter().for_each(|element| match element {
                    InterpolatedStringElement::Literal(literal) => pieces.text += &literal.value,
                    InterpolatedStringElement::Interpolation(hole) => {
                        pieces.put(scope, &self.value(scope, &hole.expression), Some(&hole.expression));
                    }
                }),
            }
        }
        pieces.value()
    }

    /// `a + b` or `a % b`, if it is a text.
    pub(super) fn joined(
        &self,
        scope: &Scope<'a>,
        both: &'a ast::ExprBinOp,
        left: &Value<'a>,
        right: &Value<'a>,
    ) -> Option<Value<'a>> {
        let is_text = |value: &Value<'_>| matches!(value, Value::Text(_) | Value::Vague(_) | Value::Name);
        let mut pieces = Pieces::default();
        if both.op == Operator::Add && (is_text(left) || is_text(right)) {
            pieces.put(scope, left, Some(&both.left));
            pieces.put(scope, right, Some(&both.right));
            return Some(pieces.value());
        }
        let pattern = shown(left).filter(|_| both.op == Operator::Mod && is_text(left))?;
        let mut written =
            both.right.as_tuple_expr().map_or(std::slice::from_ref(&*both.right), |all| &all.elts).iter();
        let mut rest = pattern.as_str();
        while let Some((before, after)) = rest.split_once('%') {
            pieces.text += before;
            let end = after.find(|c: char| c.is_ascii_alphabetic() || c == '%')?;
            if after[end..].starts_with('%') {
                pieces.text.push('%');
            } else {
                let next = written.next();
                pieces.put(scope, &next.map(|one| self.value(scope, one)).unwrap_or_default(), next);
            }
            rest = &after[end + 1..];
        }
        pieces.text += rest;
        pieces.is_vague |= matches!(left, Value::Vague(_));
        Some(pieces.value())
    }

    pub(super) fn text_method(
        &self,
        scope: &Scope<'a>,
        text: &Value<'a>,
        method: &str,
        call: &'a ast::ExprCall,
        given: &Arguments<'a>,
    ) -> Option<Value<'a>> {
        let first = given.positional.first();
        let holds = |test: fn(&str, &str) -> bool| {
            let (whole, parts) =
                (self.exact(text)?, first?.items().unwrap_or_else(|| Vec::from_iter(first.cloned())));
            let parts: Vec<_> = parts.iter().map(|part| self.exact(part)).collect::<Option<_>>()?;
            Some(Value::Bool(parts.iter().any(|part| test(&whole, part))))
        };
        match method {
            "format" => Some(formatted(scope, &shown(text)?, call, given)),
            "startswith" => holds(|whole, part| whole.starts_with(part)),
            "endswith" => holds(|whole, part| whole.ends_with(part)),
            "lower" => Some(Value::Text(self.exact(text)?.to_lowercase().into())),
            "upper" => Some(Value::Text(self.exact(text)?.to_uppercase().into())),
            "strip" if first.is_none() => Some(text.clone()),
            "split" if first.is_none() => {
                Some(self.list(
                    self.exact(text)?.split_whitespace().map(|word| Value::Text(word.into())).collect(),
                ))
            }
            "join" => {
                let (between, mut pieces) = (self.exact(text)?, Pieces::default());
                for (at, item) in first?.items()?.iter().enumerate().take(1000) {
                    pieces.text += if at > 0 { &between } else { "" };
                    pieces.put(scope, item, None);
                }
                Some(pieces.value())
            }
            _ => None,
        }
    }
}

fn formatted<'a>(
    scope: &Scope<'a>,
    pattern: &str,
    call: &'a ast::ExprCall,
    given: &Arguments<'a>,
) -> Value<'a> {
    let (mut pieces, mut rest, mut automatic) = (Pieces::default(), pattern, 0..);
    while let Some(at) = rest.find(['{', '}']).filter(|_| pieces.text.len() <= MAX_TEXT) {
        pieces.text += &rest[..at];
        let (brace, after) = rest[at..].split_at(1);
        let Some((hole, next)) = after.split_once('}').filter(|_| brace == "{" && !after.starts_with('{'))
        else {
            pieces.text += brace;
            rest = after.strip_prefix(brace).unwrap_or(after);
            continue;
        };
        let key = hole.split([':', '!']).next().unwrap_or_default();
        let (value, written) = match if key.is_empty() { automatic.next() } else { key.parse().ok() } {
            Some(at) => (given.positional.get(at), call.arguments.args.get(at)),
            None => (
                given.named.iter().find(|(name, _)| *name == key).map(|(_, value)| value),
                call.arguments.find_keyword(key).map(|one| &one.value),
            ),
        };
        pieces.put(scope, value.unwrap_or(&Value::Unknown), written);
        rest = next;
    }
    pieces.text += rest;
    pieces.value()
}
