"""Compares `opsheet api list` with rustdoc: `api.py OPSHEET [CRATE@VERSION[:FLAG]]...`.

For each crate it counts the module-level paths, and the fields, variants and members of types and traits, that
only one of the two has: from source alone, and with `--expand`. Then it times both, with rustdoc warm.
"""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import Command, race
from rustdoc_paths import Crate, Item, is_hidden, kind_of, rustdoc_json

CRATES = [
    "burn-tensor@0.23.0-pre.1",
    "candle-core@0.11.1",
    "futures-util@0.3.34",
    "half@2.7.1:--all-features",
    "image@0.25.10",
    "nalgebra@0.35.0",
    "ndarray@0.17.2",
    "rayon@1.12.0",
    "regex-syntax@0.8.12",
    "rten@0.28.0",
    "tokenizers@0.23.2",
    "tokio@1.48.0:--features=full",
    "tract-core@0.23.12",
]
MEMBERS = {"field", "variant", "method", "associated_constant", "associated_type"}


def main() -> None:
    opsheet, *specs = sys.argv[1:]
    with TemporaryDirectory() as scratch:
        os.environ.setdefault("CARGO_TARGET_DIR", f"{scratch}/target")
        for spec in specs or CRATES:
            name, *flags = spec.split(":")
            compare(Path(opsheet).resolve(), copy(name, Path(scratch)), flags)


def copy(spec: str, scratch: Path) -> Path:
    subprocess.run(["cargo", "info", spec], check=True, capture_output=True, cwd=scratch)
    home, name = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo")), spec.replace("@", "-")
    return Path(shutil.copytree(next(home.glob(f"registry/src/*/{name}")), scratch / name))


def compare(opsheet: Path, folder: Path, flags: list[str]) -> None:
    crate = Crate(rustdoc_json(folder, flags))
    routes = list(crate.routes())
    paths = {path for path, _ in routes}
    ours: Command = [opsheet, "api", "list", folder, *flags]
    print(folder.name)
    for mode in ([], ["--expand"]):
        output = subprocess.run([*ours, *mode, "--json"], check=True, capture_output=True).stdout
        items = json.loads(output)["items"]
        # A type's members are listed under one of its paths.
        homes = {item["path"] for item in items if item["kind"] != "reexport"}
        theirs = {
            f"{path}::{name}" for path, route in routes if path in homes for name in members(crate, route[-1])
        }
        aliases = {item["path"] for item in items if item["kind"] == "type_alias"}
        # rustdoc has no path for a type that can't be named.
        found = {item["path"] for item in items if item["kind"] in MEMBERS and "::_::" not in item["path"]}
        listed = subprocess.run([*ours, *mode, "--format=paths"], check=True, capture_output=True, text=True)
        print(f"  {' '.join(mode) or 'source'}: paths {tally(set(listed.stdout.split()), paths)}")
        print(
            f"    members {tally({path for path in found if path.rsplit('::', 1)[0] not in aliases}, theirs)}"
        )
    peer: Command = [sys.executable, Path(__file__).with_name("rustdoc_paths.py"), folder, *flags]
    race({"rustdoc": peer, "opsheet": ours}, 3)


def members(crate: Crate, item: Item) -> Iterator[str]:
    kind = kind_of(item)
    if kind not in ("struct", "enum", "union", "trait"):
        return
    inner = item["inner"][kind]
    shape = inner["kind"] if isinstance(inner.get("kind"), dict) else {}
    ids = [*shape.get("tuple", []), *shape.get("plain", {}).get("fields", [])]
    ids += [*inner.get("fields", []), *inner.get("variants", []), *inner.get("items", [])]
    for block in filter(None, map(crate.local, inner.get("impls", []))):
        if block["inner"]["impl"]["trait"] is None and not is_hidden(block):
            ids += block["inner"]["impl"]["items"]
    yield from (member["name"] for member in map(crate.local, ids) if member and not is_hidden(member))


def tally(ours: set[str], theirs: set[str]) -> str:
    missing, extra = sorted(theirs - ours), sorted(ours - theirs)
    return f"{len(theirs)}, missing {len(missing)} {missing[:3]}, extra {len(extra)} {extra[:3]}"


if __name__ == "__main__":
    main()
