"""Whether the jobs of some manifests start, and how many of their pods fit now."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple, get_args

from scalegate.decisions.pending import pending_pods
from scalegate.decisions.pipeline import run_policies, run_prerequisites, start_run
from scalegate.decisions.report import common_fields
from scalegate.decisions.run import Run
from scalegate.errors import problem
from scalegate.rules.library import Library
from scalegate.simulation.applying import Applied, Replicas, apply_manifests
from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.scheduler import Placement
from scalegate.sources.inventory import Inventory
from scalegate.sources.manifests import Manifests
from scalegate.sources.prices import Prices
from scalegate.verbs.fit.admission import QuotaAdmission
from scalegate.verbs.fit.daemon_sets import fit_daemon_set
from scalegate.verbs.fit.jobs import jobs_of
from scalegate.verbs.fit.misprints import missing_limits, unread_fields
from scalegate.verbs.fit.placing import largest_size, place_job, room_alone
from scalegate.verbs.fit.rules import apply_rules
from scalegate.verbs.fit.starts import find_starts
from scalegate.wording import some_of
from scalegate_schemas.answers.fit import Fit, JobStart, Start, WorkloadFit
from scalegate_schemas.objects.workloads import Workload
from scalegate_schemas.report import Notice
from scalegate_schemas.scale_up import ScaleUp

_NO_QUOTAS = Notice(
    code="no-quotas",
    message="The input has no ResourceQuotas or LimitRanges, so none was applied.",
    fix="If the namespace has any, add the output of: kubectl get resourcequotas,limitranges -A -o json",
)
_NOT_IN_A_SNAPSHOT = Notice(
    code="snapshot-lacks-kinds",
    message="A snapshot leaves out operators' kinds, such as a TrainJob's runtime or a RayService's running cluster.",
    fix="Add the ones that the job needs to the cluster's files, from: kubectl get KIND -A -o json",
    caveat=True,
)


class _Found(NamedTuple):
    workloads: list[WorkloadFit]
    jobs: list[JobStart]
    scale_up: ScaleUp | None
    placed: list[Placement]


def fit_into(inventory: Inventory, manifests: Manifests, library: Library, now: datetime | None, prices: Prices) -> Fit:
    applied = apply_manifests(manifests, inventory.cluster(), library)
    workloads = [each for each in applied.replicas if each.source.kind != "DaemonSet"]
    if not applied.replicas and not applied.requests and not applied.skipped:
        raise problem("the manifests have no workload, pod or ProvisioningRequest")
    cluster = applied.without_old_pods()
    if cluster.listed.isdisjoint({"Node", "NodeGroup", "NodePool"}):
        raise problem("the cluster has no nodes", hint="Add the output of: kubectl get nodes -o json")
    run = start_run(inventory, library, now, cluster=cluster)
    warnings = [*run.warnings, *applied.skipped, *applied.warnings]
    warnings += _other_custom_kinds(manifests)
    if inventory.taken_at and any(isinstance(each.source, Workload) and each.source.custom for each in workloads):
        warnings.append(_NOT_IN_A_SNAPSHOT)
    run_prerequisites(run, "pending")
    warnings += _competition(run)
    for each in workloads:
        each.unchecked.update(unread_fields(applied, each))
        warnings += missing_limits(each)
    # One PriorityClass or queue among the manifests says nothing of which others the cluster has.
    as_dumped = Cluster((), inventory.listed, cluster.gaps, base=cluster)
    if workloads and cluster.listed.isdisjoint({"ResourceQuota", "LimitRange"}):
        warnings.append(_NO_QUOTAS)
    admission = QuotaAdmission(as_dumped, (pod for each in workloads for pod in each.running))
    daemons = [fit_daemon_set(run, each) for each in applied.replicas if each.source.kind == "DaemonSet"]
    fits, jobs, scale_up, placed = _fit_together(run, applied, workloads, admission, warnings)
    fits, jobs = [*(fit for fit, _ in daemons), *fits], [*(job for _, job in daemons), *jobs]
    if applied.requests:  # Bookings take room from requests, but the scheduler knows nothing of them.
        for placement in placed:
            run.snapshot.add(placement.pod, placement.node, placement.allocation)
        run_policies(run, ["capacity"])
        more = _fit_together(run, applied, applied.requests, None, warnings)
        fits, jobs, scale_up = fits + more.workloads, jobs + more.jobs, scale_up or more.scale_up
    if scale_up:
        warnings += _add_costs(scale_up, prices)
    starts: list[Start] = [each.start for each in jobs]
    start = max([*starts, "unknown"] if applied.skipped else starts, key=get_args(Start).index)
    return Fit(
        start=start,
        fits=start == "now" and all(each.fit == each.wanted for each in fits),
        jobs=jobs,
        workloads=fits,
        scale_up=scale_up,
        **common_fields(run, warnings),
    )


def _fit_together(
    run: Run, applied: Applied, every: Sequence[Replicas], admission: QuotaAdmission | None, warnings: list[Notice]
) -> _Found:
    """A request creates no pods, so it has no `admission`. The snapshot is left as it was."""
    jobs = jobs_of(every, run.cluster)
    for job in jobs:
        if admission:
            admission.admit(job)
        warnings += apply_rules(run, applied, job)
    with run.snapshot.fork():
        fits = {part: fit for job in jobs for part, fit in zip(job.parts, place_job(run, job), strict=True)}
        for part in (part for job in jobs if not job.queue for part in job.parts):
            if admission and part.maximum is not None:
                fits[part].largest = largest_size(run, part, admission.quotas)
        starts, scale_up = find_starts(run, jobs)
    for part in [part for job in jobs if not job.gang for part in job.parts] if len(fits) > 1 else ():
        if fits[part].room < len(part.pods):
            fits[part].alone = room_alone(run, part.pods)
    placed = [each for job in jobs for part in job.parts for each in part.placed]
    return _Found(list(fits.values()), starts, scale_up, placed)


def _add_costs(scale_up: ScaleUp, prices: Prices) -> Iterator[Notice]:
    """For the new nodes that no catalog has priced."""
    for growth in (each for each in scale_up.groups if prices and each.add and each.hourly_cost is None):
        costs = [prices[key] for name in growth.instance_types if (key := (name, "on-demand")) in prices]
        if len(costs) == growth.add:
            growth.hourly_cost = growth.decision.details["hourlyCost"] = round(sum(costs), 6)
        else:
            kinds = ", ".join(sorted(set(growth.instance_types))) or "nodes with no instance type"
            yield Notice(code="no-price", subject=growth.decision.subject, message=f"There is no price for {kinds}.")


def _competition(run: Run) -> list[Notice]:
    counts = {
        ("pending-pods", "Pods that are already pending may take the same room"): len(pending_pods(run)),
        ("starting-nodes", "Nodes that are still starting don't count as room now"): len(run.starting),
    }
    return [Notice(code=code, message=f"{text}: {count:,}.") for (code, text), count in counts.items() if count]


def _other_custom_kinds(manifests: Manifests) -> Iterator[Notice]:
    """An operator may create pods for an object that shows no pod template."""
    groups = ((raw.api_version.rpartition("/")[0], raw.kind) for raw in manifests.unknown)
    if kinds := sorted({kind for group, kind in groups if "." in group and not group.endswith(".k8s.io")}):
        message = f"No pods were counted for these custom kinds: {some_of(kinds)}."
        yield Notice(code="other-kinds", message=message, fix="If one creates pods, declare it in a WorkloadKind.")
