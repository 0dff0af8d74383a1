"""Which pods the autoscaler may evict."""

from scalegate.decisions.run import Derivers, Run
from scalegate.facts.annotations import annotation_facts
from scalegate.progress import tracked
from scalegate_schemas.objects.pods import Pod


def eviction_derivers(run: Run) -> Derivers:
    return {
        **run.pod_derivers,
        "controller": run.pods.controller,
        "budget": run.budgets.facts,
        "annotation": lambda pod: annotation_facts(pod, run.pods.owners(pod)),
    }


def judge_eviction(run: Run) -> None:
    derivers = eviction_derivers(run)
    for pod in tracked(run.cluster.all(Pod), "Judging evictions"):
        if pod.node:
            judgement = run.judge("eviction", pod, derivers)
            run.evictions[id(pod)] = run.record(
                judgement,
                workload=run.pods.workload(pod),
                node=pod.node,
                drainWouldFail=judgement.outputs["drain_would_fail"] or None,
            )
