"""Times conform and its peers side by side, on every core, and prints the tables of docs/performance.md."""

import argparse
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path

from commands import check, commands, diff, library, suite
from forward import accuracy, dtypes, forward_cmf, forward_gguf, transformers
from harness import Bench, CommandError, Table, number, output_of

# The work, the name under which its ratios are noted, the target, and what it is a ratio to.
TARGETS = [
    ("A prompt of 8 tokens, in Q8_0, Q4_0 and Q4_K_M", "prompt 8", 1.2, "llama.cpp"),
    ("A prompt of 256 tokens, in the same", "prompt 256", 1.8, "llama.cpp"),
    ("One token at a time, after 256", "one_token 256", 1.5, "llama.cpp"),
    ("One token at a time, after 8", "one_token 8", 1.5, "llama.cpp"),
    ("One token at a time, after 8", "one_token share", 0.8, "bandwidth"),
    ("One token at a time, in q2tp, q1t and q1", "coarse one_token", 2, "cortiq"),
    ("Prompts and single tokens, in Q2_K, IQ4_XS and TQ2_0", "new .gguf", 1, "llama.cpp"),
    ("The same in q1g, and with short-conv, latent, gemma4 and sinks", "new .cmf", 2, "cortiq"),
    ("`check` of SmolLM2 in q4tp", "check small", 2, "`cortiq verify`"),
    ("`check` of a large quantised model", "check large", 5, "`cortiq verify`"),
    ("`diff` against a quantised file", "diff", 0.5, "bandwidth"),
]


def targets(bench: Bench) -> Table:
    rows = []
    for work, name, target, measure in TARGETS:
        if ratios := bench.ratios[name]:
            spell = "{:.0%}".format if measure == "bandwidth" else "{:.2f}x".format
            goal = f"{target:.0%} of bandwidth" if measure == "bandwidth" else f"{target}x {measure}"
            rows.append(
                [
                    work,
                    goal,
                    spell(min(ratios)),
                    spell(max(ratios)),
                    "yes" if min(ratios) >= target else "**no**",
                ]
            )
    return Table(["Work", "Target", "Worst", "Best", "Met"], rows)


def machine(bench: Bench) -> Table:
    limits = bench.limits
    rows = [
        ["Threads", f"{limits['threads']}, with {limits['isa']}"],
        ["Reading", f"{number(limits['read'], 1e9)} GB/s"],
    ]
    rows += [
        [f"Multiply-adds in {kind}", f"{number(limits[kind], 1e9)} billion a second"]
        for kind in ("f32", "int16")
        if limits[kind]
    ]
    if bench.cortiq:
        rows.append(["cortiq", output_of(bench.cortiq, "--version").split()[-1]])
    if bench.llama_cpp:
        rows.append(["llama-cpp-python", "{version}, built for {vectors}".format_map(bench.llama_cpp)])
    return Table(["Machine and peers", ""], rows)


USUAL = (machine, forward_gguf, forward_cmf, transformers, check, diff, commands, suite, library, dtypes)
TABLES: dict[str, Callable[[Bench], Table]] = {table.__name__: table for table in (*USUAL, accuracy)}


def measure(name: str, table: Table) -> list[str]:
    """Shows each line as it comes. A table that fails is left empty, so that the others are not lost."""
    start, lines = time.monotonic(), []
    try:
        for line in table.lines():
            print(line, file=sys.stderr)
            lines.append(line)
    except CommandError as error:
        print(error, file=sys.stderr)
        return []
    print(f"{name} took {time.monotonic() - start:.0f} s\n", file=sys.stderr)
    return lines


def rewrite(page: Path, tables: list[list[str]]) -> None:
    """Each table replaces the one that has its heads."""
    text = page.read_text()
    for lines in tables:
        old = re.search(rf"^{re.escape(lines[0])}\n(\|.*\n)+", text, re.MULTILINE)
        if not old:
            sys.exit(f"{page} has no table that starts with {lines[0]}")
        text = text[: old.start()] + "\n".join(lines) + "\n" + text[old.end() :]
    page.write_text(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, required=True, help="a Hugging Face folder of SmolLM2")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--work", type=Path, default=Path("build/bench"), help="keeps the models")
    parser.add_argument("--cortiq", default="cortiq")
    parser.add_argument("--cortiq-adapter", default="conform-cortiq-adapter")
    parser.add_argument("--llama-python", default=sys.executable, help="a Python that has llama-cpp-python")
    parser.add_argument("--spec", type=Path, help="CMF's spec in English, for `conform spec check`")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=[table.__name__ for table in USUAL])
    parser.add_argument("--prepare", action="store_true", help="only make the models")
    parser.add_argument("--write", type=Path, metavar="PAGE", help="put the tables into this page too")
    bench = Bench(parser.parse_args())
    prepared = {name: TABLES[name](bench) for name in bench.options.only}
    if bench.options.prepare:
        return 0
    measured = [measure(*item) for item in prepared.items()]
    tables = [lines for lines in (list(targets(bench).lines()), *measured) if len(lines) > 2]
    print(*("\n".join(lines) for lines in tables), sep="\n\n", flush=True)
    if bench.options.write:
        rewrite(bench.options.write, tables)
    return 0 if all(measured) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except CommandError as error:
        sys.exit(str(error))
