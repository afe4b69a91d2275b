//! `api python`, on small packages in the project's folder.

use serde_json::json;

use crate::Project;

fn package(files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    project.write("pkg/__init__.py", "");
    for (name, text) in files {
        project.write(&format!("pkg/{name}.py"), text);
    }
    project
}

impl Project {
    fn python(&self, flags: &str) -> crate::Run {
        self.run(&format!("api python pkg {flags}"))
    }
}

#[test]
fn names_are_saved_and_compared_whatever_the_import_prints() {
    let noise = "import os as _os, sys as _sys\nprint('[')\n_os.write(1, b'\\xff')\n_os.close(2)\nassert len(_sys.argv) == 1\n";
    let project = package(&[("__init__", &format!("{noise}kept = gone = 1"))]);
    assert_eq!(project.python("--prev-version").exits(0).says(&["saved 1 module of pkg"]).stdout, "");
    let names: Vec<String> = serde_json::from_str(&project.read("prev_data_.json")).unwrap();
    assert!(names.ends_with(&["gone".into(), "kept".into()]), "{names:?}");
    project
        .write("pkg/__init__.py", format!("{noise}kept = b = a = _inner = 1"))
        .python("--new-version")
        .exits(0);
    assert_eq!(
        project.python("--compare").exits(0).stdout,
        "pkg\n  - gone\n  + a\n  + b\n\n2 added, 1 removed in 1 module.\n"
    );
    project.python("--compare --show-all").exits(0).prints(&["+ _inner"]);
    assert_eq!(
        project.python("--compare --json").json()["removed"],
        json!([{"module": "pkg", "name": "gone", "path": "pkg.gone"}])
    );
    project.python("--compare --deny removed").exits(1).says(&["denied: 1 removed item"]);
    project.python("--compare --deny changed").exits(2).says(&["invalid value 'changed'"]);
    assert!(!project.root.join("pkg/__pycache__").exists());
}

#[test]
fn the_package_is_imported_once() {
    let project = package(&[
        ("__init__", "open('log', 'a').write('x')"),
        ("a", ""),
        ("b/__init__", ""),
        ("b/c", ""),
        ("_d", ""),
        ("tests/__init__", ""),
    ]);
    assert_eq!(
        project.python("--prev-version --all-submod --json").json()["saved"],
        json!(["pkg", "pkg.a", "pkg.b", "pkg.b.c"])
    );
    assert_eq!(project.read("log"), "x");
    // Discovery doesn't add to the package's own names.
    assert!(!project.read("prev_data_.json").contains("\"a\""));
    assert_eq!(
        package(&[("b/__init__", ""), ("b/c", "")])
            .python("--prev-version --all-submod --depth 1 --json")
            .json()["saved"],
        json!(["pkg", "pkg.b"])
    );
}

#[test]
fn a_submodule_that_vanished_or_fails_is_a_finding() {
    let project = package(&[
        ("gone", ""),
        ("breaks", ""),
        ("exits", ""),
        ("crashes", ""),
        ("never", "import nothing_here"),
        ("works", "old = 1"),
    ]);
    project
        .python("--prev-version --all-submod")
        .exits(1)
        .prints(&["pkg.never fails to import: ModuleNotFoundError"]);
    project.python("--new-version --all-submod").exits(1);
    std::fs::remove_file(project.root.join("pkg/gone.py")).unwrap();
    project
        .write("pkg/breaks.py", "raise ValueError('\\x1b[2J')")
        .write("pkg/exits.py", "raise SystemExit(0)");
    project
        .write("pkg/crashes.py", "import os\nos._exit(0)")
        .write("pkg/works.py", "")
        .write("pkg/fresh.py", "");
    project.python("--new-version --all-submod").exits(1).prints(&["pkg.gone isn't there"]);
    project.python("--compare --all-submod").exits(1).prints(&[
        "pkg\n  - gone\n  + fresh\n\npkg.works\n  - old\n",
        "note: pkg.never fails to import in both versions",
        "finding: pkg.breaks fails to import: ValueError: \\u{1b}[2J",
        "finding: pkg.crashes fails to import: the interpreter ended",
        "finding: pkg.exits fails to import: SystemExit",
        "finding: pkg.gone has vanished",
    ]);
    project.python("--compare --submod gone").exits(1).prints(&["has vanished"]);
}

#[test]
fn a_configured_list_replaces_discovery() {
    let project = package(&[("__init__", "class Tensor: add = 1"), ("a", ""), ("b", "")]);
    project.write("opsheet.toml", "[python.pkg]\nsubmodules = ['a', 'Tensor']");
    assert_eq!(
        project.python("--prev-version --all-submod --json").json()["saved"],
        json!(["pkg", "pkg.Tensor", "pkg.a"])
    );
    assert!(project.read("prev_data_Tensor.json").contains("\"add\""));
}

#[test]
fn the_release_scripts_files_are_read() {
    let project = Project::empty();
    project
        .write("prev_data_nn.functional.json", r#"["relu", "old"]"#)
        .write("new_data_nn.functional.json", "\u{feff}[\"relu\"]\r\n");
    project.python("--compare --submod nn.functional").exits(0).prints(&["pkg.nn.functional\n  - old\n"]);
}

#[test]
fn bad_input_is_named() {
    let project = package(&[("__init__", "1 / 0")]);
    project.refuses("api python pkg --prev-version", &["can't import `pkg`: ZeroDivisionError"]);
    project.refuses("api python absent --new-version", &["can't import `absent`: it isn't installed"]);
    project.refuses("api python pkg --prev-version --python ./none", &["can't run `./none`"]);
    project.refuses("api python pkg --prev-version --submod ../x", &["isn't the name of a Python module"]);
    project.refuses("api python pkg --prev-version --compare", &["cannot be used with"]);
    project
        .refuses("api python pkg --compare", &["prev_data_.json: the snapshot is missing", "--prev-version"]);
    project
        .write("prev_data_.json", "[]")
        .refuses("api python pkg --compare", &["new_data_.json: the snapshot is missing"]);
    project
        .write("new_data_.json", "[\n1]")
        .refuses("api python pkg --compare", &["new_data_.json:2: this isn't a JSON array of names"]);
    project.refuses("api python json --new-version", &["new_data_.json: opsheet didn't write this file"]);
    project.run("api python json --new-version --force").exits(0);
    project.refuses("api python pkg --compare", &["the snapshots here are of `json`"]);
}

#[test]
fn text_that_isnt_unicode_loses_no_submodule() {
    package(&[("odd", "globals()['\\ud800'] = 1"), ("fails", "raise OSError('a\\udcff')")])
        .python("--prev-version --all-submod")
        .exits(1)
        .prints(&["pkg.fails fails to import: OSError: a?"])
        .says(&["saved 2 modules"]);
}

#[test]
fn what_discovery_leaves_out_hasnt_vanished() {
    let project = package(&[("tests", "")]);
    project.python("--prev-version --submod tests").exits(0);
    project.python("--new-version --all-submod").exits(0);
    std::fs::remove_file(project.root.join("new_data_tests.json")).unwrap();
    project.refuses("api python pkg --compare --submod tests", &["the snapshot is missing"]);
}

#[test]
fn a_failed_save_leaves_nothing_to_compare() {
    let project = package(&[("a", "")]);
    project.python("--prev-version --all-submod").exits(0);
    project.python("--new-version --all-submod").exits(0);
    project.write("pkg/__init__.py", "1 / 0").python("--new-version --all-submod").exits(2);
    project.refuses("api python pkg --compare", &["new_data_.json: the snapshot is stale"]);
    project.write("pkg/__init__.py", "").python("--new-version").exits(0);
    project.refuses("api python pkg --compare --all-submod", &["new_data_a.json: the snapshot is stale"]);
    project.python("--new-version --all-submod").exits(0);
    project.python("--compare --all-submod").exits(0);
}

#[test]
fn a_folder_of_modules_needs_no_init() {
    let project = package(&[("a/b/c", "")]);
    project.write("pkg/data/table.csv", "");
    assert_eq!(
        project.python("--prev-version --all-submod --json").json()["saved"],
        json!(["pkg", "pkg.a", "pkg.a.b", "pkg.a.b.c"])
    );
}

#[test]
fn saving_one_submodule_keeps_what_discovery_found() {
    let project = package(&[("a", "")]);
    project.python("--prev-version --all-submod").exits(0);
    project.python("--prev-version --submod a").exits(0);
    project.write("pkg/b.py", "").python("--new-version --all-submod").exits(0);
    project.python("--compare --all-submod").exits(0).prints(&["+ b"]);
    project.python("--prev-version --submod pkg.a").exits(1).says(&["`a`, not `pkg.a`"]);
    project.python("--compare --submod pkg.a").says(&["`a`, not `pkg.a`"]);
}

#[test]
fn a_record_of_an_unknown_format_is_not_taken_for_a_damaged_one() {
    for version in [0, 2] {
        package(&[]).write("prev_data.json", json!({ "version": version }).to_string()).refuses(
            "api python pkg --prev-version",
            &[&format!("prev_data.json: format version {version} is unknown"), "upgrade opsheet"],
        );
    }
}

#[test]
fn lazy_names_count_and_mere_imports_do_not() {
    let source =
        "import os\nfrom typing import Any, List\nfrom json import loads as loads\nfrom .core import run
__all__ = ['List', 'lazy']\ndef __getattr__(name): raise AttributeError(name)";
    let project = package(&[("__init__", source), ("core", "def run(): ...")]);
    project.python("--prev-version").exits(0);
    let mut names: Vec<String> = serde_json::from_str(&project.read("prev_data_.json")).unwrap();
    names.retain(|name| !name.starts_with('_'));
    assert_eq!(names, ["List", "core", "lazy", "loads", "run"]);
}
