//! The ways in which Python fills a table, beyond a dictionary or a decorator with one name.

use crate::{check, matrix};

const PAD: &str = "raise NotImplementedError('only zeros')";

fn registry(rule: &str) -> String {
    format!("[source]\npackage = 'p'\n[[rule]]\n{rule}")
}

#[track_caller]
fn finds(rule: &str, source: &str, expected: &[&str]) {
    let source = source.replace("PAD", &format!("if node.mode: {PAD}"));
    check(&registry(rule), &format!("//- p/__init__.py\n{source}"), expected);
}

#[test]
fn one_registration_may_have_several_names() {
    let source = "
def register(*names): ...
MORE = ['C', 'D']
@register('A', 'B', *MORE)
def f(node): ...
def unary(name):
    @register(name.upper())
    def g(node): ...
unary('e')
def handles(name):
    def inner(code): return register(name)(code)
    return inner
@handles('Pad')
def pad(node):
    PAD
";
    finds("decorator = 'register'", source, &["A", "B", "C", "D", "E", "Pad: only zeros"]);
}

#[test]
fn subclasses_go_by_an_attribute_or_their_names() {
    let source = "
class Base: op_type = None
class _Unary(Base): op_type = None
class Absolute(_Unary): op_type = 'Abs'
class Padding(Base):
    @classmethod
    def op_type(cls): return 'Pad'
    def run(self, node):
        PAD
class Other: op_type = 'No'
";
    finds("subclasses = 'Base'\narguments.name = '.op_type'", source, &["Abs", "Pad: only zeros"]);
    finds("subclasses = 'Base'", source, &["Absolute", "Padding: only zeros"]);
}

#[test]
fn modules_and_members_are_named_after_their_operators() {
    let source = "
class Base:
    def convert_Abs(self, node): ...
class Parser(Base):
    def convert_Pad(self, node):
        PAD
    def helper(self): ...
//- p/ops/Pad.py
def make(node):
    PAD
//- p/ops/common.py
def helper(): ...
//- p/ops/_private.py
def make(node): ...
";
    finds("members = 'p.Parser.convert_*'", source, &["Abs", "Pad: only zeros"]);
    finds("modules = 'p.ops.*'\narguments.code = '.make'", source, &["Pad: only zeros"]);
}

#[test]
fn numbers_in_names_are_opsets() {
    let source = "
class Op: ...
class Pad_2(Op): ...
class Pad_11(Op): ...
def helper(): ...
";
    finds("members = 'p.*'\nsubclasses = 'Op'\nversions = '{name}_{opset}'", source, &["Pad [2+]"]);

    let source = "
@register('Abs')
class Abs:
    def check(cls, node):
        PAD
    def version_6(cls, node): ...
    def version_13(cls, node): ...
";
    finds("decorator = 'register'\nversions = 'version_{opset}'", source, &["Abs [6+]: only zeros"]);
}

#[test]
fn a_wrapper_may_register_through_another() {
    let source = "
def lower(name): ...
def by_jax(name):
    def inner(code):
        lower(name)(code)
    return inner
def by_table(name):
    return by_jax(name)(f)
def f(node): return node.name.lower()
by_table('A')
by_jax('B')(f)
";
    finds("decorator = 'lower'", source, &["A", "B"]);
}

#[test]
fn a_dictionary_may_be_inherited_renamed_and_cut() {
    let source = "
def f(node): ...
class Base:
    def table(self): return {'A': f, 'Gone': f}
class Heir(Base):
    def table(self):
        ops = {**super().table(), 'B': f}
        ops['C'] = f
        ops.pop('Gone')
        return ops
";
    finds("dict = 'table'\nfunction = 'Heir'", source, &["A", "B", "C"]);
    finds("dict = 'OPS'", "def f(): ...\nOPS = {'A': f}\nOTHER = OPS\nOTHER['B'] = f", &["A", "B"]);
}

#[test]
fn a_dictionary_has_the_entries_of_the_attributes_that_are_merged_into_it() {
    for merged in ["dict(self.old, **self.new)", "{**self.old, **self.new}", "self.old | self.new"] {
        let source = format!(
            "
def f(node): ...
class Importer:
    def __init__(self):
        self.first = {{'A': f}}
        self.old = dict(self.first)
        self.old['B'] = f
        self.other = {{'Other': f}}
        self.new = {{'C': f}}
        self.new = {merged}
"
        );
        finds("dict = 'new'", &source, &["A", "B", "C"]);
    }
}

#[test]
fn a_function_may_return_its_local_names() {
    let source = "
def table():
    def _helper(): ...
    def Abs(node): ...
    def Pad(node):
        PAD
    return {name: code for name, code in locals().items() if name[0].isupper() and callable(code)}
";
    finds("dict = 'table'", source, &["Abs", "Pad: only zeros"]);
}

#[test]
fn overloads_keep_the_limits_of_both_and_a_replacement_only_its_own() {
    let source = |option: &str| {
        format!("@op('Pad')\ndef a(node):\n    PAD\n@op('Pad', {option}=True)\ndef b(node): ...")
    };
    finds("decorator = 'op'", &source("complex"), &["Pad: only zeros"]);
    finds("decorator = 'op'", &source("override"), &["Pad"]);
}

#[test]
fn names_that_cannot_be_read_are_counted_on_the_page() {
    let source = "//- p/__init__.py\ndef f(): ...\nOPS = {'A': f,\n    **plugins()}";
    let matrix = matrix(&registry("dict = 'OPS'\npartial = true"), source);

    assert_eq!(matrix.operators.len(), 1);
    assert_eq!((matrix.unread[0].file.as_str(), matrix.unread[0].line), ("p/__init__.py", 2));
    assert!(matrix.to_markdown("docs").contains("The names of 1 registration couldn't be read"));
}

#[test]
fn a_wrapper_that_is_also_called_unseen_is_unread() {
    let source =
        "//- p/__init__.py\nOPS = {}\ndef add(name): OPS[name] = add_one\nadd('A')\nlist(map(add, more()))";
    assert_eq!(matrix(&registry("dict = 'OPS'\npartial = true"), source).unread.len(), 1);
}

#[test]
fn an_entry_is_removed_only_by_code_that_surely_runs() {
    let source = "
def f(): ...
OPS = {'A': f, 'B': f, 'Old': f}
OPS['New'] = OPS.pop('Old')
def unregister(): OPS.pop('A')
if os.environ.get('X'): OPS.pop('B')
def disable(): del OPS['A']
if os.environ.get('Y'): del OPS['B']
OPS['Gone'] = f
del OPS['Gone']
";
    finds("dict = 'OPS'", source, &["A", "B", "New"]);
}

#[test]
fn a_registrar_may_be_given_a_whole_dictionary() {
    finds("call = 'add_all'", "def f(): ...\nadd_all({name: f for name in ('A', 'B')})", &["A", "B"]);
}

#[test]
fn the_last_branch_of_a_shared_handler_is_for_other_operators() {
    let source = "
def f(call):
    if odd(): raise ValueError(f'unsupported reducer: {call.callee.id}')
def g(call): ...
OPS = {'A': f, 'B': g}";
    let matrix = matrix(&registry("dict = 'OPS'"), &format!("//- p/__init__.py\n{source}"));
    assert_eq!((matrix.operators[0].limitations.len(), matrix.operators[0].other_messages.len()), (0, 1));
}

#[test]
fn the_name_of_another_packages_object_goes_by_its_path() {
    let source = "
from jax import lax
def register(name): ...
@register(lax.add_p.name)
def add(node): ...
";
    finds("decorator = 'register'", source, &["jax.lax.add_p"]);
}

#[test]
fn a_wrapper_with_its_own_arguments_leaves_the_registrars_names_whole() {
    let source = "
def register(*args):
    def decorator(code):
        def wrapper(*args): return code(*args)
        return wrapper
    return decorator
@register('A', 'B')
def f(node): ...
";
    finds("decorator = 'register'", source, &["A", "B"]);
}

#[test]
fn names_may_come_from_the_algebra_of_sets() {
    let source = "
def register(name): ...
def f(node): ...
UNARY = {'Abs', 'Neg'}
SPECIAL = {'Add': f, 'Neg': f}
for name in UNARY.union({'Add', 'Mul'}) - set(SPECIAL.keys()):
    register(name)(f)
for name in {'Cos', 'Sin'} & {'Sin', 'Tan'}:
    register(name)(f)
";
    finds("decorator = 'register'", source, &["Abs", "Mul", "Sin"]);
}

#[test]
fn a_registrar_that_only_fills_gaps_replaces_nothing() {
    let source = "
TABLE = {}
def register(name): ...
def register_default(name):
    def add(code):
        STORE
    return add
@register('Pad')
def pad(node):
    PAD
@register_default('Pad')
def plain(node): ...
";
    let stores = [
        ("if name not in TABLE: TABLE[name] = code", "Pad: only zeros"),
        ("TABLE.setdefault(name, code)", "Pad: only zeros"),
        ("TABLE[name] = code", "Pad"),
        ("LABELS.setdefault(code, name); TABLE[name] = code", "Pad"),
    ];
    for (store, expected) in stores {
        finds("decorator = 'register*'", &source.replace("STORE", store), &[expected]);
    }

    let twice =
        source.replace("STORE", "TABLE.setdefault(name, code)").replace("@register(", "@register_default(");
    finds("decorator = 'register*'", &twice, &["Pad: only zeros"]);
}

#[test]
fn a_flag_that_is_a_default_has_its_first_value() {
    let source = "
STRICT = FLAG
def check(node, strict=STRICT):
    if strict:
        PAD
def pad(node): check(node)
OPS = {'Pad': pad}
";
    finds("dict = 'OPS'", &source.replace("FLAG", "False"), &["Pad"]);
    finds("dict = 'OPS'", &source.replace("FLAG", "True"), &["Pad: only zeros"]);
}

#[test]
fn a_union_of_sets_has_each_item_once() {
    let source = "
def op(node):
    if len({'a', 'b'}.union({'b', 'c'})) != 3: raise NotImplementedError('never')
OPS = {'Pad': op}
";
    finds("dict = 'OPS'", source, &["Pad"]);
}

#[test]
fn a_parameters_annotation_may_be_the_name() {
    let source = "
from dialect import AddOp, PadOp
def register(code): ...
@register
def convert_add(context, node: AddOp): ...
@register
def convert_pad(context, node: PadOp):
    PAD
";
    for key in [":node", ":1"] {
        let rule = format!("decorator = 'register'\narguments.name = '{key}'");
        finds(&rule, source, &["dialect.AddOp", "dialect.PadOp: only zeros"]);
    }
}

#[test]
fn a_node_that_a_helper_assigns_is_a_neighbour() {
    let source = "
def visit(node, graph):
    if node.op_type == 'MatMul': dense(node, graph)
def dense(node, graph):
    _, node = graph.after(node)
    if node.op_type != 'Add': raise NotImplementedError('only before Add')
";
    let row = matrix(
        &registry("match = 'node.op_type'\nfunction = 'visit'"),
        &format!("//- p/__init__.py\n{source}"),
    )
    .operators
    .remove(0);
    assert_eq!(crate::messages(&row), ["only before Add"]);
    assert_eq!(row.status, opsheet_ops::Status::Limited);
}

#[test]
fn of_two_defaults_the_one_that_is_imported_first_wins() {
    let source = "
OPS = {}
from . import z, a
//- p/a.py
from . import OPS
OPS.setdefault('Pad', lambda node: node)
//- p/z.py
from . import OPS
def pad(node):
    PAD
OPS.setdefault('Pad', pad)
";
    finds("dict = 'OPS'", source, &["Pad: only zeros"]);
}
