//! Puts a simple test that the engine can't model into words, with the source's name for what is tested.

use std::sync::LazyLock;

use regex_automata::meta::Regex;

use crate::draft::Finding;
use crate::phrase;

/// A variable, a field, an item or a length. The patterns write it as `SUBJECT`.
const SUBJECT: &str = r"(?:len\([\w.]+\)|[a-z_][\w.]*(?:\[-?\w+\])?(?:\.len\(\))?)";
/// A number, a string, or a constant whose name isn't a variable's. The patterns write it as `VALUE`.
const VALUE: &str =
    r#"(?:-?\d[\d.]*|"[\w -]*"|'[\w -]*'|(?:\w+(?:\.|::))*(?-i:[A-Z])\w+|(?:torch|np|numpy|tf)\.\w+)"#;

/// Each test, with what is demanded if the code fails when it holds, and what if it fails when it doesn't.
const TESTS: &[(&str, &str, &str)] = &[
    (r"(SUBJECT) is None", "must be given", "is not supported"),
    (r"(SUBJECT) is not None", "is not supported", "must be given"),
    (r"(SUBJECT) not in [\w.]*(?:constants|initializers)", "must be a constant", "must not be a constant"),
    (r"isinstance\((SUBJECT), (int)\)", "must not be an integer", "must be a known integer"),
    (r"isinstance\((SUBJECT), ([\w.]+)\)", "must not be of the class @", "must be of the class @"),
    (r"(SUBJECT) (?:!=|is not) (VALUE)", "must be @", "must not be @"),
    (r"(SUBJECT) (?:==|is) (VALUE)", "must not be @", "must be @"),
    (r"(SUBJECT) not in [\[({] ?((?:VALUE, ?)*VALUE),? ?[\])}]", "must be @", "must not be @"),
    (r"(SUBJECT) in [\[({] ?((?:VALUE, ?)*VALUE),? ?[\])}]", "must not be @", "must be @"),
    (r"(SUBJECT) > (-?\d+)", "must be at most @", "must be more than @"),
    (r"(SUBJECT) >= (-?\d+)", "must be less than @", "must be at least @"),
    (r"(SUBJECT) < (-?\d+)", "must be at least @", "must be less than @"),
    (r"(SUBJECT) <= (-?\d+)", "must be more than @", "must be at most @"),
];

/// What is accepted by the code of a finding, which fails when `test` holds.
pub(super) fn sentence(test: &str, finding: &Finding) -> Option<String> {
    static COMPILED: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        let expand = |pattern: &str| pattern.replace("SUBJECT", SUBJECT).replace("VALUE", VALUE);
        TESTS.iter().map(|(pattern, ..)| phrase::compile(&format!("^{}$", expand(pattern)))).collect()
    });

    let test = test.split_whitespace().collect::<Vec<_>>().join(" ");
    let (test, holds) = without_negations(&test);

    for (pattern, &(_, if_it_holds, otherwise)) in COMPILED.iter().zip(TESTS) {
        let Some(captures) = pattern.captures_iter(test).next() else { continue };
        let group = |number| captures.get_group(number).map_or("", |span| &test[span.range()]);
        let demand = if holds { if_it_holds } else { otherwise };

        // In `code = CODES.get(dtype)`, the `None` is the table's answer, and the message names what was asked for.
        let words = finding.words();
        if demand == "must be given" && words.contains('{') && !words.contains(group(1)) {
            return None;
        }

        let subject = subject(group(1));
        let mut values: Vec<_> = group(2).split(',').map(str::trim).collect();
        if demand == "must be @" && finding.passing.len() > values.len() {
            values = finding.passing.iter().map(String::as_str).collect();
        } else if finding.ends_chain {
            return Some(format!("some values of {subject} are not supported"));
        }
        return Some(format!("in some cases, {subject} {}", demand.replace('@', &alternatives(&values))));
    }
    None
}

/// A test without any `not` or `!` around it, and whether it then still holds.
fn without_negations(mut test: &str) -> (&str, bool) {
    let mut holds = true;
    while let Some(negated) = test.strip_prefix("not ").or(test.strip_prefix('!')) {
        // Rust's `!` binds more tightly than a comparison.
        if test.starts_with('!') && !negated.starts_with('(') {
            break;
        }
        test = negated.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).unwrap_or(negated);
        holds = !holds;
    }
    (test, holds)
}

fn subject(source: &str) -> String {
    let name = |source: &str| format!("`{}`", source.trim_start_matches("self."));
    let in_call = source.strip_prefix("len(").and_then(|inner| inner.strip_suffix(')'));

    match in_call.or(source.strip_suffix(".len()")) {
        Some(list) => format!("the length of {}", name(list)),
        None => name(source),
    }
}

fn alternatives(values: &[&str]) -> String {
    let mut words = Vec::new();
    let unquoted: Vec<_> = values.iter().map(|value| value.trim_matches(['"', '\''])).collect();
    for name in super::short_names(&unquoted) {
        let is_number = name.parse::<f64>().is_ok();
        words.push(if is_number { name.to_owned() } else { format!("`{name}`") });
    }

    super::joined_with_or(&words).unwrap_or_default()
}
