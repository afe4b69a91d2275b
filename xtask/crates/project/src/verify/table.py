"""Print the names in a project's table of operators, as JSON. The request comes on standard input."""

import importlib
import json
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

# A table may hold its names under a domain and a version.
MAX_DEPTH = 4


def import_root(folder: Path, module: str) -> Path:
    """The folder from which a module is imported."""
    top = module.partition(".")[0]
    for root in (folder, folder / "src", folder / "python", *folder.parents):
        if (root / top).is_dir() or (root / f"{top}.py").is_file():
            return root
    return folder


def load(table: str, folder: Path, files: list[Path]) -> Any:
    module, _, expression = table.partition(":")
    root = import_root(folder, module)
    sys.path.insert(0, str(root))
    namespace = vars(importlib.import_module(module))
    for file in files:
        if file.suffix == ".py" and file.is_relative_to(root):
            parts = file.relative_to(root).with_suffix("").parts
            importlib.import_module(".".join(parts).removesuffix(".__init__"))
    return eval(expression, dict(namespace))


def keys_by_depth(table: Any) -> Iterator[list[Any]]:
    containers = [table]
    for _ in range(MAX_DEPTH):
        keys: list[Any] = []
        inner: list[Any] = []
        for container in containers:
            if isinstance(container, Mapping):
                keys += container.keys()
                inner += container.values()
            elif isinstance(container, (list, tuple, set, frozenset)):
                keys += (item for item in container if not isinstance(item, Mapping))
                inner += container
            elif container is table:
                # A registry object, each of whose attributes may be the table.
                for attribute in getattr(table, "__dict__", {}).values():
                    if isinstance(attribute, (Mapping, list, set)):
                        yield from keys_by_depth(attribute)
        yield keys
        containers = inner


def spellings(keys: list[Any], read: set[str]) -> Iterator[set[str]]:
    """The names of some keys, and those of each position if they are tuples."""
    # An object of another package is read with its path, as `torch.ops.aten.add.Tensor` is.
    whole = {
        name.split(".", skipped)[-1]: name
        for name in sorted(read)
        for skipped in range(1, name.count(".") + 1)
    }

    def spelled(key: Any) -> str:
        if isinstance(key, str):
            return key
        forms = [str(key), getattr(key, "__name__", str(key))]
        return next(
            (form if form in read else whole[form] for form in forms if form in read or form in whole),
            forms[1],
        )

    yield {spelled(key) for key in keys}
    if keys and all(isinstance(key, tuple) for key in keys):
        for position in range(min(map(len, keys))):
            yield {spelled(key[position]) for key in keys}


def main() -> None:
    request = json.load(sys.stdin)
    # The project's code may print.
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    table = load(request["table"], Path(request["folder"]), [Path(file) for file in request["files"]])
    read = set(request["names"])
    candidates = (names for keys in keys_by_depth(table) for names in spellings(keys, read))
    with answer:
        json.dump(sorted(max(candidates, key=lambda names: len(names & read))), answer)


main()
