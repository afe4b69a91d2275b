"""Train a tokenizer of each kind whose models need a licence or an account, for token_counts.py.

    train_tokenizers.py CHATS.jsonl TEMPLATE_DIR OUTPUT_DIR

Each has the steps of the model that it is named after, 32,000 pieces from every fifth row, and the chat template of
TEMPLATE_DIR. This needs tokenizers 0.2x.
"""

import json
import sys
from pathlib import Path
from typing import Any

from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers

SIZE = 32_000
SPECIAL = ["<unk>", "<|im_start|>", "<|im_end|>"]

CONTRACTION = "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
LEAD = r"[^\r\n\p{L}\p{N}]?"
UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
RULES = {
    "qwen": [CONTRACTION + "|" + LEAD + r"\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + SPACES],
    "o200k": [
        f"{LEAD}{UPPER}*{LOWER}+{CONTRACTION}?|{LEAD}{UPPER}+{LOWER}*{CONTRACTION}?|"
        + r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|"
        + SPACES
    ],
    "deepseek": [
        r"\p{N}{1,3}",
        "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
        (
            r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+|"""
            + r" ?[\p{P}\p{S}]+[\r\n]*|"
            + SPACES
        ).replace(r"\r\n", "\r\n"),
    ],
}


def train(texts: list[str], steps: list[Any], alphabet: list[str]) -> dict[str, Any]:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    trainer = trainers.BpeTrainer(
        vocab_size=SIZE, special_tokens=SPECIAL, initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(texts, trainer)
    file: dict[str, Any] = json.loads(tokenizer.to_str())
    return file


def byte_level(texts: list[str], rules: list[str]) -> dict[str, Any]:
    steps: list[pre_tokenizers.PreTokenizer] = [
        pre_tokenizers.Split(Regex(rule), "isolated") for rule in rules
    ]
    steps.append(pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False))
    return train(texts, steps, pre_tokenizers.ByteLevel.alphabet())


def llama2(texts: list[str]) -> dict[str, Any]:
    """As in SentencePiece, a piece has only letters, one digit, only signs or only spaces."""
    parts = pre_tokenizers.Split(Regex(r"▁?\p{L}+|\p{N}|▁?[^▁\s\p{L}\p{N}]+|▁+(?=▁)|\s"), "isolated")
    file = train([text.replace(" ", "▁") for text in texts], [parts], [])

    vocabulary = file["model"]["vocab"]
    for byte in range(256):
        vocabulary[f"<0x{byte:02X}>"] = len(vocabulary)
    file["model"].update(unk_token="<unk>", fuse_unk=True, byte_fallback=True)

    prepend = {"type": "Prepend", "prepend": "▁"}
    replace = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
    return file | {
        "normalizer": {"type": "Sequence", "normalizers": [prepend, replace]},
        "pre_tokenizer": None,
    }


def main() -> None:
    chats, template, output = map(Path, sys.argv[1:])
    rows = chats.read_bytes().splitlines()[::5]
    texts = [turn["content"] for row in rows for turn in json.loads(row)["messages"]]

    files = {name: byte_level(texts, rules) for name, rules in RULES.items()}
    files["llama2"] = llama2(texts)
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": False}
    files["mistral"] = files["llama2"] | {"normalizer": None, "pre_tokenizer": metaspace}

    source = json.loads((template / "tokenizer_config.json").read_bytes())["chat_template"]
    for name, file in files.items():
        (output / name).mkdir(parents=True, exist_ok=True)
        (output / name / "tokenizer.json").write_text(json.dumps(file, ensure_ascii=False), encoding="utf-8")
        (output / name / "tokenizer_config.json").write_text(json.dumps({"chat_template": source}))


if __name__ == "__main__":
    main()
