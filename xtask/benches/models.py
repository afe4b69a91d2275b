"""Times `opsheet inspect`: `models.py OPSHEET MODEL.onnx`. It needs onnx.

It runs beside `onnx.load`, and on a sparse safetensors file of 10 GB beside a small one.
"""

import json
import struct
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import Command, race


def main() -> None:
    opsheet, model = map(Path, sys.argv[1:])
    beside_onnx(opsheet, model)
    with TemporaryDirectory() as folder:
        by_size(opsheet, Path(folder))


def beside_onnx(opsheet: Path, model: Path) -> None:
    commands: dict[str, Command] = {
        "onnx.load": [sys.executable, "-c", "import onnx, sys; onnx.load(sys.argv[1])", model],
        "inspect": [opsheet, "inspect", "--json", model],
        "verdict": [opsheet, "inspect", "--json", model, "--against", "rten"],
    }
    # The first verdict fills the cache.
    subprocess.run(commands["verdict"], capture_output=True, check=True)
    race(commands, 21)

    for name, command in commands.items():
        timed = subprocess.run(["/usr/bin/time", "--format=%M", *command], capture_output=True, check=True)
        print(f"  {name}: {int(timed.stderr.split()[-1]) / 1024:.0f} MiB")


def by_size(opsheet: Path, folder: Path) -> None:
    sizes = {"4 KB": 4_000, "10 GB": 10_000_000_000}
    for name, size in sizes.items():
        header = json.dumps({"w": {"dtype": "U8", "shape": [size], "data_offsets": [0, size]}}).encode()
        with (folder / name).open("wb") as file:
            file.write(struct.pack("<Q", len(header)) + header)
            file.truncate(file.tell() + size)
    race({name: [opsheet, "inspect", "--json", folder / name] for name in sizes}, 301)


if __name__ == "__main__":
    main()
