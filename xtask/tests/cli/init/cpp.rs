//! `init` on the ways in which C++ registers operators.

use super::finds_the_three;
use crate::Project;

const CPP_CODE: &str =
    "void add() {} void relu() {} void pad() { if (mode != 0) throw Unsupported(\"only zeros\"); }";

#[test]
fn every_shape_of_cpp_is_found() {
    let shapes = [
        "#define REGISTER_OP(name, code) int name##_at = put(#name, code);\nREGISTER_OP(Add, add) REGISTER_OP(Relu, relu) REGISTER_OP(Pad, pad)",
        "#define REGISTER_OP(code, name)\n#define REGISTER_OP_OLD(code, name)\nREGISTER_OP(add, Add); REGISTER_OP(relu, Relu); REGISTER_OP(pad, Pad);",
        "#define IMPORTER(name) void import##name()\nIMPORTER(Add) {} IMPORTER(Relu) {} IMPORTER(Pad) { pad(); }",
        r#"void all(Table& table) { table.AddOp("Add", add); table.AddOp("Relu", relu); table.AddOp("Pad", pad); }"#,
        r#"Registrar a("Add", add); Registrar b("Relu", relu); Registrar c("Pad", pad);"#,
        r#"const Entry kernels[] = {{"Add", add}, {"Relu", relu}, {"Pad", pad}};"#,
        "void run(Node* n) { switch (n->op) { case OP_Add: add(); break; case OP_Relu: relu(); break; case OP_Pad: pad(); } }",
        r#"void run(Node& n) { if (n.op_type() == "Add") add(); else if (n.op_type() == "Relu") relu(); else if (n.op_type() == "Pad") pad(); }"#,
    ];
    for shape in shapes {
        let project = Project::empty();
        project.write("src/ops.cc", format!("{CPP_CODE}\n{shape}")).write("src/ops_test.cc", "#if");
        finds_the_three(&project);
    }
}

#[test]
fn a_cpp_project_is_checked_at_a_commit_and_compared_with_a_revision() {
    let project = Project::empty();
    let table = r#"const Entry kernels[] = {{"Add", add}, {"Relu", relu}, {"Pad", pad}};"#;
    project.write("src/code.h", CPP_CODE).write("src/ops.cc", format!("#include \"code.h\"\n{table}"));
    finds_the_three(&project);
    project.release("v1");

    project.write("src/code.h", CPP_CODE.replace("only zeros", "only edges")).git("add --all").exits(0);
    project.run("hook run").exits(1).says(&["docs/op_matrix.md"]);
    project.run("ops diff v1").prints(&["only zeros", "only edges"]);
}
