//! Matching tokens against a `macro_rules!` pattern.

use opsheet_source::rust::{Pattern, source_text};
use proc_macro2::TokenStream;

/// `expected` is what each variable captured, or nothing if the input doesn't fit.
#[track_caller]
fn check(pattern: &str, input: &str, expected: Option<&str>) {
    let pattern = Pattern::parse(pattern).unwrap();
    let tokens: Vec<_> = input.parse::<TokenStream>().unwrap().into_iter().collect();
    let captured = pattern.matches(&tokens).map(|captures| {
        let variables = pattern.variables().into_iter().map(|name| {
            let values: Vec<_> = captures.get(&name).iter().map(source_text).collect();
            format!("{name}={}", values.join("/"))
        });
        variables.collect::<Vec<_>>().join(" ")
    });
    assert_eq!(captured.as_deref(), expected);
}

#[test]
fn a_fragment_takes_its_own_commas() {
    check("$a:expr, $b:expr", "f::<A, B>(1, 2), |x, y| x", Some("a=f::<A, B>(1, 2) b=|x, y| x"));
    check("$a:ty, $b:ident", "Map<K, V>, x", Some("a=Map<K, V> b=x"));
}

#[test]
fn repetitions() {
    check("$($a:ident),* $(,)?", "x, y,", Some("a=x/y"));
    check("$($a:ident),*", "", Some("a="));
    check("$($a:ident),+", "", None);
    check("$($a:ident)* + $b:ident", "x y + z", Some("a=x/y b=z"));
    check("$($a:ident => [$($b:literal)*]);*", "x => [1 2]; y => [3]", Some("a=x/y b=1/2/3"));
}

#[test]
fn an_optional_part_is_skipped_if_it_does_not_fit() {
    check("$($a:literal,)? $b:ident", "x", Some("a= b=x"));
    check("$($a:literal,)? $b:ident", "-1, x", Some("a=-1 b=x"));
}

#[test]
fn other_tokens_must_be_the_same() {
    check("name = $a:ident", "title = x", None);
    check("($a:ident)", "[x]", None);
    check("$a:ident", "x y", None);
}

#[test]
fn a_mistaken_pattern_is_refused() {
    for pattern in ["$a", "$a:nothing", "$($a:ident)", "($a:ident"] {
        assert!(Pattern::parse(pattern).is_err(), "{pattern}");
    }
}
