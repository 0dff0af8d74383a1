"""Who makes up a node's utilization, and who has booked room."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from scalegate.decisions.run import Run
from scalegate.decisions.scale_down import Candidate
from scalegate.facts.utilization import counted_and_ignored
from scalegate.snapshot.devices import PoolUse
from scalegate.snapshot.refusals import UndecidedError
from scalegate_schemas.answers.explanation import Booking, PoolUsage, Share, Utilization
from scalegate_schemas.objects.devices import ResourceClaim
from scalegate_schemas.objects.pods import Pod


def bookings_of(run: Run) -> list[Booking]:
    return [
        Booking(request=request, nodes=dict(sorted(nodes.items())))
        for request, pods in sorted(run.bookings.items())
        if (nodes := Counter(filter(None, map(run.snapshot.node_of, pods))))
    ]


def utilization_of(candidate: Candidate) -> Utilization | None:
    """None if the node has no utilization."""
    try:
        measured = candidate.measure()
    except UndecidedError:
        return None
    node, run = candidate.node, candidate.run
    pools = run.snapshot.devices.usage(node.name)
    devices = [
        PoolUsage(name=name, used=sum(pod.requests.get(name, 0) for pod in candidate.pods), total=total)
        for name in run.params["gpu-resources"]
        if (total := node.allocatable.get(name))
    ]
    devices += (PoolUsage(name=pool.driver, used=pool.used, total=pool.devices) for pool in pools)
    shares = [*_by_requests(candidate, measured.resource), *_by_claims(run, candidate.pods, pools)]
    return Utilization(value=measured.value, resource=measured.resource, shares=shares, devices=devices)


def _by_requests(candidate: Candidate, resource: str) -> list[Share]:
    def requested(pods: Sequence[Pod]) -> int:
        return sum(pod.requests.get(resource, 0) for pod in pods)

    counted, ignored = counted_and_ignored(candidate.run, candidate.pods)
    available = max(candidate.node.allocatable.get(resource, 0) - requested(ignored), 1)
    by_owner: dict[tuple[str, str], list[Pod]] = defaultdict(list)
    for pod in counted:
        if pod.requests.get(resource):
            by_owner[_owner_and_note(candidate.run, pod)].append(pod)
    shares = [
        Share(holder=holder, share=requested(pods) / available, pods=[p.subject for p in pods], note=note)
        for (holder, note), pods in by_owner.items()
    ]
    return sorted(shares, key=lambda each: (-(each.share or 0), each.holder))


def _owner_and_note(run: Run, pod: Pod) -> tuple[str, str]:
    if pod.daemon_set or pod.mirror:
        return "DaemonSets" if pod.daemon_set else "Static pods", ""
    if request := pod.booked_by:
        return request, "booked"
    return run.cluster.workload_of(pod), "" if pod.node else "not bound yet"


def _by_claims(run: Run, pods: Sequence[Pod], pools: Sequence[PoolUse]) -> Iterator[Share]:
    for claim in sorted({claim for pool in pools for claim in pool.claims}):
        _, namespace, name = claim.split("/", 2)
        stored = run.cluster.get(ResourceClaim, name, namespace)
        reserved = {each.name for each in stored.status.reserved_for} if stored else {name.partition(":")[0]}
        users = [p for p in pods if p.namespace == namespace and (p.name in reserved or name in _claim_names(p))]
        note = _owner_and_note(run, users[0])[1] if users else "no pod on this node uses it"
        holder = claim if stored or not users else _owner_and_note(run, users[0])[0]
        yield Share(holder=holder, share=None, pods=[pod.subject for pod in users], note=note)


def _claim_names(pod: Pod) -> set[str]:
    return {each.resource_claim_name for each in (*pod.spec.resource_claims, *pod.status.resource_claim_statuses)}
