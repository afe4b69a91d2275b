//! `init` on the ways in which Python registers operators.

use super::finds_the_three;
use crate::Project;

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
        "class Meta(type): ...\nclass Op(metaclass=Meta): ...\nclass Add(Op): takes = (Floats,)\nclass Relu(Op): takes = (Ints,)\n\
class Pad(Op):\n takes = (Bools,)\n def run(self):\n  PAD",
        "class Meta(type): ...\nclass Op(metaclass=Meta): ...\nclass Add(Op): ...\nclass Relu(Op): ...\nclass Pad(Op):\n def run(self):\n  PAD",
        "T = {}\ndef register(cls):\n T[cls.__name__] = cls\n@register\nclass Add: code = 'Abs'\n@register\nclass Relu: code = 'Max'\n\
@register\nclass Pad:\n code = 'Min'\n def run(self):\n  PAD",
        "class Op: ...\nclass A(Op): kind = 'Add'\nclass B(Op): kind = 'Relu'\nclass FastA(A): ...\nclass FastB(B): ...\nclass SlowB(B): ...\n\
class C(Op):\n kind = 'Pad'\n def run(self):\n  PAD",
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

#[test]
fn a_second_registrar_whose_names_are_unreadable_is_reported() {
    let source = "
OPS = {}
def register(name):
    def add(code): OPS[name] = code
    return add
def register_late(name):
    def add(code): OPS[name] = code
    return add
@register('Add')
@register('Relu')
@register('Pad')
def convert(node): ...
for name in read_names():
    register_late(name)(convert)
";
    let project = Project::empty();
    project.write("p/__init__.py", source);
    project.run("init").exits(0).says(&["the names of 1 registration can't be read", "p/__init__.py:14"]);
    project.run("ops").exits(0).says(&["p/__init__.py:14"]);
}

#[test]
fn the_dictionaries_for_a_nodes_namespaces_are_one_table() {
    let dispatcher = |subject| {
        format!(
            "
from p.tables import ATEN, CONTROL
def run(node, {subject}):
    if {subject} == 'first': ATEN[node.target](node)
    elif {subject} == 'second': CONTROL[node.target](node)
"
        )
    };
    for (subject, expected) in [("namespace", "4 operators"), ("framework", "3 operators")] {
        let project = Project::empty();
        project.write(
            "p/tables.py",
            "def f(node): ...\nATEN = {'add': f, 'pad': f, 'relu': f}\nCONTROL = {'cond': f}",
        );
        project.write("p/__init__.py", dispatcher(subject)).run("init").says(&[expected]);
    }
}

#[test]
fn the_dictionary_that_getattr_falls_back_on_is_part_of_the_table() {
    let project = Project::empty();
    project.write("p/layers.py", "class Add: ...\nclass Mul: ...\nclass Pad: ...\nclass Rectifier: ...");
    project.write(
        "p/__init__.py",
        "from . import layers\nALIASES = {'Relu': layers.Rectifier}\n\
def find(op_type): return getattr(layers, op_type, ALIASES.get(op_type))",
    );
    project.run("init").says(&["and the dictionary `ALIASES`", "5 operators"]);
}

#[test]
fn subclasses_may_list_the_imported_classes_that_they_handle() {
    let source = "
from keras.layers import Conv2D, Dense, ReLU, Softmax
class Base: handles = ()
class Linear(Base): handles = (Dense,)
class Convolution(Base): handles = (Conv2D,)
class Activation(Base): handles = (ReLU, Softmax)
";
    let project = Project::empty();
    project.write("p/__init__.py", source).run("init").says(&["4 operators (keras.layers.Conv2D,"]);
}

#[test]
fn a_warning_that_states_a_limit_is_a_limitation() {
    let source = "
def pad(node):
    if node.is_odd(): logger.warning('Warning: wrapping is not supported, so the result may differ')
    if node.is_wide(): logger.warning('this may take a while')
    if node.rest: logger.warning(f'unsupported attribute(s) for operator Pad: {node.rest}')
OPS = {'Add': lambda node: node, 'Pad': pad, 'Relu': lambda node: node}
";
    let project = Project::empty();
    project.write("p/__init__.py", source).run("init").exits(0);
    project.run("ops").prints(&["| `Pad` | wrapping is not supported, so the result may differ |"]);
}

#[test]
fn a_second_dictionary_in_the_branch_of_one_namespace_is_another_table() {
    let source = "
def f(node): ...
CONVERTERS = {'add': f, 'pad': f, 'relu': f}
REFUSED = {'cond': f}
def run(node):
    if node.namespace == 'aten':
        REFUSED.get(node.target)
        CONVERTERS[node.target](node)
";
    Project::empty().write("p/__init__.py", source).run("init").says(&["3 operators"]);
}

#[test]
fn a_decorator_that_reads_annotations_registers_those() {
    let mut source = "from dialect import AddOp, PadOp, ReluOp\ndef register(code): TABLE[code.__annotations__['op']] = code\n".to_owned();
    for name in ["Add", "Pad", "Relu"] {
        source.extend(["@register\ndef convert_", name, "(context: Context, op: ", name, "Op): ...\n"]);
    }
    Project::empty()
        .write("p/__init__.py", source)
        .run("init")
        .says(&["(dialect.AddOp, dialect.PadOp, dialect.ReluOp)"]);
}

#[test]
fn a_function_called_warn_that_raises_is_followed() {
    let source = "
def warn(text): raise NotImplementedError(text)
def pad(node):
    if node.is_odd(): warn('only zeros')
def other(): warn('no support')
OPS = {'Add': lambda node: node, 'Pad': pad, 'Relu': lambda node: node}
";
    finds_the_three(Project::empty().write("p/__init__.py", source));
}
