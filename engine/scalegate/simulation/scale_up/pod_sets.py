"""Pending pods in sets of equal ones, and whether a set can be placed by arithmetic alone."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from scalegate.simulation.state import Simulation
from scalegate.snapshot.attachments import claimed_volumes
from scalegate.snapshot.labels import SelectorIndex
from scalegate.snapshot.pod_counts import PodQuery, affinity_query, spread_query
from scalegate.snapshot.refusals import UndecidedError
from scalegate_schemas.objects.meta import Amounts
from scalegate_schemas.objects.nodes import HOSTNAME
from scalegate_schemas.objects.pods import AffinityTerm, Pod, PodSpec, Spread


@dataclass(eq=False)
class EqualPods:
    pods: list[Pod]
    likeness: int = -1
    """The same for sets that every rule treats alike."""
    one_by_one: bool = True
    """Where one pod goes may change where another may go, by more than the resources that it takes."""
    one_per_node: bool = False
    """For a set that isn't placed one by one: it has a host port, or avoids its own pods."""

    @cached_property
    def pod(self) -> Pod:
        """The last, which is in the snapshot only once the whole set is."""
        return self.pods[-1]

    @cached_property
    def requests(self) -> Amounts:
        return self.pod.requests

    @cached_property
    def spread_keys(self) -> tuple[str, ...]:
        return tuple(each.topology_key for each in self.pod.spec.required_spreads)

    @cached_property
    def topology_keys(self) -> tuple[str, ...]:
        return tuple(key for _, key in _queries(self.pod))

    @cached_property
    def depends_on_neighbours(self) -> bool:
        """A node that refused it may take it once other pods have been placed."""
        return bool(self.pod.spec.affinity.near or self.spread_keys)


Waiting = dict[EqualPods, int]
"""How many pods of each set have no node yet. They are the last of the set."""


def pod_sets(sim: Simulation, pods: Sequence[Pod], told_apart_by: Callable[[Pod], Hashable]) -> list[EqualPods]:
    """Labels that no selector reads, such as a StatefulSet's pod name, don't split a set."""
    read = {key for spec in {id(pod.spec): pod.spec for pod in pods}.values() for key in _label_keys(spec)}
    for pod in pods:  # every anti-affinity term is then known, before any pod is asked who avoids it
        sim.snapshot.footprint(pod)
    grouped: dict[tuple[int, Hashable], list[Pod]] = defaultdict(list)
    numbers: dict[Hashable, int] = {}
    for pod in sorted(pods, key=lambda pod: (pod.namespace, pod.name)):
        labels = frozenset(label for label in pod.metadata.labels.items() if label[0] in read)
        likeness = numbers.setdefault(told_apart_by(pod), len(numbers))
        grouped[likeness, (_constraints(sim, pod), pod.namespace, labels)].append(pod)
    sets = [EqualPods(equal, likeness) for (likeness, _), equal in grouped.items()]
    _find_independent(sim, sets)
    return sets


def _constraints(sim: Simulation, pod: Pod) -> Hashable:
    try:
        return sim.scheduler.likeness(pod, with_labels=False)
    except UndecidedError:
        return id(pod.spec), frozenset(pod.metadata.labels.items())


def _label_keys(spec: PodSpec) -> Iterator[str]:
    terms = (*(spec.affinity.near or ()), *(spec.affinity.apart or ()))
    selecting: list[AffinityTerm | Spread] = [*terms, *spec.required_spreads]
    for each in selecting:
        yield from each.match_label_keys
        yield from (requirement.key for requirement in each.label_selector.requirements) if each.label_selector else ()
    yield from (key for term in terms for key in term.mismatch_label_keys)


def _queries(pod: Pod) -> Iterator[tuple[PodQuery, str]]:
    """The pods that it counts, each with the topology key."""
    for term in (*(pod.spec.affinity.near or ()), *(pod.spec.affinity.apart or ())):
        yield affinity_query(pod, [term]), term.topology_key
    for spread in pod.spec.required_spreads:
        yield spread_query(pod, spread), spread.topology_key


def _find_independent(sim: Simulation, sets: Sequence[EqualPods]) -> None:
    askers: dict[tuple[PodQuery, str], list[EqualPods]] = defaultdict(list)
    for each in sets:
        for query in set(_queries(each.pod)):
            askers[query].append(each)
    index: SelectorIndex[tuple[PodQuery, str]] = SelectorIndex()
    for query in askers:
        index.add(query[0].requirements, query)
    ports = Counter(port for each in sets for port in {port[:2] for port in each.pod.spec.host_ports})
    linked, avoid_themselves = set[EqualPods](), set[EqualPods]()
    shared: set[tuple[PodQuery, str]] = set()
    for each in sets:
        for query in index.matching(each.pod.metadata.labels):
            # A namespaceSelector is left to the filter, which has its own way of reading one.
            if any(scope.selector is not None or each.pod.namespace in scope.names for scope in query[0].scopes):
                if query[1] == HOSTNAME and askers[query] == [each] and query[0].scopes[0].selector is None:
                    avoid_themselves.add(each)
                else:
                    linked.add(each)
                    shared.add(query)
    linked.update(each for query in shared for each in askers[query])
    for each in sets:
        spec = each.pod.spec
        each.one_by_one = (
            each in linked
            or each.depends_on_neighbours
            or sim.snapshot.devices.is_needed_by(each.pod)
            or any(claimed_volumes(each.pod))
            or any(ports[port[:2]] > 1 for port in spec.host_ports)
        )
        each.one_per_node = not each.one_by_one and (each in avoid_themselves or bool(spec.host_ports))
