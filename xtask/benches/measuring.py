"""Times `opsheet bench` beside its peers: `measuring.py OPSHEET wrap|read|cargo`, from the repository's top.

wrap: `true` under `bench wrap`, and under GNU time.
read: `bench compare` and `bench report` on a million lines, and Python's json only parsing them.
cargo: this workspace's build under `bench cargo`, and without it.
"""

import json
import random
import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

Command = list[str | Path]
PARSE = "import json, sys\nfor name in sys.argv[1:]:\n    for line in open(name): json.loads(line)"


def main() -> None:
    opsheet, part = sys.argv[1:]
    with TemporaryDirectory() as folder:
        {"wrap": wrap, "read": read, "cargo": cargo}[part](Path(opsheet).resolve(), Path(folder))


def wrap(opsheet: Path, folder: Path) -> None:
    ours: Command = [opsheet, "bench", "wrap", "--output", folder / "m.jsonl", "--topic", "t", "--", "true"]
    race({"GNU time": ["/usr/bin/time", "--output", folder / "time", "true"], "bench wrap": ours}, 500)


def read(opsheet: Path, folder: Path) -> None:
    noise = random.Random(1)
    for runs, metrics in ((10, 50_000), (2_500, 200)):
        sides = [folder / f"{side}-{runs}" for side in ("old", "new")]
        for side in sides:
            side.mkdir()
            for run in range(runs):
                values = (noise.gauss(1, 0.02) for _ in range(metrics))
                lines = (
                    json.dumps({"metric": f"build/module/m{at}//task-clock", "value": value, "unit": "s"})
                    for at, value in enumerate(values)
                )
                (side / f"{run}.jsonl").write_text("\n".join(lines))
        print(f"{metrics} metrics, {runs} runs each")
        commands: dict[str, Command] = {
            "json.loads": [sys.executable, "-c", PARSE, *(file for side in sides for file in side.iterdir())],
            "bench compare": [opsheet, "bench", "compare", *sides],
            "bench report": [opsheet, "bench", "report", *sides, "--output", folder / "report.html"],
        }
        race(commands, 5)


def cargo(opsheet: Path, folder: Path) -> None:
    build: Command = ["build", "--workspace", "--target-dir", folder / "target"]
    sides: list[Command] = [
        ["cargo", *build],
        [opsheet, "bench", "cargo", "--output", folder / "m.jsonl", "--", *build],
    ]
    totals = [0.0, 0.0]
    for side in (0, 1, 1, 0) * 2:
        shutil.rmtree(folder / "target", ignore_errors=True)
        before = cpu_seconds()
        seconds(sides[side])
        totals[side] += (used := cpu_seconds() - before)
        print(f"{('plain', 'wrapped')[side]}: {used:.1f} s of CPU", flush=True)
    print(f"wrapped / plain: {totals[1] / totals[0]:.3f}")


def race(commands: dict[str, Command], rounds: int) -> None:
    """Runs the commands interleaved. The first is the peer."""
    times = [[seconds(command) for command in commands.values()] for _ in range(rounds)]
    for at, name in enumerate(commands):
        ratio = statistics.median(row[at] / row[0] for row in times)
        print(f"  {name}: {statistics.median(row[at] for row in times):.4f} s, {ratio:.3g} of the peer's")


def seconds(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


if __name__ == "__main__":
    main()
