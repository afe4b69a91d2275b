//! The registry, its lock file and its table, with local data.

use std::fs;

use opsheet_datasets::registry::Registry;

use super::{CONFIG, rows, tokenizer, with_model};
use crate::{Project, has_all};

const FILE: &str = "datasets/datasets.toml";
const PAGE: &str = "docs/datasets.md";
const REGISTRY: &str = "tokenizer = '../model'
[[dataset]]
name = 'a|b'
path = 'a/*.jsonl'
tags = ['x', '<y>']
[[dataset]]
name = 'other'
path = 'other.jsonl'
";

fn measured() -> Project {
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
        project.run(command).exits(0).says(&["`a|b` isn't on this machine", "`other` isn't on this machine"]);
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
        ("[[dataset]]\nhf = '../up'", "is no hub id"),
        ("[[dataset]]\nname = 'other'\nhf = 'a/b'", "`other` stands twice"),
        ("columns.respons = 'a'", "did you mean `response`"),
    ];
    for (more, error) in cases {
        project.write(FILE, format!("{REGISTRY}{more}")).refuses("docs", &[error]);
    }
    project.write(FILE, REGISTRY).refuses("datasets update othr", &["did you mean `other`"]);
    project.write("datasets/datasets.lock", "version = 2").refuses("docs", &["upgrade opsheet"]);
    project.write("datasets/datasets.lock", "<<<<<<< HEAD").refuses("docs", &["datasets.lock:1: "]);
}

#[test]
fn datasets_may_be_declared_in_rust() {
    let project = measured();
    let source = r#"
        const BASE: Meta = Meta { hf_id: None, tags: &["base"], loader: load };
        const ORG: &str = "org/one";
        pub static ALL: &[Meta] = &[Meta { hf_id: Some(ORG), huge: true, ..BASE }];
        fn register(all: &mut Vec<Meta>) {
            all.push(Meta { path: "other.jsonl".into(), columns: vec![("text", "text")], ..Default::default() });
        }
        #[cfg(test)] const FAKE: Meta = Meta { hf_id: Some("no/no") };"#;
    let registry = "tokenizer = '../model'\n[[rust]]\nroot = '../lib.rs'\nstruct = 'Meta'\nfields = { hf_id = 'hf', loader = '' }";
    project.write(FILE, registry).write("lib.rs", source).run("docs").exits(0).says(&["2 datasets"]);
    has_all(&project.read(PAGE), &["| huge dataset | base | [org/one]", "| other.jsonl | - | 1 |"]);
    project
        .write("lib.rs", source.replace("Some(ORG)", "lookup(1)"))
        .refuses("docs", &["lib.rs:4: `lookup(1)` isn't known"]);
    project.write("lib.rs", source.replace("\"org/one\"", "ORG")).refuses("docs", &["lib.rs:3: ", "limit"]);
    project
        .write("lib.rs", source.replace("huge", "hug"))
        .refuses("docs", &["lib.rs:4: ", "did you mean `huge`"]);
}

/// A project whose datasets are the `Meta` literals of `source`.
fn declaring(source: &str) -> Project {
    let project = Project::empty();
    project
        .write(FILE, "tokenizer = 'o/m'\n[[rust]]\nroot = 'lib.rs'\nstruct = 'Meta'\nfields = { type = '' }");
    project.write(
        "datasets/lib.rs",
        format!("struct Meta {{}} const A: Meta = Meta {{ hf: \"o/a\" }};\n{source}"),
    );
    project
}

#[test]
fn every_literal_in_rust_is_read_and_no_pattern() {
    let cases = [
        (r#"impl Meta { const ID: &str = "o/b"; const B: Self = Self { hf: Self::ID }; }"#, "o/b"),
        (r#"impl Meta { fn all() -> Vec<Self> { vec![Self { hf: "o/b", r#type: kind() }] } }"#, "o/b"),
        (r#"struct Other {} impl Other { const B: Self = Self { hf: "o/b" }; }"#, ""),
        ("impl Meta { fn new(hf: &str) -> Self { Self { hf } } } fn f(id: &str) { Meta::new(id); }", ""),
        (r#"const ID: &str = "o/outer"; fn f() { const ID: &str = "o/b"; add(Meta { hf: ID }); }"#, "o/b"),
        (
            r#"macro_rules! hub { ($id:expr) => { Meta { hf: $id } } } fn f() { vec![hub!("o/b"), hub!("o/c")]; }"#,
            "o/b, o/c",
        ),
        (r#"macro_rules! both { ($m:expr) => { ($m, $m) } } fn f() { both!(Meta { hf: "o/b" }); }"#, "o/b"),
        (r#"fn f() { assert!(add(Meta { hf: "o/b" }) == 1); }"#, "o/b"),
        (r#"fn f() { matches!(m, Meta { hf: "o/b", .. }); if let Some(Meta { hf }) = m {} }"#, ""),
        (r"fn f() { match m { (Meta { hf }, 1) => {} } all.map(|Meta { hf }: Meta| hf); }", ""),
        (
            r#"impl Default for Meta { fn default() -> Self { Self { splits: ["dev"] } } }
            fn f() { Meta { hf: "o/b", ..Default::default() }; Meta { hf: "o/c", ..Meta::default() }; }"#,
            "o/b dev, o/c dev",
        ),
        (r#"const B: Meta = Meta { hf: "o/b", columns: &[("query", "q"), ("query", "ask")] };"#, "o/b q ask"),
    ];
    for (source, expected) in cases {
        let project = declaring(source);
        let registry =
            Registry::read(&project.root.join(FILE)).unwrap_or_else(|error| panic!("{source}: {error}"));
        let shown = registry.datasets[1..].iter().map(|dataset| {
            let columns = dataset.columns.values().flat_map(|names| names.iter());
            let words = dataset.hf.iter().chain(&*dataset.splits).chain(columns);
            words.map(String::as_str).collect::<Vec<_>>().join(" ")
        });
        assert_eq!(shown.collect::<Vec<_>>().join(", "), expected, "{source}");
    }
}

#[test]
fn a_dataset_in_rust_that_cannot_be_read_is_not_left_out() {
    let constructor = "impl Meta { fn new(hf: &str) -> Self { Self { hf } } }";
    let cases = [
        (r#"const B: Meta = Meta { hf: None, ms_id: "o/b" };"#, "unknown key `ms_id`"),
        (r#"fn f() { add(Meta::new("o/b")); }"#, r#"`Meta::new("o/b")` isn't known"#),
        (r#"fn f() { Meta { huge: true, ..Meta::new("o/b") }; }"#, r#"`Meta::new("o/b")` isn't known"#),
        ("macro_rules! again { () => { again!() } } fn f() { again!() }", "macro calls nest deeper"),
    ];
    for (source, error) in cases {
        declaring(&format!("{constructor} {source}")).refuses("docs", &[&format!("lib.rs:2: {error}")]);
    }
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
