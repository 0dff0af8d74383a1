"""The autoscaler's loop, repeated until it asks for nothing more.

Each loop packs the pending pods onto the nodes that exist or are on their way, makes an option for each group from the
pods that are left, lets the expanders choose one, and adds its nodes.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from random import Random
from typing import NamedTuple

from scalegate.simulation.scale_up.expanders import Choice
from scalegate.simulation.scale_up.headroom import Headroom, MayGrow
from scalegate.simulation.scale_up.limits import Limits, UnreadableError
from scalegate.simulation.scale_up.options import GroupTemplate, Option, estimate, packing_key
from scalegate.simulation.scale_up.packing import Packing
from scalegate.simulation.scale_up.pod_sets import EqualPods
from scalegate.simulation.scale_up.setup import Setup
from scalegate.snapshot.groups import Group
from scalegate.snapshot.refusals import UndecidedError
from scalegate_schemas.objects.pods import Pod

_MOST_ROUNDS = 50


class Loss(NamedTuple):
    question: MayGrow
    winner: Group
    expander: str


@dataclass
class LoopResult:
    added: list[GroupTemplate] = field(default_factory=list)
    """One for each new node."""
    grown: dict[Group, MayGrow] = field(default_factory=dict)
    """What each group was asked when it first grew."""
    lost: dict[Group, Loss] = field(default_factory=dict)
    tied: dict[Group, set[Group]] = field(default_factory=lambda: defaultdict(set))
    """For a group that was chosen at random, the others that could have been."""
    unknown: dict[Group, MayGrow] = field(default_factory=dict)
    """The groups among which the input doesn't say how the autoscaler chooses, for this `cause`."""
    cause: UndecidedError | UnreadableError | None = None

    @property
    def counts(self) -> Counter[Group]:
        return Counter(each.group for each in self.added)


class Provisioned(NamedTuple):
    """The nodes that are added for an atomic ProvisioningRequest, and those of its pods that go on them."""

    outcome: LoopResult
    pods: Sequence[Pod]


class Loops:
    """`may_grow` is the policy: it puts a question for each of some sets, and gives those that get a yes.

    Whatever it says, no group passes its maximum, and the cluster passes no limit.
    With `templates`, only those are tried and no limit applies, to see what a group could do.
    """

    def __init__(
        self,
        setup: Setup,
        sets: Sequence[EqualPods],
        may_grow: Callable[[MayGrow, Sequence[EqualPods]], list[EqualPods]],
        templates: Sequence[GroupTemplate] | None = None,
    ) -> None:
        self._setup, self._sim, self.sets, self._may_grow = setup, setup.sim, sets, may_grow
        limited, self._templates = templates is None, setup.templates if templates is None else templates
        self._start = Packing(setup, sets, new_nodes_only=not limited)
        self._constrained = [each for each in sets if each.one_by_one or each.topology_keys]
        """The sets for which more than the size of a node counts."""
        self.steps = 0
        """How many options have been made."""
        self._options: dict[object, Option] = {}
        self._unreadable: UndecidedError | UnreadableError | None = None
        try:
            self._sim.require_params("max-nodes-total", "max-nodes-per-scaleup", "balance-similar-node-groups")
            limits = Limits.of(self._sim)
        except (UndecidedError, UnreadableError) as error:
            self._unreadable, limits = error if limited else None, Limits(self._sim.params, {})
        sizes = {group: self._sim.groups.size(group) for group in setup.groups}
        self._headroom = Headroom(sizes, limits if limited else None, self._sim.params["max-nodes-per-scaleup"])
        self.needing_nodes = self._order_sets() if limited else set()
        self._all_have_room = limited and not self.needing_nodes

    def _order_sets(self) -> set[EqualPods]:
        """Pods for which no group may grow must not take the room of the others. Gives the sets that lack room."""
        with self.packed(LoopResult()) as packing:
            if not packing.waiting:
                return set()
        served: set[EqualPods] = set()
        for template, sets in self._setup.fitting(self.sets, self._templates).items():
            if left := [each for each in sets if each not in served]:
                served.update(self._may_grow(self._headroom.question(template, left[0]), left))
        self._start.put_last(set(self.sets) - served)
        return set(packing.waiting)

    def run(self, outcome: LoopResult, shuffle: Random | None = None) -> LoopResult:
        """Go on from `outcome` until packing all pods anew asks for nothing more.

        With `shuffle`, every loop packs anew, in a random order, as the real autoscaler does. Without, the pods are
        packed in a good order, and keep their nodes from loop to loop.
        """
        below_minimum = any(size < (group.min_size or 0) for group, size in self._headroom.sizes.items())
        if self._all_have_room and not (shuffle or outcome.added or below_minimum):
            return outcome
        packing = None
        for _ in range(_MOST_ROUNDS):
            before = len(outcome.added)
            with self._sim.snapshot.fork():
                packing = self._start.anew(outcome.added, shuffle, packing)
                while (nodes := self._scale_up(outcome, packing) + self._to_minimum(outcome)) and not shuffle:
                    packing.add(nodes)
            if len(outcome.added) == before:
                break
        return outcome

    @contextmanager
    def first_round(self) -> Iterator[tuple[LoopResult, Packing]]:
        """The snapshot after loops in which the pods keep their nodes. They are not packed anew."""
        with self.packed(outcome := LoopResult()) as packing:
            while nodes := self._scale_up(outcome, packing):
                packing.add(nodes)
            yield outcome, packing

    def run_atomic(self) -> LoopResult:
        """One loop, which adds nodes for all of the pods or for none."""
        outcome = LoopResult()
        with self.packed(outcome) as packing:
            self._scale_up(outcome, packing, atomic=True)
        return outcome

    @contextmanager
    def packed(self, outcome: LoopResult) -> Iterator[Packing]:
        """The snapshot with the outcome's nodes, and the pods packed."""
        with self._sim.snapshot.fork():
            yield self._start.anew(outcome.added)

    def unreadable_settings(self) -> list[UnreadableError]:
        limits = [self._unreadable] if isinstance(self._unreadable, UnreadableError) else []
        return limits + self._setup.expanders.unreadable_settings()

    def headroom(self, outcome: LoopResult) -> Headroom:
        return self._headroom.after(outcome.added)

    def _scale_up(self, outcome: LoopResult, packing: Packing, atomic: bool = False) -> list[GroupTemplate]:
        """One loop. Its nodes are added to `outcome` too."""
        if not packing.waiting:
            return []
        headroom = self.headroom(outcome)
        allowed = self._allowed(packing, headroom)
        options = [self._option(template, allowed, packing, headroom) for template in allowed]
        options = [each for each in options if each.nodes and (not atomic or each.pods == packing.waiting)]
        if not (choice := self._choose(options, outcome, headroom)):
            return []
        # Of equals, a group without GPUs is named first, and in one group the zone that has gained the fewest nodes.
        gained = Counter(outcome.added)
        best = sorted(choice.best, key=lambda each: (len(each.template.node.allocatable), gained[each.template]))
        shares = [headroom.share_out(each.nodes, self._sharing(each.template, allowed)) for each in best]
        winner, nodes = best[0], shares[0]
        if atomic and len(nodes) < winner.nodes:
            return []
        for other, share in zip(best, shares, strict=True):
            if _compete(winner, other) and Counter(e.group for e in share) != Counter(e.group for e in nodes):
                outcome.tied[nodes[0].group].add(other.template.group)
        for option, expander in (*choice.dropped, *((each, "random") for each in best[1:])):
            if _compete(winner, option):
                question = headroom.question(option.template, next(filter(winner.pods.get, option.pods)))
                outcome.lost[question.group] = Loss(question, nodes[0].group, expander)
        for template in nodes:
            outcome.grown.setdefault(template.group, headroom.question(template, next(iter(winner.pods))))
        outcome.added += nodes
        return nodes

    def _to_minimum(self, outcome: LoopResult) -> list[GroupTemplate]:
        """Groups below their minimum size are asked whether they grow to it, though no pod needs that."""
        before, below = len(outcome.added), (each for each in self._templates if each.group.min_size)
        for template in below if self.sets else ():
            if self._headroom.sizes[template.group] < (minimum := template.group.min_size or 0):
                headroom = self.headroom(outcome)
                question = headroom.question(template, self.sets[0])._replace(has_room=True)
                count = min(minimum - question.size, headroom.nodes_allowed(template))
                if count > 0 and self._may_grow(question, self.sets[:1]):
                    outcome.grown.setdefault(template.group, question)
                    outcome.added += [template] * count
        return outcome.added[before:]

    def _allowed(self, packing: Packing, headroom: Headroom) -> dict[GroupTemplate, list[EqualPods]]:
        """The sets that each template may grow for."""
        with_room = [each for each in self._templates if headroom.nodes_allowed(each)]
        allowed = {
            template: self._may_grow(headroom.question(template, sets[0]), sets)
            for template, sets in self._setup.fitting(packing.waiting, with_room).items()
            if sets
        }
        return {template: sets for template, sets in allowed.items() if sets}

    def _sharing(
        self, template: GroupTemplate, allowed: Mapping[GroupTemplate, Sequence[EqualPods]]
    ) -> list[GroupTemplate]:
        """The template, and one of each similar group that takes all of its pods."""
        similar = (each for each in self._setup.similar(template) if {*allowed[template]} <= {*allowed.get(each, ())})
        return list({each.group: each for each in (template, *similar)}.values())

    def _option(
        self,
        template: GroupTemplate,
        allowed: Mapping[GroupTemplate, Sequence[EqualPods]],
        packing: Packing,
        headroom: Headroom,
    ) -> Option:
        waiting = {each: packing.waiting[each] for each in allowed[template]}
        most = headroom.nodes_to_estimate(self._sharing(template, allowed))
        self.steps += 1
        constrained = [each for each in self._constrained if each in waiting]
        key = packing_key(self._sim, template, constrained), most, tuple(waiting), tuple(waiting.values())
        known = packing.options if any(each.one_by_one for each in constrained) else self._options
        if not (option := known.get(key)):
            option = known[key] = estimate(self._sim, packing.room, packing.rows, template, waiting, most)
        return option._replace(template=template)

    def _choose(self, options: Sequence[Option], outcome: LoopResult, headroom: Headroom) -> Choice | None:
        """If the choice can't be known, a group that is alone in taking its pods still grows."""
        if not options:
            return None
        try:
            if self._unreadable:
                raise self._unreadable
            return self._setup.expanders.choose(options)
        except (UndecidedError, UnreadableError) as error:
            for option in () if self._unreadable else options:
                if {each.template.group for each in options if _compete(option, each)} == {option.template.group}:
                    return Choice([option], [])
            outcome.cause = error
            for option in options:
                outcome.unknown[option.template.group] = headroom.question(option.template, next(iter(option.pods)))
            return None


def _compete(one: Option, other: Option) -> bool:
    return not one.pods.keys().isdisjoint(other.pods)
