//! The registry, its lock file and its table, with local data.

use std::fs;

use serde_json::json;

use super::{CONFIG, rows, tokenizer, with_model};
use crate::{Project, has_all};

pub(super) const FILE: &str = "datasets/datasets.toml";
pub(super) const PAGE: &str = "docs/datasets.md";
const REGISTRY: &str = "tokenizer = '../model'
[[dataset]]
name = 'a|b'
path = 'a/*.jsonl'
tags = ['x', '<y>']
[[dataset]]
name = 'other'
path = 'other.jsonl'
";

pub(super) fn measured() -> Project {
    let project = with_model();
    project
        .write(FILE, REGISTRY)
        .write("datasets/a/1.jsonl", rows(&["aa", "bbbb"]))
        .write("datasets/other.jsonl", rows(&["c"]));
    project.run("docs --check").exits(1).says(&["`a|b` has no figure"]);
    project.run("docs").exits(0).says(&["2 datasets"]);
    project
}

#[test]
fn the_table_has_six_columns_and_is_sorted_by_id() {
    let project = measured();
    let hubs = "[[dataset]]\nmodelscope = 'Z/z'\nhf = 'zz/z'\nsubsets = ['p', { name = 'q', subset = 'r' }]\nhuge = true\n[[dataset]]\nhf = 'm/m'";
    project.write(FILE, format!("{REGISTRY}{hubs}")).run("docs").exits(0).says(&["no figure yet for 1 of"]);
    let table = r"
| Dataset ID | Subset Name | Dataset Size | Statistic (token) | Tags | HF Dataset ID |
| --- | --- | --- | --- | --- | --- |
| [Z/z](https://modelscope.cn/datasets/Z/z) | p<br>q | huge dataset | - | - | [zz/z](https://huggingface.co/datasets/zz/z) |
| a\|b | - | 2 | 3.0±1.0, min=2, max=4 | x, &lt;y> | - |
| - | default | - | - | - | [m/m](https://huggingface.co/datasets/m/m) |
| other | - | 1 | 1.0±0.0, min=1, max=1 | - | - |
";
    assert!(project.read(PAGE).ends_with(table), "{}", project.read(PAGE));
    project.write(FILE, format!("table = {{ percentiles = true, histogram = true }}\n{REGISTRY}"));
    project.run("datasets").exits(0).prints(&["max=4 | p50=2, p90=4, p99=4 | 2 ██ 7 | x"]);
}

#[test]
fn the_table_is_spliced_into_several_pages() {
    let project = measured();
    let page = "上文\n<!-- opsheet:begin data -->\n<!-- opsheet:end data -->\n下文\n";
    project.write(
        "opsheet.toml",
        "datasets.outputs = [{ path = 'en.md', marker = 'data' }, { path = 'zh.md', marker = 'data' }]",
    );
    project.write("en.md", page).write("zh.md", page).run("docs").exits(0);
    has_all(&project.read("zh.md"), &["上文\n", "| other |", "-->\n下文\n"]);
    assert_eq!(project.read("en.md"), project.read("zh.md"));
}

#[test]
fn the_check_names_the_input_that_changed() {
    let changes = [
        ("datasets/a/1.jsonl", rows(&["aaa", "bbb"]), "data"),
        ("datasets/a/2.jsonl", rows(&["a"]), "data"),
        (FILE, REGISTRY.replace("tags", "columns.text = 'text'\ntags"), "subsets, splits or columns"),
        (FILE, REGISTRY.replace('*', "1"), "source"),
        ("model/tokenizer.json", tokenizer() + " ", "tokenizer"),
        ("model/tokenizer_config.json", CONFIG.replace("}}", "}}!"), "chat template"),
    ];
    for (file, content, input) in changes {
        let project = measured();
        project
            .write(file, content)
            .run("docs --check")
            .exits(1)
            .says(&[&format!("`a|b`, whose {input} changed")]);
        project.run("docs").exits(0).says(&["measured a|b"]);
        project.run("docs --check").exits(0);
    }
}

#[test]
fn the_check_needs_neither_the_data_nor_the_tokenizer() {
    let project = measured();
    project
        .write("datasets/a/1.jsonl", rows(&["aa", "bbbb"]).replace('\n', "\r\n"))
        .run("docs --check")
        .exits(0);
    project.write("datasets/other.jsonl", "version https://git-lfs.github.com/spec/v1\n");
    for folder in ["model", "datasets/a"] {
        fs::remove_dir_all(project.root.join(folder)).unwrap();
    }
    for command in ["docs", "docs --check"] {
        project
            .run(command)
            .exits(0)
            .says(&["figure of `a|b` is kept unchecked", "`other.jsonl` isn't on this machine"]);
    }
    has_all(&project.read(PAGE), &["3.0±1.0"]);
}

#[test]
fn an_edit_inside_a_large_file_is_found_though_its_size_and_time_stay() {
    let project = measured();
    let write = |middle: &str| {
        let text = "x".repeat(600_000);
        project.write("datasets/other.jsonl", rows(&[&text, middle, &text]));
        let file = fs::File::options().append(true).open(project.root.join("datasets/other.jsonl")).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
    };
    write("a");
    project.run("docs").exits(0);
    assert_eq!(fs::read_dir(project.around.path().join("cache/opsheet/digests")).unwrap().count(), 1);
    write("b");
    project.run("docs --check").exits(i32::from(cfg!(unix)));
}

#[test]
fn a_failing_dataset_keeps_its_row_and_stops_no_other() {
    for command in ["docs", "datasets update"] {
        let project = measured();
        project.write("datasets/a/1.jsonl", "[{").write("datasets/other.jsonl", rows(&["ccccc"]));
        project
            .run(command)
            .exits(2)
            .says(&["the dataset `a|b`: datasets/a/1.jsonl:1: ", "1 dataset failed"]);
        has_all(&project.read(PAGE), &["3.0±1.0", "5.0±0.0"]);
        project.run("docs --check").exits(1);
    }
}

#[test]
fn a_renamed_dataset_keeps_its_figure() {
    let project = measured();
    fs::remove_file(project.root.join("datasets/other.jsonl")).unwrap();
    project.write(FILE, REGISTRY.replace("'other'", "'renamed'")).run("docs").exits(0);
    has_all(&project.read(PAGE), &["| renamed | - | 1 |"]);
}

#[test]
fn mistakes_name_their_place() {
    let project = measured();
    let cases = [
        ("[[dataset]]\npth = 'a'", "datasets.toml:10: unknown key `pth`"),
        ("[[dataset]]\ntags = 'a'", "datasets.toml:9: a dataset needs"),
        ("[[dataset]]\nhf = '../up'", "isn't a hub id"),
        ("[[dataset]]\nname = 'other'\nhf = 'a/b'", "`other` appears twice"),
        ("columns.respons = 'a'", "did you mean `response`"),
    ];
    for (more, error) in cases {
        project.write(FILE, format!("{REGISTRY}{more}")).refuses("docs", &[error]);
    }
    project.write(FILE, REGISTRY).refuses("datasets update othr", &["did you mean `other`"]);
    project.write("datasets/datasets.lock", "version = 3").refuses("docs", &["upgrade opsheet"]);
    project
        .write("datasets/datasets.lock", "<<<<<<< HEAD")
        .refuses("docs", &["datasets.lock:1: a merge conflict"]);
}

#[cfg(unix)]
#[test]
fn a_folder_with_two_names_is_found_by_either_and_counted_once() {
    for path in ["x*/*.jsonl", "late*/*.jsonl", "*/*.jsonl", "**/latest/*.jsonl", "."] {
        let project = with_model();
        project.write("datasets/d/x1/a.jsonl", rows(&["a"])).write("datasets/d/x2/a.jsonl", rows(&["bbb"]));
        for (target, link) in
            [("x1", "latest"), ("x2", "later"), ("../x2", "x1/latest"), ("../x1", "x2/back")]
        {
            std::os::unix::fs::symlink(target, project.root.join("datasets/d").join(link)).unwrap();
        }
        project.write(FILE, format!("tokenizer = '../model'\n[[dataset]]\npath = 'd/{path}'"));
        project.run("docs").exits(0);
        has_all(&project.read(PAGE), &["| 2 | 2.0±1.0"]);
    }
}

#[test]
fn a_mistake_in_the_outputs_shows_before_any_measuring() {
    let project = measured();
    project.write("datasets/other.jsonl", rows(&["cc"])).write("a.md", "no markers");
    project.write("opsheet.toml", "datasets.outputs = { path = 'a.md', marker = 'data' }");
    assert!(!project.run("docs").exits(2).says(&["a.md"]).stderr.contains("measured"));
    project.write("opsheet.toml", "datasets.outputs = []");
    project.refuses("docs", &["opsheet.toml: a `[[datasets]]` entry has an empty list of `outputs`"]);
}

/// A project with one dataset, `d`.
fn with_dataset(keys: &str, file: &str, content: impl AsRef<[u8]>) -> Project {
    let project = with_model();
    project.write(FILE, format!("tokenizer = '../model'\n[[dataset]]\nname = 'd'\npath = 'data'\n{keys}"));
    project.write(&format!("datasets/data/{file}"), content);
    project
}

#[test]
fn the_page_marks_what_a_figure_leaves_out() {
    let good = rows(&["a", "b", "c"]);
    for (keys, content, expected) in [
        ("", format!("{good}{{\"text"), "| 3 (1 skipped) | 1.0±0.0, min=1, max=1 |"),
        ("sample = 2", good.clone(), "| 3 | 1.0±0.0, min=1, max=1 (sample of 2) |"),
        (
            "",
            r#"{"text": "a", "image": "a.png"}"#.to_owned(),
            "| 1 | 1.0±0.0, min=1, max=1 (without media) |",
        ),
    ] {
        let project = with_dataset(keys, "a.jsonl", content);
        project.run("docs").exits(0);
        has_all(&project.read(PAGE), &[expected]);
        project.run("docs --check").exits(0);
    }
}

#[test]
fn a_dataset_fails_past_a_share_of_skipped_rows() {
    let project = with_dataset("", "a.jsonl", rows(&["a"]) + "{\"text");
    project.run("docs").exits(2).says(&["1 of its 2 rows are skipped, which is more than 25%"]);
    project.write(FILE, format!("max_skipped_percent = 50\n{}", project.read(FILE))).run("docs").exits(0);
}

#[test]
fn a_file_in_another_encoding_needs_its_name() {
    with_dataset("", "a.csv", b"text\ncaf\xe9").run("docs").exits(2).says(&["a.csv:2", "`encoding`"]);
    with_dataset("encoding = 'windows-1252'", "a.csv", b"text\ncaf\xe9")
        .run("docs")
        .exits(0)
        .says(&["1 counted"]);
}

#[test]
fn a_file_that_is_renamed_to_another_format_is_measured_again() {
    let project = with_dataset("", "a.txt", "Text\na\n");
    project.run("docs").exits(0).says(&["2 counted"]);
    let rename = |from: &str, to: &str| {
        fs::rename(
            project.root.join("datasets/data").join(from),
            project.root.join("datasets/data").join(to),
        )
        .unwrap();
    };

    rename("a.txt", "b.txt");
    project.run("docs --check").exits(0);
    rename("b.txt", "b.csv");
    project.run("docs").exits(0).says(&["1 counted"]);
}

#[test]
fn an_update_waits_for_another() {
    use std::io::BufRead;

    let project = with_dataset("", "a.txt", "a");
    let other = fs::File::open(project.root.join(FILE)).unwrap();
    other.lock().unwrap();
    let mut child = project.command("datasets update").stderr(std::process::Stdio::piped()).spawn().unwrap();
    let mut lines = std::io::BufReader::new(child.stderr.take().unwrap()).lines();

    has_all(&lines.next().unwrap().unwrap(), &["waiting for another run"]);
    assert!(!project.root.join(PAGE).exists());
    drop(other);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_figure_without_the_tools_of_its_rows_is_marked() {
    let project = with_model();
    let row = json!({"messages": [{"role": "user", "content": "a"}], "tools": [{"name": "look_up"}]});
    project.write(FILE, "tokenizer = '../model'\n[[dataset]]\npath = 'rows.jsonl'");
    project.write("datasets/rows.jsonl", row.to_string()).run("docs").exits(0);
    has_all(&project.read(PAGE), &["(without what the template drops)"]);
}

#[test]
fn a_figure_of_older_rules_is_marked_until_an_update_measures_it() {
    const LOCK: &str = "datasets/datasets.lock";
    let project = with_model();
    project.write(FILE, "tokenizer = '../model'\n[[dataset]]\npath = 'rows.jsonl'");
    project.write("datasets/rows.jsonl", r#"{"text": "abc"}"#).run("docs").exits(0);

    project.write(LOCK, project.read(LOCK).replace("rules = 2\n", "")).run("docs").exits(0);
    has_all(&project.read(PAGE), &["max=3 (stale) |"]);
    project.run("datasets update").exits(0).says(&["measured rows.jsonl"]);
    has_all(&project.read(PAGE), &["max=3 |"]);
}

#[test]
fn a_page_keeps_the_figure_of_a_dataset_that_fails_and_has_no_entry() {
    let project = measured();
    let page = project.read(PAGE);
    project.write("datasets/other.jsonl", "[{\"text\": \"cut");

    for command in ["docs", "datasets update"] {
        project.write("datasets/datasets.lock", "version = 1\n");
        project.run(command).exits(2).says(&["the dataset `other`", "datasets import --figures"]);
        assert_eq!(project.read(PAGE), page);
        has_all(&project.read("datasets/datasets.lock"), &["[dataset.\"a|b\"]"]);
    }
}

#[test]
fn a_registry_names_the_array_that_holds_the_rows() {
    let project = with_model();
    let registry = "tokenizer = '../model'\n[[dataset]]\npath = 'rows.json'\n";
    project.write("datasets/rows.json", r#"{"data": [{"text": "a"}], "more": [{"text": "bbb"}]}"#);
    project.write(FILE, registry).run("docs").exits(2).says(&["both `data` and `more`"]);

    project.write(FILE, format!("{registry}field = 'data'")).run("docs").exits(0);
    project.write(FILE, format!("{registry}field = 'more'")).run("docs --check").exits(1);
    project.run("docs").exits(0);
    has_all(&project.read(PAGE), &["| 1 | 3.0±0.0"]);
}
