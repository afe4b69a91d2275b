//! What `init` writes for a runtime whose operators have ONNX's names.

use super::rust;
use crate::Project;

/// A crate that dispatches on some of ONNX's names and on others, with code for `Elu` and `Selu`.
fn with_onnx_names(others: &str, more: &str) -> Project {
    rust(&format!(
        r#"fn run(node: &Node) {{ match node.op_type {{
               "Abs" | "Add" | "Cos" | "Exp" | "Log" | "Mul" | "Relu" | "Sin" {others} => add(),
               "Elu" => kernels::elu(get_attr(node, "alpha")),
               "Selu" => kernels::selu(get_attr(node, "alpha")),
               _ => no() }} }}
           fn get_attr(node: &Node, name: &str) -> f32 {{ node.attrs[name] }}
           {more}"#
    ))
}

#[test]
fn a_helper_for_attributes_is_read() {
    let project = with_onnx_names("", "");
    project.run("init").exits(0);
    project.run("ops").prints(&["the attribute `gamma` is ignored"]);
}

#[test]
fn an_error_for_leftover_attributes_makes_them_refused() {
    let project = with_onnx_names("", "fn load() { return Err(Error::LeftoverAttributes(rest)); }");
    project.run("init").exits(0);
    project.run("ops").prints(&["the attribute `gamma` is not supported"]);
}

#[test]
fn a_framework_that_only_shares_names_with_onnx_gets_no_standard() {
    let project = with_onnx_names(r#"| "LogicalAnd" | "LogicalOr""#, "");
    project.run("init").exits(0);
    assert!(!project.read("ops/ops.toml").contains("standard = "));
}

#[test]
fn a_name_in_the_wrong_case_is_not_taken_for_the_standards() {
    let project = with_onnx_names(r#"| "Tan" | "Hardswish""#, "");
    project.run("init").exits(0);
    assert!(!project.read("ops/ops.toml").contains("HardSwish"));
    project.run("ops").says(&["`Hardswish` is neither in the standard"]);
}

#[test]
fn shape_inference_ranks_low_and_ignores_nothing() {
    let table = |function| {
        format!(
            r#"fn {function}(node: &Node) {{ match node.op_type {{
                   "Abs" | "Add" | "Cos" | "Exp" | "Log" | "Mul" | "Relu" | "Sin" => add(),
                   "Selu" => kernels::selu(node.attrs["alpha"]), "Pad" => pad(), _ => no() }} }}"#
        )
    };
    let project = rust(&format!("{} {}", table("infer_shapes"), table("run")));
    project.run("init").exits(0);
    project.run("ops").prints(&["the attribute `gamma` is ignored"]);

    let project = rust(&table("infer_shapes"));
    project.run("init").exits(0);
    assert!(!project.run("ops").stdout.contains("is ignored"));
}

#[test]
fn an_operator_that_only_the_loader_tests_for_is_reported() {
    let loader = r#"fn load(node: &Node) { if node.op_type == "If" { branch() } else if node.op_type == "Add" { fuse() } }"#;
    let run = with_onnx_names("", loader).run("init --print");
    run.says(&["other code tests for: `If` (crates/rt/src/lib.rs:7)\n"]);

    let project = Project::empty();
    let source = "
def convert(node): ...
OPS = dict.fromkeys(['Abs'], convert) | {name: convert for name in 'Add Cos Exp Log Mul Relu Sin'.split()}
def load(node):
    if node.op_type == 'Constant': return
    OPS[node.op_type](node)
";
    project.write("p/__init__.py", source).run("init").says(&["`Constant` (p/__init__.py:5)"]);
}
