"""Claims that already hold devices. Finding devices for the others is the allocator's job."""

from scalegate.snapshot.devices import CLAIM_ELSEWHERE
from scalegate.snapshot.filters.check import Check, Checks
from scalegate.snapshot.ledger import Snapshot
from scalegate_schemas.objects.pods import Pod


def allocated_claims(pod: Pod, snapshot: Snapshot) -> Checks:
    if pod.spec.resource_claims and (demand := snapshot.devices.demand(pod)).pins:
        yield Check(snapshot.devices.pinned(demand, snapshot.table), *CLAIM_ELSEWHERE)
