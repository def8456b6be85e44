"""Writes golden/tokenize.json with `tokenizers`, and golden/chat.json with jinja2."""

import json
from pathlib import Path
from typing import Any

import jinja2
import tokenizers
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

Json = dict[str, Any]

TEXTS = {
    "empty": "",
    "words": "The other weather is there, in the theater: other, there.",
    "contractions": "It's the one they'll say I'M in; DON'T 'quote' it\u2019s",
    "digits": "In 2024 it was 1234567 or 12.345, not 1 2 3 \u0664\u0662 \u00bd",
    "spaces": "  the   other \n\n  there\t\r\n in\u00a0the  ",
    "scripts": "\u043c\u0438\u0440 \u4f60\u597d\u4e16\u754c \U0001f642\U0001f642 \u0928\u092e\u0938\u094d\u0924\u0947 \x7f",
    "marks": "cafe\u0301 caf\u00e9 \u212b \ufb01n a\u0323\u0307 a\u0307\u0323 \u1100\u1161 \u0130n",
    "repeats": "aaaaaaa aaaa abababa ....... ananan",
    "added": "<|im_start|>the<|im_end|> the <think>in</think><|im_end <|im_end|><|im_end|>",
    "whole-word": "the zebra zebras",
}
MIXED = (
    "".join(TEXTS[name] for name in ["spaces", "marks", "contractions", "digits"]) + " <|im_end|> The-end!! "
)
FLAGGED = "in <l> the <r>  in <w> a<w> <w>b (<w>) <ll><l>l THE <N> <n> <both>  <both> "
SPECIALS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]

WORDS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|%s| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
MARK = "\u2581"


def step(kind: str, **settings: Any) -> Json:
    return {"type": kind, **settings}


def byte_level(*, use_regex: bool, add_prefix_space: bool = False) -> Json:
    return step("ByteLevel", add_prefix_space=add_prefix_space, trim_offsets=False, use_regex=use_regex)


def split(regex: str, behavior: str = "Isolated", *, invert: bool = False) -> Json:
    return step("Split", pattern={"Regex": regex}, behavior=behavior, invert=invert)


def replace(old: str, new: str) -> Json:
    return step("Replace", pattern={"String": old}, content=new)


def metaspace(scheme: str, *, splits: bool) -> Json:
    return step("Metaspace", replacement=MARK, prepend_scheme=scheme, split=splits)


def added(content: str, **flags: bool) -> Json:
    names = ["single_word", "lstrip", "rstrip", "normalized", "special"]
    return {"content": content, **dict.fromkeys(names, False), **flags}


def template(vocabulary: Json) -> Json:
    """Puts the first added token before every text, unless the caller asks for no special tokens."""
    bos = SPECIALS[0]
    single = [{"SpecialToken": {"id": bos, "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}]
    return step(
        "TemplateProcessing",
        single=single,
        pair=[*single, {"Sequence": {"id": "B", "type_id": 0}}],
        special_tokens={bos: {"id": bos, "ids": [len(vocabulary["vocab"])], "tokens": [bos]}},
    )


def train(*, spells_bytes: bool) -> Json:
    """Words are not cut apart for training, so that some merges cross every boundary that a rule draws."""
    learner = Tokenizer(models.BPE())
    lines = [text for name, text in TEXTS.items() if name not in ("added", "whole-word", "scripts")]
    if spells_bytes:
        learner.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        alphabet, first, lines = pre_tokenizers.ByteLevel.alphabet(), [], [*lines, TEXTS["scripts"]]
    else:
        alphabet, first = list("<|>_kmz/"), ["<unk>", *(f"<0x{byte:02X}>" for byte in range(256))]
        lines = [MARK + line.replace(" ", MARK) for line in lines]
    trainer = trainers.BpeTrainer(
        vocab_size=420,
        initial_alphabet=alphabet,
        special_tokens=first,
        max_token_length=6,
        show_progress=False,
    )
    learner.train_from_iterator(lines, trainer)
    model = json.loads(learner.to_str())["model"]
    model["vocab"][("\u0120" if spells_bytes else MARK) + "zebra"] = len(
        model["vocab"]
    )  # no merge reaches it
    return {"vocab": model["vocab"], "merges": model["merges"]}


def variant(name: str, description: str, profile: str, **parts: Any) -> Json:
    return {"name": name, "description": description, "profile": profile, **parts}


def spelled(name: str, description: str, *before: Json, use_regex: bool = False, **parts: Any) -> Json:
    steps = [*before, byte_level(use_regex=use_regex)]
    defaults = {"pre_tokenizer": step("Sequence", pretokenizers=steps), "decoder": byte_level(use_regex=True)}
    profile = "steps" if "texts" in parts else "byte-level"
    return variant(name, description, profile, vocabulary="byte-level", **{**defaults, **parts})


def falling_back(name: str, description: str, *, strips: bool = True, **parts: Any) -> Json:
    steps = [replace(MARK, " "), step("ByteFallback"), step("Fuse")]
    steps += [step("Strip", content=" ", start=1, stop=0)] * strips
    defaults = {
        "model": {"byte_fallback": True, "fuse_unk": True, "unk_token": "<unk>"},
        "decoder": step("Sequence", decoders=steps),
    }
    profile = "steps" if "texts" in parts else "byte-fallback"
    return variant(name, description, profile, vocabulary="byte-fallback", **{**defaults, **parts})


def variants() -> list[Json]:
    mixed = {"mixed": MIXED}
    flags = [
        added("<l>", lstrip=True),
        added("<l>l"),
        added("<r>", rstrip=True),
        added("<w>", single_word=True),
        added("<N>", normalized=True),
        added("<both>", lstrip=True, rstrip=True),
    ]
    normalizers = {
        "nfd": step("Sequence", normalizers=[step("NFD"), step("StripAccents")]),
        "nfkc": step("NFKC"),
        "nfkd": step("Sequence", normalizers=[step("NFKD"), step("Lowercase")]),
        "strip": step("Strip", strip_left=True, strip_right=True),
        "replace": step("Replace", pattern={"Regex": r"\s{2,}|\w'"}, content=" "),
    }
    splits = {
        "removed": split(r"\s", "Removed"),
        "with-previous": split(r"[ e]", "MergedWithPrevious"),
        "with-next": split(r"[ e]", "MergedWithNext"),
        "contiguous": split(r"[ [e-h]]", "Contiguous"),
        "inverted": split(r"\p{Latin}+|\u0664", "Removed", invert=True),
        "empty-matches": split(r"(?=(\d{3})+(?!\d))|e*"),
        "digit-runs": step("Digits", individual_digits=False),
        "punctuation": step("Punctuation", behavior="Contiguous"),
        "whitespace": step("Whitespace"),
        "whitespace-split": step("WhitespaceSplit"),
        "delimiter": step("CharDelimiterSplit", delimiter="e"),
    }
    legacy = step("Sequence", normalizers=[step("Prepend", prepend=MARK), replace(" ", MARK)])
    unknown = {"byte_fallback": False, "unk_token": "<unk>"}
    return [
        spelled(
            "gpt2", "GPT-2's words, merges as strings", pre_tokenizer=byte_level(use_regex=True), pre="gpt-2"
        ),
        spelled("qwen2", "Qwen2's words and NFC", split(WORDS % r"\p{N}"), normalizer=step("NFC")),
        spelled(
            "llama3",
            "Llama 3's words and ignore_merges",
            split(WORDS % r"\p{N}{1,3}"),
            model={"ignore_merges": True},
            pre="llama-bpe",
        ),
        spelled(
            "smollm",
            "single digits, then GPT-2's words",
            step("Digits", individual_digits=True),
            use_regex=True,
            pre="smollm",
            adds_bos=True,
        ),
        falling_back(
            "llama2",
            "a space marker put in by the normalizer",
            normalizer=legacy,
            pre="default",
            adds_bos=True,
        ),
        falling_back(
            "mistral", "a marker before the first text only", pre_tokenizer=metaspace("first", splits=False)
        ),
        falling_back("gemma", "no marker before the text", normalizer=replace(" ", MARK), strips=False),
        falling_back(
            "metaspace",
            "words cut at each marker, and an unknown token",
            pre_tokenizer=metaspace("always", splits=True),
            decoder=metaspace("always", splits=True),
            model=unknown,
            texts={"mixed": MIXED + TEXTS["scripts"]},
        ),
        falling_back(
            "fused-unknown",
            "one unknown token for a run of unknown characters",
            normalizer=legacy,
            model={**unknown, "fuse_unk": True},
            texts={"scripts": TEXTS["scripts"]},
        ),
        spelled(
            "prefix-space",
            "add_prefix_space",
            pre_tokenizer=byte_level(use_regex=True, add_prefix_space=True),
            texts={"added": TEXTS["added"]},
        ),
        spelled(
            "flags",
            "added tokens' flags",
            normalizer=step("Lowercase"),
            added=flags,
            texts={"flags": FLAGGED},
        ),
        *(
            spelled(name, f"the normalizer {name}", normalizer=n, texts=mixed)
            for name, n in normalizers.items()
        ),
        *(
            spelled(name, f"the split {name}", pre_tokenizer, texts=mixed)
            for name, pre_tokenizer in splits.items()
        ),
    ]


def tokenize(plan: Json, vocabulary: Json) -> Json:
    tokens = [*(added(text, special=True) for text in SPECIALS), added("<think>"), added("</think>")]
    tokens += plan.get("added", [])
    settings: Json = {
        "version": "1.0",
        "added_tokens": [{"id": len(vocabulary["vocab"]) + i, **token} for i, token in enumerate(tokens)],
        **{key: plan.get(key) for key in ["normalizer", "pre_tokenizer"]},
        "post_processor": template(vocabulary) if plan.get("adds_bos") else None,
        "decoder": plan["decoder"],
        "model": {"type": "BPE", **plan.get("model", {})},
    }
    peer = Tokenizer.from_str(json.dumps({**settings, "model": {**settings["model"], **vocabulary}}))
    cases = []
    for name, text in plan.get("texts", TEXTS).items():
        ids = peer.encode(text, add_special_tokens=False).ids
        cases.append(
            {"name": name, "text": text, "ids": ids, "decoded": peer.decode(ids, skip_special_tokens=False)}
        )
    kept = ["name", "description", "profile", "vocabulary", "pre"]
    return {**{key: plan[key] for key in kept if key in plan}, "settings": settings, "cases": cases}


CHATML = (
    "{% for m in messages %}{{ '<|im_start|>' + m.role + '\\n' + m.content + '<|im_end|>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
TEMPLATES = {
    "plain": (
        "a template of expressions",
        "{% for m in messages %}[{{ m['role'] }}] {{ m.content }}|{% endfor %}",
    ),
    "trim-blocks": ("line feeds after tags", "{% for m in messages %}\n{{ m.content }}\n{% endfor %}\nend"),
    "lstrip-blocks": ("indented tags", "a\n    {% for m in messages -%}\n{{ m.role }}\n\t{% endfor %}end"),
    "last-line-feed": ("a line feed at the end of the template", "{{ messages[0].content }}\n\n"),
    "loop-controls": (
        "break and continue",
        "{% for m in messages %}{% if m.role == 'system' %}{% continue %}{% endif %}{{ loop.index }}{{ m.role }}"
        "{% if m.role == 'assistant' %}{% break %}{% endif %}{% endfor %}",
    ),
    "string-methods": (
        "Python's string methods",
        "{% for m in messages %}{{ m.content.split('</think>')[-1].lstrip('\\n').strip() }}{{ m.role.upper() }}"
        "{% if m.role.startswith('a') or m.role.endswith('m') %}{{ m.role.replace('s', 'z').title() }}{% endif %}"
        "{% endfor %}",
    ),
    "namespace": (
        "a namespace, a reversed slice and filters",
        "{% set ns = namespace(last=-1) %}{% for m in messages[::-1] %}{% if ns.last < 0 and m.role == 'assistant' %}"
        "{% set ns.last = messages|length - 1 - loop.index0 %}{% endif %}{% endfor %}"
        "{{ ns.last }}:{{ messages[-1].content|trim }}{% if tools is defined and tools %}tools{% endif %}",
    ),
    "prompt": (
        "a generation prompt",
        "{{ messages[-1].role }}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}",
    ),
}
MESSAGES = [
    {"role": "system", "content": 'Be <brief> & "kind".'},
    {"role": "user", "content": " caf\u00e9 {{ 1 + 1 }}\n"},
    {"role": "assistant", "content": "<think>\nhm\n</think>\n\n\u4f60\u597d "},
    {"role": "user", "content": "  and\nthen? "},
]
MISTAKES: dict[str, Json] = {
    "trim_blocks is off": {"trim_blocks": False},
    "lstrip_blocks is off": {"lstrip_blocks": False},
    "trim_blocks and lstrip_blocks are off": {"trim_blocks": False, "lstrip_blocks": False},
    "the template's last line feed is kept": {"keep_trailing_newline": True},
    "values are escaped as for HTML": {"autoescape": True},
}


def render(template: str, *, prompts: bool, **options: Any) -> str:
    options = {
        "trim_blocks": True,
        "lstrip_blocks": True,
        "extensions": ["jinja2.ext.loopcontrols"],
        **options,
    }
    environment = ImmutableSandboxedEnvironment(**options)
    return str(environment.from_string(template).render(messages=MESSAGES, add_generation_prompt=prompts))


def chat(name: str, description: str, template: str | None, *, prompts: bool = True) -> Json:
    source = template or CHATML
    text = render(source, prompts=prompts)
    wrong = {mistake: render(source, prompts=prompts, **options) for mistake, options in MISTAKES.items()}
    wrong["the file's template is ignored for ChatML"] = render(CHATML, prompts=prompts)
    wrong["add_generation_prompt is ignored"] = render(source, prompts=not prompts)
    return {
        "name": name,
        "description": description,
        "template": template,
        "add_generation_prompt": prompts,
        "text": text,
        "mistakes": {mistake: result for mistake, result in wrong.items() if result != text},
    }


def write(name: str, head: Json, key: str, rows: list[Json]) -> None:
    """A row on each line, so that a change shows in a diff."""
    lines = [f"{json.dumps(k)}:{json.dumps(v, separators=(',', ':'))}," for k, v in head.items()]
    body = ",\n".join(json.dumps(row, separators=(",", ":")) for row in rows)
    Path(__file__).with_name(name).write_text("{" + "\n".join(lines) + f'\n"{key}":[\n{body}\n]}}\n')


def main() -> None:
    vocabularies = {"byte-level": train(spells_bytes=True), "byte-fallback": train(spells_bytes=False)}
    rows = [tokenize(plan, vocabularies[plan["vocabulary"]]) for plan in variants()]
    head = {"made_by": f"tokenizers {tokenizers.__version__}", "vocabularies": vocabularies}
    write("tokenize.json", head, "tokenizers", rows)

    rows = [chat(name, *entry) for name, entry in TEMPLATES.items()]
    rows.append(chat("no-prompt", "no generation prompt", TEMPLATES["prompt"][1], prompts=False))
    rows.append(chat("fallback", "no chat bundle, which means ChatML", None))
    write("chat.json", {"made_by": f"jinja2 {jinja2.__version__}", "messages": MESSAGES}, "cases", rows)


if __name__ == "__main__":
    main()
