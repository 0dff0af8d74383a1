"""Whether the further pod that a change needs would start: a second replica, a replacement or a surge pod.

The filters are imported late: they bring in numpy, which the gate doesn't need.
"""

from collections.abc import Iterable, Iterator
from functools import reduce
from operator import and_

from scalegate.fixes.patches import Site
from scalegate.simulation.admitted import as_admitted, missing_claim_template, refusals
from scalegate.simulation.edits import part_of
from scalegate_schemas.changes import Change
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.meta import Json, Metadata
from scalegate_schemas.objects.nodes import HOSTNAME
from scalegate_schemas.objects.pods import Pod, Template
from scalegate_schemas.objects.storage import StorageClass, VolumeClaim

_ONE_AT_A_TIME = "Set maxUnavailable of its strategy to 1."
_RECREATE = "Set the type of its strategy to Recreate, and rollingUpdate to null."


def replica_can_start(site: Site, pod: Pod, name: str) -> bool:
    """As far as quotas and volumes go, for a pod like this one that has that name."""
    from scalegate.snapshot.filters.late_binding import late_binding

    if site.patcher.quotas.against_one_more(pod):
        return False
    cluster, snapshot, new = site.patcher.cluster, site.run.snapshot, []
    for old in (each for each in _claims(site, pod) if each.name.endswith(f"-{pod.name}")):
        own, class_name = old.name.removesuffix(pod.name) + name, old.spec.storage_class_name or ""
        # A class that the input lacks is taken to provision. With none, a claim needs a volume that exists.
        found = cluster.get(StorageClass, class_name) or StorageClass(metadata=Metadata(), provisioner=class_name)
        if not cluster.get(VolumeClaim, own, pod.namespace):
            metadata = Metadata(name=own, namespace=pod.namespace)
            new.append((VolumeClaim(metadata=metadata, spec=copied(old.spec, volume_name="")), found))
    if site.patcher.quotas.against_volumes([claim for claim, _ in new], pod.namespace):
        return False
    checks = (each.passing for each in late_binding(new, snapshot) if not isinstance(each, str))
    return not new or bool(reduce(and_, checks, snapshot.table.everywhere).any())


def cautions_for(site: Site, change: Change) -> list[str]:
    """Any change that frees a pod leads to its replacement, by a rollout or by an eviction."""
    if not (pod := site.pod) or not pod.metadata.controller:
        return []
    cluster = site.patcher.cluster
    template = as_admitted(Template(metadata=pod.metadata, spec=copied(pod.spec, priority=None)), cluster)
    causes = refusals(template, cluster) or site.patcher.quotas.against_replacing(copied(pod, spec=template.spec))
    causes += (f"the ResourceClaimTemplate {it} is gone" for it in [missing_claim_template(pod, cluster)] if it)
    if causes:
        workload = cluster.workload_of(pod)
        return [f"{workload} would lose the pod, as a new one is refused: {causes[0]}. Repair that first."]
    return _rollout_cautions(site, pod, change)


def _rollout_cautions(site: Site, pod: Pod, change: Change) -> list[str]:
    rolled = (each.target for each in change.patches if part_of(each.patch, "spec", "template"))
    if not (target := next((each for each in rolled if each.kind == "Deployment"), None)):
        return []
    deployment = site.patcher.json(target.subject)
    cautions = volume_cautions(deployment, _claims(site, pod))
    if _surges(deployment) and _keeps_all_pods(deployment, len(site.patcher.pods_of(target.subject))):
        for cause in (*site.patcher.quotas.against_one_more(pod), *_no_place(site, pod)):
            cautions.append(f"Its rollout may never finish, as it starts one more pod first: {cause}. {_ONE_AT_A_TIME}")
    return cautions


def volume_cautions(deployment: Json, claims: Iterable[VolumeClaim]) -> list[str]:
    """A Deployment that surges keeps the old pod until the new one is ready, and both need the same volume."""
    return [
        f"Its rollout may never finish, as the old pod holds the claim {each.name}. {_RECREATE}"
        for each in claims
        if _surges(deployment) and not any(mode.endswith("Many") for mode in each.spec.access_modes)
    ]


def _surges(deployment: Json) -> bool:
    strategy = part_of(deployment, "spec", "strategy")
    return part_of(strategy, "type") != "Recreate" and part_of(strategy, "rollingUpdate", "maxSurge") not in (0, "0%")


def _keeps_all_pods(deployment: Json, replicas: int) -> bool:
    """A percentage is rounded down."""
    stated = part_of(deployment, "spec", "strategy", "rollingUpdate", "maxUnavailable")
    percent = "25" if stated is None else str(stated).removesuffix("%")
    return stated == 0 if isinstance(stated, int) else percent.isdecimal() and int(percent[:9]) * replicas < 100


def _no_place(site: Site, pod: Pod) -> Iterator[str]:
    """A new node is a new host, and an autoscaler adds one. It is seldom in a new zone, and has no claim's devices."""
    from scalegate.snapshot.filters.affinity import ruled_out_by

    shared = next(filter(None, (each.resource_claim_name for each in pod.spec.resource_claims)), None)
    if shared and not site.run.scheduler.first_fit(copied(pod), site.run.snapshot.table.everywhere):
        yield f"it doesn't fit where its claim {shared} is"
    for term in pod.spec.affinity.apart or ():
        if term.topology_key != HOSTNAME and "pod-template-hash" not in term.match_label_keys:
            allowed = site.run.scheduler.allowed_nodes(pod)
            if allowed.any() and not (allowed & ~ruled_out_by(pod, term, site.run.snapshot)).any():
                yield f"its anti-affinity leaves no {term.topology_key} free"


def _claims(site: Site, pod: Pod) -> list[VolumeClaim]:
    found = (site.patcher.cluster.get(VolumeClaim, each.claim_name, pod.namespace) for each in pod.spec.volumes)
    return list(filter(None, found))
