"""Exceptions that a team has declared. One changes no verdict: the autoscaler knows nothing of it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from fnmatch import fnmatchcase
from functools import cache

from scalegate.decisions.run import Run
from scalegate.documents import Map, place
from scalegate.errors import InputError, Problem, did_you_mean, problem
from scalegate.rules.library import Library
from scalegate_schemas.exceptions import ExceptionsFile, ExceptionSpec, last_moment
from scalegate_schemas.objects.kinds import SHORT_NAMES
from scalegate_schemas.report import Decision, Notice

# These say whether pods have room, which nobody can waive.
_NEVER_EXCEPTED = frozenset({"nomination", "pending", "capacity", "scale-up"})


@dataclass(frozen=True, slots=True)
class Waiver:
    spec: ExceptionSpec
    namespace: str
    kind: str
    """In lower case; empty for any."""
    name: str
    until: datetime | None
    source: str
    renamed: frozenset[str]
    """The sources of the rules that `only` names by another of their reasons."""

    def covers(self, decision: Decision) -> bool:
        """The namespace is known to match."""
        named = decision.rule in self.spec.only or decision.reason in self.spec.only or decision.source in self.renamed
        if self.spec.only and not named:
            return False
        subjects = (each.split("/") for each in (decision.subject, decision.details.get("workload") or ""))
        return any(self._is_of_kind(parts[0].lower()) and fnmatchcase(parts[-1], self.name) for parts in subjects)

    def _is_of_kind(self, kind: str) -> bool:
        return bool(kind) and self.kind in ("", kind, f"{kind}s")


def read_exceptions(library: Library) -> list[Waiver]:
    rules = library.rules_and_notes
    causes = {cause for rule in rules for cause in (rule.id, rule.reason, *rule.other_reasons) if cause}
    waivers: list[Waiver] = []
    problems: list[Problem] = []
    for document in library.of_kind("Exceptions"):
        for spec, typed in zip(document.parse(ExceptionsFile).exceptions, document.data["exceptions"], strict=True):
            with document.collecting(problems, at=typed.place):
                renamed = frozenset(rule.source for rule in rules if rule.other_reasons.intersection(spec.only))
                waivers.append(_waiver(spec, typed, causes, renamed))
    if problems:
        raise InputError(*problems)
    return waivers


def _waiver(spec: ExceptionSpec, typed: Map, causes: Collection[str], renamed: frozenset[str]) -> Waiver:
    for cause in typed.get("only", ()):
        if cause not in causes:
            raise problem(f"no rule has the reason or id {cause}", place(cause), did_you_mean(cause, causes))
    *qualifiers, name = (spec.workload or "*").split("/")
    if len(qualifiers) > 2 or not all((*qualifiers, name)):
        raise problem("workload is Kind/name, Kind/namespace/name or a name", place(typed["workload"]))
    namespaces = {*qualifiers[1:], *filter(None, [spec.namespace])}
    if len(namespaces) != 1:
        hint = 'Give one, as `namespace` or in the workload. "*" stands for all.'
        raise problem(f"the exception names {'two namespaces' if namespaces else 'no namespace'}", hint=hint)
    kind = qualifiers[0].partition(".")[0].lower() if qualifiers else ""
    until = last_moment(spec.expires) if spec.expires else None
    return Waiver(spec, namespaces.pop(), SHORT_NAMES.get(kind, kind), name, until, typed.place.file_and_line, renamed)


def mark_exceptions(run: Run) -> None:
    """Sets `details["exception"]` on each recorded decision that an exception in force covers.

    An expired one gives a warning, whose subject is the first that it would have covered. A second call adds none.
    """
    if not (waivers := run.library.once(read_exceptions)):
        return
    expired: dict[str, str | None] = {each.source: None for each in waivers if each.until and each.until < run.now}
    within = cache(lambda namespace: [each for each in waivers if fnmatchcase(namespace, each.namespace)])
    for decision in run.decisions:
        parts = decision.subject.split("/")
        if len(parts) < 3 or decision.policy in _NEVER_EXCEPTED:
            continue
        for waiver in (each for each in within(parts[1]) if each.covers(decision)):
            if waiver.source not in expired:
                spec = waiver.spec
                decision.details["exception"] = {
                    "reason": spec.reason,
                    "expires": spec.expires,
                    "source": waiver.source,
                }
                break
            expired[waiver.source] = expired[waiver.source] or decision.details.get("workload") or decision.subject
    told = {notice.place for notice in run.warnings if notice.code == "exception-expired"}
    run.warnings += (_expiry(each, expired[each.source]) for each in waivers if each.source in expired.keys() - told)


def _expiry(waiver: Waiver, subject: str | None) -> Notice:
    scope = f"{waiver.spec.workload} in {waiver.namespace}" if waiver.spec.workload else f"namespace {waiver.namespace}"
    return Notice(
        code="exception-expired",
        subject=subject,
        message=f"The exception for {scope} expired on {waiver.spec.expires}. Its reason was: {waiver.spec.reason}",
        fix="Remove it, or give it a later `expires`.",
        place=waiver.source,
    )
