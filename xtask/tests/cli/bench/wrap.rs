//! `bench wrap`, and what holds for every wrapper.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, Stdio};

use super::eventually;
use crate::{Project, Run};

const WRAP: &str = "bench wrap --output m.jsonl --topic t";

fn wrapped(project: &Project, options: &str, line: &str) -> Command {
    let mut command = project.command(&format!("{WRAP} {options} -- sh -c"));
    command.arg(line);
    command
}

/// Starts a command, and returns its first line while it is still running.
fn started(mut command: Command) -> (Child, String) {
    let (mut child, mut line) =
        (command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap(), String::new());
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    (child, line.trim().to_owned())
}

#[test]
fn it_records_costs_artifacts_and_phases() {
    let project = Project::empty();
    let options = r"--artifact a.o --artifact out --artifact none.o --phases (\w+)=(\S+)";
    let line = "printf 12345 >a.o; mkdir out; cp a.o out/x; cp a.o out/y; echo lex=250ms; echo link=2 >&2";
    let run =
        Run::of(&mut wrapped(&project, options, line)).exits(0).says(&["link=2\n", "`none.o` is left out"]);
    assert_eq!(run.stdout, "lex=250ms\n");
    let found = project.measurements("m.jsonl");
    let exact = ["t//bytes .o", "t//bytes out", "t/phase/lex//wall-clock", "t/phase/link//wall-clock"];
    assert_eq!(exact.map(|metric| found[metric].to_string()), ["5", "10", "0.25", "2"]);
    assert!(
        found.values().all(|&value| value > 0.0)
            && found["t//maxrss"] > 1e5
            && found.contains_key("t//task-clock")
    );
    // The machine either counts, or it is said once that it doesn't.
    assert_ne!(
        found.contains_key("t//instructions"),
        run.stderr.contains("instructions and cycles are left out")
    );
    assert_eq!(Run::of(&mut wrapped(&project, "", "true")).exits(0).stderr, "");
}

#[test]
fn input_and_output_are_streamed() {
    for options in ["", "--phases (a)(1)"] {
        let project = Project::empty();
        let (mut child, first) = started(wrapped(&project, options, "echo ready; read status; exit $status"));
        child.stdin.take().unwrap().write_all(b"7\n").unwrap();
        assert_eq!((&*first, child.wait().unwrap().code()), ("ready", Some(7)));
        assert_eq!(project.read("m.jsonl"), "");
    }
}

#[test]
fn open_descriptors_and_ignored_signals_reach_the_command() {
    let project = Project::empty();
    project
        .shell(&format!("trap '' HUP; $OPSHEET {WRAP} -- sh -c 'kill -HUP $$; echo token >&7' 7>jobs"))
        .exits(0);
    assert_eq!(project.read("jobs"), "token\n");
}

#[test]
fn signals_go_to_the_command_and_come_back() {
    let project = Project::empty();
    assert_eq!(wrapped(&project, "", "kill -TERM $$").status().unwrap().signal(), Some(15));
    let (mut child, _) =
        started(wrapped(&project, "", "trap 'exit 9' TERM; echo; while :; do sleep 0.02; done"));
    project.shell(&format!("kill -TERM {}", child.id())).exits(0);
    assert_eq!(child.wait().unwrap().code(), Some(9));
    assert_eq!(project.read("m.jsonl"), "");
}

#[cfg(target_os = "linux")]
#[test]
fn a_killed_wrapper_takes_its_command_along() {
    let project = Project::empty();
    let (mut child, id) = started(wrapped(&project, "", "echo $$; exec sleep 100"));
    child.kill().and_then(|()| child.wait()).unwrap();
    eventually(|| {
        std::fs::read_to_string(format!("/proc/{id}/stat")).map_or(true, |stat| stat.contains(") Z"))
    });
}

#[test]
fn a_server_that_the_command_leaves_behind_is_not_waited_for() {
    let project = Project::empty();
    let line = "(for i in $(seq 600); do [ -e stop ] && break; sleep 0.05; done; touch ended) & echo a1";
    let status =
        wrapped(&project, "--phases (a)(1)", line).stdout(Stdio::null()).stderr(Stdio::null()).status();
    assert!(status.unwrap().success() && !project.root.join("ended").exists());
    project.write("stop", "");
    eventually(|| project.root.join("ended").exists());
}

#[test]
fn nor_is_one_that_never_stops_writing() {
    let project = Project::empty();
    let line = "yes & yes | head -c 300000; echo a1 >&2";
    let mut child = wrapped(&project, "--phases (a)(1)", line)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let most = 20 << 20;
    let read = std::io::copy(&mut child.stdout.take().unwrap().take(most), &mut std::io::sink()).unwrap();
    assert!(child.wait().unwrap().success() && (300_000..most).contains(&read), "{read}");
    assert!(project.measurements("m.jsonl").contains_key("t/phase/a//wall-clock"));
}

#[test]
fn a_signal_ends_a_wrapper_whose_output_nobody_reads() {
    let project = Project::empty();
    // More than one pipe holds, and less than two.
    let line = "yes | head -c 100000; touch full; exec sleep 100";
    let mut child = wrapped(&project, "--phases (a)(1)", line).stdout(Stdio::piped()).spawn().unwrap();
    eventually(|| project.root.join("full").exists());
    project.shell(&format!("kill -TERM {}", child.id())).exits(0);
    eventually(|| child.try_wait().unwrap().is_some());
    assert_eq!(child.wait().unwrap().signal(), Some(15));
}

#[test]
fn hundreds_append_at_once_after_a_torn_line() {
    let project = Project::empty();
    project.write("m.jsonl", r#"{"metric":"t0//wall-clock","value":1}"#);
    project
        .shell(
            "for i in $(seq 200); do $OPSHEET bench wrap --output m.jsonl --topic t$i -- true & done; wait",
        )
        .exits(0);
    assert_eq!(
        project.measurements("m.jsonl").keys().filter(|metric| metric.ends_with("//wall-clock")).count(),
        201
    );
}

#[test]
fn mistakes_are_reported_before_the_command_starts() {
    let project = Project::empty();
    project.refuses("bench wrap --output no/m.jsonl --topic t -- touch ran", &["no/m.jsonl: can't append"]);
    project.refuses("bench wrap --output . --topic t -- touch ran", &["can't append"]);
    project.refuses("bench wrap --output m.jsonl --topic a//b -- touch ran", &["can't be a topic"]);
    project.refuses(&format!("{WRAP} --phases ( -- touch ran"), &["isn't a regular expression"]);
    project.run(&format!("{WRAP} -- no-such-program")).exits(127).says(&["can't run `no-such-program`"]);
    project.run(&format!("{WRAP} -- ./m.jsonl")).exits(126);
}

#[test]
#[ignore = "it needs valgrind"]
fn cachegrind_counts_the_same_each_time_and_follows_children() {
    let project = Project::empty();
    let count = |line: &str| {
        project.write("m.jsonl", "");
        assert_eq!(Run::of(&mut wrapped(&project, "--cachegrind", line)).exits(0).stderr, "");
        let found = project.measurements("m.jsonl");
        assert_eq!(found.len(), 1);
        found["t//instructions"]
    };
    let [small, again, large] =
        ["1", "1", "200000"].map(|last| count(&format!("seq {last} >/dev/null; true")));
    assert!((small / again - 1.0).abs() < 0.01 && large > small + 1e6, "{small} {again} {large}");
}

#[test]
fn a_limit_on_the_files_size_leaves_no_half_line() {
    let project = Project::empty();
    project
        .shell(&format!("ulimit -f 1; for i in $(seq 20); do $OPSHEET {WRAP} -- true; done"))
        .exits(2)
        .says(&["can't append"]);
    assert!(project.measurements("m.jsonl").contains_key("t//wall-clock"));
}

#[test]
fn reading_phases_keeps_the_order_of_joined_outputs_and_says_what_it_loses() {
    let project = Project::empty();
    let wrap =
        format!(r"$OPSHEET {WRAP} --phases '(\S+) took (\S+)' --artifact z.so.1.3 --artifact ./z.so.1.3 --");
    project.write("z.so.1.3", "abc").write("m.jsonl", "{\"metric\":\"earlier\",\"value\":1}\n");
    let run = project
        .shell(&format!("{wrap} sh -c 'for i in 1 2; do echo o$i; echo e$i >&2; done; echo a took 1s' 2>&1"));
    assert_eq!(run.exits(0).stdout, "o1\ne1\no2\ne2\na took 1s\n");
    project
        .shell(&format!(r"{wrap} printf '\033[1mb\033[0m took 2s\nc took 1,5ms\n'"))
        .exits(0)
        .says(&["`1,5ms` isn't a time"]);
    let found = project.measurements("m.jsonl");
    assert_eq!(["t/phase/b//wall-clock", "t//bytes .so"].map(|metric| found[metric].to_string()), ["2", "6"]);
    if cfg!(target_os = "linux") {
        project
            .shell(&format!("{wrap} echo a took 1s >/dev/full"))
            .exits(2)
            .says(&["can't pass the command's output on"]);
    }
}
