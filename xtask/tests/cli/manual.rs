//! What surrounds every command: completions, diagnostics, verbosity, formats, colour, annotations and closed pipes.

use std::process::Stdio;

use crate::{Project, REGISTRY, Run, SOURCE};

fn stale() -> Project {
    let project = Project::runtime();
    project.run("docs").exits(0);
    project.write("src/lib.rs", SOURCE.replace("zeros", "ones"));
    project
}

#[test]
fn completions_reach_the_innermost_flags() {
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        Project::empty().run(&format!("completions {shell}")).exits(0).prints(&[
            "cachegrind",
            "uninstall",
            "prev-version",
        ]);
    }
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let project = stale();
    for (arguments, status) in
        [("--help", 0), ("completions bash", 0), ("schema ops", 0), ("ops", 0), ("docs --check", 1)]
    {
        let closed = || Stdio::from(std::io::pipe().unwrap().1);
        let ended = project.command(arguments).stdout(closed()).stderr(closed()).status().unwrap();
        assert_eq!(ended.code(), Some(status), "{arguments}");
    }
}

#[test]
fn colour_is_off_in_a_pipe_unless_forced_and_no_color_wins() {
    let project = stale();
    for (variables, is_coloured) in
        [(&[][..], false), (&["CLICOLOR_FORCE"], true), (&["CLICOLOR_FORCE", "NO_COLOR"], false)]
    {
        let mut command = project.command("docs --check");
        command
            .env_remove("NO_COLOR")
            .env_remove("CLICOLOR_FORCE")
            .envs(variables.iter().map(|name| (name, "1")));
        let run = Run::of(&mut command).exits(1);
        assert_eq!([run.stdout.contains('\x1b'), run.stderr.contains('\x1b')], [is_coloured; 2]);
    }
}

#[test]
fn under_github_actions_faults_are_annotations() {
    let project = stale();
    let check = || {
        Run::of(
            project
                .command("docs --check")
                .current_dir(project.root.join("src"))
                .env("GITHUB_ACTIONS", "true"),
        )
    };
    let line = project.read("docs/op_matrix.md").lines().position(|line| line.contains("zeros")).unwrap() + 1;
    let annotation = format!("::\n::error file=docs/op_matrix.md,line={line},title=Stale generated file::");
    assert!(check().exits(1).prints(&[&annotation]).stdout.starts_with("::stop-commands::"));
    project.write("opsheet.toml", "ops.outputs = 'a,b%.md'");
    check().exits(1).prints(&["::error file=a%2Cb%25.md,line=1,"]);
    project.write("src/lib.rs", "\n{");
    check().exits(2).prints(&["::error file=src/lib.rs,line=2,"]);
    assert!(!project.run("docs --check").stdout.contains("::error"));
}

#[test]
fn an_annotation_stays_out_of_a_result() {
    let project = Project::runtime();
    project.write("ops/ops.toml", "rule = 1 # ##[error]");
    let run = Run::of(project.command("ops --json").env("GITHUB_ACTIONS", "true")).exits(2);
    assert_eq!(run.says(&["::stop-commands::", "\n::error file=ops/ops.toml,line=1,"]).stdout, "");
}

#[test]
fn an_error_shows_its_line_as_text() {
    let project = Project::runtime();
    project.write("ops/ops.toml", format!("{REGISTRY}optional = \"y\u{202E}es\"\n"));
    project.refuses(
        "ops",
        &["error: ops/ops.toml:4: ", "4 | optional = \"y\\u{202e}es\"\n  |            ^^^^^^^^^^^^^\n"],
    );
    project.write("ops/ops.toml", REGISTRY).write("src/lib.rs", "\nmod gone;\x1b[2J // x");
    assert!(!project.run("ops").exits(2).says(&["2 | mod gone;\\u{1b}[2J"]).stderr.contains('\x1b'));
}

#[test]
fn settings_are_utf8_or_marked_and_source_may_have_other_bytes_in_comments() {
    let project = Project::runtime();
    project.write("src/lib.rs", [b"// caf\xE9\n", SOURCE.as_bytes()].concat());
    let marked = format!("\u{FEFF}title = 'Café'\n{REGISTRY}");
    project.write("ops/ops.toml", marked.encode_utf16().flat_map(u16::to_be_bytes).collect::<Vec<_>>());
    project.run("ops").exits(0).prints(&["# Café", "only zeros"]);

    project.write("ops/ops.toml", [REGISTRY.as_bytes(), b"# caf\xE9"].concat());
    project.refuses("ops", &["ops/ops.toml:4: the encoding isn't UTF-8"]);
}

#[test]
fn quiet_keeps_errors_and_verbose_lists_what_was_read() {
    let project = Project::runtime();
    assert_eq!(project.run("-q docs").exits(0).stderr, "");
    project.run("docs -v").exits(0).says(&["read ops/ops.toml\n", "read src/lib.rs\n", "up to date"]);
    stale().run("docs --check --quiet").exits(1).says(&["stale: docs/op_matrix.md", "Run `opsheet docs`"]);
}

#[cfg(feature = "full")]
#[test]
fn json_has_two_spellings_everywhere() {
    let project = Project::runtime();
    project.with_tokenizer("tokenizer").write("rows.txt", "a b").write("README.md", "- Pad\n- Relu\n");
    project.write("run.jsonl", r#"{"metric": "a//bytes", "value": 1, "unit": "B"}"#).release("v1");
    let commands = [
        "ops",
        "ops explain Pad",
        "ops diff v1",
        "ops compare ops/ops.toml",
        "ops audit README.md",
        "api list",
        "api diff v1",
        "bench compare run.jsonl run.jsonl",
        "inspect rows.txt",
        "datasets measure rows.txt --tokenizer tokenizer",
    ];
    for command in commands {
        assert_eq!(
            project.run(&format!("{command} --json")).json(),
            project.run(&format!("{command} --format json")).json()
        );
    }
}
