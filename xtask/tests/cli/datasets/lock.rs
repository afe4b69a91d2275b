//! The registry, its lock file and its table, with local data.

use std::fs;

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
| [Z/z](https://modelscope.cn/datasets/Z/z) | p<br>q | - | huge dataset | - | [zz/z](https://huggingface.co/datasets/zz/z) |
| a\|b | - | 2 | 3.0±1.0, min=2, max=4 | x, &lt;y> | - |
| - | - | - | - | - | [m/m](https://huggingface.co/datasets/m/m) |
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
    project.write("datasets/datasets.lock", "version = 2").refuses("docs", &["upgrade opsheet"]);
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
