"""Times what a contributor waits for, in a fresh clone of this repository: `adoption.py OPSHEET`.

These are the first and the later runs of `cargo xtask docs`, and a commit with and without the hook.
"""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import Command, race, seconds


def main() -> None:
    opsheet = Path(sys.argv[1]).resolve()
    with TemporaryDirectory() as folder:
        subprocess.run(["git", "clone", "--quiet", Path(__file__).parents[2], folder], check=True)
        os.chdir(folder)
        subprocess.run(["cargo", "fetch", "--quiet", "--locked"], check=True)
        print(f"the first `cargo xtask docs`: {seconds(['cargo', 'xtask', 'docs']):.0f} s")
        race({"cargo xtask docs": ["cargo", "xtask", "docs"], "opsheet docs": [opsheet, "docs"]}, 9)
        subprocess.run([opsheet, "hook", "install"], check=True)
        for file in ("README.md", "ops/src/lib.rs"):
            print(f"a commit of {file}")
            race({"no hook": commit(file, "--no-verify"), "hook": commit(file)}, 9)


def commit(file: str, flag: str = "") -> Command:
    git = "git -c user.name=test -c user.email=test@example.com"
    return ["sh", "-ec", f"echo >> {file}; {git} commit --quiet --all --message test {flag}"]


if __name__ == "__main__":
    main()
