"""Measures `opsheet inspect`: `models.py OPSHEET speed MODEL.onnx`, or `models.py OPSHEET rten`. It needs onnx 1.22.

speed: beside `onnx.load`, and a sparse safetensors file of 10 GB beside a small one.
rten: `--against rten` beside what rten really loads of ONNX's backend test models.
"""

import json
import struct
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import onnx
from measuring import Command, race

MANIFEST = """[package]
name = "load"
edition = "2024"
[dependencies]
rten = { version = "=0.28.0", features = ["all-ops"] }
"""
LOADER = """fn main() {
    for path in std::env::args().skip(1) {
        match std::panic::catch_unwind(|| rten::Model::load_file(&path).map_err(|error| error.to_string())) {
            Ok(Ok(_)) => println!(),
            Ok(Err(error)) => println!("{error:?}"),
            Err(_) => println!("panic"),
        }
    }
}
"""


def main() -> None:
    opsheet, part, *rest = sys.argv[1:]
    with TemporaryDirectory() as folder:
        if part == "speed":
            speed(Path(opsheet), Path(rest[0]), Path(folder))
        else:
            rten(Path(opsheet), Path(folder))


def speed(opsheet: Path, model: Path, folder: Path) -> None:
    commands: dict[str, Command] = {
        "onnx.load": [sys.executable, "-c", "import onnx, sys; onnx.load(sys.argv[1])", model],
        "inspect": [opsheet, "inspect", "--json", model],
    }
    race(commands, 21)
    for name, command in commands.items():
        kib = subprocess.run(
            ["/usr/bin/time", "--format=%M", *command], capture_output=True, check=True
        ).stderr
        print(f"  {name}: {int(kib.split()[-1]) / 1024:.0f} MiB")
    sizes = {"4 KB": 4_000, "10 GB": 10_000_000_000}
    for name, size in sizes.items():
        header = json.dumps({"w": {"dtype": "U8", "shape": [size], "data_offsets": [0, size]}}).encode()
        with (folder / name).open("wb") as file:
            file.write(struct.pack("<Q", len(header)) + header)
            file.truncate(file.tell() + size)
    race({name: [opsheet, "inspect", "--json", folder / name] for name in sizes}, 301)


def rten(opsheet: Path, folder: Path) -> None:
    models = sorted((Path(onnx.__file__).parent / "backend/test/data").rglob("*.onnx"))
    (folder / "src").mkdir()
    (folder / "src/main.rs").write_text(LOADER)
    (folder / "Cargo.toml").write_text(MANIFEST)
    errors = lines(["cargo", "run", "--quiet", "--manifest-path", folder / "Cargo.toml", "--", *models])
    reports = lines([opsheet, "inspect", "--json", "--against", "rten@0.28.0", *models])
    table: Counter[tuple[str, str]] = Counter()
    for model, error, report in zip(models, errors, map(json.loads, reports), strict=True):
        said = (
            "missing" if report["missing"] else "limited" if report["against"][0]["limitations"] else "clear"
        )
        did = (
            "loads"
            if not error
            else "lacks an operator"
            if "operator not supported" in error
            else "fails otherwise"
        )
        table[said, did] += 1
        if (said == "missing") != bool(error):
            print(said, model.parent.name, error, file=sys.stderr)
    for (said, did), count in sorted(table.items()):
        print(f"{said}, and rten {did}: {count}")


def lines(command: Command) -> list[str]:
    return subprocess.run(command, check=False, stdout=subprocess.PIPE, text=True).stdout.splitlines()


if __name__ == "__main__":
    main()
