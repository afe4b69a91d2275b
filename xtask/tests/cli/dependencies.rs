//! `[[dependency]]` and workspaces read the source that Cargo builds. Cargo itself writes the lock files, from a registry
//! that is a folder.

use std::process::Command;

use crate::{Project, Run};

const REGISTRY: &str =
    "[[rule]]\nmatch = 'op'\n[[dependency]]\ncrate = 'parser'\nregistry = '../parser.toml'";

/// A workspace with the member `app`, beside two published versions of `parser` and a fork of the first.
fn workspace(root: &str, dependencies: &str) -> Project {
    let project = Project::empty();
    for version in ["1.0.0", "2.0.0"] {
        let folder = format!("../cargo/registry/src/index.crates.io-0/parser-{version}");
        add_crate(&project, &folder, "parser", version, &format!("published {version}"));
        project
            .write(&format!("{folder}/.cargo-ok"), "")
            .write(&format!("{folder}/.cargo-checksum.json"), r#"{"files": {}}"#);
    }
    let mirror = "source.crates-io.replace-with = 'folder'\nsource.folder.directory = 'cargo/registry/src/index.crates.io-0'";
    project.write("../cargo/config.toml", mirror);

    add_crate(&project, "fork", "parser", "1.0.0", "the fork");
    add_crate(&project, "app", "app", "0.1.0", "its own");
    project.write("app/Cargo.toml", project.read("app/Cargo.toml") + dependencies);
    project.write(
        "Cargo.toml",
        format!("[workspace]\nresolver = '2'\nmembers = ['app']\nexclude = ['fork']\n{root}"),
    );
    project.write("app/ops.toml", REGISTRY).write("parser.toml", "[[rule]]\nmatch = 'op'");
    project
}

fn add_crate(project: &Project, folder: &str, name: &str, version: &str, limit: &str) {
    let source = format!(
        r#"pub fn run(op: &str) {{ match op {{ "Add" => assert!(op.is_empty(), "only {limit}"), _ => {{}} }} }}"#
    );
    project.write(
        &format!("{folder}/Cargo.toml"),
        format!("[package]\nname = '{name}'\nversion = '{version}'\nedition = '2021'\n"),
    );
    project.write(&format!("{folder}/src/lib.rs"), source);
}

fn with_cargo_home(project: &Project, command: &mut Command) -> Run {
    Run::of(project.isolated(command).env("CARGO_HOME", project.around.path().join("cargo")))
}

fn lock(project: &Project) -> &Project {
    with_cargo_home(project, Command::new(env!("CARGO")).args(["metadata", "--format-version=1"])).exits(0);
    project
}

fn matrix(project: &Project) -> Run {
    with_cargo_home(project, &mut project.command("ops --registry app/ops.toml"))
}

#[test]
fn the_source_is_the_one_that_cargo_builds() {
    let fork = "parser = { path = 'fork' }";
    let both = "[dependencies]\nparser = '1'\nnewer = { package = 'parser', version = '2' }";
    let cases = [
        (String::new(), "[dependencies]\nparser = '>=1'", "published 2.0.0"),
        (String::new(), both, "published 1.0.0"),
        (String::new(), "[dependencies]\nold = { package = 'parser', version = '1' }", "published 1.0.0"),
        (String::new(), "[target.'cfg(unix)'.dependencies]\nparser = '2'", "published 2.0.0"),
        (format!("[workspace.dependencies]\n{fork}"), "[dependencies]\nparser.workspace = true", "the fork"),
        (
            "[workspace.dependencies]\nold = { package = 'parser', version = '1' }".to_owned(),
            "[dependencies]\nold.workspace = true",
            "published 1.0.0",
        ),
        (format!("[patch.crates-io]\n{fork}"), both, "the fork"),
        (format!("[patch.crates-io]\n{fork}"), "[dependencies]\nparser = '2'", "published 2.0.0"),
        ("[patch.crates-io]\nmine = { package = 'parser', path = 'fork' }".to_owned(), both, "the fork"),
        ("[replace]\n'parser:1.0.0' = { path = 'fork' }".to_owned(), both, "the fork"),
    ];
    for (root, dependencies, expected) in cases {
        let project = workspace(&root, dependencies);
        let limit = format!("only {expected}");
        matrix(&project).exits(0).prints(&[&limit]);
        matrix(lock(&project)).exits(0).prints(&[&limit]);
    }
}

#[test]
fn the_lock_file_wins_over_the_newest_version() {
    let project = workspace("", "[dependencies]\nparser = '1'");
    lock(&project).write("app/Cargo.toml", project.read("app/Cargo.toml").replace("'1'", "'>=1'"));
    matrix(&project).exits(0).prints(&["only published 1.0.0"]);
}

#[test]
fn a_patch_may_be_in_the_projects_cargo_configuration_but_not_in_the_users() {
    let project = workspace("", "[dependencies]\nparser = '1'");
    project.write(".cargo/config.toml", "patch.crates-io.parser.path = 'fork'");
    matrix(lock(&project)).exits(0).prints(&["only the fork"]);
    matrix(project.write(".cargo/config.toml", "")).exits(2).says(&["has `parser` from a folder"]);
}

#[test]
fn a_git_dependency_is_read_at_its_locked_commit() {
    for is_patch in [false, true] {
        let upstream = Project::empty();
        add_crate(&upstream, "crates/parser", "parser", "1.0.0", "the first commit");
        upstream.release("v1");
        let entry = format!("parser = {{ git = 'file://{}', version = '1' }}", upstream.root.display());
        let project = if is_patch {
            workspace(&format!("[patch.crates-io]\n{entry}"), "[dependencies]\nparser = '1'")
        } else {
            workspace("", &format!("[dependencies]\n{entry}"))
        };
        matrix(&project).exits(0).prints(&["only the first commit"]);

        lock(&project);
        add_crate(&upstream, "crates/parser", "parser", "1.0.0", "the second commit");
        upstream.release("v2");
        std::fs::remove_dir_all(project.around.path().join("cargo/git")).unwrap();
        matrix(&project).exits(0).prints(&["only the first commit"]);
    }
}

#[test]
fn vendored_source_and_path_overrides_are_read() {
    let project = workspace("", "[dependencies]\nparser = '1'");
    for (folder, version) in [("vendor/parser", "2.0.0"), ("vendor/parser-1.0.0", "1.0.0")] {
        add_crate(&project, folder, "parser", version, &format!("vendored {version}"));
        project.write(&format!("{folder}/.cargo-checksum.json"), r#"{"files": {}}"#);
    }
    project.write(
        ".cargo/config.toml",
        "source.crates-io.replace-with = 'own'\nsource.own.directory = 'vendor'",
    );
    matrix(&project).exits(0).prints(&["only vendored 1.0.0"]);
    matrix(lock(&project)).exits(0).prints(&["only vendored 1.0.0"]);

    project.write(".cargo/config.toml", "paths = ['fork']");
    matrix(&project).exits(0).prints(&["only the fork"]);
}

#[test]
fn a_git_patch_leaves_another_version_alone() {
    let upstream = Project::empty();
    add_crate(&upstream, ".", "parser", "2.0.0", "the fork");
    upstream.release("v2");
    let project = workspace(
        &format!("[patch.crates-io]\nparser.git = 'file://{}'", upstream.root.display()),
        "[dependencies]\nparser = '1'\nnewer = { package = 'parser', version = '2' }",
    );
    matrix(&project).exits(0).prints(&["only published 1.0.0"]);
    matrix(lock(&project)).exits(0).prints(&["only published 1.0.0"]);
}

#[test]
fn manifests_for_a_later_cargo_are_read_and_a_broken_workspace_is_named() {
    let project = workspace("[patch.crates-io]\nparser.path = 'fork'", "[dependencies]\nparser = '1'");
    project.write("Cargo.toml", project.read("Cargo.toml").replace("resolver = '2'", "resolver = '9'"));
    project.write("app/Cargo.toml", project.read("app/Cargo.toml").replace("2021", "2039"));
    matrix(&project).exits(0).prints(&["only the fork"]);

    project.write("Cargo.toml", project.read("Cargo.toml") + "\n[oops");
    matrix(&project).exits(2).says(&["Cargo.toml:7"]);
}

#[test]
fn a_name_that_fits_two_versions_is_refused() {
    let project = workspace(
        "",
        "[dependencies]\na = { package = 'parser', version = '1' }\nb = { package = 'parser', version = '2' }",
    );
    matrix(lock(&project))
        .exits(2)
        .says(&["ops.toml:3: several dependencies are called `parser`", "`crate`: a, b"]);
    project.write("app/ops.toml", REGISTRY.replace("crate = 'parser'", "crate = 'b'"));
    matrix(&project).exits(0).prints(&["only published 2.0.0"]);
}

#[test]
fn members_are_those_that_cargo_lists() {
    let project = Project::empty();
    for name in ["crates/alpha", "crates/beta", "crates/Zeta", "deep/a/b/gamma", "tools/helper"] {
        add_crate(&project, name, &name.rsplit('/').next().unwrap().to_lowercase(), "1.0.0", "");
    }
    let helper = "[dev-dependencies]\nhelper.path = '../../tools/helper'";
    project.write("crates/alpha/Cargo.toml", project.read("crates/alpha/Cargo.toml") + helper);
    project.write(
        "Cargo.toml",
        "[workspace]\nmembers = ['./crates/[a-z]*', 'deep/**/gamma']\nexclude = ['crates/beta']",
    );

    let metadata = with_cargo_home(
        &project,
        Command::new(env!("CARGO")).args(["metadata", "--no-deps", "--format-version=1"]),
    )
    .json();
    let packages = metadata["packages"].as_array().unwrap().iter();
    let mut expected: Vec<_> =
        packages.map(|package| format!("{}::run", package["name"].as_str().unwrap())).collect();
    expected.sort();
    assert_eq!(expected, ["alpha::run", "gamma::run", "helper::run"]);
    assert_eq!(project.run("api list --format paths").exits(0).stdout.lines().collect::<Vec<_>>(), expected);
}
