"""Writes golden/tokenizer-sweep.json: what transformers, llama.cpp and Oniguruma make of many tokenizer files.

Usage: sweep_tokenizers.py LIBLLAMA
`make test/tokenizer/sweep` then builds the same files, converts them, and holds CMF and P64 to these answers.
A row's `may_lose` lists the formats that cannot hold it, and where `convert` must say so instead.
"""

import json
import logging
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gguf
import tokenizers
import transformers
from make_text import MARK, TEXTS, added, write
from token_files import Json, Llama, ask_transformers, llama_config, write_gguf

HERE = Path(__file__).parent
GOLDEN = json.loads((HERE / "tokenize.json").read_text())
ROWS = 448
TEXT = (
    " ".join(TEXTS[name] for name in ["contractions", "digits", "spaces"])
    + " theOther \u043c\u0438\u0440\u041c\u0438\u0440 \u4f60\u597d, the.\n\n/in...$12 `a`\n  1"
)
MARKUP = " the<|im_end|> the <think>in<|tool|> in <|end|>\n<|eot_id|>the <PRE> </s> in    the\n\n\nin<|x|>"
PROMPTS = [TEXT, MARKUP, f"{TEXTS['marks']} {TEXTS['whole-word']}"]
# We follow llama.cpp's latest source. Builds up to b9222 at least cut marks off these families' words, and merge
# all of GLM's, so the last prompt is left out; and they take pixtral for Llama 3.
UNSETTLED = {
    "glm4": 2,
    "tekken": 2,
    "pixtral": 0,
    **dict.fromkeys(["gpt-4o", "llama4", "kanana2", "minimax-m2"], 2),
}
SIZES = {name: len(lists["vocab"]) for name, lists in GOLDEN["vocabularies"].items()}
END, START, TURN = (SIZES["byte-level"] + i for i in range(3))  # the first added tokens
P64, BOTH = ["p64"], ["cmf", "p64"]


def settings_of(name: str) -> Json:
    entry = next(entry for entry in GOLDEN["tokenizers"] if entry["name"] == name)
    lists = GOLDEN["vocabularies"][entry["vocabulary"]]
    return {**entry["settings"], "model": {**entry["settings"]["model"], **lists}}


def framing(*items: int | None) -> Json:
    """A post-processor, with None for the text."""
    names = {END: "<|endoftext|>", START: "<|im_start|>", TURN: "<|im_end|>"}
    single = [
        {"SpecialToken": {"id": names[item], "type_id": 0}}
        if item
        else {"Sequence": {"id": "A", "type_id": 0}}
        for item in items
    ]
    tokens = {
        names[item]: {"id": names[item], "ids": [item], "tokens": [names[item]]} for item in items if item
    }
    pair = [{"Sequence": {"id": name, "type_id": 0}} for name in "AB"]
    return {"type": "TemplateProcessing", "single": single, "pair": pair, "special_tokens": tokens}


def folder(name: str, base: str = "llama3", may_lose: list[str] | None = None, **files: Any) -> Json:
    """`tokenizer` and `config` replace keys of those two files, and the others are whole files."""
    return {"name": name, "base": base, "may_lose": may_lose or [], "files": files}


def folders_of_frames() -> Iterator[Json]:
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": True}
    roberta = {"sep": ["<|im_end|>", TURN], "cls": ["<|im_start|>", START], "trim_offsets": True}
    frames: dict[str, tuple[Json | None, list[str]]] = {
        "none": (None, []),
        "bos": (framing(START, None), []),
        "sequence": ({"type": "Sequence", "processors": [byte_level, framing(START, None)]}, []),
        "eos": (framing(START, None, TURN), P64),
        "two": (framing(START, END, None), P64),
        "roberta": ({"type": "RobertaProcessing", "add_prefix_space": False, **roberta}, P64),
    }
    for name, (step, lost) in frames.items():
        yield folder(f"frame {name}", may_lose=lost, tokenizer={"post_processor": step})
    for name in ["none", "bos"]:
        for adds in [False, True]:
            options = {"add_bos_token": adds, "add_eos_token": adds, "bos_token": "<|endoftext|>"}
            yield folder(
                f"frame {name}, add_bos_token {adds}",
                tokenizer={"post_processor": frames[name][0]},
                tokenizer_config=options,
                config={"bos_token_id": TURN},
            )


def folders_of_stops() -> Iterator[Json]:
    turn = {"eos_token": "<|im_end|>"}
    yield folder("stops: a list", config={"eos_token_id": [TURN, END, TURN]})
    yield folder("stops: nine", may_lose=P64, config={"eos_token_id": list(range(9))})
    yield folder("stops: none", may_lose=P64, config={"eos_token_id": None})
    yield folder("stops: the family's", drop="eos_token_id")
    yield folder("stops: generation wins", generation_config={"eos_token_id": [START, TURN]})
    yield folder("stops: generation is silent", generation_config={"bos_token_id": START})
    yield folder("stops: the tokenizer's too", tokenizer_config=turn)
    yield folder("stops: the tokenizer's alone", config={"eos_token_id": None}, tokenizer_config=turn)
    yield folder(
        "stops: an object", tokenizer_config={"eos_token": {"__type": "AddedToken", **added("<|im_end|>")}}
    )
    yield folder("stops: a new token", tokenizer_config={"eos_token": "<|end|>"})
    yield folder(
        "stops: the map wins", tokenizer_config=turn, special_tokens_map={"eos_token": "<|im_start|>"}
    )
    yield folder(
        "stops: the map is outdated",
        tokenizer_config={**turn, "added_tokens_decoder": {}},
        special_tokens_map={"eos_token": "<|im_start|>"},
    )


def folders_of_added_tokens() -> Iterator[Json]:
    tool, end = added("<|tool|>", special=True), added("<|end|>", special=True)
    both = ["<|tool|>", "<|end|>"]
    configs: dict[str, tuple[Json, list[str]]] = {
        "decoder": ({"added_tokens_decoder": {"420": end, "419": tool}}, []),
        "decoder with gaps": ({"added_tokens_decoder": {"440": end, "1000": tool}}, []),
        "decoder's flags": ({"added_tokens_decoder": {str(TURN): added("<|im_end|>", rstrip=True)}}, P64),
        "decoder's word": ({"added_tokens_decoder": {"419": added("he")}}, P64),
        "decoder renames": ({"added_tokens_decoder": {str(START): tool}}, []),
        "additional": ({"additional_special_tokens": both}, []),
        "extra": ({"extra_special_tokens": both, "additional_special_tokens": ["<|x|>"]}, []),
        "extra by name": ({"extra_special_tokens": {"tool_token": "<|tool|>"}, "end_token": "<|end|>"}, []),
        "extra is empty": ({"extra_special_tokens": {}, "additional_special_tokens": both}, []),
        "roles": (
            {"pad_token": "<|tool|>", "unk_token": "<|end|>", "mask_token": "<|x|>", "sep_token": None},
            [],
        ),
        "split": ({"split_special_tokens": True}, BOTH),
    }
    for name, (options, lost) in configs.items():
        yield folder(f"added: {name}", may_lose=lost, tokenizer_config=options)
    stripping = {"content": "<|tool|>", "lstrip": True, "rstrip": True, "normalized": False}
    yield folder("added: the map's list", special_tokens_map={"additional_special_tokens": both})
    yield folder("added: the map's flags", may_lose=P64, special_tokens_map={"pad_token": stripping})
    yield folder("added: the old file", added_tokens={"<|end|>": 420, "<|tool|>": 419, "<|x|>": END})
    yield folder(
        "added: the old file is outdated",
        added_tokens={"<|tool|>": 419},
        tokenizer_config={"added_tokens_decoder": {}},
    )
    yield folder(
        "added: ids with gaps", tokenizer={"added_tokens": [{"id": END, **end}, {"id": 430, **tool}]}
    )
    yield folder(
        "added: no row", may_lose=BOTH, config={"vocab_size": 419}, tokenizer_config={"pad_token": "<|tool|>"}
    )


def folders_of_classes() -> Iterator[Json]:
    named = dict.fromkeys(["unk_token", "bos_token", "eos_token", "pad_token", "mask_token"], "<|endoftext|>")
    rows: list[tuple[str, str, Json, list[str]]] = [
        ("qwen2", "Qwen2Tokenizer", {}, P64),
        ("llama3", "Qwen2TokenizerFast", {}, BOTH),
        ("gpt2", "GPT2Tokenizer", {}, []),
        ("gpt2", "GPT2Tokenizer", {"add_prefix_space": True}, BOTH),
        ("smollm", "GPT2Tokenizer", {}, BOTH),
        ("llama3", "LlamaTokenizerFast", {}, []),
        ("llama2", "LlamaTokenizer", {}, BOTH),
        ("mistral", "LlamaTokenizer", {"legacy": False}, P64),
        ("mistral", "LlamaTokenizer", {"legacy": True}, BOTH),
        ("mistral", "LlamaTokenizer", {"add_prefix_space": False}, BOTH),
        ("gemma", "GemmaTokenizer", {}, P64),
        ("llama3", "GPTNeoXTokenizer", {}, BOTH),
    ]
    for base, name, options, lost in rows:
        settings = {"tokenizer_class": name, **named, **options}
        yield folder(f"class: {base} as {name} {options}", base, lost, tokenizer_config=settings)
    for base in ["gpt2", "smollm", "llama2"]:
        yield folder(f"class: {base} without one", base, tokenizer_config={"unk_token": "<unk>"})
    options = {"tokenizer_class": "LlamaTokenizer", "unk_token": "<unk>"}
    yield folder("class: overruled", "llama2", config={"model_type": "mistral"}, tokenizer_config=options)


def write_folder(path: Path, row: Json) -> None:
    files = dict(row["files"])
    end = settings_of(row["base"])["added_tokens"][0]["id"]
    config = {**llama_config(ROWS), "eos_token_id": end, **files.pop("config", {})}
    config.pop(files.pop("drop", None), None)
    files.update(config=config, tokenizer={**settings_of(row["base"]), **files.get("tokenizer", {})})
    for name, content in files.items():
        (path / f"{name}.json").write_text(json.dumps(content))


def file(name: str, model: str = "gpt2", may_lose: list[str] | None = None, **parts: Any) -> Json:
    """`tokens` go after the vocabulary's own, with their types. `tie` makes that many scores in a row equal."""
    tokens = parts.pop("tokens", {"<|endoftext|>": 3, "<|im_start|>": 3, "<|im_end|>": 3, "<think>": 4})
    first = SIZES["byte-fallback" if model == "llama" else "byte-level"]
    keys = {"model": model, "bos_token_id": first + 1, "eos_token_id": first, **parts.pop("keys", {})}
    keys = {key: value for key, value in keys.items() if value is not None}
    return {"name": name, "may_lose": may_lose or [], "tokens": tokens, "keys": keys, **parts}


def files_of_families() -> Iterator[Json]:
    table = (
        (HERE.parent / "sources/tokenizer/families.c").read_text().split("families[] = {")[1].split("};")[0]
    )
    for names in re.findall(r'^    \{((?:\s*"[^"]*")+)', table, re.MULTILINE):
        for name in names.replace('"', " ").split():
            yield file(f"pre {name}", keys={"pre": name})
    yield file("pre is absent")
    yield file("pre is empty", keys={"pre": ""})
    for name in ["deepseek-llm", "kimi-k2", "chameleon"]:
        yield file(f"pre {name}", may_lose=BOTH, keys={"pre": name})


def files_of_roles() -> Iterator[Json]:
    for model, pre in [("gpt2", "llama-bpe"), ("llama", "qwen2")]:
        rows: dict[str, tuple[Json, list[str]]] = {
            "plain": ({}, []),
            "no BOS": ({"add_bos_token": False}, []),
            "EOS is added": ({"add_eos_token": True}, P64),
            "no ids": ({"bos_token_id": None, "eos_token_id": None}, []),
            "ids without tokens": ({"bos_token_id": 9999, "eos_token_id": 9999}, []),
            "stated ends": ({"eot_token_id": 300, "eom_token_id": 301, "fim_pad_token_id": 302}, []),
        }
        for name, (keys, lost) in rows.items():
            yield file(f"{model}: {name}", model, lost, keys={"pre": pre, **keys})
    groups = {
        "ends of turn": ("<|eot_id|> <|eom_id|> <|end|> <end_of_turn> </s> <eos>", []),
        "harmony": ("<|end|> <|call|> <|return|> <|start|>", []),
        "filling in": ("<PRE> <|fim_pad|> <reponame> <|file_sep|>", []),
        "too many ends": (
            "<|eot_id|> <|eom_id|> <|end|> <end_of_turn> </s> <eos> <EOT> [EOT] [EOS] <|im_end|>",
            P64,
        ),
    }
    for name, (texts, lost) in groups.items():
        tokens = {"<a>": 3, "<b>": 3, **dict.fromkeys(texts.split(), 1)}
        yield file(name, may_lose=lost, tokens=tokens, keys={"pre": "gpt-2"})
    types = {"<a>": 3, "<b>": 3, "<think>": 1, "<|tool|>": 5, "<|x|>": 2}
    yield file("types", may_lose=P64, tokens=types, keys={"pre": "gpt-2"})
    yield file("no types", may_lose=P64, keys={"pre": "gpt-2"}, untyped=True)


def files_of_pieces() -> Iterator[Json]:
    gemma = {"<eos>": 3, "<bos>": 3, "<start_of_turn>": 3, "  ": 4, "   ": 4, "    ": 4, "\n\n\n": 4}
    yield file("runs of spaces", "llama", tokens=gemma, keys={"add_space_prefix": False})
    yield file("no leading space", "llama", P64, keys={"add_space_prefix": False})
    yield file("a marked control token", "llama", P64, tokens={"<a>": 3, "<b>": 3, f"{MARK}<PRE>": 3})
    phi = {"<|endoftext|>": 3, "<s>": 3, "</s>": 3, "<|end|>": 3}
    yield file("Phi-3 strips", "llama", P64, tokens=phi, title="Phi-3-mini")
    yield file("scores that tie", "llama", BOTH, tie=1000)


def gguf_keys(row: Json) -> Json:
    is_pieces = row["keys"]["model"] == "llama"
    lists = GOLDEN["vocabularies"]["byte-fallback" if is_pieces else "byte-level"]
    tokens = sorted(lists["vocab"], key=lists["vocab"].get)
    types = [2 if text == "<unk>" else 6 if text.startswith("<0x") else 1 for text in tokens]
    keys = {
        **row["keys"],
        "tokens": [*tokens, *row["tokens"]],
        "token_type": [*types, *row["tokens"].values()],
    }
    if is_pieces:
        keys["scores"] = [-float(i // row.get("tie", 1)) for i in range(len(keys["tokens"]))]
    else:
        keys["merges"] = [" ".join(pair) for pair in lists["merges"]]
    if row.get("untyped"):
        del keys["token_type"]
    return {"general.name": row.get("title", "tiny"), **{f"tokenizer.ggml.{key}": keys[key] for key in keys}}


def converted_keys(path: Path) -> Json:
    """The special tokens that llama.cpp's converter takes from a folder."""
    special = gguf.SpecialVocab(path, special_token_types=["bos", "eos"])
    keys: Json = {f"{role}_token_id": token for role, token in special.special_token_ids.items()}
    return {
        **keys,
        **{f"add_{role}_token": adds for role, adds in special.add_special_token.items() if role != "sep"},
    }


PATTERN_TEXT = (
    "Stra\u00dfe STRASSE ss \ufb01n \u017ft K\u212a e\u0301x_1 \u00b2\u00bd \u0664 a-b]^ \u180e\u00a0\u0085\x0b "
    "\u24b6\U0001f130\u200d. It'S aaa{,2}\r\nend\n"
)
PATTERNS = r"""
    \b \B \b\w \w\b [\b] \w+ \W+ [\w]+ [\W]+ [^\W]+ [^\W\d]+ [\W_]+ \s+ \S+ [\S]+ [^\S]+ [^\S\r\n]+ [\s\S]
    \d+ \D+ [\d\p{Lu}] \P{L}+ \p{^L}+ \p{Latin}+ \p{Han}|\p{Yi}|a ^. .$ \A. .\Z .\z \v \x41|\x{df} \u00df (a)\1
    [a[b-c]] [\s-] [-\w] [:a] [\]^] a{2} a{1,2}? a++ a{x (?>a+) (?<=a). (?<!a)a (?i)k (?i:'s|'t) (?i:[a-z])+
    (?i:[^a-z]) (?i)\S+ (?i:s(?-i:s)) (?i:s)s
""".split()
REFUSED_PATTERNS = r"""
    (?i)ss (?i)st (?i)fi (?i:s(?:s)) (?i)s{2} (?i)ß (?i)[ß] (?i)\p{Lu} (?i)[\w] a(?i)b|e (?m). (?x)a (?<n>a) a{,2} a{2}?
    a{1,2}+ \h \R \X \G \K. \N \O \y \pL \p{Alpha} \xc3\x9f \101 [a&&b] [a[^b]] [[:alpha:]] []a] [\w-a] [[a]-c] [a[-]c] (?~a)
""".split()


def pattern_row(regex: str) -> Json:
    """Each match becomes a bar."""
    normalizer = tokenizers.normalizers.Replace(tokenizers.Regex(regex), "|")
    return {"pattern": regex, "replaced": normalizer.normalize_str(PATTERN_TEXT)}


def main(library: str) -> None:
    logging.disable(logging.WARNING)
    llama, rows = Llama(library), []
    answers: dict[str, int] = {}

    def record(row: Json, prompts: list[list[int]], stops: list[int]) -> None:
        places = [answers.setdefault(json.dumps(ids), len(answers)) for ids in prompts]
        rows.append({**row, "answers": places, "stops": stops})

    files = [*files_of_families(), *files_of_roles(), *files_of_pieces()]
    for row in [*folders_of_frames(), *folders_of_stops(), *folders_of_added_tokens(), *folders_of_classes()]:
        with tempfile.TemporaryDirectory() as name:
            write_folder(Path(name), row)
            record(row, *ask_transformers(Path(name), PROMPTS))
            if row["name"].startswith("frame") and not row["may_lose"]:
                keys = {"pre": "llama-bpe", "bos_token_id": None, **converted_keys(Path(name))}
                files.append(
                    file(f"converted: {row['name']}", may_lose=P64 * keys.get("add_eos_token", 0), keys=keys)
                )
    for row in files:
        with tempfile.TemporaryDirectory() as name:
            write_gguf(Path(name, "model.gguf"), gguf_keys(row))
            answer = llama.ask(Path(name, "model.gguf"), PROMPTS[: UNSETTLED.get(row["keys"].get("pre"))])
            if answer:
                record(row, *answer)
            else:
                print(f"this llama.cpp refuses: {row['name']}")
    head = {
        "made_by": f"transformers {transformers.__version__}, tokenizers {tokenizers.__version__}, llama.cpp",
        "prompts": PROMPTS,
        "answers": [json.loads(ids) for ids in answers],
        "pattern_text": PATTERN_TEXT,
        "patterns": [pattern_row(regex) for regex in PATTERNS],
        "refused_patterns": REFUSED_PATTERNS,
    }
    write("tokenizer-sweep.json", head, "rows", rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
