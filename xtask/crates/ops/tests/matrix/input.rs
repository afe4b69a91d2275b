//! Source as people save it, source that is wrong, and source that is past a limit.

use std::fs;

use crate::{check_error, check_op, project, read};

const OP: &str = "[[operator]]\nname = 'Op'\nhandler = 'op'";

#[test]
fn encodings_and_line_ends_change_nothing() {
    let source =
        "#!/usr/bin/env run\n/* a\n comment */\nfn op() {\n    assert!(x, \"für \\\n   alle\");\n}\n";
    let folder = project(OP, source);
    let plain = read(&folder).unwrap();
    let message = &plain.operators[0].limitations[0];
    assert_eq!((&*message.text, message.line), ("für alle", 5));
    let saved = |text: &str| {
        let text = format!("\u{FEFF}{}", text.replace('\n', "\r\n"));
        [text.encode_utf16().flat_map(u16::to_le_bytes).collect(), text.into_bytes()]
    };
    for (source, registry) in saved(source).into_iter().zip(saved(OP)) {
        fs::write(folder.path().join("src/lib.rs"), source).unwrap();
        fs::write(folder.path().join("ops.toml"), registry).unwrap();
        assert_eq!(read(&folder).unwrap(), plain);
    }
}

#[test]
fn a_file_that_does_not_parse_gives_its_line() {
    let cases = [
        ("\nstruct;", ":2:"),
        ("pub fn used() {\n\n  let = 3;\n}", ":3:"),
        ("\nfn f() { \"open }", ":2:"),
        ("\n\npub fn used() { (] }", ":3:"),
        ("\nfn f(", ":2:"),
    ];
    for (text, line) in cases {
        let source = format!("mod bad; fn op() {{ bad::used() }}\n//- src/bad.rs\n{text}");
        check_error(OP, &source, &[&format!("src/bad.rs{line}"), "isn't valid Rust"]);
    }
}

#[test]
fn newer_syntax_in_a_function_that_no_operator_reaches_breaks_nothing() {
    check_op("", "fn op() { assert!(x, \"only 2-D\") } fn unrelated() { let = 3; }", &["only 2-D"]);
}

#[test]
fn a_comment_in_another_encoding_does_no_harm() {
    let folder = project(OP, "");
    fs::write(folder.path().join("src/lib.rs"), b"fn op() {}\n// f\xFCr").unwrap();
    assert_eq!(read(&folder).unwrap().operators[0].name, "Op");
}

#[test]
fn a_missing_module_is_an_error() {
    check_error(OP, "fn op() {}\nmod gone;", &["lib.rs:2:", "src/gone.rs or src/gone/mod.rs"]);
}

#[test]
fn cyclic_modules_are_an_error() {
    let source = "fn op() {} mod a;\n//- src/a.rs\n\n#[path = \"lib.rs\"] mod again;";
    check_error(OP, source, &["src/a.rs:2:", "cycle"]);
    check_error(OP, "fn op() {} include!(\"lib.rs\");", &["lib.rs:1:", "cycle"]);
}

#[test]
fn cyclic_names_end() {
    let source = r#"
        use a as b; use b as a; type T = U; type U = T; const C: u8 = D; const D: u8 = C;
        fn op(t: T) { a(); t.go(); assert!(x, "up to {C}") }"#;
    check_op("", source, &["up to {C}"]);
}

/// Each way to nest, as what stands before and after the middle.
const NESTINGS: &[(&str, &str)] =
    &[("(", ")"), ("{", "}"), ("-", ""), ("|| ", ""), ("", ".f()"), ("", " + 1"), ("if a {} else ", "")];

fn nested((before, after): (&str, &str), depth: usize) -> String {
    format!(
        "fn op() {{\napply({}{{ assert!(x, \"deep\") }}{}); }}",
        before.repeat(depth),
        after.repeat(depth)
    )
}

#[test]
fn nesting_just_within_the_limits_is_read() {
    for (&nesting, depth) in NESTINGS.iter().zip([250, 250, 9_900, 450, 4_900, 9_900, 4_900]) {
        check_op("", &nested(nesting, depth), &["deep"]);
    }
}

#[test]
fn an_operator_whose_calls_go_too_deep_is_marked() {
    let chain: Vec<_> = (0..600).map(|level| format!("fn f{level}() {{ f{}() }}", level + 1)).collect();
    let matrix = crate::matrix(OP, &format!("fn op() {{ f0() }} {}", chain.concat()));
    assert!(matrix.operators[0].incomplete);
    assert!(matrix.to_markdown("").contains("| `Op` | **incomplete** |"));
}

#[test]
fn absurd_nesting_is_refused() {
    for &nesting in NESTINGS {
        check_error(OP, &nested(nesting, 100_000), &["lib.rs:2:", "the limit of"]);
    }
    let deep = |before: &str, after: &str| before.repeat(100_000) + &after.repeat(100_000);
    check_error(OP, &format!("fn op() {{}} type T = {};", deep("Vec<", ">")), &["lib.rs:1:", "the limit of"]);
    check_error(OP, &format!("use {}b;", deep("a::", "")), &["lib.rs:1:", "the limit of"]);
    check_error(OP, &format!("type T = {};", deep("A<<B as C>::D, ", ">")), &["lib.rs:1:", "the limit of"]);
    check_error(OP, &deep("mod a {", "}"), &["lib.rs:1:", "the limit of"]);
}

#[test]
fn macros_that_never_end_are_refused() {
    let forever = "macro_rules! m { () => { m!{} } }";
    check_error(OP, &format!("{forever} fn op() {{ m!() }}"), &["lib.rs:1:", "limit of 512"]);
    check_error(OP, &format!("{forever} m!{{}} fn op() {{}}"), &["lib.rs:1:", "limit of 512"]);
}

#[test]
fn values_that_double_at_each_line_end() {
    let doubling = "let a = (a, a);".repeat(60);
    let source = format!(
        "fn op() {{ let a = 1; {doubling} let b = if x {{ (a, 1) }} else {{ (a, 1) }}; panic!(\"end\") }}"
    );
    check_op("", &source, &["end"]);
}
