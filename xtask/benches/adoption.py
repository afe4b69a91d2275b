"""Times what a contributor waits for, in a fresh clone of this repository: `adoption.py OPSHEET`.

These are the first `cargo xtask docs` and `cargo xtask bench`, later checks, and a commit with and without the hook.
"""

import os
import shutil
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

        # With `--list`, it builds all that `bench` needs, and measures nothing.
        time_first_run(["cargo", "xtask", "bench", "--list"])
        time_first_run(["cargo", "xtask", "docs"])

        checks: dict[str, Command] = {
            "cargo xtask docs --check": ["cargo", "xtask", "docs", "--check"],
            "opsheet docs --check": [opsheet, "docs", "--check"],
        }
        race(checks, 9)

        subprocess.run([opsheet, "hook", "install"], check=True)
        for file in ("README.md", "ops/src/lib.rs"):
            print(f"a commit of {file}")
            race({"no hook": commit(file, "--no-verify"), "hook": commit(file)}, 9)


def time_first_run(command: list[str]) -> None:
    shutil.rmtree("target", ignore_errors=True)
    before = cpu_seconds()
    wall = seconds([*command])
    print(f"the first `{' '.join(command)}`: {wall:.0f} s, and {cpu_seconds() - before:.0f} s of CPU")


def cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def commit(file: str, flag: str = "") -> Command:
    git = "git -c user.name=test -c user.email=test@example.com"
    return ["sh", "-ec", f"echo >> {file}; {git} commit --quiet --all --message test {flag}"]


if __name__ == "__main__":
    main()
