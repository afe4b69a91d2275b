//! Real reports of each compiler, and users' patterns.

use opsheet_bench::phases::{PhaseReader, Readings, Scanner};

/// What was found and what was shown, which mustn't depend on how the stream was cut.
fn scan(phase_reader: &PhaseReader, text: &str) -> (Readings, String) {
    let in_pieces = |size: usize| {
        let mut scanner = Scanner::new(phase_reader);
        let mut shown = Vec::new();
        text.as_bytes().chunks(size).for_each(|piece| scanner.feed(piece, &mut shown));
        (scanner.finish(&mut shown), String::from_utf8(shown).unwrap())
    };
    assert_eq!(in_pieces(7), in_pieces(1 << 20));
    in_pieces(7)
}

#[track_caller]
fn check(compiler: &str, report: &str, expected: &[(&str, f64)]) {
    let before = "a.c:1: warning: unused\n\n";
    let after = "1 warning generated.\nno line end";
    let phase_reader = PhaseReader::compiler(compiler).unwrap();
    let text = format!("{before}{report}{after}");
    assert_eq!(scan(&phase_reader, &text).1, text);

    let (found, shown) = scan(&phase_reader.hiding(true), &text);
    // Cargo waits for rustc's messages about its files.
    let messages: String = report.split_inclusive('\n').filter(|line| line.starts_with('{')).collect();
    assert_eq!(shown, format!("{before}{messages}{after}"));
    for (phase, seconds) in expected {
        assert!((found.phases[*phase] / seconds - 1.0).abs() < 1e-9, "{phase}: {}", found.phases[*phase]);
    }
    assert!(found.phases.iter().all(|(name, &time)| !name.eq_ignore_ascii_case("total") && time > 0.0));
}

#[test]
fn gcc_gives_the_wall_clock() {
    check("gcc", include_str!("reports/gcc-time-report.txt"), &[("phase parsing", 0.10), ("ipa cp", 0.01)]);
    let one_column = "\nTime variable    wall      GGC\n phase parsing :   0.25 ( 32%)  1142k ( 27%)\n TOTAL :   0.31  4260k\n";
    check("gcc", one_column, &[("phase parsing", 0.25)]);
}

#[test]
fn the_tables_of_clang_and_llc_vary_in_columns_and_repeat_titles() {
    let passes = [
        ("SimplifyCFGPass", 0.0314),
        ("Code Generation Time", 0.1897),
        ("X86 DAG->DAG Instruction Selection", 0.0202),
        ("Register Allocation: Evict", 0.0001),
    ];
    check("clang", include_str!("reports/clang-time-report.txt"), &passes);
    let passes = [("Greedy Register Allocator", 0.0076), ("LLVM IR Parsing: Parse IR", 0.007), passes[3]];
    check("llc", include_str!("reports/llc-time-passes.txt"), &passes);
}

#[test]
fn lean_writes_exponents_too() {
    check(
        "lean",
        include_str!("reports/leanir-stderr.txt"),
        &[("import", 0.719), ("compilation (IR)", 0.000_487)],
    );
    check("lean", "\ta 1e+03ms\n\tb c 9.9e-05ms\n\td 2.5s\n", &[("a", 1.0), ("b c", 9.9e-8), ("d", 2.5)]);
}

#[test]
fn rustc_gives_each_pass() {
    check("rustc", include_str!("reports/rustc-time-passes.txt"), &[("parse_crate", 0.000_281_227)]);
}

#[test]
fn a_pattern_has_groups_by_name_or_by_position() {
    for pattern in [r"(\S+) took (\S+)", r"(?<phase>\S+) took (?<time>[\d.]+)(?<unit>\w*)"] {
        let (found, _) = scan(
            &PhaseReader::pattern(pattern).unwrap(),
            "a took 500ms\r\nb/c took 2\na took 1s\nd took long\n",
        );
        assert_eq!(Vec::from_iter(found.phases), [("a".into(), 1.5), ("b-c".into(), 2.0)]);
    }
    assert!(PhaseReader::pattern("(a)").unwrap_err().cause().contains("lacks a group"));
    assert!(PhaseReader::pattern("(a").unwrap_err().cause().contains("unclosed group"));
}

#[test]
fn a_very_long_line_is_passed_on_unread() {
    let long = format!("\t{} 1s\n", "x".repeat(200_000));
    let (found, shown) =
        scan(&PhaseReader::compiler("lean").unwrap().hiding(true), &format!("{long}\ta 2s\n"));
    assert_eq!((Vec::from_iter(found.phases), shown), (vec![("a".into(), 2.0)], long));
}

#[test]
fn gcc_and_llvm_give_cpu_times_too() {
    let gcc = "\nTime variable   usr   sys   wall   GGC\n phase parsing :   0.25 ( 32%)  0.50 ( 9%)  1.00 ( 5%)  1142k ( 27%)\n";
    let found = scan(&PhaseReader::compiler("gcc").unwrap(), gcc).0;
    assert_eq!(
        [&found.phases, &found.cpu_times].map(|times| times["phase parsing"].to_string()),
        ["1", "0.75"]
    );

    let found = scan(&PhaseReader::compiler("llc").unwrap(), include_str!("reports/llc-time-passes.txt")).0;
    assert_eq!(found.cpu_times["Greedy Register Allocator"].to_string(), "0.001");
}

fn mlir(report: &str) -> Readings {
    scan(&PhaseReader::compiler("mlir").unwrap(), &format!("a.mlir:1: warning: [x]\n[\n{report}")).0
}

#[test]
fn mlirs_tree_is_the_same_as_text_and_as_json() {
    let names = |report| mlir(report).phases.into_keys().collect::<Vec<_>>();
    let tree = names(include_str!("reports/mlir-timing-tree.txt"));
    assert_eq!(tree, names(include_str!("reports/mlir-timing-tree-one-thread.txt")));
    assert_eq!(tree, names(include_str!("reports/mlir-timing.json")));
    assert_eq!(
        tree[..3],
        [
            "'func.func' Pipeline",
            "'func.func' Pipeline > CSEPass",
            "'func.func' Pipeline > CSEPass > (A) DominanceInfo"
        ]
    );
    assert_eq!(tree.len(), 12);

    let list = mlir(include_str!("reports/mlir-timing-list.txt"));
    assert!(list.phases.len() == 10 && list.self_times.is_empty() && !list.phases.contains_key("root"));
}

#[test]
fn mlir_numbers_a_pass_that_runs_again_and_gives_self_times() {
    let found = mlir(
        "  ----User Time----  ----Wall Time----  ----Name----
    3.0000 ( 75.0%)    2.0000 (100.0%)  Outer
    1.0000 ( 25.0%)    0.5000 ( 25.0%)    Inner
    1.0000 ( 25.0%)    0.2500 ( 12.5%)    Inner
   -1.0000 (-25.0%)   -1.0000 (-50.0%)  Rest
    4.0000 (100.0%)    2.0000 (100.0%)  Total\n",
    );
    let shown = |times| format!("{times:?}");
    assert_eq!(shown(found.phases), r#"{"Outer": 2.0, "Outer > Inner": 0.5, "Outer > Inner #2": 0.25}"#);
    assert_eq!(shown(found.cpu_times), r#"{"Outer": 3.0, "Outer > Inner": 1.0, "Outer > Inner #2": 1.0}"#);
    assert_eq!(shown(found.self_times), r#"{"Outer": 1.25}"#);
}
