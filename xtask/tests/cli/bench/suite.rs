//! `bench` and `bench --against`.

use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use serde_json::Value;

use super::eventually;
use crate::{Project, files};

/// Its artifact is a copy of `input` and its own path, and it notes each command in `$LOG`.
const COPY: &str = r#"
repeats = 3
[[bench]]
name = "copy"
setup = "echo setup >>$LOG"
prepare = "rm -f out.o"
command = "(cat input; pwd) >out.o; cat input >>$LOG; echo hidden"
artifacts = "out.o"
compiler = "echo copier 1.0"
[[threshold]]
metric = "*"
absolute = 1e9
[[threshold]]
metric = "*//bytes*"
absolute = 0
"#;
const BENCH: &str = "LOG=$PWD/../log $OPSHEET bench";

fn repository(config: &str) -> Project {
    let project = Project::empty();
    project.write("bench/bench.toml", config).write("input", "a\n").write(".gitignore", "*.o\n");
    project.shell("git init -q; git add .; git commit -qm 'First <b>'").exits(0);
    project
}

fn index(project: &Project) -> Vec<Value> {
    project
        .read("bench/results/index.jsonl")
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn repeat(run: &Value, number: usize) -> String {
    format!("bench/results/{}/{number:03}.jsonl", run["id"].as_str().unwrap())
}

#[test]
fn each_repeat_has_a_file_and_each_run_a_line_of_the_index() {
    let project = repository(COPY);
    let run = project.shell(BENCH).exits(0).prints(&["Benchmarks", "copy\n"]).says(&["[1/5] copy: set-up"]);
    assert!(!run.stdout.contains("hidden"));
    assert_eq!(project.read("../log"), "setup\na\na\na\na\n");
    assert_eq!(project.shell("git status --porcelain").stdout, "");
    project.write("input", "abc\n").shell(&format!("cd bench; {BENCH} --repeats 1 --warmup 0")).exits(0);
    let runs = index(&project);
    let head = project.shell("git rev-parse HEAD").stdout;
    assert_eq!([&runs[0]["dirty"], &runs[1]["dirty"]], [false, true]);
    assert_eq!([&runs[0]["commit"], &runs[0]["benchmarks"]["copy"]["compiler"]], [head.trim(), "copier 1.0"]);
    assert!(runs[0]["version"] == 1 && runs[0]["machine"]["cores"].as_u64() > Some(0));
    assert!(
        (1..=3)
            .all(|number| project.read(&repeat(&runs[0], number)).matches("copy//wall-clock").count() == 1)
    );
    for sides in ["", "HEAD", "HEAD latest", runs[0]["id"].as_str().unwrap()] {
        project
            .run(&format!("bench compare {sides}"))
            .exits(1)
            .prints(&["exact  copy//bytes .o", "+ (1 run)"]);
    }
    project.run("bench compare latest HEAD").exits(0).prints(&["Improvements (1)"]);
}

#[test]
fn a_failing_benchmark_is_shown_and_stops_no_other() {
    let project = repository(
        r#"[[bench]]
        name = "bad"
        command = "test ! -e ran || { echo the cause; exit 4; }; touch ran"
        warmup = 0
        [[bench]]
        name = "good"
        command = "$OPSHEET bench wrap --topic build/module/$NAME -- true"
        env.NAME = "m"
        repeats = 1"#,
    );
    project
        .run("bench")
        .exits(2)
        .says(&["bad: repeat 2 of 10: the command ended with status 4\n  | the cause"]);
    let found = project.measurements(&repeat(&index(&project)[0], 1));
    assert!(
        found.contains_key("good/module/m//wall-clock")
            && found.keys().all(|metric| metric.starts_with("good/"))
    );
    project.run("bench goo").exits(0).prints(&["Costliest modules"]);
    project.refuses("bench comprae", &["no benchmark is named like `comprae`", "`compare`"]);
    project.refuses("bench --against nowhere", &["`nowhere` isn't a commit"]);
    project.refuses("bench --results input/x", &["input/x: can't write the results"]);
}

#[test]
fn against_interleaves_at_one_path_and_leaves_the_checkout_alone() {
    let project = repository(COPY);
    project.script(".git/hooks/post-checkout", "echo hook >>$LOG");
    project.shell(&format!("{BENCH} --against HEAD")).exits(0).prints(&["No change"]);
    project.write("../log", "").write("input", "bb\n").write("untracked", "");
    let outside = || {
        let mut all = files(&project.root);
        all.retain(|name, _| !name.starts_with("bench/results"));
        all
    };
    let before = outside();
    project
        .shell(&format!("{BENCH} --against HEAD --markdown"))
        .exits(1)
        .prints(&["| exact | `copy//bytes .o` |"]);
    assert_eq!(project.read("../log").replace('\n', " "), "setup setup a bb bb a a bb bb a ");
    assert_eq!(outside(), before);
    assert_eq!(index(&project)[2]["interleaved_with"], index(&project)[3]["id"]);
}

#[test]
fn against_has_submodules_and_changes_of_every_kind_in_a_project_below_the_top() {
    let project = Project::empty();
    let config = "repeats = 1\nwarmup = 0\n[[bench]]\nname = 'a'\ncommand = 'cat ../part/f $(find . -name \"x*\" ! -type d | sort) >>$LOG'";
    project
        .write("p/opsheet.toml", "bench = 'b.toml'")
        .write("p/b.toml", config)
        .write("../part/f", "part1\n");
    project.write("p/x1", "removed\n").write("p/x2/x", "folder\n");
    let commit = "git init -q; git add .; git commit -qm a";
    project.shell(&format!("cd ../part; {commit}; cd ../project; git init -q; git -c protocol.file.allow=always submodule -q add ../part; {commit}")).exits(0);
    project.shell("echo part2 >part/f; cd p; rm -r x1 x2; echo file >x2; ln -s x2 x3").exits(0);
    project.shell("export LOG=$PWD/../log; cd p; $OPSHEET bench --against HEAD").exits(0);
    assert_eq!(project.read("../log"), "part2\nfile\nfile\npart1\nremoved\nfolder\n");
    assert_eq!(project.shell("git worktree list; git -C part worktree list").stdout.lines().count(), 2);
}

#[test]
fn a_benchmark_may_be_newer_than_the_other_revision() {
    let project = repository(&format!("{COPY}[[bench]]\nname = 'young'\ncommand = 'cat new'"));
    project.write("new", "");
    project
        .shell(&format!("{BENCH} --against HEAD"))
        .exits(0)
        .says(&["warning: young (old)"])
        .prints(&["Appeared"]);
    project.shell(&format!("{BENCH} young --against HEAD")).exits(2).says(&["no benchmark works at `HEAD`"]);
}

#[test]
fn an_interrupted_run_keeps_the_benchmarks_that_ended_and_clears_away() {
    let project =
        repository(&format!("{COPY}[[bench]]\nname = 'long'\ncommand = 'touch $LOG.long; exec sleep 100'"));
    let line = "export TMPDIR=$PWD/../tmp LOG=$PWD/../log; mkdir $TMPDIR; exec $OPSHEET bench --against HEAD";
    let mut child = project.shell_command(line).stderr(Stdio::null()).spawn().unwrap();
    eventually(|| project.root.join("../log.long").exists());
    project.shell(&format!("kill -TERM {}", child.id())).exits(0);
    assert_eq!(child.wait().unwrap().signal(), Some(15));
    let names = |run: &Value| run["benchmarks"].as_object().unwrap().keys().cloned().collect::<String>();
    assert_eq!(index(&project).iter().map(names).collect::<Vec<_>>(), ["copy", "copy"]);
    assert_eq!(
        project
            .shell("git worktree list; ls -A ../tmp; find ../cache/opsheet/trees -mindepth 1 -type d")
            .stdout
            .lines()
            .count(),
        1
    );
}

#[test]
fn against_leaves_alone_what_lies_beyond_a_link_that_replaced_a_folder() {
    let project = repository("repeats = 1\n[[bench]]\nname = 'a'\ncommand = 'cat data/f'");
    project.write("data/f", "kept");
    project.shell("git add .; git commit -qm b; mv data ..; ln -s $PWD/../data data; git add .").exits(0);
    project.shell(&format!("{BENCH} --against HEAD")).exits(0);
    assert_eq!(project.read("../data/f"), "kept");
}

#[test]
fn against_has_a_submodule_that_is_not_committed_yet() {
    let project = repository("repeats = 1\n[[bench]]\nname = 'a'\ncommand = 'cat part/f >$LOG'");
    project.write("../part/f", "new").write("part/f", "old");
    project.shell("git add .; git commit -qm b; git rm -qr part").exits(0);
    project.shell("cd ../part; git init -q; git add .; git commit -qm a").exits(0);
    project.shell("git -c protocol.file.allow=always submodule -q add ../part").exits(0);
    project.shell(&format!("{BENCH} --against HEAD --warmup 1")).exits(0);
    assert_eq!(project.read("../log"), "new");
}

#[test]
fn commits_of_one_second_are_in_the_order_of_their_descent() {
    let project = repository(COPY);
    let commit = "GIT_COMMITTER_DATE=2040-01-01T00:00:00Z git commit -qam";
    project.shell(&format!("for n in 1 2 3; do echo $n >input; {commit} $n; done")).exits(0);
    project.shell(&format!("for n in 2 1; do {BENCH} --repeats 1 --against HEAD~$n; done")).exits(0);
    let csv = project.run("bench export --all").exits(0).stdout;
    let mut commits: Vec<_> = csv.lines().skip(1).map(|row| row.split(',').nth(1).unwrap()).collect();
    commits.dedup();
    assert!(project.shell("git rev-parse HEAD~2 HEAD~ HEAD").stdout.lines().eq(commits));
}

#[test]
fn a_size_from_a_temporary_work_tree_is_compared_with_a_warning() {
    let project = repository(COPY);
    project.write("input", "b\n".repeat(500));
    assert!(!project.shell(&format!("{BENCH} --against HEAD")).exits(1).stderr.contains("different paths"));
    project.write("input", "b\n".repeat(1000)).shell(BENCH).exits(0);
    project.run("bench compare").exits(1).says(&["built at different paths"]);
}

#[cfg(target_os = "linux")]
#[test]
fn earlier_repeats_do_not_count_as_a_commands_memory() {
    let command = r#"printf '{"metric":"%020000d","value":1}\n' $(seq 25) >$WRAPPER_OUT"#;
    let project = repository(&format!("repeats = 40\n[[bench]]\nname = 'a'\ncommand = '''{command}'''"));
    project.run("bench").exits(0);
    let run = &index(&project)[0];
    let [early, late] = [5, 40].map(|number| project.measurements(&repeat(run, number))["a//maxrss"]);
    assert!(late - early < 8e6, "{early} {late}");
}

#[test]
fn against_has_one_path_for_all_runs_even_after_a_kill_and_is_not_pooled_with_the_checkout() {
    let project = repository(&format!(
        "{COPY}[[bench]]\nname = 'killer'\ncommand = 'kill -KILL $(cut -d\" \" -f4 /proc/$PPID/stat)'"
    ));
    project.shell(&format!("{BENCH} killer --against HEAD || true; {BENCH} copy; {BENCH} copy --against HEAD; {BENCH} copy --against HEAD")).exits(0);
    assert_eq!(project.shell("git worktree list").stdout.lines().count(), 1);
    let [plain, first] = [0, 1].map(|at| index(&project)[at]["id"].as_str().unwrap().to_owned());
    project.run(&format!("bench compare {first} --only *bytes*")).exits(0).prints(&["No change"]);
    project.run("bench compare HEAD").exits(0).prints(&["(12 runs)"]);
    project.run(&format!("bench compare {plain}")).says(&["built at different paths"]);
}

#[test]
fn a_benchmark_that_the_change_broke_leads_every_format() {
    let project = repository(&format!("{COPY}[[bench]]\nname = 'broken'\ncommand = 'grep a input'"));
    project.write("input", "b\n");
    let run = project.shell(&format!("{BENCH} --against HEAD --markdown")).exits(2);
    assert!(
        !run.prints(&["### Benchmarks: 1 benchmark failed", "**Failed:** broken"])
            .stdout
            .contains("no change")
    );
    assert_eq!(project.run("bench compare --json").json_with_status(1)["failed"][0]["benchmark"], "broken");
    assert_eq!(
        project.shell(&format!("{BENCH} broken --against HEAD --json")).json_with_status(2)["failed"][0]["benchmark"],
        "broken"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_timeout_ends_even_a_child_that_left_its_group_and_its_parent() {
    let command = "(setsid sh -c 'echo $$ >pid; exec sleep 100' &); until test -s pid; do :; done; sleep 100";
    let project = repository(&format!(
        "[[bench]]\nname = 'hangs'\ncommand = \"{command}\"\ntimeout = 2\n[[bench]]\nname = 'next'\ncommand = 'true'"
    ));
    project
        .run("bench")
        .exits(2)
        .says(&["hangs: warm-up: it took longer than its `timeout` of 2 s"])
        .prints(&["next"]);
    let state =
        std::fs::read_to_string(format!("/proc/{}/stat", project.read("pid").trim())).unwrap_or_default();
    assert!(state.is_empty() || state.contains(") Z "), "{state}");
}

#[test]
fn a_budget_needs_no_baseline_and_does_not_pass_unchecked() {
    let run = |budget: &str, filter: &str| {
        repository(&format!("{COPY}[[threshold]]\n{budget}")).shell(&format!("{BENCH} {filter}"))
    };
    run("metric = '*//bytes .o'\nmax = 1e6", "").exits(0);
    run("metric = '*//bytes .o'\nmax = 2", "").exits(1).prints(&["above its `max` of 2 B"]);
    run("metric = '*//bytes .so'\nmax = 2", "").exits(1).prints(&["matches no metric"]);
    run("metric = '*//bytes .so'\nmax = 2", "copy").exits(0);
    run("metric = '*//bytes .so'\nmax = 2", &format!("copy && {BENCH} compare latest latest"))
        .exits(1)
        .prints(&["matches no metric"]);
}

#[test]
fn two_artifacts_whose_changes_cancel_out_both_show() {
    let project =
        repository("repeats = 1\n[[bench]]\nname = 'b'\ncommand = 'true'\nartifacts = ['x.bin', 'y.bin']");
    project.write("x.bin", "1").write("y.bin", "22").shell("git add .; git commit -qm b").exits(0);
    project.write("x.bin", "22").write("y.bin", "1");
    let found = project.shell(&format!("{BENCH} --against HEAD --json")).json_with_status(1);
    assert_eq!(
        ["regressions", "improvements"].map(|list| &found[list][0]["metric"]),
        ["b/@artifact/x.bin//bytes", "b/@artifact/y.bin//bytes"]
    );
}

#[test]
fn against_shares_no_target_folder_however_it_is_named() {
    let project = repository("");
    let shared = project.root.with_file_name("shared").display().to_string();
    project.write("Cargo.toml", "[package]\nname = 'k'\n[workspace]").write("src/lib.rs", "pub fn a() {}\n");
    project.shell("git add .; git commit -qm b; echo 'pub fn b() {}' >>src/lib.rs").exits(0);

    for (keys, config) in [
        (format!("command = 'cargo build --target-dir={shared}'"), String::new()),
        (format!("command = 'cargo build'\nenv.CARGO_TARGET_DIR = '{shared}'"), String::new()),
        ("command = 'cargo build'".to_owned(), format!("build.target-dir = '{shared}'")),
    ] {
        let table = format!(
            "repeats = 1\nwarmup = 0\n[[bench]]\nname = 'b'\n{keys}\nartifacts = '{shared}/debug/libk.rlib'"
        );
        project
            .write("bench/bench.toml", table)
            .write(".cargo/config.toml", config)
            .shell("git add .cargo; git commit -qm c --allow-empty")
            .exits(0);
        project
            .shell(&format!("unset CARGO_TARGET_DIR; {BENCH} --against HEAD"))
            .exits(1)
            .prints(&["b//bytes .rlib"]);
        assert!(!std::path::Path::new(&shared).exists());
    }
}
