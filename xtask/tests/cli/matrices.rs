//! A project with several matrices. Every command covers all that apply, and names them.

use serde_json::json;

use crate::Project;

const SOURCE: &str = r#"
fn legacy(layer: &str) { match layer { "Dense" => {}, "Pooling" => {}, _ => {} } }
fn onnx(kind: &str) { match kind { "Relu" => {}, "Erf" => assert!(x, "only f32"), _ => {} } }
"#;

fn with_two() -> Project {
    let project = Project::empty();
    project.write("a.toml", "[[rule]]\nmatch = 'layer'").write("b.toml", "[[rule]]\nmatch = 'kind'");
    project.write(
        "opsheet.toml",
        "ops = [{ registry = 'a.toml', outputs = 'a.md' }, { registry = 'b.toml', outputs = 'b.md' }]",
    );
    project.write("src/lib.rs", SOURCE);
    project
}

#[test]
fn all_are_printed_in_every_format() {
    let project = with_two();
    project.run("ops").exits(0).prints(&[
        "The matrix of `a.toml`:",
        "`Dense`",
        "The matrix of `b.toml`:",
        "`Erf`",
    ]);
    project.run("ops --format csv").exits(0).prints(&["incomplete,matrix\n", ",a.toml\n", ",b.toml\n"]);

    let all = project.run("ops --json").json();
    let rows = all["operators"].as_array().unwrap().iter().map(|row| json!([row["matrix"], row["name"]]));
    let expected = json!([["a.toml", "Dense"], ["a.toml", "Pooling"], ["b.toml", "Erf"], ["b.toml", "Relu"]]);
    assert_eq!(json!(rows.collect::<Vec<_>>()), expected);
    assert_eq!([&all["matrices"][1]["name"], &all["matrices"][1]["title"]], ["b.toml", "Operator matrix"]);
    assert_eq!(project.run("ops --registry b.toml --json").json()["operators"][0]["name"], "Erf");
}

#[test]
fn an_operator_is_explained_in_whichever_has_it() {
    let project = with_two();
    project.run("ops explain erf").exits(0).prints(&["Erf: limited\n  matrix: b.toml", "only f32"]);
    project.refuses("ops explain Rellu", &["no operator `Rellu` in a.toml or b.toml", "`Relu`?"]);
}

#[test]
fn a_page_is_audited_against_all() {
    let project = with_two();
    project.write("README.md", "- Dense\n- Pooling\n- Relu\n");
    let run = project.run("ops audit README.md").exits(1).prints(&[
        "undocumented (1)\n  Erf",
        "(in b.toml)",
        "a.toml and b.toml",
    ]);
    assert!(!run.stdout.contains("absent"));
}

#[test]
fn a_change_in_any_is_shown_under_its_name() {
    let project = with_two();
    project.release("v1").write("src/lib.rs", SOURCE.replace("\"Relu\" => {}, ", ""));
    project
        .run("ops diff v1")
        .exits(0)
        .prints(&["# `a.toml`\n\nNo operator", "# `b.toml`\n\n## Operators removed (1)\n\n- `Relu`"]);

    let all = project.run("ops diff v1 --json").json();
    assert_eq!([&all["removed"], &all["matrices"][0]["removed"]], [&json!(["Relu"]), &json!([])]);
}

#[test]
fn a_matrix_that_is_newer_than_its_operators_is_read_in_the_old_source() {
    let project = with_two();
    let both = project.read("opsheet.toml");
    project.write("opsheet.toml", "ops.registry = 'a.toml'").write(".gitignore", "b.toml").release("v1");
    project.write("opsheet.toml", both).write("src/lib.rs", SOURCE.replace("Relu", "Elu"));
    assert_eq!(project.run("ops diff v1 --json").json()["added"], json!(["Elu"]));
}

#[cfg(feature = "full")]
#[test]
fn a_model_is_judged_by_those_for_its_format() {
    let project = with_two();
    project.write("m.onnx", include_bytes!("../../crates/models/tests/corpus/onnx/plain.onnx"));
    let judged = || {
        serde_json::from_str::<serde_json::Value>(
            &project.run("inspect m.onnx --json --against").exits(1).stdout,
        )
        .unwrap()
    };

    let report = judged();
    assert_eq!([&report["against"][0]["runtime"], &report["against"][1]], [&json!("b.toml"), &json!(null)]);
    assert!(report["warnings"][0].as_str().unwrap().starts_with("a.toml has none of the model's operators"));

    project.write("a.toml", "standard = 'onnx'\n[[rule]]\nmatch = 'layer'");
    let report = judged();
    assert_eq!([&report["against"][0]["runtime"], &report["against"][1]["runtime"]], ["a.toml", "b.toml"]);
}

#[test]
fn one_source_serves_several_only_as_another_checkout() {
    let project = with_two();
    project.refuses("ops --source .", &["one source is given for several matrices: a.toml, b.toml"]);
    project.sh("cp -r . ../old; sed -i.old s/f32/f64/ src/lib.rs").exits(0);
    project.run("ops diff ../old").exits(0).prints(&["b.toml", "only f64"]);
    project.refuses("ops diff ../old/src", &["one source is given for several"]);
}
