//! `bench leanir` and `bench cc`.

use crate::Project;

const LEANIR: &str = r#"echo "$*" >>calls; echo out; printf 12345 >"$2"; printf 12 >"$2.sig"
printf 'warned\ncumulative profiling times:\n\timport 1e+03ms\n' >&2; exit ${STATUS:-0}"#;

fn lean() -> Project {
    let project = Project::empty();
    project.write("s.json", r#"{"name": "A.B"}"#).script("real/leanir", LEANIR);
    project
}

#[test]
fn leanir_has_the_arguments_and_the_metrics_of_leans_wrapper() {
    let project = lean();
    let line = "PATH=$PWD/real:$PATH WRAPPER_OUT=m.jsonl $OPSHEET bench leanir s.json a.ir a.c -Dx=1 --stat";
    project.shell(&format!("STATUS=3 {line}")).exits(3).says(&["warned"]);
    assert_eq!(project.read("m.jsonl"), "");
    let run = project.shell(line).exits(0).says(&["warned\n"]);
    assert!(run.stdout == "out\n" && !run.stderr.contains("import"));
    assert!(
        project
            .read("calls")
            .ends_with("s.json a.ir a.c -Dx=1 --stat -Dprofiler=true -Dprofiler.threshold=9999999\n")
    );
    let found = project.measurements("m.jsonl");
    let metrics = [
        "module/ir/A.B//bytes .ir",
        "module/ir/A.B//bytes .ir.sig",
        "module/ir/A.B//bytes .c",
        "profile/ir/import//wall-clock",
    ];
    assert_eq!(
        metrics.map(|metric| found.get(&format!("build/{metric}")).copied()),
        [Some(5.0), Some(2.0), None, Some(1.0)]
    );
}

#[test]
fn a_link_a_copy_or_a_script_named_leanir_does_not_call_itself() {
    let project = lean();
    project.script("script/leanir", r#"exec "$OPSHEET" bench leanir "$@""#);
    project.shell("mkdir link copy; ln -s $OPSHEET link/leanir; cp $OPSHEET copy/leanir").exits(0);
    let path = "WRAPPER_OUT=m.jsonl PATH=$PWD/link:$PWD/script:$PWD/copy";
    project.shell(&format!("{path}:$PWD/real:/usr/bin:/bin leanir s.json a.ir a.c")).exits(0);
    assert_eq!(project.read("calls").matches("-Dprofiler=true").count(), 1);
    assert_eq!(project.read("m.jsonl").matches("bytes .ir\"").count(), 1);
    project.shell(&format!("{path} leanir s.json a.ir a.c")).exits(2).says(&["no real `leanir`"]);
    project.shell("link/leanir s.json a.ir a.c").exits(2).says(&["`WRAPPER_OUT` isn't set"]);
}

/// The manual's recipe, as it stands there.
#[cfg(feature = "test-lean")]
#[test]
fn leanir_measures_a_real_lake_build() {
    let project = Project::empty();
    let package = "name = 'demo'\ndefaultTargets = ['Demo']\n[leanOptions]\ncompiler.postponeCompile = true\n[[lean_lib]]\nname = 'Demo'";
    project
        .write("lakefile.toml", package)
        .write("Demo.lean", "module\npublic def twice (n : Nat) := n + n\n");
    let manual = include_str!("../../../../docs/reference/wrappers.md");
    let recipe = manual
        .split("```sh\n")
        .find(|block| block.contains("lake build"))
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    project.shell(&format!("PATH=$(dirname $OPSHEET):$PATH\n{recipe}")).exits(0);
    let found = project.measurements("run.jsonl");
    for metric in ["module/ir/Demo//bytes .c", "module/ir/Demo//bytes .ir", "profile/ir/import//wall-clock"] {
        assert!(found[&format!("build/{metric}")] > 0.0);
    }
}

fn c_project() -> Project {
    let project = Project::empty();
    project.write("src/a.c", "#warning heed\nint main(void) { return 0; }\n");
    project
}

#[test]
fn cc_names_sources_from_the_repository_and_shows_what_the_compiler_would() {
    let project = c_project();
    let plain = project.shell("cd src; cc -c a.c -o plain.o").exits(0).says(&["heed"]);
    project.write("m.jsonl", "{\"metric\":\"earlier\",\"value\":1}\n");
    let cc = "export WRAPPER_OUT=$PWD/m.jsonl; cd src; $OPSHEET bench cc cc";
    assert_eq!(project.shell(&format!("{cc} -c a.c")).exits(0).stderr, plain.stderr);
    project.shell("cmp src/a.o src/plain.o").exits(0);
    project.shell(&format!("{cc} a.o -o a")).exits(0);
    let found = project.measurements("m.jsonl");
    for metric in
        ["module/cc/src/a.c//bytes .o", "module/cc/src/a.c//task-clock", "link/cc/src/a//bytes executable"]
    {
        assert!(found[&format!("build/{metric}")] > 0.0);
    }
    project.write("src/conftest.c", "int x;").write("src/bad.c", "?");
    for (arguments, status) in [("--version", 0), ("-E a.c", 0), ("-c conftest.c", 0), ("-c bad.c", 1)] {
        project.shell(&format!("{cc} {arguments}")).exits(status);
    }
    assert_eq!(project.measurements("m.jsonl"), found);
    project
        .shell("ln -s $OPSHEET opsheet-cc; ./opsheet-cc -c src/a.c -o unmeasured.o; test -s unmeasured.o")
        .exits(0);
}

#[test]
fn cc_records_the_file_that_was_written_and_no_older_one() {
    let project = Project::empty();
    project.script("gcc", "").script("llc", "");
    project.write("a.out", "1").write("app", "22").write("a.s", "333").write("a.o", "4444");
    for (line, expected) in [
        ("gcc a.c", "bytes .out 1"),
        ("gcc a.c -oapp", "bytes executable 2"),
        ("gcc -fsyntax-only a.c -o a.o", ""),
        ("llc -optimize-regalloc a.ll", "bytes .s 3"),
        ("llc -filetype=obj a.ll", "bytes .o 4"),
        ("llc --filetype null a.ll", ""),
    ] {
        project.write("m.jsonl", "").run(&format!("bench cc --output m.jsonl ./{line}")).exits(0);
        let found = project.measurements("m.jsonl");
        let sizes = found
            .iter()
            .filter_map(|(name, size)| Some(format!("bytes{} {size}", name.split_once("//bytes")?.1)));
        assert_eq!(sizes.collect::<String>(), expected, "{line}");
    }
}

#[test]
#[ignore = "it needs CMake, clang and llc"]
fn clang_under_cmake_and_llc_give_their_phases() {
    let project = c_project();
    project.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.10)\nproject(a C)\nadd_executable(a src/a.c)\n",
    );
    let run = project.shell(
        r#"export WRAPPER_OUT=$PWD/m.jsonl
        CC=clang cmake -B out -DCMAKE_C_COMPILER_LAUNCHER="$OPSHEET;bench;cc"; cmake --build out
        clang -w -S -emit-llvm src/a.c; $OPSHEET bench cc llc a.ll"#,
    );
    assert!(!run.exits(0).says(&["heed"]).stderr.contains("==="));
    let found = project.measurements("m.jsonl");
    for start in
        ["build/module/cc/src/a.c/phase/", "build/module/llc/a.ll/phase/", "build/module/llc/a.ll//bytes .s"]
    {
        assert!(found.keys().any(|metric| metric.starts_with(start)), "{start}");
    }
    assert!(found.keys().all(|metric| metric.contains("/a.")), "{found:?}");
}

#[test]
fn cc_finds_sources_however_they_are_given_and_bypasses_a_cache() {
    let project = Project::empty();
    // Like clang, it takes every word after `--` for an input.
    project.script(
        "clang",
        r#"for word; do [ -z "$inputs" ] || test -f "$word" || exit 1; [ "$word" != -- ] || inputs=1; done"#,
    );
    project.script("ccache", "exit 1");
    project
        .write("t.inc", "")
        .write("a.c", "")
        .write("inner", "b.cp")
        .write("outer", "-c @inner")
        .write("circle", "@circle");

    for (line, expected) in [
        ("./clang -x c -I . -c t.inc", "t.inc"),
        ("./clang -xc t.inc -x none -include a.c notes.txt", "t.inc"),
        ("./clang -c c.CPP", "c.CPP"),
        ("./clang @outer", "b.cp"),
        ("./clang @circle -c -- a.c", "a.c"),
        ("./ccache ./clang -c a.c", "a.c"),
    ] {
        project.write("m.jsonl", "").run(&format!("bench cc --output m.jsonl {line}")).exits(0);
        assert!(
            project.measurements("m.jsonl").contains_key(&format!("build/module/cc/{expected}//maxrss")),
            "{line}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn symbols_give_the_sections_and_functions_of_objects_and_archives() {
    let project = Project::empty();
    project
        .write("a.c", "const char table[5000] = {1}; int twice(int x) { return 2 * x; }")
        .write("notes.txt", "text");
    let wrap = "$OPSHEET bench wrap --output m.jsonl --topic t --symbols --artifact a.o --artifact a.a --artifact notes.txt --";
    let run = project
        .shell(&format!("{wrap} sh -c 'cc -ffunction-sections -fdata-sections -c a.c; ar rc a.a a.o'"));
    run.exits(0).says(&["notes.txt` are left out"]);

    let found = project.measurements("m.jsonl");
    for file in ["a.o", "a.a"] {
        let size = |name: &str| found[&format!("t/@artifact/{file}/{name}//bytes")].to_string();
        assert_eq!([size("@symbol/table"), size("@section/.rodata")], ["5000", "5000"]);
        assert_eq!(size("@symbol/twice"), size("@section/.text"));
    }
}

#[test]
#[ignore = "it needs clang"]
fn clang_gives_templates_and_headers_and_no_file_is_lost_or_left() {
    let project = Project::empty();
    project.write("a.cpp", "#include <vector>\nstd::vector<int> numbers;").write("kept.json", "mine");
    project
        .shell(
            "for name in a kept; do $OPSHEET bench cc --output $name.jsonl clang++ -c a.cpp -o $name.o; done",
        )
        .exits(0);

    let found = project.measurements("a.jsonl");
    assert!(
        found.keys().any(|metric| metric.contains("/@header/") && metric.ends_with("/vector//wall-clock"))
    );
    assert!(found.keys().any(|metric| metric.contains("/@template/std::")));
    assert!(!project.root.join("a.json").exists() && project.read("kept.json") == "mine");
}

#[test]
#[ignore = "it needs valgrind"]
fn valgrind_counts_each_instruction_once_across_forks_execs_and_inner_wrappers() {
    let project = Project::empty();
    let source = "#include <stdlib.h>\n#include <unistd.h>\nint main(int count, char **words) {
        for (volatile long i = 0; i < 5000000; i++) {}
        if (count > 1 && !fork()) _exit(0);
        if (count > 1) { system(\"true\"); execv(words[0], words + 1); }
    }";
    project.write("work.c", source).shell("cc work.c -o work").exits(0);
    let count = |line: &str| {
        project
            .write("m.jsonl", "")
            .shell(&format!(
                "export WRAPPER_OUT=m.jsonl; $OPSHEET bench wrap --topic t --cachegrind -- {line}"
            ))
            .exits(0);
        project.measurements("m.jsonl")
    };

    let once = count("./work")["t//instructions"];
    assert!((count("./work and again")["t//instructions"] / once - 3.0).abs() < 0.1);
    let nested = count("sh -c './work; $OPSHEET bench wrap --topic inner -- ./work'");
    assert!(
        (nested["t//instructions"] / once - 2.0).abs() < 0.1
            && (nested["inner//instructions"] / once - 1.0).abs() < 0.01
    );
    assert_eq!(nested.len(), 2);
}
