"""Time `api diff` on two releases of Python packages beside griffe, and compare what the two call breaking.

Usage: python python_apis.py OPSHEET NAME@OLD..NEW...

It needs griffe and pip in the interpreter that runs it.
"""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# griffe's own check, with both sides read from source.
PEER = """
import json, sys, griffe
old, new = (griffe.load(sys.argv[1], search_paths=[path], allow_inspection=False) for path in sys.argv[2:])
print(json.dumps([[one.kind.name, one.obj.path] for one in griffe.find_breaking_changes(old, new)]))
"""
RUNS = 3


def main() -> None:
    opsheet = sys.argv[1]
    for spec in sys.argv[2:]:
        name, _, versions = spec.partition("@")
        with tempfile.TemporaryDirectory() as scratch:
            folders = [unpack(name, version, Path(scratch)) for version in versions.split("..")]
            compare(opsheet, name, folders)


def unpack(name: str, version: str, scratch: Path) -> str:
    folder = str(scratch / version)
    flags = ["--quiet", "--no-deps", "--no-compile", "--only-binary=:all:", "--target", folder]
    subprocess.run([sys.executable, "-m", "pip", "install", *flags, f"{name}=={version}"], check=True)
    return folder


def timed(command: list[str]) -> tuple[float, str]:
    start = time.perf_counter()
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return time.perf_counter() - start, printed


def compare(opsheet: str, name: str, folders: list[str]) -> None:
    commands = [
        [opsheet, "api", "diff", *folders, "--python", "--package", name, "--json"],
        [sys.executable, "-c", PEER, name, *folders],
    ]
    runs = [[timed(command) for command in commands] for _ in range(RUNS)]
    ours, theirs = (statistics.median(run[side][0] for run in runs) for side in (0, 1))
    print(f"{name}: {ours:.2f} s beside griffe's {theirs:.2f} s, {theirs / ours:.0f} times as fast")

    found = json.loads(runs[0][0][1])
    denied = {
        one["path"] for kind in ("added", "removed", "changed") for one in found[kind] if one["breaking"]
    }
    # The value of a variable is no part of the API here.
    expected = {path for kind, path in json.loads(runs[0][1][1]) if kind != "ATTRIBUTE_CHANGED_VALUE"}
    # The two tell an object under different ones of its paths, so only its name is compared.
    names = {path.rpartition(".")[2] for path in denied}
    missed = sorted(path for path in expected if path.rpartition(".")[2] not in names)
    print(f"  {len(expected) - len(missed)} of griffe's {len(expected)} objects; missed: {', '.join(missed)}")
    expected_names = {path.rpartition(".")[2] for path in expected}
    more = sorted(path for path in denied if path.rpartition(".")[2] not in expected_names)
    print(f"  {len(more)} more: {', '.join(more)}")


if __name__ == "__main__":
    main()
