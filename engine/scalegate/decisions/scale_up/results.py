"""From the outcome of the loops to a decision for each group, and a cause for each pod that gets no node."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from scalegate.decisions.run import Run, undecided
from scalegate.decisions.scale_up.judge import FITS, GroupJudge, subject_of
from scalegate.facts.scale_up import fit_facts, hourly_price
from scalegate.rules.params import Origin
from scalegate.simulation.scale_up.headroom import MayGrow
from scalegate.simulation.scale_up.loop import LoopResult, Loops, Provisioned
from scalegate.simulation.scale_up.options import GroupTemplate
from scalegate.simulation.scale_up.packing import Packing
from scalegate.simulation.scale_up.pod_sets import EqualPods, pod_sets
from scalegate.simulation.scale_up.setup import Setup
from scalegate.simulation.young_nodes import YoungNodes
from scalegate.snapshot.groups import Group
from scalegate.wording import some_of
from scalegate_schemas.copying import copied
from scalegate_schemas.facts.scale_up import ChoiceFacts, NewNodeFitFacts
from scalegate_schemas.facts.vocabularies import SCALE_UP
from scalegate_schemas.objects.nodes import INSTANCE_TYPE
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.report import Decision, Notice
from scalegate_schemas.scale_up import Growth, ScaleUp, Unhelped
from scalegate_schemas.units import format_amount

MOST_EXPLAINED = 100
"""Sets of pods. Each is tried on every group."""


class GroupFit(NamedTuple):
    question: MayGrow
    fit: NewNodeFitFacts = FITS


Trials = dict[Group, dict[EqualPods, GroupFit]]


class Prediction:
    """One simulation, and how the policy words what came of it."""

    def __init__(self, run: Run, setup: Setup, pods: Sequence[Pod], example: Pod) -> None:
        """If no pod needs a node, the rules are asked about `example`."""
        self._example = EqualPods([example])
        self.run, self.setup, self.judge = run, setup, GroupJudge(run)
        self.sets = pod_sets(run, pods, self.judge.told_apart_by)
        self.loops = Loops(setup, self.sets, self.judge.may_grow)
        self.templates: dict[Group, list[GroupTemplate]] = {group: [] for group in setup.groups}
        for template in setup.templates:
            self.templates[template.group].append(template)

    def result(
        self,
        outcome: LoopResult,
        ranges: Mapping[Group, tuple[int, int]] | None = None,
        earlier: Sequence[Provisioned] = (),
        atomic: bool = False,
    ) -> ScaleUp:
        with self.loops.packed(outcome) as packing:
            at_end = self.trials(packing, outcome, self.setup.groups)
        at_start = at_end
        untried = [each for each in self.setup.groups if each not in outcome.grown and each not in outcome.lost]
        if outcome.added and untried:
            with self.loops.packed(LoopResult()) as first:
                at_start = self.trials(first, LoopResult(), untried)
        by_group = _added_by_group(outcome, packing, earlier)
        found = ScaleUp(
            need_no_node=[pod.subject for pod in by_group.pop(None, _Added([], [], set(), {})).pods],
            unhelped=self._unhelped(packing, outcome, at_end, atomic),
        )
        grown = outcome.grown | {group: asked for each in earlier for group, asked in each.outcome.grown.items()}
        for group in self.setup.groups:
            if group in grown:
                found.groups.append(self._growth(grown[group], by_group[group], outcome))
            else:
                found.groups.append(Growth(decision=self._stay(group, outcome, at_end[group], at_start.get(group, {}))))
            if ranges and group in ranges:
                found.groups[-1].decision.details["range"] = list(ranges[group])
        _name_unknown_rivals(found)
        found.warnings = [*self.judge.warnings(self.loops.needing_nodes), *self._about_settings()]
        return found

    def trials(self, packing: Packing, outcome: LoopResult, groups: Sequence[Group]) -> Trials:
        """Each waiting set on a new node of each group: in a zone that takes it, if any does."""
        sets, headroom = list(packing.waiting)[:MOST_EXPLAINED], self.loops.headroom(outcome)
        sets = [each for each in sets if each not in self.setup.undecided]
        found: Trials = {group: {} for group in groups}
        for group, trials in found.items() if sets else ():
            for template in self.templates[group]:
                for each, fit in zip(sets, self.fits(template, [each.pod for each in sets]), strict=True):
                    if each not in trials or (fit.passes and not trials[each].fit.passes):
                        trials[each] = GroupFit(headroom.question(template, each), fit)
            for each in () if trials else sets:
                trials[each] = GroupFit(MayGrow(group, None, each, headroom.sizes[group]), NewNodeFitFacts(passes=None))
        return found

    def fits(self, template: GroupTemplate, pods: Sequence[Pod]) -> list[NewNodeFitFacts]:
        return fit_facts(self.run, self._young, template, pods)

    @cached_property
    def _young(self) -> YoungNodes:
        return YoungNodes(self.run)

    def _growth(self, asked: MayGrow, new: "_Added", outcome: LoopResult) -> Growth:
        group, add = asked.group, len(new.nodes)
        workloads = Counter(map(self.run.cluster.workload_of, new.pods))
        tied = sorted(outcome.tied.get(group, set()) - {group}, key=subject_of)
        bound = (each.pod for each in new.sets if self.setup.fits_only_some(each, self.templates[group]))
        choice = ChoiceFacts(
            added=add,
            zone_bound=tuple(dict.fromkeys(map(self.run.cluster.workload_of, bound))),
            new_size=asked.size + add,
            workloads=tuple(name for name, _ in workloads.most_common())
            or (self.run.cluster.workload_of(asked.pod_set.pod),),
            tied_with=tuple(each.title for each in tied),
        )
        decision = self.judge(asked, FITS, choice).decision
        if decision.verdict != "grow":  # the facts of the choice only word the result
            decision = self.judge(asked).decision
        nodes = Counter(new.nodes)
        prices = [price * n for each, n in nodes.items() if (price := hourly_price(self.run, each)) is not None]
        cost = round(sum(prices), 4) if len(prices) == len(nodes) else None
        pods = sorted(pod.subject for pod in new.pods)
        details = {
            "add": add,
            "pods": pods,
            "basis": new.nodes[0].blueprint.basis,
            "resources": _resources(nodes, self.run.params["gpu-resources"]),
            "hourlyCost": cost,
            "tiedWith": list(map(subject_of, tied)) or None,
            "unchecked": sorted(new.unchecked | self.unchecked(group)) or None,
        }
        decision.details.update((key, value) for key, value in details.items() if value is not None)
        types = sorted(filter(None, (each.node.metadata.labels.get(INSTANCE_TYPE) for each in new.nodes)))
        return Growth(decision=decision, add=add, pods=pods, instance_types=types, hourly_cost=cost)

    def unchecked(self, group: Group) -> set[str]:
        texts = {
            "its maximum size, which the input doesn't give": group.max_size is None,
            "the zone in which the cloud starts each node": len(self.templates[group]) > 1,
        }
        return {text for text, applies in texts.items() if applies}.union(left_out_of_template(group))

    def _stay(self, group: Group, outcome: LoopResult, *trials: Mapping[EqualPods, GroupFit]) -> Decision:
        """The most telling question: a limit that leaves a pod waiting, a lost choice, a rule, and last a filter."""
        at_end, at_start = (list(each.values()) for each in trials)
        choice, fitting = ChoiceFacts(added=0), [each for each in at_end if each.fit.passes]
        if group in outcome.unknown:
            trial, choice = GroupFit(outcome.unknown[group]), ChoiceFacts(added=0, unknown=str(outcome.cause))
        elif (loss := outcome.lost.get(group)) and (not fitting or loss.expander == "random"):
            trial, choice = (
                GroupFit(loss.question),
                ChoiceFacts(added=0, lost_to=loss.winner.title, lost_by=loss.expander),
            )
        elif found := fitting or [each for each in at_start if each.fit.passes] or at_end or at_start:
            trial = found[0]
        elif error := next(iter(self.setup.undecided.values()), None):
            return _with_no_nodes(undecided(SCALE_UP, subject_of(group), error.cause, str(error)).decision)
        else:
            template = next(iter(self.templates[group]), None)
            trial = GroupFit(MayGrow(group, template, self._example, self.run.groups.size(group), has_room=True))
        decision = self.judge(*trial, choice).decision
        if decision.verdict == "grow":
            message = f"The rule {decision.rule} lets it grow, but it gets no node: it is at a limit, or isn't needed."
            decision = copied(decision, verdict="stay", reason=None, message=message)
        if not trial.question.has_room and left_out_of_template(group):
            decision.details["unchecked"] = list(left_out_of_template(group))
        return _with_no_nodes(decision)

    def _unhelped(self, packing: Packing, outcome: LoopResult, trials: Trials, atomic: bool) -> list[Unhelped]:
        """One for each workload of a set. Past the limit, only the first of a set is given its causes."""
        found: list[Unhelped] = []
        for pod_set, count in packing.waiting.items():
            by_workload: dict[str, list[Pod]] = defaultdict(list)
            for pod in pod_set.pods[-count:]:
                by_workload[self.run.cluster.workload_of(pod)].append(pod)
            for index, (workload, pods) in enumerate(by_workload.items()):
                each = Unhelped(workload=workload, pods=[pod.subject for pod in pods], why_not={})
                if index and len(found) >= MOST_EXPLAINED:
                    each.undecided = found[-1].undecided
                else:
                    self._add_causes(each, pod_set, EqualPods(pods), outcome, trials, atomic)
                found.append(each)
        return found

    def _add_causes(
        self, found: Unhelped, pod_set: EqualPods, part: EqualPods, outcome: LoopResult, trials: Trials, atomic: bool
    ) -> None:
        if error := self.setup.undecided.get(pod_set):
            found.undecided = True
            found.why_not = {subject_of(group): f"It can't be decided: {error}." for group in trials}
        for group, trial in ((group, each[pod_set]) for group, each in trials.items() if pod_set in each):
            choice = ChoiceFacts(unknown=str(outcome.cause) if group in outcome.unknown else None)
            asked = trial.question._replace(pod_set=pod_set if part.pod is pod_set.pod else part)
            decision = self.judge(asked, trial.fit, choice).decision
            no_room = "It can't take all of the pods at once, within the limits." if atomic else "It is at a limit."
            found.why_not[decision.subject] = no_room if decision.verdict == "grow" else decision.message
            found.undecided |= decision.verdict == "undecided"
            if decision.fix and decision.fix not in found.fixes:
                # A group that the pod would fit is the nearest to helping.
                found.fixes.insert(0 if trial.fit.passes else len(found.fixes), decision.fix)

    def _about_settings(self) -> Iterator[Notice]:
        for error in self.loops.unreadable_settings():
            param = self.run.library.params.find(error.param)
            subject = error.subject or (param.source if param and param.origin == Origin.CLUSTER else None)
            where = f" (from {param.source})" if param else ""
            yield Notice(
                code="flag-unreadable" if param else "priorities-unreadable",
                subject=subject,
                message=f"{error}{where}. What depends on it is undecided.",
                fix=f"Correct it, or give the value with --set {param.name}=VALUE."
                if param
                else "Correct the ConfigMap.",
                place=str(self.run.places[subject]) if subject and subject in self.run.places else None,
            )


class _Added(NamedTuple):
    nodes: list[GroupTemplate]
    pods: list[Pod]
    unchecked: set[str]
    sets: dict[EqualPods, None]


def _added_by_group(
    outcome: LoopResult, packing: Packing, earlier: Sequence[Provisioned]
) -> dict[Group | None, _Added]:
    """The pods that need no new node are under None."""
    by_group: dict[Group | None, _Added] = defaultdict(lambda: _Added([], [], set(), {}))
    for template in (*(template for each in earlier for template in each.outcome.added), *outcome.added):
        by_group[template.group].nodes.append(template)
    for each in earlier:
        by_group[each.outcome.added[0].group].pods.extend(each.pods)
    for pod_set, rows in packing.placed.items():
        for pod, row in zip(pod_set.pods, rows, strict=False):
            new = by_group[outcome.added[row - packing.first_new_row].group if row >= packing.first_new_row else None]
            new.pods.append(pod)
            new.sets[pod_set] = None
            new.unchecked.update(packing.room.unchecked[pod_set])
    return by_group


def _resources(nodes: Mapping[GroupTemplate, int], gpus: Sequence[str]) -> dict[str, str]:
    totals = {
        name: sum(each.node.capacity.get(name, 0) * n for each, n in nodes.items()) for name in ("cpu", "memory", *gpus)
    }
    return {name: format_amount(name, total) for name, total in totals.items() if total}


def left_out_of_template(group: Group) -> Sequence[str]:
    return group.template.unchecked if group.template else ()


def _with_no_nodes(decision: Decision) -> Decision:
    decision.details["add"] = 0
    return decision


def _name_unknown_rivals(found: ScaleUp) -> None:
    rivals = [each.decision.subject for each in found.groups if each.decision.verdict == "undecided"]
    for growth in found.groups if rivals else ():
        if growth.add:
            unchecked = growth.decision.details.setdefault("unchecked", [])
            unchecked.append(f"whether the autoscaler prefers {some_of(rivals)}, which is undecided")
