//! Registries of Python packages.

use crate::{check, project, read};

const DICT: &str = "[source]\npackage = 'p'\n[[rule]]\ndict = 'OPS'\n";
const DECORATOR: &str = "[source]\npackage = 'p'\n[[rule]]\ndecorator = 'register'\n";
const MATCH: &str = "[source]\npackage = 'p'\n[[rule]]\nmatch = 'kind'\n";

fn package(source: &str) -> String {
    format!("//- p/__init__.py\n{source}")
}

/// Checks the messages of a lone operator whose code is `op`.
#[track_caller]
fn check_op(source: &str, expected: &str) {
    check(DICT, &package(&format!("OPS = {{'Op': lambda *a: op(*a)}}\n{source}")), &[expected]);
}

#[track_caller]
fn refused(registry: &str, source: &str, parts: &[&str]) {
    let error = read(&project(registry, &package(source))).unwrap_err().to_string();
    assert!(parts.iter().all(|part| error.contains(part)), "{error}");
}

#[test]
fn a_dictionary_is_filled_in_every_way() {
    let source = r#"
from .names import *
def f(): pass
MORE = {"B": f}
OPS: dict = {NAME: f, **MORE, **{f"R{kind}": f for kind in ("1", "2") if kind != "2"}} | dict(C=f)
OPS["D"] = OPS["Gone"] = f
OPS.update({"E": f}, F=f)
for name, g in {"G": f}.items():
    OPS[name.lower()] = g
del OPS["Gone"]
//- p/names.py
NAME = "A"
//- p/plugin.py
from . import OPS as table
table["H"] = print
//- p/tests/test_a.py
OPS = {"Test": None}
"#;
    check(DICT, &package(source), &["A", "B", "C", "D", "E", "F", "g", "H", "R1"]);
}

#[test]
fn a_method_may_be_registered_without_its_receiver() {
    let source = r#"
class C:
    def conv(self, n): self.check(n)
    def check(self, n): assert n.groups == 1, "groups are not supported"
    @staticmethod
    def pad(n): assert n.mode == 0, "only zeros"
OPS = {"Conv": C.conv, "Pad": C.pad}
"#;
    check(DICT, &package(source), &["Conv: groups are not supported", "Pad: only zeros"]);
}

#[test]
fn decorators_and_calls_give_names_aliases_domains_and_versions() {
    let source = r#"
def register(name=None, aliases=None, since=None, domain=None): pass
@register
def own(): pass
@register("A", ["B"], domain="x")
class Both: pass
@register(name="V", since=7)
def _(): raise NotImplementedError("only new")
@register("V", since=[11, 13])
def _(): pass
register("Hand")(own)
"#;
    let arguments = "arguments = { aliases = 'aliases', since = 'since', domain = 'domain' }";
    check(
        &format!("{DECORATOR}{arguments}"),
        &package(source),
        &["A [x]", "B [x]", "Hand", "own", "V [11+]: (opset) only new (opsets 7-10)"],
    );
    let exact = format!("standard = 'onnx'\n{DECORATOR}arguments.version = '1'");
    check(&exact, &package("@register('Add', 7)\n@register('Add', 14)\ndef _(): pass"), &["Add [7-12, 14+]"]);
    let calls = "[source]\npackage = 'p'\n[[rule]]\ncall = 'table.add'\nname = 'aten::{name}'";
    let source = "def f(x): assert x, 'only 2-D'\ndef fill(table, other):\n  for n in 'a b'.split(): table.add(n, f)\n  other.add('c', f)";
    check(calls, &package(source), &["aten::a", "aten::b", "shared: only 2-D"]);
}

#[test]
fn texts_are_put_together() {
    for (statement, text) in [
        ("assert x, ('only ' f'{LIMIT} of {x.shape!r}')", "only 4 of {x.shape}"),
        ("assert x, 'only %d%% of %s' % (LIMIT, x)", "only 4% of {x}"),
        ("assert x, 'only {} {{a}} {y:>3}'.format(LIMIT, y=x)", "only 4 {a} {x}"),
        ("assert x, 'only ' + str(x) + ', '.join(['a', 'b'])", "only {x}a, b"),
        ("m = 'one way'\n  m = 'only this'\n  assert x, m", "only this"),
        ("assert x.rank == 2", "(invariant) requires x.rank == 2"),
        ("if x.a: pass\n  else: raise NotImplementedError", "not implemented when not (x.a)"),
        ("if x: raise ValueError('bad axis')", "(validation) bad axis"),
        ("if x: raise Refusal('bad axis')", "bad axis"),
        ("assert x, 'only a'  # opsheet: invariant", "(invariant) only a"),
        ("# opsheet: hide\n  assert x, 'only a'\n  # opsheet: limitation: ignored\n  pass", "ignored"),
    ] {
        let source =
            format!("LIMIT = 4\nclass Refusal(NotImplementedError): pass\ndef op(x):\n  {statement}");
        check_op(&source, &format!("Op: {text}"));
    }
}

#[test]
fn calls_are_followed_through_classes_and_imports() {
    let source = r#"
from .base import *
from . import util as u
class Left(Base):
    def parse(self): super().parse()
class Right(Base):
    def parse(self):
        assert self.x, "only right"
        super().parse()
class Other:
    def shared(self): self.hook()
class Op(Left, Right):
    def parse(self):
        super().parse(); Other.shared(self); u.check(self.size); _hidden()
    def hook(self): assert self.x, "only hook"
OPS = {"Op": Op}
//- p/base.py
__all__ = ["Base"]
def _hidden(): assert x, "only hidden"
class Base:
    @property
    def size(self): assert self.x, "only size"
    def parse(self):
        def inner(): assert self.x, "only base"
        def unused(): assert self.x, "only inside"
        apply(inner)
    def hook(self): assert self.x, "only replaced"
    def unused(self): assert self.x, "only unused"
//- p/util.py
def check(x):
    for y in x:
        with y: assert y, "only util"; check(y)
"#;
    let expected = "Op: only base | only hook | only right | only size | only util";
    check(&format!("{DICT}[code]\nrun_methods = 'parse'"), &package(source), &[expected]);
}

#[test]
fn a_branch_that_can_not_be_taken_is_left_out() {
    let source = r#"
def helper(node, mode="a"):
    if mode == "b": assert node, "only b"
    elif node.op_type in ("X",): assert node, f"only {node.op_type}"
def y(node): helper(node, mode="b")
def z(node): raise NotImplementedError("never")
OPS = {"W": helper, "X": lambda node: helper(node), "Y": y, "Z": z, **dict.fromkeys("a b c d e".split(), len)}
"#;
    let rows = ["a", "b", "c", "d", "e", "W: only b", "X: only X", "Y: only b", "Z [stub]: never"];
    check(DICT, &package(source), &rows);
    check_op("def op(x):\n  try: assert x, 'only caught'\n  except (KeyError, AssertionError): pass", "Op");
    check_op("def op(x):\n  seen = []\n  seen.append(x)\n  if 'a' in seen: assert x, 'only a'", "Op: only a");
    check_op("def op(x):\n  n = 0\n  for y in x:\n    if n: assert y, 'only a'\n    n += 1", "Op: only a");
    check_op("def op(x):\n  if x: return\n  raise NotImplementedError('only a')", "Op: only a");
}

#[test]
fn only_the_node_that_the_code_is_given_has_the_operator_s_name() {
    let source = r#"
def f(node, graph):
    if graph.producer(node).op_type != "Constant": raise NotImplementedError("only constants")
    assert node.op_type == "A", "only A"
def make():
    def inner(context): assert context.node.op_type == "B", "only B"
    return inner
OPS = {"A": f, "B": make()}
"#;
    check(DICT, &package(source), &["A: only constants", "B"]);
}

#[test]
fn what_may_change_rules_no_branch_out() {
    for source in [
        "KINDS = ['a']\nKINDS.append('b')\ndef op(x): assert 'b' not in KINDS, 'only a'",
        "N = 0\ndef up():\n  global N\n  N = 1\ndef op(x): assert not N, 'only a'",
        "class op:\n  n = 0\n  def __init__(self, x):\n    self.n += x\n    assert not self.n, 'only a'",
        "def f(x, a): assert a is None, 'only a'\ndef op(x):\n  f(x, None)\n  if x.b: f(x, False)",
        "def op(x):\n  if x: return  # opsheet: hide\n  raise NotImplementedError('only a')",
        "def f(x): assert x, 'only a'\ndef op(x):\n  match f(x):\n    case _: pass",
    ] {
        check_op(source, "Op: only a");
    }
    let source = "class A:\n  def run(self, x): assert x, 'only a'; self.run(x)\nclass B:\n  def go(self): self.run()\nOPS = {'A': A}";
    check(DICT, &package(source), &["A: only a"]);
}

#[test]
fn names_that_may_change_are_not_taken_for_complete() {
    for source in [
        "NAMES = ['A']\nNAMES += ['B']\nOPS = {name: len for name in NAMES}",
        "MORE = {'A': len}\nMORE['B'] = len\nOPS = {**MORE}",
        "def OPS():\n  all = {'A': len}\n  all.update(more())\n  return all",
        "def fill(x):\n  name = 'A'\n  if x: name = 'B'\n  OPS[name] = len",
    ] {
        refused(DICT, source, &["can't be read"]);
    }
}

#[test]
fn a_loop_registers_by_the_branch_that_it_takes() {
    let source = r#"
def f(x): assert x, "only f"
OPS = {}
for name in ("A", "B", "Never"):
    if name == "Never": continue
    if name == "A": OPS[name] = f
    else: OPS[name] = len
else: OPS["C"] = len
OPS.setdefault("A", len)
OPS.setdefault("D", len)
OPS["E"] = OPS["Gone"] = len
OTHER = {"E": len, "F": len}
del OTHER["E"], OPS["Gone"]
"#;
    check(
        &format!("{DICT}[[rule]]\ndict = 'OTHER'"),
        &package(source),
        &["A: only f", "B", "C", "D", "E", "F"],
    );
}

#[test]
fn aliases_and_local_imports_lead_to_other_files() {
    let source = r#"
def register(name): pass
op = register
@register("A")
def a(x):
    import p.util as u
    u.check(x)
//- p/util.py
from . import op as converter
def check(x): assert x, "only a"
//- p/more.py
from .util import converter
@converter("B")
def b(x): pass
"#;
    check(DECORATOR, &package(source), &["A: only a", "B"]);
    let source = "from . import base\nOPS = {**base.OPS}\n//- p/base.py\nOPS = {'A': len}\nOPS['B'] = len";
    check(DICT, &package(source), &["A", "B"]);
}

#[test]
fn a_section_comes_from_the_first_ancestor_or_else_the_module() {
    let sections = "[[section]]\ntitle = 'Module'\nmodule = 'p.m'\n[[section]]\ntitle = 'Far'\nbase = 'Far'\n[[section]]\ntitle = 'Near'\nbase = 'Near'";
    let source = "from .m import *\nOPS = {'A': A, 'B': Far, 'C': f}\n//- p/m.py\nclass Far: pass\nclass Near(Far): pass\nclass A(Near): pass\ndef f(): pass";
    let registry = format!("require_section = true\n{DICT}{sections}");
    let rows = crate::matrix(&registry, &package(source)).operators;
    assert_eq!(
        rows.iter().map(|row| format!("{} {}", row.name, row.section)).collect::<Vec<_>>(),
        ["C Module", "B Far", "A Near"]
    );
    refused(
        &registry,
        "class D: pass\nOPS = {'D': D}",
        &["p/__init__.py:2: the operator `D` fits no section"],
    );
}

#[test]
fn what_can_not_be_read_is_an_error_with_its_place() {
    refused(
        DICT,
        "from .m import f\nOPS = {'A': f}\n//- p/m.py\ndef f():\n    x = 1\n  y = 2",
        &["m.py:3: this doesn't parse as Python"],
    );
    refused(
        DICT,
        "OPS = {'A': len,\n  name(): len}",
        &["__init__.py:2: this registration's name can't be read", "partial = true"],
    );
    refused(DICT, "OPS = load()", &["dictionary can't be read"]);
    refused(DICT, "OTHER = {}", &["ops.toml:3: this `dict` rule finds no operator"]);
    refused(DICT, &format!("OPS = {}1", "1 + ".repeat(100_000)), &["nested past the limit"]);
    refused(&DICT.replace("'p'", "'q'"), "", &["no Python package `q`"]);
    refused(&format!("{DICT}pattern = '$name:expr'"), "", &["are for Rust"]);
    check(&format!("{DICT}partial = true"), &package("OPS = {'A': len, name(): len}"), &["A"]);
}

#[test]
fn cycles_and_doubling_end() {
    let doubling: String = (1..80)
        .map(|at| {
            ["a", &at.to_string(), " = a", &(at - 1).to_string(), " * 1 + a", &(at - 1).to_string(), "\n"]
                .concat()
                .replace(" * 1", "")
        })
        .collect();
    let source = format!(
        "from .m import *\nclass A(B): pass\na0 = 'x'\n{doubling}def op(x): A(); loop(); assert x, a79\n//- p/m.py\nfrom . import *\nclass B(A): pass"
    );
    check_op(&source, "Op: (invariant) requires x");
}

#[test]
fn a_named_call_or_decorator_carries_a_message_and_must_occur() {
    let registry = format!(
        "{DECORATOR}name = 'x::{{name}}'\n[[message]]\ncall = ['describe', 'log.error']\nkind = 'limitation'"
    );
    let source = "@register\n@describe('no dilations')\nclass A: pass\n@register\ndef B(node):\n  if node.op_type == 'B': log.error('no groups')\n  if node.x: raise AttributeError('only 2-D is supported')";
    check(&registry, &package(source), &["x::A: no dilations", "x::B: no groups | only 2-D is supported"]);
    refused(&registry, "@register\ndef A(): pass", &["ops.toml:6: no operator's code uses `describe`"]);
    check(DICT, &package("OPS = defaultdict(list, {'A': len})"), &["A"]);
}

#[test]
fn a_chain_of_ifs_or_a_match_statement_is_a_dispatcher() {
    let source = r#"
POOLS = ["MaxPool", "LpPool"]
def convert(graph):
    for node in graph.nodes:
        if node.kind == "Add" or "Sub" == node.kind:
            pass
        elif node.kind in POOLS:
            if node.kind == "LpPool":
                raise NotImplementedError("only p = 2")
        elif node.name == "Other":
            pass
        else:
            rare(node)
def rare(node):
    match node.kind:
        case "Tile" | "Add":
            pass
        case "Pad":
            assert node.static, "must be a constant"
        case _:
            raise NotImplementedError("unknown")
"#;
    let expected = ["Add", "LpPool: only p = 2", "MaxPool", "Pad: must be a constant", "Sub", "Tile"];
    check("[source]\npackage = 'p'\n[[rule]]\nmatch = 'node.kind'\n", &package(source), &expected);
}

#[test]
fn a_case_that_ends_the_function_hides_what_follows() {
    let source = r#"
def convert(kind):
    match kind:
        case None: raise NotImplementedError("no name")
        case "Add" | "Sub": return 1
        case "Pad" as own:
            assert own.static, "must be a constant"
            return 2
    raise NotImplementedError("unknown")
"#;
    check(MATCH, &package(source), &["Add", "Pad: must be a constant", "Sub"]);
}

#[test]
fn an_object_that_is_tested_for_has_a_branch_of_its_own() {
    let source = r#"
import aten
class Conv: pass
def convert(kind):
    if kind is None or kind == "":
        raise NotImplementedError("no name")
    elif kind == aten.mul:
        assert x, "must be a constant"
    elif kind is Conv:
        assert x, "only 2D"
    return 1 if kind in (aten.div, None) else 2
"#;
    check(MATCH, &package(source), &["aten.div", "aten.mul: must be a constant", "Conv: only 2D"]);
}

#[test]
fn a_variable_that_is_spelled_like_the_subject_keeps_its_value() {
    let source = r#"
def make():
    class Converter:
        def convert(self, kind):
            if kind == "Add": helper("wide")
def helper(kind):
    if kind != "wide": raise NotImplementedError("only wide")
    assert x, "must be a constant"
OPS = {kind: len for kind in ["Sub"]}
"#;
    check(&format!("{MATCH}[[rule]]\ndict = 'OPS'"), &package(source), &["Add: must be a constant", "Sub"]);
}

#[test]
fn a_name_without_code_is_a_stub_only_if_the_registry_says_so() {
    let registry = format!("{DICT}[[override]]\nname = 'Loop'\nstub = true\n");
    check(&registry, &package("OPS = {'Dropout': None, 'Loop': None}"), &["Dropout", "Loop [stub]"]);
}

#[test]
fn the_registration_that_python_runs_last_wins() {
    let source = |imports| {
        let converter =
            |body| format!("from .table import register\n@register('Conv')\ndef conv(node):\n    {body}\n");
        let working = converter("return 1");
        let failing = converter("raise NotImplementedError('no Conv')");
        package(&format!(
            "from . import {imports}\n//- p/table.py\ndef register(name): ...\n//- p/a.py\n{failing}//- p/z.py\n{working}"
        ))
    };
    check(DECORATOR, &source("z, a"), &["Conv [stub]: no Conv"]);
    check(DECORATOR, &source("a, z"), &["Conv"]);
}

#[test]
fn a_branch_whose_names_can_not_be_listed_is_reported() {
    let source = |test| {
        format!(
            "def run(kind):\n    if kind == 'A':\n        return 1\n    if {test}:\n        return convert()\n"
        )
    };
    refused(MATCH, &source("kind.startswith('Reduce')"), &["__init__.py:4", "partial"]);
    refused(MATCH, &source("kind != 'B'"), &["__init__.py:4", "partial"]);
    check(&format!("{MATCH}partial = true"), &package(&source("kind.startswith('Reduce')")), &["A"]);
}

#[test]
fn a_partial_and_a_bound_method_keep_their_arguments() {
    let source = "
import functools
class Checker:
    def __init__(self, most): self.most = most
    def check(self, what, node):
        assert node.x, f'only {self.most} {what} are supported'
op = functools.partial(Checker(3).check, 'axes')";
    check_op(source, "Op: only 3 axes are supported");
}
