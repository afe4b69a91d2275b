//! Datasets that are declared in Rust.

use opsheet_datasets::registry::Registry;

use super::lock::{FILE, PAGE, measured};
use crate::{Project, has_all};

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
    has_all(&project.read(PAGE), &["| huge dataset | - | base | [org/one]", "| other.jsonl | - | 1 |"]);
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
        (r#"use self::Meta as M; const B: M = M { hf: concat!("o/", "b") };"#, "o/b"),
        ("impl Meta { fn new(hf: &str) -> Meta { Meta { hf } } }", ""),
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

#[test]
fn a_literal_that_may_be_changed_afterwards_is_refused() {
    for body in [
        r#"let mut a = Meta { hf: "o/a" }; a.hf = "o/b"; add(a)"#,
        r#"add(Meta { hf: "o/a" }.with_split("test"))"#,
    ] {
        let project = super::with_model();
        project.write(FILE, "tokenizer = '../model'\n[[rust]]\nroot = '../lib.rs'\nstruct = 'Meta'");
        project.write("lib.rs", format!("fn all() {{ {body} }}"));
        project.refuses("docs", &["lib.rs:1: this dataset may be changed after its literal"]);
    }
}
