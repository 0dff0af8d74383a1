"""The nodes that go once the cluster has settled, and the fixes that would free more."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from scalegate.decisions.cluster_notes import note_cluster
from scalegate.decisions.pending import pending_pods
from scalegate.decisions.pipeline import run_policies, run_prerequisites
from scalegate.decisions.report import common_fields
from scalegate.decisions.run import UNKNOWABLE, Run
from scalegate.decisions.scale_down import expendable_pods, is_expendable
from scalegate.fixes.judging import Judges, blocking_pods, exceptions_for
from scalegate.fixes.ranking import Fixes
from scalegate.fixes.removal import Commitments, remaining_nodes, settle
from scalegate.fixes.savings import Appraiser
from scalegate.simulation.preemption import Preemption
from scalegate.simulation.refusals import RefusalExplainer, in_words
from scalegate.sources.prices import Prices
from scalegate.verbs.plan.teams import Teams
from scalegate.verbs.plan.what_if import WhatIf
from scalegate_schemas.answers.plan import Fix, Plan, PlanBefore, PodPlacement, Removal
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.report import Notice

_MOST_REPLANNED = 10_000
"""Pods and nodes, over all the plans that are made again from the start."""


class PlanRequest(NamedTuple):
    run: Run
    """With the what-if's objects. It has judged nothing yet."""
    what_if: WhatIf
    prices: Prices | None = None
    by: str | None = None
    before: Run | None = None
    """Without the what-if."""


def plan_for(request: PlanRequest, before_removals: Callable[[Run], None] | None = None) -> Plan:
    """`before_removals` sees the run once the pending pods are placed."""
    run, what_if = request.run, request.what_if
    commitments, placements, warnings = _prepare(run, what_if)
    if any(each.to is None for each in placements):
        run_policies(run, ["scale-up"])
    if before_removals:
        before_removals(run)
    judges, appraiser = Judges(run), Appraiser(run, request.prices)
    with_new_pods = set(commitments.staying)
    settled = settle(judges, run, remaining_nodes(run), commitments)
    for_all = {each.code for each in warnings if not each.subject}
    warnings += (each for each in settled.warnings if each.code not in for_all)
    _show_final_nodes(placements, settled.removals)
    for stay in settled.stays.values():
        if not (blocking := blocking_pods(run, stay.node)):
            continue
        stay.exceptions = exceptions_for(run, [stay.node])
        warnings += (each for pod in blocking for each in run.evictions[pod.subject].warnings)
        if stay.node not in with_new_pods:
            commitments.staying.discard(stay.node)  # It took pods as it stays anyway, and a fix may move them on.
    candidates = [node for node in remaining_nodes(run) if node.name not in commitments.staying]
    teams = Teams(judges, request.by) if request.by else None
    confirm = _Replanner(run, what_if, appraiser, {removal.node for removal in settled.removals})
    fixes, untried = Fixes(judges, appraiser, commitments, confirm).ranked(
        candidates, teams.of_changes if teams else None
    )
    by_team: dict[str, Any] = teams.shares(appraiser, commitments, candidates, fixes) if teams else {}
    return Plan(
        supposing=what_if.summary,
        landings=placements,
        scale_up=run.scale_up,
        removals=settled.removals,
        frees=appraiser.saved_by(settled.removals),
        first_wave=appraiser.saved_by([removal for removal in settled.removals if removal.wave == 1]),
        next=settled.next,
        before=request.before and _before(request.before, request.prices),
        stays=[settled.stays[name] for name in sorted(settled.stays)],
        fixes=fixes,
        untried_fixes=untried,
        **by_team,
        **common_fields(run, [*warnings, *appraiser.warnings()]),
    )


class _Replanner:
    """Nodes compete for room, so a plan that has the fix from the start may remove others than a trial after it."""

    def __init__(self, run: Run, what_if: WhatIf, appraiser: Appraiser, removed: set[str]) -> None:
        self._run, self._what_if, self._appraiser, self._removed = run, what_if, appraiser, removed
        self._plans_left = _MOST_REPLANNED // (len(run.cluster.all(Pod)) + len(run.cluster.all(Node)) + 1)

    def __call__(self, fix: Fix) -> Fix | None:
        if not self._plans_left:
            return fix
        self._plans_left -= 1
        run, what_if = self._run, self._what_if.again()
        patches = [patch for change in fix.changes for patch in change.patches]
        after = _removals(Run(*what_if.patch(run.cluster, run.library, patches), run.now), what_if)
        gone, named = {each.node for each in after}, {each.node for each in fix.removals}
        if named <= gone and len(gone) >= len(self._removed) + len(named):
            return fix
        more = [each for each in after if each.node not in self._removed]
        is_needed = len(fix.changes) == 1 and self._removed < gone
        return copied(fix, removals=more, frees=self._appraiser.saved_by(more)) if is_needed else None


def _before(run: Run, prices: Prices | None) -> PlanBefore:
    removals = _removals(run, WhatIf())
    return PlanBefore(frees=Appraiser(run, prices).saved_by(removals), nodes=sorted(each.node for each in removals))


def _removals(run: Run, what_if: WhatIf) -> list[Removal]:
    commitments = _prepare(run, what_if)[0]
    return settle(Judges(run), run, remaining_nodes(run), commitments).removals


def _prepare(run: Run, what_if: WhatIf) -> tuple[Commitments, list[PodPlacement], list[Notice]]:
    run_prerequisites(run, "pending")
    what_if.change_snapshot(run)
    note_cluster(run)
    run_policies(run, ["pending"])
    commitments = Commitments()
    placements = list(_placements(run, what_if, commitments))
    run_prerequisites(run, "scale-down")
    # What the eviction policy says of a single pod matters here only if that pod keeps a node.
    of_pods = {id(each) for eviction in run.evictions.values() for each in eviction.warnings}
    warnings = [*(each for each in run.warnings if id(each) not in of_pods), *what_if.warnings]
    if expendable := len(expendable_pods(run)):
        message = f"Expendable pods are left out, so moved pods may preempt them: {expendable:,}."
        warnings.append(Notice(code="expendable-pods", message=message))
    return commitments, placements, warnings


def _placements(run: Run, what_if: WhatIf, commitments: Commitments) -> Iterator[PodPlacement]:
    origins: dict[str, Any] = {pod.subject: "applied" for pod in what_if.applied}
    origins |= {pod.subject: "displaced" for pod in run.displaced}
    explainer, refusals = cache(lambda: RefusalExplainer(run, run.ready_nodes())), dict[object, str]()
    preemption = Preemption(run)
    for pod in pending_pods(run):
        origin, placed = origins.get(pod.subject, "pending"), run.placed.get(pod.subject)
        found = PodPlacement(pod=pod.subject, workload=run.cluster.workload_of(pod), origin=origin, to=None)
        budgets = [budget.subject for budget in run.cluster.budgets_of(pod)]
        if placed:
            found.to, found.devices, found.starting = placed.node, placed.devices, placed.node in run.starting
            if origin != "applied" and not is_expendable(pod, run):
                commitments.staying.add(placed.node)
            commitments.spent.update(budgets if origin == "displaced" else ())
        else:
            commitments.lost.update(budgets if origin != "pending" else ())
            judgement = run.judged["pending"][pod.subject]
            # Where the rules expect room, the pods before this one have taken it.
            if judgement.verdict in ("fits", "upcoming") or judgement.rule is run.library.policies["pending"].rules[-1]:
                with suppress(*UNKNOWABLE):
                    if (likeness := run.scheduler.likeness(pod)) not in refusals:
                        refusals[likeness] = in_words(explainer().refusals(pod))
                        if origin != "pending" and preemption.victims(pod, run.ready_nodes()):
                            refusals[likeness] += ". It can preempt pods of lower priority, which then need the room"
                    found.why_not = refusals[likeness]
            found.why_not = found.why_not or judgement.decision.message.rstrip(".")
        yield found


def _show_final_nodes(placements: list[PodPlacement], removals: list[Removal]) -> None:
    """A pod that doesn't exist yet keeps no node. If its first one goes, it is shown on the one where it ends up."""
    by_pod = {each.pod: each for each in placements if each.origin == "applied"}
    for removal in removals if by_pod else ():
        for move in removal.moves:
            if placement := by_pod.get(move.pod):
                placement.to, placement.devices, placement.starting = move.to, move.devices, False
        removal.moves = [move for move in removal.moves if move.pod not in by_pod]
