//! Measurement files as tools and people save them, and their exports.

use std::path::Path;

use opsheet_bench::costs::Costs;
use opsheet_bench::export;
use opsheet_bench::samples::Samples;
use serde_json::{json, to_value};

use crate::side;

const LINES: &str = "{\"metric\":\"é//t\",\"value\":1.5,\"unit\":\"s\"}\n{\"metric\":\"b//n\",\"value\":2}\n{\"metric\":\"b//n\",\"value\":3}\n";

fn read(bytes: &[u8]) -> (serde_json::Value, Vec<String>) {
    let mut samples = Samples::new("side");
    samples.add(Path::new("m.jsonl"), bytes).unwrap();
    (
        to_value(export::bencher(&samples).unwrap()).unwrap(),
        samples.problems.iter().map(ToString::to_string).collect(),
    )
}

#[test]
fn lines_of_one_name_are_added_up_however_the_file_was_saved() {
    let utf16: Vec<u8> = format!("\u{feff}{LINES}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        LINES.into(),
        LINES.replace('\n', "\r\n\r\n"),
        LINES.replace('{', "\u{feff}{"),
        LINES.trim_end().into(),
    ];
    for bytes in texts.iter().map(String::as_bytes).chain([&*utf16]) {
        assert_eq!(
            read(bytes),
            (json!({ "b": { "n": { "value": 5 } }, "é": { "t": { "value": 1.5 } } }), vec![])
        );
    }
}

#[test]
fn a_file_that_was_compiled_twice_has_the_higher_peak() {
    let lines = [5, 9, 7].map(|value| json!({ "metric": "a//maxrss", "value": value }).to_string());
    assert_eq!(read(lines.join("\n").as_bytes()).0["a"]["maxrss"]["value"], 9);
}

#[test]
fn a_torn_or_foreign_line_is_named_and_skipped() {
    let long = "x".repeat(2 << 20);
    for (line, cause) in [
        (r#"{"metric":"b//n","val"#, "it is cut short"),
        ("Compiling demo", "it isn't a JSON object"),
        (r#"["b//n", 1, null]"#, "it isn't a JSON object"),
        (r#"{"reason":"build-finished"}"#, "missing key `metric`"),
        (r#"{"metric":"b//n","value":"1"}"#, "invalid type: string"),
        (r#"{"metric":"b//n","value":NaN}"#, "expected value at column 26"),
        (r#"{"metric":"b//n","value":1e300}"#, "its value is beyond"),
        (r#"{"metric":"b//n","value":1,"unit":"s"}"#, "`b//n` had another unit before"),
        (&long, "it is over 1 MiB long"),
    ] {
        let (found, problems) = read(format!("{LINES}{line}\n{LINES}").as_bytes());
        assert_eq!(found["b"]["n"]["value"], 10);
        assert!(
            problems.len() == 1
                && problems[0].starts_with(&format!("m.jsonl:4: the line is skipped: {cause}")),
            "{problems:?}"
        );
    }
    assert_eq!(read("x\n".repeat(50).as_bytes()).1[20..], ["m.jsonl: 30 more lines are skipped"]);
}

#[test]
fn exports_hold_medians_and_ranges() {
    let samples = side(&[("=a,\"b//wall-clock", "s", &[3.0, 1.0, 1.5]), ("c", "", &[-7.0])]);
    assert_eq!(
        to_value(export::bencher(&samples).unwrap()).unwrap(),
        json!({
            "=a,\"b": { "wall-clock": { "value": 1.5, "lower_value": 1, "upper_value": 3 } },
            "c": { "value": { "value": -7 } },
        })
    );
    assert_eq!(
        to_value(export::github_action_benchmark(&samples)).unwrap(),
        json!([
            { "name": "=a,\"b//wall-clock", "unit": "s", "value": 1.5, "range": "1 to 3" },
            { "name": "c", "unit": "count", "value": -7 },
        ])
    );
    let csv = export::csv(&[samples]).unwrap();
    assert!(csv.ends_with("side,,,,\"'=a,\"\"b//wall-clock\",s,1.5,1,3,3\nside,,,,c,,-7,-7,-7,1\n"), "{csv}");
}

#[test]
fn costs_rank_modules_and_add_phases_up() {
    let costs = Costs::of(&side(&[
        ("b//task-clock", "s", &[9.0]),
        ("b/module/cc/phase/x.c//task-clock", "s", &[2.0]),
        ("b/module/cc/phase/x.c//maxrss", "B", &[7.0]),
        ("b/module/cc/phase/x.c/@template/T//wall-clock", "s", &[0.25]),
        ("b/module/cc/y.c/@template/T//wall-clock", "s", &[0.5]),
        ("b/module/cc/y.c/@template/T//copies", "", &[3.0]),
        ("b/module/cc/phase/x.c/phase/parse//wall-clock", "s", &[0.5]),
        ("b/crate/y/lib//task-clock", "s", &[3.0]),
        ("b/crate/y/lib/phase/parse//wall-clock", "s", &[1.0]),
        ("b/crate/y/lib/module/y::conv//bytes .ll", "B", &[10.0]),
        ("b/crate/profile/lib/module/profile//bytes .ll", "B", &[5.0]),
        ("b/profile/ir/import//wall-clock", "s", &[4.0]),
    ]));
    let expected = json!({
        "benchmarks": [{ "name": "b", "task-clock": 9.0 }],
        "modules": [
            { "name": "b/crate/y/lib", "task-clock": 3.0 },
            { "name": "b/module/cc/phase/x.c", "task-clock": 2.0, "maxrss": 7.0 },
        ],
        "phases": [{ "name": "b: ir/import", "wall-clock": 4.0 }, { "name": "b: parse", "wall-clock": 1.5 }],
        "ir": [
            { "name": "b/crate/y/lib/module/y::conv", "bytes": 10.0 },
            { "name": "b/crate/profile/lib/module/profile", "bytes": 5.0 },
        ],
        "templates": [{ "name": "b: T", "wall-clock": 0.75, "copies": 4.0 }],
        "functions": [], "symbols": [], "headers": [], "over_budget": [],
    });
    assert_eq!(to_value(costs).unwrap(), expected);
}
