"""Which nodes the autoscaler would remove, each judged alone."""

from functools import cached_property
from itertools import chain

from scalegate.decisions.cluster_notes import cluster_notes, note_cluster
from scalegate.decisions.eviction import Eviction, blocks_node
from scalegate.decisions.karpenter import follows_karpenter
from scalegate.decisions.run import Derivers, Judgement, Run
from scalegate.facts.claims import held_by_a_shared_claim
from scalegate.facts.cluster import cluster_facts
from scalegate.facts.karpenter import NOT_KARPENTERS
from scalegate.facts.utilization import utilization
from scalegate.progress import tracked
from scalegate.simulation.admitted import missing_claim_template
from scalegate.simulation.drain import Drain, drain
from scalegate.simulation.without import without_claims
from scalegate.snapshot.nodes import Mask
from scalegate.snapshot.refusals import UndecidedError
from scalegate_schemas.facts.nodes import MoveFacts, ReadinessFacts, ResidentFacts, ScaleDownOutputs, UtilizationFacts
from scalegate_schemas.facts.vocabularies import SCALE_DOWN
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod


def judge_scale_down(run: Run) -> None:
    nodes = [node for node in run.cluster.all(Node) if not follows_karpenter(run, node)]
    note_cluster(run)
    with run.snapshot.fork():
        leave_out_expendable_pods(run)
        destinations, judge = run.destinations(), NodeJudge(run)
        for node in tracked(nodes, "Judging scale-down"):
            candidate = Candidate(run, node, destinations)
            run.record(judge(candidate), **candidate.details())


def is_expendable(pod: Pod, run: Run) -> bool:
    spec = pod.shared_spec
    if spec.preemption_policy == "Never" and run.params["expendable-needs-preemption"]:
        return False
    return spec.priority is not None and spec.priority < run.params["expendable-pods-priority-cutoff"]


def expendable_pods(run: Run) -> list[tuple[Pod, str]]:
    """Each with its node, if that is Cluster Autoscaler's, which takes their room for free. Karpenter doesn't."""
    snapshot, cutoff = run.snapshot, run.params["expendable-pods-priority-cutoff"]
    low = (pods for priority, pods in run.cluster.pods.by_priority.items() if (priority or 0) < cutoff)
    pods = chain(*low, *run.bookings.values())
    placed = ((pod, node) for pod in pods if is_expendable(pod, run) and (node := snapshot.node_of(pod)))
    return [(pod, node) for pod, node in placed if not follows_karpenter(run, snapshot.table.node(node))]


def leave_out_expendable_pods(run: Run) -> list[tuple[Pod, str]]:
    for pod, _ in (found := expendable_pods(run)):
        run.snapshot.remove(pod)
    return found


class NodeJudge:
    """Asks the policy about candidates, with what is the same for all of them derived once."""

    def __init__(self, run: Run) -> None:
        self._cluster = cluster_facts(run)
        self._reported_once = {note.id for note in cluster_notes(run)}

    def derivers(self, candidate: "Candidate") -> Derivers:
        return {"cluster": lambda _: self._cluster, **candidate.derivers}

    def __call__(self, candidate: "Candidate") -> Judgement[ScaleDownOutputs]:
        judgement = candidate.run.judge(SCALE_DOWN, candidate.node, self.derivers(candidate))
        judgement.warnings = tuple(each for each in judgement.warnings if each.code not in self._reported_once)
        for warning in judgement.warnings:
            warning.caveat = judgement.verdict == "remove"  # Whatever is amiss with it puts that in doubt.
        return judgement


class Candidate:
    """One node, as the snapshot has it now. Its pods may move to `destinations`."""

    vocabulary = SCALE_DOWN

    def __init__(self, run: Run, node: Node, destinations: Mask) -> None:
        self.run, self.node, self.destinations = run, node, destinations
        self.pods = run.snapshot.pods_on(node.name)
        self.utilization: UtilizationFacts | None = None
        self.moves: Drain | None = None
        """With `utilization`, set only if the rules got as far as asking."""

    @property
    def derivers(self) -> Derivers:
        run = self.run
        return {
            **run.nodes.derivers,
            "readiness": self._readiness,
            **NOT_KARPENTERS,
            "utilization": lambda _: self.measure(),
            "pods": lambda _: self.residents,
            "move": lambda _: move_facts(self.try_moves()),
        }

    def _readiness(self, node: Node) -> ReadinessFacts:
        run, name = self.run, node.name
        if (judged := run.judged["readiness"].get(node.subject)) and judged.verdict == "undecided":
            raise UndecidedError(judged.decision.reason or "IncompleteInput", "whether it is ready is not known")
        return ReadinessFacts(ready=name in run.ready, starting=name in run.starting, awaited_by=run.awaited.get(name))

    @cached_property
    def evictions(self) -> list[tuple[Pod, Eviction | None]]:
        return [(pod, self.run.eviction_of(pod)) for pod in self.pods]

    @cached_property
    def residents(self) -> ResidentFacts:
        found: dict[str, list[str]] = {"block": [], "wait": [], "undecided": [], "refused": []}
        for pod, eviction in self.evictions:
            if eviction and (blocks_node(eviction) or eviction.verdict == "undecided"):
                kind = "refused" if eviction.outputs.drain_would_fail else eviction.verdict
                found[kind].append(pod.namespaced_name)
        blocking, waiting, undecided, refused = map(tuple, found.values())
        with_claims = [pod for pod in self.pods if pod.shared_spec.resource_claims and not pod.daemon_set]
        return ResidentFacts(
            count=len(self.pods),
            with_claims=tuple(pod.namespaced_name for pod in with_claims),
            blocking=blocking,
            waiting=waiting,
            undecided=undecided,
            drain_refused=refused,
            sharing_a_claim=held_by_a_shared_claim(self.run.budgets, with_claims, self.run),
            without_template=tuple(
                pod.namespaced_name for pod in with_claims if missing_claim_template(pod, self.run.cluster)
            ),
        )

    @cached_property
    def pods_to_move(self) -> list[Pod]:
        """A DaemonSet's pod can run on no other node, whatever a rule says."""
        pods = (pod for pod, eviction in self.evictions if eviction is None or eviction.outputs.must_move)
        if not self.run.params["enable-dynamic-resource-allocation"]:
            pods = (without_claims(pod) for pod in pods)
        return sorted((pod for pod in pods if not pod.daemon_set), key=lambda pod: pod.age_order)

    @property
    def unplaced(self) -> Pod | None:
        """The pod for which a trial found no existing node, if the rules asked for one."""
        return next((pod for pod, _ in self.moves.unplaced), None) if self.moves else None

    def verdict(self, judge: NodeJudge) -> Judgement[ScaleDownOutputs]:
        """On this node alone, with the details for a report."""
        judgement = judge(self)
        judgement.decision.details |= {key: value for key, value in self.details().items() if value is not None}
        return judgement

    def measure(self) -> UtilizationFacts:
        self.utilization = self.utilization or utilization(self.run, self.node, self.pods)
        return self.utilization

    def try_moves(self) -> Drain:
        with self.run.snapshot.fork():
            self.moves = drain(self.run, [self.node.name], self.pods_to_move, self.destinations)
        return self.moves

    def unchecked(self) -> list[str]:
        if not self.moves:
            return []
        group = self.run.groups.of(self.node)
        unchecked = {text for placement in self.moves.placements for text in placement.unchecked}
        if group and group.min_size is None:
            unchecked.add("its group's minimum size, which the input doesn't give")
        if "Pod" not in self.run.cluster.listed:
            unchecked.add("its pods, as the input has none")
        return sorted(unchecked)

    def details(self) -> dict[str, object]:
        group, node = self.run.groups.of(self.node), self.run.nodes.node(self.node)
        moved = self.moves.placements if self.moves and not self.moves.unplaced else None
        return {
            "group": group.name if group else None,
            "utilization": self.utilization and round(self.utilization.value, 4),
            "utilizationOf": self.utilization and self.utilization.resource,
            "blockers": [f"Pod/{name}" for name in self.residents.blocking] or None,
            "moves": None if moved is None else {each.pod.subject: each.node for each in moved},
            "unneededSeconds": node.unneeded_for and round(node.unneeded_for),
            "failedDrains": node.failed_drains or None,
            "unchecked": self.unchecked() or None,
        }


def move_facts(moves: Drain) -> MoveFacts:
    for pod, why_not in moves.unplaced:
        return MoveFacts(unplaced=pod.namespaced_name, why_not=why_not)
    return MoveFacts()
