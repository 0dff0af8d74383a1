"""Every blocker of a pod or a node, with those that would show only once an earlier one is fixed."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from typing import Any

from scalegate.decisions.eviction import blocks_node, fails_the_drain
from scalegate.decisions.run import UNKNOWABLE, Judgement, Run
from scalegate.decisions.scale_down import Candidate
from scalegate.fixes.judging import Judges, about_pod
from scalegate.rules.catalog import Facts
from scalegate.rules.policy import Rule
from scalegate.rules.remedies import offers
from scalegate.simulation.drain import drain
from scalegate_schemas.answers.explanation import Blocker
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.pods import Pod


def blockers_of_pod(run: Run, pod: Pod) -> list[Blocker]:
    eviction = run.eviction_of(pod)
    if not eviction or not (blocks_node(eviction) or eviction.verdict == "undecided"):
        return []
    question, found, budget_named = about_pod(run, pod), dict[str, Blocker](), False
    for judgement in question.by_each_rule():
        # The eviction API has its say once the autoscaler has no objection left.
        passes = judgement.verdict in ("evict", "skip")
        refusing = filter(fails_the_drain, judgement.notes)
        for rule in refusing if passes else filter(None, [judgement.rule]):
            about_budget = any(remedy.action == "relax-budget" and not remedy.borrowed for remedy in rule.remedies)
            if not (passes and about_budget and budget_named):
                causes = [each.message for each in run.budgets.exhaustions(pod)] if about_budget else []
                blocker = _blocker(rule, pod.subject, question.facts, causes, hidden=bool(found))
                found.setdefault(rule.reason or rule.id, blocker)
            budget_named |= about_budget
        if passes:
            break
    blockers = list(found.values())
    for blocker in blockers[:1]:
        blocker.exception = eviction.decision.details.get("exception", {}).get("reason")
    return blockers


def first_blocker(run: Run, pod: Pod) -> Blocker | None:
    """With the most exact cause that is known as its message."""
    for blocker in blockers_of_pod(run, pod):
        return copied(blocker, message=" ".join(blocker.causes) or blocker.message)
    return None


def blockers_of_node(judges: Judges, candidate: Candidate, room: bool = False) -> Iterator[Blocker]:
    """With `room`, its pods are taken to fit elsewhere."""

    def against(**assumed: bool) -> dict[Rule, Facts]:
        question = judges.about_node(candidate, **assumed)
        judgements: Iterator[Judgement[Any]] = takewhile(lambda each: each.verdict != "remove", question.by_each_rule())
        return {each.rule: question.facts for each in judgements if each.rule}

    rules, reasons = against(room=room), set[str]()
    of_pods = [each for pod in candidate.pods for each in blockers_of_pod(candidate.run, pod)]
    # A rule that matches only because of the pods says less than their own blockers do.
    own = against(room=room, unblocked=True) if of_pods else rules
    with_room = against(room=True) if candidate.moves and candidate.moves.unplaced else rules
    for index, (rule, facts) in enumerate(rules.items()):
        if rule not in own:
            yield from (copied(each, hidden=each.hidden or index > 0) for each in of_pods)
            of_pods = []
        elif (rule.reason or rule.id) not in reasons:
            causes = [] if rule in with_room else _other_unplaced(candidate)
            yield _blocker(rule, candidate.node.subject, facts, causes, hidden=index > 0)
        reasons.add(rule.reason or rule.id)


def _other_unplaced(candidate: Candidate) -> list[str]:
    """The policy's trial stops at the first pod that has nowhere to go. This one goes on."""
    run, unplaced = candidate.run, []
    with run.snapshot.fork(), suppress(*UNKNOWABLE):
        unplaced = drain(
            run, [candidate.node.name], candidate.pods_to_move, candidate.destinations, keep_going=True
        ).unplaced
    causes = [f"{pod.namespaced_name} has nowhere to go either: {why_not}." for pod, why_not in unplaced[1:]]
    causes += (
        f"That includes room booked by {each}."
        for each in sorted({pod.booked_by for pod, _ in unplaced if pod.booked_by})
    )
    if any(each.node_taints_policy == "Ignore" for pod, _ in unplaced for each in pod.spec.required_spreads):
        causes.append("While it is drained, this node still counts as an empty domain of the pods' topology spread.")
    return causes


def _blocker(rule: Rule, subject: str, facts: Facts, causes: list[str], hidden: bool) -> Blocker:
    advice = next((offer.operand for offer in offers(rule.remedies, facts) if offer.action == "advice"), None)
    return Blocker(
        subject=subject,
        reason=rule.reason or (rule.id if rule.verdict else "DrainWouldFail"),
        message=rule.message_for(facts),
        causes=causes,
        fix=advice or rule.fix.render(facts),
        rule=rule.id,
        source=rule.source,
        hidden=hidden,
    )
