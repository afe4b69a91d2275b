//! Python packages, read from their source.

use opsheet_api::{Api, Settings};

use crate::diff::changes;
use crate::folder_of;

/// The text is `pkg/__init__.py`, up to a line `--- PATH` that starts another file.
fn read(source: &str) -> Api {
    let folder = folder_of(&format!("pyproject.toml\n--- pkg/__init__.py\n{source}"));
    opsheet_api::read(folder.path(), &Settings::default()).unwrap()
}

#[track_caller]
fn check(old: &str, new: &str, expected: &str) {
    assert_eq!(changes(&read(old), &read(new)).replace("pkg.", ""), expected);
}

#[test]
fn public_names_are_those_of_all_or_else_those_defined() {
    let api = read(
        "import os\nfrom typing import Any, List as List\nfrom ._core import run\nfrom .ops import *\n_hidden = 1
--- pkg/_core.py\ndef run(): ...\ndef other(): ...
--- pkg/ops.py\nfrom ._core import other\n__all__ = ['add']\n__all__ += ('mul',)\ndef add(): ...\nmul = add\ndef helper(): ...
--- pkg/tool.py\nfrom ._core import run\nLIMIT = 1\nif __name__ == '__main__':\n    parser = 1
--- pkg/test_utils/__init__.py\n--- pkg/tests/test_a.py\ndef test(): ...",
    );
    let expected = "List add mul ops ops.add ops.mul run test_utils tool tool.LIMIT";
    assert_eq!(api.paths().join(" ").replace("pkg.", ""), expected);
}

#[test]
fn every_call_must_still_work_and_mean_the_same() {
    for (old, new, expected) in [
        ("a, b='x', *, c=1e-3", "a: int, b: str = \"x\", *, c=0.001", ""),
        ("a", "a, b=1, *rest, **more", "~f"),
        ("a, /", "b", "~f"),
        ("*, a, b", "b, a", "~f"),
        ("a", "b", "~f!"),
        ("a, b", "b, a", "~f!"),
        ("a", "a, b", "~f!"),
        ("a=1", "a", "~f!"),
        ("a=(1, ',')", "a=(1, ';')", "~f!"),
        ("a", "*, a", "~f!"),
        ("a", "a, /", "~f!"),
        ("*rest", "a=1, *rest", "~f!"),
        ("**more", "", "~f!"),
        ("*, a=1", "**more", "~f?"),
    ] {
        check(&format!("def f({old}): ..."), &format!("def f({new}): ..."), expected);
    }
    check("def f(): ...", "async def f(): ...", "~f!");
}

#[test]
fn members_may_move_among_bases() {
    let old = "class A:\n  def run(self, x): ...\n  def stop(self): ...";
    check(old, "class _B:\n  def run(this, x): ...\nclass A(_B):\n  def stop(self): ...", "");
    check(old, "class B:\n  def run(self, x): ...\nclass A(B): ...", "-A.stop! +B");
    check(old, "import torch\nclass A(torch.nn.Module):\n  def run(self, x): ...", "-A.stop?");
    let heirs = "\nclass C(A): ...\nclass B(C): ...";
    check(&format!("{old}{heirs}"), &format!("class A:\n  def run(self): ...{heirs}"), "~A.run! -A.stop!");
    check("class A: ...\nclass B(A): ...", "class A: ...\nclass B: ...", "~B!");

    let generic = "import typing\nclass A(typing.Generic[T]): ...";
    check(generic, "class A: ...", "~A!");
    check(generic, "class A[T]: ...", "");
}

#[test]
fn attributes_and_made_constructors_count() {
    let old = "class A:\n  def __init__(self):\n    self.size = 1";
    check(old, "class A:\n  def __init__(self): ...\n  @property\n  def size(self): ...", "~A.size!");
    let with = |fields: &str| {
        format!(
            "from dataclasses import *\n@dataclass\nclass A:\n  a: int\n@dataclass\nclass B(A):\n  {fields}"
        )
    };
    check(&with("b: int = 1"), &with("b: int = field(default=1)"), "");
    check(&with("b: int = 1"), &with("c: int = 0\n  b: int = 1"), "~B.__init__! +B.c");
}

#[test]
fn a_definition_may_move_and_is_told_once() {
    let old = "from .a import f\n--- pkg/a.py\ndef f(x): ...";
    check(old, "from .b import f\n--- pkg/b.py\ndef f(x): ...\n--- pkg/a.py\nfrom .b import f as f", "+b");
    check(old, "from .a import f\n--- pkg/a.py\ndef f(): ...", "~f!");
    check(old, "def f(x): ...", "-a!");
    check("def f(): ...", "def __getattr__(name): ...", "-f?");
}

#[test]
fn what_a_class_or_a_module_is_made_of_counts() {
    let class = |body: &str| {
        format!("from abc import *\nclass A:\n  def f(self, x): ...\n  def h(self): ...\n  {body}")
    };
    for (old, new, expected) in [
        ("pass", "@property\n  @abstractmethod\n  def size(self): ...", "+A.size!"),
        ("__call__ = f", "pass", "-A.__call__!"),
        ("g = f", "g = h", "~A.g!"),
        ("pass", "def __new__(cls, x): ...", "+A.__new__!"),
        ("def g(self): ...", "def g(): ...", "~A.g!"),
    ] {
        check(&class(old), &class(new), expected);
    }
    let data =
        |options: &str| format!("from dataclasses import *\n@dataclass({options})\nclass A:\n  a: int");
    check(&data(""), &data("frozen=True"), "~A.a!");
    check(&data("order=True"), &data(""), "~A?");
    check(&data(""), &data("init=False"), "-A.__init__!");

    check("def f(): ...", "def f(): ...\ndel f", "-f!");
    check("def f(): ...", "if TYPE_CHECKING:\n  def f(): ...", "-f!");
    let aliased = |body: &str| format!("from . import _m as m\n--- pkg/_m.py\n{body}");
    check(&aliased("def f(): ..."), &aliased(""), "-m.f!");
    check("def f(a=(1, # it's\n 2), b=b' '): ...", "def f(a=(1, 2), b=b\" \"): ...", "");
    check("def f(b=b' '): ...", "def f(b=b''): ...", "~f!");
    check("__all__ = ['f', 'a: b']\ndef f(): ...", "__all__ = ['f']\n__all__ = []\ndef f(): ...", "-f!");
    check("", "--- pkg/a.py\nfrom . import a\n__all__ = a.__all__ + a.__all__", "+a");
}

#[test]
fn a_decorator_that_may_change_calls_is_undecided() {
    let helpers = "import contextlib, functools, torch
def _timed(f):
  @functools.wraps(f)
  def wrapper(*args, **kwargs): return f(*args, **kwargs)
  return wrapper
def _documented(text):
  def decorate(f):
    return f
  return decorate
def _guarded(f):
  @functools.wraps(f)
  def wrapper(token, *args, **kwargs): return f(*args, **kwargs)
  return wrapper
def _bound(f): return lambda: f(1)";
    for (decorator, expected) in [
        ("torch.no_grad()", ""),
        ("_timed", ""),
        ("_documented('a')", ""),
        ("_bound", "~f?"),
        ("_guarded", "~f?"),
        ("contextlib.contextmanager", "~f?"),
    ] {
        check(
            &format!("{helpers}\ndef f(a): ..."),
            &format!("{helpers}\n@{decorator}\ndef f(a): ..."),
            expected,
        );
    }
}

#[test]
fn a_stub_stands_in_for_a_module_without_source() {
    let with = |stub: &str| format!("from ._native import f, N\n--- pkg/_native.pyi\nN: int\n{stub}");
    check(&with("def f(a: int) -> int: ..."), &with("def f(b: int) -> int: ..."), "~f!");
    let last = "@overload\ndef f(a, b): ...";
    check(&with(&format!("@overload\ndef f(a): ...\n{last}")), &with(last), "~f?");
    check(&with(last), &with(&format!("{last}\n@overload\ndef f(a, b, c): ...")), "~f");
    check(
        "from .pkg import *\n--- pkg/__init__.pyi\ndef f(): ...",
        "from .pkg import *\n--- pkg/__init__.pyi\n",
        "-f!",
    );
    check("--- pkg/a.pyi\nN: int", "--- pkg/a.pyi\n", "-a.N!");
}

#[test]
fn lone_modules_are_read_where_they_are_installed() {
    let files = "pyproject.toml\n[tool.setuptools]\npy-modules = ['one']\n--- one.py\ndef f(): ...\n--- noxfile.py\ndef g(): ...";
    let api = opsheet_api::read(folder_of(files).path(), &Settings::default()).unwrap();
    assert_eq!(api.paths(), ["one.f"]);
}

#[test]
fn the_last_binding_and_the_first_base_win() {
    check("def f(): ...", "def f(): ...\nf = None", "~f?");
    let with = |bases: &str| {
        format!("class P:\n  def f(self): ...\nclass _Q:\n  def f(self, a): ...\nclass A({bases}): ...")
    };
    check(&with("P"), &with("P, _Q"), "");
    check(&with("P"), &with("_Q, P"), "~A.f!");
}
