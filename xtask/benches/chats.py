"""Makes an input for token_counts.py from text on this machine: `chats.py english|chinese > CHATS.jsonl`.

english: the Rust books of rustup's `rust-docs`, if they are installed, and Python's standard library.
chinese: the Chinese lines of Debian's `manpages-zh`, `fortunes-zh` and `debian-reference-zh-cn`.

No line appears twice, since that would flatter a cache of words.
"""

import gzip
import html
import json
import re
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

MAX_BYTES = 22_000_000
LINES_A_TURN = 12


def main() -> None:
    (language,) = sys.argv[1:]
    files = {"english": english, "chinese": chinese}[language]()
    lines = (line for file in files for line in text(file).splitlines() if line.strip())
    wanted = iter(
        dict.fromkeys(line for line in lines if language == "english" or re.search("[一-鿿]", line))
    )
    written = 0
    while written < MAX_BYTES and (turns := list(islice(wanted, 2 * LINES_A_TURN))):
        halves = {"user": turns[:LINES_A_TURN], "assistant": turns[LINES_A_TURN:]}
        messages = [{"role": role, "content": "\n".join(half)} for role, half in halves.items()]
        written += sys.stdout.buffer.write(
            json.dumps({"messages": messages}, ensure_ascii=False).encode() + b"\n"
        )


def english() -> Iterator[Path]:
    root = Path(subprocess.check_output(["rustc", "--print=sysroot"], text=True).strip())
    yield from sorted(root.glob("share/doc/rust/html/*/print.html"))
    library = Path(sysconfig.get_path("stdlib"))
    yield from sorted(file for file in library.rglob("*.py") if "site-packages" not in file.parts)


def chinese() -> Iterator[Path]:
    packages = ["manpages-zh", "fortunes-zh", "debian-reference-zh-cn"]
    listed = subprocess.check_output(["dpkg", "--listfiles", *packages], text=True).splitlines()
    return (
        file
        for file in map(Path, listed)
        if file.is_file() and file.suffix not in (".dat", ".epub", ".pdf", ".png")
    )


def text(file: Path) -> str:
    content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
    decoded = content.decode(errors="ignore")
    return html.unescape(re.sub("<[^>]*>", "", decoded)) if file.suffix == ".html" else decoded


if __name__ == "__main__":
    main()
