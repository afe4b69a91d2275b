"""Compares `--against rten` with what rten really does: `verdicts.py OPSHEET [VERSION]`. It needs onnx 1.22 and Cargo.

Each of ONNX's node tests is loaded, run and compared with its expected outputs. Disagreements go to standard error.
"""

import json
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

MANIFEST = """[package]
name = "runner"
edition = "2024"
[dependencies]
rten = {{ version = "={version}", features = ["all-ops"] }}
rten-tensor = "*"
serde_json = "1"
"""
# The types in which rten wants its inputs.
NARROWED = {"bool": "int32", "int64": "int32", "float16": "float32", "float64": "float32"}
OUTCOMES = ["right output", "wrong output", "error"]

Array = NDArray[Any]


def main() -> None:
    opsheet = sys.argv[1]
    version = sys.argv[2] if len(sys.argv) > 2 else "0.28.0"
    tests = sorted((Path(onnx.__file__).parent / "backend/test/data/node").iterdir())
    models = [str(test / "model.onnx") for test in tests]
    command = [opsheet, "inspect", "--json", "--against", f"rten@{version}", *models]
    reports = subprocess.run(command, check=False, stdout=subprocess.PIPE).stdout.splitlines()

    table: Counter[tuple[str, str]] = Counter()
    with TemporaryDirectory() as folder:
        runner = build_runner(Path(folder), version)
        for test, report in zip(tests, reports, strict=True):
            verdict = json.loads(report)["against"][0]["verdict"]
            outcome, details = run(runner, test)
            table[verdict, outcome] += 1
            if (verdict == "refused") != (outcome == "error"):
                print(f"{test.name}: {verdict}, {outcome} {details}", file=sys.stderr)

    print("| Verdict |", " | ".join(OUTCOMES), "|")
    for verdict in ["accepted", "unsure", "refused"]:
        print(f"| {verdict} |", " | ".join(str(table[verdict, outcome]) for outcome in OUTCOMES), "|")


def build_runner(folder: Path, version: str) -> Path:
    (folder / "src").mkdir()
    shutil.copy(Path(__file__).parent / "rten/runner.rs", folder / "src/main.rs")
    (folder / "Cargo.toml").write_text(MANIFEST.format(version=version))
    subprocess.run(["cargo", "build", "--quiet", "--target-dir", "target"], cwd=folder, check=True)
    return folder / "target/debug/runner"


def run(runner: Path, test: Path) -> tuple[str, str]:
    """Returns the outcome, and rten's error if there is one."""
    graph = onnx.load(test / "model.onnx").graph
    inputs = {
        port.name: encoded(value)
        for port, value in zip(graph.input, values(test, "input", graph.input), strict=False)
    }
    done = subprocess.run(
        [runner, test / "model.onnx"], input=json.dumps(inputs), capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        return "error", " ".join(done.stderr.split())[:200]

    pairs = zip(json.loads(done.stdout), values(test, "output", graph.output), strict=True)
    return "right output" if all(agrees(found, expected) for found, expected in pairs) else "wrong output", ""


def values(test: Path, side: str, ports: Any) -> list[Any]:
    """Each is an array, a list of them, or `None`."""
    found: list[Any] = []
    for number, port in enumerate(ports):
        content = (test / f"test_data_set_0/{side}_{number}.pb").read_bytes()
        if port.type.HasField("sequence_type"):
            found.append(numpy_helper.to_list(onnx.SequenceProto.FromString(content)))
        elif port.type.HasField("optional_type"):
            found.append(numpy_helper.to_optional(onnx.OptionalProto.FromString(content)))
        else:
            found.append(numpy_helper.to_array(onnx.TensorProto.FromString(content)))
    return found


def encoded(value: Array | list[Array] | None) -> Any:
    if not isinstance(value, np.ndarray):
        return value and [encoded(item) for item in value]
    if value.dtype.name == "int64":
        value = value.clip(-(2**31), 2**31 - 1)

    dtype = NARROWED.get(value.dtype.name, value.dtype.name)
    # As texts, since JSON has no infinities.
    items = [str(item) for item in value.astype(dtype if dtype in NARROWED.values() else value.dtype).flat]
    return {"dtype": dtype, "shape": value.shape, "items": items}


def agrees(found: Any, expected: Array | list[Array]) -> bool:
    if isinstance(expected, list):
        return len(found) == len(expected) and all(map(agrees, found, expected))
    items = np.array(found["items"], dtype=np.float64)
    return tuple(found["shape"]) == expected.shape and np.allclose(
        items, expected.astype(np.float64).ravel(), rtol=1e-3, atol=1e-5, equal_nan=True
    )


if __name__ == "__main__":
    main()
