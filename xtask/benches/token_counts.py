"""Time `opsheet datasets measure` beside two Python pipelines, in turns, and print a Markdown row for each file.

    token_counts.py TOKENIZER_DIR CHATS.jsonl...

Each file has rows of `messages`, as chats.py writes them, and is also measured as Parquet.
Build opsheet in release first. This needs
tokenizers 1.x, jinja2 and pyarrow; `--usual PYTHON`, an interpreter with datasets and transformers, adds `datasets.map`.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

OPSHEET = Path(__file__).parents[2] / "target/release/opsheet"
CORES = os.cpu_count() or 1


def with_map(model: Path, file: Path) -> int:
    import datasets
    from transformers import PreTrainedTokenizerFast

    datasets.disable_progress_bars()
    tokenizer = PreTrainedTokenizerFast.from_pretrained(model)
    with tempfile.TemporaryDirectory() as cache:
        table = datasets.Dataset.from_json(str(file), cache_dir=cache).map(
            lambda row: {"n": len(tokenizer.apply_chat_template(row["messages"], return_dict=False))},
            num_proc=CORES,
        )
        return int(sum(table["n"]))


def one_core(model: Path, file: Path, core: int) -> int:
    import jinja2
    import tokenizers

    config = json.loads((model / "tokenizer_config.json").read_bytes())
    render = jinja2.Template(config["chat_template"], trim_blocks=True, lstrip_blocks=True).render
    encode = tokenizers.Tokenizer.from_file(str(model / "tokenizer.json")).compile().encode
    with file.open("rb") as rows:
        own = (row for number, row in enumerate(rows) if number % CORES == core)
        return sum(len(encode(render(json.loads(row)), add_special_tokens=False)) for row in own)


def tuned(model: Path, file: Path) -> int:
    with ProcessPoolExecutor(CORES) as pool:
        return sum(pool.map(one_core, [model] * CORES, [file] * CORES, range(CORES)))


def timed(command: list[Any]) -> tuple[float, int]:
    """The seconds that a command takes, and the total that it prints."""
    start = time.perf_counter()
    printed = json.loads(subprocess.check_output(command))
    return time.perf_counter() - start, printed if isinstance(printed, int) else printed["tokens"]["total"]


def race(model: Path, file: Path, usual: str | None, scratch: Path) -> None:
    import pyarrow.json
    import pyarrow.parquet

    pyarrow.parquet.write_table(pyarrow.json.read_json(file), scratch / "rows")
    ours: list[Any] = [OPSHEET, "datasets", "measure", "--json", "--tokenizer", model]
    commands = [
        [*ours, file],
        [*ours, scratch / "rows"],
        [sys.executable, __file__, "--peer", "tuned", model, file],
    ]
    runs = [
        list(column) for column in zip(*([timed(one) for one in commands] for _ in range(5)), strict=True)
    ]
    if usual:
        runs.append([timed([usual, __file__, "--peer", "map", model, file])])
    if len({total for column in runs for _, total in column}) != 1:
        sys.exit(f"the totals differ: {runs}")
    medians = [statistics.median(seconds for seconds, _ in column) for column in runs]
    cells = [f"{seconds:.2f} s" for seconds in medians[:2]]
    cells += [f"{seconds:.2f} s ({seconds / medians[0]:.1f}×)" for seconds in medians[2:]]
    print(f"| {file.name}, {file.stat().st_size / 1e6:.0f} MB | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--usual")
    parser.add_argument("--peer", choices=["map", "tuned"], help=argparse.SUPPRESS)
    args = parser.parse_args()
    for file in args.files:
        if args.peer:
            print((tuned if args.peer == "tuned" else with_map)(args.model, file))
        else:
            with tempfile.TemporaryDirectory() as scratch:
                race(args.model, file, args.usual, Path(scratch))


if __name__ == "__main__":
    main()
