"""Compares the recipe `tinynn` with TinyNeuralNetwork's own script: `tinynn.py OPSHEET CHECKOUT`.

Run it with a Python that has that project's dependencies. The script writes its page, so it gets a copy.
"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import Command, race


def main() -> None:
    opsheet, checkout = sys.argv[1:]
    with TemporaryDirectory() as folder:
        for part in ("docs", "scripts", "tinynn"):
            shutil.copytree(Path(checkout, part), Path(folder, part))
        os.environ["PYTHONPATH"] = folder
        commands: dict[str, Command] = {
            "gen_op_docs.py": [sys.executable, Path(folder, "scripts/gen_op_docs.py")],
            "opsheet": [opsheet, "ops", "--recipe", "tinynn", "--source", folder],
        }
        race(commands, 7)
        page = Path(folder, "docs/op_matrix.md").read_text()
        theirs = dict(re.findall(r"^\| `(.+?)` \|(.*)\|$", page, re.MULTILINE))
        rows = json.loads(subprocess.check_output([*commands["opsheet"], "--all", "--json"]))["operators"]
        ours = {
            row["name"]: [message["text"] for message in row["limitations"] + row.get("other_messages", [])]
            for row in rows
        }
        said = [
            (name, text.strip())
            for name, cell in theirs.items()
            for text in cell.split("<br>")
            if text.strip()
        ]
        lacking = [(name, text) for name, text in said if not any(text in own for own in ours.get(name, []))]
        print(f"  {len(ours)} operators; only one side has {sorted(ours.keys() ^ theirs.keys())}")
        print(f"  {len(said)} messages on its page; opsheet lacks {lacking}")


if __name__ == "__main__":
    main()
