//! Generated graphs, most of them invalid.

use std::fmt::Write;

use opsheet_verdict::Outcome;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner};

use crate::judging::{runtime, verdict};

/// Those whose rules compute with a node's numbers.
const OPERATORS: &str = "Add ArgMax Concat ConstantOfShape Div Einsum Expand Flatten Gather GatherND MatMul Mul OneHot \
    Range ReduceSum Reshape Shape Size Slice Split Squeeze Sub Transpose Unsqueeze";
const NUMBERS: [i64; 9] = [i64::MIN, -3, -1, 0, 1, 2, 3, 1 << 40, i64::MAX];
const VALUES: [&str; 7] = ["x", "a", "b", "t0", "t1", "t2", "_"];

fn list(separator: &'static str) -> impl Strategy<Value = String> {
    let numbers = prop::collection::vec(select(&NUMBERS[..]).prop_map(|number| number.to_string()), 0..4);
    numbers.prop_map(move |numbers| numbers.join(separator))
}

fn node() -> impl Strategy<Value = String> {
    let operator = select(OPERATORS.split_whitespace().collect::<Vec<_>>());
    let inputs = prop::collection::vec(select(&VALUES[..]), 0..5);
    let number = (select(&["axis", "start", "end", "keepdims", "batch_dims"][..]), select(&NUMBERS[..]));
    let numbers = (select(&["axes", "perm", "split", "other"][..]), list(","));

    (operator, inputs, number, numbers).prop_map(|(operator, inputs, (name, number), (list, numbers))| {
        format!("{operator} {} {name}={number} {list}=[{numbers}]", inputs.join(" "))
    })
}

fn graph() -> impl Strategy<Value = String> {
    let parts = (7..22, list(","), list(" "), list(" "), prop::collection::vec(node(), 1..5));
    parts.prop_map(|(opset, shape, first, second, nodes)| {
        let mut text =
            format!("opset {opset}\ninput x float32[{shape}]\nintegers a {first}\nintegers b {second}\n");
        for (index, node) in nodes.iter().enumerate() {
            writeln!(text, "t{index} = {node}").unwrap();
        }
        text
    })
}

#[test]
fn no_graph_is_refused_without_a_limit_and_each_node_is_counted_by_one_that_always_holds() {
    let names = OPERATORS.split_whitespace().map(|name| format!("{name:?}")).collect::<Vec<_>>().join(" | ");
    let lenient = runtime("", &format!("{names} => kernels::run(node),"), "");
    let empty = runtime("", r#""Relu" => kernels::run(node),"#, "");

    let config =
        Config { cases: 3000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() };
    let result = TestRunner::new(config).run(&graph(), |text| {
        prop_assert_eq!(verdict(&lenient, &text).outcome, Outcome::Accepted);
        let refused: u64 = verdict(&empty, &text).refused.iter().map(|finding| finding.count).sum();
        prop_assert_eq!(refused, text.matches(" = ").count() as u64);
        Ok(())
    });
    assert!(result.is_ok(), "{result:?}");
}
