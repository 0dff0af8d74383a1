"""Whether nodes can be drained through the eviction API, wave by wave."""

from collections import defaultdict, deque
from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from scalegate.decisions.run import Judgement, Run
from scalegate.facts.drain import DrainObserver
from scalegate.progress import tracked
from scalegate.rules.catalog import LazyFacts
from scalegate.simulation.maintenance import Maintenance, Variation
from scalegate.simulation.replicas import PodIndex, Replica
from scalegate_schemas.answers.drain import BLOCKING, Procedure
from scalegate_schemas.copying import copied
from scalegate_schemas.facts.drain import DrainFacts, DrainOutputs
from scalegate_schemas.facts.vocabularies import DRAIN
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.report import Notice

_PLAIN: dict[str, Any] = {name: lambda _, plain=group: plain() for name, group in DRAIN.groups.items()}


class Judged(NamedTuple):
    judgement: Judgement[DrainOutputs]
    pod: Pod
    """As it was then: it may be a replacement, on another node."""
    facts: LazyFacts

    @property
    def blocks(self) -> bool:
        return self.judgement.verdict in BLOCKING

    @property
    def lacks_room(self) -> bool:
        """The rule that blocks it saw a pod with no node."""
        shortage = self.facts.get("shortage")
        return self.blocks and bool((shortage and shortage.unschedulable) or self.facts["replacement"].why_not)


@dataclass
class Drained:
    waves: list[list[str]]
    nodes: dict[str, Judgement[DrainOutputs]] = field(default_factory=dict)
    pods: dict[Replica, Judged] = field(default_factory=dict)

    @property
    def stuck(self) -> set[str]:
        """The nodes that are stuck or undecided."""
        return {name for name, each in self.nodes.items() if each.verdict in BLOCKING}


class Drainer:
    """Drains nodes on a fork, as often as it is asked. Readiness must have been judged."""

    def __init__(self, run: Run, nodes: Sequence[Node]) -> None:
        self.run, self.nodes, self.index = run, nodes, PodIndex(run.cluster)
        self.known: dict[Hashable, Judged] = {}
        """Judgements that depend on nothing but their key."""

    def drain(self, procedure: Procedure, variation: Variation | None = None) -> Drained:
        with self.run.snapshot.fork():
            attempt = _Attempt(self, procedure, variation)
            deque(attempt.waves(), maxlen=0)
            return attempt.result()

    def frees_all_but(self, nodes: Collection[str], procedure: Procedure, variation: Variation | None) -> bool:
        """It stops at the first other node that is stuck."""
        with self.run.snapshot.fork():
            attempt = _Attempt(self, procedure, variation)
            stuck_on_the_way = any(name not in nodes for stuck in attempt.waves() for name in stuck)
            return not stuck_on_the_way and all(name in nodes for name in attempt.result().stuck)


def stuck_pod_warnings(run: Run, nodes: Sequence[Node]) -> Iterator[Notice]:
    """For a verb that supposes that nodes are gone: what would stop `kubectl drain` from getting there."""
    for judged in Drainer(run, nodes).drain(Procedure()).pods.values() if nodes else ():
        if judged.judgement.verdict == "stuck":
            decision = judged.judgement.decision
            message = f"The drain of its node would never finish. {decision.message}"
            yield Notice(code="drain-stuck", subject=decision.subject, message=message, fix=decision.fix, caveat=True)


class _Attempt:
    def __init__(self, drainer: Drainer, procedure: Procedure, variation: Variation | None) -> None:
        self._drainer, self._run, self._procedure = drainer, drainer.run, procedure
        run, names, size = drainer.run, [node.name for node in drainer.nodes], procedure.parallel
        self._names = names
        self._drained = Drained([names[start : start + size] for start in range(0, len(names), size)])
        self._maintenance = Maintenance(run, drainer.index, drainer.nodes, procedure, variation)
        self._observer = observer = DrainObserver(run, run.budgets, self._maintenance)
        all_listed = "Pod" in run.cluster.listed and not run.missing_pods
        self._about = DrainFacts(all_pods_listed=all_listed, deletes_node=procedure.surge is not None)
        self._derivers = {
            **run.pod_derivers,
            "drain": lambda _: self._about,
            "controller": run.pods.controller,
            "node": lambda pod: run.nodes.node(run.snapshot.table.node(pod.node)),
            "shortage": observer.shortage,
            "deletion": observer.deletion,
            "replacement": observer.replacement,
        }
        self._left: dict[str, set[Replica]] = {}
        """The pods that each node of the wave still waits for."""
        self._blocking: dict[tuple[Replica, str], Judged] = {}
        """With the node, as a pod that never stops can block one, and its replacement another."""

    def waves(self) -> Iterator[Collection[str]]:
        """Drain each wave, and give its stuck nodes. Like kubectl after a timeout, it goes on past them."""
        maintenance, procedure, start = self._maintenance, self._procedure, 0
        if not procedure.rolling:
            maintenance.cordon(self._names)
        for wave in tracked(self._drained.waves, "Draining"):
            maintenance.add_copies(self._names[start : start + (procedure.surge or 0)])
            maintenance.cordon(wave)
            maintenance.schedule()
            self._drain(wave)
            start += len(wave)
            for node, left in self._left.items():
                self._blocking |= {(each, node): last for each in left if (last := self._drained.pods[each]).blocks}
            yield self._left

    def result(self) -> Drained:
        self._maintenance.schedule(None)
        drained, blocking = self._drained, defaultdict(set)
        drained.pods |= {replica: judged for (replica, _), judged in reversed(self._blocking.items())}
        for replica, judged in drained.pods.items():
            if not judged.blocks and (outcome := self._observer.outcome(replica)):
                facts = self._facts(judged.pod, judged.facts["budget"])
                facts.update(judged.facts, replacement=copied(judged.facts["replacement"], **outcome))
                drained.pods[replica] = Judged(
                    self._run.judge_facts(DRAIN, judged.pod.subject, facts), judged.pod, facts
                )
        for judgement, pod, _ in (*self._blocking.values(), *drained.pods.values()):
            blocking[pod.node, judgement.verdict].add(pod.namespaced_name)
        for node in self._drainer.nodes:
            stuck, undecided = (tuple(sorted(blocking[node.name, each])) for each in BLOCKING)
            about = copied(self._about, subject="Node", stuck_pods=stuck, undecided_pods=undecided)
            facts = self._run.facts_of(node, _PLAIN)
            facts.update(drain=about, node=self._run.nodes.node(node))
            drained.nodes[node.name] = self._run.judge_facts(DRAIN, node.subject, facts)
        return drained

    def _drain(self, wave: Sequence[str]) -> None:
        """kubectl asks for every pod at once, and again for those that a budget refused, until none gets through."""
        self._left, alike = {}, defaultdict[Hashable, deque[Replica]](deque)
        for node in self._maintenance.in_order(wave):
            replicas = self._maintenance.replicas_on(node)
            first = [self._judge(replica) for replica in replicas]
            self._left[node] = set(replicas)
            if not any(each.blocks and each.judgement.outputs.refuses_node for each in first):
                for replica in replicas:
                    alike[replica.budgets, replica.ready].append(replica)
        queues = list(alike.values())
        while self._ask_the_first(queues) or self._finish_nodes() or self._ask_all(queues):
            self._maintenance.schedule()
            queues = [queue for queue in queues if queue]

    def _ask_the_first(self, queues: Sequence[deque[Replica]]) -> bool:
        """Where a budget refuses one pod it refuses the next too, so that one is not asked."""
        asked = sum(map(len, queues))
        for queue in queues:
            while queue and self._ask(queue[0]):
                queue.popleft()
        return sum(map(len, queues)) < asked

    def _ask_all(self, queues: Sequence[deque[Replica]]) -> bool:
        """The last try, after which a pod is stuck."""
        unready = self._maintenance.replicas.unready
        missed = (each.workload for queue in queues if queue for budget in queue[0].budgets for each in unready[budget])
        if self._maintenance.schedule(list(missed)):
            return True
        for queue in queues:
            for replica in queue:
                if self._ask(replica):
                    queue.remove(replica)
                    return True
        return False

    def _ask(self, replica: Replica) -> bool:
        """False if it is to be tried again."""
        if (node := replica.node) not in self._left or replica not in self._left[node]:  # it was preempted
            for left in self._left.values():
                left.discard(replica)
            return True
        judged = self._judge(replica)
        verdict, outputs = judged.judgement.verdict, judged.judgement.outputs
        if verdict == "drains" or (judged.blocks and outputs.terminates):
            self._maintenance.evict(replica, outputs.replaced, outputs.becomes_ready)
        if not judged.blocks:
            self._left[node].remove(replica)
        return not (judged.blocks and outputs.retried)

    def _finish_nodes(self) -> bool:
        empty = [node for node, left in self._left.items() if not left]
        for node in empty:
            del self._left[node]
            if self._procedure.uncordon:
                self._maintenance.uncordon(node)
            elif self._procedure.surge is not None:
                self._maintenance.delete(node)
        if self._procedure.surge is not None:
            self._maintenance.add_copies(empty)
        return bool(empty)

    def _judge(self, replica: Replica) -> Judged:
        pod = replica.as_it_runs()
        budget, known = self._observer.budget(pod), self._drainer.known
        key = pod.subject, budget, self._about.deletes_node
        if replica.moves or not (judged := known.get(key)) or self._depends_on_the_drain(judged):
            facts = self._facts(pod, budget)
            judged = Judged(self._run.judge_facts(DRAIN, pod.subject, facts), pod, facts)
            if not replica.moves:
                known[key] = judged
        self._drained.pods[replica] = judged
        return judged

    def _depends_on_the_drain(self, judged: Judged) -> bool:
        return "shortage" in judged.facts or judged.facts["deletion"].job_retries is not None

    def _facts(self, pod: Pod, budget: object) -> LazyFacts:
        facts = self._run.facts_of(pod, self._derivers)
        facts["budget"] = budget
        return facts
