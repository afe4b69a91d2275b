"""Times the recipe `tinynn` beside TinyNeuralNetwork's own script: `tinynn.py OPSHEET CHECKOUT`.

Run it with a Python that has that project's dependencies. The script writes its page, so it gets a copy.
"""

import os
import shutil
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


if __name__ == "__main__":
    main()
