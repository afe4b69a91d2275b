"""`inspect` against the formats' own libraries, on ONNX's backend tests and MediaPipe's models."""

import json
import math
import pickle
import subprocess
import sys
import zipfile
from collections import Counter
from pathlib import Path

import gguf
import numpy as np
import onnx
import onnx.inliner
import pytest
import tflite

OPSHEET = Path(__file__).parents[3] / "target/debug/opsheet"


def inspect(*arguments):
    done = subprocess.run([OPSHEET, "inspect", "--json", *arguments], capture_output=True, check=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def graphs(graph):
    yield graph
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        for inner in [attribute.g] if attribute.HasField("g") else attribute.graphs:
            yield from graphs(inner)


def test_every_backend_model_agrees_with_onnx_and_its_data_is_no_model():
    folder = Path(onnx.__file__).parent / "backend/test/data"
    reports = inspect("--recursive", folder)
    assert {Path(report["path"]) for report in reports} == set(folder.rglob("*.onnx"))
    assert len(reports) == 1914
    for report in reports:
        model = onnx.load(report["path"])
        every = list(graphs((onnx.inliner.inline_local_functions(model) if model.functions else model).graph))
        nodes = (node for graph in every for node in graph.node)
        names = (f"{node.domain}::{node.op_type}".removeprefix("ai.onnx::").lstrip(":") for node in nodes)
        sizes = [math.prod(tensor.dims) for graph in every for tensor in graph.initializer]
        assert report["operators"] == Counter(names), report["path"]
        assert (report["tensors"], report["parameters"]) == (len(sizes), sum(sizes))
        assert report["opsets"] == {opset.domain or "ai.onnx": opset.version for opset in model.opset_import}
        assert [port["name"] for port in report["outputs"]] == [port.name for port in model.graph.output]


def test_mediapipes_models_agree_with_the_schemas_reader(tmp_path):
    wheel = ["--no-deps", "--only-binary=:all:", "--python-version=3.11", "--platform=manylinux_2_28_x86_64"]
    subprocess.run(
        [sys.executable, "-m", "pip", "download", *wheel, "mediapipe==0.10.21"], cwd=tmp_path, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as archive:
        files = [archive.extract(name, tmp_path) for name in archive.namelist() if name.endswith(".tflite")]
    assert len(files) == 14
    for file, report in zip(files, inspect(*files), strict=True):
        model, names, sizes = tflite.Model.GetRootAs(Path(file).read_bytes()), Counter(), []
        for graph in map(model.Subgraphs, range(model.SubgraphsLength())):
            for operator in map(graph.Operators, range(graph.OperatorsLength())):
                code = model.OperatorCodes(operator.OpcodeIndex())
                name = tflite.opcode2name(max(code.BuiltinCode(), code.DeprecatedBuiltinCode()))
                names[f"custom::{code.CustomCode().decode()}" if name == "CUSTOM" else name] += 1
            for tensor in map(graph.Tensors, range(graph.TensorsLength())):
                if model.Buffers(tensor.Buffer()).DataLength():
                    sizes.append(math.prod(map(tensor.Shape, range(tensor.ShapeLength()))))
        assert (report["tags"], report["operators"]) == (["format:tflite"], names)
        assert (report["tensors"], report["parameters"]) == (len(sizes), sum(sizes))


@pytest.mark.parametrize("order", gguf.GGUFEndian)
def test_gguf_in_either_byte_order(tmp_path, order):
    writer = gguf.GGUFWriter(tmp_path / "model", "llama", endianess=order)
    writer.add_custom_alignment(64)
    writer.add_int16("small", -3)
    writer.add_float32("half", 0.5)
    writer.add_array("words", [str(number) for number in range(9)])
    writer.add_array("nested", [[1, 2], [3]])
    writer.add_tensor("a", np.zeros((3, 5), np.float16))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    [report] = inspect(tmp_path / "model", "--tensors")
    assert report["tensor_list"] == [{"name": "a", "dtype": "float16", "shape": [5, 3], "parameters": 15}]
    shown = [report["metadata"][key] for key in ("small", "half", "words", "nested")]
    assert shown == ["-3", "0.5", "[9 × string]", "[[1, 2], [3]]"]


def test_numpys_types_and_objects(tmp_path):
    arrays = {name: np.zeros((2, 3), name) for name in ("bool", "int8", "uint64", "float16", "complex64")}
    arrays |= {
        "string": np.array("ab"),
        "structured": np.zeros(2, [("shape", ">f4")]),
        "object": np.array([Path]),
    }
    np.savez_compressed(tmp_path / "a.npz", **arrays)
    [report] = inspect(tmp_path / "a.npz", "--tensors")
    assert {tensor["dtype"]: tuple(tensor["shape"]) for tensor in report["tensor_list"]} == {
        name: array.shape for name, array in arrays.items()
    }
    assert any(name.endswith(".Path") for name in report["unusual_globals"])


@pytest.mark.parametrize("protocol", range(6))
def test_a_pickles_globals_are_those_that_python_imports(tmp_path, protocol):
    shared = [1.5, -(2**70), 2**200, b"bytes", "é\n", {1}, frozenset([2]), bytearray(b"x"), None, True]
    shared.append(shared)
    (tmp_path / "a").write_bytes(
        pickle.dumps({"a": shared, "b": (Counter("ab"), Path("x"), shared)}, protocol)
    )
    imported = set()

    class Watcher(pickle.Unpickler):
        def find_class(self, module, name):
            imported.add(f"{module}.{name}")
            return super().find_class(module, name)

    with (tmp_path / "a").open("rb") as file:
        Watcher(file).load()
    [report] = inspect(tmp_path / "a")
    assert (report["tags"], set(report["globals"])) == ([], imported)
