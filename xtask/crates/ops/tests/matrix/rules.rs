//! Finding operators, and each one's code.

use opsheet_ops::Status;

use crate::{MATCH, check, check_error, check_op, matrix};

#[test]
fn string_arms_are_operators_and_the_catch_all_is_none() {
    let source = r#"
        const GELU: &str = "Gelu";
        const POOLS: &[&str] = &["MaxPool", "LpPool"];
        fn run(node: &Node) {
            assert!(ready(), "around the match");
            match node.op_type.as_str() {
                "Add" | "Sub" => {}
                GELU => assert!(exact, "no tanh"),
                name if POOLS.contains(&name) => {}
                name if name == "Pad" => {}
                other => panic!("unsupported operator {other}"),
            }
        }"#;
    check(MATCH, source, &["Add", "Gelu: no tanh", "LpPool", "MaxPool", "Pad", "Sub"]);
}

#[test]
fn enum_arms_are_operators() {
    let source = r#"
        enum Op { Relu, Conv(Conv), Pad { mode: u8 } }
        impl Op {
            fn run(&self) {
                match self {
                    Self::Relu => {}
                    Op::Conv(conv) => conv.apply(),
                    Op::Pad { mode } => assert!(*mode == 0, "only zeros"),
                }
            }
        }
        struct Conv;
        impl Conv { fn apply(&self) { assert!(flat, "only 2-D") } }"#;
    check("[[rule]]\nmatch = 'self'", source, &["Conv: only 2-D", "Pad: only zeros", "Relu"]);
}

#[test]
fn calls_register_functions_closures_and_values() {
    let source = r#"
        fn register(reg: &mut Registry, other: &mut Map) {
            reg.insert("Relu", relu);
            reg.insert("Abs", |node| { ensure!(node.float, "floats only"); Ok(()) });
            reg.insert("Conv", Box::new(Conv));
            for name in ["Sin", "Cos"] { reg.insert(name, |_| Ok(())); }
            other.insert("NoOperator", relu);
        }
        fn relu(node: &Node) { assert!(node.dense, "dense only") }
        struct Conv;
        impl Kernel for Conv { fn run(&self) { assert!(one, "one group") } }"#;
    let expected = ["Abs: floats only", "Conv: one group", "Cos", "Relu: dense only", "Sin"];
    check("[[rule]]\ncall = 'reg.insert'", source, &expected);
}

#[test]
fn patterns_read_type_arguments_and_struct_fields() {
    let registry = "
        [[rule]]
        call = 'reg.add'
        pattern = '<$code:ty> $name:expr, $min_opset:expr'
        [[rule]]
        call = 'Entry'
        pattern = 'name: $name:expr, run: $code:expr'";
    let source = r#"
        fn all(reg: &mut Registry) { reg.add::<Relu>("Relu", 6); }
        struct Relu {}
        impl Kernel for Relu { fn run(&self) { assert!(a, "no integers") } }
        static TABLE: &[Entry] = &[Entry { run: abs, cost: 1, name: "Abs" }];
        fn abs() { assert!(a, "no bytes") }"#;
    check(registry, source, &["Abs: no bytes", "Relu [6+]: no integers"]);
}

#[test]
fn a_macro_call_an_operator() {
    let registry = "
        [[rule]]
        macro = 'register'
        pattern = '$($domain:literal,)? $($name:literal,)? $type:ident $(, feature = $feature:literal)?'
        name = '{name|type}'
        code = 'ops::{type}'";
    let source = r#"
        fn all() {
            register!(Gelu);
            register!("com.microsoft", "Gelu", FastGelu, feature = "contrib");
        }
        mod ops {
            pub struct Gelu;
            pub struct FastGelu;
            macro_rules! kernel {
                ($name:ident, $text:expr) => { impl Kernel for $name { fn run(&self) { assert!(a, $text) } } };
            }
            kernel!(Gelu, "slow");
            kernel!(FastGelu, "rough");
        }"#;
    check(registry, source, &["Gelu: slow", "Gelu [com.microsoft] [contrib]: rough"]);
}

#[test]
fn a_macro_call_with_a_list() {
    let source = r#"
        dispatch! { Add, #[cfg(feature = "fft")] Dft, #[cfg(test)] Fake, }
        impl Codegen for other::AddNode { fn emit(&self) { assert!(a, "no shapes") } }
        impl Codegen for other::DftNode { fn emit(&self) {} }"#;
    check("[[rule]]\nlist = 'dispatch'\ncode = '{name}Node'", source, &["Add: no shapes", "Dft [fft]"]);
}

#[test]
fn a_name_template_changes_case() {
    let source = "ops! { max_pool => max_pool; relu => relu } fn max_pool() {} fn relu() {}";
    check("[[rule]]\nlist = 'ops'\nname = '{name:camel}'", source, &["MaxPool", "Relu"]);
}

#[test]
fn an_extending_rule_adds_code_and_no_operators() {
    let registry = format!("{MATCH}[[rule]]\nmatch = 'node.op_type'\nfunction = 'fold'\nextend = true");
    let source = r#"
        fn run(node: &Node) { match node.op_type { "Pad" => {} _ => {} } }
        fn fold(node: &Node) { match node.op_type { "Pad" => assert!(a, "static pads"), "Fused" => {} _ => {} } }"#;
    check(&registry, source, &["Pad: static pads"]);
}

#[test]
fn declared_and_found_operators_stand_together() {
    let registry = format!(
        "{MATCH}[[operator]]\nname = 'Dft'\nhandler = 'fft::dft'\nopsets = '17+'\nlimitations = 'ignores inverse'
         [[operator]]\nname = 'Gone'\nhandler = 'gone'\noptional = true"
    );
    let source = r#"
        fn run(node: &Node) { match node.op_type { "Add" => {} _ => {} } }
        #[cfg(feature = "fft")] mod fft { pub fn dft() { assert!(a, "powers of two") } }"#;
    check(&registry, source, &["Add", "Dft [17+] [fft]: ignores inverse | powers of two"]);
}

#[test]
fn cfg_gives_features_and_joins_alternatives() {
    let source = r#"
        fn run(node: &Node) {
            match node.op_type {
                #[cfg(all(feature = "a", feature = "b"))] "Both" => {}
                #[cfg(any(feature = "cuda", feature = "metal"))] "Either" => {}
                #[cfg(feature = "fft")] "Dft" => {}
                #[cfg(not(feature = "fft"))] "Dft" => todo!("enable fft"),
                #[cfg(test)] "Fake" => {}
                #[cfg(unix)] "Plain" => {}
                _ => {}
            }
        }"#;
    check(MATCH, source, &["Both [a and b]", "Dft [fft]: enable fft", "Either [cuda or metal]", "Plain"]);
}

#[test]
fn a_feature_of_the_whole_dispatcher_stands_once() {
    let source =
        r#"#[cfg(feature = "onnx")] mod a { fn run(node: &Node) { match node.op_type { "A" => {} } } }"#;
    let matrix = matrix(MATCH, source);
    assert_eq!((matrix.features, matrix.operators[0].features.len()), (vec!["onnx".to_owned()], 0));
    check(
        &format!("{MATCH}[[operator]]\nname = 'B'\nhandler = 'b'"),
        &format!("{source} fn b() {{}}"),
        &["A [onnx]", "B"],
    );
}

#[test]
fn a_rule_that_matches_nothing_is_an_error() {
    let source = r#"fn run(node: &Node) { match node.kind { "A" => {} "B" => {} } }"#;
    check_error(MATCH, source, &["ops.toml:1:", "matches nothing", "is on `node.kind`"]);
    check_error("[[rule]]\nmatch = 'node.kind'\nfunction = 'runn'", source, &["did you mean `run`"]);
    check_error("[[rule]]\nmatch = 'node.kind'\nfile = 'src/lob.rs'", source, &["did you mean `src/lib.rs`"]);
    check_error("[[rule]]\ncall = 'reg.add'\noptional = true", source, &["no operator was found"]);
    check("[[rule]]\nmatch = 'node.kind'\n[[rule]]\ncall = 'reg.add'\noptional = true", source, &["A", "B"]);
}

#[test]
fn one_function_may_register_a_name_again() {
    let source = r#"fn all() { reg.add("A", a); reg.add("A", b); reg.add("B", c); } fn more() { reg.add("B", c); }
        fn a() { if x { bail!("only zeros are supported") } } fn b() { if y { bail!("only ones are supported") } } fn c() {}"#;
    check(
        "[[rule]]\ncall = 'reg.add'",
        source,
        &["A: only ones are supported | only zeros are supported", "B"],
    );
}

#[test]
fn a_chain_of_if_is_a_dispatcher_where_there_is_no_match() {
    let source = r#"fn run(node: &Node) {
        if node.op_type == "A" || node.op_type == "B" { a() }
        else if matches!(node.op_type.as_str(), "C") { if x { bail!("only zeros are supported") } }
        if ["D"].contains(&node.op_type) { return a() }
    } fn a() {}"#;
    check(MATCH, source, &["A", "B", "C: only zeros are supported", "D"]);
}

#[test]
fn one_name_twice_in_one_domain_is_an_error() {
    let source = "fn all() {\nreg.add(\"A\", a); } fn more() {\nreg.add(\"A\", b);\n}";
    check_error("[[rule]]\ncall = 'reg.add'", source, &["lib.rs:3:", "`A` appears twice", "lib.rs:2"]);
    check_error("[[operator]]\nname = 'A'\n[[operator]]\nname = 'A'", "", &["ops.toml:3:", "appears twice"]);
    check("[[operator]]\nname = 'A'\n[[operator]]\nname = 'A'\ndomain = 'x'", "", &["A", "A [x]"]);
}

#[test]
fn a_registration_that_cannot_be_read_is_an_error() {
    let rule = "[[rule]]\ncall = 'reg.add'";
    check_error(rule, "fn all(name: &str) {\nreg.add(name, a); }", &["lib.rs:2:", "`name` isn't known"]);
    check_error(rule, "fn all() {\nreg.add(); }", &["lib.rs:2:", "doesn't fit the pattern"]);
    check_error(
        "[[rule]]\nlist = 'ops'\ncode = '{name}Node'",
        "\nops![Add];",
        &["lib.rs:2:", "no `AddNode`"],
    );
}

#[test]
fn a_missing_handler_is_an_error() {
    let registry = "[[operator]]\nname = 'Conv'\nhandler = 'conv::convv'";
    check_error(registry, "mod conv { pub fn conv() {} }", &["ops.toml:3:", "did you mean `conv::conv`"]);
}

#[test]
fn a_list_may_be_a_constant_or_the_argument_of_a_call() {
    let source = r#"
        static OPS: &[(&str, Handler)] = &[("Abs", abs), #[cfg(feature = "x")] ("Neg", |_| {})];
        fn more() -> Map { HashMap::from([("Relu", relu as Handler)]) }
        fn abs() { assert!(x, "no bytes") }
        fn relu() { assert!(x, "no integers") }"#;
    check(
        "rule = [{ list = 'OPS' }, { list = 'HashMap::from' }]",
        source,
        &["Abs: no bytes", "Neg [x]", "Relu: no integers"],
    );
}

#[test]
fn a_method_may_give_the_name() {
    let source = r#"
        fn all() { reg.add(Box::new(MatMulOp)); reg.add(Box::new(Unary { name: "Abs" })); }
        struct MatMulOp; struct Unary { name: &'static str }
        impl Op for MatMulOp { fn op_type(&self) -> &str { "MatMul" } fn run(&self) { assert!(x, "2-D only") } }
        impl Op for Unary { fn op_type(&self) -> &str { self.name } }"#;
    check("[[rule]]\ncall = 'reg.add'\nname_method = 'op_type'", source, &["Abs", "MatMul: 2-D only"]);
    check_error(
        "[[rule]]\ncall = 'reg.add'\nname_method = 'name'",
        source,
        &["lib.rs:2:", "no method `name`"],
    );
}

#[test]
fn a_handler_may_be_kept_in_a_variable() {
    let source = r#"
        fn all() { let pad = Arc::new(Pad); if cfg!(feature = "pad") { reg.add("Pad", pad.clone()); } }
        struct Pad;
        impl Op for Pad { fn run(&self) { assert!(x, "zeros only") } }"#;
    check("[[rule]]\ncall = 'reg.add'", source, &["Pad [pad]: zeros only"]);
}

#[test]
fn no_arm_is_dropped_in_silence() {
    let source = r#"
        const CONV: u32 = Op::Conv as u32;
        fn run(node: &Node) {
            match node.op_type {
                CONV => {}
                "" => {}
                _ if node.is_extension => match node.op_type { "Gelu" => {} _ => {} },
                name if name.starts_with("Reduce") => {}
            }
        }"#;
    check_error(MATCH, source, &["lib.rs:8:", "aren't known before the program runs", "`partial = true`"]);
    check(&format!("{MATCH}partial = true"), source, &["CONV", "Gelu"]);
}

#[test]
fn a_guard_on_every_arm_is_a_limitation() {
    let source = r#"
        fn run(node: &Node) {
            match node.op_type {
                "Conv" if node.group == 1 => {}
                "Pad" if node.is_small => {}
                "Pad" => {}
                _ => bail!("no"),
            }
        }"#;
    check(MATCH, source, &["Conv: only when node.group == 1", "Pad"]);
}

#[test]
fn macros_may_write_the_registrations() {
    let source = r#"
        #[cfg(feature = "gpu")] macro_rules! extra { ($reg:ident) => { $reg.add("Gpu") } }
        #[cfg(not(feature = "gpu"))] macro_rules! extra { ($reg:ident) => { $reg.add("Cpu") } }
        macro_rules! op { ($(#[$doc:meta])+ $name:ident) => { fn $name() { reg.add(stringify!($name)) } } }
        macro_rules! dispatch { ($node:expr, $($name:literal),*) => { match $node.op_type { $($name => {})* } } }
        op! { /// Documented.
            Abs }
        fn all() { extra!(reg); }
        fn run(node: &Node) { dispatch!(node, "Neg") }"#;
    check(
        &format!("{MATCH}[[rule]]\ncall = 'reg.add'"),
        source,
        &["Abs", "Cpu [not gpu]", "Gpu [gpu]", "Neg"],
    );
}

#[test]
fn a_branch_that_leaves_before_the_match_is_an_operator() {
    let source = r#"
        fn run(nodes: &[Node]) {
            for node in nodes { if node.op_type == "Skipped" { continue; } count(node); }
            for node in nodes {
                if node.op_type == "Constant" { assert!(x, "dense"); continue; }
                if node.op_type == "Counted" { count(); }
                match node.op_type { "Add" => {}, _ => no() }
            }
        }"#;
    check(MATCH, source, &["Add", "Constant: dense"]);
    check(&format!("{MATCH}[[operator]]\nname = 'Constant'"), source, &["Add", "Constant"]);

    let nested = r#"fn run(node: &Node) {
        if matches!(node.op_type, "Add" | "Mul") { return match node.op_type { "Add" => add(), "Mul" => mul() }; } }"#;
    check(MATCH, nested, &["Add", "Mul"]);
}

#[test]
fn a_variant_gets_each_name_that_leads_to_it() {
    let source = r#"
        fn parse(name: &str) -> Kind { match name { "Sum" | "Add" => Kind::Plus, _ => Kind::Other } }
        fn run(node: &Node) { match node.op_type { Kind::Plus => assert!(x, "two inputs"), Kind::Fused => {} } }"#;
    check(&format!("{MATCH}spelling = 'parse'"), source, &["Add: two inputs", "Fused", "Sum: two inputs"]);
    check_error(
        &format!("{MATCH}spelling = 'run'"),
        source,
        &["no function `run` whose `match` turns names"],
    );
}

#[test]
fn an_unreachable_arm_leaves_its_operator_unread() {
    let source = r#"fn run(node: &Node) { match node.op_type { "Scan" => unreachable!(), "Loop" => unreachable!("no loops") } }"#;
    let rows = matrix(MATCH, source).operators;
    assert_eq!((rows[0].status, rows[0].incomplete), (Status::Stub, false));
    assert_eq!((rows[1].status, rows[1].incomplete), (Status::Supported, true));
}

#[test]
fn variables_in_capitals_are_no_constants() {
    let source = r#"fn op(a: Other, b: Other) { let (M, K) = a.size(); let (L, N) = b.size(); if K != L { bail!("no fit") } }"#;
    let row = matrix("[[operator]]\nname = 'Gemm'\nhandler = 'op'", source).operators.remove(0);
    assert_eq!(row.status, Status::Limited);
}

#[test]
fn a_failed_downcast_is_an_invariant() {
    let source = |target| {
        format!(
            r#"fn op(node: Other) {{
                match node.downcast_ref::<{target}>() {{ Some(op) => drop(op), None => bail!("unsupported object") }} }}"#
        )
    };
    check_op("", &source("Conv"), &["(invariant) unsupported object"]);
    check_op("", &source("Const"), &["unsupported object"]);
}
