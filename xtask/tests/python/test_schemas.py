"""The JSON Schemas, checked on the repository's own files and the manual's examples."""

import json
import re
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft7Validator

ROOT = Path(__file__).parents[3]
FILES = {
    "ops": [
        "ops/ops.toml",
        "xtask/crates/ops/recipes/*.toml",
        "docs/reference/registry.md",
        "docs/reference/python.md",
    ],
    "datasets": ["datasets/datasets.toml", "docs/reference/dataset-registry.md"],
    "bench": ["bench/bench.toml", "docs/reference/benchmarks.md"],
    "opsheet": [
        ".opsheet.toml",
        "docs/reference/project.md",
        "docs/reference/api*.md",
        "docs/reference/site.md",
    ],
}


def validator(name):
    schema = json.loads((ROOT / f"xtask/schemas/{name}.json").read_text())
    Draft7Validator.check_schema(schema)
    return Draft7Validator(schema)


@pytest.mark.parametrize("name", FILES)
def test_real_files_are_valid(name):
    for pattern in FILES[name]:
        paths = list(ROOT.glob(pattern))
        assert paths, pattern
        for path in paths:
            text = path.read_text()
            for part in re.findall(r"```toml\n(.*?)```", text, re.DOTALL) if path.suffix == ".md" else [text]:
                start = {"tokenizer": "t"} if name == "datasets" else {}
                validator(name).validate(start | tomllib.loads(part))


@pytest.mark.parametrize(
    "text", ["[[rule]]\nmatsh = 'a'", "[wording]\ndefault = 'x'", "[[operator]]\nstub = true"]
)
def test_mistakes_are_not(text):
    assert not validator("ops").is_valid(tomllib.loads(text))
