//! A crate of its own that calls `opsheet_ops::build`. The example in `ops/` tests the generated table.

use std::path::Path;
use std::process::Command;

use crate::{Project, Run};

const REGISTRY: &str = "
dispatch.type = 'fn(u8) -> u8'
[[operator]]
name = 'Double'
handler = 'double'
[[operator]]
name = 'Fft'
handler = 'fft'
";
const MAIN: &str = r#"
#![deny(warnings)]
include!(concat!(env!("OUT_DIR"), "/ops.rs"));
fn double(x: u8) -> u8 { assert!(x < 128, "only \"small\" numbers"); x * 2 }
#[cfg(feature = "fft")]
fn fft(x: u8) -> u8 { x }
fn main() {
    let text = operator("", "Double").unwrap().limitations[0].text;
    println!("{} {} {text}", dispatch("", "Double").unwrap()(21), dispatch("", "Fft").is_some());
}"#;

#[test]
#[ignore = "compiles a crate and its dependencies"]
fn a_build_follows_the_source_and_fails_at_a_missing_handler() {
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let manifest = format!(
        "package = {{ name = 'user', edition = '2021' }}\nfeatures.fft = []\nprofile.dev.debug = false\n\
         build-dependencies.opsheet-ops.path = '{}'",
        workspace.join("xtask/crates/ops").display()
    );
    let project = Project::empty();
    project
        .write("Cargo.toml", manifest)
        .write("Cargo.lock", std::fs::read(workspace.join("Cargo.lock")).unwrap())
        .write("build.rs", "fn main() { opsheet_ops::build(\"ops.toml\"); }")
        .write("ops.toml", REGISTRY)
        .write("src/main.rs", MAIN);
    let cargo = |arguments: &str| {
        let mut command = Command::new(env!("CARGO"));
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("build-script");
        Run::of(command.args(arguments.split(' ')).current_dir(&project.root).env("CARGO_TARGET_DIR", target))
    };
    cargo("run").exits(0).prints(&["42 false only \"small\" numbers"]);
    project.write("src/main.rs", MAIN.replace("small", "low"));
    cargo("run").exits(0).prints(&["only \"low\" numbers"]);
    cargo("run --features fft").exits(0).prints(&["42 true"]);
    let compiled = cargo("tree --prefix none").exits(0).prints(&["syn v"]).stdout;
    assert!(
        ["clap", "tree-sitter", "cc "].iter().all(|name| !compiled.contains(&format!("\n{name}"))),
        "{compiled}"
    );
    project.write("ops.toml", REGISTRY.replace("'double'", "'duble'"));
    cargo("build")
        .exits(101)
        .says(&["ops.toml:5: the handler `duble` of `Double` doesn't exist", "`double`?"]);
}

#[test]
#[ignore = "compiles a crate"]
fn a_crate_with_a_committed_table_is_packaged_without_opsheet() {
    let project = Project::empty();
    let manifest =
        "package = { name = 'user', version = '1.0.0', edition = '2021' }\nfeatures.fft = []\n[workspace]";
    let main = MAIN.replace(
        r#"include!(concat!(env!("OUT_DIR"), "/ops.rs"));"#,
        "mod table;\nuse table::{dispatch, operator};",
    );
    project.write("Cargo.toml", manifest).write("ops.toml", REGISTRY).write("src/main.rs", main);
    project
        .write("opsheet.toml", "ops = { registry = 'ops.toml', outputs = 'src/table.rs' }")
        .write(".gitignore", "target");
    project.run("docs").exits(0);

    let cargo = |arguments: &str| {
        let mut command = Command::new(env!("CARGO"));
        Run::of(command.args(arguments.split(' ')).current_dir(&project.root).env_remove("CARGO_TARGET_DIR"))
    };
    cargo("run --offline").exits(0).prints(&["42 false only \"small\" numbers"]);
    cargo("fmt").exits(0);
    project.release("v1").run("docs --check").exits(0);
    cargo("package --offline").exits(0).says(&["Verifying user"]);
}
