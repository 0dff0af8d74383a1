"""Changes to suppose before planning: nodes that are removed, cordoned or added, and manifests or patches."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field

from pydantic import ValidationError

from scalegate.decisions.drain import stuck_pod_warnings
from scalegate.decisions.run import Run
from scalegate.discovery.history import failed_drains
from scalegate.errors import describe_invalid, did_you_mean, problem
from scalegate.rules.library import Library
from scalegate.rules.params import Origin
from scalegate.simulation.applying import apply_manifests
from scalegate.simulation.budgets import Budgets
from scalegate.simulation.edits import Patcher
from scalegate.simulation.new_nodes import add_nodes, like_node
from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.names import find_nodes
from scalegate.sources.manifests import Manifests
from scalegate.wording import some_of
from scalegate_schemas.changes import Patch
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.kinds import KINDS
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod, PodStatus
from scalegate_schemas.objects.workloads import Budget
from scalegate_schemas.report import Notice

MOST_ADDED_NODES = 5000


@dataclass
class WhatIf:
    remove: Sequence[str] = ()
    cordon: Sequence[str] = ()
    add: Mapping[str, int] = field(default_factory=dict)
    apply: Manifests | None = None

    summary: list[str] = field(default_factory=list, init=False)
    """What was changed, in words."""
    warnings: list[Notice] = field(default_factory=list, init=False)
    applied: list[Pod] = field(default_factory=list, init=False)
    """New pods, which are pending."""
    _minimums: dict[str, int] = field(default_factory=dict, init=False)

    def __bool__(self) -> bool:
        return bool(self.remove or self.cordon or self.add or self.apply)

    def change_objects(self, cluster: Cluster, library: Library) -> tuple[Cluster, Library]:
        if not all(0 <= count <= MOST_ADDED_NODES for count in (*self.add.values(), sum(self.add.values()))):
            raise problem(f"the count of added nodes must be from 0 to the limit of {MOST_ADDED_NODES:,}")
        if self.apply:
            applied = apply_manifests(self.apply, cluster, library)
            cluster, self.applied = applied.rolled_out()
            self.warnings += (*(copied(each, caveat=True) for each in applied.skipped), *applied.warnings)
            self._summarize("applied", [item.subject for item in applied.items])
            cluster, library = self.patch(cluster, library, list(_patches_in(self.apply)))
        nodes = find_nodes(self.cordon, cluster.all(Node))
        self._summarize("cordoned", [node.name for node in nodes])
        return cluster.changed(copied(node, spec=copied(node.spec, unschedulable=True)) for node in nodes), library

    def patch(self, cluster: Cluster, library: Library, patches: Sequence[Patch]) -> tuple[Cluster, Library]:
        patcher = Patcher(Budgets(cluster))
        patched = patcher.apply(patches, cluster.all(Pod))
        # The nodes of these pods may not do for them any more.
        moving = (pod for name, pod in patched.pods.items() if _needs(pod) != _needs(patcher.find(name)))
        new = [*patched.added, *(copied(pod, node="", status=PodStatus()) for pod in moving)]
        self.applied, self._minimums = self.applied + new, self._minimums | patched.minimums
        self._summarize("patched", list(dict.fromkeys(patch.target.subject for patch in patches)))
        for target in (each.target for each in patches if each.target.namespace and each.target.kind not in KINDS):
            message = "What its operator makes of the patch is not simulated. Only patches for its pods count."
            self.warnings.append(
                Notice(code="patch-not-simulated", subject=target.subject, message=message, caveat=True)
            )
        # A drain that failed under a budget says nothing about the patched one.
        changed = (each for each in cluster.all(Budget) if patcher.find(each.subject, patched.cluster) is not each)
        nodes = {pod.node for budget in changed for pod in patcher.budgets.pods(budget)}
        failures = [event for node, each in failed_drains(cluster).items() if node in nodes for event in each.events]
        cluster = patched.cluster.changed([*patched.pods.values(), *new], failures)
        return cluster, library.setting(patched.params, Origin.COMMAND_LINE, "a patch")

    def again(self) -> "WhatIf":
        """For another run on the objects that this one has changed."""
        other = copy(self)
        other.summary, other.warnings = [], []
        return other

    def change_snapshot(self, run: Run) -> None:
        """Once readiness and nomination are judged."""
        nodes, groups = run.cluster.all(Node), run.groups.by_name
        for title, size in self._minimums.items():
            if title not in groups:
                raise problem(
                    f"a patch is for the group {title}, which is not in the input", hint=did_you_mean(title, groups)
                )
            groups[title].min_size = size
        for typed, count in sorted(self.add.items()):
            models = find_nodes([typed], nodes)
            model = next((node for node in models if node.name in run.ready), models[0])
            run.ready.update(add_nodes(run, [like_node(run, model)] * count))
            self.summary.append(f"added: {count:,} like {model.name}")
        removed = find_nodes(self.remove, nodes)
        self.warnings += stuck_pod_warnings(run, removed)
        for node in removed:
            self._displace(run, run.snapshot.pods_on(node.name))
            run.snapshot.delete(node.name)
            run.ready.discard(node.name)
            run.starting.discard(node.name)
        self._summarize("removed", [node.name for node in removed])

    def _displace(self, run: Run, pods: Sequence[Pod]) -> None:
        for pod in pods:
            if pod.daemon_set or pod.mirror or pod.metadata.deletion_timestamp:
                continue
            if pod.node and not pod.metadata.controller:
                message = "It is lost with its node, as no controller would recreate it."
                self.warnings.append(Notice(code="pod-lost", subject=pod.subject, message=message, caveat=True))
            else:
                run.displaced.append(pod)

    def _summarize(self, done: str, names: Sequence[str]) -> None:
        if names:
            self.summary.append(f"{done}: {some_of(names, 6)}")


def _needs(pod: Pod) -> object:
    return pod.requests, pod.spec.node_selector, pod.spec.affinity, pod.spec.host_ports


def _patches_in(manifests: Manifests) -> Iterator[Patch]:
    for raw in manifests.others:
        if (raw.api_version, raw.kind) == ("scalegate/v1", "Patch"):
            try:
                yield Patch.model_validate_json(bytes(raw.json))
            except ValidationError as error:
                raise problem(f"not a valid Patch: {describe_invalid(error.errors()[0])}", raw.place) from None
