"""`inspect --nodes` against onnx's own shape inference, on its backend tests."""

import json
import subprocess
from collections import Counter
from pathlib import Path

import onnx
import onnx.shape_inference
from conftest import OPSHEET

NAMES = {"float": "float32", "double": "float64"}


def type_name(value_type):
    kind = value_type.WhichOneof("value")
    if kind != "tensor_type":
        return kind and kind.removesuffix("_type")
    name = onnx.TensorProto.DataType.Name(value_type.tensor_type.elem_type).lower()
    return None if name == "undefined" else NAMES.get(name, name)


def shape(value_type):
    if not value_type.tensor_type.HasField("shape"):
        return None
    return [
        size.dim_value if size.HasField("dim_value") else None for size in value_type.tensor_type.shape.dim
    ]


def without_stored_shapes(path):
    model = onnx.load(path)
    del model.graph.value_info[:]
    for output in model.graph.output:
        output.ClearField("type")
    return model


def test_what_is_inferred_never_contradicts_onnx_and_is_nearly_as_much(tmp_path):
    paths = sorted((Path(onnx.__file__).parent / "backend/test/data").rglob("*.onnx"))
    for number, path in enumerate(paths):
        onnx.save(without_stored_shapes(path), tmp_path / f"{number}.onnx")
    command = [OPSHEET, "inspect", "--json", "--nodes", *(f"{number}.onnx" for number in range(len(paths)))]
    lines = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout.splitlines()

    known, wrong = Counter(), []
    for path, line in zip(paths, lines, strict=True):
        found = {value["name"]: value for node in json.loads(line)["nodes"] for value in node["outputs"]}
        graph = onnx.shape_inference.infer_shapes(onnx.load(path), data_prop=True).graph
        for value in [*graph.value_info, *graph.output]:
            ours = found.get(value.name)
            if ours is None:
                continue

            expected_type, expected_shape = type_name(value.type), shape(value.type)
            known["onnx's types"] += expected_type is not None
            known["onnx's ranks"] += expected_shape is not None
            if expected_type and ours["dtype"]:
                known["types"] += 1
                if ours["dtype"].replace("_", "") != expected_type:
                    wrong.append((path.parent.name, ours, expected_type))
            if expected_shape is not None and ours["shape"] is not None:
                known["ranks"] += 1
                sizes = zip(ours["shape"], expected_shape, strict=False)
                if len(ours["shape"]) != len(expected_shape) or any(
                    None not in pair and pair[0] != pair[1] for pair in sizes
                ):
                    wrong.append((path.parent.name, ours, expected_shape))

    print(known)
    assert wrong == []
    assert known["types"] > 0.99 * known["onnx's types"]
    assert known["ranks"] > 0.9 * known["onnx's ranks"]
