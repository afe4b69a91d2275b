//! The kinds and sentences of checks whose tests aren't modelled.

use std::fmt::Write;

use crate::matrix;

const REGISTRY: &str = "[source]\npackage = 'p'\n[[operator]]\nname = 'Op'\nhandler = 'p.op'";

/// Checks the sentences of an operator whose code is `op`.
#[track_caller]
fn check(source: &str, expected: &[&str]) {
    let row = matrix(REGISTRY, &format!("//- p/__init__.py\n{source}")).operators.remove(0);
    assert_eq!(row.limitations.iter().map(ToString::to_string).collect::<Vec<_>>(), expected);
}

#[test]
fn a_check_of_a_constant_argument_is_no_limitation() {
    let source = |calls| {
        format!(
            "import torch
def convert(dtype):
    if not torch.knows(dtype):
        raise NotImplementedError('only real numbers')
def op(node, dtype):
    {calls}"
        )
    };
    check(&source("convert(torch.float32)"), &[]);
    check(&source("convert(torch.float32); convert(dtype)"), &["only real numbers"]);
    check(&source("convert(torch.TYPES[dtype])"), &["only real numbers"]);
    check(&source("if node.attrs['mode'] == 'a': convert(torch.float32)"), &["only real numbers"]);
}

#[test]
fn a_message_that_is_passed_to_a_helper_stays() {
    let source = "
import config
def complain(message):
    if config.is_strict():
        raise NotImplementedError(message)
def op(node):
    if node.is_sparse():
        complain('only dense input')";
    check(source, &["only dense input"]);
}

#[test]
fn the_checks_of_a_library_below_the_kernels_are_no_limitations() {
    let source = |text| {
        format!(
            "from p.helpers.build import build
def op(node):
    if node.attrs['auto_pad'] != 'NOTSET':
        build(node.data)
//- p/helpers/build.py
from p.kernels.pool import kernel
def build(data):
    if data.is_sparse():
        raise NotImplementedError('only dense input')
    kernel(data)
//- p/kernels/pool.py
from p.compiler.lower import lower
def kernel(data):
    if data.is_wide():
        raise NotImplementedError('only narrow input')
    lower(data)
//- p/compiler/lower.py
def lower(data):
    if data.is_odd():
        raise NotImplementedError('{text}')"
        )
    };
    check(&source("no nested scopes"), &["only dense input", "only narrow input"]);
    check(
        &source("AutoPad needs even sizes"),
        &["AutoPad needs even sizes", "only dense input", "only narrow input"],
    );
}

#[test]
fn the_end_of_a_helpers_choice_between_classes_is_no_limitation() {
    let source = "
def wrap(value):
    if isinstance(value, int):
        return 1
    if isinstance(value, float):
        return 2
    raise NotImplementedError('cannot wrap this')
def build(value):
    return wrap(value)
def op(node, index):
    build(node.data)
    if not isinstance(index, int):
        raise NotImplementedError(f'unsupported index type: {type(index)}')";
    check(source, &[]);
    check(
        &source.replace("cannot wrap this", "dynamic pads are unsupported"),
        &["dynamic pads are unsupported"],
    );
}

#[test]
fn an_error_that_is_raised_for_every_problem_does_not_make_a_limitation() {
    let source = |validations| {
        let mut source = "class UnsupportedOpError(Exception): pass\ndef op(node):\n".to_owned();
        let mut texts = vec!["sparse input is not supported".to_owned(), "scale must be a scalar".to_owned()];
        texts.extend((0..validations).map(|number| format!("shape mismatch in input {number}")));
        for (number, text) in texts.iter().enumerate() {
            writeln!(source, "    if node.test({number}):\n        raise UnsupportedOpError('{text}')")
                .unwrap();
        }
        source
    };
    check(
        &source(1),
        &["scale must be a scalar", "shape mismatch in input 0", "sparse input is not supported"],
    );
    check(&source(10), &["sparse input is not supported"]);

    let built_in = source(10).replace("raise UnsupportedOpError", "raise NotImplementedError");
    check(&built_in, &["scale must be a scalar", "sparse input is not supported"]);
}

#[test]
fn a_refusal_without_words_is_described_by_its_test() {
    for (test, sentence) in [
        ("not isinstance(target, Tract)", "in some cases, `target` must be of the class `Tract`"),
        ("not isinstance(size, int)", "in some cases, `size` must be a known integer"),
        ("size not in node.constants", "in some cases, `size` must be a constant"),
        ("out is not None", "in some cases, `out` is not supported"),
        ("node.style != 'edge'", "in some cases, `node.style` must be `edge`"),
        ("size not in (1, 2)", "in some cases, `size` must be 1 or 2"),
        ("len(out) > 2", "in some cases, the length of `out` must be at most 2"),
        ("not size >= 1", "in some cases, `size` must be at least 1"),
        ("size != out.T", "some cases are not implemented"),
        ("size != out", "some cases are not implemented"),
        ("not (size == 1) and (out is None)", "some cases are not implemented"),
    ] {
        let source =
            format!("def op(node, target, size, out):\n    if {test}:\n        raise NotImplementedError");
        check(&source, &[sentence]);
    }
}

#[test]
fn the_last_test_of_a_chain_does_not_stand_for_all() {
    let source = "
def op(node, style):
    if style.is_list():
        return 1
    elif style == 'same':
        return 2
    raise NotImplementedError";
    check(source, &["some values of `style` are not supported"]);
}

#[test]
fn a_reminder_becomes_a_statement() {
    check(
        "def op(node, out):\n    assert out is None, 'TODO: implement `out`'",
        &["`out` is not implemented"],
    );
}

#[test]
fn named_constants_are_listed_as_accepted() {
    let source = "
#[derive(PartialEq)]
struct Style(u8);
impl Style { const EDGE: Style = Style(0); const WRAP: Style = Style(1); }
fn op(style: Style) {
    match style { Style::EDGE => edge(), Style::WRAP => wrap(), _ => unimplemented!() }
}";
    let row = matrix("[[operator]]\nname = 'Op'\nhandler = 'op'", source).operators.remove(0);
    assert_eq!(row.limitations[0].to_string(), "in some cases, `style` must be `EDGE` or `WRAP`");
}

#[test]
fn an_authors_name_for_a_feature_beats_the_test() {
    let source = "def op(node, groups):\n    if groups != 1:\n        raise NotImplementedError('grouped convolution')";
    check(source, &["grouped convolution: not supported"]);
}

#[test]
fn only_a_common_module_is_cut_from_accepted_values() {
    let source = |values| {
        format!(
            "import tf\ndef op(node, kind):\n    if kind not in ({values}):\n        raise NotImplementedError(f'unsupported release {{kind}}')"
        )
    };
    check(&source("tf.Release.OLD, tf.Release.NEW"), &["unsupported release (accepted: OLD, NEW)"]);
    check(&source("'v1.5', 'v1.6'"), &["unsupported release (accepted: v1.5, v1.6)"]);
}

#[test]
fn a_failed_lookup_is_described_by_what_was_looked_up() {
    let source = "
import tables
def op(node, dtype):
    code = tables.CODES.get(dtype)
    if code is None:
        raise NotImplementedError(f'unsupported accumulator dtype {dtype}')";
    check(source, &["unsupported accumulator dtype"]);
}

#[test]
fn a_script_may_print_its_reason_and_exit() {
    let source = |refusal| {
        format!(
            "import sys, logging, tables\ndef op(node, kind):\n    if tables.is_odd(kind):\n        {refusal}"
        )
    };
    let refusals = [
        "print('[ERROR] odd kinds are not supported.'); print('in', node); sys.exit(-1)",
        "print('\\x1b[31mERROR:\\x1b[0m', 'odd kinds are not supported.'); exit()",
        "logging.error(f'odd kinds are not supported. node.name: {kind.name} shape: {kind.shape}'); sys.exit(1)",
        "sys.exit('odd kinds are not supported.')",
        "print('=' * 60); print(f'converting {node}'); print('odd kinds are not supported.'); sys.exit(1)",
    ];
    for refusal in refusals {
        check(&source(refusal), &["odd kinds are not supported."]);
    }
    check(&source("print('odd kinds are not supported.')"), &[]);
    check(&source("print('the graph is written'); sys.exit(0)"), &[]);
    check(&source("print('please install scipy'); sys.exit(1)"), &[]);
}

#[test]
fn a_function_that_is_named_for_a_limit_may_make_the_error() {
    let source = "
import tables
def _unsupported(what): return ValueError(what)
def op(node, kind):
    if tables.is_odd(kind):
        raise _unsupported('a power with an odd exponent')";
    check(source, &["a power with an odd exponent"]);
}

#[test]
fn accepted_numbers_are_left_out_with_their_subject() {
    let source = |message| {
        format!(
            "def op(node, kind):\n    rank = kind.size()\n    if rank not in (3, 4):\n        raise NotImplementedError(f'{message}')"
        )
    };
    check(
        &source("only 1-D and 2-D pooling is supported, got rank {rank}"),
        &["only 1-D and 2-D pooling is supported"],
    );
    check(
        &source("pooling does not support rank {rank}"),
        &["pooling does not support some values of rank (accepted: 3, 4)"],
    );
}
