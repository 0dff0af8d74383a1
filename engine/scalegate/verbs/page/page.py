"""The nodes of the HTML page, each with what `explain` says of it."""

from collections import defaultdict
from collections.abc import Iterator

from scalegate import limits
from scalegate.decisions.pipeline import run_policies
from scalegate.decisions.report import report_of
from scalegate.decisions.run import Run
from scalegate.fixes.blocked import causes_of
from scalegate.fixes.blockers import blockers_of_node
from scalegate.fixes.judging import Judges, blocking_pods
from scalegate.fixes.karpenter import candidate_for, each_alone
from scalegate.fixes.ranking import Fixes
from scalegate.fixes.removal import Commitments, remaining_nodes
from scalegate.fixes.savings import Appraiser, worth
from scalegate.sources.prices import Prices
from scalegate.verbs.explain.utilization import utilization_of
from scalegate.verbs.plan.plan import PlanRequest, plan_for
from scalegate_schemas.answers.page import Page, PageNode, State
from scalegate_schemas.answers.plan import Plan
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.nodes import INSTANCE_TYPE, ZONE, Node

_MOST_SHARES = 8
_STATES: dict[str, State] = {"remove": "goes", "keep": "stays", "undecided": "undecided"}


def page_for(request: PlanRequest, alone: bool) -> Page:
    """With `alone`, the map has the verdicts of `evaluate`, and the plan only gives the headline and the fixes."""
    nodes: dict[str, PageNode] = {}
    plan = plan_for(request, lambda run: nodes.update(_Nodes(run, request.prices).explained()))
    if not alone:
        _mark_plan(nodes, plan)
    return Page(nodes=list(nodes.values()), plan=plan, report=report_of(request.run), alone=alone)


def _mark_plan(nodes: dict[str, PageNode], plan: Plan) -> None:
    for stay in plan.stays:
        node = nodes[stay.node]
        node.in_plan, node.moves = f"It stays: {stay.reason}. {stay.message}", {}
        node.state = "stays" if node.state == "goes" else node.state
    for removal in plan.removals:
        node, new = nodes[removal.node], removal.replacement
        node.in_plan = f"It goes in wave {removal.wave}{f', replaced by a {new.instance_type}' if new else ''}."
        node.state, node.moves = "goes", {move.pod: move.to for move in removal.moves}


class _Nodes:
    def __init__(self, run: Run, prices: Prices | None) -> None:
        run_policies(run, ["scale-up"])
        self._run, self._judges, self._appraiser = run, Judges(run), Appraiser(run, prices)
        self._destinations = run.destinations()
        self._notes = defaultdict(list)
        for notice in run.warnings:
            self._notes[notice.subject].append(notice.message)

    def explained(self) -> dict[str, PageNode]:
        """In a large cluster, moves and fixes are tried only for the blocked nodes that cost the most."""
        nodes = remaining_nodes(self._run)
        found = each_alone(self._run, nodes, self._judged, "Judging nodes")
        staying = [node for node in nodes if found[node.name].state != "goes"]
        staying.sort(
            key=lambda node: (found[node.name].state == "blocked", worth(self._appraiser.of([node]))), reverse=True
        )
        fixes = Fixes(self._judges, self._appraiser, Commitments())
        dearest = {node.name for node in staying[: limits.NODES_EXPLAINED]}

        def explain(node: Node) -> None:
            shown, in_full = found[node.name], node.name in dearest
            with candidate_for(self._run, node, self._destinations) as candidate:
                self._judges.verdict(candidate)
                room = not in_full and not candidate.unplaced
                shown.blockers = list(blockers_of_node(self._judges, candidate, room=room))
            shown.blocked_by = sorted(set(self._blocked_by(node)))
            if shown.decision.verdict == "keep":
                shown.fixes = fixes.for_node(node) if in_full else None

        each_alone(self._run, staying, explain, "Explaining nodes")
        return found

    def _judged(self, node: Node) -> PageNode:
        run, group = self._run, self._run.groups.of(node)
        with candidate_for(run, node, self._destinations) as candidate:
            judgement, utilization = self._judges.verdict(candidate), utilization_of(candidate)
        if utilization:
            utilization.shares = [copied(each, pods=[]) for each in utilization.shares[:_MOST_SHARES]]
        readiness, decision = run.judged["readiness"][node.subject].decision, judgement.decision
        is_blocked = causes_of(self._judges, node, judgement, self._destinations)
        return PageNode(
            name=node.name,
            group=group and group.title,
            about=[node.metadata.labels[key] for key in (INSTANCE_TYPE, ZONE) if key in node.metadata.labels],
            state="blocked" if is_blocked else _STATES[decision.verdict],
            decision=copied(decision, details={"unchecked": decision.details.get("unchecked", [])}),
            not_ready=None if readiness.verdict == "ready" else readiness,
            utilization=utilization,
            blockers=[],
            blocked_by=[],
            notes=list(dict.fromkeys([*self._notes[node.subject], *(each.message for each in judgement.warnings)])),
            moves=decision.details.get("moves", {}) if decision.verdict == "remove" else {},
            fixes=[],
        )

    def _blocked_by(self, node: Node) -> Iterator[str]:
        run = self._run
        for pod in blocking_pods(run, node.name):
            yield from (pod.subject, *run.cluster.owners_of(pod))
            budgets = run.cluster.budgets_of(pod)
            refusing = (
                each for each in budgets if len(budgets) > 1 or run.budgets.status(each).disruptions_allowed < 1
            )
            yield from (each.subject for each in refusing)
