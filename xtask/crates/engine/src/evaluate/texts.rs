//! Evaluates string operations and formatting. What isn't known stays in them as a `{placeholder}`.

use super::Evaluator;
use crate::form::{Body, Expr, Op, Piece, Template};
use crate::{Kind, Name, Part, Port, Side, Site, Text, Value};

/// A longer text is unknown, since it is neither a name nor a message. Formatting a text into itself could double it at
/// each step.
const MAX_TEXT_BYTES: usize = 16 << 10;

/// A value that is one of up to this many words is printed as "a, b or c". With more, it is a placeholder.
const MAX_ALTERNATIVES: usize = 4;

/// A text that is being assembled.
struct Draft {
    text: String,
    is_exact: bool,
    /// The longest literal in it, which a message's place points to.
    origin: Option<Site>,
    origin_length: usize,
}

impl Draft {
    fn new(origin: Option<Site>, origin_length: usize) -> Self {
        Self { text: String::new(), is_exact: true, origin, origin_length }
    }

    fn put(&mut self, value: &Value, placeholder: &str, is_quoted: bool) {
        // Of several sentences, the last is the best guess.
        let value = match &value.kind {
            Kind::Choice(cases) if cases.iter().all(|(_, case)| is_sentence(case)) => {
                self.is_exact = false;
                cases.last().map_or(value, |(_, last)| last)
            }
            _ => value,
        };

        if let Kind::Text(inner) = &value.kind {
            self.is_exact &= inner.is_exact;
            if inner.text.len() > self.origin_length && inner.origin.is_some() {
                self.origin = inner.origin;
                self.origin_length = inner.text.len();
            }
        }

        let shown = if is_quoted { value.quoted() } else { value.printed() };
        self.is_exact &= shown.is_some() && value.kind != Kind::Name;
        let shown = shown.or_else(|| alternatives(value));
        if self.text.len() <= MAX_TEXT_BYTES {
            self.text += &shown.unwrap_or_else(|| format!("{{{placeholder}}}"));
        }
    }

    fn finish(self) -> Value {
        if self.text.len() > MAX_TEXT_BYTES {
            return Value::default();
        }
        Kind::Text(Text { text: self.text.into(), is_exact: self.is_exact, origin: self.origin }).into()
    }
}

impl Evaluator<'_> {
    pub(super) fn format(&mut self, body: &Body, pieces: &[Piece], site: Site) -> Value {
        let length = |piece: &Piece| if let Piece::Literal(text) = piece { text.len() } else { 2 };
        let mut draft = Draft::new(Some(site), pieces.iter().map(length).sum());
        let has_own_words =
            pieces.iter().any(|piece| matches!(piece, Piece::Literal(text) if has_words(text)));

        for piece in pieces {
            match piece {
                Piece::Literal(text) => draft.text += text,
                Piece::Hole { value, placeholder, is_quoted } => {
                    let is_call = matches!(body[*value], Expr::Call(_));
                    let mut value = self.expr(body, *value);
                    match &mut value.kind {
                        // A function that describes the node isn't the place of the check.
                        Kind::Text(text) if is_call && has_own_words => text.origin = None,
                        Kind::Text(_) => {}
                        _ => self.note_use(&value),
                    }
                    draft.put(&value, placeholder, *is_quoted);
                }
            }
        }
        draft.finish()
    }

    pub(super) fn on_texts(&mut self, op: &Op, operands: &[Value]) -> Option<Value> {
        let (first, rest) = operands.split_first()?;
        let second = rest.first();
        Some(match op {
            Op::StartsWith | Op::EndsWith => {
                let whole = self.exact(first)?;
                let parts = second?.elements().unwrap_or_else(|| rest.to_vec());
                let parts: Vec<_> = parts.iter().map(|part| self.exact(part)).collect::<Option<_>>()?;
                let is_there = |part: &Name| {
                    if *op == Op::StartsWith { whole.starts_with(&**part) } else { whole.ends_with(&**part) }
                };
                parts.iter().any(is_there).into()
            }
            Op::Matches => {
                let pattern = regex::Regex::new(second?.exact_text()?).ok()?;
                if pattern.is_match(&self.exact(first)?) { true.into() } else { Kind::None(0).into() }
            }
            Op::Describe => {
                let words = match &first.kind {
                    Kind::Term(term, 0) => term.described(),
                    Kind::Part(Part::Port(port)) => Some(port.described()),
                    Kind::Part(Part::Shape(port, 0)) => Some(format!("the shape of {}", port.described())),
                    // A node that is asked about as a tensor is the one that it computes.
                    Kind::Part(Part::Node) => Some(Port { side: Side::Output, index: Some(0) }.described()),
                    _ => first.printed(),
                };
                words.map(|words| Value::text(words, None)).unwrap_or_default()
            }
            Op::Lower => Value::text(self.exact(first)?.to_lowercase(), None),
            Op::Upper => Value::text(self.exact(first)?.to_uppercase(), None),
            Op::Replace => {
                let text = self.exact(first)?;
                let old = self.exact(second?)?;
                let new = self.exact(rest.get(1)?)?;
                let is_too_long = text.matches(&*old).count() * new.len() + text.len() > MAX_TEXT_BYTES;
                if is_too_long { Value::default() } else { Value::text(text.replace(&*old, &new), None) }
            }
            Op::Words => Value::list(
                self.exact(first)?.split_whitespace().map(|word| Value::text(word, None)).collect(),
            ),
            Op::Join => {
                let between = self.exact(second?)?;
                let mut draft = Draft::new(None, 0);
                for (position, item) in first.elements()?.iter().enumerate() {
                    draft.text += if position > 0 { &between } else { "" };
                    draft.put(item, "value", false);
                }
                draft.finish()
            }
            Op::Fill(template, names) => {
                for value in rest {
                    self.note_use(value);
                }
                fill(*template, first, rest, names)?
            }
            _ => return None,
        })
    }
}

/// A template with values in its placeholders. Each value has the name by which it is given, and one for when it isn't known.
fn fill(
    template: Template,
    text: &Value,
    values: &[Value],
    names: &[(Option<Name>, String)],
) -> Option<Value> {
    if template == Template::Sum {
        let mut draft = Draft::new(None, 0);
        for (position, part) in [text].into_iter().chain(values).enumerate() {
            draft.put(part, placeholder(names, position), false);
        }
        return Some(draft.finish());
    }

    let Kind::Text(pattern) = &text.kind else { return None };
    let mut draft = Draft::new(pattern.origin, pattern.text.len());
    draft.is_exact = pattern.is_exact;
    if template == Template::Braces {
        fill_braces(&mut draft, &pattern.text, values, names);
    } else {
        fill_percents(&mut draft, &pattern.text, values, names)?;
    }
    Some(draft.finish())
}

/// The name to show for an argument whose value is unknown.
fn placeholder(names: &[(Option<Name>, String)], position: usize) -> &str {
    names.get(position).map_or("value", |(_, placeholder)| placeholder)
}

/// Fills placeholders such as `{}`, `{0}` and `{name}`.
fn fill_braces(draft: &mut Draft, pattern: &str, values: &[Value], names: &[(Option<Name>, String)]) {
    for piece in crate::form::braced(pattern) {
        match piece {
            Ok(literal) => draft.text += literal,
            Err((key, _)) => {
                let by_name = || names.iter().position(|(name, _)| name.as_deref() == Some(&key));
                match key.parse().ok().or_else(by_name) {
                    Some(position) if position < values.len() => {
                        draft.put(&values[position], placeholder(names, position), false);
                    }
                    _ => draft.put(&Value::default(), &key, false),
                }
            }
        }
    }
}

/// Fills placeholders such as `%s` and `%d`. Returns `None` if one is unfinished.
fn fill_percents(
    draft: &mut Draft,
    pattern: &str,
    values: &[Value],
    names: &[(Option<Name>, String)],
) -> Option<()> {
    // One list gives all the values.
    let listed = match values {
        [only] if pattern.matches('%').count() > 1 || names[0].1.ends_with("args") => only.elements(),
        _ => None,
    };

    let mut numbered = listed.as_deref().unwrap_or(values).iter().enumerate();
    let mut rest = pattern;
    while let Some((before, after)) = rest.split_once('%') {
        draft.text += before;
        let end = after.find(|character: char| character.is_ascii_alphabetic() || character == '%')?;
        if after[end..].starts_with('%') {
            draft.text.push('%');
        } else {
            match numbered.next() {
                Some((position, value)) if listed.is_none() => {
                    draft.put(value, placeholder(names, position), false);
                }
                other => draft.put(other.map_or(&Value::default(), |(_, value)| value), "value", false),
            }
        }
        rest = &after[end + 1..];
    }
    draft.text += rest;
    Some(())
}

/// "min or max", for a value that is one of a few words.
fn alternatives(value: &Value) -> Option<String> {
    let Kind::Choice(cases) = &value.kind else { return None };
    let words: Vec<&str> =
        cases.iter().map(|(_, case)| Some(&**case.exact_text()?)).collect::<Option<_>>()?;
    if words.len() > MAX_ALTERNATIVES || words.contains(&"") {
        return None;
    }

    let (last, others) = words.split_last()?;
    Some(format!("{} or {last}", others.join(", ")))
}

pub(super) fn is_text(value: &Value) -> bool {
    matches!(value.kind, Kind::Text(_) | Kind::Name) || is_sentence(value)
}

fn is_sentence(value: &Value) -> bool {
    match &value.kind {
        Kind::Text(text) => text.text.contains(' '),
        Kind::Choice(cases) => cases.iter().all(|(_, case)| is_sentence(case)),
        _ => false,
    }
}

/// Whether a text says anything outside its placeholders.
pub fn has_words(text: &str) -> bool {
    outside_placeholders(text).any(|part| part.contains(char::is_alphabetic))
}

/// The parts of a text that aren't a `{placeholder}`.
pub fn outside_placeholders(text: &str) -> impl Iterator<Item = &str> {
    let mut parts = text.split('{');
    parts.next().into_iter().chain(parts.map(|part| part.split_once('}').map_or(part, |(_, after)| after)))
}
