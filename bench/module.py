"""Times the installed Python module beside the command that does the same. Usage: module.py MODEL...

Each figure is the median of five, in milliseconds, with the file in the page cache.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import conform

TEXT = "The capital of France is Paris, and the reader reads the tensors. " * 1500
PROMPT = [index % 20 for index in range(64)]


def milliseconds(work: Callable[[], object]) -> str:
    times = []
    for _ in range(5):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return f"{1000 * statistics.median(times):.1f}"


def command(*words: str) -> str:
    return milliseconds(lambda: subprocess.run(["conform", *words], stdout=subprocess.DEVNULL, check=True))


def measure(path: str) -> None:
    model = conform.open(path)
    ids = ",".join(map(str, PROMPT))
    rows = [
        ("check", milliseconds(lambda: conform.check(path)), command("check", path)),
        ("open", milliseconds(lambda: conform.open(path)), ""),
        ("every tensor", milliseconds(lambda: sum(values.size for values in model.tensors.values())), ""),
        ("tokenize 100 kB", milliseconds(lambda: model.tokenize(TEXT)), command("tokenize", path, TEXT)),
        (
            "forward, 64 tokens",
            milliseconds(lambda: model.forward(PROMPT)),
            command("forward", path, "--no-verify", "--tokens", ids, "-o", "/dev/null"),
        ),
    ]
    print(
        f"| {path} | Module | Command |\n|---|--:|--:|", *(f"| {' | '.join(row)} |" for row in rows), sep="\n"
    )


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        measure(argument)
