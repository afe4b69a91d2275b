//! `changes`: release notes.

use crate::{Project, REGISTRY, SOURCE, files};

const MANIFEST: &str = "[package]\nname = 'demo'\nedition = '2021'";

/// A registry of datasets with a lock file that gives the first its rows.
fn with_datasets(project: &Project, names: &[&str], rows: u32) {
    let entries: Vec<_> =
        names.iter().map(|name| format!("[[dataset]]\nname = '{name}'\npath = '{name}.jsonl'\n")).collect();
    project.write("datasets/datasets.toml", format!("tokenizer = 'a/b'\n{}", entries.concat())).write(
        "datasets/datasets.lock",
        format!(
            "[dataset.'{}']\nsource = ''\ndata = ''\nmapping = ''\ntokenizer = ''\ntemplate = ''\nbytes = 1\nrows = {rows}\nskipped = 0
            tokens = {{ total = 9, mean = 1.0, std = 0.0, min = 1, max = 1, p50 = 1, p90 = 1, p99 = 1 }}\nhistogram = []",
            names[0]
        ),
    );
}

#[test]
fn every_part_appears_in_one_section() {
    let project = Project::runtime();
    with_datasets(&project, &["chat", "old"], 2);
    project
        .write("Cargo.toml", MANIFEST)
        .write("src/lib.rs", format!("{SOURCE} pub fn gone() {{}} pub fn aged() {{}}"))
        .release("v1");
    let source =
        SOURCE.replace("\"Relu\"", "\"Gelu\"").replace("only zeros", "<b>reflect</b> is not supported");
    project.write("src/lib.rs", format!("{source} pub fn a() {{}} #[deprecated] pub fn aged() {{}}"));
    with_datasets(&project, &["chat", "new"], 3);
    let before = files(&project.root);
    let expected = "## Changes since v1\n
1 new operator, 1 removed operator, 1 breaking API change, 1 deprecation, 1 API addition and 3 dataset changes.\n
### Breaking changes\n\n#### Operators removed\n\n- `Relu`\n\n#### API\n\n- `demo`: removed `gone`\n
### Operators\n\n#### Added\n\n- `Gelu`\n
#### Limitations reworded\n\n- `Pad`: &lt;b>reflect&lt;/b> is not supported<br>was: only zeros\n
### API\n\n#### Deprecated\n\n- `demo`: `aged`\n\n#### Added\n\n- `demo`: added `a`\n
### Datasets\n\n#### Added\n\n- `new`\n\n#### Removed\n\n- `old`\n\n#### Changed\n\n- `chat`: rows 3, was 2\n";
    assert_eq!(project.run("changes v1").exits(0).stdout, expected);
    assert_eq!(files(&project.root), before);
    let only = project.run("changes v1 --only api,datasets").exits(0).prints(&["`gone`", "`chat`"]);
    assert!(!only.stdout.contains("Relu"));
    project.refuses("changes v1 --package dem", &["there is no library package `dem`"]);
    project.release("v2").write("src/lib.rs", "{");
    assert_eq!(project.run("changes v1 v2").exits(0).stdout, expected.replace("since v1", "from v1 to v2"));
}

#[test]
fn a_part_that_the_project_lacks_is_left_out() {
    let project = Project::empty();
    project.release("v0").refuses("changes v0", &["nothing can be compared"]);
    project.write("Cargo.toml", MANIFEST).write("src/lib.rs", "").release("v1");
    assert_eq!(
        project.run("changes v1 --title 1.0").exits(0).stdout,
        "## 1.0\n\nNothing that opsheet follows has changed.\n"
    );
    assert_eq!(
        project.run("changes v0").exits(0).stdout,
        "## Changes since v0\n\n1 API addition.\n\n### API\n\n#### Added\n\n- added module `demo`\n"
    );
    project.refuses("changes v1 v9", &["`v9` isn't a commit"]);
}

#[test]
fn a_revision_may_be_older_than_the_registry() {
    let project = Project::empty();
    project.release("v0").write("src/lib.rs", SOURCE.replace("Relu", "Elu")).release("v1");
    project.write("src/lib.rs", SOURCE).write("ops/ops.toml", REGISTRY);
    with_datasets(&project, &["chat"], 2);
    project.run("changes v1").exits(0).prints(&[
        "Added\n\n- `Relu`",
        "Operators removed\n\n- `Elu`",
        "- `chat`: 2 rows, 9 tokens",
    ]);
    project.run("changes v0").exits(0).prints(&["- `Pad`, `Relu`"]).says(&["all operators count as new"]);
}

#[test]
fn a_mistake_in_an_entry_hides_no_change() {
    let project = Project::empty();
    project.write("Cargo.toml", MANIFEST).write("src/lib.rs", "pub mod m {}").release("v1");
    project.write("opsheet.toml", "[[api]]\nmodules = ['n']");
    project.refuses("changes v1", &["there is no public module `n`"]);
}

#[test]
fn crates_are_paired_by_name() {
    let project = Project::empty();
    let lay_out = |members: &[(&str, &str)]| {
        let _ = std::fs::remove_dir_all(project.root.join("crates"));
        let mut entries = Vec::new();
        for (name, folder) in members {
            project.write(&format!("crates/{folder}/Cargo.toml"), MANIFEST.replace("demo", name));
            project.write(&format!("crates/{folder}/src/lib.rs"), "pub fn f() {}");
            entries.push(format!("[[api]]\npath = 'crates/{folder}'\noutput = '{name}.txt'\n"));
        }
        project
            .write("Cargo.toml", "workspace.members = ['crates/*']")
            .write("opsheet.toml", entries.concat());
    };
    lay_out(&[("a", "a"), ("b", "b")]);
    project.release("v1");
    lay_out(&[("a", "moved"), ("b", "b")]);
    project.run("changes v1").exits(0).prints(&["Nothing that opsheet follows"]);
    project.write("opsheet.toml", "[[api]]\npath = 'crates/b'");
    project.run("changes v1").exits(0).prints(&["Nothing that opsheet follows"]);
    project.write("crates/moved/src/lib.rs", "");
    crate::Run::of(project.command("api diff v1").current_dir(project.root.join("crates/moved")))
        .exits(0)
        .prints(&["0 added, 1 removed"]);
    lay_out(&[("a", "moved")]);
    let removed = "#### API\n\n- removed module `b`\n";
    project.run("changes v1").exits(0).prints(&[removed]);
    project.release("v2").run("changes v1 v2").exits(0).prints(&[removed]);
}

#[test]
fn what_the_notes_may_lack_is_said() {
    let project = Project::empty();
    with_datasets(&project, &["chat"], 2);
    project.write("Cargo.toml", MANIFEST).write("src/lib.rs", "make!();").release("v1");
    project.write("datasets/chat.jsonl", "{\"text\": \"a\"}\n");
    project.run("changes v1").exits(0).says(&["`expand = true` in an `[[api]]` entry", "may be stale"]);
}

#[test]
fn a_change_appears_once_with_what_differs() {
    let source = |bound: &str, more: &str| {
        let method = |name: &str| {
            format!("pub fn {name}<T: {bound}>(&self, first_input: Vec<T>, second_input: Vec<T>) {{}}")
        };
        let many = (0..21)
            .map(|number| format!("pub fn f{number}(a{number}: u8{more}) {{}}"))
            .collect::<Vec<_>>()
            .join(" ");
        format!(
            "pub struct S; impl S {{ {} {} }} pub fn run(a: u8{more}) {{}} pub mod prelude {{ pub use crate::*; }} mod many {{ {many} }}",
            method("add"),
            method("mul")
        )
    };
    let project = Project::empty();
    project.write("Cargo.toml", MANIFEST).write("src/lib.rs", source("Clone", "")).release("v1");
    project.write("src/lib.rs", source("Copy", ", b: u8"));
    let expected = "- `demo`: `run`: `fn run(a: u8)` → `fn run(a: u8, b: u8)`\n- `demo::S`: `add`, `mul`: `Clone` → `Copy`\n";
    assert!(
        project.run("changes v1").exits(0).prints(&["3 breaking API changes"]).stdout.ends_with(expected)
    );

    let public = |more| source("Clone", more).replace("mod many", "pub mod many");
    project.write("src/lib.rs", public("")).release("v2").write("src/lib.rs", public(", b: u8"));
    project.run("changes v2").exits(0).prints(&["<details><summary>23 lines</summary>"]);
}

#[test]
fn an_impl_names_its_type_unless_it_is_listed_under_that() {
    let types = "pub trait Shape {} pub struct S;";
    let project = Project::empty();
    project.write("Cargo.toml", MANIFEST);
    project
        .write("src/lib.rs", format!("{types} impl Shape for S {{}} impl Shape for Vec<u8> {{}}"))
        .release("v1");
    project.write("src/lib.rs", types);

    let expected = ["`demo::S`: removed `impl Shape`\n", "`demo::Shape`: removed `impl Shape for Vec<u8>`\n"];
    project.run("changes v1").exits(0).prints(&expected);
}

#[cfg(feature = "full")]
#[test]
fn a_python_package_is_followed_when_its_entry_moves_or_goes() {
    let entry = |path: &str| format!("[[api]]\npath = '{path}'\noutput = '{}.txt'\n", path.replace('/', "-"));
    let project = Project::empty();
    project.write("a/__init__.py", "def f(): ...").write("b/__init__.py", "def g(): ...");
    project.write("opsheet.toml", entry("a") + &entry("b")).release("v1");

    project.sh("mkdir lib; mv b lib").exits(0);
    project.write("opsheet.toml", entry("a") + &entry("lib/b"));
    project.run("changes v1").exits(0).prints(&["Nothing"]);

    project.sh("rm -r lib").exits(0);
    project.write("opsheet.toml", entry("a"));
    project.run("changes v1").exits(0).prints(&["1 breaking API change", "`b`"]);
}
