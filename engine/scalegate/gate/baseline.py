"""Findings that a team knows of, and that don't fail `check`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import yaml

from scalegate import files
from scalegate.documents import read_documents
from scalegate.errors import Place, problem
from scalegate.gate.causes import Cause
from scalegate.gate.verdicts import Verdict
from scalegate_schemas.gate import BaselineFile, KnownFinding
from scalegate_schemas.report import Decision, Notice


class Baseline:
    def __init__(self, path: Path | None) -> None:
        self._path, self._known = path, defaultdict[str, list[KnownFinding]](list)
        self._renamed = defaultdict[str, set[str]](set)
        """By subject, the other reasons of the causes that were found."""
        for each in _read(path) if path else ():
            self._known[each.subject].append(each)

    def known(self, verdict: Verdict) -> list[bool]:
        """For each of its causes."""
        return [bool(cause.ids) and self._knows(verdict, cause) for cause in verdict.causes]

    def _knows(self, verdict: Verdict, cause: Cause) -> bool:
        known = [
            each for each in self._known.get(verdict.pods.subject, ()) if each.severity in (cause.severity, "error")
        ]
        # An entry with no `cause` was written for the first cause alone. It excuses what that hides, except a budget.
        reasons, first = {each.reason for each in known if not each.cause}, verdict.causes[0]
        if cause.eviction.rule and (renamed := reasons & cause.eviction.rule.other_reasons):
            self._renamed[verdict.pods.subject] |= renamed
            return True
        if cause.reason in reasons or (first.reason in reasons and (first.budgets or not cause.budgets)):
            return True
        return {each.cause for each in known}.issuperset(cause.ids)

    def outdated(self, decisions: Iterable[Decision]) -> Iterator[Notice]:
        """An entry for a subject that is not in this input may belong to another chart."""
        found: dict[str, set[str]] = defaultdict(set)
        for gate in decisions:
            found[gate.subject].update(each[key] for each in gate.details.get("causes", ()) for key in ("reason", "id"))
        for each in (each for name in found for each in self._known.get(name, ())):
            if (each.cause or each.reason) not in found[each.subject] | self._renamed[each.subject]:
                message = f"The baseline excuses {each.reason}, which is no longer found."
                fix = "Remove the entry, so that it can't come back unseen."
                yield Notice(
                    code="baseline-outdated", subject=each.subject, message=message, fix=fix, place=str(self._path)
                )


def _read(path: Path) -> list[KnownFinding]:
    hint = "Write one with `scalegate check --write-baseline`."
    if not path.exists():
        raise problem("there is no such baseline", Place(str(path)), hint)
    documents = read_documents(path)
    if [each.kind for each in documents] != ["Baseline"]:
        raise problem("not a baseline: expected one document of kind Baseline", Place(str(path)), hint)
    return documents[0].parse(BaselineFile).findings


def write_baseline(path: Path, decisions: Iterable[Decision]) -> int:
    """Returns how many entries it has."""
    found = {
        (each.subject, cause["reason"], "warning" if each.verdict == "warning" else "error", cause["id"])
        for each in decisions
        for cause in each.details.get("causes", ())
    }
    findings = [dict(zip(KnownFinding.model_fields, each, strict=True)) for each in sorted(found)]
    baseline = BaselineFile.model_validate({"apiVersion": "scalegate/v1", "kind": "Baseline", "findings": findings})
    with files.replacing(path) as file:
        if path.suffix == ".json":
            file.write(baseline.model_dump_json(by_alias=True, exclude_unset=True, indent=2) + "\n")
        else:
            yaml.safe_dump(baseline.model_dump(by_alias=True, exclude_unset=True), file, sort_keys=False)
    return len(found)
