//! How values and failures travel in Python.

use crate::matrix;

const ROUNDING: &str = "`ceil_mode` must be 0";

/// Checks the sentences of `MaxPool`, whose code is `op`.
#[track_caller]
fn check(source: &str, expected: &[&str]) {
    check_found("[[operator]]\nname = 'MaxPool'\nhandler = 'p.op'", source, expected);
}

#[track_caller]
fn check_found(operators: &str, source: &str, expected: &[&str]) {
    let registry = format!(
        "standard = 'onnx'\n[source]\npackage = 'p'\n{operators}\n[[override]]\nname = '*'\nhandled = '*'"
    );
    let row = matrix(&registry, &format!("//- p/__init__.py\n{source}")).operators.remove(0);
    assert_eq!(row.limitations.iter().map(ToString::to_string).collect::<Vec<_>>(), expected);
}

#[test]
fn a_handler_is_reached_by_what_its_body_may_raise() {
    let source = |body| {
        format!(
            "def op(node):\n    try:\n        {body}\n    except Exception:\n        raise NotImplementedError('only with more')"
        )
    };
    for body in ["node.attrs['dilations']", "node.inputs[0].shape[7]", "import scipy"] {
        check(&source(body), &["only with more"]);
    }
}

#[test]
fn a_handler_does_not_know_how_far_its_body_came() {
    let source = "
def op(node):
    is_done = False
    try:
        assert node.get_attr('ceil_mode', 0) == 0
        is_done = True
    except AssertionError:
        pass
    if not is_done:
        raise NotImplementedError('only rounding down')";
    check(source, &["only rounding down"]);
}

#[test]
fn a_finally_block_runs_after_a_return() {
    check(
        "def op(node):\n    try:\n        return 1\n    finally:\n        assert node.get_attr('ceil_mode', 0) == 0",
        &[ROUNDING],
    );
}

#[test]
fn a_list_changes_under_each_of_its_names() {
    let source = |change| {
        format!(
            "
def note(errors, node):
    if node.get_attr('ceil_mode', 0): errors.append(1)
def op(node):
    errors = []
    alias = errors
    {change}
    if errors: raise NotImplementedError('only rounding down')"
        )
    };
    check(&source("note(errors, node)"), &["only rounding down"]);
    check(&source("if node.get_attr('ceil_mode', 0): alias.append(1)"), &["only rounding down"]);
    check(&source("pass"), &[]);
}

#[test]
fn an_inner_function_sees_what_is_assigned_after_it() {
    let source = "
def op(node):
    def outer(): inner()
    def inner(): assert mode == 0
    mode = node.get_attr('ceil_mode', 0)
    outer()";
    check(source, &[ROUNDING]);
}

#[test]
fn the_functions_of_a_table_are_followed_whatever_the_key() {
    let source = "
def wrap(node): raise NotImplementedError('only zeros')
def op(node): {'wrap': wrap, 'zeros': print}[node.mode.title()](node)";
    check(source, &["only zeros"]);
}

#[test]
fn a_failed_lookup_lists_the_keys() {
    let source = "
TABLE = {('pool', 1): int, ('pool', 2): str, ('conv', 3): str}
def op(node):
    try: TABLE['pool', node.axes()]
    except KeyError: raise NotImplementedError(f'pooling with rank {node.axes()} is not supported')";
    check(source, &["pooling with some values of rank is not supported (accepted: 1, 2)"]);
}

#[test]
fn attributes_reach_a_constructor_through_a_dictionary_that_a_loop_fills() {
    let source = "
def value(attribute):
    if attribute.type == 2: return attribute.i
    return other.decode(attribute)
def settings(node):
    found = {}
    for attribute in node.attribute:
        found[attribute.name] = value(attribute)
    return found
class Pool:
    def __init__(self, ceil_mode=0, **rest):
        assert ceil_mode == 0
def convert(graph):
    for position, node in enumerate(graph.node):
        if node.op_type == 'MaxPool':
            Pool(**settings(node))";
    check_found("[[rule]]\nmatch = 'node.op_type'", source, &[ROUNDING]);
}

#[test]
fn a_comprehension_over_the_attributes_keeps_them() {
    let source = "
from onnx import helper
def op(node):
    settings = {one.name: helper.get_attribute_value(one) for one in node.attribute}
    assert settings.get('ceil_mode', 0) == 0";
    check(source, &[ROUNDING]);
}

#[test]
fn a_member_of_an_enum_stands_for_its_value() {
    let source = "
from enum import Enum
class Rounding(Enum):
    DOWN = 0
    UP = 1
def op(node):
    assert Rounding(node.get_attr('ceil_mode', 0)) == Rounding.DOWN";
    check(source, &[ROUNDING]);
}

#[test]
fn a_regular_expression_on_the_name_rules_a_branch_out() {
    let source = |pattern| {
        format!(
            "import re\ndef op(node):\n    if re.match('{pattern}', node.op_type):\n        assert node.get_attr('ceil_mode', 0) == 0"
        )
    };
    check(&source("Max.*"), &[ROUNDING]);
    check(&source("Pool"), &[]);
}

#[test]
fn an_error_that_only_names_a_feature_is_completed() {
    check(
        "def op(node):\n    if node.odd(): raise NotImplementedError('ragged windows.')",
        &["ragged windows: not supported"],
    );
}

#[test]
fn a_refusal_lists_the_keys_of_the_table_that_it_looks_in() {
    let registry = "source.package = 'p'\n[[operator]]\nname = 'Op'\nhandler = 'p.op'";
    let source = "//- p/__init__.py
MODES = ['up', 'down']
def op(mode):
    kernels = {'edge': run, 'wrap': run}
    assert mode in kernels, f'unsupported padding {mode}'
    if mode not in MODES:
        raise NotImplementedError(f'unsupported rounding {mode}')";
    let expected = "Op: unsupported padding {mode} (accepted: edge, wrap) | unsupported rounding {mode} (accepted: up, down)";
    crate::check(registry, source, &[expected]);
}

#[test]
fn the_end_of_a_switch_on_python_types_is_validation() {
    let source = |[first, second, third]: [&str; 3]| {
        format!(
            "def op(value):\n    if {first}: a()\n    elif {second}: b()\n    elif {third}: c()\n    else: raise NotImplementedError('no such kind here')"
        )
    };
    check(
        &source(["isinstance(value, int)", "isinstance(value, Shape)", "isinstance(value, (list, Array))"]),
        &[],
    );
    check(&source(["value.HasField('f')", "value.HasField('i')", "value.HasField('s')"]), &[]);

    let of_layers =
        source(["isinstance(value, Conv)", "isinstance(value, Dense)", "isinstance(value, Pool)"]);
    check(&of_layers, &["no such kind here"]);
}

#[test]
fn a_complaint_about_unknown_keywords_is_validation() {
    let source =
        "def op(x, **rest):\n    if rest: raise NotImplementedError('received unexpected attributes')";
    check(source, &[]);
}

#[test]
fn an_error_whose_class_is_in_a_variable_keeps_its_text() {
    let source = "
class Refuse:
    def __call__(self, what):
        raise self.error('{} is not supported'.format(what))
REFUSE = Refuse()
def op(node):
    if node.is_odd():
        REFUSE('column major order')";
    check(source, &["column major order is not supported"]);
}

#[test]
fn a_blank_class_attribute_that_other_code_sets_is_unknown() {
    let source = |setter: &str| {
        format!(
            "
class Handler:
    KERNEL = None
    def run(self, node):
        if self.KERNEL is None:
            return
        raise NotImplementedError('no fast kernel yet')
def op(node):
    Handler().run(node)
{setter}"
        )
    };
    check(&source(""), &[]);
    check(&source("def fill(cls):\n    cls.KERNEL = other"), &["no fast kernel yet"]);
    check(&source("def fill(cls, name='KERNEL'):\n    setattr(cls, name, other)"), &["no fast kernel yet"]);
}

#[test]
fn a_name_in_another_packages_module_is_not_none() {
    let source = "
import other
def op(node):
    function = other.ops.__dict__['apply_add']
    assert function is not None, 'apply_add is not implemented'";
    check(source, &[]);
    check(&source.replace("__dict__", "KERNELS"), &["apply_add is not implemented"]);
}

#[test]
fn an_object_with_none_of_the_expected_attributes_is_invalid() {
    let source = "
def op(node):
    if hasattr(node.model, 'trees_'): pass
    elif hasattr(node.model, 'predictors_'): pass
    else: raise NotImplementedError('the model should have attribute trees_')";
    check(source, &[]);
}

#[test]
fn a_placeholder_shows_the_value_that_was_just_compared() {
    let source = "
def op(node):
    if node.model.kernel == 'rbf':
        raise NotImplementedError(f'kernel={node.model.kernel} is not implemented')";
    check(source, &["kernel=rbf is not implemented"]);
}

#[test]
fn a_layers_class_is_that_of_its_operator() {
    let source = "//- p/__init__.py
def merge(layer):
    if layer.__class__.__name__ == 'Dot':
        assert layer.is_flat(), 'only flat tensors are supported'
OPS = {'keras.layers.Add': merge, 'keras.layers.Dot': merge}";
    let expected = ["keras.layers.Add", "keras.layers.Dot: only flat tensors are supported"];
    crate::check("[source]\npackage = 'p'\n[[rule]]\ndict = 'OPS'", source, &expected);
}

#[test]
fn methods_for_the_schemas_versions_end_when_the_standard_changes() {
    let source = "//- p/__init__.py
class Handler:
    SINCE_VERSION = 0
    @classmethod
    def check(cls, node): pass
    @classmethod
    def handle(cls, node):
        cls.check(node)
        return getattr(cls, f'version_{cls.SINCE_VERSION}')(node)
def register(name):
    return lambda cls: cls
@register('Relu')
class Relu(Handler):
    @classmethod
    def check(cls, node):
        if cls.SINCE_VERSION < 13 and node.is_odd():
            raise NotImplementedError('odd sizes are not supported')
    @classmethod
    def version_6(cls, node): pass
    @classmethod
    def version_13(cls, node): pass";
    let registry = "standard = 'onnx'\n[source]\npackage = 'p'\n[[rule]]\ndecorator = 'register'\nversions = 'version_{opset}'";
    let row = matrix(registry, source).operators.remove(0);
    assert_eq!(row.opsets.unwrap().to_string(), "6-13");
    assert_eq!(row.limitations[0].opsets.unwrap().to_string(), "6-12");
}

#[test]
fn what_a_test_showed_ends_with_an_assignment() {
    let refusal = "        if mode == 'b':\n            raise NotImplementedError('mode b is not supported')";
    for test in ["mode == 'a' and (mode := node.second())", "mode == 'a' and change()"] {
        let source = format!(
            "
def op(node):
    mode = node.first()
    {}
    if {test}:
{refusal}",
            if test.contains("change") {
                "def change():\n        nonlocal mode\n        mode = node.second()\n        return True"
            } else {
                "pass"
            }
        );
        check(&source, &["mode b is not supported"]);
    }
}

#[test]
fn a_mixins_abstract_method_is_implemented_by_some_subclass() {
    let source = "
class Mixin:
    def alu(self): raise NotImplementedError
    def ceil(self): return self.alu()
class Tensor(Mixin):
    def alu(self): return self
OPS = {'MaxPool': Tensor.ceil}";
    let registry = "[source]\npackage = 'p'\n[[rule]]\ndict = 'OPS'";
    crate::check(registry, &format!("//- p/__init__.py\n{source}"), &["MaxPool"]);
}

#[test]
fn a_refusal_that_only_names_a_python_class_is_validation() {
    let source = |text| {
        format!("def op(node):\n    if not node.is_odd():\n        raise NotImplementedError(f'{text}')")
    };
    check(&source("Unsupported type: {type(node.value)}"), &[]);
    check(&source("Unsupported kernel: {type(node.value)}"), &["Unsupported kernel"]);
}

#[test]
fn a_callback_may_return_itself() {
    let source = "
def again():
    if unseen(): raise NotImplementedError('no second round')
    return again
def op(node):
    unseen(again)";
    check(source, &["no second round: not supported"]);
}

#[test]
fn a_default_of_an_inner_function_is_evaluated_where_that_is_defined() {
    let source = "
def rounding(node):
    assert node.get_attr('ceil_mode', 0) == 0
def op(node):
    def layer(x, mode=rounding(node)): return x
    other.layers.append(1)";
    check(source, &[ROUNDING]);
}
