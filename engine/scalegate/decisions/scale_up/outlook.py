"""What each group could do for some pods, if it were the only one."""

from collections.abc import Sequence

from scalegate.decisions.scale_up.results import Prediction, left_out_of_template
from scalegate.decisions.sentences import as_clause
from scalegate.progress import tracked
from scalegate.simulation.scale_up.headroom import MOST_NEW_NODES, MayGrow
from scalegate.simulation.scale_up.loop import LoopResult, Loops
from scalegate.simulation.scale_up.options import GroupTemplate
from scalegate.simulation.scale_up.pod_sets import EqualPods
from scalegate.snapshot.groups import Group
from scalegate_schemas.answers.base import GroupOutlook
from scalegate_schemas.facts.scale_up import NewNodeFitFacts


def outlooks(prediction: Prediction) -> list[GroupOutlook]:
    """The groups that help come first, by the fewest new nodes."""
    groups = tracked(prediction.setup.groups, "Trying node groups") if prediction.sets else ()
    found = [_outlook(prediction, group) for group in groups]
    return sorted(found, key=lambda each: (not each.helps, -each.holds, each.new_nodes))


def _outlook(prediction: Prediction, group: Group) -> GroupOutlook:
    run, templates = prediction.run, prediction.templates[group]
    size = run.groups.size(group)
    outlook = GroupOutlook(group=group.title, size=size, max_size=group.max_size, basis=None, helps=None)
    if not templates:
        decision = prediction.judge(
            MayGrow(group, None, prediction.sets[0], size), NewNodeFitFacts(passes=None)
        ).decision
        outlook.why_not, outlook.helps = (
            [as_clause(decision.message)],
            None if decision.verdict == "undecided" else False,
        )
        return outlook
    loops = Loops(prediction.setup, prediction.sets, lambda asked, sets: [] if asked.has_room else [*sets], templates)
    with loops.first_round() as (outcome, packing):
        outlook.basis = (outcome.added or templates)[0].blueprint.basis
        placed = [each for each, rows in packing.placed.items() if rows]
        outlook.holds, outlook.new_nodes = sum(map(len, packing.placed.values())), len(outcome.added)
        outlook.unchecked = sorted(
            set(left_out_of_template(group)).union(*(packing.room.unchecked[each] for each in placed))
        )
        if left := next(iter(packing.waiting), None):
            cause, certain = _why_left(prediction, templates, left)
            outlook.why_not = [cause]
            if not certain:
                return outlook
    headroom, verdicts = prediction.loops.headroom(LoopResult()), set()
    for each in placed if outcome.added else ():
        decision = prediction.judge(headroom.question(outcome.added[0], each)).decision
        verdicts.add(decision.verdict)
        if decision.verdict != "grow" and as_clause(decision.message) not in outlook.why_not:
            outlook.why_not.append(as_clause(decision.message))
    if verdicts == {"grow"} and (allowed := headroom.nodes_allowed(outcome.added[0])) < outlook.new_nodes:
        at_maximum = group.max_size == size + allowed
        limit = f"to its maximum size of {group.max_size}" if at_maximum else "within the limits on the cluster"
        outlook.why_not.append(f"the group can grow by only {allowed}, {limit}")
    outlook.helps = None if "undecided" in verdicts else not outlook.why_not
    return outlook


def _why_left(prediction: Prediction, templates: Sequence[GroupTemplate], pod_set: EqualPods) -> tuple[str, bool]:
    """Also whether that is certain."""
    if error := prediction.setup.undecided.get(pod_set):
        return f"it can't be decided: {error}", False
    causes = []
    for template in templates:
        (fit,) = prediction.fits(template, [pod_set.pod])
        decision = prediction.judge(MayGrow(template.group, template, pod_set, 0), fit).decision
        if decision.verdict == "undecided":
            return as_clause(decision.message), False
        causes.append(as_clause(fit.why_not) or f"no more than {MOST_NEW_NODES:,} new nodes are tried")
    return "; ".join(dict.fromkeys(causes)), True
