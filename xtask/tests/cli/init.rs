//! `init`: one small project of each shape, and published ones.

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
fn every_shape_of_python_is_found() {
    let shapes = [
        "TABLE = {'Add': add, 'Relu': add, 'Pad': pad}",
        "T = {}\nT['Add'] = add\nT['Relu'] = add\nT['Pad'] = pad",
        "table.put('Add', add)\ntable.put('Relu', add)\ntable.put('Pad', pad)",
        "@handles(op_type='Add')\n@handles(op_type='Relu')\ndef a(): pass\n@handles(op_type='Pad')\ndef b(): pad()",
        "@register(kind='Add', since='0.1')\n@register(kind='Relu', since='0.1')\nclass A:\n    def run(self): pass\n\
 @register(kind='Pad', since='0.2')\nclass B:\n    def run(self): pad()",
        "A = {'x:Add': 1}\n@register([n.replace('x:', '') for n in list(A.keys()) + ['Relu']])\ndef a(): pass\n@register('Pad')\ndef b(): pad()",
        "def run(n):\n    if n.kind in ('Add', 'Relu'):\n        add()\n    elif n.kind == 'Pad':\n        pad()",
    ];
    for (shape, file) in
        shapes.into_iter().zip(["src/p/__init__.py", "p/__init__.py", "convert.py"].iter().cycle())
    {
        let project = Project::empty();
        project.write(
            file,
            format!(
                "def add(): pass\ndef pad():\n    if x: raise NotImplementedError('only zeros')\n{shape}\n"
            ),
        );
        project.write("tests/__init__.py", "OPS = dict(Abs=f, Cos=f, Sin=f, Tan=f)");
        finds_the_three(&project);
    }
}

#[test]
fn a_call_that_only_reports_what_is_unsupported_is_a_message() {
    let source = "
def warn_unsupported(attribute): print(attribute)
def pad(node, errors):
    if node.is_odd(): warn_unsupported('mode')
    if node.is_wide(): warn_unsupported('pads')
    if node.is_deep(): warn_unsupported('axes')
def add(node, errors):
    if node.is_odd(): return errors.unsupported(node, 'only two inputs')
    if node.is_wide(): return errors.unsupported(node, 'no broadcasting')
    if node.is_deep(): return errors.unsupported(node, 'invalid axis')
OPS = {'Add': add, 'Pad': pad, 'Relu': lambda node: node}
";
    let project = Project::empty();
    project.write("p/__init__.py", source).run("init").exits(0);

    let page =
        project.run("ops").prints(&["some values of `mode` are not supported", "only two inputs"]).stdout;
    assert!(!page.contains("invalid axis"), "{page}");
}

#[test]
fn a_registrar_may_reach_its_dictionary_through_partial() {
    let source = "
import functools
def same(node): ...
OPS = {'Abs': same, 'Add': same, 'Cos': same}
def _put(code, name): OPS[name] = code
def register(name): return functools.partial(_put, name=name)
@register('Pad')
def pad(node): ...
@register('Relu')
def relu(node): ...
@register('Tanh')
def tanh(node): ...
";
    let project = Project::empty();
    project.write("p/__init__.py", source).run("init").says(&["6 operators"]);
    assert!(!project.read("ops/ops.toml").contains("partial"));
}

#[test]
fn a_package_may_look_its_modules_up_among_its_globals() {
    let project = Project::empty();
    project
        .write("p/__init__.py", "from . import *\ndef generator(op): return globals().get(op).Generator()");
    project.write("p/Add.py", "class Generator: ...").write("p/Relu.py", "class Generator: ...");
    project.write(
        "p/Pad.py",
        "class Generator:\n def run(self, x):\n  if x: raise NotImplementedError('only zeros')",
    );
    finds_the_three(&project);
}

#[test]
fn modules_that_export_their_globals_are_one_table() {
    let exports = "__all__ = [name for name in globals() if name[0] != '_']";
    let project = Project::empty();
    project
        .write("p/__init__.py", "from .math import *\nfrom .layout import *\nclass RunError(Exception): ...");
    project.write("p/math.py", format!("class Add: ...\nclass Relu: ...\n{exports}"));
    project.write(
        "p/layout.py",
        format!("class Pad:\n def run(self, x):\n  if x: raise NotImplementedError('only zeros')\n{exports}"),
    );
    finds_the_three(&project);
}

#[test]
fn keys_may_start_with_an_alias_of_another_packages_module() {
    let source = "import torch\naten = torch.ops.aten\ndef lowering(*ops): ...\n\
@lowering(aten.add.Tensor, aten.sort.default)\ndef a(): ...\n@lowering(aten.relu.default)\ndef b(): ...";
    Project::empty()
        .write("p/__init__.py", source)
        .run("init")
        .says(&["3 operators (torch.ops.aten.add.Tensor"]);
}

#[test]
fn a_decorator_whose_names_are_all_unreadable_is_reported() {
    let source = "kinds = load()\ndef lowering(*ops): ...\n\
@lowering(kinds.add)\n@lowering(kinds.mul)\ndef a(): ...\n@lowering(kinds.relu)\ndef b(): ...";
    Project::empty()
        .write("p/__init__.py", source)
        .run("init")
        .says(&["`@lowering` registers can't be read"]);
}

#[test]
fn a_generated_table_ranks_below_a_written_one() {
    let project = Project::empty();
    project.write("p/__init__.py", "def f(): ...\nOPS = dict(Add=f, Relu=f, Pad=f)");
    project.write(
        "p/schema.py",
        "# Autogenerated.\ndef g(): ...\nMAKERS = dict(Abs=g, Cos=g, Sin=g, Tan=g, Exp=g)",
    );
    project.run("init").says(&["1. the dictionary `OPS`", "2. the dictionary `MAKERS`"]);
}

#[test]
fn the_accessors_of_a_generated_class_are_no_registry() {
    let source = "class Operator:\n def Inputs(self): ...\n def Outputs(self): ...\n def Options(self): ...\n\
                  def read(table, name): return getattr(table, name)()\n";
    let project = Project::empty();
    project.write("p/__init__.py", source);
    project.run("init").says(&["looks like a registry"]);
}

#[test]
fn python_code_that_is_found_by_its_name_is_a_registry() {
    const PAD: &str = "if x: raise NotImplementedError('only zeros')";
    let shapes = [
        "class Parser:\n def run(self, node): getattr(self, 'on_' + node.op)(node)\n def on_Add(self, n): ...\n \
         def on_Relu(self, n): ...\n def on_Pad(self, n):\n  PAD",
        "class Parser:\n def run(self, node): eval('self.' + node.op + '_helper')(node)\n def Add_helper(self, n): ...\n \
         def Relu_helper(self, n): ...\n def Pad_helper(self, n):\n  PAD",
        "class Meta(type): ...\nclass Op(metaclass=Meta): ...\nclass Add(Op): ...\nclass Relu(Op): ...\nclass Pad(Op):\n def run(self):\n  PAD",
        "T = {}\ndef register(cls):\n T[cls.__name__] = cls\n@register\nclass Add: code = 'Abs'\n@register\nclass Relu: code = 'Max'\n\
@register\nclass Pad:\n code = 'Min'\n def run(self):\n  PAD",
        "class Op: ...\nclass A(Op): kind = 'Add'\nclass B(Op): kind = 'Relu'\nclass C(Op):\n kind = 'Pad'\n def run(self):\n  PAD",
        "T = {}\ndef one(name):\n def add(f): T[name] = f\n return add\ndef two(*names):\n def add(f):\n  for n in names: T[n] = f\n \
         return add\n@two('Add', 'Relu')\ndef a(): ...\n@one('Pad')\ndef b():\n PAD",
        "T = {}\ndef register(cls):\n T[cls.__name__] = cls\ndef make(node): return T.get(node.op_type + 'Node')\n\
         @register\nclass AddNode: ...\n@register\nclass ReluNode: ...\n@register\nclass PadNode:\n def run(self):\n  PAD",
        "T = {}\ndef register(name):\n def add(f): T[name or f.__name__] = f\n return add\n\
         @register('Add')\ndef a(): ...\n@register(None)\ndef Relu(): ...\n@register('Pad')\ndef b():\n PAD",
        "def register(name): ...\n@register('Add')\n@register('Relu')\ndef a(): ...\n@register(None)\ndef fallback(): ...\n\
         @register('Pad')\ndef b():\n PAD",
    ];
    for shape in shapes {
        finds_the_three(Project::empty().write("p/__init__.py", shape.replace("PAD", PAD)));
    }

    let project = Project::empty();
    project.write("p/__init__.py", "def run(node): import_module(f'p.ops.{node.op}').make(node)");
    project.write("p/ops/Add.py", "def make(n): ...").write("p/ops/Relu.py", "def make(n): ...");
    finds_the_three(project.write("p/ops/Pad.py", format!("def make(n):\n {PAD}")));
}

#[test]
fn a_package_in_a_namespace_is_read_under_its_whole_name() {
    let project = Project::empty();
    project.write("src/acme/convert/checks.py", "def pad():\n if x: raise NotImplementedError('only zeros')");
    project.write(
        "src/acme/convert/__init__.py",
        "from acme.convert.checks import pad\ndef add(): ...\nOPS = {'Add': add, 'Relu': add, 'Pad': pad}",
    );
    finds_the_three(&project);
    assert!(project.read("ops/ops.toml").contains("package = \"acme.convert\""));
}

#[test]
fn operators_that_an_attribute_registers_are_said_to_be_unread() {
    let project = rust(r#"#[op("Abs")] fn a() {} #[op("Sin")] fn b() {} #[op] fn cos() {}"#);
    project.run("init").exits(1).says(&["lib.rs:1", "`#[op]` seems to register 3 operators"]);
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
fn names_of_no_framework_are_found_where_the_code_calls_them_operators() {
    let project = rust(
        r#"fn run(n: &Node) { match n.op_type { "Blur" => add(), "Warp" => relu(), "Frame" => pad() } }"#,
    );
    project.run("init").exits(0).says(&["(Blur, Frame, Warp)"]);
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
fn what_classes_only_inherit_is_not_their_code() {
    let project = Project::empty();
    let source = "class Base:\n    def pool(self): raise NotImplementedError('no ceil_mode')
class A(Base):\n    def parse(self): pass
class B(Base):\n    def parse(self): pass
class C(Base):\n    def parse(self):\n        if x: raise NotImplementedError('only zeros')
OPS = {'Add': A, 'Relu': B, 'Pad': C}";
    finds_the_three(project.write("p/__init__.py", source));
    assert!(!project.read("docs/op_matrix.md").contains("ceil_mode"));
}

#[test]
fn a_table_gets_its_rules_however_many_they_are() {
    let names = "Abs Add Ceil Clip Cos Div Elu Erf Exp Floor Log Max Min Mul Neg Pad Pow Relu Sin Sub";
    let mut source = "TABLE = {}\n".to_owned();
    for name in names.split(' ') {
        source.extend([
            &format!("def handles_{name}(op):\n    def add(code):\n        TABLE[op] = code\n        return code\n    return add\n"),
            &format!("@handles_{name}('{name}')\ndef convert_{name}(node): pass\n"),
        ].map(String::as_str));
    }

    source += "@handles_Abs('Tan')\n@handles_Abs('Tanh')\ndef tangent(node): pass\n";

    let project = Project::empty();
    project.write("rt/__init__.py", source);
    project.run("init").says(&["22 operators"]);
}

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
fn a_missing_dependency_is_reported_once() {
    let table = |name| {
        format!(
            r#"fn {name}(op: &str) {{ match op {{ "Add" => add(), "{name}" => relu(), "Pad" => pad() }} }}"#
        )
    };
    let project = rust(&format!("{} {}", table("Relu"), table("Tanh")));
    project.write("crates/rt/Cargo.toml", "package.name = 'rt'\ndependencies.gone.path = '../../gone'");

    let run = project.run("init").says(&["if it is a submodule", "No table in 1 package could be read"]);
    assert_eq!(run.stderr.matches("if it is a submodule").count(), 1);
}

#[test]
fn a_dated_page_is_no_table_that_is_kept_by_hand() {
    for (page, is_audited) in [("docs/operators.md", true), ("docs/2026-04-17-plan.md", false)] {
        let project =
            rust(r#"fn run(op: &str) { match op { "Add" => add(), "Relu" => relu(), "Pad" => pad() } }"#);
        project.write(page, "- Add\n- Relu\n");
        assert_eq!(project.run("init").stderr.contains("kept by hand"), is_audited, "{page}");
    }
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
