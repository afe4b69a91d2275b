//! Lists and dictionaries as Python and NumPy print them, which is how pandas writes them into a table's cells.

use super::Json;

/// A value that is nested deeper isn't parsed, like any other text that isn't Python.
const MAX_DEPTH: usize = 128;

impl Json<'_> {
    pub(crate) fn from_python(text: &str) -> Option<Json<'static>> {
        let mut rest = text.trim();
        if !rest.starts_with(['[', '{', '(']) {
            return None;
        }
        let parsed = value(&mut rest, 0)?;
        if rest.is_empty() { Some(parsed) } else { None }
    }
}

fn value(rest: &mut &str, depth: usize) -> Option<Json<'static>> {
    if depth > MAX_DEPTH {
        return None;
    }

    if take(rest, "array(") {
        let list = value(rest, depth + 1)?;
        *rest = rest.split_once(')')?.1;
        return Some(list);
    }

    if take(rest, "{") {
        let mut fields = Vec::new();
        while !take(rest, "}") {
            let key = string(rest)?;
            if !take(rest, ":") {
                return None;
            }
            fields.push((key.into(), value(rest, depth + 1)?));
        }
        return Some(Json::Object(fields));
    }

    for (opening, closing) in [("[", "]"), ("(", ")")] {
        if take(rest, opening) {
            let mut items = Vec::new();
            while !take(rest, closing) {
                items.push(value(rest, depth + 1)?);
            }
            return Some(Json::List(items));
        }
    }

    if rest.starts_with(['\'', '"']) { string(rest).map(|text| Json::Text(text.into())) } else { word(rest) }
}

fn word(rest: &mut &str) -> Option<Json<'static>> {
    let end =
        rest.find(|character: char| !character.is_ascii_alphanumeric() && !"+-.".contains(character))?;
    let (word, after) = rest.split_at(end);
    *rest = after;

    match word {
        "None" => Some(Json::Null),
        "True" | "False" => Some(Json::Bool(word == "True")),
        _ => word.parse().map(Json::Integer).or_else(|_| word.parse().map(Json::Float)).ok(),
    }
}

fn string(rest: &mut &str) -> Option<String> {
    let mut characters = rest.chars();
    let quote @ ('\'' | '"') = characters.next()? else { return None };

    let mut text = String::new();
    loop {
        match characters.next()? {
            '\\' => text.push(escaped(&mut characters)?),
            end if end == quote => break,
            other => text.push(other),
        }
    }
    *rest = characters.as_str();
    Some(text)
}

fn escaped(characters: &mut std::str::Chars<'_>) -> Option<char> {
    let digits = match characters.next()? {
        'n' => return Some('\n'),
        'r' => return Some('\r'),
        't' => return Some('\t'),
        'x' => 2,
        'u' => 4,
        'U' => 8,
        other => return Some(other),
    };
    let code = u32::from_str_radix(&characters.take(digits).collect::<String>(), 16).ok()?;
    Some(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
}

/// Moves past a sign if that comes next. Commas are skipped, since NumPy leaves them out.
fn take(rest: &mut &str, sign: &str) -> bool {
    *rest = rest.trim_start_matches([' ', '\n', '\r', ',']);
    let Some(after) = rest.strip_prefix(sign) else { return false };
    *rest = after;
    true
}
