//! `init`: what it offers and writes, in small projects and in published ones.

mod cpp;
mod python;
mod rust;
mod standard;

use std::path::Path;

use crate::{Project, files};

const PAD: &str = "fn pad() { if mode != 0 { return Err(Error::Unsupported(\"only zeros\")); } }";
const TYPES: &str = "struct AddOp; struct ReluOp; struct PadOp;
    impl Op for AddOp { fn name(&self) -> &str { \"Add\" } } impl Op for ReluOp { fn name(&self) -> &str { \"Relu\" } }
    impl Op for PadOp { fn name(&self) -> &str { \"Pad\" } fn run(&self) { pad() } }";

fn rust(source: &str) -> Project {
    let project = Project::empty();
    project
        .write("Cargo.toml", "workspace.members = ['crates/*']")
        .write("crates/rt/Cargo.toml", "package.name = 'rt'");
    project.write("crates/rt/src/lib.rs", format!("{source}\n{PAD}\nfn add() {{}} fn relu() {{}}\n{TYPES}"));
    project
}

#[track_caller]
fn finds_the_three(project: &Project) {
    project.run("init").says(&["3 operators (Add, Pad, Relu), 1 with limitations", "opsheet docs"]);
    project.run("docs").exits(0);
    assert!(project.read("docs/op_matrix.md").contains("| `Pad` | only zeros |"));
}

fn two_tables() -> Project {
    let project = Project::empty();
    project.write("p/__init__.py", "");
    project.write("p/onnx.py", "def f(): ...\nOPS = {'Add': f, 'Relu': f, 'Pad': f, 'Abs': f}");
    project.write("p/torch.py", "def f(): ...\nOPS = {'add': f, 'relu': f, 'cat': f}");
    project
}

#[test]
fn tables_are_kept_apart_and_can_all_be_written() {
    let project = two_tables();
    project.run("init --all").exits(0).says(&["4 operators", "3 operators"]);
    project.run("docs").exits(0);

    assert!(!project.read("docs/op_matrix.md").contains("`cat`"));
    assert!(project.read("docs/op_matrix_torch.md").contains("`cat`"));
}

#[test]
fn a_table_that_is_kept_by_hand_is_audited_and_gets_markers_on_request() {
    let page = "# P\r\n\r\n| Op |\r\n|-|\r\n| Add |\r\n| Pad |\r\n| Abs |\r\n| Min |\r\n\r\nThe end\r\n";
    let project = two_tables();
    project.write("README.md", page);
    project.run("init").exits(0).says(&[
        "README.md:3",
        "absent (Min)",
        "undocumented (Relu)",
        "init --markers",
    ]);
    assert_eq!(project.read("README.md"), page);

    project.run("init --markers").exits(0);
    project.run("docs").exits(0);
    let new = project.read("README.md");
    assert!(new.starts_with("# P\r\n") && new.ends_with("\r\nThe end\r\n"), "{new}");
    assert!(new.contains("`Relu`") && !new.contains("Min"), "{new}");
}

#[test]
fn no_markers_go_around_other_text() {
    for page in
        ["- Fast\n- Add\n- Pad\n- Abs", "| Op |\n|-|\n| Add |\n| Pad |\n| Abs |\nAll others fall back."]
    {
        let project = two_tables();
        project.write("README.md", page).refuses("init --markers", &["no file is written"]);
        assert_eq!(project.read("README.md"), page);
    }
}

#[cfg(unix)]
#[test]
fn the_imported_table_is_compared_with_what_was_read() {
    let project = two_tables();
    project.run("init").exits(0);
    project.run("ops verify").exits(0).prints(&["4 names, just those"]);

    project.write(
        "p/onnx.py",
        project.read("p/onnx.py") + "\nprint('hello')\nexec(\"OPS['Sin'] = OPS.pop('Abs')\")",
    );
    project.run("ops verify").exits(1).prints(&["not read (1)\n  Sin", "not in the table (1)\n  Abs"]);
    project.refuses("ops verify --table p.onnx:NOPE", &["can't import `p.onnx:NOPE`"]);
}

#[test]
fn a_project_without_a_registry_gets_no_file() {
    let project = rust(
        r#"fn a(c: &str) { match c { "start" => add(), "stop" => relu(), "list" => pad() } }
           fn b(k: Kind) -> &str { match k { Kind::Add => "+", Kind::Sub => "-", Kind::Mul => "*" } }"#,
    );
    project.write(
        "p/__init__.py",
        "def f(mode):\n if mode == 'add': a()\n elif mode == 'mul': b()\n elif mode == 'max': c()",
    );
    project.write("broken/Cargo.toml", "package.name = 'b'").write("broken/src/lib.rs", "{");
    let before = files(&project.root);
    project.run("init").exits(1).says(&["not searched: broken/src/lib.rs:1:", "no file is written"]);
    assert_eq!(files(&project.root), before);
}

#[test]
fn another_place_can_be_picked_and_nothing_is_overwritten() {
    let project = rust(
        r#"fn a(n: N) { match n.kind { "Add" => add(), "Relu" => relu(), "Pad" => pad(), "Abs" => pad() } }
           fn b(n: N) { match n.kind { "Sin" => add(), "Cos" => relu(), "Tan" => pad() } }"#,
    );
    project.write("docs/op_matrix.md", "by hand").write("ops/ops.schema.json", "mine");
    project.refuses("init --pick 3", &["there is no place 3"]);
    project.run("init --print").exits(0).prints(&["function = \"a\""]).says(&["--pick N"]);
    project.run("init --pick 2").exits(0).says(&["`docs` won't replace it"]);
    assert!(project.read("ops/ops.toml").contains("function = \"b\""));
    assert_eq!(project.read("ops/ops.schema.json") + &project.read("docs/op_matrix.md"), "mineby hand");
    let before = files(&project.root);
    project.run("init").exits(0).says(&["stays as it is"]);
    crate::Run::of(project.command("init").current_dir(project.root.join("crates")))
        .exits(2)
        .says(&["inside a project"]);
    project.refuses("init --pick 1", &["remove ops/ops.toml first"]);
    assert_eq!(files(&project.root), before);
}

#[test]
fn the_alias_joins_cargos_configuration_and_an_xtask_is_left_alone() {
    let alias = "xtask = \"run --quiet --manifest-path xtask/Cargo.toml --\"";
    for old in
        ["", "[build]\njobs = 1", "[alias] # mine\nb = 'build'\n[env]\nA = 'b'\n", "alias.b = 'build'\n"]
    {
        let project = Project::runtime();
        project
            .write(".cargo/config.toml", old)
            .run("init --xtask --from https://example.com/o#abc")
            .exits(0)
            .says(&["cargo xtask docs"]);
        let new = project.read(".cargo/config.toml");
        assert!(new.contains(alias) && old.lines().all(|line| new.contains(line)), "{new}");
        assert!(new.parse::<toml::Table>().unwrap()["alias"].get("xtask").is_some());
        assert!(
            project
                .read("xtask/Cargo.toml")
                .contains(r#"{ git = "https://example.com/o", rev = "abc", default-features = false }"#)
        );
    }
    let project = Project::runtime();
    let before = files(&project.write("xtask/Cargo.toml", "").root);
    project
        .run("init --xtask --from 0.1")
        .exits(0)
        .says(&["opsheet = { version = \"0.1\"", "opsheet::Command"]);
    assert_eq!(files(&project.root), before);
}

/// Without their names, so that no recipe can play a part.
#[test]
#[ignore = "downloads crates and wheels"]
fn published_runtimes_are_found_by_their_shape() {
    let crates = [
        ("burn-onnx@0.22.0", "impl_node_codegen_dispatch", 177),
        ("candle-onnx@0.11.1", "node.op_type", 82),
        ("onnx-ir@0.22.0", ".register", 179),
        ("oxionnx-ops@0.1.7", ".register_as", 204),
        ("rten@0.28.0", "register_op", 161),
        ("stonnx@0.1.3", "m.insert", 36),
        ("microflow-macros@0.1.1", "src/lib.rs", 6),
        ("tract-nnef@0.23.12", "primitive", 70),
        ("tract-onnx@0.23.12", "reg.insert", 183),
        ("tract-tensorflow@0.23.9", "reg.insert", 71),
        ("wonnx@0.5.1", "node.get_op_type()", 80),
    ];
    let wheels = [
        ("coremltools@9.0", "register_torch_op", 447),
        ("onnx2tf@1.29.24", "onnx2tf.ops.*", 207),
        ("onnx2torch@1.5.15", "add_converter", 108),
        ("tf2onnx@1.17.0", "tfl_op", 414),
    ];
    let check = |source: &Path, subject: &str, operators: usize| {
        let project = Project::empty();
        for (name, content) in files(source) {
            project.write(name.to_str().unwrap(), content);
        }
        if source.join("Cargo.toml").exists() {
            project.write("Cargo.toml", "package.name = 'unnamed'");
        }
        project.run("init").exits(0);
        assert!(
            project.read("ops/ops.toml").contains(&format!(" = \"{subject}\"\n")),
            "{}",
            project.read("ops/ops.toml")
        );
        project.run("docs").exits(0).says(&[&format!("{operators} operators;")]);
    };
    for (spec, subject, operators) in crates {
        check(&opsheet_source::cargo::Published::parse(spec).unwrap().fetch().unwrap(), subject, operators);
    }
    for (spec, subject, operators) in wheels {
        check(&opsheet_source::python::fetch(spec).unwrap(), subject, operators);
    }
}

#[test]
fn a_recipe_is_made_to_read_the_project() {
    let project = Project::empty();
    project.write("src/lib.rs", "mod eval;").write("src/eval.rs", crate::SOURCE);
    project.refuses("init --recipe wonnx", &["matches nothing"]);
    project.run("init --recipe candle-onnx").exits(0).says(&["2 operators"]);
    project.run("ops").exits(0).prints(&["only zeros"]);
}

#[test]
fn a_package_gets_its_recipe_unless_a_place_is_picked() {
    let project = Project::empty();
    project.write("onnx/Cargo.toml", "package.name = 'candle-onnx'").write("onnx/src/lib.rs", "mod eval;");
    project.write("onnx/src/eval.rs", crate::SOURCE.replace("\"Pad\"", "\"Pad\" | \"Tile\""));
    project.run("init --print").exits(0).prints(&["path = \"../onnx\"", "Error::Msg"]).says(&["is tuned"]);
    assert!(!project.run("init --print --pick 1").exits(0).stdout.contains("Error::Msg"));
}

#[test]
fn a_dated_or_generated_page_is_no_table_that_is_kept_by_hand() {
    let pages = [
        ("docs/operators.md", "", true),
        ("docs/2026-04-17-plan.md", "", false),
        ("docs/operators.md", "*This file is automatically generated.*", false),
    ];
    for (page, notice, is_audited) in pages {
        let project =
            rust(r#"fn run(op: &str) { match op { "Add" => add(), "Relu" => relu(), "Pad" => pad() } }"#);
        project.write(page, format!("{notice}\n\n- Add\n- Relu\n"));
        assert_eq!(project.run("init").stderr.contains("kept by hand"), is_audited, "{page}");
    }
}
