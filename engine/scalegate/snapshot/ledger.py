"""What runs on every node, with fork and revert."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import AbstractContextManager
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from scalegate.snapshot.attachments import Attachment, attachments, claimed_volumes
from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.devices import Allocation, DeviceLedger
from scalegate.snapshot.groups import Group, NodeGroups
from scalegate.snapshot.journal import Fork, Journal
from scalegate.snapshot.nodes import Column, Mask, NodeTable
from scalegate.snapshot.pod_counts import CountedPod, PodCounts, Tally, count_into
from scalegate_schemas.objects.devices import SliceSpec
from scalegate_schemas.objects.meta import Amounts
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.storage import PersistentVolume, VolumeAttachment, VolumeClaim

_VOLUMES_OF = "volumes of "
"""They are counted as a resource that no node has, so that the column follows the table."""


class Footprint(NamedTuple):
    """All that a pod changes on a node, apart from its devices."""

    pod: Pod
    requests: Amounts
    entry: CountedPod
    tallies: Sequence[Tally]
    attachments: Collection[Attachment]


class NewNode(NamedTuple):
    node: Node
    slices: Sequence[SliceSpec] | None = None
    """Its devices, all free. None keeps those that it has."""
    group: Group | None = None
    """The group that an added node counts toward."""


class Snapshot:
    """Pods are told apart by identity, so two pods made from one template never collide."""

    def __init__(self, cluster: Cluster, groups: NodeGroups | None = None, lacks_pods: bool = False) -> None:
        self.cluster, self.groups, self.lacks_pods = cluster, groups or NodeGroups(), lacks_pods
        self.table = NodeTable(cluster.all(Node))
        self.draining: Mask = self.table.nowhere
        """Nodes that are being emptied. They are tainted, and still domains for topology spread."""
        self.cordoned: Mask = self.table.nowhere
        """Nodes that the simulation has cordoned. As for `draining`, the caller keeps pods off them."""
        self.leaving: Mask = self.table.nowhere
        """Nodes that are on their way out, and no longer count toward their groups."""
        self.present: Mask = self.table.everywhere
        """Nodes that have not been deleted."""
        self.pod_counts = PodCounts(cluster)
        self.port_users: dict[tuple[str, int], dict[str, Tally]] = defaultdict(lambda: defaultdict(dict))
        self.claim_users: dict[tuple[str, str], Tally] = defaultdict(dict)
        self.unbound_claim_users: dict[str, Tally] = defaultdict(dict)
        """By the StorageClass of a claim that has no volume."""
        self.attachment_users: dict[Attachment, Tally] = defaultdict(dict)
        self.resizing: Tally = {}
        self._journal = Journal()
        self.devices = DeviceLedger(cluster, self._journal)
        self._free: dict[str, Column] = {}
        self._free_cells: dict[str, memoryview] = {}
        """Views of the same columns, in which one cell changes faster."""
        self._footprints: dict[int, Footprint] = {}
        self._rows: dict[int, int] = {}
        self._pods: dict[int, dict[int, Pod]] = defaultdict(dict)
        self._add_bound_pods()
        for attachment in cluster.all(VolumeAttachment):
            volume = cluster.get(PersistentVolume, attachment.spec.volume_name or "")
            if volume and volume.spec.csi and attachment.spec.node_name in self.table.row:
                attached = Attachment(attachment.spec.attacher, volume.spec.csi.volume_handle)
                self._attach(attached, self.table.row[attachment.spec.node_name], 1)

    def fork(self) -> AbstractContextManager[Fork]:
        """Changes made inside the block are reverted at its end, unless the fork is kept."""
        return self._journal.fork()

    def on_revert(self, undo: Callable[[], object]) -> None:
        """For what a caller keeps about the changes that it has just made."""
        self._journal.on_revert(undo)

    def free(self, resource: str) -> Column:
        """Per node. It is negative where pods were added by force."""
        if resource not in self._free:
            self._free[resource] = self.table.allocatable(resource).copy()
        return self._free[resource]

    def attached(self, driver: str) -> Column:
        """The distinct volumes of a CSI driver on each node."""
        return -self.free(_VOLUMES_OF + driver)

    def pods_on(self, node: str) -> list[Pod]:
        return sorted(self._pods[self.table.row[node]].values(), key=attrgetter("namespace", "name"))

    def node_of(self, pod: Pod) -> str | None:
        row = self._rows.get(id(pod))
        return None if row is None else self.table.names[row]

    def add(self, pod: Pod, node: str, allocation: Allocation | None = None) -> None:
        """Put a pod on a node, unchecked. It gets no devices but those of `allocation`."""
        if id(pod) in self._rows:
            raise ValueError(f"{pod.subject} is already on a node")
        if allocation:
            self.devices.take(pod, allocation)
        footprint, row = self.footprint(pod), self.table.row[node]
        self._move(footprint, row, 1)
        self._journal.on_revert(self._move, footprint, row, -1)

    def remove(self, pod: Pod, keep_devices: bool = False) -> None:
        footprint, row = self.footprint(pod), self._rows[id(pod)]
        self._move(footprint, row, -1)
        self._journal.on_revert(self._move, footprint, row, 1)
        if self.devices.is_needed_by(pod) and not keep_devices:
            self.devices.release(pod)

    def replace(self, pod: Pod, patched: Pod) -> None:
        """Put another version of a pod in its place. It keeps its devices."""
        row = self._rows[id(pod)]
        for each, change in ((pod, -1), (patched, 1)):
            self._move(self.footprint(each), row, change)
            self._journal.on_revert(self._move, self.footprint(each), row, -change)

    def drain(self, node: str) -> None:
        """Taint a node and take every pod off it."""
        self._set("draining", self.draining | self.table.named([node]))
        for pod in list(self._pods[self.table.row[node]].values()):
            self.remove(pod)

    def set_cordoned(self, nodes: Mask) -> None:
        self._set("cordoned", nodes)

    def set_present(self, nodes: Mask) -> None:
        """For nodes that are added together, and arrive one by one."""
        self._set("present", nodes)

    def mark_leaving(self, node: str) -> None:
        self._set("leaving", self.leaving | self.table.named([node]))
        if group := self.groups.leave(node):
            self._journal.on_revert(self.groups.join, node, group)

    def delete(self, node: str) -> None:
        self.drain(node)
        self.mark_leaving(node)
        self._set("present", self.present & ~self.table.named([node]))

    def put_nodes(self, new: Iterable[NewNode]) -> None:
        """Add nodes as the last rows, which is cheap. One whose name is taken replaces that node and keeps its pods."""
        table, nodes = self.table, {}
        for node, slices, group in new:
            nodes[node.name] = node
            if slices is not None:
                self.devices.set_slices(node.name, slices)
            if group:
                self.groups.join(node.name, group)
                self._journal.on_revert(self.groups.leave, node.name, True)
        self._journal.on_revert(self._use_table, table)
        if table.row.keys().isdisjoint(nodes):
            self._use_table(NodeTable(list(nodes.values()), table))
        else:
            self._use_table(NodeTable(list((dict(zip(table.names, table.nodes, strict=True)) | nodes).values())))

    def widened(self, mask: Mask, fill: bool = False) -> Mask:
        """A mask that was made for another table, cut or padded to fit this one."""
        return np.concatenate([mask, np.full(len(self.table), fill)])[: len(self.table)]

    def footprint(self, pod: Pod) -> Footprint:
        footprint = self._footprints.get(id(pod))
        if footprint is None:
            tallies = [self.resizing] if pod.status.resizing else []
            for protocol, port, address in pod.shared_spec.host_ports:
                tallies.append(self.port_users[protocol, port][address])
            claims = list(claimed_volumes(pod)) if pod.shared_spec.volumes else ()
            for _, name in claims:
                tallies.append(self.claim_users[pod.namespace, name])
                if (claim := self.cluster.get(VolumeClaim, name, pod.namespace)) and not claim.spec.volume_name:
                    tallies.append(self.unbound_claim_users[claim.spec.storage_class_name or ""])
            attached = attachments(pod, self.cluster) if claims else ()
            footprint = Footprint(pod, pod.requests, self.pod_counts.entry(pod), tallies or (), attached)
            self._footprints[id(pod)] = footprint
        return footprint

    def _add_bound_pods(self) -> None:
        """Most never move, and need no footprint. Requests are summed in lists, as arrays are slow cell by cell."""
        rows = self.table.row
        requested: dict[str, list[int]] = defaultdict(lambda: [0] * len(rows))
        others = []
        for pod in self.cluster.all(Pod):
            if (row := rows.get(pod.node)) is not None and not pod.finished:
                spec = pod.shared_spec
                # These come last, so that each anti-affinity term finds its pods, and not each pod the terms.
                if spec.affinity.apart or spec.volumes or spec.host_ports or pod.status.resizing:
                    others.append((pod, row))
                else:
                    self._rows[key := id(pod)], self._pods[row][key] = row, pod
                    self.pod_counts.add(pod, row)
                for resource, amount in pod.requests.items():
                    requested[resource][row] += amount
        for pod, row in others:
            self._count(self.footprint(pod), row, 1)
        for resource, amounts in requested.items():
            self.free(resource)[:] -= np.array(amounts, dtype=np.int64)

    def _move(self, footprint: Footprint, row: int, change: int) -> None:
        self._count(footprint, row, change)
        for resource, amount in footprint.requests.items():
            if (cells := self._free_cells.get(resource)) is None:
                cells = self._free_cells[resource] = self.free(resource).data
            cells[row] -= change * amount

    def _count(self, footprint: Footprint, row: int, change: int) -> None:
        pod, _, entry, tallies, attached = footprint
        if change > 0:
            self._rows[id(pod)] = row
            self._pods[row][id(pod)] = pod
        else:
            del self._rows[id(pod)], self._pods[row][id(pod)]
        entry.count(row, change)
        for tally in tallies:
            count_into(tally, row, change)
        for attachment in attached:
            self._attach(attachment, row, change)

    def _attach(self, attachment: Attachment, row: int, change: int) -> None:
        users = self.attachment_users[attachment]
        was_attached = row in users
        count_into(users, row, change)
        if was_attached != (row in users):
            self.free(_VOLUMES_OF + attachment.driver)[row] -= change

    def _set(self, name: str, mask: Mask) -> None:
        self._journal.on_revert(setattr, self, name, getattr(self, name))
        setattr(self, name, mask)

    def _use_table(self, table: NodeTable) -> None:
        shared = min(len(table), len(self.table))
        for resource, free in self._free.items():
            self._free[resource] = table.allocatable(resource).copy()
            self._free[resource][:shared] -= (self.table.allocatable(resource) - free)[:shared]
        self.table, self._free_cells = table, {}
        self.draining, self.leaving = self.widened(self.draining), self.widened(self.leaving)
        self.cordoned, self.present = self.widened(self.cordoned), self.widened(self.present, fill=True)
