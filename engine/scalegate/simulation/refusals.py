"""Why nodes refuse a pod, in detail: what the pod wants, the nearest that they have, and what would help."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property, reduce
from itertools import compress

import numpy as np

from scalegate.simulation.state import Simulation
from scalegate.snapshot.devices.requests import fewest_devices
from scalegate.snapshot.filters import Check
from scalegate.snapshot.filters.spread import spread_domains
from scalegate.snapshot.nodes import Column, Mask, NodeTable
from scalegate.snapshot.refusals import UndecidedError
from scalegate.snapshot.scheduler import Feasibility
from scalegate.wording import capitalized, counted, nodes_refused, predicate, some_of
from scalegate_schemas.answers.base import Refused
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.devices import DeviceClass, ResourceSlice
from scalegate_schemas.objects.nodes import HOSTNAME, Toleration
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.selectors import NodeExpression, Requirement, Requirements, equal_to
from scalegate_schemas.objects.storage import PersistentVolume, StorageClass, VolumeClaim
from scalegate_schemas.units import format_amount

Advice = tuple[str, str]
"""The detail and the fix."""

_NO_ADVICE: Advice = ("", "")
_OPERATORS = {"In": "{}={}", "NotIn": "{} other than {}", "Gt": "{} above {}", "Lt": "{} below {}"}


def explain_refusals(sim: Simulation, pod: Pod, among: Mask, new: bool = False) -> list[Refused]:
    """The cause that rules out the most nodes comes first."""
    return RefusalExplainer(sim, among, new).refusals(pod)


def in_words(refused: Sequence[Refused]) -> str:
    """For the end of a sentence."""
    causes = "; ".join(nodes_refused(each.nodes, each.text) for each in refused)
    details = " ".join(dict.fromkeys(each.detail for each in refused if each.detail))
    return f"{causes}. {details}".rstrip(". ") or "there is no ready node to try"


class RefusalExplainer:
    """For many pods, while the snapshot stays as it is. With `new`, `among` is what a group would add."""

    def __init__(self, sim: Simulation, among: Mask, new: bool = False) -> None:
        self._sim, self._among, self._new = sim, among, new
        self._known: dict[Hashable, Advice] = {}
        self._by_cause: dict[str, Callable[[Pod, str, Mask], Advice]] = {
            "InsufficientResource": self._resource,
            "SchedulingGated": lambda *_: ("", "Ask the controller that set the gate why it has not removed it."),
            "NodeAffinity": self._node_affinity,
            "UntoleratedTaint": self._taint,
            "VolumeClaimNotFound": self._missing_claim,
            "UnboundVolumeClaim": self._unbound_claim,
            "VolumeNodeAffinity": self._volume_affinity,
            "VolumeZone": self._volume_zone,
            "VolumeProvisioning": self._storage_class,
            "TopologySpread": self._spread,
        }

    @property
    def _table(self) -> NodeTable:
        return self._sim.snapshot.table

    def refusals(self, pod: Pod) -> list[Refused]:
        return self.feasibility(pod, always=True)[1]

    def feasibility(self, pod: Pod, always: bool = False) -> tuple[Feasibility, list[Refused]]:
        """Unless `always`, the refusals have no detail if some node takes the pod."""
        ruled_out: list[tuple[Check, Mask]] = []
        feasible = self._sim.scheduler.feasibility(pod, self._among, ruled_out)
        detailed = always or not feasible.passing.any()
        advice = {
            (check.cause, check.text): self._by_cause[check.cause](pod, check.about, nodes)
            for check, nodes in reversed(ruled_out)
            if detailed and check.cause in self._by_cause
        }
        found = []
        for why, count in feasible.refusals.items():
            detail, fix = advice.get(why) or (self._of_devices(pod, why.cause, ruled_out) if detailed else _NO_ADVICE)
            found.append(Refused(cause=why.cause, text=why.text, nodes=count, detail=detail, fix=fix))
        return feasible, found

    def _the_nodes(self, nodes: Mask) -> str:
        """The subject and verb of a sentence."""
        return "a new node has" if self._new else "the node has" if nodes.sum() == 1 else "those nodes have"

    def _resource(self, pod: Pod, resource: str, nodes: Mask) -> Advice:
        if resource == "pods":
            return "", "Raise the kubelet's maxPods, or add a node."
        snapshot = self._sim.snapshot
        if snapshot.devices.is_needed_by(pod) and not snapshot.devices.serves(resource):
            suited = snapshot.devices.pinned if self._new else snapshot.devices.candidates
            nodes = nodes & suited(snapshot.devices.demand(pod), self._table)
            if not nodes.any():  # More room would not help on them.
                return _NO_ADVICE
        free, wanted = np.maximum(snapshot.free(resource)[nodes], 0), pod.requests[resource]
        most, total = int(free.max()), int(free.sum())
        asks, at_most = f"The pod requests {format_amount(resource, wanted)} {resource}", format_amount(resource, most)
        sizes = self._table.allocatable(resource)
        if not sizes[nodes].any():
            fix = f"Check the name of the resource, and that a node offers {resource}."
            return f"{asks}, and {self._the_nodes(nodes)} none.", "" if self._new or sizes.any() else fix
        lower = f"Request at most {at_most} {resource}, or " if most else ""
        if self._new:
            return f"{asks}, and a new node has {at_most} free.", capitalized(f"{lower}use larger nodes.")
        detail, more = f"{asks}, and the most that a node has free is {at_most}.", "add a node"
        if (self._among & self._sim.scheduler.allowed_nodes(pod) & (snapshot.free(resource) >= wanted)).any():
            detail = f"{asks}, and the most that one of the nodes that lack it has free is {at_most}."
        elif total >= wanted:
            in_total = f"The nodes have {format_amount(resource, total)} free in total"
            detail = f"{asks}. {in_total}, but none has more than {at_most}."
            more = "move pods so that one node has enough free"
        if snapshot.devices.demand(pod).pins:
            return detail, capitalized(f"{lower}make room on the node that has its claim.")
        return detail, capitalized(f"{lower}{more if sizes[nodes].max() >= wanted else 'add a larger node'}.")

    def _node_affinity(self, pod: Pod, _: str, nodes: Mask) -> Advice:
        always, affinity = equal_to(pod.spec.node_selector), pod.spec.affinity.node
        terms = [_requirements(term.match_expressions) for term in affinity.node_selector_terms] if affinity else [()]
        lacking = self._nearest([always + term for term in terms], nodes)
        if not lacking:
            return _NO_ADVICE
        if self._new and any(each.key == HOSTNAME and each.operator == "In" for each in lacking):
            return f"The pod selects {_wanted(lacking)}, and a new node has a name of its own.", ""
        # If other nodes match, the trouble is what rules those out.
        some_match = any((self._table.labelled(always + term) & self._among).any() for term in terms if always + term)
        if not self._new and (self._table.labelled(lacking) & nodes).any():  # Each part is met, on other nodes.
            whole = _wanted(next(always + term for term in terms if set(lacking) <= {*always, *term}))
            fix = "" if some_match else "Change the pod's selector, or add such a node."
            return f"The pod selects {whole}, and none of those nodes has all of that.", fix
        where = "the group's nodes and its template" if self._new else "a node"
        fix = f"Change the pod's selector, or label {where} to match {_wanted(lacking)}."
        return f"The pod selects {self._unmet(lacking, nodes)}.", "" if some_match else fix

    def _missing_claim(self, pod: Pod, name: str, _: Mask) -> Advice:
        if self._sim.cluster.get(VolumeClaim, name, pod.namespace):
            return "", f"Make the claim {name} anew once it is gone, or give the pod another claimName."
        detail = f"The namespace {pod.namespace} has no PersistentVolumeClaim {name}."
        return detail, f"Create the claim {name}, or correct the pod's claimName."

    def _unbound_claim(self, pod: Pod, name: str, _: Mask) -> Advice:
        return "", f"See why no volume is made for it: `kubectl describe pvc {name} -n {pod.namespace}`."

    def _volume_affinity(self, _: Pod, name: str, nodes: Mask) -> Advice:
        volume = self._sim.cluster.get(PersistentVolume, name)
        terms = volume.spec.node_affinity.node_selector_terms if volume and volume.spec.node_affinity else ()
        return self._needed_by(f"Its volume {name}", [_requirements(term.match_expressions) for term in terms], nodes)

    def _volume_zone(self, _: Pod, label: str, nodes: Mask) -> Advice:
        key, _equals, zones = label.partition("=")
        return self._needed_by("Its volume", [(Requirement(key, "In", frozenset(zones.split("__"))),)], nodes)

    def _storage_class(self, _: Pod, name: str, nodes: Mask) -> Advice:
        found = self._sim.cluster.get(StorageClass, name)
        terms = [each.requirements for each in found.allowed_topologies] if found else []
        return self._needed_by(f"Its StorageClass {name}", terms, nodes)

    def _needed_by(self, what: str, terms: Sequence[Requirements], nodes: Mask) -> Advice:
        if not (lacking := self._nearest(terms, nodes)):
            return _NO_ADVICE
        if self._new and any(each.key == HOSTNAME for each in lacking):
            return f"{what} needs {_wanted(lacking)}, and a new node has a name of its own.", ""
        fix = f"Add a node with {_wanted(lacking)}."
        if self._new:
            fix = f"If the group's nodes do get {_wanted(lacking)}, put that label in its template."
            if all(self._values(each.key, nodes) for each in lacking):
                fix = f"It takes a group whose nodes have {_wanted(lacking)}."
        return f"{what} needs {self._unmet(lacking, nodes)}.", fix

    def _nearest(self, terms: Iterable[Requirements], nodes: Mask) -> Requirements:
        """The fewest requirements of any one term that any of the nodes fails."""
        found = []
        for term in filter(None, terms):
            failing = np.stack([~self._table.labelled((each,))[nodes] for each in term])
            found.append(tuple(compress(term, failing[:, failing.sum(axis=0).argmin()])))
        return min(found, key=len, default=())

    def _unmet(self, lacking: Requirements, nodes: Mask) -> str:
        key = "labels", lacking, nodes.tobytes()
        if key not in self._known:
            self._known[key] = " and ".join(self._instead(each, nodes) for each in lacking), ""
        return f"{_wanted(lacking)}, but {self._the_nodes(nodes)} {self._known[key][0]}"

    def _instead(self, requirement: Requirement, nodes: Mask) -> str:
        key, wanted = requirement.key, min(requirement.values, default="")
        if others := [value for value in self._values(key, nodes) if not requirement.accepts(value)]:
            nearest = get_close_matches(wanted[:100], others[:500], n=3, cutoff=0)
            return f"{key}={' or '.join(nearest)}{' and other values' if len(others) > 3 else ''}"
        labels = {k: v for row in nodes.nonzero()[0][:500] for k, v in self._table.nodes[row].metadata.labels.items()}
        same_value = [name for name, value in sorted(labels.items()) if value in requirement.values]
        same_name = [name for name in same_value if _unprefixed(name) == _unprefixed(key)]
        # A long prefix in common doesn't make two keys alike.
        similar = [name for name in labels if get_close_matches(_unprefixed(key), [_unprefixed(name)])]
        near = (
            same_name[:1]
            or get_close_matches(key[:300], same_value, 1, 0.5)
            or get_close_matches(key[:300], similar, 1, 0.8)
        )
        return f"no label {key}" + (f" (the nearest is {near[0]}={labels[near[0]]})" if near and near != [key] else "")

    def _values(self, key: str, nodes: Mask) -> list[str]:
        codes, values = self._table.domains(key)
        present = set(np.unique(codes[nodes]).tolist())
        return sorted(value for value, code in values.items() if value is not None and code in present)

    def _taint(self, pod: Pod, key: str, nodes: Mask) -> Advice:
        taints = (each for each in self._table.nodes[nodes.argmax()].spec.taints if each.key == key)
        taint = next(each for each in taints if each.effect != "PreferNoSchedule" and not pod.spec.tolerates(each))
        shown = f"{key}{'=' if taint.value else ''}{taint.value}:{taint.effect}"
        near = [each for each in pod.spec.tolerations if get_close_matches(key[:300], [each.key], cutoff=0.9)]
        only = f", only {near[0].key}={near[0].value}:{near[0].effect or 'any effect'}" if near else ""
        detail = f"The pod doesn't tolerate the taint {shown}{only}."
        if key.startswith("node.kubernetes.io/"):
            return detail, "Kubernetes sets this taint for the node's state, so fix the node."
        if why_not := self._why_not_anyway(pod, nodes):
            return f"{detail} Tolerating it would not help: {why_not}.", ""
        value = f'value: "{taint.value}"' if taint.value else "operator: Exists"
        return detail, f"If it belongs there, add the toleration {{key: {key}, {value}, effect: {taint.effect}}}."

    def _why_not_anyway(self, pod: Pod, nodes: Mask) -> str:
        """Empty if taints are all that keeps the pod off one of the nodes, or if that can't be known."""
        tolerating = copied(pod, spec=copied(pod.spec, tolerations=(Toleration(operator="Exists"),)))
        with suppress(UndecidedError):
            found = self._sim.scheduler.feasibility(tolerating, nodes)
            of_new_node = (f"a new node {predicate(each.text)}" for each in found.refusals)
            return "" if found.passing.any() else "; ".join(of_new_node) if self._new else found.why_not()
        return ""

    def _spread(self, pod: Pod, key: str, nodes: Mask) -> Advice:
        codes, values = self._table.domains(key)
        if not codes[nodes].any():
            return (
                f"The pod spreads over {key}, and {self._the_nodes(nodes)} no such label.",
                f"Label the nodes with {key}.",
            )
        domains = next(each for each in spread_domains(pod, self._sim.snapshot) if each.constraint.topology_key == key)
        existing, spread = np.unique(codes[domains.nodes]), domains.constraint
        here = int(domains.pods[codes[nodes]].min())
        if len(existing) < max(spread.min_domains, 1):
            detail = f"Its spread over {key} has minDomains {spread.min_domains} and finds only {len(existing)}"
            return (
                f"{detail}, so each takes at most {spread.max_skew}.",
                "Lower minDomains, or add a node in a new domain.",
            )
        fewest = int(domains.pods[existing].min())
        emptiest = existing[domains.pods[existing] == fewest]
        names = [str(name) for name in np.array(list(values), dtype=object)[emptiest]]
        detail = (
            f"Its maxSkew over {key} is {spread.max_skew}: the count of matching pods is {fewest} in "
            f"{some_of(sorted(names), 3)}, and already {here} or more where it is refused."
        )
        closed = reduce(
            np.logical_or, self._table.untolerated(pod.spec.tolerations).values(), self._sim.snapshot.draining
        )
        if spread.node_taints_policy == "Ignore" and closed[domains.nodes & np.isin(codes, emptiest)].all():
            why = "A node that is tainted or being drained counts as an empty domain."
            return f"{detail} {why}", "Set `nodeTaintsPolicy: Honor` in the constraint."
        return detail, f"Make room in {names[0]}, raise maxSkew, or set `whenUnsatisfiable: ScheduleAnyway`."

    def _of_devices(self, pod: Pod, cause: str, ruled_out: Sequence[tuple[Check, Mask]]) -> Advice:
        if cause == "DeviceClassNotFound":
            return self._device_classes
        if cause != "InsufficientDevices":
            return _NO_ADVICE
        wanted = sum(map(fewest_devices, self._sim.snapshot.devices.demand(pod).shapes))
        nodes = reduce(np.logical_and, (~refused for _, refused in ruled_out), self._among)
        free = {driver: counts[nodes] for driver, counts in self._free_devices.items()}
        asks = f"The pod claims {counted(wanted, 'device') if wanted else 'all devices of a kind'}"
        if not (free := {driver: counts[counts >= 0] for driver, counts in free.items() if counts.max() >= 0}):
            no_driver = not (self._new or self._free_devices)
            fix = "Check that the DRA driver runs, and publishes its ResourceSlices." if no_driver else ""
            return f"{asks}, and {self._the_nodes(nodes)} no devices of its own.", fix
        has = "; ".join(
            f"{name} has {each.sum()} free, and at most {each.max()} on one node" for name, each in free.items()
        )
        most = max(int(each.max()) for each in free.values())
        if most >= max(wanted, 1):
            return (
                f"{asks}. The driver {has}, but they don't match.",
                "Check the selectors and constraints of the claim and its class.",
            )
        return (
            f"{asks}. The driver {has}.",
            f"Claim at most {most}, or add a node." if most else "Add a node with such devices.",
        )

    @cached_property
    def _free_devices(self) -> dict[str, Column]:
        """By driver, for each node. It is -1 where the node has none."""
        free: dict[str, Column] = defaultdict(lambda: np.full(len(self._table), -1))
        for row in self._among.nonzero()[0].tolist():
            for pool in self._sim.snapshot.devices.usage(self._table.names[row]):
                free[pool.driver][row] = max(free[pool.driver][row], 0) + pool.devices - pool.used
        return dict(sorted(free.items()))

    @cached_property
    def _device_classes(self) -> Advice:
        classes = [each.name for each in self._sim.cluster.all(DeviceClass)]
        drivers = sorted({each.spec.driver for each in self._sim.cluster.all(ResourceSlice)})
        detail = (
            f"A claim names a DeviceClass that doesn't exist. The classes are: {some_of(classes) or 'none'}. "
            f"The drivers that publish devices are: {some_of(drivers) or 'none'}."
        )
        rename = ", or name one that exists in deviceClassName" if classes else ""
        return detail, f"Install the DRA driver that provides the class{rename}."


def _unprefixed(key: str) -> str:
    return key.rpartition("/")[2][:63]


def _requirements(expressions: Iterable[NodeExpression]) -> Requirements:
    return tuple(each.requirement for each in expressions)


def _wanted(requirements: Requirements) -> str:
    def shown(key: str, operator: str, values: frozenset[str]) -> str:
        if operator in _OPERATORS:
            return _OPERATORS[operator].format(key, " or ".join(sorted(values)))
        return f"the label {key}" if operator == "Exists" else f"no label {key}"

    return " and ".join(shown(*each) for each in requirements)
