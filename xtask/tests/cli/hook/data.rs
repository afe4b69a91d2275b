//! The commit check and local data: line ends, removals and Git LFS.

use crate::Project;

/// A project with one dataset, whose table is about to be committed.
fn with_data(path: &str, files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    project.with_tokenizer("datasets/tokenizer");
    project.write(
        "datasets/datasets.toml",
        format!("tokenizer = 'tokenizer'\n[[dataset]]\nname = 'd'\npath = {path}"),
    );
    for (name, content) in files {
        project.write(name, content);
    }
    project.sh("git init -q; opsheet docs; opsheet hook install").exits(0);
    project
}

#[test]
fn line_ends_that_git_converts_leave_a_figure_fresh() {
    let excel = "question,answer\r\nq,\"one\ntwo\"\r\n";
    let large = format!("{excel}{}", format!("q,{}\r\n", "a".repeat(1000)).repeat(1100));
    let project = with_data(
        "'*.csv'",
        &[("datasets/a.csv", excel), ("datasets/b.csv", &large), (".gitattributes", "* text=auto")],
    );
    project.sh("git add .; commit; git clone -q . ../clone; cd ../clone; opsheet docs --check").exits(0);
    project.sh("echo q,a >>datasets/b.csv; commit --all").exits(1).says(&["whose data changed"]);
}

#[test]
fn data_that_leaves_the_repository_is_stale_unless_it_is_ignored() {
    for path in ["'data'", "'data/*.txt'", "['data/a.txt']"] {
        let project = with_data(path, &[("datasets/data/a.txt", "a")]);
        project.sh("git add .; commit; git mv datasets/data datasets/moved").exits(0);
        project.sh("commit").exits(1).says(&["the figure of `d`, whose data at", "was removed"]);
        project.sh("commit --no-verify; opsheet docs --check").exits(1).says(&["was removed"]);
        project.sh("echo data/ >datasets/.gitignore; git add .; commit").exits(0).says(&["kept unchecked"]);
    }
}

#[test]
fn data_that_git_never_had_is_unchecked() {
    let project = with_data("'data'", &[("datasets/data/a.txt", "a"), ("datasets/data/README.md", "")]);
    project
        .sh("git add . ':!*.txt'; commit; echo >>datasets/datasets.toml; commit --all")
        .exits(0)
        .says(&["kept unchecked"]);
}

#[test]
fn a_file_that_was_removed_before_the_figure_does_not_count() {
    let project = with_data("'data'", &[("datasets/data/sample.txt", "a"), (".gitignore", "*.jsonl")]);
    project.sh("git add .; commit; git rm -q datasets/data/sample.txt").exits(0);
    project.write("datasets/data/rows.jsonl", r#"{"text": "b"}"#);
    project.sh("opsheet docs; commit --all").exits(0);
    project
        .sh("git clone -q . ../clone; cd ../clone; opsheet docs --check")
        .exits(0)
        .says(&["kept unchecked"]);
}

#[test]
fn a_tokenizer_that_leaves_the_repository_makes_its_figures_stale() {
    let project = with_data("'a.txt'", &[("datasets/a.txt", "a")]);
    project.sh("git add .; commit; git mv datasets/tokenizer datasets/moved").exits(0);
    project.sh("commit").exits(1).says(&["whose tokenizer changed"]);
    project.sh("commit --no-verify; opsheet docs --check").exits(1).says(&["whose tokenizer changed"]);
}

#[test]
fn data_that_is_only_partly_checked_out_keeps_its_figure() {
    let project = with_data("'data'", &[("datasets/data/a.txt", "a"), ("datasets/data/b.txt", "b")]);
    let lock = project.read("datasets/datasets.lock");
    project.sh("git add .; commit; git sparse-checkout set --no-cone '/*' '!b.txt'").exits(0);
    project.run("docs").exits(0).says(&["kept unchecked"]);
    assert_eq!(project.read("datasets/datasets.lock"), lock);
}

#[test]
fn data_in_a_submodule_that_is_not_checked_out_is_unchecked() {
    let project = with_data("'data/*.txt'", &[("datasets/data/a.txt", "a")]);
    project.sh("(cd datasets/data; git init -q; git add .; commit); git add .; commit").exits(0);
    project
        .sh("git clone -q . ../clone; cd ../clone; opsheet docs --check; opsheet hook run")
        .exits(0)
        .says(&["kept unchecked"]);
}

#[test]
fn a_commit_that_forgets_the_whole_project_is_refused() {
    let project = with_data("'a.txt'", &[("datasets/a.txt", "a")]);
    project.sh("git add docs; commit").exits(1).says(&["what is staged has none"]);
}

#[test]
fn data_that_a_partial_clone_lacks_is_unchecked() {
    let project = with_data("'../data'", &[("data/a.txt", "a")]);
    project.sh("git add .; commit; git config uploadpack.allowFilter true").exits(0);
    let clone = "git clone -q --filter=blob:none --sparse \"file://$PWD\" ../clone; cd ../clone";
    let commit = "git sparse-checkout set datasets docs; opsheet hook install; echo >>datasets/datasets.toml; commit --all";
    project.sh(&format!("{clone}; {commit}")).exits(0).says(&["kept unchecked"]);
}

#[test]
#[ignore = "needs git-lfs"]
fn files_in_git_lfs_are_read_where_this_machine_has_them() {
    let attributes = "*.txt filter=lfs -text\ntokenizer.json filter=lfs -text";
    let project = with_data(
        "'*.txt'",
        &[("datasets/a.txt", "a"), ("datasets/b.txt", "b"), (".gitattributes", attributes)],
    );
    project.sh("git lfs install --local --skip-repo; git add .; commit").exits(0);

    // The unchanged file counts, though the work tree has another.
    let change = "echo more >>datasets/a.txt; git add datasets/a.txt";
    project.sh(&format!("{change}; echo x >datasets/b.txt; commit")).exits(1).says(&["whose data changed"]);
    project.sh("git checkout datasets/b.txt; opsheet docs; commit --all").exits(0);

    project
        .sh("git clone -q . ../clone; cd ../clone; opsheet docs --check")
        .exits(0)
        .says(&["only a Git LFS pointer"]);
}
