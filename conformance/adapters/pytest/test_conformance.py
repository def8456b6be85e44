"""After `conform export cases`: CASES=cases READER="./my-reader" pytest test_conformance.py"""

import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest

ROOT = Path(os.environ["CASES"])
MANIFEST = json.loads((ROOT / "manifest.json").read_bytes())
CASES = [case for case in MANIFEST["cases"] if case["profile"] == "p64.container"]
ALLOWED = {"accept": {0}, "reject": {1}, "either": {0, 1}}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_container(case: dict[str, str]) -> None:
    ended = subprocess.run([*shlex.split(os.environ["READER"]), ROOT / case["file"]], timeout=60)
    assert ended.returncode in ALLOWED[case["expect"]], f"{case['clauses']}: {case['description']}"
