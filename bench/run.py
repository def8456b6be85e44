"""Times conform and its peers side by side, on every core, and prints the tables of docs/performance.md."""

import argparse
import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from harness import (
    HERE,
    Bench,
    Rates,
    Word,
    against,
    evict,
    number,
    output_of,
    print_table,
    rates_and_memory,
    seconds,
)

PROMPT, NEW = 256, 32
ROUNDS = 3
TEXTS = [
    "Hi",
    "it in new",
    "import numpy as np",
    "def fib(n):\n    if n < 2:\n        return n\n    return fib(n - 1) + fib(n - 2)\n",
    "Once upon a time there was a little girl who lived in the woods. Every morning she walked to the river, "
    'counted 17 grey stones, and asked the heron: "Où est le pont ?" It never answered.',
]
REPETITION = "no no no no no no no no no no no no"

CMF_DTYPES = "f32 f16 bf16 q8_row q8_2f q4_block q4_tiled q4tp q2tp vbit vbit_ro q1 q1s q1t".split()


def time_cortiq(bench: Bench, file: Path, prompt: int, is_exact: bool = False) -> Rates:
    if not bench.cortiq:
        return {}
    command = (bench.cortiq, "bench", file, "--ctx", prompt, "--tokens", NEW, "--core", "--json")
    mode = {"CMF_SDOT": "0"} if is_exact else {}
    # By default it leaves one core free, and with a worker for each it has a thread too many: the better counts.
    reports = [
        json.loads(output_of(*command, settings=mode | threads))
        for threads in ({}, {"CMF_THREADS": str(bench.limits["threads"])})
    ]
    return {
        "prompt": max(report["prefill_tok_s"] for report in reports),
        "one_token": max(report["decode_tok_s_steady"] for report in reports),
    }


def time_peer(name: str, model: Path, prompt: int) -> Rates:
    return rates_and_memory(sys.executable, HERE / "peers.py", name, model, prompt, NEW)


def take_turns(*timers: Callable[[], Rates]) -> list[Rates]:
    """Each one's best rates and median share. They alternate, so that all meet the same states of the host."""
    rounds = [[timer() for timer in timers] for _ in range(ROUNDS)]
    return [
        {
            key: (statistics.median if key == "of_bandwidth" else max)([run[key] for run in runs])
            for key in runs[0]
        }
        for runs in zip(*rounds, strict=True)
    ]


def forward_rows(bench: Bench, shape: str, dtypes: list[str], prompt: int) -> Iterator[list[str]]:
    """A dtype in capitals is llama.cpp's, which we run as P64."""
    transformers = time_peer("transformers", bench.folder(shape), prompt)
    for dtype in dtypes:
        is_ggml = dtype[0].isupper()
        if is_ggml and not bench.has_llama_cpp:
            continue
        file = bench.p64(shape, dtype) if is_ggml else bench.cmf(shape, dtype)
        ours, cortiq, llama_cpp = take_turns(
            partial(rates_and_memory, bench.measure, "forward", file, prompt, NEW),
            dict if is_ggml or dtype == "f32" else partial(time_cortiq, bench, file, prompt),
            partial(time_peer, "llama.cpp", bench.gguf(shape, dtype), prompt) if is_ggml else dict,
        )
        row = [f"{shape} {dtype}" + (f", {prompt:,} tokens" if prompt != PROMPT else "")]
        for rate in ("prompt", "one_token"):
            peers = (cortiq, llama_cpp, transformers)
            row += [
                f"**{number(ours[rate])}**",
                *(against(ours[rate], peer[rate]) if peer else "" for peer in peers),
            ]
        share = ours["of_bandwidth"] * bytes_per_token(bench, file, shape, prompt) / file.stat().st_size
        yield [
            *row,
            f"{share:.0%}" if shape != "moe" else "",
            f"{ours['memory'] / transformers['memory']:.0%}",
        ]


def bytes_per_token(bench: Bench, file: Path, shape: str, prompt: int) -> float:
    """The file, whose head is tied, and the f32 keys and values."""
    config = json.loads((bench.folder(shape) / "config.json").read_text())
    kinds = config.get("layer_types") or ["full_attention"] * config["num_hidden_layers"]
    head_dim = config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"]
    position_bytes: int = kinds.count("full_attention") * config["num_key_value_heads"] * head_dim * 8
    return file.stat().st_size + position_bytes * (prompt + NEW / 2)


def forward(bench: Bench) -> None:
    runs = [
        ("llama-350m", ["q8_row", "q4_tiled", "q4tp", "Q8_0", "Q4_0", "Q4_K_M", "F16", "f32"], PROMPT),
        (bench.options.model.name, ["q8_row", "Q8_0"], PROMPT),
        ("llama-350m", ["q8_row", "Q8_0", "Q4_0"], 8),
        ("llama-350m", ["q8_row", "Q8_0"], 2048),
        ("odd-widths", ["q8_2f", "q4_block"], PROMPT),
        ("moe", ["q8_row"], PROMPT),
        ("delta-net", ["q8_row"], PROMPT),
    ]
    peers = ["cortiq", "llama.cpp", "transformers"]
    print_table(
        "Tokens a second:",
        ["Model", "Prompt", *peers, "One token", *peers, "Of bandwidth", "Memory, of transformers'"],
        (row for run in runs for row in forward_rows(bench, *run)),
    )


def exact(bench: Bench) -> None:
    file = bench.cmf("llama-350m", "q8_row")
    ours, theirs = (
        rates_and_memory(bench.measure, "forward", file, 64, NEW),
        time_cortiq(bench, file, 64, True),
    )
    rows = (
        [rate.replace("_", " "), number(ours[rate]), against(ours[rate], theirs.get(rate))]
        for rate in ("prompt", "one_token")
    )
    print_table(
        "Tokens a second, llama-350m q8_row, after 64 tokens:",
        ["Work", "conform", "cortiq's exact mode"],
        rows,
    )


def logit_errors(bench: Bench, file: Path, prompt: str) -> tuple[float, float]:
    """The fast engine's worst error and its root mean square, as shares of that of the reference's logits."""
    import numpy

    logits = []
    for engine in ("reference", "fast"):
        out = bench.work / f"{engine}.npy"
        output_of(bench.conform, "forward", file, "--prompt", prompt, "--engine", engine, "-o", out)
        logits.append(numpy.load(out).astype(float))
    errors = (logits[1] - logits[0]) / numpy.sqrt(numpy.mean(logits[0] ** 2))
    return float(abs(errors).max()), float(numpy.sqrt(numpy.mean(errors**2)))


def accuracy(bench: Bench) -> None:
    rows = []
    for dtype in ("f16", "q8_row", "q4_tiled", "q4tp", "vbit", "q2tp", "q1t", "q1"):
        file = bench.cmf(bench.options.model.name, dtype)
        worst, typical = zip(*(logit_errors(bench, file, prompt) for prompt in TEXTS), strict=True)
        repeating, _ = logit_errors(bench, file, REPETITION)
        rows.append([dtype, f"{max(worst):.3%}", f"{statistics.mean(typical):.4%}", f"{repeating:.3%}"])
    heads = ["dtype", "Worst logit", "Root mean square", "Worst logit, one word repeated"]
    print_table("The fast engine's errors on SmolLM2:", heads, rows)


def check_row(bench: Bench, file: Path, cached_by: str) -> list[str]:
    """The program that fills the cache decides the size of its pages, and so what mapping them costs."""
    ours: list[Word] = [
        "prlimit",
        "--data=64000000",
        bench.conform,
        "check",
        file,
    ]  # fails past 64 MB of heap
    evict(file)
    if cached_by == "dd":
        output_of("dd", f"if={file}", "of=/dev/null", "bs=128K")
    timed = partial(seconds, runs=7) if cached_by else partial(seconds, runs=2, before=partial(evict, file))
    size = file.stat().st_size
    rate, share = bench.timed_beside_reading(size, file, *ours) if cached_by else (size / timed(*ours), 0)
    peer = (
        against(rate, size / timed(bench.cortiq, "verify", file), 1e9)
        if bench.cortiq and file.suffix == ".cmf"
        else ""
    )
    return [
        f"{file.name}, {size / 1e9:.1f} GB",
        cached_by or "cold",
        number(rate, 1e9),
        peer,
        f"{share:.0%}" if cached_by else "",
    ]


def check(bench: Bench) -> None:
    large = [bench.cmf("llama-1b", "f16"), bench.p64("llama-1b", "F16"), bench.gguf("llama-1b", "F16")]
    runs = [(file, cached_by) for file in large for cached_by in ("dd", "check")]
    runs += [
        (bench.cmf("llama-1b", "q8_row"), "dd"),
        *((bench.cmf(shape, "f16"), "check") for shape in ("huge-tensor", "large-vocabulary")),
        (bench.gguf("large-vocabulary", "F16"), "check"),
        (large[0], ""),
    ]
    heads = ["File", "Cached by", "conform", "cortiq verify", "Of bandwidth"]
    print_table("`check`, in GB/s:", heads, (check_row(bench, *run) for run in runs))


def diff(bench: Bench) -> None:
    f16, gguf = bench.cmf("llama-1b", "f16"), bench.gguf("llama-1b", "F16")
    pairs = [
        (gguf, bench.p64("llama-1b", "F16")),
        (f16, bench.cmf("llama-1b", "bf16")),
        (f16, bench.cmf("llama-1b", "q8_row")),
        (f16, bench.cmf("llama-1b", "q4_tiled")),
        (f16, bench.cmf("llama-1b", "q4tp")),
        (f16, other := bench.cmf("llama-1b-other", "f16")),
    ]
    rows = []
    for a, b in pairs:
        size = a.stat().st_size + b.stat().st_size
        rate, share = bench.timed_beside_reading(size, a, bench.conform, "diff", a, b, status=int(b == other))
        rows.append([a.name, b.name, f"{size / rate:.3f}", number(rate, 1e9), f"{share:.0%}"])
    print_table(
        "`diff`, counting the bytes of both files:", ["A", "B", "Seconds", "GB/s", "Of bandwidth"], rows
    )


def time_cortiq_core(bench: Bench, file: Path, tensor: str) -> float | None:
    if not bench.adapter:
        return None
    request = {"id": 1, "op": "time_dequantize", "format": "cmf", "file": str(file), "tensor": tensor}
    reply = json.loads(output_of(bench.adapter, text=json.dumps(request) + "\n"))
    return float(reply["elements"] / reply["seconds"])


def dtypes(bench: Bench) -> None:
    tensor = "model.layers.0.mlp.gate_proj.weight"
    theirs = json.loads(output_of(sys.executable, HERE / "peers.py", "gguf"))
    rows = []
    for ours in map(json.loads, output_of(bench.measure, "kernels").splitlines()):
        name = ours["dtype"]
        if name in CMF_DTYPES:
            file = bench.cmf("one-layer", name)
            ours |= json.loads(output_of(bench.measure, "decode", file, tensor))
            theirs[name] = time_cortiq_core(bench, file, tensor)
        peer = against(ours["decode"], theirs[name], 1e9) if name in theirs else ""
        rows.append(
            [
                name,
                number(ours["decode"], 1e9),
                peer,
                number(ours["one_token"], 1e9),
                f"{ours['of_bandwidth']:.0%}",
                number(ours["batch"], 1e9),
            ]
        )
    heads = ["dtype", "Decode", "cortiq-core or gguf", "One token", "Of bandwidth", "256 tokens"]
    print_table("Billions of weights, or of multiply-adds, a second:", heads, rows)


def script(*command: str | Path, bench: Bench) -> None:
    print("\n```text", flush=True)
    subprocess.run(command, env=os.environ | {"CONFORM": str(bench.conform)}, check=True)
    print("```")


def convert(bench: Bench) -> None:
    if bench.cortiq:
        script(
            HERE / "convert",
            bench.folder("llama-350m"),
            bench.cortiq,
            "f16",
            "q8_row",
            "q4_tiled",
            "q4tp",
            "vbit",
            bench=bench,
        )


def suite(bench: Bench) -> None:
    if bench.cortiq:
        script(HERE / "suite", bench.cortiq, bench=bench)


def start_up(bench: Bench) -> None:
    file = bench.cmf("tiny", "q8_row")
    commands = [["check"], ["show"], ["forward", "--tokens", "1,2,3"]]
    rows = [[words[0], number(seconds(bench.conform, *words, file, runs=100), 1e-3)] for words in commands]
    rows.append(
        [
            "check of 12 MB, with a 2 MB tokenizer",
            number(seconds(bench.conform, "check", bench.cmf("one-layer", "q1"), runs=20), 1e-3),
        ]
    )
    print_table("A whole process on a tiny file:", ["Command", "ms"], rows)


TABLES: dict[str, Callable[[Bench], None]] = {
    table.__name__: table
    for table in (accuracy, forward, exact, check, diff, dtypes, convert, suite, start_up)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, required=True, help="a Hugging Face folder of SmolLM2")
    parser.add_argument("--build", type=Path, default=Path("build"))
    parser.add_argument("--work", type=Path, default=Path("build/bench"), help="keeps the models: 40 GB")
    parser.add_argument("--cortiq", default="cortiq")
    parser.add_argument("--cortiq-adapter", default="conform-cortiq-adapter")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES)
    bench = Bench(parser.parse_args())
    limits = bench.limits
    print(
        f"{limits['threads']} threads, {limits['isa']}: reading {number(limits['read'], 1e9)} GB/s; "
        f"{number(limits['f32'] or None, 1e9)} billion multiply-adds a second in f32, "
        f"{number(limits['int16'] or None, 1e9)} in int16."
    )
    for name in bench.options.only:
        TABLES[name](bench)


if __name__ == "__main__":
    main()
