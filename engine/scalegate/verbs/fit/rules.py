"""What the pending and capacity policies say of new pods, so that a team's rules count in `fit` too."""

from collections.abc import Iterator
from typing import Any

import msgspec

from scalegate.decisions.capacity import CHECK_CAPACITY
from scalegate.decisions.run import Judgement, Run
from scalegate.facts.provisioning import request_facts
from scalegate.simulation.applying import Applied
from scalegate.simulation.new_nodes import finish_starting
from scalegate.simulation.provisioning import pods_wanted
from scalegate.simulation.quotas import Obstacle
from scalegate.snapshot.nodes import Mask
from scalegate.verbs.fit.jobs import Job
from scalegate_schemas.facts.scheduling import ClaimFacts, FitFacts, TrialFacts
from scalegate_schemas.facts.vocabularies import CAPACITY, PENDING
from scalegate_schemas.objects.autoscaling import ProvisioningRequest
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.report import Notice


def apply_rules(run: Run, applied: Applied, job: Job) -> Iterator[Notice]:
    """Stops the parts that a policy refuses even where they have room, or can't decide. Yields the notes' warnings."""
    for part in (part for part in job.parts if part.pods):
        source: Any = part.replicas.source
        judgement: Judgement[Any]
        if not isinstance(source, ProvisioningRequest):
            json = applied.workloads.raw_pod(applied.workloads.pod_set(source))
            judgement, accepting = _judge_pod(run, part.pods[0], source.subject, json), "fits"
        elif source.spec.provisioning_class_name == CHECK_CAPACITY:
            judgement, accepting = _judge_request(run, source), "full"
        else:
            continue
        yield from judgement.warnings if part is job.parts[0] or not part.replicas.pod_set else ()
        if judgement.verdict == accepting:
            continue
        part.decision, part.pods = (decision := judgement.decision), []
        if judgement.rule:
            cause = f"the rule {decision.rule} ({decision.source}) says {decision.verdict}"
            job.obstacles.append(Obstacle(cause, temporary=judgement.verdict == "upcoming"))
        else:
            part.undecided = decision.message.removeprefix("It can't be decided: ").removesuffix(".")


def _judge_pod(run: Run, pod: Pod, subject: str, json: bytes | None) -> Judgement[Any]:
    def on(nodes: Mask) -> FitFacts:
        found = run.scheduler.feasibility(pod, nodes)
        return FitFacts(count=len(names := found.nodes), nodes=tuple(names), why_not=found.why_not())

    def on_ready_nodes(_: Pod) -> FitFacts:
        found = on(run.ready_nodes())
        return found if found.count else FitFacts(count=1, nodes=("a new node",), why_not=found.why_not)

    def on_starting_nodes(_: Pod) -> FitFacts:
        with run.snapshot.fork():
            finish_starting(run)
            return on(run.snapshot.table.named(run.starting))

    derivers = {**run.pod_derivers, "ready": on_ready_nodes, "starting": on_starting_nodes}
    derivers["claims"] = lambda _: ClaimFacts()  # Quotas have been asked about them already.
    if json:
        derivers["object"] = lambda _: msgspec.json.decode(json) | {"status": {"phase": "Pending"}}
    return run.judge(PENDING, pod, derivers, subject)


def _judge_request(run: Run, request: ProvisioningRequest) -> Judgement[Any]:
    derivers = {
        "request": lambda _: request_facts(run, request),
        "namespace": lambda _: run.pods.namespace(request.namespace),
        **dict.fromkeys(("byPod", "bySet"), lambda _: TrialFacts(fit=pods_wanted(request))),
    }
    return run.judge(CAPACITY, request, derivers)
