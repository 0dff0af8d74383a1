"""Volume claims that wait for their first consumer: each takes a spare volume on the node, or has one provisioned."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.filters.check import Check, Checks
from scalegate.snapshot.ledger import Snapshot
from scalegate.snapshot.nodes import Mask, NodeTable
from scalegate_schemas.objects.selectors import NodeSelector, NodeSelectorTerm, Requirements, selects
from scalegate_schemas.objects.storage import CsiDriver, PersistentVolume, StorageClass, VolumeClaim

SELECTED_NODE = "volume.kubernetes.io/selected-node"
_NO_PROVISIONER = ("", "kubernetes.io/no-provisioner")


class _Ask(NamedTuple):
    """All that decides which volume a claim gets, so that equal claims share an answer."""

    size: int
    storage_class: str
    access_modes: frozenset[str]
    form: tuple[str, str]
    selector: Requirements
    reserved: str
    """The volume that names this claim as its own, if any."""


class _Stock(NamedTuple):
    spare: dict[str, list[PersistentVolume]]
    """By class, the smallest first."""
    reserved: dict[tuple[str, str], list[PersistentVolume]]


def within_reach(volume: PersistentVolume, table: NodeTable) -> Mask:
    if not volume.spec.node_affinity:
        return table.everywhere
    terms = volume.spec.node_affinity.node_selector_terms
    if not any(term.match_fields for term in terms):
        return table.selected(volume.spec.node_affinity)
    # The scheduler matches a volume against a node's labels alone, so matchFields always matches.
    if any(term.match_fields and not term.match_expressions for term in terms):
        return table.everywhere
    by_labels = tuple(NodeSelectorTerm(match_expressions=term.match_expressions) for term in terms)
    return table.selected(NodeSelector(node_selector_terms=by_labels))


def late_binding(waiting: Sequence[tuple[VolumeClaim, StorageClass]], snapshot: Snapshot) -> Checks:
    cluster, table = snapshot.cluster, snapshot.table
    asks = sorted(
        ((_ask(claim, cluster), claim, of) for claim, of in waiting if SELECTED_NODE not in claim.metadata.annotations),
        key=lambda each: each[0].size,
    )
    masks = _spare_volumes(tuple(ask for ask, _, _ in asks), table, cluster)
    matched = {claim.name: mask for (_, claim, _), mask in zip(asks, masks, strict=True)}
    for claim, storage_class in waiting:
        yield from _unknowns(claim, storage_class, snapshot)
        passing = _provisionable(storage_class, table)
        if claim.name not in matched:
            node = claim.metadata.annotations[SELECTED_NODE]
            if passing.any():
                text = f"not the one that was chosen for the claim {claim.name}"
                yield Check(passing & table.named([node]), "VolumeProvisioning", text)
                continue
        elif cluster.has_all("PersistentVolume"):
            passing = passing | matched[claim.name]
        elif storage_class.provisioner in _NO_PROVISIONER:
            yield f"which existing volume the claim {claim.name} could bind to, as the input lacks PersistentVolumes"
            continue
        yield Check(
            passing, "VolumeProvisioning", "with no volume to bind, and none to be provisioned", storage_class.name
        )


def _unknowns(claim: VolumeClaim, storage_class: StorageClass, snapshot: Snapshot) -> Iterator[str]:
    provisioner, stock = storage_class.provisioner, _stock(snapshot.cluster)
    if (driver := snapshot.cluster.get(CsiDriver, provisioner)) and driver.tracks_capacity:
        yield f"the storage capacity of {driver.name}"
    if provisioner.startswith("kubernetes.io/") and provisioner not in _NO_PROVISIONER:
        yield f"the attach limit of the in-tree provisioner {provisioner}"
    # The ledger doesn't record which volume a placed pod's claim would get.
    if snapshot.claim_users.get((claim.namespace, claim.name)):
        yield f"where the volume of the claim {claim.name}, which another pod uses too, will be"
    elif stock.spare.get(storage_class.name) and snapshot.unbound_claim_users.get(storage_class.name):
        yield f"whether other pods take the spare volumes of the class {storage_class.name} first"


def _provisionable(storage_class: StorageClass, table: NodeTable) -> Mask:
    if storage_class.provisioner in _NO_PROVISIONER:
        return table.nowhere
    reachable = table.nowhere if storage_class.allowed_topologies else table.everywhere
    for term in storage_class.allowed_topologies:
        reachable = reachable | table.labelled(term.requirements)
    return reachable


def _ask(claim: VolumeClaim, cluster: Cluster) -> _Ask:
    spec = claim.spec
    selector = spec.selector.requirements if spec.selector else ()
    form = spec.volume_mode, spec.volume_attributes_class_name
    ask = _Ask(spec.size or 0, spec.storage_class_name or "", frozenset(spec.access_modes), form, selector, "")
    for volume in _stock(cluster).reserved.get((claim.namespace, claim.name), ()):
        if volume.spec.claim_ref and volume.spec.claim_ref.uid in ("", claim.metadata.uid) and _holds(volume, ask):
            return ask._replace(reserved=volume.name)
    return ask


def _holds(volume: PersistentVolume, ask: _Ask) -> bool:
    spec = volume.spec
    same_form = (spec.volume_mode, spec.volume_attributes_class_name) == ask.form
    return same_form and spec.storage_class_name == ask.storage_class and (spec.size or 0) >= ask.size


@lru_cache(maxsize=256)
def _spare_volumes(asks: tuple[_Ask, ...], table: NodeTable, cluster: Cluster) -> list[Mask]:
    """For each claim in turn, the nodes where it gets a volume: the smallest that will do and is still left there."""
    taken: dict[str, Mask] = {}
    masks = []
    for ask in asks:
        if reserved := cluster.get(PersistentVolume, ask.reserved):
            masks.append(within_reach(reserved, table))
            continue
        served = table.nowhere
        for volume in _stock(cluster).spare.get(ask.storage_class, ()):
            if (
                _holds(volume, ask)
                and ask.access_modes.issubset(volume.spec.access_modes)
                and selects(ask.selector, volume.metadata.labels)
            ):
                before = taken.get(volume.name, table.nowhere)
                serving = within_reach(volume, table) & ~before & ~served
                served, taken[volume.name] = served | serving, before | serving
        masks.append(served)
    return masks


@lru_cache(maxsize=2)
def _stock(cluster: Cluster) -> _Stock:
    stock = _Stock(defaultdict(list), defaultdict(list))
    for volume in sorted(cluster.all(PersistentVolume), key=lambda volume: volume.spec.size or 0):
        if volume.metadata.deletion_timestamp:
            continue
        if reference := volume.spec.claim_ref:
            stock.reserved[reference.namespace, reference.name].append(volume)
        elif volume.phase in ("Available", None):  # one that is still a manifest has no phase
            stock.spare[volume.spec.storage_class_name].append(volume)
    return stock
