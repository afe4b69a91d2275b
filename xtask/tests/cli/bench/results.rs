//! `bench compare`, `report` and `export`.

use serde_json::json;

use crate::Project;

const HOSTILE: &str = "</script><img src=x onerror=document.title=1><!--//bytes";

/// Two runs in a folder of results, on different machines.
fn recorded() -> Project {
    let project = Project::empty();
    let mut index = Vec::new();
    for (id, size) in [("a", 100), ("b", 110)] {
        let run = json!({
            "version": 1, "id": id, "time": id, "commit": id, "subject": HOSTILE, "dirty": false,
            "machine": { "cpu": id }, "benchmarks": { "x": { "compiler": id } },
        });
        index.push(format!("{run}\n"));
        let lines = [HOSTILE, "x/module/m//bytes"]
            .map(|metric| json!({ "metric": metric, "value": size, "unit": "B" }));
        project.write(&format!("bench/results/{id}/001.jsonl"), format!("{}\n{}\n", lines[0], lines[1]));
    }
    project.write("bench/results/index.jsonl", index.concat());
    project
}

#[test]
fn compare_warns_of_other_machines_however_the_sides_are_named() {
    let project = recorded();
    for sides in ["", "a b", "bench/results/a bench/results", "bench/results/a/001.jsonl b"] {
        project
            .run(&format!("bench compare {sides}"))
            .exits(1)
            .says(&["the machines differ", "the compilers differ: a against b"]);
    }
    project.run("bench compare --markdown").exits(1).prints(&["> **Warning:** the machines differ"]);
}

#[test]
fn thresholds_on_the_command_line_come_after_the_projects() {
    let project = recorded();
    project.write("bench/bench.toml", "[[threshold]]\nmetric = '*'\npercent = 20");
    project.run("bench compare").exits(0);
    project.run("bench compare --threshold x/*=9.5%").exits(1).prints(&["Regressions (1)"]);
    project
        .run("bench compare --threshold 1 --only x/* --ignore nothing")
        .exits(1)
        .prints(&["among 1 metric."])
        .says(&["matches `nothing`"]);
    let found = project.run("bench compare --threshold 1 --higher-is-better * --json").json();
    let change = json!({ "metric": "x/module/m//bytes", "unit": "B", "old": 100, "new": 110, "percent": 10.0, "confidence": 1.0, "exact": true });
    assert_eq!([&found["regressions"], &found["improvements"][1]], [&json!([]), &change]);
}

#[test]
fn a_side_without_measurements_is_an_error() {
    let project = Project::empty();
    project
        .write("good.jsonl", r#"{"metric":"a","value":1}"#)
        .write("bad.jsonl", "\n{\"metric\"")
        .write("empty/notes.txt", "");
    project.refuses(
        "bench compare good.jsonl bad.jsonl",
        &["bad.jsonl:2: the line is skipped: it is cut short", "no measurement"],
    );
    project.refuses("bench compare good.jsonl empty", &["empty: there is no measurement"]);
    project.refuses("bench compare good.jsonl none", &["`none` isn't a file, folder, run or commit"]);
    project.refuses("bench compare good.jsonl good.jsonl --threshold a=b", &["`a=b` isn't a threshold"]);
    project.refuses("bench export good.jsonl --output bad.jsonl", &["this name is for measurements"]);
    project.refuses("bench compare good.jsonl good.jsonl --only b", &["`--only` leaves no metric"]);
    for command in ["compare", "report", "export"] {
        project.refuses(&format!("bench {command}"), &["bench/results: no run is recorded"]);
    }
    project.refuses("bench", &["there is no bench/bench.toml"]);
}

#[test]
fn the_indexs_bad_lines_are_named_and_skipped() {
    let project = recorded();
    let good = project.read("bench/results/index.jsonl");
    let first = good.lines().next().unwrap();
    let bad = [
        first.replace(":1", ":2"),
        first.replace(r#""id":"a""#, r#""id":"../results/a""#),
        first.replace(r#""id":"a""#, r#""id":"c""#),
        first.replace(":1", ":0"),
    ];
    project.write("bench/results/index.jsonl", good.clone() + &bad.join("\n"));
    let run = project.run("bench export --all").exits(0).says(&[
        ":3: the line is skipped: it is of version 2",
        ":4: ",
        "`c` is missing",
        ":6: the line is skipped: it is of version 0",
    ]);
    assert!(
        run.stdout.lines().count() == 5
            && run.stdout.ends_with("b,b,false,b,x/module/m//bytes,B,110,110,110,1\n")
    );
}

#[test]
fn the_report_is_one_file_whose_data_can_not_end_its_element() {
    let project = recorded();
    project.run("bench report").exits(0).says(&["wrote bench/results/report.html"]);
    let page = project.read("bench/results/report.html");
    assert!(page.matches("</script>").count() == 2 && !page.contains("<img") && !page.contains("https:"));
    let data = page.split_once(r#"id="data">"#).unwrap().1.split_once("</script>").unwrap().0;
    let data: serde_json::Value = serde_json::from_str(data).unwrap();
    assert_eq!(data["points"][1]["regressions"][0], json!(["+10.0%", "100 B", "110 B", "exact", HOSTILE]));
}

#[test]
#[ignore = "it needs Chromium"]
fn a_browser_draws_the_report_with_names_as_text() {
    let project = recorded();
    let browser = "chromium --headless --no-sandbox --disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' --user-data-dir=profile";
    let run = project
        .shell(&format!("$OPSHEET bench report --output r.html; {browser} --dump-dom file://$PWD/r.html"));
    let drawn = [
        "<title>Benchmarks</title>",
        "2 metrics over 2 commits",
        "2 regressions",
        "<polyline",
        ">&lt;/script&gt;&lt;img src=x",
    ];
    assert!(!run.exits(0).prints(&drawn).stdout.contains("<img"));
}

#[test]
fn a_comparison_that_can_judge_nothing_does_not_pass() {
    let line = |seconds: u32| format!(r#"{{"metric": "a//wall-clock", "value": {seconds}, "unit": "s"}}"#);
    let project = Project::empty();
    project.write("old.jsonl", line(1)).write("new.jsonl", line(9));
    project.run("bench compare old.jsonl new.jsonl").exits(2).says(&["no metric has enough runs"]);
}
