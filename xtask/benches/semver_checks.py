"""Compares `api diff` with the findings that cargo-semver-checks expects on its own test crates.

Usage: python3 semver_checks.py OPSHEET CHECKOUT

A finding counts as met if `api diff` has a breaking or undecided change at its item, inside it or at what holds it.
"""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# The keys by which a finding names a member, the most particular first.
MEMBER_KEYS = (
    "method_name",
    "method",
    "associated_constant",
    "associated_type",
    "variant_name",
    "field_name",
)
# Those by which one without a path names what it is about.
OTHER_KEYS = ("feature_name", "export_name", "name")


@dataclass(frozen=True)
class Finding:
    lint: str
    crate: str
    path: str
    member: str


def main() -> None:
    opsheet = str(Path(sys.argv[1]).resolve())
    checkout = Path(sys.argv[2])
    findings = [
        finding for lint in sorted(checkout.glob("src/lints/*.ron")) for finding in expected(checkout, lint)
    ]
    crates = sorted(folder.parent.name for folder in checkout.glob("test_crates/*/old"))
    changes = {crate: breaking_changes(opsheet, checkout / "test_crates" / crate) for crate in crates}

    missed = [
        finding
        for finding in findings
        if not any(meets(change, finding) for change in changes[finding.crate])
    ]
    for lint, number in Counter(finding.lint for finding in missed).most_common():
        examples = [f"{finding.path} {finding.member}".strip() for finding in missed if finding.lint == lint]
        print(f"missed {number} of {lint}: {', '.join(examples[:3])}")

    denied = {finding.crate for finding in findings}
    only_here = [crate for crate in crates if changes[crate] and crate not in denied]
    print(f"denied here alone: {', '.join(only_here)}")
    print(
        f"{len(findings) - len(missed)} of {len(findings)} findings of {len({one.lint for one in findings})} lints"
    )
    print(f"{sum(bool(changes[crate]) for crate in denied)} of the {len(denied)} crates that it denies")
    print(f"{len(only_here)} of the {len(crates) - len(denied)} that it doesn't")


def expected(checkout: Path, lint: Path) -> list[Finding]:
    """The findings of a lint that denies a change short of a major release."""
    text = lint.read_text()
    if "required_update: Major" not in text or "lint_level: Deny" not in text:
        return []

    snapshot = (checkout / "test_outputs/query_execution" / f"{lint.stem}.snap").read_text()
    findings = []
    for crate, body in re.findall(r'"\./test_crates/(\w+)/": \[\n(.*?)\n  \],', snapshot, re.DOTALL):
        for entry in re.findall(r"^    \{\n(.*?)\n    \},", body, re.DOTALL | re.MULTILINE):
            values = dict(re.findall(r'"(\w+)": String\("(.*)"\)', entry))
            parts = re.search(r'"path": List\(\[(.*?)\]\)', entry, re.DOTALL)
            path = "::".join(re.findall(r'"(.*)"', parts[1])) if parts else ""
            member = next((values[key] for key in (MEMBER_KEYS if path else OTHER_KEYS) if key in values), "")
            if "export_name" in lint.stem:
                path, member = "", values.get("export_name", member)
            findings.append(Finding(lint.stem, crate, path, member))
    return findings


def breaking_changes(opsheet: str, crate: Path) -> list[dict[str, Any]]:
    command = [opsheet, "api", "diff", "old", "new", "--json"]
    done = subprocess.run(command, cwd=crate, capture_output=True, text=True, check=False)
    if done.returncode:
        print(f"{crate.name}: {done.stderr.splitlines()[0]}")
        return []
    found = json.loads(done.stdout)
    return [
        change for kind in ("added", "removed", "changed") for change in found[kind] if change["breaking"]
    ]


def meets(change: dict[str, Any], finding: Finding) -> bool:
    path: str = change["path"]
    if not finding.path:
        return f" {finding.member}>" in path or any(
            f"`{finding.member}`" in one for one in change.get("reasons", [])
        )
    whole = f"{finding.path}::{finding.member}" if finding.member else finding.path
    return path in (finding.path, whole) or path.startswith(f"{whole}::")


if __name__ == "__main__":
    main()
