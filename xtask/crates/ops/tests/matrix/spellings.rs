//! The ways to read a node that need no entry in the registry.

use crate::matrix;

const ROUNDING: &str = "`ceil_mode` must be 0";
const ONLY_REFUSALS: &str = "[[override]]\nname = '*'\nhandled = '*'";

/// The sentences of every operator, each after its name.
#[track_caller]
fn page(registry: &str, source: &str) -> Vec<String> {
    let rows = matrix(&format!("standard = 'onnx'\n{registry}"), source).operators;
    let lines =
        rows.iter().flat_map(|row| row.limitations.iter().map(|limit| format!("{}: {limit}", row.name)));
    lines.collect()
}

#[track_caller]
fn python(operator: &str, keys: &str, source: &str) -> Vec<String> {
    let registry =
        format!("source.package = 'p'\n[[operator]]\nname = '{operator}'\nhandler = 'p.op'\n{keys}");
    let page = page(&registry, &format!("//- p/__init__.py\n{source}"));
    page.iter().map(|line| line.split_once(": ").unwrap().1.to_owned()).collect()
}

#[test]
fn python_reads_an_attribute_in_many_ways() {
    let helpers = "
import onnx
from typing import cast
def get_attr(node, name, default=None):
    for attr in node.attribute:
        if attr.name == name:
            return onnx.helper.get_attribute_value(attr)
    return default
def attrs(node):
    found = {}
    for attr in node.attribute:
        value = onnx.helper.get_attribute_value(attr)
        if isinstance(value, onnx.TensorProto):
            value = onnx.numpy_helper.to_array(value)
        found[attr.name] = value
    return found
def logged(function):
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)
    return wrapper
";
    let ways = [
        "def op(node):\n    assert get_attr(node, 'ceil_mode', 0) == 0",
        "def op(node):\n    assert attrs(node).get('ceil_mode', 0) == 0",
        "def op(node):\n    given = {'ceil_mode': 0}\n    given.update(attrs(node))\n    assert given['ceil_mode'] == 0",
        "def op(node):\n    given = {'ceil_mode': 0, **attrs(node)}\n    assert given['ceil_mode'] == 0",
        "def op(node, params):\n    assert params.get('ceil_mode', 0) == 0",
        "def op(builder, ins, at):\n    assert 'ceil_mode' not in at or at['ceil_mode'] == 0",
        "@logged\ndef op(*, graph_node, **kwargs):\n    assert graph_node.attrs.get('ceil_mode', 0) == 0",
        "def op(operation):\n    assert not operation.ceil_mode",
        "def op(node):\n    assert cast(Pool, node.attributes).ceil_mode == 0",
    ];
    for way in ways {
        assert_eq!(python("MaxPool", ONLY_REFUSALS, &format!("{helpers}{way}")), [ROUNDING], "{way}");
    }
}

#[test]
fn rust_reads_an_attribute_in_many_ways() {
    let ways = [
        r#"fn op(attrs: &mut Attrs) { assert!(attrs.int_or("ceil_mode", 0) == 0); }"#,
        r#"fn op(attrs: &mut Attrs) { assert!(attrs.maybe_take_int("ceil_mode").unwrap_or(0) == 0); }"#,
        r#"fn op(attrs: &Attrs) { assert!(attrs.int("ceil_mode") == 0); }
           struct Attrs; impl Attrs { fn int(&self, key: &str) -> i64 { self.inner.get(key).unwrap_or(0) } }"#,
        r#"fn op(attrs: &Attrs) { assert!(attrs.rounds_down()); }
           struct Attrs; impl Attrs { fn rounds_down(&self) -> bool { self.inner.get("ceil_mode", 0) == 0 } }"#,
        r#"fn op(node_attributes: &[Attr]) {
               let mut found = node_attributes.iter().filter(|attr| attr.name == "ceil_mode");
               if let Some(attr) = found.next() { assert!(attr.i == 0); } }"#,
        r#"fn op(attributes: &[Attr]) { assert!(!attributes.iter().any(|a| a.name == "ceil_mode" && a.i != 0)); }"#,
    ];
    let registry = format!("[[operator]]\nname = 'MaxPool'\nhandler = 'op'\n{ONLY_REFUSALS}");
    for way in ways {
        assert_eq!(page(&registry, way), [format!("MaxPool: {ROUNDING}")], "{way}");
    }
}

#[test]
fn the_fields_of_an_operators_variant_are_its_attributes() {
    let source = "
enum Op { MaxPool(Pool), Relu }
fn run(op: &Op) { match op { Op::MaxPool(pool) => assert!(!pool.ceil_mode), Op::Relu => {} } }";
    assert_eq!(page("[[rule]]\nmatch = 'op'", source), [format!("MaxPool: {ROUNDING}")]);
}

#[test]
fn a_parsed_attribute_has_its_default() {
    assert_eq!(python("Elu", "", "def op(parsed):\n    assert parsed.alpha == 1"), ["`alpha` must be 1"]);

    // The first GRU's default is misspelled.
    let source = "def op(parsed):\n    assert parsed.direction in ('forward', 'reverse', 'bidirectional')";
    assert_eq!(python("GRU", "", source), [""; 0]);
}

#[test]
fn an_attribute_that_holds_a_tensor_may_be_a_message() {
    let source = "
def op(node):
    if not isinstance(node.attrs['leaf_weights'], TensorProto):
        raise ValueError('invalid weights')";
    assert_eq!(python("TreeEnsemble", ONLY_REFUSALS, source), [""; 0]);
}

#[test]
fn the_graphs_constants_go_by_several_names() {
    let ways = [
        "def op(node, constants):\n    assert node.input[1] in constants",
        "def op(node, ctx):\n    assert node.input[1] in ctx.initializer_dict",
    ];
    for way in ways {
        assert_eq!(python("Reshape", ONLY_REFUSALS, way), ["the input `shape` must be a constant"], "{way}");
    }
}

#[test]
fn a_parameter_that_holds_the_attributes_of_one_operator_does_so_for_all() {
    let source = "//- p/__init__.py
def elu(node, params): return kernels.elu(node.input[0], params['alpha'])
def selu(node, params): return kernels.selu(node.input[0], **params)
def celu(node, params): return kernels.celu(node.input[0])
OPS = {'Elu': elu, 'Selu': selu, 'Celu': celu}";
    assert_eq!(
        page("source.package = 'p'\n[[rule]]\ndict = 'OPS'", source),
        ["Celu: the attribute `alpha` is ignored"]
    );
}

#[test]
fn an_attribute_that_only_shapes_the_output_is_not_ignored_where_that_shape_is_used() {
    let source = |shape| {
        format!(
            "def op(builder, inputs, attrs):\n    attrs.get('debug')\n    return kernels.reshape(inputs[0], {shape})"
        )
    };
    assert_eq!(python("Flatten", "", &source("builder.out_shape")), [""; 0]);
    assert_eq!(python("Flatten", "", &source("[1, -1]")), ["the attribute `axis` is ignored"]);
}

#[test]
fn a_generator_that_dispatches_runs_for_every_node() {
    let source = "//- p/__init__.py
def convert(graph):
    for node in graph.node:
        if node.op_type == 'MaxPool':
            assert node.attrs.get('ceil_mode', 0) == 0
        yield node.name";
    let registry = format!("source.package = 'p'\n[[rule]]\nmatch = 'node.op_type'\n{ONLY_REFUSALS}");
    assert_eq!(page(&registry, source), [format!("MaxPool: {ROUNDING}")]);
}

#[test]
fn a_constant_from_elsewhere_means_the_operator_of_its_name() {
    for constant in ["schema.Layer.MAX_POOL", "Layer_POOL"] {
        let source = format!(
            "//- p/__init__.py
import schema
Layer_POOL = schema.load()
def convert(node):
    if node.op_type == 'MaxPool' or node.op_type == {constant}:
        assert not node.tiled, 'tiling is not supported'
    elif node.op_type == 'Relu':
        pass"
        );
        let registry = "source.package = 'p'\n[[rule]]\nmatch = 'node.op_type'\npartial = true";
        assert!(page(registry, &source).iter().all(|line| !line.starts_with("Relu")), "{constant}");
        assert!(
            page(registry, &source).contains(&"MaxPool: tiling is not supported".to_owned()),
            "{constant}"
        );
    }
}

#[test]
fn no_values_are_listed_if_a_flag_lets_others_past() {
    let source = |first_test| {
        format!(
            "
def op(layer):
    if {first_test}:
        code = 1
    else:
        code = -1
    if code < 0:
        if layer.activation == 'softmax':
            pass
        else:
            raise NotImplementedError(f'the activation {{layer.activation}} is too slow to support')"
        )
    };
    assert!(!python("Relu", "", &source("layer.activation == 'relu'"))[0].contains("softmax"));
    assert!(python("Relu", "", &source("layer.is_fused"))[0].contains("softmax"));
}

#[test]
fn two_values_in_a_message_become_combinations() {
    let source = "def op(node):\n    assert node.fits, f'stash_type={node.a} with input type {node.b} is not supported'";
    assert_eq!(
        python("Relu", "", source),
        ["some combinations of stash_type and input type are not supported"]
    );
}

#[test]
fn what_only_looks_like_a_part_of_the_node_decides_nothing() {
    let cases = [
        ("Resize", "def op(node, ctx):\n    assert ctx.mode != 'train', 'it is not supported'"),
        (
            "MaxPool",
            "def op(node, options):\n    options.get('strides')\n    assert not options.get('int8'), 'it is not supported'",
        ),
        (
            "MaxPool",
            "def op(node, params):\n    run(params['pads'], params['strides'])\n    assert not params.get('int8'), 'it is not supported'",
        ),
        (
            "MaxPool",
            "def op(node):\n    for a in node.attribute:\n        assert not isinstance(a.value, AttributeProto), 'it is not supported'",
        ),
    ];
    for (operator, source) in cases {
        assert_eq!(python(operator, ONLY_REFUSALS, source), ["it is not supported"], "{source}");
    }
}

#[test]
fn a_cache_is_not_the_graphs_constants() {
    let source = "
def op(node, ctx):
    name = node.input[1]
    if name not in ctx.const_map:
        ctx.const_map[name] = emit(name)
    return ctx.const_map[name]";
    assert_eq!(python("Mul", ONLY_REFUSALS, source), [""; 0]);
}

#[test]
fn an_optional_field_has_no_default() {
    let source = "def op(parsed):\n    assert parsed.alpha is None";
    assert_eq!(python("Gemm", "", source), ["the attribute `alpha` is not supported"]);
}

#[test]
fn a_dictionary_that_others_may_hold_uses_what_is_added_to_it() {
    let source = "
def put(options, node):
    options.update({'alpha': node.attrs['alpha']})
def op(node):
    options = {}
    put(options, node)
    kernels.celu(node.input[0], **options)";
    assert_eq!(python("Celu", "", source), [""; 0]);
}

#[test]
fn nothing_is_ignored_that_a_variant_may_hold() {
    let source = r#"
fn run(op: &Op, node: &Node) { match op {
    Op::Cast(to) => kernels::cast(to),
    Op::Elu => kernels::elu(node.attrs["alpha"]),
} }"#;
    assert_eq!(page("[[rule]]\nmatch = 'op'", source), [""; 0]);
}

#[test]
fn an_interpreter_that_folds_constants_keeps_its_arms_to_their_operators() {
    let source = r#"
fn run(node: &Node) { match node.op_type { "Abs" | "Cos" | "Neg" | "Sin" => add(), _ => {} } }
fn add() { simplify() }
fn simplify() { fold(graph::last()) }
fn fold(step: Step) { match step {
    Step::Abs => assert!(kernels::is_signed(), "unsigned values are not supported"),
    Step::Cos => {}
    Step::Neg => {}
    Step::Sin => {}
} }"#;
    assert_eq!(page(crate::MATCH, source), ["Abs: unsigned values are not supported"]);
}

#[test]
fn a_parameter_named_like_an_attribute_is_given_it() {
    let source = "def op(ctx, data, indices, axis=0):\n    assert axis == 0";
    assert_eq!(python("Gather", "", source), ["`axis` must be 0"]);

    // Whether an absent `auto_pad` is `None` or `NOTSET` depends on the runtime.
    let source =
        "//- p/__init__.py\ndef op(x, auto_pad=None):\n    assert not auto_pad, 'it is not supported'";
    let registry = "standard = 'onnx'\nsource.package = 'p'\n[[operator]]\nname = 'Conv'\nhandler = 'p.op'";
    let condition = matrix(registry, source).operators.remove(0).limitations.remove(0).condition.unwrap();
    assert!(format!("{condition:?}").contains("opaque: true"));

    // `min` is an input since opset 11.
    assert_eq!(python("Clip", "", "def op(ctx, x, min=None):\n    assert min == 0"), [""; 0]);
}

#[test]
fn what_the_standard_forbids_too_is_no_limitation() {
    let refusing = |message| {
        format!(
            "def op(node):\n    attr = load()\n    if not fits(): raise NotImplementedError(f'{message}')"
        )
    };
    for message in ["unsupported type: Int32", "Attribute {attr.name} with type {attr.type} is not supported"]
    {
        assert_eq!(python("Sin", "", &refusing(message)), [""; 0], "{message}");
    }
    assert_eq!(python("Sin", "", &refusing("unsupported type: Float64")).len(), 1);
    assert_eq!(python("Relu", "", "def op(node):\n    assert fits(), 'a stride is negative'"), [""; 0]);
}

#[test]
fn an_extension_with_a_standard_name_keeps_its_limitations() {
    let refusal = |name| format!("    assert '{name}' not in node.attrs, '{name} is not supported'\n");
    let source = format!("def op(node):\n{}", refusal("do_rotary"));
    assert_eq!(python("Attention", ONLY_REFUSALS, &source), [""; 0]);

    let source = source + &refusal("unidirectional");
    assert_eq!(
        python("Attention", "", &source),
        ["do_rotary is not supported", "unidirectional is not supported"]
    );

    let versioned = source.replace("(node):\n", "(node, opset):\n    if opset < 1:\n        return\n");
    assert_eq!(python("Attention", "", &versioned), python("Attention", "", &source));
}

/// The sentences of a dispatcher that writes code.
#[track_caller]
fn generator(arms: &str) -> Vec<String> {
    let source = format!(
        "fn run(ctx: &Context, out: &mut dyn Write) {{ let op = ctx.node.op_type.as_str(); match op {{ {arms} _ => {{}} }} }}"
    );
    page("[[rule]]\nmatch = 'op'", &source)
}

#[test]
fn the_node_is_found_behind_a_variable_that_holds_its_operator() {
    let arms = r#""Selu" => writeln!(out, "{}", ctx.node.attrs["alpha"]), "#;
    let page = generator(arms);
    assert_eq!(page, ["Selu: the attribute `gamma` is ignored"]);
}

#[test]
fn a_variable_in_the_format_string_of_any_macro_is_used() {
    let arms = r#""Selu" => { let alpha = ctx.node.attrs["alpha"]; writeln!(out, "{alpha:?}") }"#;
    let page = generator(arms);
    assert_eq!(page, ["Selu: the attribute `gamma` is ignored"]);
}

#[test]
fn an_attribute_that_is_only_logged_is_ignored() {
    let arms = r#""Elu" => { let alpha = ctx.node.attrs["alpha"]; log::warn!("ignoring {alpha}") }"#;
    assert_eq!(generator(arms), ["Elu: the attribute `alpha` is ignored"]);
}
