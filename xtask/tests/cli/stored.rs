//! What users stored with each format version still gives the same facts. A fixture is never edited.

use std::path::Path;

use crate::{Project, files};

#[test]
fn a_project_of_version_1_gives_the_same_rows_and_keeps_its_figures() {
    let project = version_1();
    let lock_file = || project.read("datasets/datasets.lock");
    let rows = || {
        let text = project.read("docs/ops.csv");
        let records = csv::Reader::from_reader(text.as_bytes()).into_records();
        // Later releases add columns after these.
        let first_columns =
            |record: csv::StringRecord| record.iter().take(11).map(str::to_owned).collect::<Vec<_>>();
        records.map(Result::unwrap).map(first_columns).collect::<Vec<_>>()
    };
    let before = (lock_file(), rows());

    project.run("docs").exits(0);
    assert_eq!((lock_file(), rows()), before);
    project.run("docs --check").exits(0).says(&["5 files up to date"]);
}

#[test]
fn a_lock_file_of_version_1_with_mixed_line_ends_keeps_its_figures_as_stale_and_is_migrated() {
    let project = stored("v1-line-ends");
    let table = project.read("docs/datasets.md");
    project.run("docs").exits(0).says(&["older rules counted 1", "wrote datasets/datasets.lock"]);
    project.write("datasets/rows.jsonl", project.read("datasets/rows.jsonl").replace("\r\n", "\n"));
    project.run("docs --check").exits(0);
    let marked = project.read("docs/datasets.md");
    assert_ne!(marked, table);
    assert_eq!(marked.replace(" (stale)", ""), table);
}

#[test]
fn a_lock_file_of_version_2_is_fresh() {
    let project = stored("v2-lock");
    project
        .run("datasets")
        .exits(0)
        .prints(&["| 3 | 1.0±0.0, min=1, max=1 (sample of 2, without media) |", "(carried over)"]);
    assert_eq!(project.run("datasets").stderr, "");
}

#[cfg(feature = "full")]
#[test]
fn shards_of_version_1_are_merged() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/v1/shards");
    let report = crate::Run::of(Project::empty().command("datasets merge --json").arg(folder)).json();
    assert_eq!([&report["rows"], &report["skipped"], &report["tokens"]["total"]], [2, 1, 5]);
}

#[cfg(feature = "full")]
#[test]
fn benchmarks_and_runs_of_version_1_are_read_whole() {
    let project = version_1();
    project.run("bench --list").exits(0).prints(&["copy\ncrates\nreport\n"]);
    let run = project
        .run("bench compare")
        .exits(1)
        .prints(&["+100.0%  4 B  8 B       exact  copy//bytes .o", "among 5 metrics"]);
    assert_eq!(run.stderr, "");
    project.run("bench report").exits(0);
    crate::has_all(
        &project.read("bench/runs/report.html"),
        &["Add the input", "copier 1.0", "AMD EPYC, 2 cores, 24 GiB"],
    );
}

#[cfg(feature = "full")]
#[test]
fn api_snapshots_of_version_2_keep_their_facts() {
    let project = stored("v2-api");
    let compare = |snapshot: &str| project.run(&format!("api diff {snapshot} --deny added,removed,changed"));
    for snapshot in ["api.txt", "api.json"] {
        compare(snapshot).exits(0);
    }
    project.write("src/lib.rs", project.read("src/lib.rs").replace("Arc<", "Rc<").replace("A, B", "B, A"));
    for snapshot in ["api.txt", "api.json"] {
        compare(snapshot).exits(1).prints(&["is no longer `Send`, `Sync`", "has other discriminants"]);
    }
    project.run("api diff python.txt python").exits(0).prints(&["the same"]);
}

#[test]
fn api_snapshots_of_version_1_are_read_whole() {
    let project = stored("v1-api");
    for snapshot in ["api.txt", "api.json"] {
        project
            .run(&format!("api diff {snapshot} --deny added,removed,changed"))
            .exits(0)
            .prints(&["the same"]);
    }
    let report = project.run("api python subject --compare --all-submod").exits(1);
    report.prints(&[
        "  - gone\n  - old\n  + new\n",
        "subject.broken fails to import: ImportError: no",
        "subject.gone has vanished",
    ]);
}

#[cfg(feature = "full")]
#[test]
fn a_python_project_of_version_1_keeps_its_rows_and_its_site() {
    let project = stored("v1-python");
    project.run("docs").exits(0).says(&["4 operators"]);
    crate::has_all(
        &project.read("docs/op_matrix.md"),
        &["| `FusedPad` | 11+ | only zeros are supported |", "| `Relu` | | |", "it has 3 of 5"],
    );
    project.run("bench --list").exits(0).prints(&["nothing"]);
    project.run("site").exits(0);
    crate::has_all(
        &project.read("public/operators-operator-matrix.html"),
        &[">Stored<", "example.com/p/__init__.py#L15"],
    );
}

fn version_1() -> Project {
    stored("v1")
}

fn stored(folder: &str) -> Project {
    let project = Project::empty();
    for (name, content) in files(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(folder)) {
        project.write(name.to_str().unwrap(), content);
    }
    project
}
