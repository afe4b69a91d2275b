//! `hook`, through real commits.

#[cfg(feature = "full")]
mod agreement;
#[cfg(feature = "full")]
mod data;

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::{Project, REGISTRY, SOURCE, files};

const HOOK: &str = ".git/hooks/pre-commit";

/// A runtime whose page is committed.
fn committed() -> Project {
    let project = Project::runtime();
    project.run("docs").exits(0);
    project.release("v1");
    project
}

fn hooked() -> Project {
    let project = committed();
    project.run("hook install").exits(0);
    project
}

fn changed() -> String {
    SOURCE.replace("only zeros", "only ones")
}

fn script(project: &Project, name: &str, text: &str, mode: u32) {
    project.write(name, text);
    fs::set_permissions(project.root.join(name), fs::Permissions::from_mode(mode)).unwrap();
}

#[test]
fn what_is_staged_counts_and_the_work_tree_does_not() {
    let project = hooked();
    project.write("src/lib.rs", changed()).run("docs").exits(0);
    let stale = ["stale: docs/op_matrix.md", "only ones", "`git add`"];
    project.sh("git add src; commit").exits(1).says(&stale);
    project.sh("git add docs").exits(0);
    project.write("src/lib.rs", "{").write("ops/ops.toml", "[").write("docs/op_matrix.md", "");
    project.sh("commit").exits(0).says(&["up to date"]);
    assert_eq!(project.read("src/lib.rs"), "{");
    project.sh("git add src; commit").exits(1).says(&["in what is staged: src/lib.rs:1:"]);
}

#[test]
fn every_way_to_commit_is_checked() {
    let project = hooked();
    project.write("src/lib.rs", changed());
    for how in ["commit --all", "commit src/lib.rs", "cd src; export GIT_LITERAL_PATHSPECS=1; commit lib.rs"]
    {
        project.sh(how).exits(1).says(&["stale:"]);
    }
    project.sh("git checkout -q src; git rm -q docs/op_matrix.md; commit").exits(1).says(&["stale:"]);
}

#[test]
fn a_commit_without_inputs_or_outputs_starts_no_program() {
    let project = Project::runtime();
    script(&project, "xtask.sh", "#!/bin/sh\necho started >&2; exec opsheet \"$@\"", 0o755);
    project.write("opsheet.toml", "command = './xtask.sh docs'").run("docs").exits(0);
    project.release("v1").run("hook install").exits(0);
    let add = |name: &str| project.sh(&format!("echo >> {name}; git add {name}; commit")).exits(0).stderr;
    assert_eq!(add("README.md"), "");
    assert!(add("src/lib.rs").contains("started"));
    // A pull may bring a new output.
    project
        .write("opsheet.toml", "command = './xtask.sh docs'\n[[ops]]\noutputs = 'ops.csv'")
        .run("docs")
        .exits(0);
    project.sh("git add .; commit --no-verify").exits(0);
    project.sh("echo x >> ops.csv; commit --all").exits(1).says(&["stale: ops.csv"]);
}

#[test]
fn an_existing_hook_keeps_running_and_comes_back_as_it_was() {
    let cases = [
        ("#!/bin/sh\nexec echo theirs $(basename $0)", 0o750, "theirs pre-commit\n"),
        ("#!/usr/bin/awk -f\nBEGIN { print \"theirs\" }", 0o755, "theirs\n"),
        ("#!/bin/sh\necho turned off", 0o644, ""),
    ];
    for (text, mode, expected_stderr) in cases {
        let project = committed();
        script(&project, HOOK, text, mode);
        let before = files(&project.root.join(".git/hooks"));
        project.sh("opsheet hook install; opsheet hook install").exits(0);
        assert_eq!(project.sh("commit --allow-empty").exits(0).stderr, expected_stderr);
        project.write("src/lib.rs", changed());
        project.sh("commit --all").exits(1).says(&["stale:"]);
        project.run("hook uninstall").exits(0);
        assert_eq!(files(&project.root.join(".git/hooks")), before);
        assert_eq!(project.root.join(HOOK).metadata().unwrap().permissions().mode() & 0o777, mode);
    }
}

#[test]
fn a_linked_hook_is_not_edited_and_its_failure_counts() {
    let project = committed();
    script(&project, "lint", "#!/bin/sh\nexit 1\n", 0o755);
    symlink("../../lint", project.root.join(HOOK)).unwrap();
    project.run("hook install").exits(0);
    assert_eq!(project.read("lint"), "#!/bin/sh\nexit 1\n");
    project.sh("commit --allow-empty").exits(1);
    project.run("hook uninstall").exits(0);
    assert!(project.root.join(HOOK).is_symlink());
}

#[test]
fn a_kept_hook_sees_its_own_name_and_its_neighbours() {
    let project = committed();
    script(
        &project,
        ".git/hooks/all",
        "#!/bin/sh\n. \"$0.d/a\"; cat \"$(dirname \"$0\")/../../note\"",
        0o755,
    );
    project.write(".git/hooks/pre-commit.d/a", "echo ran").write("note", "above\n");
    symlink("all", project.root.join(HOOK)).unwrap();
    project.run("hook install").exits(0);
    assert_eq!(
        project.sh("commit --allow-empty; ls -d .git/hooks*").exits(0).prints(&[".git/hooks\n"]).stderr,
        "ran\nabove\n"
    );
}

#[test]
fn an_untracked_or_moved_project_is_reported() {
    let project = Project::empty();
    project.write("a/ops/ops.toml", REGISTRY);
    project
        .sh("git init -q; cd a; opsheet hook install")
        .exits(0)
        .says(&["`git add` it for the next commit"]);
    project.sh("mv a b; cd b; opsheet hook uninstall").exits(0).says(&["is removed"]);
    assert!(!project.root.join(HOOK).exists());
}

#[test]
fn the_commit_that_moves_a_project_is_refused_until_the_hook_follows() {
    let project = Project::empty();
    project.write("a/ops/ops.toml", REGISTRY).write("a/src/lib.rs", SOURCE);
    project.sh("git init -q; cd a; opsheet docs; opsheet hook install; git add .; commit").exits(0);
    project.sh("git mv a b; commit").exits(1).says(&["the project has moved"]);
    project.sh("cd b; opsheet hook uninstall; opsheet hook install; commit").exits(0);
    project.sh("git rm -rq b; commit").exits(0);
}

#[test]
fn a_hook_of_our_own_is_removed_whole() {
    let project = hooked();
    project.run("hook uninstall").exits(0).says(&["is removed"]);
    assert!(!project.root.join(HOOK).exists());
    project.run("hook uninstall").exits(0).says(&["isn't in"]);
}

#[test]
fn hooks_path_and_linked_work_trees_are_respected() {
    let project = committed();
    project.sh("git config core.hooksPath 'my hooks'; opsheet hook install").exits(0);
    assert!(!project.read("my hooks/pre-commit").contains(env!("CARGO_BIN_EXE_opsheet")));
    project.sh("echo x >> docs/op_matrix.md; commit --all").exits(1).says(&["stale:"]);
    project.sh("git config --unset core.hooksPath; git worktree add -q ../linked; cd ../linked; opsheet hook install").exits(0);
    project.sh("cd ../linked; echo >> src/lib.rs; commit --all").exits(0);
    project.sh("cd ../linked; echo x >> docs/op_matrix.md; commit --all").exits(1).says(&["stale:"]);
    project.sh("cd ../linked; git rm -rqf ops; commit").exits(0);
    project
        .sh("git config core.hooksPath /dev/null; opsheet hook install")
        .exits(2)
        .says(&["core.hooksPath"]);
}

#[test]
fn projects_in_folders_have_a_check_each() {
    let project = Project::empty();
    for folder in ["a b'", "c"] {
        project
            .write(&format!("{folder}/ops/ops.toml"), REGISTRY)
            .write(&format!("{folder}/src/lib.rs"), SOURCE);
    }
    project.sh("git init -q; for p in */; do (cd \"$p\"; opsheet docs; opsheet hook install); done; git add .; commit").exits(0);
    project.write("a b'/src/lib.rs", changed());
    project.sh("cd c; opsheet hook uninstall; commit --all").exits(1).says(&["stale:"]);
}

#[test]
fn source_may_be_in_a_submodule_beside_the_repository_or_of_any_name() {
    let project = Project::empty();
    let root =
        "#[path = \"../inner/a.rs\"] mod a; #[path = \"../../outside.rs\"] mod b; include!(\"../odd.in\");";
    project.write("ops/ops.toml", REGISTRY).write("src/lib.rs", root).write("odd.in", "");
    project.write("../outside.rs", "").write("inner/a.rs", SOURCE);
    project
        .sh("git init -q; (cd inner; git init -q; git add .; commit); opsheet docs; opsheet hook install")
        .exits(0);
    project.sh("git add .; commit").exits(0).says(&["2 operators"]);
    project.write("inner/a.rs", changed());
    project.sh("(cd inner; commit --all); commit --all").exits(1).says(&["only ones"]);
}

#[test]
fn a_source_file_at_the_top_hides_no_other() {
    let project = Project::empty();
    project.write("ops/ops.toml", REGISTRY).write("build.rs", "").write("more/a.rs", SOURCE);
    project.write("src/lib.rs", "#[path = \"../more/a.rs\"] mod a;").run("docs").exits(0);
    project.release("v1").run("hook install").exits(0);
    project.write("more/a.rs", changed());
    project.sh("commit --all").exits(1).says(&["stale:"]);
}

#[test]
fn a_command_with_shell_syntax_is_not_put_into_the_hook() {
    for command in ["# opsheet docs", "cd tools && opsheet docs", "A=1 opsheet docs", "$HOME/opsheet docs"] {
        let project = Project::runtime();
        project.write("opsheet.toml", format!("command = '{command}'")).run("docs").exits(0);
        project.sh("git init -q; opsheet hook install; git add .; commit").exits(0).says(&["up to date"]);
    }
}

#[test]
fn a_folder_named_like_a_shell_makes_no_shell_script() {
    let project = committed();
    let theirs = "#!/home/ash/bin/python\nprint()\n";
    script(&project, HOOK, theirs, 0o755);
    project.run("hook install").exits(0);
    assert_eq!(project.read(&format!("{HOOK}.before-opsheet")), theirs);
}

#[test]
fn a_submodule_that_lacks_its_commit_is_passed_over() {
    let project = hooked();
    let pulled = format!("git update-index --add --cacheinfo 160000,{},theme", "1".repeat(40));
    project
        .sh(&format!("git init -q theme; {pulled}; echo >> src/lib.rs; git add src; commit"))
        .exits(0)
        .says(&["up to date"]);
}

#[test]
fn a_project_outside_a_sparse_checkout_is_passed_over() {
    let project = Project::empty();
    project.write("a/ops/ops.toml", REGISTRY).write("a/src/lib.rs", SOURCE).write("b/lib.rs", "");
    project.sh("git init -q; (cd a; opsheet docs; opsheet hook install); git add .; commit").exits(0);
    project.sh("git sparse-checkout set b; echo >> b/lib.rs; commit --all").exits(0);
}

#[test]
fn a_link_on_the_way_to_the_source_counts() {
    let project = Project::empty();
    project.write("ops/ops.toml", REGISTRY.replace("'..'", "'../current'"));
    project.write("one/src/lib.rs", SOURCE).write("two/src/lib.rs", changed());
    project
        .sh("git init -q; ln -s one current; opsheet docs; git add .; opsheet hook install; commit")
        .exits(0);
    project.sh("ln -sfn two current; commit --all").exits(1).says(&["only ones"]);
}

#[test]
fn a_file_counts_once_the_source_reads_it_and_no_longer() {
    let project = hooked();
    project.write("gen/pad.inc", SOURCE).write("src/unused.rs", "");
    assert_eq!(project.sh("git add .; commit").exits(0).stderr, "");

    // A pull runs no hook.
    project.write("src/lib.rs", "include!(\"../gen/pad.inc\");").sh("commit --all --no-verify").exits(0);
    project.write("gen/pad.inc", changed()).sh("commit --all").exits(1).says(&["only ones"]);
}

#[test]
fn a_file_that_takes_another_ones_place_counts() {
    let project = Project::runtime();
    project.write("src/lib.rs", "mod ops;").write("src/ops/mod.rs", SOURCE).run("docs").exits(0);
    project.release("v1").run("hook install").exits(0);
    project.write("src/ops.rs", changed()).sh("git add .; commit").exits(1).says(&["only ones"]);
}

#[test]
fn a_stale_commit_that_skipped_the_check_fails_the_next() {
    let project = hooked();
    project.write("src/lib.rs", changed()).sh("commit --all --no-verify").exits(0);
    project.write("README.md", "").sh("git add .; commit").exits(1).says(&["stale: docs/op_matrix.md"]);
}

#[test]
fn an_untracked_module_is_missing_as_it_is_in_a_clone() {
    let project = hooked();
    project.write("src/lib.rs", "mod ops;").write("src/ops.rs", SOURCE);
    project
        .sh("commit --all")
        .exits(1)
        .says(&["in what is staged: src/lib.rs:1: the file of module `ops` is missing"]);
}

#[test]
fn a_crate_of_very_many_files_is_watched_by_its_folders() {
    let project = Project::runtime();
    let modules: Vec<_> = (0..1100).map(|number| format!("mod m{number};")).collect();
    for number in 0..modules.len() {
        project.write(&format!("src/m{number}.rs"), if number == 700 { SOURCE } else { "" });
    }
    project.write("src/lib.rs", modules.concat()).run("docs").exits(0);
    project.release("v1").run("hook install").exits(0);

    assert_eq!(project.write("README.md", "").sh("git add .; commit").exits(0).stderr, "");
    project.write("src/m700.rs", changed()).sh("commit --all").exits(1).says(&["only ones"]);
}
