"""What the benchmark's tables share: its programs, the files that it makes once, and ways to time a command."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

HERE = Path(__file__).parent
Word = str | int | Path
Rates = dict[str, Any]
Result = TypeVar("Result")


class CommandError(Exception):
    pass


def output_of(*command: Word, settings: dict[str, str] | None = None, text: str = "") -> str:
    words = [str(word) for word in command]
    result = subprocess.run(
        words,
        input=text,
        capture_output=True,
        text=True,
        env=os.environ | {"CMF_GPU": "0"} | (settings or {}),
    )
    if result.returncode != 0:
        raise CommandError(f"{' '.join(words)} failed:\n{result.stdout}{result.stderr}")
    return result.stdout


def unless_refused(timer: Callable[[], Result]) -> Result | None:
    """A peer that cannot do some work is left out of that row, and says why."""
    try:
        return timer()
    except CommandError as error:
        print(error, file=sys.stderr)
        return None


def evict(path: Path) -> None:
    """Drops a file from the page cache."""
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def seconds(*command: Word, runs: int = 1, before: Callable[[], None] = lambda: None) -> float:
    """The least wall time of a whole process."""
    times = []
    for _ in range(runs):
        before()
        start = time.perf_counter()
        output_of(*command)
        times.append(time.perf_counter() - start)
    return min(times)


def rates_and_memory(*command: Word) -> Rates:
    """The JSON that a command prints, and its peak resident size, mapped files included."""
    *printed, kibibytes = output_of(
        "sh", "-c", 'exec time -o /dev/stdout -a -f %M "$@"', "sh", *command
    ).splitlines()
    rates: Rates = json.loads(printed[-1])
    return rates | {"memory": int(kibibytes) * 1024}


def number(value: float | None, unit: float = 1) -> str:
    if value is None:
        return ""
    return f"{value / unit:,.0f}" if value / unit >= 100 else f"{value / unit:#.3g}".rstrip(".")


def against(ours: float, theirs: float | None, unit: float = 1) -> str:
    """A peer's rate, and how many times as fast we are."""
    return number(theirs, unit) + (f" ({ours / theirs:.1f}x)" if theirs else "")


@dataclass
class Table:
    """Making one makes its files. Nothing is timed until its rows are read."""

    heads: list[str]
    rows: Iterable[list[str]]

    def lines(self) -> Iterator[str]:
        yield f"| {' | '.join(self.heads)} |"
        yield f"|{'---|' * len(self.heads)}"
        for row in self.rows:
            yield f"| {' | '.join(row)} |"


@dataclass
class Bench:
    options: argparse.Namespace

    def __post_init__(self) -> None:
        self.conform: Path = self.options.build / "conform"
        self.measure: Path = self.options.build / "measure"
        self.work: Path = self.options.work
        self.cortiq = shutil.which(self.options.cortiq)
        self.adapter = shutil.which(self.options.cortiq_adapter)
        features = unless_refused(
            partial(output_of, self.options.llama_python, HERE / "peers.py", "features")
        )
        self.llama_cpp: dict[str, str] = json.loads(features or "{}")
        self.real: str = self.options.model.name
        self.ratios: defaultdict[str, list[float]] = defaultdict(
            list
        )  # by the target that they count towards
        self.work.mkdir(parents=True, exist_ok=True)
        self.limits: Rates = json.loads(output_of(self.measure, "limits"))

    def note(self, target: str, ours: float, theirs: float | None = 1) -> None:
        if theirs:
            self.ratios[target].append(ours / theirs)

    def bandwidth(self, file: Path) -> float:
        return float(json.loads(output_of(self.measure, "read", file))["read"])

    def made(self, name: str, *command: Word) -> Path:
        """A file of the work folder. The first time, the command makes it: its path is the last argument."""
        path = self.work / name
        if not path.exists():
            unfinished = path.with_name(f"unfinished-{name}")
            output_of(*command, unfinished)
            unfinished.rename(path)
        return path

    def folder(self, shape: str) -> Path:
        real: Path = self.options.model
        return (
            real if shape == real.name else self.made(shape, sys.executable, HERE / "models.py", shape, real)
        )

    def cmf(self, shape: str, dtype: str) -> Path:
        return self.made(
            f"{shape}.{dtype}.cmf", self.conform, "convert", self.folder(shape), "--dtype", dtype, "-o"
        )

    def gguf(self, shape: str, kind: str) -> Path:
        f16 = self.made(f"{shape}.F16.gguf", sys.executable, HERE / "models.py", "gguf", self.folder(shape))
        if kind == "F16":
            return f16
        return self.made(
            f"{shape}.{kind}.gguf", self.options.llama_python, HERE / "peers.py", "quantise", f16, kind
        )

    def p64(self, shape: str, kind: str) -> Path:
        return self.made(f"{shape}.{kind}.p64", self.conform, "convert", self.gguf(shape, kind), "-o")
