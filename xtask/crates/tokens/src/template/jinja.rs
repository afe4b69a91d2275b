//! Where Python's Jinja, as transformers sets it up, differs from minijinja.

use std::borrow::Cow;

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Environment, Error, Value};

use super::markup;
use crate::python::{Dumps, repr};

/// A wider indent is narrowed to this.
const MAX_INDENT: usize = 256;

/// Replaces the filters, tests and string methods whose results differ from Python's.
pub(super) fn imitate(environment: &mut Environment<'static>) {
    environment.set_formatter(|output, _, value| match value.as_str() {
        Some(text) => Ok(output.write_str(&markup::resolved(text))?),
        None => Ok(output.write_str(&repr(value, 0))?),
    });

    environment.add_filter("string", |value: &Value| {
        if value.kind() == ValueKind::String { value.clone() } else { repr(value, 0).into() }
    });
    environment.add_filter("indent", indent);
    environment.add_filter("tojson", tojson);
    environment.add_filter("trim", trim);
    environment.add_filter(markup::FILTER, markup::filter);

    environment.add_test("iterable", |value: &Value| !value.is_none() && value.try_iter().is_ok());
    environment.add_test("sequence", |value: &Value| {
        matches!(value.kind(), ValueKind::Seq | ValueKind::String | ValueKind::Map | ValueKind::Undefined)
    });

    environment.set_unknown_method_callback(|state, value, method, arguments| {
        match value.as_str().and_then(|text| string_method(text, method, arguments)) {
            Some(result) => Ok(result),
            None => minijinja_contrib::pycompat::unknown_method_callback(state, value, method, arguments),
        }
    });
}

/// The methods of strings that minijinja's `pycompat` lacks, or in which it has another idea of white space.
fn string_method(text: &str, method: &str, arguments: &[Value]) -> Option<Value> {
    Some(match (method, arguments) {
        ("strip", []) => text.trim_matches(is_space).into(),
        ("lstrip", []) => text.trim_start_matches(is_space).into(),
        ("rstrip", []) => text.trim_end_matches(is_space).into(),
        ("removeprefix", [part]) => text.strip_prefix(&part.to_string()).unwrap_or(text).into(),
        ("removesuffix", [part]) => text.strip_suffix(&part.to_string()).unwrap_or(text).into(),
        ("split", []) => {
            let words: Vec<_> =
                text.split(is_space).filter(|word| !word.is_empty()).map(Value::from).collect();
            words.into()
        }
        _ => return None,
    })
}

fn trim(value: &Value, characters: Option<&str>) -> Value {
    let text = value.as_str().map_or_else(|| value.to_string().into(), Cow::Borrowed);
    match characters {
        Some(listed) => text.trim_matches(|character| listed.contains(character)).into(),
        None => text.trim_matches(is_space).into(),
    }
}

/// Jinja's `indent`. minijinja's own drops a line break at the end.
#[expect(clippy::needless_pass_by_value, reason = "minijinja passes its arguments by value")]
fn indent(
    text: &str,
    width: Option<Value>,
    first: Option<bool>,
    blank: Option<bool>,
    named: Kwargs,
) -> Result<String, Error> {
    const LINE_BREAKS: [char; 10] =
        ['\n', '\r', '\x0B', '\x0C', '\x1C', '\x1D', '\x1E', '\u{85}', '\u{2028}', '\u{2029}'];

    let indents_first = first.or(named.get("first")?).unwrap_or(false);
    let indents_blank = blank.or(named.get("blank")?).unwrap_or(false);
    let margin = match width.or(named.get("width")?) {
        Some(width) if width.kind() == ValueKind::String => width.to_string(),
        Some(width) => " ".repeat(usize::try_from(width)?.min(MAX_INDENT)),
        None => " ".repeat(4),
    };
    named.assert_all_used()?;

    // Python adds a line break before it splits, which a last `\r` takes for its own.
    let text = text.strip_suffix('\r').unwrap_or(text).replace("\r\n", "\n");
    let mut result = String::new();
    for (position, line) in text.split(LINE_BREAKS).enumerate() {
        if position > 0 {
            result.push('\n');
        }
        let is_indented = if position == 0 { indents_first } else { indents_blank || !line.is_empty() };
        if is_indented {
            result += &margin;
        }
        result += line;
    }
    Ok(result)
}

/// Whether Python's `str.isspace` holds for a character.
fn is_space(character: char) -> bool {
    character.is_whitespace() || ('\x1C'..='\x1F').contains(&character)
}

#[expect(clippy::needless_pass_by_value, reason = "minijinja passes its arguments by value")]
fn tojson(value: &Value, ensure_ascii: Option<Value>, options: Kwargs) -> Result<String, Error> {
    let option = |name| match options.get::<Option<Value>>(name)? {
        Some(value) if !value.is_none() => Ok::<_, Error>(Some(value)),
        _ => Ok(None),
    };

    let indent = option("indent")?.map(|indent| match indent.as_usize() {
        Some(width) => " ".repeat(width.min(MAX_INDENT)),
        None => indent.to_string(),
    });
    let (item_separator, key_separator) = match option("separators")? {
        Some(pair) => (pair.get_item_by_index(0)?.to_string(), pair.get_item_by_index(1)?.to_string()),
        None if indent.is_some() => (",".into(), ": ".into()),
        None => (", ".into(), ": ".into()),
    };
    let ensure_ascii = option("ensure_ascii")?.or(ensure_ascii).is_some_and(|flag| flag.is_true());
    let sort_keys = option("sort_keys")?.is_some_and(|flag| flag.is_true());
    options.assert_all_used()?;

    let mut text = String::new();
    Dumps { ensure_ascii, indent, item_separator, key_separator, sort_keys }.write(value, 0, &mut text)?;
    Ok(text)
}
