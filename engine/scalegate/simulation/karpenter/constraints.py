"""What a pod asks of a node. Karpenter takes preferences as requirements, and gives them up one at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Literal, NamedTuple

from scalegate.simulation.karpenter.requirements import LabelValues, label_values, normalized
from scalegate.snapshot.attachments import claimed_volumes
from scalegate.snapshot.cluster import Cluster
from scalegate.snapshot.pod_counts import PodQuery, affinity_query, spread_query
from scalegate_schemas.objects.nodes import HOSTNAME, Toleration
from scalegate_schemas.objects.pods import AffinityTerm, Pod, PodPreference, Spread
from scalegate_schemas.objects.selectors import NodeSelectorTerm, Requirements, equal_to
from scalegate_schemas.objects.storage import PersistentVolume, StorageClass, VolumeClaim

ANY_SOFT_TAINT = Toleration(operator="Exists", effect="PreferNoSchedule")
_MOST_VOLUME_ALTERNATIVES = 256


class Term(NamedTuple):
    """A constraint between pods, over the domains of a label."""

    kind: Literal["affinity", "anti-affinity", "topology spread"]
    key: str
    query: PodQuery
    max_skew: int = 0
    min_domains: int = 1
    on_nodes: tuple[Requirements, ...] | None = None
    """Pods count only on nodes that meet one of these."""
    tolerating: tuple[Toleration, ...] | None = None
    """Pods count only on nodes whose taints these tolerate."""


@dataclass(frozen=True, eq=False)
class Attempt:
    """A pod's constraints after so many of its preferences were given up."""

    required: Requirements
    preferred: Requirements
    tolerations: tuple[Toleration, ...]
    terms: tuple[Term, ...]
    preference: str | None
    """The first preference that is still in force, in words."""

    @cached_property
    def values(self) -> LabelValues:
        return label_values(self.required + self.preferred)

    @cached_property
    def gains_from_others(self) -> bool:
        """Placing other pods may open a domain to it."""
        spread = (term.key != HOSTNAME for term in self.terms if term.kind == "topology spread")
        return any(spread) or any(term.kind == "affinity" for term in self.terms)

    @cached_property
    def required_values(self) -> LabelValues:
        return label_values(self.required)


def requirements_of(term: NodeSelectorTerm) -> Requirements:
    return normalized(each.requirement for each in term.match_expressions)


def node_alternatives(pod: Pod) -> list[Requirements]:
    """Its node selector, joined with each term of its required node affinity."""
    selector, affinity = normalized(equal_to(pod.shared_spec.node_selector)), pod.shared_spec.affinity.node
    return [selector + requirements_of(term) for term in (affinity.node_selector_terms if affinity else ())] or [
        selector
    ]


def attempts(pod: Pod, respect_preferences: bool, pools_have_soft_taints: bool) -> Iterator[Attempt]:
    """In Karpenter's order. Of the node affinity's terms, and of its preferences, only the first is in force."""
    affinity, nodes, tolerations = pod.shared_spec.affinity, node_alternatives(pod), pod.shared_spec.tolerations
    spreads = pod.shared_spec.required_spreads
    firm = [_term("affinity", pod, term) for term in affinity.near or ()]
    firm += (_term("anti-affinity", pod, term) for term in affinity.apart or ())
    soft: list[Term] = []
    soft_nodes: list[Requirements] = []
    soft_spreads: list[Spread] = []
    if respect_preferences:
        soft += (_term("affinity", pod, term) for term in _by_weight(affinity.prefers_near))
        soft += (_term("anti-affinity", pod, term) for term in _by_weight(affinity.prefers_apart))
        heaviest_first = sorted(affinity.prefers_node or (), key=lambda each: -each.weight)
        soft_nodes += (requirements_of(each.preference) for each in heaviest_first)
        soft_spreads += (each for each in pod.shared_spec.topology_spread_constraints if each not in spreads)
    while True:
        terms = (*firm, *soft, *(_spread(pod, each, nodes, tolerations) for each in (*spreads, *soft_spreads)))
        preferences = (
            *(f"preferred pod {term.kind} over {term.key}" for term in soft),
            *("preferred node affinity" for _ in soft_nodes),
            *(f"ScheduleAnyway spread over {each.topology_key}" for each in soft_spreads),
        )
        yield Attempt(nodes[0], soft_nodes[0] if soft_nodes else (), tolerations, terms, next(iter(preferences), None))
        if len(nodes) > 1:
            del nodes[0]
        elif preferences:
            del (soft or soft_nodes or soft_spreads)[0]
        elif pools_have_soft_taints and ANY_SOFT_TAINT not in tolerations:
            tolerations += (ANY_SOFT_TAINT,)
        else:
            return


def _by_weight(preferences: Sequence[PodPreference] | None) -> list[AffinityTerm]:
    return [each.pod_affinity_term for each in sorted(preferences or (), key=lambda each: -each.weight)]


def _term(kind: Literal["affinity", "anti-affinity"], pod: Pod, term: AffinityTerm) -> Term:
    return Term(kind, term.topology_key, affinity_query(pod, [term])._replace(skip_terminating=True))


def _spread(pod: Pod, spread: Spread, nodes: Sequence[Requirements], tolerations: tuple[Toleration, ...]) -> Term:
    return Term(
        "topology spread",
        spread.topology_key,
        spread_query(pod, spread),
        spread.max_skew,
        spread.min_domains,
        tuple(nodes) if spread.node_affinity_policy == "Honor" and all(nodes) else None,
        tolerations if spread.node_taints_policy == "Honor" else None,
    )


def volume_alternatives(pod: Pod, cluster: Cluster) -> list[Requirements]:
    """Where its volumes are, or can be made. One of them must be met."""
    found: list[Requirements] = [()]
    for _, name in claimed_volumes(pod):
        if (claim := cluster.get(VolumeClaim, name, pod.namespace)) and (places := _places(claim, cluster)):
            found = list({tuple(dict.fromkeys(a + b)): None for a, b in product(found, places)})
            del found[_MOST_VOLUME_ALTERNATIVES:]
    return found


def _places(claim: VolumeClaim, cluster: Cluster) -> list[Requirements]:
    if claim.spec.volume_name:
        volume = cluster.get(PersistentVolume, claim.spec.volume_name)
        terms = volume.spec.node_affinity.node_selector_terms if volume and volume.spec.node_affinity else ()
        # Karpenter expects a local volume to be made again on the next node.
        local = bool(volume and not volume.spec.csi and not volume.spec.in_tree_disk)
        return [tuple(each for each in requirements_of(term) if not local or each.key != HOSTNAME) for term in terms]
    storage_class = cluster.get(StorageClass, claim.spec.storage_class_name or "")
    return [normalized(each.requirements) for each in (storage_class.allowed_topologies if storage_class else ())]
