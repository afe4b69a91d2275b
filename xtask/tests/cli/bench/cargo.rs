//! `bench cargo`, on a workspace without dependencies.

use crate::Project;

/// It fails if its own call of rustc gets what is meant for real compilations.
const BUILD_SCRIPT: &str = r#"fn main() {
    let var = |name| std::env::var(name).unwrap();
    assert!(std::env::var("RUSTC_BOOTSTRAP").is_err());
    let probe = std::process::Command::new(var("RUSTC_WRAPPER"))
        .args([&var("RUSTC"), "--crate-name=probe", "--crate-type=lib", "--out-dir", &var("OUT_DIR"), "probe.rs"])
        .output();
    assert!(String::from_utf8(probe.unwrap().stderr).unwrap().contains("E0554"));
}"#;
const CARGO: &str = "unset CARGO_TARGET_DIR; $OPSHEET bench cargo --output m.jsonl";

fn workspace() -> Project {
    let project = Project::empty();
    let package = |name: &str| format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n");
    project
        .write("Cargo.toml", package("app") + "[dependencies]\npart.path = 'part'\n[workspace]\n")
        .write("build.rs", r#"fn main() { println!("cargo::rerun-if-changed=build.rs") }"#)
        .write("src/lib.rs", "pub mod conv { pub fn run() -> u8 { part::one() } }\nfn unused() {}")
        .write("src/main.rs", "fn main() { app::conv::run(); }")
        .write("part/Cargo.toml", package("part"))
        .write("part/build.rs", BUILD_SCRIPT)
        .write("part/probe.rs", "#![feature(never_type)]")
        .write("part/src/lib.rs", "pub fn one() -> u8 { 1 }");
    project
}

#[test]
fn each_target_of_each_package_is_measured_each_time() {
    let project = workspace();
    for _ in 0..2 {
        project.write("m.jsonl", "").shell(&format!("{CARGO} -- build")).exits(0).says(&["never used"]);
        let found = project.measurements("m.jsonl");
        let topics: Vec<_> = found.keys().filter_map(|metric| metric.strip_suffix("//maxrss")).collect();
        let targets = ["app/bin/app", "app/build-script", "app/lib", "part/build-script", "part/lib"];
        assert_eq!(topics[1..], targets.map(|target| format!("build/crate/{target}")));
        assert!(
            found["build/crate/app/lib//bytes .rlib"] > 0.0
                && found["build/crate/app/bin/app//bytes executable"] > 0.0
        );
        assert!(!found.keys().any(|metric| metric.contains("/phase/") || metric.contains(".ll")));
    }
    assert!(!project.root.join("target/debug").exists());
}

#[test]
fn phases_and_ir_are_recorded_and_leave_no_trace_in_the_output() {
    let project = workspace();
    project.script("outer", r#"exec "$@""#);
    let line =
        format!("export RUSTC_WORKSPACE_WRAPPER=$PWD/outer; {CARGO} --phases --ir -- build --target-dir own");
    assert!(!project.shell(&line).exits(0).stderr.contains("time:"));
    let found = project.measurements("m.jsonl");
    for metric in
        ["/bytes .ll", "/bytes .mir", "module/app::conv//bytes .ll", "phase/type_check_crate//wall-clock"]
    {
        assert!(found[&format!("build/crate/app/lib/{metric}")] > 0.0);
    }
    assert!(found.contains_key("build/settings//ir"));
    // Cargo shows a fresh crate's messages again.
    assert!(
        !project.shell(&line).exits(0).says(&["never used", "compiled nothing"]).stderr.contains("time:")
    );
}

#[test]
fn a_crate_gets_no_unstable_features_and_a_failed_build_records_nothing() {
    let project = workspace();
    project.write("src/lib.rs", "#![feature(never_type)]");
    project.shell(&format!("{CARGO} --phases -- build")).exits(101).says(&["never_type"]);
    assert_eq!(project.read("m.jsonl"), "");
}

#[test]
fn a_build_script_may_run_cargo_and_artifacts_are_found_in_the_folder_that_was_used() {
    let project = workspace();
    let nested = r#"fn main() { assert!(std::process::Command::new(env!("CARGO")).arg("build").current_dir("inner").status().unwrap().success()) }"#;
    project
        .write("build.rs", nested)
        .write("inner/Cargo.toml", "[package]\nname = 'inner'\n[workspace]")
        .write("inner/src/lib.rs", "");
    project.write("bench/bench.toml", "[[bench]]\nname = 'b'\ncargo = 'build'\nartifacts = 'target/debug/libapp.rlib'\nwarmup = 0\nrepeats = 1");
    project
        .shell("unset CARGO_TARGET_DIR; $OPSHEET bench; $OPSHEET bench export")
        .exits(0)
        .prints(&["b//bytes .rlib", "b/crate/inner/lib//task-clock"]);
}

#[test]
fn a_static_counts_for_its_module_and_a_crate_that_reads_the_bootstrap_variable_stays_fresh() {
    let project = workspace();
    let source = "pub mod tables { pub static LUT: &[u8] = &[7; 50000]; pub const ON: Option<&str> = option_env!(\"RUSTC_BOOTSTRAP\"); }";
    project.write("src/lib.rs", source);
    let line = format!("{CARGO} --ir --phases --symbols -- build --lib --target-dir own");
    project.shell(&line).exits(0);

    let found = project.measurements("m.jsonl");
    for metric in
        ["module/app::tables//bytes .ll", "@function/app::tables::LUT//bytes .ll", "@section/.rodata//bytes"]
    {
        assert!(found[&format!("build/crate/app/lib/{metric}")] >= 50_000.0, "{metric}");
    }
    assert!(!found.keys().any(|metric| metric.contains("part/lib/@symbol")));
    project.shell(&line).exits(0).says(&["compiled nothing"]);
}

#[test]
#[ignore = "it needs valgrind"]
fn cachegrind_counts_each_crate_and_takes_no_times() {
    let project = Project::empty();
    project.write("Cargo.toml", "[package]\nname = 'k'\n[workspace]").write("src/lib.rs", "");
    project.shell(&format!("{CARGO} --cachegrind -- check")).exits(0);

    let found = project.measurements("m.jsonl");
    assert!(
        found["build/crate/k/lib//instructions"] > 1e6
            && found["build//instructions"] >= found["build/crate/k/lib//instructions"]
    );
    assert!(found.keys().all(|metric| metric.ends_with("//instructions") || metric.contains("//bytes")));
}
