"""Which pods the autoscaler may evict."""

from collections.abc import Hashable
from typing import NamedTuple

from scalegate.decisions.run import Derivers, Judgement, Run
from scalegate.facts.annotations import annotation_facts
from scalegate.facts.karpenter import disruption_facts
from scalegate.progress import tracked
from scalegate.rules.conditions import Comparison
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.pods import Pod


def eviction_derivers(run: Run) -> Derivers:
    return {
        **run.pod_derivers,
        "controller": run.pods.controller,
        "budget": run.budgets.facts,
        "disruption": lambda pod: disruption_facts(run.cluster, pod),
        "annotation": lambda pod: annotation_facts(pod, run.pods.owners(pod)),
    }


class _OwnFacts(NamedTuple):
    """The facts in which the replicas of one workload differ."""

    name: str
    age: float


def judge_eviction(run: Run) -> None:
    derivers = eviction_derivers(run)
    own = [f"pod.{name}" for name in _OwnFacts._fields]
    tests = None if run.watcher else run.library.policies["eviction"].tests_on(own)
    judged: dict[Hashable, Judgement] = {}
    for pod in tracked(run.cluster.all(Pod), "Judging evictions"):
        if not pod.node:
            continue
        likeness = None if tests is None else _likeness(pod, tests, run)
        if like := judged.get(likeness):
            judgement = _repeated(like, pod)
        else:
            judgement = run.judge("eviction", pod, derivers)
            judgement.decision.details.update(workload=run.pods.workload(pod), node=pod.node)
            if judgement.outputs["drain_would_fail"]:
                judgement.decision.details["drainWouldFail"] = True
            if likeness:
                judged[likeness] = judgement
        run.evictions[id(pod)] = run.record(judgement)


def _likeness(pod: Pod, tests: list[Comparison], run: Run) -> Hashable:
    """Equal for replicas that get the same decision. Replicas share their equal parts, so ids stand for those."""
    metadata = pod.metadata
    controller = metadata.controller
    if metadata.deletion_timestamp or controller is None or controller.kind == "Node":
        return None
    facts = {"pod": _OwnFacts(metadata.name, metadata.age(run.now)), "params": run.library.params.values}
    shared = id(pod.spec), id(pod.status), id(controller), id(metadata.labels), id(metadata.annotations)
    return metadata.namespace, shared, *[test.holds(facts) for test in tests]


def _repeated(like: Judgement, pod: Pod) -> Judgement:
    changes = {"subject": pod.subject, "details": {**like.decision.details, "node": pod.node}}
    warnings = [copied(warning, {"subject": pod.subject}) for warning in like.warnings]
    return Judgement(copied(like.decision, changes), like.outputs, warnings)
