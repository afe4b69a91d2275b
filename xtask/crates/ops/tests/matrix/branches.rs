//! Which branches count for an operator, and which operators are stubs.

use crate::{MATCH, check, check_op};

#[test]
fn a_shared_arm_is_narrowed_by_name() {
    let source = r#"
        fn run(node: &Node) {
            match node.op_type.as_str() {
                op @ ("Gemm" | "MatMul") => {
                    if op == "Gemm" { assert!(x, "no transA") } else { assert!(x, "no stacks") }
                }
                "Max" | "Min" => extreme(node),
                "Sin" | "Cos" => { let name = &node.op_type; trig(name) }
            }
        }
        fn extreme(node: &Node) { match &*node.op_type { "Max" => assert!(x, "max"), _ => assert!(x, "min") } }
        fn trig(name: &str) { if matches!(name, "Sin") { return } assert!(x, "{name} of floats only") }"#;
    let expected =
        ["Cos: Cos of floats only", "Gemm: no transA", "MatMul: no stacks", "Max: max", "Min: min", "Sin"];
    check(MATCH, source, &expected);
}

#[test]
fn the_name_of_another_node_narrows_nothing() {
    let source = r#"
        fn run(node: &Node) {
            match node.op_type { "Loop" => for inner in node.body() { assert!(inner.op_type != "If", "no If inside") } }
        }"#;
    check(MATCH, source, &["Loop: no If inside"]);
}

#[test]
fn constant_arguments_choose_a_branch() {
    let source = r#"
        enum Mode { Max, Mean }
        fn run(node: &Node) { match node.op_type { "Max" => pool(Mode::Max, 2), "Mean" => pool(Mode::Mean, 3) } }
        fn pool(mode: Mode, rank: usize) {
            match mode { Mode::Max => assert!(x, "no indices"), Mode::Mean => {} }
            if rank > 2 { assert!(x, "no dilation in {rank}-D") }
        }"#;
    check(MATCH, source, &["Max: no indices", "Mean: no dilation in 3-D"]);
}

#[test]
fn a_variable_that_may_change_rules_nothing_out() {
    let bodies = [
        "let mut flag = false; for _ in items { flag = true; }",
        "let flag; if items.is_empty() { flag = false } else { flag = true }",
        "let flag = false; let flag = compute();",
        "let flag = if items.is_empty() { false } else { true };",
        "#[cfg(unix)] let flag = true; #[cfg(not(unix))] let flag = false;",
    ];
    for body in bodies {
        check_op("", &format!("fn op() {{ {body} if flag {{ panic!(\"reached\") }} }}"), &["reached"]);
    }
}

#[test]
fn code_after_a_certain_exit_is_left_out() {
    check_op("", r#"fn op() { if x { return; } assert!(x, "kept"); return; panic!("dead") }"#, &["kept"]);
}

#[test]
fn a_return_in_a_closure_ends_only_the_closure() {
    check_op("", r#"fn op() { (|| { return 1; })(); run(|| return); assert!(x, "kept") }"#, &["kept"]);
}

#[test]
fn an_operator_that_always_fails_is_a_stub() {
    let source = r#"
        fn run(node: &Node) -> Result<()> {
            match node.op_type {
                "Bare" => todo!(),
                "Deep" => deep(node),
                "Early" => { if node.easy { return Ok(()); } bail!("hard cases") }
                "Err" => Err(Error::No),
                "Split" => if node.a { bail!("a") } else { bail!("b") },
                "Works" => { ensure!(node.a, "c"); Ok(()) }
            }
        }
        fn deep(node: &Node) -> Result<()> { prepare()?; unimplemented!("later") }"#;
    let expected = [
        "Bare [stub]: not implemented",
        "Deep [stub]: later",
        "Early: hard cases",
        "Err [stub]: (validation) No",
        "Split [stub]: a | b",
        "Works: c",
    ];
    check(MATCH, source, &expected);
}

#[test]
fn an_arm_that_gives_what_an_unknown_name_gets_is_a_stub() {
    let source = r#"fn find(node: &Node) { match node.op_type {
        "Add" => Some(add), "GRU" | "LSTM" => return None, "Pad" if node.odd => None, "Pad" => Some(pad), _ => { None }
    } }"#;
    let registry = "[[rule]]\nmatch = 'node.op_type'";
    check(registry, source, &["Add", "GRU [stub]", "LSTM [stub]", "Pad"]);
    check(registry, &source.replace("{ None }", "fail()"), &["Add", "GRU", "LSTM", "Pad"]);
}

#[test]
fn the_registry_names_stubs_and_the_methods_that_decide() {
    let registry = "code = { stubs = 'Placeholder', run_methods = 'run' }\n[[rule]]\ncall = 'reg.add'";
    let source = r#"
        fn all() { reg.add("Empty", Empty); reg.add("NoGradient", NoGradient); reg.add("Unique", Placeholder); }
        struct Empty; struct NoGradient; struct Placeholder;
        impl Op for Empty { fn run(&self) { todo!("a") } fn gradient(&self) {} }
        impl Op for NoGradient { fn run(&self) {} fn gradient(&self) { todo!("b") } }
        impl Op for Placeholder { fn run(&self) {} }"#;
    check(registry, source, &["Empty [stub]: a", "NoGradient: b", "Unique [stub]"]);
}

#[test]
fn what_is_not_known_rules_nothing_out() {
    let cases = [
        ("fn op(node: &Node, graph: &Graph) { if graph.last.op_type == \"Pad\" { FAIL } }", ""),
        ("fn op(before: &Node, node: &Node) { if before.op_type == \"Pad\" { FAIL } }", ""),
        ("fn op(node: &Node) { match node.op_type { names::OP => FAIL, _ => {} } }", ""),
        (
            "fn op(node: &Node) { let kind: Kind = node.op_type.into(); if let Kind::Pool = kind { FAIL } }",
            "enum Kind { Pool }",
        ),
        ("fn op<Op: Pool>() { match Op::KIND { Kind::Max => FAIL, _ => {} } }", "enum Kind { Max }"),
        ("fn op() { grow(&mut vec![]) } fn grow(v: &mut Vec<u8>) { v.push(1); if v.len() > 0 { FAIL } }", ""),
        (
            "fn op() { M::A.go() } impl M { fn go(&mut self) { *self = next(); if let M::B = self { FAIL } } }",
            "enum M { A, B }",
        ),
        ("fn op() { if let Ok(v) = Ok(None) { FAIL } }", ""),
        (
            "fn op(pool: &dyn Pool) { pool.check() }",
            "trait Pool { const MAX: u8 = 1; fn check(&self) { if Self::MAX > 1 { FAIL } } }",
        ),
        (
            "fn op(rank: u8) { four!(rank) }",
            "macro_rules! four { ($n:expr) => {{ let rank = 4; if $n != rank { FAIL } }} }",
        ),
        (
            "fn op() { let n = 1; read!(n); if n != 1 { FAIL } }",
            "macro_rules! read { ($n:ident) => { let $n = get(); } }",
        ),
    ];
    for (function, items) in cases {
        check_op("", &format!("{items} {function}").replace("FAIL", "panic!(\"reached\")"), &["reached"]);
    }
}

#[test]
fn a_field_of_the_same_name_on_another_type_is_not_the_name() {
    let source = r#"
        fn run(node: &Node, graph: &Graph) { match node.name { "A" => if graph.name == "main" { panic!("reached") } } }"#;
    check("[[rule]]\nmatch = 'node.name'", source, &["A: reached"]);
}

#[test]
fn the_name_is_compared_as_the_source_spells_it() {
    let source = r#"
        fn run(node: &Node) { match node.op_type { "max_pool" | "avg_pool" => pool(node) } }
        fn pool(node: &Node) { match node.op_type { "max_pool" => assert!(x, "max"), "avg_pool" => {} _ => todo!() } }"#;
    check(&format!("{MATCH}name = '{{name:camel}}'"), source, &["AvgPool", "MaxPool: max"]);
}

#[test]
fn around_the_dispatcher_only_what_depends_on_the_name_counts() {
    let source = r#"
        fn run(graph: &Graph) {
            for node in graph.nodes() {
                assert!(x, "for any node");
                if node.op_type == "Conv" && node.group > 1 { panic!("one group") }
                precheck(node);
                if !matches!(node.op_type, "Conv" | "Pad") { assert!(x, "floats only") }
                match node.op_type { "Conv" => {} "Pad" => {} "Relu" => assert!(x, "own"), _ => panic!("unknown") }
            }
        }
        fn precheck(node: &Node) { if node.op_type == "Pad" { assert!(x, "zeros only") } }"#;
    check(MATCH, source, &["Conv: one group", "Pad: zeros only", "Relu: floats only | own"]);
}
