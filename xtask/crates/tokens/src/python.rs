//! Writing values as Python's `str`, `repr` and `json.dumps` do.

use std::fmt::Write;
use std::sync::LazyLock;

use minijinja::value::ValueKind;
use minijinja::{Error, ErrorKind, Value};
use regex::Regex;

/// The depth of a value that a chat template gives to `tojson`.
///
/// A value that a template prints is cut short at the same depth.
///
/// Limit on datasets: the row is skipped.
const MAX_DEPTH: usize = 256;

/// A value as Python's `str` gives it.
pub(crate) fn printed(value: &Value) -> String {
    value.as_str().map_or_else(|| repr(value, 0), str::to_owned)
}

/// A value as `json.dumps` gives it. This can't fail for a value that comes from a row.
pub(crate) fn as_json(value: &Value) -> String {
    let dumps = Dumps {
        ensure_ascii: false,
        indent: None,
        item_separator: ", ".into(),
        key_separator: ": ".into(),
        sort_keys: false,
    };
    let mut text = String::new();
    let _ = dumps.write(value, 0, &mut text);
    text
}

/// A value as Python prints it inside a list.
pub(crate) fn repr(value: &Value, depth: usize) -> String {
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
        ValueKind::Map => {
            let entry = |key: Value| {
                let item = value.get_item(&key).unwrap_or_default();
                format!("{}: {}", inner(key), inner(item))
            };
            format!("{{{}}}", items(&entry))
        }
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
pub(crate) struct Dumps {
    pub(crate) ensure_ascii: bool,
    pub(crate) indent: Option<String>,
    pub(crate) item_separator: String,
    pub(crate) key_separator: String,
    pub(crate) sort_keys: bool,
}

impl Dumps {
    pub(crate) fn write(&self, value: &Value, depth: usize, text: &mut String) -> Result<(), Error> {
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

        text.push(if is_map { '{' } else { '[' });
        for (position, item) in items.iter().enumerate() {
            if position > 0 {
                text.push_str(&self.item_separator);
            }
            self.start_line(depth + 1, text);

            if is_map {
                self.write_string(&item.to_string(), text);
                text.push_str(&self.key_separator);
                self.write(&value.get_item(item)?, depth + 1, text)?;
            } else {
                self.write(item, depth + 1, text)?;
            }
        }
        if !items.is_empty() {
            self.start_line(depth, text);
        }
        text.push(if is_map { '}' } else { ']' });
        Ok(())
    }

    /// Without an indent, everything is on one line.
    fn start_line(&self, depth: usize, text: &mut String) {
        if let Some(indent) = &self.indent {
            text.push('\n');
            text.push_str(&indent.repeat(depth));
        }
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
