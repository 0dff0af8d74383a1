"""What stays the same through all loops of a scale-up: the templates, the nodes on their way, and the limits."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cache

from scalegate.simulation.new_nodes import add_daemons, add_nodes, blueprints_of, finish_starting, like_node
from scalegate.simulation.scale_up.balancing import are_similar
from scalegate.simulation.scale_up.expanders import Expanders
from scalegate.simulation.scale_up.options import GroupTemplate
from scalegate.simulation.scale_up.pod_sets import EqualPods
from scalegate.simulation.state import Simulation
from scalegate.snapshot.groups import Group
from scalegate.snapshot.nodes import Column
from scalegate.snapshot.refusals import UndecidedError
from scalegate_schemas.objects.pods import Pod


class Setup:
    """Make it inside a fork: it adds the nodes that are on their way to the snapshot."""

    def __init__(self, sim: Simulation, groups: Sequence[Group]) -> None:
        self.sim, self.groups = sim, groups
        finish_starting(sim)
        self.templates = [GroupTemplate(group, each) for group in groups for each in blueprints_of(sim, group)]
        self.expanders = Expanders(sim)
        self.undecided: dict[EqualPods, UndecidedError] = {}
        self.similar = cache(self._find_similar)
        self._probed: set[EqualPods] = set()
        self._fits: dict[GroupTemplate, set[EqualPods]] = {each: set() for each in self.templates}
        self._usable = [*sim.ready, *self._add_upcoming_nodes()]

    def add_booked(self, templates: Iterable[GroupTemplate], pods: Sequence[Pod]) -> None:
        """The nodes that an atomic ProvisioningRequest has got, with its pods."""
        names = add_nodes(self.sim, [each.blueprint for each in templates])
        among = self.sim.snapshot.table.named(names)
        for pod in sorted(pods, key=lambda pod: [-pod.requests.get(name, 0) for name in ("cpu", "memory")]):
            self.sim.scheduler.place(pod, among)
        self._usable += names

    def usable_rows(self) -> Column:
        snapshot = self.sim.snapshot
        usable = snapshot.table.named(self._usable) & snapshot.present & ~snapshot.leaving & ~snapshot.draining
        return (usable & ~snapshot.table.cordoned).nonzero()[0]

    def fitting(
        self, sets: Iterable[EqualPods], templates: Sequence[GroupTemplate]
    ) -> dict[GroupTemplate, list[EqualPods]]:
        """The sets that pass every filter on one new node of each template."""
        sets = [each for each in sets if each not in self.undecided]
        self._probe([each for each in sets if each not in self._probed or each.one_by_one])
        spread = [each for each in sets if each.spread_keys]
        for template in templates if spread else ():
            # The new node of another template would be a domain too, so each is tried alone.
            self._probe_alone([each for each in spread if self._may_fit(each, template)], template)
        return {template: list(filter(self._fits[template].__contains__, sets)) for template in templates}

    def fits_only_some(self, pod_set: EqualPods, templates: Sequence[GroupTemplate]) -> bool:
        """A spread or an affinity may yet be met by where other pods go."""
        fitting = {pod_set in self._fits[each] for each in templates}
        return len(fitting) > 1 and not pod_set.depends_on_neighbours

    def _may_fit(self, pod_set: EqualPods, template: GroupTemplate) -> bool:
        requests, serves = pod_set.requests, self.sim.snapshot.devices.serves
        return all(template.free.get(name, 0) >= amount or serves(name) for name, amount in requests.items())

    def _probe(self, sets: Sequence[EqualPods]) -> None:
        self._probed.update(sets)
        for fitting in self._fits.values():
            fitting.difference_update(sets)
        self._probe_alone([each for each in sets if not each.spread_keys], *self.templates)

    def _probe_alone(self, sets: Sequence[EqualPods], *templates: GroupTemplate) -> None:
        if not sets:
            return
        with self.sim.snapshot.fork():
            named = dict(zip(add_nodes(self.sim, [each.blueprint for each in templates]), templates, strict=True))
            among = self.sim.snapshot.table.named(named)
            scheduler, found = self.sim.scheduler, dict[Hashable, list[str]]()
            for each in sets:
                try:
                    if (likeness := scheduler.likeness(each.pod)) not in found:
                        found[likeness] = scheduler.feasibility(each.pod, among).nodes
                    for name in found[likeness]:
                        self._fits[named[name]].add(each)
                except UndecidedError as error:
                    self.undecided[each] = error

    def _find_similar(self, template: GroupTemplate) -> list[GroupTemplate]:
        if not self.sim.params["balance-similar-node-groups"]:
            return []
        others = (each for each in self.templates if each.group is not template.group)
        return [each for each in others if are_similar(template, each, self.sim.params)]

    def _add_upcoming_nodes(self) -> list[str]:
        """The nodes that are starting, and those that a group has asked for and that have not registered."""
        sim, snapshot = self.sim, self.sim.snapshot
        first = {each.group: each for each in reversed(self.templates)}
        upcoming = []
        for name in sorted(sim.starting):
            group = sim.groups.of(snapshot.table.node(name))
            if group not in first or self._awaits_nodes(group):
                upcoming.append(name)
            if group in first and not like_node(sim, snapshot.table.node(name)).daemons:
                add_daemons(sim, first[group].blueprint.daemons, name)
        for group, template in first.items():
            names = add_nodes(sim, [template.blueprint] * ((group.target or 0) - len(group.nodes)))
            upcoming += names if self._awaits_nodes(group) else ()
        return upcoming

    def _awaits_nodes(self, group: Group) -> bool:
        asked = group.scale_up_status in (None, "InProgress")
        return asked or not self.sim.params["upcoming-nodes-need-a-scale-up"]
