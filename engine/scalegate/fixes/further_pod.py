"""Whether the further pod that a change needs would start: a second replica, or the first pod of a rollout.

The filters are imported late: they bring in numpy, which the gate doesn't need.
"""

from collections.abc import Iterable, Iterator
from functools import reduce
from operator import and_

from scalegate.fixes.patches import Site
from scalegate.simulation.edits import part_of
from scalegate_schemas.changes import Change
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.meta import Json, Metadata
from scalegate_schemas.objects.nodes import HOSTNAME
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.storage import StorageClass, VolumeClaim

_ONE_AT_A_TIME = "Set maxUnavailable of its strategy to 1."


def replica_can_start(site: Site, pod: Pod, name: str) -> bool:
    """As far as quotas and volumes go, for a pod like this one that has that name."""
    from scalegate.snapshot.filters.late_binding import late_binding

    if site.patcher.quotas.against_one_more(pod):
        return False
    cluster, snapshot, new = site.patcher.cluster, site.run.snapshot, []
    for old in (each for each in _claims(site, pod) if each.name.endswith(f"-{pod.name}")):
        own, class_name = old.name.removesuffix(pod.name) + name, old.spec.storage_class_name or ""
        # With no class, a claim can only bind to a volume that exists.
        found = cluster.get(StorageClass, class_name) if class_name else StorageClass(metadata=Metadata())
        if found and not cluster.get(VolumeClaim, own, pod.namespace):
            metadata = Metadata(name=own, namespace=pod.namespace)
            new.append((VolumeClaim(metadata=metadata, spec=copied(old.spec, volume_name="")), found))
    checks = (each.passing for each in late_binding(new, snapshot) if not isinstance(each, str))
    return not new or bool(reduce(and_, checks, snapshot.table.everywhere).any())


def rollout_cautions(site: Site, change: Change) -> list[str]:
    rolled = (each.target for each in change.patches if part_of(each.patch, "spec", "template"))
    if not (pod := site.pod) or not (target := next((each for each in rolled if each.kind == "Deployment"), None)):
        return []
    deployment = site.patcher.json(target.subject)
    cautions = volume_cautions(deployment, _claims(site, pod))
    if _surges(deployment) and _keeps_all_pods(deployment, len(site.patcher.pods_of(target.subject))):
        for cause in (*site.patcher.quotas.against_one_more(pod), *_no_free_domain(site, pod)):
            cautions.append(f"Its rollout may never finish, as it starts one more pod first: {cause}. {_ONE_AT_A_TIME}")
    return cautions


def volume_cautions(deployment: Json, claims: Iterable[VolumeClaim]) -> list[str]:
    """A Deployment that surges keeps the old pod until the new one is ready, and both need the same volume."""
    return [
        f"Its rollout may never finish, as the old pod holds the claim {each.name}. Use the strategy Recreate."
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


def _no_free_domain(site: Site, pod: Pod) -> Iterator[str]:
    """A new node is a new host, and an autoscaler adds one. It is seldom in a new zone."""
    from scalegate.snapshot.filters.affinity import ruled_out_by

    for term in pod.spec.affinity.apart or ():
        if term.topology_key != HOSTNAME and "pod-template-hash" not in term.match_label_keys:
            allowed = site.run.scheduler.allowed_nodes(pod)
            if allowed.any() and not (allowed & ~ruled_out_by(pod, term, site.run.snapshot)).any():
                yield f"its anti-affinity leaves no {term.topology_key} free"


def _claims(site: Site, pod: Pod) -> list[VolumeClaim]:
    found = (site.patcher.cluster.get(VolumeClaim, each.claim_name, pod.namespace) for each in pod.spec.volumes)
    return list(filter(None, found))
