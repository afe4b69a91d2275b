//! `datasets import`.

use opsheet_datasets::registry::Role;
use serde_json::json;

use super::with_model;
use crate::has_all;

#[test]
fn ms_swift_entries_are_converted_and_losses_reported() {
    let project = with_model();
    let subsets = json!(["a", {"name": "b", "subset": "c", "split": ["test"], "columns": {"q": "query"}}, {"subset": "w", "is_weak_subset": true}]);
    let entries = json!([
        {"ms_dataset_id": "m/a", "hf_dataset_id": "h/a", "subsets": subsets, "tags": ["\"🔥\""], "huge_dataset": "true", "help": "text"},
        {"dataset_path": "rows.jsonl", "columns": {"q": "query", "good": "response", "bad": "rejected_response", "note": "label"}},
        {"ms_dataset_id": "m/a", "messages": {"user_role": "patient"}},
        {"tags": []},
    ]);
    project
        .write("data/info.json", entries.to_string())
        .write("data/rows.jsonl", r#"{"q": "a", "good": "bb", "bad": "no"}"#);
    let command = "datasets import data/info.json --tokenizer ../model --output datasets/datasets.toml";
    project.run(command).exits(0).says(&[
        "`note`",
        "called `m/a (3)`",
        "entry 4: it is left out",
        "3 datasets",
    ]);
    has_all(
        &project.read("datasets/datasets.toml"),
        &[
            r#"{ name = "b", subset = "c", splits = ["test"], columns = { query = "q" } }"#,
            "user_role = \"patient\"",
        ],
    );
    project.run("docs").exits(0);
    has_all(
        &project.read("docs/datasets.md"),
        &["| ../data/rows.jsonl | - | 1 | 3.0±0.0", "| a<br>b<br>w | huge dataset | - | \"🔥\" |"],
    );
    project.refuses(command, &["opsheet didn't write this file"]);
}

#[test]
fn llama_factory_entries_are_converted() {
    let project = with_model();
    let tags = json!({"role_tag": "who", "content_tag": "says", "user_tag": "p"});
    let entries = json!({
        "alpaca": {"file_name": "rows.json", "columns": {"prompt": "a", "query": "b", "response": "c"}},
        "chat": {"file_name": "rows.json", "formatting": "sharegpt", "columns": {"messages": "m"}, "tags": tags},
        "corpus": {"file_name": "rows.json", "columns": {"prompt": "c"}, "num_samples": 5},
        "pairs": {"file_name": "rows.json", "ranking": true, "columns": {"prompt": "a", "chosen": "b", "rejected": "c"}},
        "old": {"file_name": "rows.json", "ranking": true, "columns": {"prompt": "a", "response": "pair"}},
        "lines": {"file_name": "lines.txt", "columns": {"prompt": "text"}},
        "folder": {"hf_hub_url": "o/a", "folder": "python", "split": "test"},
        "script": {"script_url": "loader"},
    });
    project.write("info.json", entries.to_string()).write(
        "rows.json",
        r#"[{"a": "1", "b": "22", "c": "4444", "pair": ["55555", "no"], "m": [{"who": "p", "says": "88888888"}]}]"#,
    );
    project.write("lines.txt", "one\nthree\n");
    let run = project.run("datasets import info.json --tokenizer model --output datasets/datasets.toml");
    run.exits(0).says(&["corpus: `num_samples`", "script: it is left out"]);
    project.run("docs").exits(0);
    has_all(
        &project.read("docs/datasets.md"),
        &[
            "alpaca | - | 1 | 7.0",
            "chat | - | 1 | 8.0",
            "corpus | - | 1 | 4.0",
            "pairs | - | 1 | 3.0",
            "old | - | 1 | 6.0",
            "lines | - | 2 | 4.0",
        ],
    );
    project
        .write("info.json", r#"{"a": {"hf_hub_url": "o/a/b"}}"#)
        .refuses("datasets import info.json", &["`o/a/b` isn't a hub id"]);
    project.write("info.json", "3").refuses("datasets import info.json", &["has no dataset"]);
}

#[test]
fn the_counter_knows_every_role_of_the_registry() {
    let mapping: Vec<_> = Role::ALL.iter().map(|role| (role.key().to_owned(), "a".to_owned())).collect();
    assert_eq!(opsheet_tokens::Columns::new(&mapping).err(), None);
}

#[cfg(unix)]
#[test]
fn a_link_to_the_data_keeps_its_name() {
    let project = with_model();
    project.write("elsewhere/info.json", r#"{"a": {"file_name": "a.json"}}"#);
    std::os::unix::fs::symlink("elsewhere", project.root.join("data")).unwrap();
    project.run("datasets import data/info.json").exits(0).prints(&[r#"path = "data/a.json""#]);
}
