//! `datasets measure` and `datasets merge`.

use std::fs::File;

use serde_json::json;

use super::{rows, with_model};
use crate::Run;

#[test]
fn files_folders_and_standard_input_are_measured_together() {
    let project = with_model();
    project
        .write("d/a.jsonl", rows(&["aa"]))
        .write("d/e/b.csv", "query,response\nbb,bb")
        .write("d/README.md", "no")
        .write("in", "cccccc");
    let mut command = project.command("datasets measure d d/*.jsonl - --tokenizer model --json");
    let report = Run::of(command.stdin(File::open(project.root.join("in")).unwrap())).json();
    assert_eq!(
        [&report["rows"], &report["skipped"], &report["tokens"]["total"], &report["tokens"]["mean"]],
        [&json!(3), &json!(0), &json!(12), &json!(4.0)]
    );
}

#[cfg(unix)]
#[test]
fn a_glob_takes_each_data_file_once() {
    let project = with_model();
    project.write("g/v1/a.jsonl", rows(&["a"])).write("g/v1/README.md", "no");
    for (target, link) in [("v1", "g/latest"), ("..", "g/v1/up")] {
        std::os::unix::fs::symlink(target, project.root.join(link)).unwrap();
    }
    for glob in ["g", "g/*", "g/v1/*", "g/**/*.jsonl", "g/*/a.*", "**/a.jsonl"] {
        assert_eq!(
            project.run(&format!("datasets measure {glob} --tokenizer model --json")).json()["rows"],
            1,
            "{glob}"
        );
    }
    project
        .write("g/b.jsonl.bz2", "BZh91AY&SY")
        .refuses("datasets measure g --tokenizer model", &["b.jsonl.bz2: the archive is cut short"]);
}

#[test]
fn the_text_has_the_figures_the_layout_and_a_histogram() {
    let project = with_model();
    let row = r#"{"problem": "aa", "answer": "b", "solution": "c"}"#;
    project.write(
        "d",
        format!(
            "{row}\n{row}\n{{\"query\": \"aaaaaaaaa\"}}\n{{\"messages\": [{{\"role\": \"\\u001b\"}}]}}\n"
        ),
    );
    let expected = "\
rows     3 counted, and 1 skipped
tokens   15
length   5.0±2.8, min=3, max=9, p50=3, p90=9, p99=9
cut      at 4: 1 row (33.33%), 5 tokens (33.33%)
roles    assistant 2, user 13, other 0
layout   query alone, from query (1 row)
layout   query and response, from problem, answer (2 rows)

 2 -  3  ████████████████████████████████████████ 2
 4 -  7  0
 8 - 15  ████████████████████ 1
";
    let run = project.run("datasets measure d --tokenizer model --max-length 4").exits(0);
    assert_eq!(
        run.says(&[
            "skipped 1 row at d:4: a turn has an unknown role: `\\u{1b}`",
            "`--column response=solution`"
        ])
        .stdout,
        expected
    );
    project.run("datasets measure d --tokenizer model --sample 2").exits(0).prints(&["as a sample of 4"]);
    project.refuses("datasets measure d --tokenizer model --strict", &["d:4: "]);
    project.refuses("datasets measure none --tokenizer model", &["none: there is no such file"]);
    project.refuses("datasets measure d --tokenizer ./none", &["no tokenizer here"]);
    project.refuses("datasets measure d --tokenizer d", &["d: this isn't a tokenizer"]);
    project.refuses("datasets measure d --tokenizer model --output d", &["one of the files to measure"]);
}

#[test]
fn merge_gives_the_single_run_and_refuses_any_other_set_of_shards() {
    let project = with_model();
    project.write("d", rows(&["a", "bb", "cccc"]) + "bad\n").write("other", rows(&["a"]));
    let shard = |arguments: &str, name: &str| {
        project.run(&format!("datasets measure --tokenizer model {arguments} --output {name}.json")).exits(0)
    };
    for index in 0..5 {
        shard(&format!("d --shard {index}/5"), &format!("s/{index}"));
    }
    assert_eq!(
        project.run("datasets merge s --json").json(),
        project.run("datasets measure d --tokenizer model --json").json()
    );
    project.refuses("datasets merge s/0.json s/2.json s/4.json", &["2 shards missing: 1/5, 3/5"]);
    project.refuses("datasets merge s s/1.json", &["shard 1/5 appears twice"]);
    for (arguments, difference) in [
        ("other --shard 1/5", "data"),
        ("d --shard 1/2", "number of shards"),
        ("d --shard 1/5 --column text=x", "options"),
    ] {
        shard(arguments, "odd");
        project.refuses(
            "datasets merge s/0.json odd.json",
            &[&format!("differs from s/0.json in its {difference}")],
        );
    }
    project
        .write("odd.json", &project.read("s/1.json")[..50])
        .refuses("datasets merge odd.json", &["isn't a whole result"]);
    shard("d --shard 0/1 --column messages=mistyped", "unused");
    project.refuses("datasets merge unused.json", &["no row's messages comes from the column `mistyped`"]);
    project.refuses("datasets measure d --tokenizer model --shard 5/5", &["from 0 to N - 1"]);
}

#[test]
fn a_template_cannot_take_all_memory() {
    let project = with_model();
    let doubling =
        "{% set s = namespace(a='a' * 9999) %}{% for i in range(99) %}{% set s.a = s.a + s.a %}{% endfor %}";
    project.write("d", r#"{"query": "a"}"#).write("t", doubling);
    project.refuses(
        "datasets measure d --tokenizer model --chat-template t --max-row-mib 1",
        &["limit of memory"],
    );
}

#[test]
fn a_first_row_of_names_is_the_header_though_a_cell_below_is_a_known_name() {
    let project = with_model();
    project.write("rows.csv", "id,body,kind\n1,aa bb,question\n2,cc,remark\n3,dd,remark\n");
    project.refuses("datasets measure rows.csv --tokenizer model", &["body"]);
}
