"""Runs the commands of the five guides on the projects that they name, and compares what they print.

In a guide, a `console` block has commands after `$ `, each followed by its output. `[...]` is any text. A command that
fails is followed by `$ echo $?`. A `toml` or `diff` block starts with a comment that names the file that it writes or edits.
"""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import OPSHEET, ROOT

ENVIRONMENT = {
    **{name: value for name, value in os.environ.items() if name != "GITHUB_ACTIONS"},
    "PATH": f"{OPSHEET.parent}{os.pathsep}{os.environ['PATH']}",
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.com" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_DATE": "2026-01-01T00:00:00Z" for role in ("AUTHOR", "COMMITTER")},
}

# What depends on the machine and the compiler: a number with a unit, and the spaces that align it.
MEASUREMENT = re.compile(r" *[-+]?\d[\d.]*(%| [KM]iB| [µm]?s\b)")


def shell(command, folder):
    return subprocess.run(
        ["sh", "-c", command],
        cwd=folder,
        env=ENVIRONMENT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def prepare(command, folder):
    result = shell(f"set -e; {command}", folder)
    assert result.returncode == 0, result.stdout


def follow(page, folder, tidy=lambda text: text):
    text = (ROOT / page).read_text()
    steps = re.findall(r"^```(console|toml|diff)\n(.*?)^```$", text, re.DOTALL | re.MULTILINE)
    assert any(language == "console" for language, _ in steps)

    for language, block in steps:
        if language == "console":
            run_block(block, folder, tidy)
            continue

        heading, *lines = block.splitlines(keepends=True)
        file = folder / heading.removeprefix("# ").strip()
        if language == "toml":
            file.parent.mkdir(exist_ok=True)
            file.write_text(block)
        else:
            edit(file, lines)


def edit(file, diff):
    old = "".join(line[1:] for line in diff if not line.startswith("+"))
    new = "".join(line[1:] for line in diff if not line.startswith("-"))
    text = file.read_text()
    assert text.count(old) == 1
    file.write_text(text.replace(old, new))


def run_block(block, folder, tidy):
    status = 0
    for entry in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        command, _, shown = entry.partition("\n")
        if command == "echo $?":
            assert shown == f"{status}\n"
            status = 0
            continue

        assert status == 0, f"the command before `{command}` failed"
        result = shell(command, folder)
        status = result.returncode
        pattern = ".*".join(re.escape(part) for part in re.split(r"\[\.\.\.\]\n?", tidy(shown)))
        assert re.fullmatch(pattern, tidy(result.stdout), re.DOTALL), f"`{command}` printed:\n{result.stdout}"
    assert status == 0, "the last command of a block failed"


def released_crate(name, version, folder):
    """A repository with the published crate as its first commit, which has a tag."""
    prepare(f"cargo info --quiet {name}@{version}", folder)
    cargo_home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    archive = next(cargo_home.glob(f"registry/cache/*/{name}-{version}.crate"))
    shutil.unpack_archive(archive, folder, "gztar")

    project = folder / f"{name}-{version}"
    prepare(f"git init -qb main; git add .; git commit -qm 'Release {version}'; git tag v{version}", project)
    return project


def test_a_checked_matrix(tmp_path):
    follow("docs/guides/matrix.md", released_crate("candle-onnx", "0.11.1", tmp_path))


def test_will_my_model_run(tmp_path):
    from huggingface_hub import hf_hub_download

    shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"), tmp_path)
    follow("docs/guides/verdict.md", tmp_path)
    follow("README.md", tmp_path)


def test_the_readme_shows_real_rows(tmp_path):
    matrix = shell("opsheet ops --recipe candle-onnx", tmp_path).stdout
    rows = re.findall(r"^\| (`\w+`) \| (.*) \|$", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert len(rows) == 3
    for name, limitations in rows:
        assert re.search(rf"^\| {name} \|.* {re.escape(limitations)} \|$", matrix, re.MULTILINE)


def test_a_dataset_table(tmp_path):
    (tmp_path / "data").mkdir()
    shutil.copy(ROOT / "datasets/data/chats.jsonl", tmp_path / "data")
    prepare("git init -q", tmp_path)
    follow("docs/guides/datasets.md", tmp_path)


PLANTED = """
fn padded<const WIDTH: usize>(version: &Version) -> alloc::string::String {
    alloc::format!("{:>1$}", version, WIDTH)
}

impl Version {
    /// The version, right-aligned in a column.
    pub fn in_column(&self, width: usize) -> alloc::string::String {
        match width {
ARMS
            _ => padded::<0>(self),
        }
    }
}
"""


def test_find_a_regression(tmp_path):
    project = released_crate("semver", "1.0.28", tmp_path)
    arms = "\n".join(f"            {width} => padded::<{width}>(self)," for width in range(1, 200))
    for number in range(1, 17):
        if number == 11:
            with (project / "src/display.rs").open("a") as source:
                source.write(PLANTED.replace("ARMS", arms))
            prepare("git commit -qam 'Align versions in columns'", project)
        else:
            prepare(f"echo {number} >> README.md; git commit -qam 'Edit the README'", project)

    follow("docs/guides/regression.md", project, tidy=lambda text: MEASUREMENT.sub(" N", text))


def test_gate_a_release(tmp_path):
    follow("docs/guides/release.md", released_crate("semver", "1.0.28", tmp_path))


@pytest.mark.parametrize(
    "block", ["$ echo a\nb\n", "$ echo a\n", "$ false\n", "$ false\n$ true\n", "$ true\n$ echo $?\n1\n"]
)
def test_a_wrong_guide_fails(block, tmp_path):
    with pytest.raises(AssertionError):
        run_block(block, tmp_path, str)
