//! `ops`, `ops explain` and `ops recipes`.

use std::process::Stdio;

use serde_json::json;

use crate::{Project, SOURCE};

#[test]
fn json_has_limitations_with_their_places() {
    let matrix = Project::runtime().run("ops --format json").json();
    let pad = json!({
        "name": "Pad", "section": "Operators", "status": "limited", "file": "src/lib.rs", "line": 4,
        "limitations": [{
            "text": "only zeros", "sentence": "only zeros", "kind": "limitation", "file": "src/lib.rs", "line": 8,
            "condition": {"any_of": [{"all_of": [], "opaque": true}], "opaque_test": "mode != 0"},
        }],
    });
    assert_eq!((&matrix["operators"][0], &matrix["shared"]), (&pad, &json!([])));
    assert_eq!(matrix["operators"][1]["status"], "supported");
}

#[test]
fn validation_is_behind_a_flag() {
    let project = Project::runtime();
    assert!(!project.run("ops").exits(0).stdout.contains("out of range"));
    project.run("ops --all").exits(0).prints(&["| Validation |", "| `Relu` | | axis out of range |"]);
}

#[test]
fn files_are_relative_to_a_source_that_is_given() {
    let project = Project::runtime();
    project.write("other/src/lib.rs", SOURCE.replace("Pad", "Fill"));
    let matrix = project.run("ops --registry ops/ops.toml --source other --format json").json();
    assert_eq!([&matrix["operators"][0]["name"], &matrix["operators"][0]["file"]], ["Fill", "src/lib.rs"]);
}

#[test]
fn a_csv_cell_is_never_a_formula() {
    let project = Project::runtime();
    for text in ["=cmd()", "+x", "-x", "@x", "a, \"b\""] {
        project.write("src/lib.rs", SOURCE.replace("\"only zeros\"", &format!("{text:?}")));
        let printed = project.run("ops --format csv").exits(0).stdout;
        let row = csv::Reader::from_reader(printed.as_bytes()).records().next().unwrap().unwrap();
        assert_eq!(row[7], if text.starts_with('a') { text.to_owned() } else { format!("'{text}") });
    }
}

#[test]
fn no_form_puts_control_codes_on_the_terminal() {
    let project = Project::runtime();
    project.write("src/lib.rs", SOURCE.replace("only zeros", r"a\u{1b}[2J\u{9b}\u{202e}b"));
    for arguments in ["ops", "ops --format json", "ops --format csv", "ops explain Pad", "docs --check"] {
        let printed = project.run(arguments).prints(&["2J"]).stdout;
        assert!(!printed.contains(['\u{1B}', '\u{9B}', '\u{202E}']), "{arguments}: {printed:?}");
    }
}

#[test]
fn explain_shows_the_way_to_each_message() {
    let expected = "\
Pad: limited
  registered at src/lib.rs:4

limitation: only zeros
    at src/lib.rs:8
  when mode != 0
  from run (src/lib.rs:4)
    to pad (src/lib.rs:8)
";
    assert_eq!(Project::runtime().run("ops explain pad").exits(0).stdout, expected);
}

#[test]
fn a_printed_recipe_is_a_registry() {
    let project = Project::empty();
    project.run("ops recipes").exits(0).prints(&["candle-onnx\n", "wonnx\n"]);
    project.write("copy.toml", project.run("ops recipes candle-onnx").exits(0).stdout);
    project.write("src/lib.rs", "mod eval;").write("src/eval.rs", SOURCE);
    let copied = project.run("ops --registry copy.toml --source . --format json").json();
    assert_eq!(copied["operators"][0]["name"], "Pad");
    assert_eq!(copied, project.run("ops --recipe candle-onnx --source . --format json").json());
}

#[test]
fn bad_usage_exits_with_2() {
    let project = Project::runtime();
    project.refuses("ops --recipe wonx", &["did you mean `wonnx`"]);
    project.refuses("ops --registry none.toml", &["none.toml: can't read"]);
    project.refuses("ops --source nowhere", &["nowhere: there is no such folder"]);
    project.refuses("ops explain Pod", &["did you mean `Pad`"]);
    project.refuses("ops --format xml", &["xml"]);
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let project = Project::runtime();
    let output = project.command("ops").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}
