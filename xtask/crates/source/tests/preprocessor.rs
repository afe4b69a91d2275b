//! The preprocessor of C++, by itself and beside the compiler's.

#![cfg(feature = "cpp")]

use opsheet_source::cpp::{preprocess_text, written_tokens};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use xshell::{Shell, cmd};

/// Each input, with the tokens that it expands to.
const CASES: &[(&str, &str)] = &[
    ("#define A A + B\n#define B A\nA", "A + A"),
    ("#define F(x) x G\n#define G(x) F(x)\nF(1)(2)", "1 2 G"),
    (
        "#define S(x) #x\n#define X(x) S(x)\n#define N 4\nS(N) X(N) S( a  \"b\\n\" )",
        r#""N" "4" "a \"b\\n\"""#,
    ),
    ("#define P(a, b) a##b\n#define AB 1\nP(A, B) P(, B) P(A,) P(<, =) P(1, 0)", "1 B A <= 10"),
    ("#define L(f, ...) f(0, ##__VA_ARGS__)\nL(a) L(a, 1, (2, 3))", "a ( 0 ) a ( 0 , 1 , ( 2 , 3 ) )"),
    ("#define O(...) a __VA_OPT__(, __VA_ARGS__)\nO() O(1)", "a a , 1"),
    ("#define F(x) [x]\nF\n(1) F + F(F(2))", "[ 1 ] F + [ [ 2 ] ]"),
    ("#define F(a, b) b\nF(1,\n#ifdef X\n2\n#else\n3\n#endif\n)", "3"),
    ("#define V 3\n#if V > 2 && !defined(W) and (1 ? 1 : 1 / 0)\na\n#elif 1\nb\n#endif", "a"),
    ("#if 0\n#if x(\n#else\nb\n#endif\n#else\nc\n#endif", "c"),
    ("#define A 1\n#undef A\nA R\"x(A \" )\")x\" 'A' 1'000 /* A */ // A", "A R\"x(A \" )\")x\" 'A' 1'000"),
    ("#define A \\\n  1\nA __LINE__", "1 3"),
];

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Names, calls with the right number of arguments, and what else a macro's body may have.
fn code(leaves: &'static [&'static str]) -> impl Strategy<Value = String> {
    let leaf = prop::sample::select(leaves).prop_map(str::to_owned);
    leaf.prop_recursive(3, 10, 3, |inner| {
        prop_oneof![
            inner.clone().prop_map(|only| format!("F({only})")),
            (inner.clone(), inner.clone()).prop_map(|(first, second)| format!("G({first}, {second})")),
            prop::collection::vec(inner.clone(), 0..3).prop_map(|all| format!("V({})", all.join(", "))),
            (inner.clone(), inner).prop_map(|(first, second)| format!("{first} {second}")),
        ]
    })
}

fn program() -> impl Strategy<Value = String> {
    let plain = || code(&["A", "B", "x", "1", "+"]);
    let with_one = code(&["A", "B", "p", "#p", "q_ ## 1", "+"]);
    let with_two = code(&["A", "p", "q", "#q", "(q)", "x"]);
    let with_any = code(&["B", "(__VA_ARGS__)", "#__VA_ARGS__", "__VA_OPT__(x)"]);

    (plain(), plain(), with_one, with_two, with_any, plain()).prop_map(|(a, b, f, g, v, used)| {
        format!("#define A {a}\n#define B {b}\n#define F(p) {f}\n#define G(p, q) {g}\n#define V(...) {v}\n{used}\n")
    })
}

/// Where a string that `#` makes has spaces differs between compilers.
fn without_spaces(tokens: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    tokens.into_iter().map(|token| token.as_ref().replace(' ', "")).collect()
}

#[test]
fn macros_and_conditions() {
    for (text, expected) in CASES {
        assert_eq!(preprocess_text(text).unwrap().join(" "), *expected, "{text}");
    }
}

#[test]
#[ignore = "needs g++"]
fn the_compiler_agrees() {
    let shell = Shell::new().unwrap();
    let compare = |text: &str| {
        // Some programs grow past the limit.
        let Ok(ours) = preprocess_text(text) else { return };
        let theirs = cmd!(shell, "g++ -E -P -x c++ -std=gnu++20 -").stdin(text).read().unwrap();
        let theirs = written_tokens(&theirs).0.into_iter().map(|token| token.text);
        assert_eq!(without_spaces(ours), without_spaces(theirs), "{text}");
    };

    for (text, _) in CASES {
        compare(text);
    }
    let outcome = TestRunner::new(config(300)).run(&program(), |text| {
        compare(&text);
        Ok(())
    });
    outcome.unwrap();
}

proptest! {
    #![proptest_config(config(256))]

    #[test]
    fn code_without_directives_stays_as_it_is(text in "[a-c0-9 \n(),+<>=;.]{0,60}") {
        let written: Vec<_> = written_tokens(&text).0.into_iter().map(|token| token.text).collect();
        prop_assert_eq!(preprocess_text(&text).unwrap(), written);
    }

    #[test]
    fn a_branch_that_is_not_taken_changes_nothing(skipped in program(), text in program()) {
        let whole = format!("#if 0\n{skipped}#else\n{text}#endif\n");
        prop_assert_eq!(preprocess_text(&whole).ok(), preprocess_text(&text).ok());
    }

    #[test]
    fn any_text_gives_tokens_or_an_error_with_its_line(
        parts in prop::collection::vec(prop::sample::select(&[
            "\n#define ", "\n#if ", "\n#else", "\n#endif", "\n#include ", "F", "F(", "x", "(", ")", ",", "#", "##", "...",
            "__VA_OPT__", "defined", "\"", "'", "R\"(", "/*", "\\\n", "\n", " ", "é", "1",
        ][..]), 0..30),
    ) {
        match preprocess_text(&parts.concat()) {
            Ok(tokens) => prop_assert!(tokens.iter().all(|token| !token.is_empty())),
            Err(error) => prop_assert!(error.to_string().starts_with("text:"), "{error}"),
        }
    }
}
