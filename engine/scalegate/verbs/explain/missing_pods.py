"""Why a workload has fewer pods than it asks for."""

from scalegate.decisions.run import Run
from scalegate.simulation.admitted import as_admitted, refusals
from scalegate.wording import counted
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.workloads import Workload

_WHERE_TO_LOOK = {
    "Deployment": "The events of its ReplicaSet may say why.",
    "ReplicaSet": "Its events may say why.",
    "StatefulSet": "It may wait for a pod that is not ready. If not, its events may say why.",
}


def why_pods_are_missing(run: Run, subject: str, unfinished: int) -> str:
    """Empty if none are."""
    item = next((each for each in run.cluster.all(Workload) if each.subject == subject), None)
    if not item or not (template := item.spec.template):
        return ""
    if item.spec.suspend and not unfinished:
        return "It is suspended."
    if not item.replicas:
        return "It asks for none." if not unfinished else ""
    # A Job may have done its work, and a CronJob may be between runs.
    if unfinished >= item.replicas or (item.kind in ("Job", "CronJob") and unfinished):
        return ""
    template = as_admitted(copied(template, metadata=copied(template.metadata, namespace=item.namespace)), run.cluster)
    pod = template.pod(item.namespace, item.name)
    causes = refusals(template, run.cluster) + run.quotas.against_one_more(pod)
    why = _WHERE_TO_LOOK.get(item.kind, "")
    if causes:
        why = f"The API server would refuse a new pod of it: {'; '.join(causes)}."
    short = f"It has {unfinished:,} of the {counted(item.replicas, 'pod')} that it asks for. " if unfinished else ""
    return why and short + why
