//! `docs` and `docs --check`.

use std::fs;

use crate::{Project, Run, SOURCE, files, has_all};

const PAGE: &str = "docs/op_matrix.md";
const MARKERS: &str = "<!-- opsheet:begin ops -->\nold\n<!-- opsheet:end ops -->\n";
const THREE_OUTPUTS: &str =
    "[[ops]]\noutputs = ['docs/op_matrix.md', 'ops.csv', { path = 'README.md', marker = 'ops' }]";

fn with_three_outputs() -> Project {
    let project = Project::runtime();
    project.write("opsheet.toml", THREE_OUTPUTS).write("README.md", MARKERS);
    project
}

#[test]
fn writes_the_page_from_any_folder() {
    let project = Project::runtime();
    Run::of(project.command("docs").current_dir(project.root.join("src"))).exits(0).says(&["2 operators"]);
    has_all(
        &project.read(PAGE),
        &["Do not edit", "run `opsheet docs`", "2 operators", "| `Pad` | only zeros |\n| `Relu` | |\n"],
    );
    project.run("docs --check").exits(0);
}

#[test]
fn a_fresh_file_is_not_written_again() {
    let project = Project::runtime();
    project.run("docs").exits(0);
    let saved = format!("\u{FEFF}{}", project.read(PAGE).replace('\n', "\r\n"));
    project.write(PAGE, &saved).write("src/lib.rs", format!("\n\n{SOURCE}"));
    project.run("docs --check").exits(0);
    project.run("docs").exits(0);
    assert_eq!(project.read(PAGE), saved);
}

#[test]
fn check_lists_every_stale_file_and_writes_nothing() {
    let project = with_three_outputs();
    project.run("docs").exits(0);
    project.write("src/lib.rs", SOURCE.replace("only zeros", "only ones"));
    fs::remove_file(project.root.join("ops.csv")).unwrap();
    let before = files(&project.root);
    project
        .run("docs --check")
        .exits(1)
        .prints(&["+++ b/README.md", "+++ b/ops.csv", "-| `Pad` | only zeros |\n+| `Pad` | only ones |"])
        .says(&["stale: README.md", "stale: docs/op_matrix.md", "stale: ops.csv", "Run `opsheet docs`"]);
    assert_eq!(files(&project.root), before);
    project.run("docs").exits(0);
    project.run("docs --check").exits(0);
}

#[test]
fn markers_keep_every_other_byte() {
    let project = with_three_outputs();
    let above = format!("\u{FEFF}# Title  \n```md\n{MARKERS}```\n").replace('\n', "\r\n");
    project.write("README.md", format!("{above}{}last line", MARKERS.replace('\n', "\r\n")));
    project.run("docs").exits(0);
    let page = project.read("README.md");
    let inside =
        page.strip_prefix(&above).unwrap().strip_suffix("<!-- opsheet:end ops -->\r\nlast line").unwrap();
    has_all(inside, &["\r\n### Operators\r\n", "| `Pad` | only zeros |\r\n"]);
    assert!(!inside.contains("old"));
}

#[test]
fn wrong_markers_change_no_file() {
    let project = with_three_outputs();
    let cases = [
        ("text".to_owned(), "README.md: the marker `<!-- opsheet:begin ops -->` is missing"),
        ("<!-- opsheet:begin ops -->\n".to_owned(), "`<!-- opsheet:end ops -->` is missing"),
        (MARKERS.repeat(2), "README.md:4: the marker `<!-- opsheet:begin ops -->` appears twice"),
        ("<!-- opsheet:end ops -->\n<!-- opsheet:begin ops -->\n".to_owned(), "README.md:1: "),
        (MARKERS.replace("old", "<!-- opsheet:begin other -->"), "README.md:2: "),
    ];
    for (page, error) in cases {
        project.write("README.md", page).refuses("docs", &[error]);
    }
}

#[test]
fn a_message_cannot_forge_a_marker() {
    let project = with_three_outputs();
    project.write("src/lib.rs", SOURCE.replace("only zeros", r"a\n<!-- opsheet:end ops -->\n```\nb"));
    project.run("docs").exits(0);
    project.run("docs --check").exits(0);
}

#[test]
fn source_that_does_not_parse_changes_no_file() {
    let project = with_three_outputs();
    project.run("docs").exits(0);
    project.write("src/lib.rs", SOURCE.replace("zeros", "ones") + "fn unused() { let = 1; }");
    project.refuses("docs", &["lib.rs:9: this isn't valid Rust"]);
    project.refuses("docs --check", &["lib.rs:9: "]);
}

#[test]
fn an_output_that_cannot_be_written_changes_no_other() {
    let project = Project::runtime();
    project.write("opsheet.toml", "[[ops]]\noutputs = ['a.md', 'src/lib.rs/b.md']");
    project.refuses("docs", &["src/lib.rs/b.md: can't write"]);
}

#[test]
fn outputs_stay_inside_the_project() {
    let project = Project::runtime();
    let absolute = project.around.path().join("out.md").display().to_string();
    let mut outside = vec!["../out.md", "docs/../../out.md", &absolute];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(project.around.path(), project.root.join("link")).unwrap();
        outside.extend(["link/out.md", "missing/../link/out.md"]);
    }
    for path in outside {
        project
            .write("opsheet.toml", format!("ops.outputs = '{path}'"))
            .refuses("docs", &["outside the project"]);
    }
    project.write("opsheet.toml", "ops.outputs = '.git/out.md'").refuses("docs", &["inside `.git`"]);
}

#[test]
fn a_page_that_a_person_wrote_is_not_replaced() {
    let project = Project::runtime();
    project.write("opsheet.toml", "ops.outputs = 'README.md'");
    project.write("README.md", "# Mine").refuses("docs", &["opsheet didn't write this file"]);
    project
        .write("README.md", "<!-- Generated by doctoc -->")
        .refuses("docs", &["opsheet didn't write this file"]);
    project.write("README.md", MARKERS).refuses("docs", &["README.md:1: the file has markers"]);
    project.write("opsheet.toml", "ops.outputs = ['a.md', './a.md']").refuses("docs", &["two outputs"]);
    project.write("opsheet.toml", "ops.outputs = ['a.md', 'a.md/b.md']").refuses("docs", &["another output"]);
    project.write("opsheet.toml", "ops.outputs = 'data.csv'").write("data.csv", "my,data");
    project.refuses("docs", &["opsheet didn't write this file"]);
}

#[cfg(unix)]
#[test]
fn a_rewritten_file_keeps_its_permissions() {
    use std::os::unix::fs::PermissionsExt;
    let project = with_three_outputs();
    let path = project.root.join("README.md");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    project.run("docs").exits(0).says(&["wrote README.md"]);
    assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn mistakes_in_the_configuration_are_named() {
    let project = Project::runtime();
    project.write("opsheet.toml", "[[ops]]\noutput = 'a.md'");
    project.refuses("docs", &["opsheet.toml:2: unknown key `output`", "did you mean `outputs`"]);
    project.write("opsheet.toml", "ops.outputs = 'ops.html'").refuses("docs", &["an output is a `.md` file"]);
    project.write("opsheet.toml", "ops.outputs = []").refuses("docs", &["an empty list"]);
    Project::empty().refuses("docs", &["there is no ops/ops.toml,"]);
}

#[test]
fn the_usual_page_is_kept_too_and_the_error_says_how_to_go_on() {
    let project = Project::runtime();
    let advice = r#"outputs = [{ path = "docs/op_matrix.md", marker = "ops" }]"#;
    project
        .write(PAGE, "# Mine\n")
        .refuses("docs", &["opsheet didn't write", "<!-- opsheet:begin ops -->", advice]);

    project.write(PAGE, format!("# Mine\n{MARKERS}")).write("opsheet.toml", format!("[[ops]]\n{advice}"));
    project.run("docs").exits(0);
    has_all(&project.read(PAGE), &["# Mine", "only zeros"]);
}

#[test]
fn force_replaces_only_after_every_such_file_was_named() {
    let project = Project::runtime();
    project.write("opsheet.toml", "ops.outputs = ['a.md', 'b.csv', 'c.rs']");
    project.write("a.md", "mine").write("b.csv", b"\xFF").write("c.rs", "fn mine() {}");
    project.refuses("docs", &["a.md: opsheet didn't write this file (nor b.csv, c.rs)", "docs --force"]);
    project.run("docs --force").exits(0);
    project.run("docs --check").exits(0);
}

#[cfg(feature = "full")]
#[test]
fn no_command_replaces_a_file_that_it_did_not_write() {
    let project = Project::runtime();
    project
        .with_tokenizer("tokenizer")
        .write("rows.txt", "a b")
        .write("list.json", r#"[{"hf_dataset_id": "a/b"}]"#);
    project.write("run.jsonl", r#"{"metric": "a//bytes", "value": 1, "unit": "B"}"#);
    let commands = [
        ("bench report run.jsonl", true),
        ("bench export run.jsonl", true),
        ("bench export run.jsonl --format bencher", true),
        ("bench export run.jsonl --format github-action-benchmark", true),
        ("datasets measure rows.txt --tokenizer tokenizer", true),
        ("datasets measure rows.txt --tokenizer tokenizer --json", true),
        ("datasets measure rows.txt --tokenizer tokenizer --shard 0/1", true),
        ("datasets import list.json", false),
    ];
    for (command, knows_its_own) in commands {
        let command = format!("{command} --output out");
        project
            .write("out", "{\n  \"mine\": 1\n}\n")
            .refuses(&command, &["out: opsheet didn't write", "--force"]);
        project.run(&format!("{command} --force")).exits(0);
        assert!(!project.read("out").contains("mine"));
        project.run(&command).exits(if knows_its_own { 0 } else { 2 });
    }
}

#[test]
fn a_rust_output_is_stale_with_its_limitations_but_not_with_their_lines() {
    let project = Project::runtime();
    project.write("opsheet.toml", "ops.outputs = 'src/table.rs'").run("docs").exits(0);
    has_all(
        &project.read("src/table.rs"),
        &["// Generated by opsheet.", "pub static OPERATORS", "\"only zeros\"", "file: \"src/lib.rs\""],
    );

    project.write("src/lib.rs", format!("\n\npub mod table;{SOURCE}")).run("docs --check").exits(0);
    project
        .write("src/lib.rs", SOURCE.replace("zeros", "ones"))
        .run("docs --check")
        .exits(1)
        .says(&["stale: src/table.rs"]);
}

#[test]
fn a_table_that_is_a_module_of_its_own_crate_is_written_in_one_run() {
    let project = Project::runtime();
    project.write("opsheet.toml", "ops.outputs = 'src/table.rs'\n[[api]]");
    project.write("Cargo.toml", "package.name = 'runtime'");
    project.write("src/lib.rs", project.read("src/lib.rs") + "\npub mod table;");
    project.run("docs").exits(0);
    project.run("docs --check").exits(0);
    assert!(project.read("docs/api.txt").contains("runtime::table::operator"));

    let table = project.read("src/table.rs");
    project.write("src/table.rs", format!("{table}<<<<<<< HEAD\n")).run("docs").exits(0);
    assert_eq!(project.read("src/table.rs"), table);
}

#[test]
fn a_mistake_in_an_entry_names_its_line() {
    let project = Project::runtime();
    for (entry, cause) in
        [("recipe = 'rtn'", "there is no recipe `rtn`"), ("outputs = 'm.txt'", "`m.txt` can't be written")]
    {
        project
            .write("opsheet.toml", format!("\n[[ops]]\n{entry}"))
            .refuses("docs", &["opsheet.toml:2: ", cause]);
    }
}

#[cfg(unix)]
#[test]
fn standard_output_as_the_output_is_appended_to() {
    let project = Project::empty();
    project.write("info.json", r#"[{"ms_dataset_id": "a/b"}]"#);
    project.sh("echo first >log; opsheet datasets import info.json --output /dev/stdout >>log").exits(0);
    crate::has_all(&project.read("log"), &["first\n", "a/b"]);
}
