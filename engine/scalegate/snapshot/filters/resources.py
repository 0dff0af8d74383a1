"""What a node can run out of."""

from scalegate.snapshot.filters.check import Check, Checks
from scalegate.snapshot.ledger import Snapshot
from scalegate_schemas.objects.pods import Pod


def host_ports(pod: Pod, snapshot: Snapshot) -> Checks:
    if pod.spec.host_ports:
        taken = (
            row
            for port in pod.spec.host_ports
            for address, users in snapshot.port_users[port.protocol, port.number].items()
            if port.clashes_with((port.protocol, port.number, address))
            for row in users
        )
        yield Check(~snapshot.table.mask(taken), "HostPortTaken", "with its host port taken")


def room(pod: Pod, snapshot: Snapshot) -> Checks:
    for resource, amount in pod.spec.requests.items():
        text = "at the pod limit" if resource == "pods" else f"short of {resource}"
        passing = snapshot.free(resource) >= amount
        if snapshot.devices.serves(resource):
            passing |= snapshot.table.allocatable(resource) == 0
        yield Check(passing, "InsufficientResource", text, resource)
    if snapshot.resizing:
        yield "the room taken by pods that are being resized"
    if any(gap.node for gap in snapshot.cluster.gaps):
        yield "the room taken by malformed objects"
    if snapshot.lacks_pods:
        yield "the room taken by pods that the input seems to lack"
