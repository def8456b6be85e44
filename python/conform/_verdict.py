from __future__ import annotations

import os
from ctypes import byref, c_void_p
from typing import Any, Literal, NamedTuple

from ._library import ALONE, STRICT, Failure, Handle, StrPath, exception_for, json_from, lib, path_bytes


class Finding(NamedTuple):
    severity: Literal["error", "warning", "note"]
    clause: str  # `conform explain CLAUSE` describes it
    message: str
    section: str  # of the spec
    error_class: str | None
    tensor: str | None
    path: str  # the file, or the shard, that it is in
    offset: int | None

    def __str__(self) -> str:
        return f"{self.severity} {self.clause}: {f'{self.tensor}: ' if self.tensor else ''}{self.message}"


class Diagnosis(NamedTuple):
    """What probably happened to a file that failed, and what to do about it."""

    kind: str
    cause: str
    remedy: str


class Verdict:
    """True only if the file passed."""

    __module__ = "conform"

    def __init__(self, path: str, json: dict[str, Any]) -> None:
        self.path = path
        self.json = json  # the file's whole entry in `conform check --json`
        self.format: str = json["format"]
        self.result: Literal["pass", "fail", "none"] = json["verdict"]  # "none": cannot tell
        self.ok: bool = self.result == "pass"
        self.findings: list[Finding] = [  # the worst first, and at most ten for each clause
            Finding(*(found["class" if key == "error_class" else key] for key in Finding._fields))
            for found in json["findings"]
        ]
        self.diagnoses = [
            Diagnosis(*(found[key] for key in Diagnosis._fields)) for found in json["diagnoses"]
        ]
        self.unchecked: list[str] = json["unchecked"]  # what the verdict does not cover

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"<conform.Verdict {self.path!r}: {self.result}, findings: {len(self.findings)}>"


def check(
    path: StrPath, *, source: StrPath | None = None, strict: bool = False, alone: bool = False
) -> Verdict:
    """Does all that `conform check` does. A faulty file gives a verdict; one that cannot be read raises.

    source: the model that the file was converted from, which it must then match.
    strict: count warnings as errors.
    alone: check a shard without the rest of its set.
    """
    shown, report, failure = os.fsdecode(path), c_void_p(), Failure()
    flags = (STRICT if strict else 0) | (ALONE if alone else 0)
    status = lib.conform_check_against(
        path_bytes(path), path_bytes(source), flags, byref(report), byref(failure)
    )
    if not report:
        raise exception_for(status, failure)
    return Verdict(shown, json_from(lib.conform_report_json, Handle(report, lib.conform_report_free)))
