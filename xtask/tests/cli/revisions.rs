//! Reading a revision: all of it that is needed, nothing else, and nothing from elsewhere.

use crate::{Project, SOURCE};

fn with_a_removal() -> Project {
    let project = Project::empty();
    project
        .write("Cargo.toml", "workspace.members = ['*/app']")
        .write("old/app/Cargo.toml", "package.name = 'app'");
    project.write("old/app/src/lib.rs", "pub fn gone() {}").write("weights.bin", "old").release("v1");
    project.sh("git mv old new; echo >new/app/src/lib.rs; echo new >weights.bin; commit --all").exits(0);
    project
}

#[test]
fn a_sparse_checkout_hides_nothing_of_a_revision() {
    let project = with_a_removal();
    project
        .sh("git sparse-checkout set new; opsheet api diff v1 --deny removed")
        .exits(1)
        .prints(&["app::gone"]);
}

#[test]
fn what_a_sparse_checkout_leaves_out_is_not_taken_for_deleted() {
    let project = Project::runtime();
    project.write("opsheet.toml", "[[api]]\nworkspace = true");
    project.write("Cargo.toml", "package.name = 'top'\nworkspace.members = ['crates/*']");
    project.write("crates/a/Cargo.toml", "package.name = 'a'").write("crates/a/src/lib.rs", "pub fn f() {}");
    project.run("docs").exits(0);
    project.release("v1");

    project.sh("git sparse-checkout set elsewhere; test ! -e src").exits(0);
    project.run("docs --check").exits(0);
    project.run("changes v1").exits(0).prints(&["Nothing that opsheet follows"]);
    project.write("crates/b/Cargo.toml", "package.name = 'b'").write("crates/b/src/lib.rs", "pub fn g() {}");
    project.run("api diff v1 --workspace --deny removed").exits(0).prints(&["b::g"]);
}

#[test]
fn no_filter_runs_for_a_file_that_is_not_read() {
    let project = with_a_removal();
    project.write(".git/info/attributes", "*.bin filter=lfs\n*.rs filter=rename");
    project.sh("git config filter.lfs.smudge 'touch ../fetched'; git config filter.rename.smudge 'sed s/gone/left/'").exits(0);
    project.run("api diff v1").exits(0).prints(&["app::left"]);
    assert!(!project.around.path().join("fetched").exists());
}

#[test]
fn a_partial_clone_fetches_nothing_and_names_what_it_lacks() {
    let project = with_a_removal();
    let clone = "git config uploadpack.allowFilter true; git clone -q --filter=blob:none \"file://$PWD\" ../clone; cd ../clone";
    project
        .sh(&format!("{clone}; opsheet api diff v1"))
        .exits(2)
        .says(&["at `v1`: old/app/src/lib.rs: this clone doesn't have"]);

    let missing = "git rev-list --objects --all --missing=print | grep -c '^?'";
    let run =
        project.sh(&format!("cd ../clone; git show v1:old/app/src/lib.rs; opsheet api diff v1; {missing}"));
    assert!(run.exits(0).prints(&["app::gone"]).stdout.ends_with("\n1\n"));
}

#[test]
fn an_absolute_link_leads_to_the_revisions_file() {
    let project = Project::runtime();
    project.sh("mv src/lib.rs code; ln -s \"$PWD/code\" src/lib.rs").exits(0);
    project.release("v1").write("code", SOURCE.replace("Relu", "Elu"));
    project.run("ops diff v1").exits(0).prints(&["removed (1)\n\n- `Relu`"]);
}

#[test]
fn an_error_at_a_revision_shows_that_revisions_line() {
    let project = Project::runtime();
    project.write("src/lib.rs", "mod then;").release("v1").write("src/lib.rs", SOURCE);
    project.run("ops diff v1").exits(2).says(&["at `v1`: src/lib.rs:1: ", "1 | mod then;"]);
}

#[cfg(feature = "bench")]
#[test]
fn a_benchmark_gets_all_of_a_revision_and_is_told_of_pointers() {
    let project = with_a_removal();
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n";
    project.write(
        "bench/bench.toml",
        "repeats = 1\nwarmup = 0\n[[bench]]\nname = 'a'\ncommand = 'test -e new/app'",
    );
    project.write("model.bin", pointer).write(".gitattributes", "model.bin filter=lfs").release("v2");
    let run = project.sh(
        "git sparse-checkout set bench; git config filter.lfs.smudge false; git config filter.lfs.required true
         opsheet bench --against v2",
    );
    run.exits(0).says(&["has only Git LFS pointers for 1 file, such as `model.bin`"]);
}
