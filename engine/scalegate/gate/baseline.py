"""Findings that a team knows of, and that don't fail `check`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import yaml

from scalegate import files
from scalegate.documents import read_documents
from scalegate.errors import Place, problem
from scalegate_schemas.gate import BaselineFile, KnownFinding
from scalegate_schemas.report import Decision, Notice


def read_baseline(path: Path) -> list[KnownFinding]:
    hint = "Write one with `scalegate check --write-baseline`."
    if not path.exists():
        raise problem("there is no such baseline", Place(str(path)), hint)
    documents = read_documents(path)
    if [each.kind for each in documents] != ["Baseline"]:
        raise problem("not a baseline: expected one document of kind Baseline", Place(str(path)), hint)
    return documents[0].parse(BaselineFile).findings


def write_baseline(path: Path, decisions: Iterable[Decision]) -> int:
    """Returns how many findings it holds."""
    found = sorted({_identity(each) for each in decisions if each.policy == "gate" and each.verdict != "pass"})
    findings = [dict(zip(KnownFinding.model_fields, each, strict=True)) for each in found]
    baseline = BaselineFile.model_validate({"apiVersion": "scalegate/v1", "kind": "Baseline", "findings": findings})
    with files.replacing(path) as file:
        if path.suffix == ".json":
            file.write(baseline.model_dump_json(by_alias=True, exclude_unset=True, indent=2) + "\n")
        else:
            yaml.safe_dump(baseline.model_dump(by_alias=True, exclude_unset=True), file, sort_keys=False)
    return len(found)


def apply_baseline(known: Sequence[KnownFinding], decisions: Sequence[Decision], file: str) -> Iterator[Notice]:
    """Sets `details["baseline"]` on the gate's known findings, and names the entries that have been mended."""
    excused = {(each.subject, each.reason, severity) for each in known for severity in (each.severity, "warning")}
    found = set()
    for decision in decisions:
        if decision.verdict != "pass":
            found.add(_identity(decision)[:2])
            if _identity(decision) in excused:
                decision.details["baseline"] = True
    # An entry for a subject that is not in this input may belong to another chart.
    judged = {decision.subject for decision in decisions}
    for each in known:
        if each.subject in judged and (each.subject, each.reason) not in found:
            message = f"The baseline excuses {each.reason}, which is no longer found."
            fix = "Remove the entry, so that it can't come back unseen."
            yield Notice(code="baseline-outdated", subject=each.subject, message=message, fix=fix, place=file)


def _identity(decision: Decision) -> tuple[str, str, str]:
    return decision.subject, decision.reason or decision.rule, "warning" if decision.verdict == "warning" else "error"
