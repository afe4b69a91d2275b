//! What a test shows of a variable whose value depends on something that isn't modelled.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::matrix;

const WORDS: [&str; 3] = ["min", "max", "sum"];

fn sentences(source: &str) -> Vec<String> {
    let row = matrix("[[operator]]\nname = 'Op'\nhandler = 'op'", source).operators.remove(0);
    row.limitations.iter().map(ToString::to_string).collect()
}

#[test]
fn a_failure_after_every_value_that_a_caller_passes_is_not_reached() {
    let source = r#"
fn op(node: &Node) { reduce(if other::is_odd() { "min" } else { "max" }) }
fn reduce(mode: &str) {
    if mode == "min" { return; }
    if mode == "max" { return; }
    todo!("unsupported mode {mode}")
}"#;
    assert_eq!(sentences(source), [""; 0]);
}

#[test]
fn a_check_that_the_caller_has_made_is_not_reached() {
    let source = r#"
fn op(node: &Node) {
    let mode = other::mode();
    if mode == "min" || mode == "max" { reduce(mode) }
}
fn reduce(mode: &str) { assert!(matches!(mode, "min" | "max" | "sum"), "unsupported mode") }"#;
    assert_eq!(sentences(source), [""; 0]);
}

#[test]
fn a_tuple_is_narrowed_by_its_arms() {
    let source = r#"
fn op(node: &Node) {
    let bound = if other::is_odd() { "min" } else { "max" };
    match ("Clip", bound) { ("Pad", "pads") | ("Clip", "min" | "max") => {} _ => todo!("unsupported input") }
}"#;
    assert_eq!(sentences(source), [""; 0]);
}

#[test]
fn the_accepted_values_include_those_of_earlier_branches() {
    let source = |tests: &str| format!("fn op(node: &Node) {{ let mode = other::mode(); {tests} }}");
    let refusal = r#"todo!("unsupported rounding {mode}")"#;

    let returns = format!(r#"if mode == "up" {{ return; }} if mode == "down" {{ return; }} {refusal}"#);
    assert_eq!(sentences(&source(&returns)), ["unsupported rounding (accepted: up, down)"]);

    let last_test = format!(r#"if mode == "up" {{ up() }} else if mode != "down" {{ {refusal} }}"#);
    assert_eq!(sentences(&source(&last_test)), ["unsupported rounding (accepted: up, down)"]);

    let range = format!("if mode > 2 {{ many() }} else if mode != 1 {{ {refusal} }}");
    assert_eq!(sentences(&source(&range)), ["unsupported rounding"]);
}

#[test]
fn no_values_are_listed_that_belong_to_something_else() {
    let refusal = r#"todo!("unsupported rounding {mode}")"#;
    for (tests, expected) in [
        (r#"if kind == "up" { return; } REFUSE"#, "unsupported rounding"),
        (
            r#"if kind == "up" { up() } else if mode == "down" { down() } else { REFUSE }"#,
            "unsupported rounding",
        ),
        (
            r#"if mode == "up" { return; } if mode == other::word() { odd() } else { return; } REFUSE"#,
            "unsupported rounding",
        ),
        (
            r#"if mode == "up" { return; } mode = other::second(); if mode != "down" { REFUSE }"#,
            "unsupported rounding (accepted: down)",
        ),
    ] {
        let tests = tests.replace("REFUSE", refusal);
        let source = format!(
            "fn op(node: &Node) {{ let kind = other::kind(); let mut mode = other::mode(); {tests} }}"
        );
        assert_eq!(sentences(&source), [expected], "{tests}");
    }
}

/// A statement of a program with one variable, `mode`.
#[derive(Debug, Clone)]
enum Statement {
    Assign(usize),
    AssignUnknown,
    Fail(u16),
    Return,
    If(Test, Vec<Statement>, Vec<Statement>),
    Loop(Vec<Statement>),
}

#[derive(Debug, Clone)]
enum Test {
    Is(usize),
    Unknown,
    /// A test of the node, which the engine models.
    Attribute,
    Not(Box<Test>),
    And(Box<Test>, Box<Test>),
}

impl Test {
    fn source(&self) -> String {
        match self {
            Self::Is(word) => format!("mode == {:?}", WORDS[*word]),
            Self::Unknown => "other::is_odd()".to_owned(),
            Self::Attribute => r#"node.get_attr("axis", 0) == 1"#.to_owned(),
            Self::Not(inner) => format!("!({})", inner.source()),
            Self::And(first, second) => format!("({}) && ({})", first.source(), second.source()),
        }
    }

    fn may_give(&self, outcome: bool, mode: usize, has_axis: bool) -> bool {
        let may_give = |test: &Self, outcome| test.may_give(outcome, mode, has_axis);
        match self {
            Self::Is(word) => (*word == mode) == outcome,
            Self::Unknown => true,
            Self::Attribute => has_axis == outcome,
            Self::Not(inner) => may_give(inner, !outcome),
            Self::And(first, second) if outcome => may_give(first, true) && may_give(second, true),
            Self::And(first, second) => may_give(first, false) || may_give(second, false),
        }
    }
}

fn source(block: &[Statement]) -> String {
    let statements = block.iter().map(|statement| match statement {
        Statement::Assign(word) => format!("mode = {:?};", WORDS[*word]),
        Statement::AssignUnknown => "mode = other::mode();".to_owned(),
        Statement::Fail(number) => format!("todo!(\"limit {number}\");"),
        Statement::Return => "return;".to_owned(),
        Statement::If(test, then, otherwise) => {
            format!("if {} {{ {} }} else {{ {} }}", test.source(), source(then), source(otherwise))
        }
        Statement::Loop(body) => format!("while other::is_odd() {{ {} }}", source(body)),
    });
    statements.collect::<Vec<_>>().join("\n")
}

/// Runs a block for each value of `mode`, notes the failures, and returns the values with which it may end.
fn run(
    block: &[Statement],
    mut modes: BTreeSet<usize>,
    has_axis: bool,
    met: &mut BTreeSet<String>,
) -> BTreeSet<usize> {
    for statement in block {
        if modes.is_empty() {
            break;
        }
        modes = match statement {
            Statement::Assign(word) => [*word].into(),
            Statement::AssignUnknown => (0..=WORDS.len()).collect(),
            Statement::Fail(number) => {
                met.insert(format!("limit {number}"));
                BTreeSet::new()
            }
            Statement::Return => BTreeSet::new(),
            Statement::If(test, then, otherwise) => {
                let with = |outcome| {
                    modes.iter().copied().filter(|&mode| test.may_give(outcome, mode, has_axis)).collect()
                };
                &run(then, with(true), has_axis, met) | &run(otherwise, with(false), has_axis, met)
            }
            Statement::Loop(body) => {
                (0..=WORDS.len()).fold(modes, |modes, _| &run(body, modes.clone(), has_axis, met) | &modes)
            }
        };
    }
    modes
}

fn programs() -> impl Strategy<Value = Vec<Statement>> {
    let word = 0..WORDS.len();
    let simple_test = prop_oneof![3 => word.clone().prop_map(Test::Is), 1 => Just(Test::Unknown), 1 => Just(Test::Attribute)];
    let test = simple_test.prop_recursive(2, 4, 2, |inner| {
        prop_oneof![
            inner.clone().prop_map(|test| Test::Not(test.into())),
            (inner.clone(), inner).prop_map(|(first, second)| Test::And(first.into(), second.into())),
        ]
    });

    let simple = prop_oneof![
        3 => word.prop_map(Statement::Assign),
        1 => Just(Statement::AssignUnknown),
        2 => any::<u16>().prop_map(Statement::Fail),
        1 => Just(Statement::Return),
    ];
    let branch = move |inner: BoxedStrategy<Statement>| {
        let block = prop::collection::vec(inner, 0..3);
        prop_oneof![
            5 => (test.clone(), block.clone(), block.clone()).prop_map(|(test, then, otherwise)| Statement::If(test, then, otherwise)),
            1 => block.prop_map(Statement::Loop),
        ]
    };
    let nested = simple.prop_recursive(2, 12, 3, branch.clone()).boxed();
    prop::collection::vec(branch(nested), 2..7)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_failure_that_a_run_can_meet_is_lost(program in programs()) {
        let mut met = BTreeSet::new();
        for has_axis in [false, true] {
            run(&program, (0..=WORDS.len()).collect(), has_axis, &mut met);
        }

        let source = format!("fn op(node: &Node) {{ let mut mode = other::mode();\n{} }}", source(&program));
        let row = matrix("[[operator]]\nname = 'Op'\nhandler = 'op'", &source).operators.remove(0);
        let found: BTreeSet<_> = row.limitations.into_iter().chain(row.other_messages).map(|message| message.text).collect();
        prop_assert!(met.is_subset(&found), "{:?} in {source}", &met - &found);
    }
}

#[test]
fn a_failure_after_every_number_that_passed_a_check_is_not_reached() {
    let source = |last: u8| {
        format!(
            r#"
fn op(node: &Node) {{
    let rank = other::rank();
    assert!(matches!(rank, 3 | 4), "only 3-D and 4-D");
    if rank == 3 {{ return; }}
    if rank == {last} {{ return; }}
    todo!("no kernel")
}}"#
        )
    };
    assert_eq!(sentences(&source(4)), ["only 3-D and 4-D"]);
    assert_eq!(sentences(&source(5)), ["no kernel: not supported", "only 3-D and 4-D"]);
}
