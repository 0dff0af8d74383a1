"""Why a workload has fewer pods than it asks for."""

from scalegate.decisions.run import Run
from scalegate.simulation.admitted import as_admitted, refusals
from scalegate.simulation.quotas import Quotas
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.workloads import Workload


def why_pods_are_missing(run: Run, subject: str, unfinished: int) -> str:
    """Empty if none are, or if the input doesn't show why."""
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
    causes = refusals(template, run.cluster) + Quotas(run.cluster).against_one_more(pod)
    return f"The API server would refuse a new pod of it: {'; '.join(causes)}." if causes else ""
