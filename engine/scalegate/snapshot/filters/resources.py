"""What a node can run out of."""

from scalegate.snapshot.filters.check import Check, Checks
from scalegate.snapshot.ledger import Snapshot
from scalegate.snapshot.nodes import Mask
from scalegate_schemas.objects.pods import Pod

_FIRST_ROWS = 256


def host_ports(pod: Pod, snapshot: Snapshot) -> Checks:
    if pod.shared_spec.host_ports:
        taken = (
            row
            for port in pod.shared_spec.host_ports
            for address, users in snapshot.port_users[port.protocol, port.number].items()
            if port.clashes_with((port.protocol, port.number, address))
            for row in users
        )
        yield Check(~snapshot.table.mask(taken), "HostPortTaken", "with its host port taken")


def room(pod: Pod, snapshot: Snapshot) -> Checks:
    for resource, amount in pod.requests.items():
        text = "at the pod limit" if resource == "pods" else f"short of {resource}"
        passing = snapshot.free(resource) >= amount
        if snapshot.devices.serves(resource):
            passing |= snapshot.table.allocatable(resource) == 0
        yield Check(passing, "InsufficientResource", text, resource)


def first_with_room(pod: Pod, snapshot: Snapshot, among: Mask) -> int | None:
    """The first row that passes `room`, for a pod that needs no device. The search seldom gets far."""
    start, size = among.tobytes().find(1), _FIRST_ROWS
    while 0 <= start < len(among):
        left = among[rows := slice(start, start + size)]
        for resource, amount in pod.requests.items():
            left = left & (snapshot.free(resource)[rows] >= amount)
        if (found := left.tobytes().find(1)) >= 0:
            return start + found
        start, size = start + size, len(among)
    return None


def unknown_room(pod: Pod, snapshot: Snapshot) -> Checks:
    if snapshot.resizing:
        yield "the room taken by pods that are being resized"
    if any(gap.node for gap in snapshot.cluster.gaps):
        yield "the room taken by malformed objects"
    if snapshot.lacks_pods:
        yield "the room taken by pods that the input seems to lack"
