//! `init` on the ways in which Rust registers operators.

use super::{finds_the_three, rust};

#[test]
fn every_shape_of_rust_is_found() {
    let shapes = [
        r#"fn run(n: &Node) { match n.kind.as_str() { "Add" => add(), "Relu" => relu(), "Pad" => pad(), _ => no() } }"#,
        "fn run(n: Kind) { match n { Kind::Add => add(), Kind::Relu(a) => relu(), Kind::Pad { .. } => pad() } }",
        r#"fn run(n: &Node) { match (n.rank, n.kind) { (_, "Add") => add(), (_, "Relu") => relu(), (_, "Pad") => pad() } }"#,
        r#"fn all(m: &mut Map) { m.insert("Add", add); m.insert("Relu", relu); m.insert("Pad", pad); }"#,
        r#"fn all() { Table::new().with("Add", add).with("Relu", relu).with("Pad", pad); }"#,
        r#"fn all(r: R) { r.put(Key::new("Add"), add); r.put(Key::new("Relu"), relu); r.put(Key::new("Pad"), pad); }"#,
        r#"fn all(r: R) { r.add::<AddOp>("Add"); r.add::<ReluOp>("Relu"); r.add::<PadOp>("Pad"); }"#,
        "fn all(r: R) { r.register(Box::new(AddOp)); r.register(Box::new(ReluOp)); r.register(Box::new(PadOp)); }",
        r#"const A: [Def; 3] = [Def { id: "Add", f: add }, Def { id: "Relu", f: relu }, Def { id: "Pad", f: pad }];"#,
        r#"static TABLE: &[(&str, F)] = &[("Add", add), ("Relu", relu), ("Pad", pad)];"#,
        r#"fn all() { phf_map! { "Add" => add, "Relu" => relu, "Pad" => pad }; }"#,
        "dispatch! { Add, Relu, Pad }",
        r#"fn run(op: &str) { if op == "Add" { add() } else if op == "Relu" { relu() } else if op == "Pad" { pad() } }"#,
        r#"fn all() { let mut r = R::new(); r.unary("Relu", relu); r.binary("Add", add); more(&mut r); }
           fn more(reg: &mut R) { reg.unary("Pad", pad); }
           fn other() { let mut r = R::new(); r.unary("Blur", add); }"#,
        r#"fn run(kind: Kind, n: &Node) { match kind { Kind::Add => add(), Kind::Relu => relu(), Kind::Other => rest(n) } }
           fn rest(n: &Node) { match n.op_type { "Pad" => pad(), _ => no() } }"#,
        r#"fn run(op: &str) -> bool { math(op) || layout(op) }
           fn math(op: &str) -> bool { match op { "Add" => add(), "Relu" => relu(), _ => return false }; true }
           fn layout(op: &str) -> bool { match op { "Pad" => pad(), _ => return false }; true }"#,
        r#"op!(Add); op!("Relu", ReluOp); op!(Pad);"#,
        r#"fn run(nodes: &[Node]) { for node in nodes {
               if node.op_type == "Relu" { relu(); continue; }
               match node.op_type.as_str() { "Add" => add(), "Pad" => pad(), _ => no() } } }"#,
        r#"fn run(op: &str) { match op { "Add" | "Relu" => math(op), "Pad" => pad(), _ => no() } }
           fn math(op: &str) { match op { "Add" => add(), "Relu" => relu(), _ => no() } }"#,
        r#"struct Math; struct Layout;
           impl Handler for Math { fn takes(&self, op: &str) -> bool { matches!(op, "Add" | "Relu") } fn run(&self) {} }
           impl Handler for Layout { fn takes(&self, op: &str) -> bool { op == "Pad" } fn run(&self) { pad() } }"#,
        r#"fn parse(name: &str) -> Option<Kind> {
               Some(match name { "Add" => Kind::Sum, "Relu" => Kind::Relu, "Pad" => Kind::Pad, _ => return None }) }
           fn run(op_type: Kind) { match op_type { Kind::Sum => add(), Kind::Relu => relu(), Kind::Pad => pad() } }"#,
    ];
    for shape in shapes {
        finds_the_three(&rust(shape));
    }
}

#[test]
fn operators_that_an_attribute_registers_are_said_to_be_unread() {
    let project = rust(r#"#[op("Abs")] fn a() {} #[op("Sin")] fn b() {} #[op] fn cos() {}"#);
    project.run("init").exits(1).says(&["lib.rs:1", "`#[op]` seems to register 3 operators"]);
}

#[test]
fn names_of_no_framework_are_found_where_the_code_calls_them_operators() {
    let project = rust(
        r#"fn run(n: &Node) { match n.op_type { "Blur" => add(), "Warp" => relu(), "Frame" => pad() } }"#,
    );
    project.run("init").exits(0).says(&["(Blur, Frame, Warp)"]);
}

#[test]
fn the_methods_of_one_enum_are_listed_once() {
    let method = |name| {
        format!(
            "fn {name}(&self) {{ match self {{ Op::Add(a) => add(), Op::Relu(a) => relu(), Op::Pad(a) => pad() }} }}"
        )
    };
    let project = rust(&format!("impl Op {{ {} {} }}", method("run"), method("prove")));
    project.run("init --pick 2").exits(2);
    finds_the_three(&project);
}

#[test]
fn a_missing_dependency_is_reported_once_and_left_out() {
    let table = |name| {
        format!(
            r#"fn {name}(op: &str) {{ match op {{ "Add" => add(), "{name}" => relu(), "Pad" => pad() }} }}"#
        )
    };
    let project = rust(&format!("{} {}", table("Relu"), table("Tanh")));
    project.write("crates/rt/Cargo.toml", "package.name = 'rt'\ndependencies.gone.path = '../../gone'");

    let run = project.run("init").exits(0).says(&["3 operators", "limitations may be missing"]);
    assert_eq!(run.stderr.matches("if it is a submodule").count(), 1);
    assert!(project.read("ops/ops.toml").contains("siblings = []"));
    project.run("ops").prints(&["only zeros"]);
}

#[test]
fn the_loaders_strings_come_before_the_runtimes_own_enum() {
    let project = rust(
        r#"fn run(op: Op) { match op { Op::Add => add(), Op::Relu => relu(), Op::Pad => pad(), Op::Abs => pad() } }
           fn load(op_type: &str) { match op_type { "Add" => add(), "Relu" => relu(), "Pad" => pad() } }"#,
    );
    project.run("init").says(&["1. a `match` on `op_type`", "2. a `match` on `op`"]);

    let project = rust(
        r#"fn run(op: Op) { match op { Op::Add | Op::Mul => add(), Op::Relu => relu(), Op::Pad | Op::Abs => pad() } }
           fn fuse(op_type: &str) { match op_type { "Add" => add(), "Relu" => relu(), "Pad" => pad(), _ => {} } }"#,
    );
    project.run("init").says(&["1. a `match` on `op`"]);
}
