"""The tables of whole commands, and of the library."""

import json
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import HERE, Bench, Table, Word, evict, number, output_of, seconds, unless_refused

TURNS = 5
SMALL_MODEL = "corpus/writers/llama"


def sized(file: Path) -> str:
    return f"{file.name}, {number(file.stat().st_size, 1e6)} MB"


def check_row(bench: Bench, file: Path, cached_by: str, target: str) -> list[str]:
    """The program that fills the cache decides the size of its pages, and so what mapping them costs."""
    evict(file)
    if cached_by == "dd":
        output_of("dd", f"if={file}", "of=/dev/null", "bs=128K")
    output_of("prlimit", "--data=64000000", bench.conform, "check", file)  # fails past 64 MB of heap
    ours, theirs, shares = [], [], []
    for _ in range(TURNS):
        ours.append(seconds(bench.conform, "check", file, runs=3))
        shares.append(file.stat().st_size / ours[-1] / bench.bandwidth(file))
        if bench.cortiq and file.suffix == ".cmf":
            theirs.append(seconds(bench.cortiq, "verify", file, runs=3))
    peer = min(theirs, default=None)
    if peer:
        bench.note(target, peer, min(ours))
    return [sized(file), cached_by, *times(min(ours), peer), f"{statistics.median(shares):.0%}"]


def times(ours: float, theirs: float | None) -> list[str]:
    return [f"**{number(ours, 1e-3)}**", f"{number(theirs, 1e-3)} ({theirs / ours:.1f}x)" if theirs else ""]


def check(bench: Bench) -> Table:
    runs = [
        (bench.cmf(bench.real, "q4tp"), "check", "check small"),
        (bench.cmf("large-vocabulary", "q4tp"), "check", ""),
        *(
            (bench.cmf("llama-1b", dtype), cached_by, "check large")
            for dtype in ("q4tp", "q8_row")
            for cached_by in ("dd", "check")
        ),
        (bench.cmf("llama-1b", "f16"), "check", ""),
        (bench.p64("llama-350m", "F16"), "check", ""),
        (bench.gguf("llama-1b", "F16"), "check", ""),
        (bench.gguf("large-vocabulary", "F16"), "check", ""),
    ]
    heads = ["File", "Cached by", "ms", "cortiq verify", "Of bandwidth"]
    return Table(heads, (check_row(bench, *run) for run in runs))


def diff_row(bench: Bench, a: Path, b: Path) -> list[str]:
    size, spans, shares = a.stat().st_size + b.stat().st_size, [], []
    for _ in range(TURNS):
        spans.append(seconds(bench.conform, "diff", a, b))
        shares.append(size / spans[-1] / bench.bandwidth(a))
    share = statistics.median(shares)
    if "F16" not in b.name:
        bench.note("diff", share)
    return [a.name, b.name, number(min(spans), 1e-3), number(size / min(spans), 1e9), f"{share:.0%}"]


def diff(bench: Bench) -> Table:
    gguf = bench.gguf("llama-350m", "F16")
    pairs = [(gguf, bench.p64("llama-350m", "F16"))]
    pairs += [
        (bench.cmf("llama-1b", "f16"), bench.cmf("llama-1b", dtype))
        for dtype in ("q8_row", "q4_tiled", "q4tp")
    ]
    pairs += [(gguf, bench.gguf("llama-350m", "Q4_K_M"))] if bench.llama_cpp else []
    return Table(["A", "B", "ms", "GB/s", "Of bandwidth"], (diff_row(bench, *pair) for pair in pairs))


def empty(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()


def command_rows(bench: Bench, folder: Path, original: Path, runs: int) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory(dir=bench.work) as scratch:
        file, key, out = (Path(scratch, name) for name in (original.name, "key", "out/model.cmf"))
        file.hardlink_to(original)  # so that its signature is left here
        output_of(bench.conform, "edit", "keygen", key)
        tensor = "model.embed_tokens.weight"
        works: list[tuple[str, list[Word], list[Word]]] = [
            (
                "convert --dtype q4tp",
                [folder, "-o", out],
                ["convert", "--model", folder, "--quant", "q4tp", "--output", out],
            ),
            (
                "edit requantize --dtype q4tp",
                [file, "-o", out],
                ["requant", file, "--quant", "q4tp-quantize", "--output", out],
            ),
            ("edit compact", [file, "-o", out], ["compact", file, "--output", out]),
            ("edit split --shards 4", [file, "-o", out], []),
            ("dump", [file, tensor, "-o", out], ["dequant", file, "--name", tensor, "--out", out]),
            ("show", [file], []),
            ("edit sign", [file, "--key", key], ["sign", file, "--key", key]),
        ]
        timed = partial(seconds, before=partial(empty, out.parent))
        for work, arguments, theirs in works:
            ours = timed(bench.conform, *work.split(), *arguments, runs=runs)
            peer = (
                unless_refused(partial(timed, bench.cortiq, *theirs, runs=runs))
                if bench.cortiq and theirs
                else None
            )
            yield [f"`{work}`", sized(file), *times(ours, peer)]


def commands(bench: Bench) -> Table:
    inputs = [
        (bench.folder(shape), bench.cmf(shape, "f16"), runs) for shape, runs in (("tiny", 10), ("moe", 2))
    ]
    return Table(
        ["Command", "Model", "ms", "cortiq"], (row for given in inputs for row in command_rows(bench, *given))
    )


def suite_rows(bench: Bench) -> Iterator[list[str]]:
    def row(work: str, count: int, unit: str, span: float) -> list[str]:
        return [work, f"{count:,} {unit}", number(span), number(count / span)]

    with tempfile.TemporaryDirectory(dir=bench.work) as scratch:
        out, report, serve = Path(scratch, "out"), Path(scratch, "run.json"), (bench.conform, "serve")
        timed = partial(seconds, bench.conform, before=partial(empty, out))
        for only in ("cmf/envelope*", "*"):
            chosen = ("--only", only)
            count = len(output_of(bench.conform, "cases", *chosen, "--digests").splitlines())
            yield row("`export`", count, "cases", timed("export", *chosen, out))
            run = ("run", *chosen, "--no-keep", "--json", "--adapter", "--", *serve)
            to_report = ("sh", "-c", 'exec "$@" >"$0"', report, bench.conform)
            span = seconds(*to_report, *run, runs=3, before=partial(empty, out))
            yield row("`run` against `serve`", count, "cases", span)
            span = timed("report", *[report] * 10, "--html", out / "page.html")
            yield row("`report --html` of ten runs", 10 * count, "results", span)
        fuzz = ("fuzz", "--seed", 1, "-o", out, "--count")
        yield row("`fuzz` against `serve`", 1000, "files", timed(*fuzz, 1000, "--adapter", "--", *serve))
        yield row("`fuzz` against `check`", 1000, "files", timed(*fuzz, 1000, "--", bench.conform, "check"))
        if spec := bench.options.spec:
            yield row(
                "`spec check`",
                len(spec.read_text().splitlines()),
                "lines",
                timed("spec", "check", spec, runs=3),
            )


def suite(bench: Bench) -> Table:
    return Table(["Work", "Size", "Seconds", "A second"], suite_rows(bench))


def library_rows(bench: Bench, file: Path) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(HERE.parent / "python/conform", Path(folder, "conform"))
        shutil.copy(bench.options.build / "libconform.so", Path(folder, "conform"))
        module = json.loads(
            output_of(sys.executable, HERE / "module.py", file, settings={"PYTHONPATH": folder})
        )
    for work, span in json.loads(output_of(bench.options.build / "measure-library", file)).items():
        yield [work, sized(file), number(span, 1e-3), number(module[work], 1e-3)]


def library(bench: Bench) -> Table:
    files = [
        bench.made("small.cmf", bench.conform, "convert", HERE.parent / SMALL_MODEL, "-o"),
        bench.cmf(bench.real, "q4tp"),
    ]
    heads = ["Call", "Model", "libconform, ms", "Python module, ms"]
    return Table(heads, (row for file in files for row in library_rows(bench, file)))
