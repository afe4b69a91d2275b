"""Prints the operators of the installed onnx, with each version's attributes, inputs, outputs and types."""

import collections
import json
from collections.abc import Iterable

import onnx.defs
import onnx.helper
from onnx.defs import OpSchema

COLUMNS = [
    "domain",
    "operator",
    "versions",
    "deprecated",
    "attributes",
    "inputs",
    "outputs",
    "types",
    "functions",
]
SPELLINGS = {"float": "float32", "double": "float64", "seq": "sequence"}
MARKS = {"Single": "", "Optional": "?", "Variadic": "*"}


def main() -> None:
    schemas = collections.defaultdict(list)
    for schema in onnx.defs.get_all_schemas_with_history():
        schemas[schema.domain or "ai.onnx", schema.name].append(schema)

    print(*COLUMNS, sep="\t")
    for (domain, name), history in sorted(schemas.items()):
        if domain not in ("ai.onnx", "ai.onnx.ml"):
            continue
        history.sort(key=lambda schema: schema.since_version)
        cells = [
            ",".join(str(schema.since_version) for schema in history),
            "yes" if history[-1].deprecated else "no",
            by_version(attributes(schema) for schema in history),
            by_version(ports(schema.inputs) for schema in history),
            by_version(ports(schema.outputs) for schema in history),
            by_version(types(schema) for schema in history),
            ",".join(str(schema.since_version) for schema in history if is_function(schema)) or "-",
        ]
        print(domain, name, *cells, sep="\t")


def by_version(cells: Iterable[str]) -> str:
    """A version that is like the one before has `=`, and one that has nothing has `-`."""
    texts = [cell or "-" for cell in cells]
    return "|".join(
        "=" if text == before else text for before, text in zip(["", *texts], texts, strict=False)
    )


def is_function(schema: OpSchema) -> bool:
    """Whether the standard defines it by other operators. onnx's type stubs don't declare these."""
    return any(getattr(schema, name) for name in ("has_function", "has_context_dependent_function"))


def attributes(schema: OpSchema) -> str:
    words = []
    for key, attribute in sorted(schema.attributes.items()):
        name = key + form(last_word(attribute.type))
        if attribute.required:
            words.append(f"{name}!")
        elif attribute.default_value.type:
            default = json.dumps(
                plain(onnx.helper.get_attribute_value(attribute.default_value)), separators=(",", ":")
            )
            words.append(f"{name}={default}")
        else:
            words.append(name)
    return " ".join(words)


def form(kind: str) -> str:
    """What follows the name of an attribute of this type. A number or a string has nothing."""
    if kind.endswith("S"):
        return ":list"
    return {"FLOAT": ":float", "INT": "", "STRING": ""}.get(kind, ":message")


def last_word(member: object) -> str:
    """The name of an enum's member, which onnx's type stubs don't declare."""
    return str(member).rpartition(".")[2]


def plain(value: object) -> object:
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.7g}")
    return value.decode() if isinstance(value, bytes) else value


def ports(parameters: Iterable[OpSchema.FormalParameter]) -> str:
    return " ".join(
        f"{port.name}{MARKS[last_word(port.option)]}:{spelled(port.type_str)}" for port in parameters
    )


def types(schema: OpSchema) -> str:
    words = []
    for constraint in schema.type_constraints:
        allowed = sorted({spelled(name) for name in constraint.allowed_type_strs})
        words.append(f"{constraint.type_param_str}={','.join(allowed)}")
    return " ".join(words)


def spelled(name: str) -> str:
    """The element type of `tensor(float)`, or what holds the tensors of `seq(tensor(float))`."""
    outer, _, inner = name.partition("(")
    word = inner.rstrip(")") if outer == "tensor" else outer
    if word.startswith("float") and "e" in word:
        return word.replace("e", "_e", 1)
    return SPELLINGS.get(word, word)


main()
