//! Where Python's Jinja, as transformers sets it up, differs from minijinja.

use std::fmt::Write;
use std::sync::LazyLock;

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{Environment, Error, ErrorKind, Value};
use regex::Regex;

use super::markup;

/// The deepest value that is printed, and the widest indent.
const MAX_DEPTH: usize = 256;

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
    environment.add_filter(markup::FILTER, markup::filter);
    environment.add_filter("trim", |value: &Value, characters: Option<&str>| {
        let text = value.as_str().map_or_else(|| value.to_string().into(), std::borrow::Cow::Borrowed);
        Value::from(
            text.trim_matches(|c| characters.map_or_else(|| is_space(c), |listed| listed.contains(c))),
        )
    });
    environment.add_test("iterable", |value: &Value| !value.is_none() && value.try_iter().is_ok());
    environment.add_test("sequence", |value: &Value| {
        matches!(value.kind(), ValueKind::Seq | ValueKind::String | ValueKind::Map | ValueKind::Undefined)
    });
    environment.set_unknown_method_callback(|state, value, method, arguments| {
        match (value.as_str(), method, arguments) {
            (Some(text), "strip", []) => Ok(text.trim_matches(is_space).into()),
            (Some(text), "lstrip", []) => Ok(text.trim_start_matches(is_space).into()),
            (Some(text), "rstrip", []) => Ok(text.trim_end_matches(is_space).into()),
            (Some(text), "removeprefix", [part]) => {
                Ok(text.strip_prefix(&part.to_string()).unwrap_or(text).into())
            }
            (Some(text), "removesuffix", [part]) => {
                Ok(text.strip_suffix(&part.to_string()).unwrap_or(text).into())
            }
            (Some(text), "split", []) => Ok(text
                .split(is_space)
                .filter(|word| !word.is_empty())
                .map(Value::from)
                .collect::<Vec<_>>()
                .into()),
            _ => minijinja_contrib::pycompat::unknown_method_callback(state, value, method, arguments),
        }
    });
}

/// minijinja's own drops a line break at the end.
#[expect(clippy::needless_pass_by_value, reason = "minijinja passes them so")]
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
        Some(width) => " ".repeat(usize::try_from(width)?.min(MAX_DEPTH)),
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

/// A value as Python's `str` gives it.
pub(crate) fn printed(value: &Value) -> String {
    value.as_str().map_or_else(|| repr(value, 0), str::to_owned)
}

/// A value as `json.dumps` gives it. That of a row always has such a form.
pub(crate) fn as_json(value: &Value) -> String {
    let dumps =
        Dumps { ensure_ascii: false, indent: None, separators: (", ".into(), ": ".into()), sort_keys: false };
    let mut text = String::new();
    let _ = dumps.write(value, 0, &mut text);
    text
}

fn is_space(character: char) -> bool {
    character.is_whitespace() || ('\x1C'..='\x1F').contains(&character)
}

/// A value as Python prints it inside a list.
fn repr(value: &Value, depth: usize) -> String {
    let items = |show: &dyn Fn(Value) -> String| {
        value.try_iter().into_iter().flatten().map(show).collect::<Vec<_>>().join(", ")
    };
    let inner = |item: Value| repr(&item, depth + 1);
    match value.kind() {
        _ if depth > MAX_DEPTH => "...".to_owned(),
        ValueKind::Number if !value.is_integer() => value.clone().try_into().map(float).unwrap_or_default(),
        ValueKind::String => quoted(value.as_str().unwrap_or_default()),
        ValueKind::Seq if value.is_tuple() => {
            format!("({}{})", items(&inner), if value.len() == Some(1) { "," } else { "" })
        }
        ValueKind::Seq | ValueKind::Iterable => format!("[{}]", items(&inner)),
        ValueKind::Map => format!(
            "{{{}}}",
            items(&|key| format!(
                "{}: {}",
                inner(key.clone()),
                inner(value.get_item(&key).unwrap_or_default())
            ))
        ),
        _ => value.to_string(),
    }
}

fn quoted(text: &str) -> String {
    static UNPRINTABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\p{C}\p{Z}&&[^ ]]").expect("the pattern is valid"));
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let escaped = text.replace('\\', "\\\\").replace(quote, &format!("\\{quote}"));
    let spell = |found: &regex::Captures<'_>| match found[0].chars().next().map_or(0, u32::from) {
        9 => "\\t".to_owned(),
        10 => "\\n".to_owned(),
        13 => "\\r".to_owned(),
        code @ ..0x100 => format!("\\x{code:02x}"),
        code @ 0x100..0x1_0000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    };
    format!("{quote}{}{quote}", UNPRINTABLE.replace_all(&escaped, spell))
}

/// The options of `json.dumps`.
struct Dumps {
    ensure_ascii: bool,
    indent: Option<String>,
    separators: (String, String),
    sort_keys: bool,
}

#[expect(clippy::needless_pass_by_value, reason = "minijinja passes it so")]
fn tojson(value: &Value, ensure_ascii: Option<Value>, options: Kwargs) -> Result<String, Error> {
    let option = |name| Ok::<_, Error>(options.get::<Option<Value>>(name)?.filter(|value| !value.is_none()));
    let indent = option("indent")?.map(|indent| {
        indent.as_usize().map_or_else(|| indent.to_string(), |width| " ".repeat(width.min(MAX_DEPTH)))
    });
    let separators = match option("separators")? {
        Some(pair) => (pair.get_item_by_index(0)?.to_string(), pair.get_item_by_index(1)?.to_string()),
        None => (if indent.is_some() { "," } else { ", " }.into(), ": ".into()),
    };
    let ensure_ascii = option("ensure_ascii")?.or(ensure_ascii).is_some_and(|flag| flag.is_true());
    let dumps = Dumps {
        ensure_ascii,
        indent,
        separators,
        sort_keys: option("sort_keys")?.is_some_and(|flag| flag.is_true()),
    };
    options.assert_all_used()?;
    let mut text = String::new();
    dumps.write(value, 0, &mut text)?;
    Ok(text)
}

impl Dumps {
    fn write(&self, value: &Value, depth: usize, text: &mut String) -> Result<(), Error> {
        match value.kind() {
            ValueKind::None => text.push_str("null"),
            ValueKind::Bool => text.push_str(if value.is_true() { "true" } else { "false" }),
            ValueKind::Number if value.is_integer() => text.push_str(&value.to_string()),
            ValueKind::Number => text.push_str(&float(value.clone().try_into()?)),
            ValueKind::String => self.write_string(value.as_str().unwrap_or_default(), text),
            ValueKind::Seq | ValueKind::Iterable | ValueKind::Map if depth < MAX_DEPTH => {
                self.write_items(value, depth, text)?;
            }
            other => {
                return Err(Error::new(
                    ErrorKind::InvalidOperation,
                    format!("this {other} value can't be written as JSON"),
                ));
            }
        }
        Ok(())
    }

    fn write_items(&self, value: &Value, depth: usize, text: &mut String) -> Result<(), Error> {
        let is_map = value.kind() == ValueKind::Map;
        let mut items: Vec<_> = value.try_iter()?.collect();
        if is_map && self.sort_keys {
            items.sort();
        }
        let newline = |depth| {
            self.indent.as_ref().map(|indent| format!("\n{}", indent.repeat(depth))).unwrap_or_default()
        };
        text.push(if is_map { '{' } else { '[' });
        for (position, item) in items.iter().enumerate() {
            text.extend([if position == 0 { "" } else { &self.separators.0 }, &newline(depth + 1)]);
            if is_map {
                self.write_string(&item.to_string(), text);
                text.push_str(&self.separators.1);
            }
            self.write(&if is_map { value.get_item(item)? } else { item.clone() }, depth + 1, text)?;
        }
        text.extend((!items.is_empty()).then(|| newline(depth)));
        text.push(if is_map { '}' } else { ']' });
        Ok(())
    }

    fn write_string(&self, string: &str, text: &mut String) {
        for character in serde_json::Value::from(string).to_string().chars() {
            if self.ensure_ascii && character > '~' {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    let _ = write!(text, "\\u{unit:04x}");
                }
            } else {
                text.push(character);
            }
        }
    }
}

/// Python switches to exponents at the same sizes as Rust's `Debug`, but gives them a sign and two digits.
fn float(number: f64) -> String {
    let text = format!("{number:?}");
    match text.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => text.replace("inf", "Infinity"),
    }
}
