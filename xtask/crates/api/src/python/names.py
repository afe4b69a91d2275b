"""Import a package, and write the names of it and its submodules.

Usage: python -c THIS REQUEST ANSWERS

The request is a JSON file. The answers are JSON lines in a file of their own, since an import may print anything.
Each submodule is announced before it is imported, so that the one that ends the process is known.
"""

from __future__ import annotations

import sys

# What is installed goes before a folder of the same name here, such as the package's unbuilt source.
if sys.path and sys.path[0] == "":
    sys.path.append(sys.path.pop(0))

import ast
import importlib
import json
import os
import pkgutil
from types import ModuleType
from typing import Any, TextIO


def main() -> None:
    with open(sys.argv[1], encoding="utf-8") as file:
        request = json.load(file)
    # A lone surrogate, as in a path that isn't UTF-8, becomes `?`. JSON's escape for it would spoil the line.
    with open(sys.argv[2], "w", encoding="utf-8", errors="replace") as answers:
        # A module that reads the arguments when it is imported should find none.
        del sys.argv[1:]
        explore(request, answers)
    # A thread or an exit handler of the package could hold the process up.
    os._exit(0)


def explore(request: dict[str, Any], answers: TextIO) -> None:
    package = request["package"]
    wanted = request["wanted"]
    depth = request["depth"]
    fatal = set(request["fatal"])

    def answer(submodule: str, **facts: object) -> None:
        answers.write(json.dumps({"submodule": submodule, **facts}, ensure_ascii=False) + "\n")
        answers.flush()

    pending = list(dict.fromkeys(["", *wanted]))
    seen = set(pending) | fatal
    loaded: list[str] = []
    while pending:
        # Importing one submodule adds names to others, so those that came with the package are read first.
        name = next((name for name in pending if f"{package}.{name}" in loaded), pending[0])
        pending.remove(name)
        if name in fatal:
            continue
        answer(name)
        try:
            module = find(package, name)
            names = public_names(module, package)
            inner = submodules(module, package, name) if len(name.split(".") if name else []) < depth else []
        # An import may end in SystemExit.
        except BaseException as error:  # noqa: BLE001
            cause = f"{type(error).__name__}: {error}".strip().splitlines()[0]
            answer(name, **({"missing": True} if is_missing(error, package, name) else {"error": cause}))
            if not name:
                return
            continue
        if not name:
            loaded = list(sys.modules)
            facts = vars(module) if hasattr(module, "__dict__") else {}
            answer(
                name,
                origin=" in ".join(str(facts[key]) for key in ("__version__", "__file__") if facts.get(key)),
            )
        answer(name, names=names)
        inner = [other for other in inner if other.rpartition(".")[2] not in request["not_api"]]
        pending += [other for other in inner if other not in seen]
        seen.update(inner)
    answer("", done=True)


def public_names(module: object, package: str) -> list[str]:
    """What `dir` gives and what `__all__` promises, without what was only imported from another package."""
    names = {entry for entry in dir(module) if isinstance(entry, str)}
    if not isinstance(module, ModuleType):
        return sorted(names)

    facts = vars(module)
    promised = {entry for entry in facts.get("__all__", ()) if isinstance(entry, str)}
    # Asking a lazy module for a name would import all that is behind it.
    served = promised if "__getattr__" in facts or hasattr(type(module), "__getattr__") else set()
    imported = imported_from_others(facts, package.partition(".")[0]) - promised
    return sorted((names | served) - imported)


def imported_from_others(facts: dict[str, Any], package: str) -> set[str]:
    """The names that a module's source binds by importing another package, and in no other way."""
    try:
        with open(facts.get("__file__") or "", "rb") as file:
            tree = ast.parse(file.read())
    # An extension module has no source, and imports nothing by name.
    except (OSError, SyntaxError, ValueError):
        return set()

    others: set[str] = set()
    bound: set[str] = set()
    pending: list[ast.AST] = list(tree.body)
    while pending:
        node = pending.pop()
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            for alias in node.names:
                source = (
                    alias.name if isinstance(node, ast.Import) else "." * node.level + (node.module or "")
                )
                # An extension beside the package has its name, as `_ssl` does for `ssl`.
                is_inside = (
                    source.partition(".")[0].lstrip("_") in ("", package) or alias.asname == alias.name
                )
                (bound if is_inside else others).add(alias.asname or alias.name.partition(".")[0])
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            bound.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            bound.add(node.id)
        else:
            pending.extend(ast.iter_child_nodes(node))
    return others - bound


def find(package: str, name: str) -> object:
    """A submodule, or else whatever else has its name, such as a class."""
    found: object = importlib.import_module(package)
    path = package
    for part in filter(None, name.split(".")):
        path += f".{part}"
        if isinstance(getattr(found, "__dict__", {}).get(part), ModuleType):
            found = vars(found)[part]
            continue
        try:
            found = importlib.import_module(path)
        except ModuleNotFoundError as error:
            if not is_missing(error, package, name) or not hasattr(found, part):
                raise
            found = getattr(found, part)
    return found


def is_missing(error: BaseException, package: str, name: str) -> bool:
    """Whether it is the module that isn't there, and not something that it imports."""
    lacking = error.name if isinstance(error, ModuleNotFoundError) else None
    return lacking is not None and f"{package}.{name}.".startswith(f"{lacking}.")


def submodules(module: object, package: str, name: str) -> list[str]:
    """The public ones, in files or built into an extension."""
    path = f"{package}.{name}".rstrip(".")
    facts = getattr(module, "__dict__", {})
    # Another name of a module isn't entered, since it may lead round in a circle.
    if not isinstance(module, ModuleType) or facts.get("__name__") != path:
        return []
    folders = list(facts.get("__path__", []))
    found = {info.name for info in pkgutil.iter_modules(folders)}
    # pkgutil passes over a folder without `__init__.py`, which imports all the same.
    for folder in folders:
        _, inner, _ = next(os.walk(folder), (folder, [], []))
        found |= {part for part in inner if part not in found and holds_source(os.path.join(folder, part))}
    found |= {
        key for key, value in facts.items() if sys.modules.get(f"{path}.{key}", module) is value is not module
    }
    public = (part for part in found if part.isidentifier() and part[0] != "_")
    return sorted(f"{name}.{part}".lstrip(".") for part in public)


def holds_source(folder: str) -> bool:
    """Whether a module can be imported from a folder, or from one below it."""
    for _, inner, files in os.walk(folder):
        if any(file.endswith(".py") and file[:-3].isidentifier() for file in files):
            return True
        inner[:] = filter(str.isidentifier, inner)
    return False


if __name__ == "__main__":
    main()
