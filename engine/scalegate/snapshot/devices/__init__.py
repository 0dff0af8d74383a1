"""Dynamic resource allocation: which devices exist, who holds them, and what a pod would take."""

from scalegate.snapshot.devices.claims import DeviceDemand
from scalegate.snapshot.devices.ledger import CLAIM_ELSEWHERE, NO_DEVICES, Allocation, DeviceLedger, LedgerError
from scalegate.snapshot.devices.pools import Pool
from scalegate.snapshot.devices.search import SEARCH_BUDGET
from scalegate.snapshot.devices.usage import PoolUse

__all__ = [
    "CLAIM_ELSEWHERE",
    "NO_DEVICES",
    "SEARCH_BUDGET",
    "Allocation",
    "DeviceDemand",
    "DeviceLedger",
    "LedgerError",
    "Pool",
    "PoolUse",
]
