"""What a manifest says that the answer doesn't rest on, often because it is written wrongly."""

from collections.abc import Iterator
from typing import Any

from scalegate.simulation.admitted import is_exclusive
from scalegate.simulation.applying import Applied, Replicas
from scalegate.sources.manifests import loosely
from scalegate_schemas.objects.pods import PodSpec
from scalegate_schemas.objects.unread import known_fields, unknown_paths
from scalegate_schemas.report import Notice


def unread_fields(applied: Applied, replicas: Replicas) -> Iterator[str]:
    source: Any = replicas.source
    json = applied.workloads.raw_pod(applied.workloads.pod_set(source))
    for path in unknown_paths(loosely(json)["spec"] if json else {}, known_fields(PodSpec)):
        yield f"the unknown field {path} of the pod"
    if source.kind in ("Job", "CronJob") and not source.custom:
        if source.spec.replicas is not None:
            yield "the unknown field replicas of the Job, whose count is its parallelism"
        if source.spec.managed_by not in ("", "kubernetes.io/job-controller"):
            yield f"where {source.spec.managed_by}, which manages the Job, will run it"


def missing_limits(replicas: Replicas) -> Iterator[Notice]:
    """There is only one limit that the API server would accept, so the answer takes that as meant."""
    spec = replicas.template.spec
    every = (container.resources for container in (*spec.containers, *spec.init_containers))
    for name in sorted({name for each in every for name in each.requests.keys() - each.limits if is_exclusive(name)}):
        message = f"The API server refuses a request for {name} that has no limit. The answer is for pods with one."
        fix = f"Put {name} under resources.limits."
        yield Notice(code="limit-missing", subject=replicas.source.subject, message=message, fix=fix, caveat=True)
