//! `api list`, `api diff`, and the snapshots that `docs` keeps.

mod python;

use serde_json::json;

use crate::{Project, files};

const MANIFEST: &str = "[package]\nname = 'demo'\nedition = '2021'\n[features]\ncuda = []\n";
const OLD: &str = "pub fn run(a: u8) {}\npub fn gone() {}\npub mod gpu {\n#[cfg(feature = \"cuda\")] pub fn cuda() {} }\n#[cfg(windows)] pub fn win() {}";

fn library() -> Project {
    let project = Project::empty();
    project.write("Cargo.toml", MANIFEST).write("src/lib.rs", OLD);
    project
}

/// One whose tag `v1` has `OLD`, and whose work tree has one change of each kind.
fn changed() -> Project {
    let project = library();
    project.release("v1").write("src/lib.rs", OLD.replace("a: u8", "a: u16").replace("gone", "fresh"));
    project
}

#[test]
fn the_package_around_is_listed() {
    let project = library();
    let paths = crate::Run::of(
        project.command("api list --format paths -F cuda --module gpu").current_dir(project.root.join("src")),
    );
    assert_eq!(paths.exits(0).stdout, "demo::gpu\ndemo::gpu::cuda\n");
    let listed = project.run("api list --json --module demo::run").json();
    let run = json!({"path": "demo::run", "kind": "function", "signature": "pub fn run(a: u8)", "file": "src/lib.rs", "line": 1});
    assert_eq!(listed["items"], json!([run]));
    project
        .write("src/lib.rs", "\nmake!();")
        .run("api list")
        .exits(0)
        .says(&["may hide names", "make! at src/lib.rs:2"]);
}

#[test]
fn a_revision_is_compared_without_touching_the_work_tree() {
    let project = changed();
    let before = files(&project.root);
    let text = project.run("api diff v1").exits(0).stdout;
    let expected =
        "demo\n  + demo::fresh: pub fn fresh()\n  - demo::gone: pub fn gone()\n  ~ demo::run  (breaking)
      was pub fn run(a: u8)\n      now pub fn run(a: u16)\n\n1 added, 1 removed, 1 changed; 2 breaking.\nThis needs a major release.\n";
    assert_eq!(text, expected);
    assert_eq!(files(&project.root), before);
    project
        .run("api diff v1 --format md")
        .exits(0)
        .prints(&["### `demo`\n\n- Added `demo::fresh`: `pub fn fresh()`\n"]);
    let found = project.run("api diff v1 --json").json();
    assert_eq!(
        ["added", "removed", "changed"].map(|key| &found[key][0]["path"]),
        ["demo::fresh", "demo::gone", "demo::run"]
    );
    project.release("v2").run("api diff v2 v1").exits(0).prints(&["+ demo::gone"]);
}

#[test]
fn deny_makes_it_a_gate() {
    let project = changed();
    for (kind, said) in [
        ("removed", "1 removed item"),
        ("changed", "1 changed item"),
        ("added,breaking", "1 added item, 2 breaking changes"),
    ] {
        project.run(&format!("api diff v1 --deny {kind}")).exits(1).says(&[said]);
    }
    project.run("api diff v1 --deny removed,added --module gpu").exits(0);
    project
        .write("src/lib.rs", format!("{OLD} pub fn more() {{}}"))
        .run("api diff v1 --deny removed --deny breaking")
        .exits(0);
}

#[test]
fn a_snapshot_pins_its_build() {
    let project = library();
    for format in ["text", "json"] {
        let saved = project
            .run(&format!("api list -F cuda --target x86_64-pc-windows-msvc --format {format}"))
            .exits(0);
        project.write("saved", saved.prints(&["demo::win", "demo::gpu::cuda"]).stdout);
        assert_eq!(project.run("api diff saved --deny added,removed").exits(0).stderr, "");
        project
            .run("api diff saved --target wasm32-wasip1")
            .exits(0)
            .prints(&["- demo::win"])
            .says(&["saved was listed with other"]);
    }
}

#[test]
fn a_feature_may_be_on_one_side_only() {
    let project = library();
    project.release("v1").write("Cargo.toml", format!("{MANIFEST}new = []"));
    project
        .write("src/lib.rs", "#[cfg(feature = \"new\")] pub fn new() {}")
        .run("api diff v1 -F new")
        .exits(0)
        .prints(&["+ demo::new"]);
}

#[test]
fn bad_input_is_named() {
    let project = changed();
    project.refuses("api diff v9", &["`v9` isn't a folder, snapshot or CRATE@VERSION, nor a commit"]);
    project.refuses("api diff old.txt", &["old.txt: there is no such snapshot"]);
    project.refuses("api diff src/lib.rs", &["src/lib.rs:1: this isn't a snapshot"]);
    project.refuses("api list -F cudo", &["no feature `cudo`", "did you mean `cuda`?"]);
    project.refuses("api list --module gpo", &["no public module `gpo`", "did you mean `gpu`?"]);
    project.refuses("api list -p other", &["no library package `other`"]);
    project.refuses("api list src", &["src: there is no Rust library here"]);
    project.write("src/lib.rs", "\npub fn {").release("v2").write("src/lib.rs", OLD);
    project.refuses("api diff v2", &["at `v2`: src/lib.rs:2: this isn't valid Rust"]);
}

#[test]
fn docs_keeps_a_snapshot() {
    let project = library();
    project.write(
        "opsheet.toml",
        "[[api]]\n[[api]]\noutput = 'win.txt'\ntarget = 'x86_64-pc-windows-msvc'\nfeatures = 'cuda'",
    );
    project.run("docs").exits(0).says(&["wrote docs/api.txt", "wrote win.txt"]);
    crate::has_all(
        &project.read("docs/api.txt"),
        &["run `opsheet docs`", "#: target = \"x86_64-unknown-linux-gnu\""],
    );
    crate::has_all(&project.read("win.txt"), &["demo::win", "demo::gpu::cuda"]);
    project.write("src/lib.rs", format!("\n\n{OLD} fn private() {{}}")).run("docs --check").exits(0);
    project
        .write("src/lib.rs", OLD.replace("u8", "i8"))
        .run("docs --check")
        .exits(1)
        .prints(&["+demo::run: pub fn run(a: i8)"]);
    project
        .write("opsheet.toml", "[[api]]\noutput = 'Cargo.toml'")
        .refuses("docs", &["opsheet didn't write this file"]);
    project
        .write("opsheet.toml", "[[api]]\nfeatures = 'no'")
        .refuses("docs", &["opsheet.toml: there is no feature `no`"]);
}

#[test]
#[ignore = "compiles a procedural macro"]
fn the_expansion_has_what_macros_and_build_scripts_make() {
    let project = Project::empty();
    project
        .write("Cargo.toml", format!("{MANIFEST}[dependencies]\nmaker.path = 'maker'\n[workspace]"))
        .write("build.rs", "fn main() { println!(\"cargo:rustc-cfg=probed\"); }")
        .write("src/lib.rs", "maker::make!(); #[cfg(all(probed, feature = \"cuda\"))] #[derive(Clone, Copy, PartialEq)] pub struct S;")
        .write("maker/Cargo.toml", "[package]\nname = 'maker'\nedition = '2021'\n[lib]\nproc-macro = true")
        .write("maker/src/lib.rs", "use proc_macro::TokenStream as T; #[proc_macro] pub fn make(_: T) -> T { \"pub fn made() {}\".parse().unwrap() }");
    let before = files(&project.root);
    let listed = project
        .run("api list --expand -F cuda")
        .exits(0)
        .prints(&["demo::made: pub fn made()", "impl Copy for demo::S"]);
    assert_eq!(listed.stdout.matches("<impl").count(), 3);
    assert_eq!(files(&project.root), before);
    project
        .write("maker/src/lib.rs", "?")
        .run("api list --expand")
        .exits(2)
        .says(&["can't expand the crate"]);
}

#[test]
#[ignore = "downloads two releases"]
fn published_releases_are_compared() {
    let found = Project::empty().run("api diff safetensors@0.4.5 safetensors@0.8.0").exits(0);
    found.prints(&[
        "+ safetensors::slice::slice_byte_ranges",
        "- safetensors::SafeTensorError::InvalidHeaderStart",
        "has other discriminants: `U8` from `1` to `4`",
        "This needs a major release",
    ]);
}

#[test]
fn a_snapshot_of_other_modules_is_warned_of() {
    let project = Project::empty();
    project.release("v0").write("Cargo.toml", "[package]\nname = 'demo'");
    project.write("src/lib.rs", "pub mod a {} pub mod b {}");
    project.write("a.txt", &project.run("api list --module demo::a").exits(0).stdout);
    project
        .run("api diff a.txt --module b")
        .exits(0)
        .says(&["a.txt was listed with other packages, modules"]);
    assert_eq!(project.run("api diff a.txt --module a").exits(0).stderr, "");
    project.refuses("api diff v0", &["at `v0`: .: there is no Rust library"]);
}

#[test]
fn a_snapshot_says_which_crates_are_read() {
    let project = Project::empty();
    project.write("Cargo.toml", "workspace.members = ['a', 'b']");
    for name in ["a", "b"] {
        project.write(&format!("{name}/Cargo.toml"), format!("package.name = '{name}-x'"));
        project.write(&format!("{name}/src/lib.rs"), "");
    }
    project.write("a.txt", project.run("api list a").stdout).write("all.txt", project.run("api list").stdout);
    for sides in ["a.txt", "all.txt a"] {
        assert_eq!(project.run(&format!("api diff {sides} --deny added,removed")).exits(0).stderr, "");
    }
    project.run("api diff a.txt --workspace").exits(0).prints(&["+ b_x"]);
}

#[test]
fn what_is_behind_a_feature_is_compared_too() {
    let project = library();
    project.release("v1").write("src/lib.rs", OLD.replace("pub fn cuda", "fn cuda"));
    project.run("api diff v1 --deny breaking").exits(1).prints(&["pub fn cuda()  (with only feature cuda)"]);
    project.run("api diff v1 --deny breaking --no-default-features").exits(0);

    let gated = OLD.replace("pub fn gone", "#[cfg(feature = \"cuda\")] pub fn gone");
    project.write("Cargo.toml", format!("{MANIFEST}default = ['cuda']")).write("src/lib.rs", gated);
    project
        .run("api diff v1 --deny breaking")
        .exits(1)
        .prints(&["pub fn gone()  (with no default features)"]);
}

#[test]
fn a_dependency_is_read_where_it_decides() {
    let project = library();
    let base = "pub struct Safe(u8); pub struct Local(std::rc::Rc<u8>); pub fn moved() {}";
    project.write("Cargo.toml", format!("{MANIFEST}[dependencies]\nbase.path = 'base'"));
    project.write("base/Cargo.toml", "[package]\nname = 'base'").write("base/src/lib.rs", base);
    project.write("src/lib.rs", "pub struct S(u8); pub fn moved() {}").release("v1");

    project
        .write("src/lib.rs", "pub struct S(base::Safe); pub use base::*;")
        .run("api diff v1 --deny breaking")
        .exits(0);
    project.release("v2").write("base/src/lib.rs", base.replace("moved()", "moved(a: u8)"));
    project.run("api diff v2 --deny breaking").exits(1).prints(&["~ demo::moved  (breaking)"]);
    project.write("src/lib.rs", "pub struct S(base::Local); pub fn moved() {}");
    project.run("api diff v1 --deny breaking").exits(1).prints(&["is no longer `Send`, `Sync`"]);
}

#[test]
fn an_undecided_change_is_denied_until_it_is_accepted() {
    let project = library();
    project.release("v1").write("src/lib.rs", OLD.replace("pub fn gone() {}", "pub use other::gone;"));
    project
        .run("api diff v1 --deny breaking")
        .exits(1)
        .prints(&["(undecided)"])
        .says(&["1 undecided change"]);
    project.run("api diff v1 --deny breaking --accept demo::gone").exits(0).prints(&["(accepted)"]);
    project.run("api diff v1 --accept gone").says(&["`gone` is accepted, but has no breaking change"]);
    project.write("opsheet.toml", "[[api]]\naccept = ['demo::gone', 'demo::run']");
    project
        .run("api diff v1 --deny breaking")
        .exits(0)
        .says(&["`demo::run` is accepted, but has no breaking change"]);
}

#[test]
fn the_version_must_rise_by_what_the_changes_need() {
    let at = |version: &str| MANIFEST.replace("edition", &format!("version = '{version}'\nedition"));
    let project = library();
    project.write("Cargo.toml", at("0.4.1")).release("v1").write("src/lib.rs", OLD.replace("gone", "fresh"));
    project
        .write("Cargo.toml", at("0.4.2"))
        .run("api diff v1 --deny version")
        .exits(1)
        .says(&["from 0.4.1 to 0.4.2, but needs a major"]);
    let found = project.write("Cargo.toml", at("0.5.0")).run("api diff v1 --deny version --json").json();
    assert_eq!(
        found["releases"],
        json!([{"name": "demo", "needs": "major", "old": "0.4.1", "new": "0.5.0", "enough": true}])
    );
    project.write("Cargo.toml", MANIFEST).run("api diff v1 --deny version").exits(2).says(&["aren't known"]);
}

#[test]
fn three_dots_compare_a_branch_with_where_it_started() {
    let project = library();
    project.release("v1");
    for branch in ["side", "trunk"] {
        project.git(&format!("checkout -qb {branch} v1"));
        project.write("src/lib.rs", format!("{OLD} pub fn {branch}() {{}}")).git("commit -qam more");
    }
    project.run("api diff trunk...side --deny removed").exits(0).prints(&["+ demo::side"]);
    project.run("api diff ..side --deny removed").exits(1).prints(&["- demo::trunk"]);
    project.run("changes trunk...side").exits(0).prints(&["## Changes in trunk...side\n\n1 API addition."]);
}

#[cfg(feature = "full")]
#[test]
fn a_python_project_is_compared_kept_and_in_the_notes() {
    let project = Project::empty();
    project
        .write("pyproject.toml", "[project]\nname = 'pkg'\nversion = '1.0'")
        .write("tests/__init__.py", "");
    project.write("src/pkg/__init__.py", "def load(path, resume=False): ...").release("v1");
    project.write("opsheet.toml", "[[api]]").run("docs").exits(0);
    project.write("src/pkg/__init__.py", "def load(path): ...");

    for old in ["v1", "docs/api.txt"] {
        project
            .run(&format!("api diff {old} --deny breaking"))
            .exits(1)
            .prints(&["~ pkg.load", "has lost `resume`"]);
    }
    project.run("api diff v1 --deny version").exits(1);
    project.run("docs --check").exits(1);
    project.run("changes v1").exits(0).prints(&["- `pkg`: `load` has lost `resume`"]);
}

#[test]
fn a_dependency_in_a_folder_may_change_under_the_same_source() {
    let project = library();
    let base =
        "pub struct Held(u8); pub type Id = u8; pub mod all { #[cfg(feature = \"rc\")] pub fn gated() {} }";
    project.write("Cargo.toml", format!("{MANIFEST}rc = ['base/rc']\n[dependencies]\nbase.path = 'base'"));
    project
        .write("base/Cargo.toml", "[package]\nname = 'base'\n[features]\nrc = []")
        .write("base/src/lib.rs", base);
    project
        .write("src/lib.rs", "pub struct S(base::Held); pub fn f(id: base::Id) {} pub use base::all::*;")
        .release("v1");

    for (from, to, expected) in [
        ("Held(u8)", "Held(*const u8)", "~ demo::S"),
        ("= u8", "= u16", "~ base::Id"),
        ("pub fn gated", "fn gated", "(with only feature rc)"),
    ] {
        project
            .write("base/src/lib.rs", base.replace(from, to))
            .run("api diff v1 --deny breaking")
            .exits(1)
            .prints(&[expected]);
    }
}

#[test]
fn what_only_the_documentation_has_is_gone() {
    let project = library();
    project
        .release("v1")
        .write("src/lib.rs", OLD.replace("pub fn gone", "#[cfg(any(windows, doc))] pub fn gone"));
    project
        .run("api diff v1 --deny breaking --target x86_64-unknown-linux-gnu")
        .exits(1)
        .prints(&["(with a debug build)"]);
}

#[test]
fn combinations_of_features_are_compared_but_a_new_feature_breaks_nobody() {
    let project = Project::empty();
    let with = |side: &str, features: &str, source: &str| {
        project.write(&format!("{side}/Cargo.toml"), format!("{MANIFEST}a = []\nb = []\n{features}"));
        project.write(&format!("{side}/src/lib.rs"), source);
    };
    with("old", "", "#[cfg(all(feature = \"a\", feature = \"b\"))] pub fn f() {} pub enum E { A }");
    with(
        "new",
        "",
        "#[cfg(all(feature = \"a\", feature = \"b\", feature = \"cuda\"))] pub fn f() {} pub enum E { A }",
    );
    project.run("api diff old new --deny breaking").exits(1).prints(&["(with all features but cuda)"]);

    with("new", "c = []", "pub fn f() {} pub enum E { A, #[cfg(feature = \"c\")] B }");
    project.run("api diff old new --deny breaking").exits(0).prints(&["+ demo::E::B"]);
}

#[test]
fn an_item_that_became_hidden_says_so_and_may_be_deprecated_instead() {
    let project = Project::empty();
    let source = "pub struct S; impl S { pub fn f() {} }";
    project
        .write("old/Cargo.toml", MANIFEST)
        .write("new/Cargo.toml", MANIFEST)
        .write("old/src/lib.rs", source);

    project.write("new/src/lib.rs", format!("#[doc(hidden)] {source}"));
    project
        .run("api diff old new --deny breaking")
        .exits(1)
        .prints(&["now #[doc(hidden)] pub struct S;", "1 changed"]);

    project.write("new/src/lib.rs", format!("#[doc(hidden)] #[deprecated] {source}"));
    project.run("api diff old new --deny breaking").exits(0).prints(&["now #[deprecated] pub struct S;"]);

    project
        .write("old/src/lib.rs", "pub enum E { A }")
        .write("new/src/lib.rs", "#[doc(hidden)] #[deprecated] pub enum E { A, B }");
    project.run("api diff old new --deny breaking").exits(1).prints(&["+ demo::E::B"]);
}
