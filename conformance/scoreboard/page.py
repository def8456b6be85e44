"""Usage: page.py PAGE FORMAT FAILURES.md REPORT.json...

Writes one format's section of the scoreboard from its runs, and keeps the other sections of PAGE.
FAILURES.md is `conform report --markdown` of the same runs, which has grouped their failures by cause.
"""

import json
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
TITLES = {"gguf": "GGUF", "cmf": "CMF", "p64": "P64"}
# Each column's operations. Any other writes a file.
COLUMNS = {
    "Container": "",
    "Optional files": "open verify open_set verify_signature",
    "List": "list",
    "Decode": "dequantize",
    "Run": "forward generate mtp route blend",
    "Text": "tokenize chat",
    "Write": "",
}
FAILURES = ("fail", "crash", "timeout")

Report = dict[str, Any]


def title_of(report: Report) -> str:
    implementation = report["implementation"]
    return f"{implementation['name']} {implementation['version'] or ''}".strip()


def column_of(case: dict[str, str]) -> str:
    if case["profile"].endswith(".container"):
        return "Container"
    return next((name for name, ops in COLUMNS.items() if case["op"] in ops.split()), "Write")


def tally(report: Report) -> dict[str, Counter[str]]:
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    for case in report["cases"]:
        if case["outcome"] in ("pass", *FAILURES):
            outcomes[column_of(case)][case["outcome"]] += 1
    return outcomes


def cell(outcomes: Counter[str]) -> str:
    passed, total = outcomes["pass"], outcomes.total()
    return "" if total == 0 else f"{total}" if passed == total else f"**{passed} of {total}**"


def breakdowns(report: Report) -> int:
    return int(report["summary"]["crash"] + report["summary"]["timeout"])


def table(reports: list[Report]) -> list[str]:
    tallies = [tally(report) for report in reports]
    used = [name for name in COLUMNS if any(name in outcomes for outcomes in tallies)]
    rows = [
        ["Implementation", "Verdict", *used, "Crashes and hangs"],
        ["---"] * 2 + ["---:"] * (len(used) + 1),
    ]
    for report, outcomes in zip(reports, tallies, strict=True):
        rows.append(
            [title_of(report), report["verdict"], *(cell(outcomes[c]) for c in used), str(breakdowns(report))]
        )
    return ["| " + " | ".join(row) + " |" for row in rows]


def headline(reports: list[Report]) -> str:
    """The runs of one implementation have names that start with the same word."""

    def count(chosen: Iterable[Report]) -> int:
        return len({title_of(report).split()[0] for report in chosen} - {"example"})

    failed = count(r for r in reports if r["verdict"] == "failed")
    broke = count(r for r in reports if breakdowns(r))
    return (
        f"{reports[0]['summary']['total']:,} cases. Implementations by other people: {count(reports)} tried"
        + (f", {failed} failed, {broke} with a crash or a hang." if count(reports) else ".")
    )


def deviations(markdown: str) -> list[str]:
    findings = defaultdict(list)
    for line in (HERE / "confirmed.txt").read_text().splitlines():
        clause, _, finding = line.partition(" ")
        findings[clause].append(finding.strip())
    failures = re.findall(r"^\| `(.*?)`.*? \| `(.*?)`", markdown.partition("## Failures")[2], re.MULTILINE)
    if unread := [clause for clause, _ in failures if clause not in findings]:
        sys.exit(f"Read these failures against the spec, and add them to confirmed.txt: {' '.join(unread)}")
    return [f"| `{clause}` | {'<br>'.join(findings[clause])} | `{case}` |" for clause, case in failures]


def section(reports: list[Report], markdown: str) -> str:
    lines = [headline(reports), "", *table(reports)]
    if rows := deviations(markdown):
        lines += ["", "| Clause that is failed | What happens | Smallest case |", "|---|---|---|", *rows]
    return "\n".join(lines)


def main(page: Path, format_name: str, failures: Path, reports: list[Path]) -> None:
    sections = dict(re.findall(r"^## (.*)\n\n((?:(?!## ).*\n)*)", page.read_text(), re.MULTILINE))
    sections[TITLES[format_name]] = section(
        [json.loads(r.read_text()) for r in reports], failures.read_text()
    )
    results = "".join(
        f"## {title}\n\n{sections[title].strip()}\n\n" for title in TITLES.values() if title in sections
    )
    page.write_text((HERE / "template.md").read_text().replace("{results}\n\n", results))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]), [Path(name) for name in sys.argv[4:]])
