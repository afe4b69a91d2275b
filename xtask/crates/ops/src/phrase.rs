//! The patterns that are built in for reading messages. Each run compiles dozens and searches only short texts.

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

/// Compiles a pattern that few messages are tried on. It has no automaton, which would take longer to build than to use.
pub(crate) fn compile(pattern: &str) -> Regex {
    build(pattern, false)
}

/// Compiles a pattern that every message is tried on.
pub(crate) fn compile_for_all(pattern: &str) -> Regex {
    build(pattern, true)
}

/// A pattern ignores case and knows only ASCII. Most of the time would go into a prefilter, so it has none.
fn build(pattern: &str, has_automaton: bool) -> Regex {
    let syntax = syntax::Config::new().unicode(false).utf8(false).case_insensitive(true);
    let config = Regex::config().auto_prefilter(false).onepass(false).hybrid(has_automaton).utf8_empty(false);
    Regex::builder().syntax(syntax).configure(config).build(pattern).expect("the built-in patterns are valid")
}

/// Replaces each match. `$1` in the replacement is the first group.
pub(crate) fn replace_all(pattern: &Regex, text: &[u8], replacement: &str) -> Vec<u8> {
    let mut edited = Vec::with_capacity(text.len());
    let mut copied = 0;
    for captures in pattern.captures_iter(text) {
        let Some(found) = captures.get_match() else { continue };
        edited.extend(&text[copied..found.start()]);
        captures.interpolate_bytes_into(text, replacement.as_bytes(), &mut edited);
        copied = found.end();
    }

    edited.extend(&text[copied..]);
    edited
}
