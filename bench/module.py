"""Times the Python module at the work of library.c, and prints JSON as that does. Usage: module.py MODEL"""

import json
import sys
import timeit
from collections.abc import Callable

import conform

TEXT = "The capital of France is Paris, and the reader reads the tensors. " * 1500
PROMPT = [index % 20 for index in range(64)]


def measure(path: str) -> dict[str, float]:
    model = conform.open(path)
    works: dict[str, Callable[[], object]] = {
        "Check": lambda: conform.check(path),
        "Open and verify": lambda: conform.open(path),
        "Decode every tensor": lambda: sum(values.size for values in model.tensors.values()),
        "Tokenize 100 kB": lambda: model.tokenize(TEXT),
        "Logits of 64 tokens": lambda: model.forward(PROMPT),
    }
    return {name: min(timeit.repeat(work, number=1, repeat=10)) for name, work in works.items()}


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1])))
