"""Chat templates and tokenizers, held to transformers, and Parquet as pyarrow writes it."""

import datetime
import statistics
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest
from conftest import measure, write_rows
from jinja2 import TemplateError
from transformers import PreTrainedTokenizerFast
from transformers.utils import chat_template_utils

TEXTS = [
    "Hello there",
    " \x1c padded \x1f\u00a0\n",
    "<b>a & 'b'</b> \"c\" \\ \x7f",
    "<think>hm</think>\n\n张量 🦀 é",
    "a\r\nb\tc",
    "",
]
ARGUMENTS = {
    "z": 1.0,
    "a": [True, None, 1e-7, 2.5e20, -3],
    "text": "it's <é> 🦀\n\x00",
    "none": {},
    "list": [],
}
TOOLS = [{"type": "function", "function": {"name": "f", "description": "größe <1>", "parameters": ARGUMENTS}}]
CALL = {"type": "function", "function": {"name": "f", "arguments": ARGUMENTS}}


def turn(role, content, **more):
    return {"role": role, "content": content, **more}


def chats():
    for text in TEXTS:
        exchange = [turn("user", text), turn("assistant", text)]
        yield {"messages": exchange}
        yield {"messages": [turn("system", text), *exchange, *exchange]}
        yield {"messages": [exchange[0], *exchange]}
        for keys in ({"reasoning": text}, {"thinking": text}, {"reasoning_content": text, "thinking": "b"}):
            yield {"messages": [exchange[0], turn("assistant", "a", **keys)]}
        for calls in ([CALL], [CALL, CALL]):
            use = [turn("assistant", "", tool_calls=calls), turn("tool", text), turn("tool", "2")]
            yield {"messages": [exchange[0], *use, exchange[1]], "tools": TOOLS}


class Pinned(datetime.datetime):
    @classmethod
    def now(cls, tz=None):
        return cls(2024, 7, 26, 12)


def figures(lengths):
    return pytest.approx([sum(lengths), min(lengths), max(lengths), statistics.pstdev(lengths)], rel=1e-12)


def found(report):
    return [report["tokens"][key] for key in ("total", "min", "max", "std")]


@pytest.mark.parametrize(
    "template", sorted(Path(__file__).parent.glob("templates/*")), ids=lambda path: path.stem
)
def test_a_template_gives_the_lengths_of_transformers(template, model, tmp_path, monkeypatch):
    monkeypatch.setattr(chat_template_utils, "datetime", Pinned)
    tokenizer = PreTrainedTokenizerFast.from_pretrained(model, chat_template=template.read_text())
    lengths, refused = [], 0
    for row in chats():
        try:
            ids = tokenizer.apply_chat_template(row["messages"], tools=row.get("tools"), return_dict=False)
            lengths.append(len(ids))
        except TemplateError:
            refused += 1
    report = measure(
        write_rows(tmp_path / "rows", chats()), "--tokenizer", model, "--chat-template", template
    )
    assert (report["rows"], report["skipped"]) == (len(lengths), refused)
    assert found(report) == figures(lengths)


@pytest.mark.parametrize(
    "name", ["openai-community/gpt2", "google-bert/bert-base-uncased", "google-t5/t5-small"]
)
def test_a_tokenizer_from_the_hub_gives_the_lengths_of_transformers(name, tmp_path):
    tokenizer = PreTrainedTokenizerFast.from_pretrained(name)
    texts = [*TEXTS, "word " * 2000]
    report = measure(write_rows(tmp_path / "rows", ({"text": text} for text in texts)), "--tokenizer", name)
    assert found(report) == figures([len(tokenizer(text)["input_ids"]) for text in texts])


@pytest.mark.parametrize("compression", ["none", "snappy", "gzip", "zstd", "brotli", "lz4"])
def test_parquet_gives_the_figures_of_its_rows(compression, model, tmp_path):
    rows = [{"messages": row["messages"]} for row in chats() if "tools" not in row] * 10
    table = pyarrow.Table.from_pylist([{"when": datetime.time(1), "blob": b"\xff", **row} for row in rows])
    pyarrow.parquet.write_table(table, tmp_path / "data", compression=compression, row_group_size=70)
    expected = measure(write_rows(tmp_path / "rows", rows), "--tokenizer", model)
    assert measure(tmp_path / "data", "--tokenizer", model) == expected
