"""The tables of the forward pass and its kernels."""

import json
import statistics
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from harness import (
    HERE,
    Bench,
    CommandError,
    Rates,
    Table,
    against,
    number,
    output_of,
    rates_and_memory,
    unless_refused,
)

PROMPT, SHORT_PROMPT, NEW = 256, 8, 32
USUAL_TYPES = ("Q8_0", "Q4_0", "Q4_K_M")
COARSE_DTYPES = ("q2tp", "q1t", "q1")
NEW_DTYPES = ("Q2_K", "IQ4_XS", "TQ2_0", "q1g")
NEW_MIXERS = ("short-conv", "latent", "gemma4", "sinks")
CMF_DTYPES = "f32 f16 bf16 q8_row q8_2f q4_block q4_tiled q4tp q2tp vbit vbit_ro q1 q1s q1t q1g mxfp4".split()
TEXTS = [
    "Hi",
    "it in new",
    "import numpy as np",
    "def fib(n):\n    if n < 2:\n        return n\n    return fib(n - 1) + fib(n - 2)\n",
    "Once upon a time there was a little girl who lived in the woods. Every morning she walked to the river, "
    'counted 17 grey stones, and asked the heron: "Où est le pont ?" It never answered.',
]
REPETITION = "no no no no no no no no no no no no"


def time_cortiq(bench: Bench, file: Path, prompt: int, turn: int) -> Rates:
    """By default it leaves one core free, and with a worker for each it has a thread too many: each gets a turn."""
    if not bench.cortiq:
        return {}
    command = (bench.cortiq, "bench", file, "--ctx", prompt, "--tokens", NEW, "--core", "--json")
    report = json.loads(
        output_of(*command, settings={"CMF_THREADS": str(bench.limits["threads"])} if turn else {})
    )
    return {"prompt": report["prefill_tok_s"], "one_token": report["decode_tok_s_steady"]}


def time_llama_cpp(bench: Bench, file: Path, prompt: int) -> Rates:
    """One that is built for a lesser CPU may be twenty times slower, and a lead over it would say nothing."""
    if bench.limits["isa"] != "scalar" and bench.limits["isa"].upper() not in bench.llama_cpp["vectors"]:
        raise CommandError(f"llama.cpp is not built for {bench.limits['isa']}, so it is not timed")
    return rates_and_memory(bench.options.llama_python, HERE / "peers.py", "llama.cpp", file, prompt, NEW)


def best(runs: list[Rates], rate: str) -> float | None:
    return max((run[rate] for run in runs if run), default=None)


def forward_row(bench: Bench, shape: str, dtype: str, prompt: int, file: Path) -> list[str]:
    """We alternate with the peer, so that both meet the same states of the host."""
    ours, theirs = [], []
    for turn in range(2):
        ours.append(rates_and_memory(bench.measure, "forward", file, prompt, NEW))
        peer = (
            partial(time_cortiq, bench, file, prompt, turn)
            if file.suffix == ".cmf"
            else partial(time_llama_cpp, bench, bench.gguf(shape, dtype), prompt)
        )
        theirs.append(unless_refused(peer) or {})
    share = statistics.mean(run["of_bandwidth"] for run in ours)
    is_usual = shape == "llama-350m" and dtype in USUAL_TYPES
    row = [f"{shape} {dtype}" + (" as P64" if file.suffix == ".p64" else ""), f"{prompt:,}"]
    for rate in ("prompt", "one_token"):
        our_rate, their_rate = max(run[rate] for run in ours), best(theirs, rate)
        row += [f"**{number(our_rate)}**", against(our_rate, their_rate)]
        if is_usual:
            bench.note(f"{rate} {prompt}", our_rate, their_rate)
        elif dtype in COARSE_DTYPES:
            bench.note(f"coarse {rate}", our_rate, their_rate)
        elif shape in NEW_MIXERS or dtype in NEW_DTYPES:
            bench.note(f"new {file.suffix}", our_rate, their_rate)
    if is_usual and prompt == SHORT_PROMPT:
        bench.note("one_token share", share)
    # Experts are not all read, and a long context's keys and values are not in the file.
    return [*row, f"{share:.0%}" if shape != "moe" and prompt <= PROMPT else ""]


def forward_table(bench: Bench, peer: str, runs: list[tuple[str, str, int, Path]]) -> Table:
    heads = ["Model", "Tokens", "Prompt", peer, "One token", peer, "Of bandwidth"]
    return Table(heads, (forward_row(bench, *run) for run in runs))


def forward_gguf(bench: Bench) -> Table:
    runs = []
    if bench.llama_cpp:
        kinds = [(kind, prompt) for prompt in (SHORT_PROMPT, PROMPT) for kind in USUAL_TYPES]
        kinds += [("Q8_0", 1024), *((kind, 64) for kind in NEW_DTYPES if kind.isupper())]
        runs = [("llama-350m", kind, prompt, bench.gguf("llama-350m", kind)) for kind, prompt in kinds]
        runs.append((bench.real, "Q8_0", PROMPT, bench.p64(bench.real, "Q8_0")))
    return forward_table(bench, "llama.cpp", runs)


def forward_cmf(bench: Bench) -> Table:
    runs = [("llama-350m", "q8_row", PROMPT), (bench.real, "q4tp", PROMPT)]
    runs += [
        ("llama-350m", dtype, SHORT_PROMPT) for dtype in COARSE_DTYPES
    ]  # cortiq's prompts are slow in these
    runs += [("llama-350m", dtype, 64) for dtype in NEW_DTYPES if dtype.islower()]
    runs += [
        ("odd-widths", "q8_2f", 64),
        *((shape, "q8_row", 64) for shape in ("moe", "delta-net", *NEW_MIXERS)),
    ]
    return forward_table(bench, "cortiq", [(*run, bench.cmf(*run[:2])) for run in runs])


def transformers(bench: Bench) -> Table:
    files = [bench.cmf(bench.real, dtype) for dtype in ("f32", "q4tp")]

    def rows() -> Iterator[list[str]]:
        theirs = rates_and_memory(
            sys.executable, HERE / "peers.py", "transformers", bench.options.model, PROMPT, NEW
        )
        for file in files:
            ours = rates_and_memory(bench.measure, "forward", file, PROMPT, NEW)
            rates = [
                (number(ours[rate]), against(ours[rate], theirs[rate])) for rate in ("prompt", "one_token")
            ]
            yield [file.name, *rates[0], *rates[1], f"{ours['memory'] / theirs['memory']:.0%}"]

    return Table(["File", "Prompt", "transformers", "One token", "transformers", "Of its memory"], rows())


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


def accuracy(bench: Bench) -> Table:
    def row(dtype: str, file: Path) -> list[str]:
        worst, typical = zip(*(logit_errors(bench, file, prompt) for prompt in TEXTS), strict=True)
        repeating, _ = logit_errors(bench, file, REPETITION)
        return [dtype, f"{max(worst):.3%}", f"{statistics.mean(typical):.4%}", f"{repeating:.3%}"]

    dtypes = ("f16", "q8_row", "q4_tiled", "q4tp", "vbit", "q2tp", "q1t", "q1")
    files = {dtype: bench.cmf(bench.real, dtype) for dtype in dtypes}
    heads = ["dtype", "Worst logit", "Root mean square", "Worst logit, one word repeated"]
    return Table(heads, (row(*item) for item in files.items()))


def time_cortiq_core(bench: Bench, file: Path, tensor: str) -> float | None:
    if not bench.adapter:
        return None
    request = {"id": 1, "op": "time_dequantize", "format": "cmf", "file": str(file), "tensor": tensor}
    reply = json.loads(output_of(bench.adapter, text=json.dumps(request) + "\n"))
    return float(reply["elements"] / reply["seconds"]) if "seconds" in reply else None


def dtypes(bench: Bench) -> Table:
    tensor = "model.layers.0.mlp.gate_proj.weight"
    files = {name: bench.cmf("one-layer", name) for name in CMF_DTYPES}

    def rows() -> Iterator[list[str]]:
        theirs = json.loads(output_of(sys.executable, HERE / "peers.py", "gguf"))
        for ours in map(json.loads, output_of(bench.measure, "kernels").splitlines()):
            name = ours["dtype"]
            if name in files:
                ours |= json.loads(output_of(bench.measure, "decode", files[name], tensor))
                theirs[name] = time_cortiq_core(bench, files[name], tensor)
            yield [
                name,
                number(ours["decode"], 1e9),
                against(ours["decode"], theirs.get(name), 1e9),
                number(ours["one_token"], 1e9),
                f"{ours['of_bandwidth']:.0%}",
                number(ours["batch"], 1e9),
            ]

    return Table(
        ["dtype", "Decode", "cortiq-core or gguf", "One token", "Of bandwidth", "256 tokens"], rows()
    )
