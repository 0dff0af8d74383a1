"""The gate: the eviction policy on the pods that workloads would create, then the gate policy on its decisions."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from scalegate.decisions.eviction import blocks_node
from scalegate.decisions.exceptions import mark_exceptions
from scalegate.decisions.run import UNKNOWABLE, Run, Watcher
from scalegate.gate.autoscalers import autoscalers_for
from scalegate.gate.causes import distinct
from scalegate.gate.facts import PodSetFacts, budgets_and_namespaces
from scalegate.gate.verdicts import CauseFinder, Verdict
from scalegate.rules.catalog import Fact
from scalegate.rules.conditions import facts_in
from scalegate.rules.library import Library
from scalegate.simulation.workloads import PodSet, Workloads, owner_of
from scalegate.snapshot.cluster import Gap
from scalegate_schemas.facts.gate import ChangeFacts
from scalegate_schemas.facts.vocabularies import GATE
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Workload
from scalegate_schemas.report import Notice

Impact = Callable[[Sequence[tuple[PodSet, bool]]], Mapping[str, ChangeFacts]]
"""Given pod sets and whether each blocks its nodes, says what each does to a cluster."""


class GateResult(NamedTuple):
    verdicts: list[Verdict]
    warnings: list[Notice]
    """Beyond those of the verdicts."""
    errors: list[Notice]
    """`cel` conditions that failed."""


def subjects_among(workloads: Workloads, names: Iterable[str], owned: bool = False) -> list[PodSet]:
    """The gate judges each workload and bare pod that runs pods and, unless `owned` is set, has no owner."""
    items = (workloads.objects.get(name) for name in sorted(names))
    chosen = (each for each in items if isinstance(each, Workload | Pod) and (owned or not owner_of(each)))
    found = map(workloads.pod_set, chosen)
    return [each for each in found if each.replicas]


class Gate:
    """Make one per library and reuse it: it keeps no state between calls. Raises `InputError` for a bad declaration."""

    def __init__(self, library: Library) -> None:
        self.library, self.kinds = library, Workloads(library).kinds  # which checks the Injectors too
        self.autoscalers, self._no_impact = autoscalers_for(library), ChangeFacts()

    def judge(
        self,
        workloads: Workloads,
        pod_sets: Sequence[PodSet],
        now: datetime,
        *,
        gaps: Iterable[Gap] = (),
        use_status: bool = False,
        impact: Impact | None = None,
        watcher: Watcher | None = None,
    ) -> GateResult:
        """Budgets are counted as if every replica were healthy, unless `use_status` is set and they have one."""
        run, derivers = self._start_run(workloads, pod_sets, now, gaps, use_status)
        finders = [[CauseFinder(run, derivers, pods, each) for each in self.autoscalers.values()] for pods in pod_sets]
        blocking = [(own[0].pods, any(blocks_node(each.eviction) for each in own)) for own in finders]
        changes = impact(blocking) if impact else {}
        for finder in chain.from_iterable(finders):
            finder.find_causes(changes.get(finder.pods.subject, self._no_impact))
        mark_exceptions(run)
        verdicts = [
            _worst(dict(zip(self.autoscalers, (each.verdict() for each in own), strict=True))) for own in finders
        ]
        if watcher:
            for each in verdicts:
                watcher(self.library.policies[GATE.name], each.causes[0].gate.decision, each.causes[0].facts)
        return GateResult(verdicts, run.warnings, run.errors)

    def possibly_failing(self, workloads: Workloads, pod_sets: Sequence[PodSet], now: datetime) -> list[PodSet]:
        """Leaves out many that would pass. Of those that no rule can tell apart, only one is judged for that."""
        if self.library.reads_raw_objects:
            return list(pod_sets)
        run, derivers = self._start_run(workloads, pod_sets, now, (), use_status=False)
        alike: dict[object, list[PodSet]] = defaultdict(list)
        for pods in pod_sets:
            facts = run.facts_of(pods, derivers.for_gate)
            try:
                alike[repr([not pods.template_from, *[fact.read(facts) for fact in self._tested]])].append(pods)
            except UNKNOWABLE:
                alike[pods.subject].append(pods)
        samples = self.judge(workloads, [group[0] for group in alike.values()], now).verdicts
        groups = zip(samples, alike.values(), strict=True)
        # An exception covers a workload by its name.
        return [
            pods for one, group in groups if one.ids or "exception" in one.eviction.decision.details for pods in group
        ]

    @cached_property
    def _tested(self) -> list[Fact]:
        """The facts of a workload itself on which its verdict depends."""
        names = [*(each.name for each in self.autoscalers.values()), GATE.name]
        policies = (self.library.policies[name] for name in names)
        facts = {fact for each in policies for rule in (*each.rules, *each.notes) for fact in facts_in(rule.when)}
        return [fact for fact in facts if fact.group not in ("params", "decision", "eviction", "change")]

    def _start_run(
        self, workloads: Workloads, pod_sets: Sequence[PodSet], now: datetime, gaps: Iterable[Gap], use_status: bool
    ) -> tuple[Run, PodSetFacts]:
        selecting = {each.subject: workloads.budgets_of(each.pod) for each in pod_sets}
        run = Run(
            budgets_and_namespaces(workloads, pod_sets, chain.from_iterable(selecting.values()), gaps),
            self.library,
            now,
        )
        return run, PodSetFacts(run, workloads, selecting, use_status)


def _worst(by_autoscaler: Mapping[str, Verdict]) -> Verdict:
    """Of one workload under each autoscaler. It has the errors of all."""
    verdicts = list(by_autoscaler.values())
    if len(verdicts) == 1:
        return verdicts[0]
    for cause in (cause for each in verdicts for cause in each.causes if cause.ids):
        concerned = [name for name, each in by_autoscaler.items() if (cause.ids[0], cause.severity) in each.ids]
        if len(concerned) == 1:
            cause.gate.decision.message += f" This concerns only {concerned[0]}."
    first = min(verdicts, key=lambda each: ("error", "warning", "pass").index(each.causes[0].severity))
    errors = distinct(cause for each in verdicts for cause in each.causes if cause.severity == "error")
    warnings = {(notice.code, notice.message): notice for each in verdicts for notice in each.warnings}
    return Verdict(first.pods, first.eviction, errors or first.causes, list(warnings.values()))
