//! The opsets of operators and of their messages.

use crate::{MATCH, check, matrix};

const TUPLE: &str =
    "domain = 'ai.onnx'\n[[rule]]\nmatch = '(domain, name, version)'\ntuple = ['domain', 'name', 'opset']";

#[test]
fn a_tuple_gives_domains_and_opsets() {
    let source = r#"
        fn run(domain: &str, name: &str, version: u32) {
            match (domain, name, version) {
                ("" | "ai.onnx", "Clip", 6..=10) => { assert!(a, "attributes only"); floats() }
                ("", "Clip", 11..13) => floats(),
                ("", "Gap", 1..=5) | ("", "Gap", 13..) => {}
                ("", "Gelu", 20..) | ("com.microsoft", "Gelu", _) => {}
                ("", "Old", ..=10) => todo!(),
                ("", "Old", 11..) => {}
                ("", "Pad", v) if v >= 11 => {}
                ("", "Two", 7 | 9) => {}
                _ => {}
            }
        }
        fn floats() { assert!(a, "floats only") }"#;
    let expected = [
        "Clip [6-12]: attributes only (opsets 6-10) | floats only",
        "Gap [1-5, 13+]",
        "Gelu [20+]",
        "Gelu [com.microsoft]",
        "Old [11+]: (opset) not implemented (opsets 1-10)",
        "Pad [11+]",
        "Two [7, 9]",
    ];
    check(TUPLE, source, &expected);
}

#[test]
fn a_registry_may_state_gaps() {
    let opsets =
        matrix("[[operator]]\nname = 'A'\nopsets = '2-3, 6, 1000+'", "").operators[0].opsets.unwrap();
    assert_eq!((1..9).filter(|&version| opsets.contains(version)).collect::<Vec<_>>(), [2, 3, 6]);
    assert!(opsets.contains(1000));
}

#[test]
fn opsets_come_from_checks_that_always_run() {
    let registry = format!(
        "{MATCH}[[opset]]\ncall = 'Spec'\nmin = '{{min}}'\nmax = '{{max}}'\n[[opset]]\ncall = 'TooOld'\nmin = '{{0}}'"
    );
    let source = r#"
        macro_rules! reading { ($read:expr) => { $read(0) }; }
        fn need(opset: u32, min: u32) -> Result<()> { if opset < min { return Err(TooOld(min, opset)); } Ok(()) }
        fn run(node: &Node) {
            match node.op_type {
                "Field" => drop(Spec { min: 7, max: Some(12) }),
                "Helper" => need(node.opset, 11),
                "InClosure" => reading!(|_| need(node.opset, 6)),
                "Sometimes" => if node.ceil { need(node.opset, 19) },
            }
        }"#;
    let opsets = matrix(&registry, source)
        .operators
        .into_iter()
        .map(|row| row.opsets.map(|opsets| opsets.to_string()));
    assert_eq!(opsets.map(Option::unwrap_or_default).collect::<Vec<_>>(), ["7-12", "11+", "6+", ""]);
}
