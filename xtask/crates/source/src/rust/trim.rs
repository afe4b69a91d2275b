//! Cutting comments, indentation and test modules from a file's text before it is turned into tokens.
//!
//! They are over half of a runtime's source, and a token costs far more to make than a byte does to skip.
//! Every line keeps its number.

use super::comments::PREFIX;
use super::scan::{self, Kind, Stops};

const STOPS: Stops = Stops::at(b"\n#");
const EMPTY_DOC: &str = "#[doc=\"\"]";
const TEST_ATTRIBUTE: &str = "#[cfg(test)]";

/// The text without the bodies of `#[cfg(test)] mod name { ... }`, and with only the comments that are for opsheet.
/// With `mark_docs`, an empty attribute replaces each doc comment, since a macro may insist on one. Whatever isn't
/// closed is left for the lexer to report.
pub(super) fn trim(text: &str, mark_docs: bool) -> String {
    let text = match text.strip_prefix("#!") {
        Some(shebang) if !shebang.trim_start().starts_with('[') => {
            shebang.find('\n').map_or("", |end| &shebang[end..])
        }
        _ => text,
    };

    let mut kept = String::with_capacity(text.len());
    let mut copied = 0;
    let mut at = 0;
    while let Some(found) = scan::next(text, at, &STOPS) {
        at = found.end;
        let cut = match found.kind {
            Kind::Comment if is_for_opsheet(&text[found.start..at]) => continue,
            // A doc comment for opsheet becomes a plain one.
            Kind::Comment if is_for_opsheet(&text[found.start + 1..at]) => found.start..found.start + 1,
            Kind::Comment => found.start..at,
            Kind::Byte(b'\n') => at..at + text[at..].bytes().take_while(|&byte| byte == b' ').count(),
            Kind::Byte(_) => match test_module(text, found.start) {
                Some(body) => body,
                None => continue,
            },
            Kind::Literal => continue,
        };

        kept.push_str(&text[copied..cut.start]);
        let is_doc = match text[cut.clone()].as_bytes() {
            [b'/', b'/', b'/', b'/', ..] | [b'/', b'*', b'*', b'*' | b'/', ..] => false,
            other => other.starts_with(b"///") || other.starts_with(b"/**"),
        };

        if mark_docs && is_doc && !kept.trim_end().ends_with(EMPTY_DOC) {
            kept.push_str(EMPTY_DOC);
        }

        // A block comment keeps the tokens around it apart.
        if text[cut.start..].starts_with("/*") {
            kept.push(' ');
        }

        // Most test modules end their file, and then no later line needs its number.
        let ends_file = matches!(found.kind, Kind::Byte(b'#')) && matches!(&text[cut.end..], "}" | "}\n");
        if !ends_file {
            kept.extend(std::iter::repeat_n('\n', scan::newlines(&text[cut.clone()])));
        }
        copied = cut.end;
        at = cut.end;
    }
    kept + &text[copied..]
}

fn is_for_opsheet(comment: &str) -> bool {
    comment.strip_prefix("//").is_some_and(|rest| rest.trim_start().starts_with(PREFIX))
}

/// The range between the braces of the test module whose attribute starts at `start`.
fn test_module(text: &str, start: usize) -> Option<std::ops::Range<usize>> {
    let name = text[start..].strip_prefix(TEST_ATTRIBUTE)?.trim_start().strip_prefix("mod ")?;
    let body = name.trim_start_matches(scan::is_name_character).trim_start().strip_prefix('{')?;
    let open = text.len() - body.len();
    Some(open..scan::group_end(text, open - 1)? - 1)
}
