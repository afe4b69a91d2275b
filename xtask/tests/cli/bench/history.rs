//! `bench --range`, `bench history` and `bench bisect`.

use serde_json::Value;

use crate::Project;

/// `commit SIZE NAME` commits an artifact of that size, and tags it. With `-`, the benchmark fails there.
const COMMIT: &str = r#"commit() {
    echo $2 >name; rm -f a.src; [ $1 = - ] || head -c $1 /dev/zero >a.src
    git add -A -- . ':!bench'; git commit -qm "Commit $2"; git tag $2
}"#;
const CONFIG: &str =
    "repeats = 1\nwarmup = 0\n[[bench]]\nname = 'b'\ncommand = 'sh -e bench/run.sh'\nartifacts = 'a.bin'";
const SIZED: &str = "cat name >>$LOG; cp a.src a.bin";
/// A time of 1 ms for each byte, with 8% of noise that is the same in every test run.
const TIMED: &str = r#"cat name >>$LOG; cp a.src a.bin
awk -v size=$(wc -c <a.src) -v run=$(wc -l <$LOG) 'BEGIN {
    printf "{\"metric\":\"build/t//task-clock\",\"value\":%f,\"unit\":\"s\"}\n", size / 1000 * (1 + 0.113 * sin(run * run))
}' >>$WRAPPER_OUT"#;

/// No commit has the benchmark.
fn repository(script: &str, commits: &str) -> Project {
    let project = Project::empty();
    project.write("bench/bench.toml", CONFIG).write("bench/run.sh", script).write(".gitignore", "*.bin\n");
    project.shell(&format!("git init -qb main; {COMMIT}; {commits}")).exits(0);
    project
}

/// The commits `c0`, `c1` and so on.
fn line(script: &str, sizes: &str) -> Project {
    repository(script, &format!("n=0; for size in {sizes}; do commit $size c$n; n=$((n + 1)); done"))
}

impl Project {
    fn bench(&self, arguments: &str) -> crate::Run {
        self.write("../log", "").shell(&format!("LOG=$PWD/../log $OPSHEET bench {arguments}"))
    }

    /// The commits that the last command measured, in order.
    fn measured(&self) -> String {
        self.read("../log").trim_end().replace('\n', " ")
    }

    fn tag(&self, hash: &Value) -> String {
        self.shell(&format!("git describe --tags {}", hash.as_str().unwrap()))
            .exits(0)
            .stdout
            .trim_end()
            .to_owned()
    }

    /// Each step of the artifact as `AFTER..COMMIT/BETWEEN`.
    fn steps(&self, arguments: &str) -> Vec<String> {
        let found = self.bench(&format!("history {arguments} --only '*//bytes*' --json")).exits(0).json();
        let show = |step: &Value| {
            format!("{}..{}/{}", self.tag(&step["after"]), self.tag(&step["commit"]), step["commits_between"])
        };
        found["steps"].as_array().unwrap().iter().map(show).collect()
    }
}

#[test]
fn a_range_measures_what_it_lacks_with_todays_benchmarks() {
    let project = line(SIZED, "10 10 - 30 30");
    project.bench("--range c3..").exits(0).prints(&["in 2 measured commits"]);
    assert_eq!(project.steps(""), [""; 0]);
    project
        .bench("--range c0..")
        .exits(0)
        .says(&["failed at 1 commit"])
        .prints(&["one of 2 commits", "+200.0%"]);
    assert_eq!(project.measured(), "c0 c2 c1");
    assert_eq!(project.steps(""), ["c1..c3/1"]);

    project.bench("--range c3..c4 --repeats 2").exits(0);
    assert_eq!(project.measured(), "c4 c3");
    project.write("bench/bench.toml", format!("{CONFIG}\n[[bench]]\nname = 'other'\ncommand = 'true'"));
    project.bench("--range c3..c4").exits(0);
    assert_eq!(project.measured(), "");

    // Runs of another workload are no baseline.
    project.write("bench/run.sh", format!("{SIZED}; echo more >>a.bin")).bench("--range c3..c4").exits(0);
    assert_eq!((&*project.measured(), project.steps("")), ("c4 c3", vec!["c1..c3/1".into()]));

    project.bench("compare").says(&["the new side is an earlier commit"]);
    assert_eq!(
        project.shell("git status --porcelain; git worktree list | wc -l").stdout.trim(),
        "?? bench/\n1"
    );
}

#[test]
fn an_interrupted_range_goes_on_where_it_stopped() {
    let project = line(
        &format!("{SIZED}; [ $(cat name) != c2 ] || [ ! -e $LOG.pid ] || kill -TERM $(cat $LOG.pid)"),
        "1 1 1 1 1",
    );
    project.shell("export LOG=$PWD/../log; sh -c 'echo $$ >$LOG.pid; exec $OPSHEET bench --range c0..' || rm $LOG.pid").exits(0);
    assert_eq!(project.measured(), "c4 c0 c2");
    project.bench("--range c0..").exits(0);
    assert_eq!(project.measured(), "c2 c1 c3");
}

#[test]
fn a_side_branch_is_no_baseline_whatever_its_dates_are() {
    let commits = "commit 10 c0; git checkout -qb side; commit 90 s1; git checkout -q main
        export GIT_COMMITTER_DATE=2040-01-01T00:00:00Z; commit 10 c1; export GIT_COMMITTER_DATE=2001-01-01T00:00:00Z; commit 20 c2";
    let project = repository(SIZED, commits);
    project.bench("--range c0..side").exits(0);
    project.bench("--range c0..main").exits(0);
    assert_eq!([project.steps(""), project.steps("side")], [["c1..c2/0"], ["c0..s1/0"]]);
    project.bench("history").exits(0).prints(&["Left out: 1 point"]);

    project.bench("report").exits(0);
    let page = project.read("bench/results/report.html");
    assert!(page.contains("+800.0%") && page.contains("+100.0%") && !page.contains("-88.9%"));
}

#[test]
fn bisect_follows_the_largest_step_past_commits_that_fail() {
    let project = line(SIZED, "100 101 102 103 - 105 300 301 302");
    let found = project.bench("bisect c0 --metric '*//bytes*' --json").exits(0).json();
    assert_eq!([project.tag(&found["commit"]), project.tag(&found["skipped"][0])], ["c6", "c4"]);
    assert_eq!(found["comparison"]["regressions"][0]["old"], 105);

    project.bench("bisect c5 c8 --metric 'b//bytes .bin'").exits(0).prints(&["Commit c6", "105 B → 300 B"]);
    assert_eq!(project.measured(), "");
}

#[test]
fn bisect_lists_all_suspects_if_those_before_the_step_fail() {
    let project = line(SIZED, "1 1 - - 5 5");
    let found = project.bench("bisect c0 --metric '*.bin' --json").json_with_status(1);
    let suspects =
        found["suspects"].as_array().unwrap().iter().map(|suspect| project.tag(&suspect["commit"]));
    assert!(found["commit"].is_null() && suspects.eq(["c2", "c3", "c4"]));
}

#[test]
fn bisect_goes_on_in_the_branch_of_a_merge() {
    let commits =
        "commit 10 c0; git checkout -qb side; commit 10 s1; commit 50 s2; commit 50 s3; git checkout -q main
        git commit -q --allow-empty -m c1; git merge -q --no-edit side; commit 50 c2";
    let project = repository(SIZED, commits);
    assert_eq!(
        project.tag(&project.bench("bisect c0 --metric '*.bin' --json").exits(0).json()["commit"]),
        "s2"
    );
}

#[test]
fn bisect_blames_nothing_that_the_good_revision_has() {
    let merges_main_in =
        "commit 10 c0; git checkout -qb side; git commit -q --allow-empty -m s1; git checkout -q main
        commit 1000 good; git checkout -q side; git merge -q --no-edit main; commit 1300 guilty
        git checkout -q main; git merge -q --no-ff --no-edit side";
    let good_is_merged = "commit 900 c0; git checkout -qb release; commit 400 good; git checkout -q main
        git commit -q --allow-empty -m m1; git merge -q --no-edit release; commit 800 guilty";
    for commits in [merges_main_in, good_is_merged] {
        let project = repository(SIZED, commits);
        assert_eq!(
            project.tag(&project.bench("bisect good --metric '*.bin' --json").json()["commit"]),
            "guilty"
        );
    }
}

#[test]
fn bisect_suspects_a_branch_that_it_cannot_measure() {
    let commits = "commit 10 c0; git checkout -qb side; commit - s1; git checkout -q main
        git merge -q --no-ff --no-commit side; commit 50 merge";
    let found = repository(SIZED, commits).bench("bisect c0 --metric '*.bin' --json").json_with_status(1);
    assert_eq!([0, 1].map(|at| &found["suspects"][at]["subject"]), ["Commit s1", "Commit merge"]);
}

#[test]
fn bisect_passes_over_a_step_that_was_taken_back() {
    let project = line(SIZED, "100 100 900 900 900 100 110 110");
    project.bench("bisect c0 --metric '*.bin'").exits(0).prints(&["Commit c6"]);
    let project = line(SIZED, "100 100 900 900 900 110 110 110");
    project.bench("bisect c0 --metric '*.bin'").exits(0).prints(&["Commit c2", "undid most"]);
}

#[test]
fn bisect_follows_the_greatest_change_even_if_it_is_an_improvement() {
    let project =
        line(&format!("{SIZED}; head -c $((1000 + $(tr -d c <name))) /dev/zero >b.out"), "9000 9000 900");
    project.write("bench/bench.toml", CONFIG.replace("'a.bin'", "['a.bin', 'b.out']"));
    assert_eq!(project.bench("bisect c0 --metric '*//bytes*' --json").json()["change"]["new"], 900);
}

#[test]
fn bisect_interleaves_the_last_pair_whatever_is_recorded() {
    let busy = "[ ! -e $LOG.busy ] || cat a.src a.src >twice; [ ! -e twice ] || mv twice a.src\n";
    let project = line(&format!("{busy}{TIMED}"), "100 100 100 100 100 200 200 200");
    project.bench("--range c0..c3 --repeats 5").exits(0);
    project.write("../log.busy", "").bench("--range c3..c4 --repeats 5").exits(0);
    project.shell("rm ../log.busy").exits(0);
    project.bench("--range c4.. --repeats 5").exits(0);
    project.bench("bisect c0 --metric 'b/t//task-clock'").exits(0).prints(&["Commit c5"]);
}

#[test]
fn a_small_step_hides_no_large_one_around_it() {
    let project = line(SIZED, "100 102 300");
    for commit in ["c0", "c2"] {
        project.shell(&format!("git checkout -q {commit}; echo bench >.git/info/exclude")).exits(0);
        project.bench("").exits(0);
    }
    project.shell(": >.git/info/exclude").exits(0);
    project.bench("--range c0..c1").exits(0);
    assert_eq!(project.steps(""), ["c0..c2/1", "c0..c1/0"]);
    project.bench("history").exits(0).prints(&["in 3 measured commits", "--metric 'b//bytes .bin'`"]);

    // One of the commits was measured in two ways.
    project.run("site --output pages").exits(0);
    assert!(project.read("pages/index.html").contains("The measurements of 3 commits"));
}

#[test]
fn a_size_that_wavers_at_one_commit_is_exact_at_the_others() {
    let project =
        line(&format!("{SIZED}; [ $(cat name) != c0 ] || cat $LOG >>a.bin"), "900 900 900 900 900 1200");
    project.bench("--range c0.. --repeats 2").exits(0);
    assert_eq!(project.steps(""), ["c4..c5/0"]);
}

#[test]
fn commits_that_were_not_measured_alike_are_named() {
    let project = line(SIZED, "10 10 30 30");
    project.bench("--range c0..c1").exits(0);
    project.write("bench/README", "").bench("--range c2..c3").exits(0);
    let gap = &project.bench("history --json").json()["gaps"][0];
    assert_eq!([project.tag(&gap["after"]), project.tag(&gap["commit"])], ["c1", "c2"]);

    project.bench("--range c1..c2").exits(0).prints(&["+200.0%"]);
    assert_eq!(project.bench("history --json").json()["gaps"], serde_json::json!([]));
}

#[test]
fn an_artifact_outside_the_tree_must_be_written_by_the_command() {
    let project = line("true", "1 2");
    project.write("../stale.bin", "old");
    let stale = project.shell("realpath ../stale.bin").stdout;
    project.write("bench/bench.toml", CONFIG.replace("a.bin", stale.trim_end()));
    project.bench("bisect c0 --metric '*.bin'").exits(2).says(&["is outside the work tree"]);
}

#[test]
fn bisect_repeats_a_noisy_metric_until_it_is_decided() {
    let project = line(TIMED, "100 100 100 125 125 125 125 125");
    let found = project.bench("bisect c0 --metric 'b/t//task-clock' --json").exits(0).json();
    assert_eq!(project.tag(&found["commit"]), "c3");
    assert!(found["comparison"]["new"]["runs"].as_u64() >= Some(5));

    project
        .bench("bisect c3 --metric 'b/t//task-clock' --max-repeats 6")
        .exits(2)
        .says(&["no metric like", "6 repeats would show"]);
}

#[test]
fn bisect_blames_no_commit_for_a_busy_hour() {
    let busy = "[ ! -e $LOG.busy ] || cat a.src a.src >twice; [ ! -e twice ] || mv twice a.src\n";
    let project = line(&format!("{busy}{TIMED}"), "100 100 100 100");
    project.bench("--range c0..c1 --repeats 5").exits(0);
    project.write("../log.busy", "");
    project.bench("--range c2..c3 --repeats 5").exits(0);

    project.shell("rm ../log.busy").exits(0);
    project.bench("bisect c0 --metric 'b/t//task-clock' --max-repeats 5").exits(2).says(&["starts again"]);
}

#[test]
fn mistakes_are_named() {
    let project = line(SIZED, "1 1 -");
    for (arguments, expected) in [
        ("--range c0", "`c0` isn't a range"),
        ("--range c0...c1", "isn't a range"),
        ("--range c1..c0", "`c1` isn't an ancestor of `c0`"),
        ("bisect c1 c1 --metric '*'", "are the same commit"),
        ("bisect c0 --metric '*'", "no benchmark works at `HEAD`"),
        ("bisect c0 c1 --metric bytes", "`'*bytes*'` matches any part"),
        ("bisect c0 c1 --metric '*//size'", "such as `b//bytes .bin`"),
        ("bisect c0 c1 --metric '*.bin'", "differs between `c0` and `c1`"),
        ("history nowhere", "`nowhere` isn't a commit"),
    ] {
        project.bench(arguments).exits(2).says(&[expected]);
    }
}

#[test]
fn bisect_names_the_generic_function_of_a_cargo_build() {
    let project = Project::empty();
    project.write("bench/bench.toml", "warmup = 0\n[[bench]]\nname = 'k'\ncargo = 'build --offline'");
    project
        .write("Cargo.toml", "[package]\nname = 'k'\nedition = '2021'\n[workspace]")
        .write("src/lib.rs", "pub fn one() {}\n");
    let calls = "$(seq -f 'padded::<%g>()' -s + 50)";
    let grow = format!(
        "echo \"fn padded<const N: usize>() -> usize {{ N.max(7) }} pub fn all() -> usize {{ {calls} }}\" >>src/lib.rs"
    );
    project.shell(&format!("git init -q; {COMMIT}; commit 1 c0; {grow}; commit 1 c1")).exits(0);

    for flags in ["", "-Csymbol-mangling-version=v0"] {
        let line =
            format!("unset CARGO_TARGET_DIR; RUSTFLAGS={flags} $OPSHEET bench bisect c0 --metric '*.rlib'");
        project.shell(&line).exits(0).prints(&["Commit c1", "`k::padded`: 0 → 50 copies"]);
    }
}
