//! What surrounds every command: completions, schemas, colour, annotations and closed pipes.

use std::collections::BTreeSet;
use std::process::Stdio;

use serde_json::Value;

use crate::{Project, Run, SOURCE};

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
fn a_closed_pipe_is_no_error() {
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

/// An unknown key's error lists the keys that its table takes.
#[cfg(feature = "full")]
#[test]
fn a_schema_has_just_the_keys_that_are_read() {
    fn tables(top: &Value, schema: &Value, around: &str, found: &mut Vec<(String, BTreeSet<String>)>) {
        if let Some(name) = schema["$ref"].as_str() {
            return tables(top, top.pointer(&name[1..]).unwrap(), around, found);
        }
        let inner = [
            (&schema["allOf"][0], "@"),
            (&schema["anyOf"][0], "@"),
            (&schema["items"], "[@]"),
            (&schema["additionalProperties"], "{ a = @ }"),
        ];
        for (inner, form) in inner.into_iter().filter(|(inner, _)| inner.is_object()) {
            tables(top, inner, &around.replace('@', form), found);
        }
        if let Some(keys) = schema["properties"].as_object() {
            found.push((around.replace('@', "{ zzzzzzzz = 1 }"), keys.keys().cloned().collect()));
            for (key, inner) in keys {
                tables(top, inner, &around.replace('@', &format!("{{ {key} = @ }}")), found);
            }
        }
    }
    let files = [
        ("opsheet", "", "docs"),
        ("ops", "ops/", "docs"),
        ("datasets", "datasets/", "docs"),
        ("bench", "bench/", "bench --list"),
    ];
    for (name, folder, command) in files {
        let (project, mut found) = (Project::empty(), Vec::new());
        let schema = project.run(&format!("schema {name}")).json();
        tables(&schema, &schema, "@", &mut found);
        assert!(found.len() > 2);
        for (text, keys) in found {
            project.write(&format!("{folder}{name}.toml"), &text[2..text.len() - 2]);
            let said = project.run(command).exits(2).stderr;
            let listed = said.split_once(" here are ").and_then(|(_, rest)| rest.split([';', '\n']).next());
            let listed: BTreeSet<_> =
                listed.unwrap_or_else(|| panic!("{text}: {said}")).split(", ").map(str::to_owned).collect();
            assert_eq!(listed, keys, "{text}");
        }
    }
}
