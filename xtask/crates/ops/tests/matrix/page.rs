//! The layouts of the page, and the words that a registry adds to it.

use opsheet_ops::Layout;

use crate::{MATCH, check_error, matrix};

const SOURCE: &str = r#"
fn run(node: &Node) {
    match node.op_type {
        "Abs" | "Relu" => {}
        "Resize" => { let mode = if cubic() { LINEAR } else { NEAREST }; assert!(fits(), "E17 is unsupported"); }
        _ => panic!(),
    }
}
//- Cargo.toml
[package]
name = "runtime"
version = "1.2.0"
"#;

fn page(top: &str, tables: &str) -> String {
    matrix(&format!("{top}\n{MATCH}{tables}"), SOURCE).to_markdown("opsheet ops")
}

#[track_caller]
fn check_lines(page: &str, expected: &[&str]) {
    for line in expected {
        assert!(page.lines().any(|actual| actual == *line), "`{line}` isn't in:\n{page}");
    }
}

#[test]
fn the_summary_is_one_line_with_the_version() {
    let page = page("layout = 'summary'", "");
    let line = "runtime 1.2.0 has 3 operators: 2 with no limitation of their own, 1 limited.";
    assert!(page.ends_with(&format!("# Operator matrix\n\n{line}\n")), "{page}");
}

#[test]
fn the_compact_layout_has_rows_only_for_the_limited() {
    let page = page("layout = 'compact'", "");
    check_lines(&page, &["`Abs`, `Relu`.", "| `Resize` | E17 is unsupported |"]);
    assert_eq!(page.matches("what the source states").count(), 1);
}

#[test]
fn the_checklist_has_a_box_for_what_is_missing_too() {
    let mut matrix = matrix(&format!("standard = 'onnx'\ndomain = 'ai.onnx'\n{MATCH}"), SOURCE);
    matrix.layout = Layout::Checklist;
    let lines = ["- [x] `Abs`", "- [ ] `Acos`", "- [x] `Resize`: E17 is unsupported"];
    check_lines(&matrix.to_markdown("opsheet ops"), &lines);
}

#[test]
fn names_link_to_the_specification() {
    let linked = page("standard = 'onnx'\ndomain = 'ai.onnx'\nlink = 'onnx'", "");
    check_lines(&linked, &["| [`Abs`](https://onnx.ai/onnx/operators/onnx__Abs.html) | |"]);

    let renamed = "[[override]]\nname = 'Abs'\nrename = 'javascript:a b'";
    assert!(page("link = '{name}.html'", renamed).contains("](javascript%3Aa%20b.html)"));
}

#[test]
fn a_registry_adds_a_column() {
    let page = page("", "[[column]]\ntitle = 'GPU'\ncells = { yes = 'Re*' }\ndefault = 'no'");
    check_lines(&page, &["| Operator | Limitations | GPU |", "| `Abs` | | no |", "| `Relu` | | yes |"]);
}

#[test]
fn a_rewording_is_an_error_once_its_message_is_gone() {
    let reword = |text| format!("{MATCH}[[reword]]\ntext = '{text}'\nsentence = 'at most 2 GB'");
    let message = matrix(&reword("E17"), SOURCE).operators.remove(2).limitations.remove(0);
    assert_eq!([message.text, message.sentence], ["E17 is unsupported", "at most 2 GB"]);
    check_error(&reword("E18"), SOURCE, &["ops.toml:4", "E18"]);
}

#[test]
fn a_note_is_an_error_once_its_source_is_gone() {
    let note = |source| {
        format!(
            "{MATCH}[[note]]\noperators = 'Resize'\ntext = 'No cubic.'\nfile = 'src/lib.rs'\nsource = '{source}'"
        )
    };
    assert_eq!(matrix(&note("if cubic(){LINEAR}"), SOURCE).operators[2].notes, ["No cubic."]);
    check_error(&note("if cubic() { CUBIC }"), SOURCE, &["ops.toml:4", "src/lib.rs"]);
}
