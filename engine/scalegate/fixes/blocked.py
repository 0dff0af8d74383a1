"""The nodes that stay though nothing needs them, and who keeps each."""

from collections.abc import Iterator
from itertools import takewhile

from scalegate.decisions.run import UNKNOWABLE, Judgement, Run
from scalegate.fixes.blockers import first_blocker
from scalegate.fixes.judging import Judges, blocking_pods
from scalegate.fixes.karpenter import candidate_for, each_alone
from scalegate.fixes.teams import team_of
from scalegate.snapshot.nodes import Mask
from scalegate_schemas.answers.diff import Cause
from scalegate_schemas.facts.nodes import ScaleDownOutputs
from scalegate_schemas.objects.nodes import Node


def blocked_nodes(run: Run, by: str | None = None) -> dict[str, list[Cause]]:
    """For a run that has judged scale-down. Each node is judged alone, and `by` is the label that names teams."""
    judges, destinations = Judges(run), run.destinations()

    def causes(node: Node) -> list[Cause]:
        return causes_of(judges, node, run.judged["scale-down"][node.subject], destinations, by)

    found = each_alone(run, run.cluster.all(Node), causes, "Finding blocked nodes")
    return {name: each for name, each in found.items() if each}


def causes_of(
    judges: Judges, node: Node, judged: Judgement[ScaleDownOutputs], destinations: Mask, by: str | None = None
) -> list[Cause]:
    """Empty if the node goes, if it would stay without them, or if that is not known."""
    if judged.verdict != "keep" or judged.outputs.unavoidable:
        return []
    with candidate_for(judges.run, node, destinations) as candidate:
        question = judges.about_node(candidate, unblocked=True)
        matching, causes = judges.run.library.policies[question.vocabulary.name].matching(question.facts), []
        try:
            for rule in takewhile(lambda rule: rule.verdict != "remove", matching):
                if rule.verdict == "undecided" or rule.outputs.get("unavoidable"):
                    return []
                causes.append(Cause(reason=rule.reason or rule.id, message=rule.message.render(question.facts)))
        except UNKNOWABLE:
            return []
    distinct = {(each.reason, each.workload): each for each in (*causes, *_of_pods(judges.run, node, by))}
    return list(distinct.values())


def _of_pods(run: Run, node: Node, by: str | None) -> Iterator[Cause]:
    for pod in blocking_pods(run, node.name):
        if blocker := first_blocker(run, pod):
            yield Cause(
                reason=blocker.reason,
                workload=run.cluster.workload_of(pod),
                namespace=pod.namespace,
                team=team_of(run.cluster, pod, by) if by else None,
                message=blocker.message,
            )
