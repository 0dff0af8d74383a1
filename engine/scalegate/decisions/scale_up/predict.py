"""Runs the scale-up simulation under the policy."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from scalegate.decisions.karpenter import follows_karpenter
from scalegate.decisions.karpenter.launches import joined, predict_launches
from scalegate.decisions.pending import pending_pods
from scalegate.decisions.run import Judgement, Run
from scalegate.decisions.scale_down import leave_out_expendable_pods
from scalegate.decisions.scale_up.outlook import outlooks
from scalegate.decisions.scale_up.results import Prediction
from scalegate.discovery.karpenter import runs_alone
from scalegate.simulation.karpenter import manages, uses_karpenter
from scalegate.simulation.scale_up.loop import LoopResult, Provisioned
from scalegate.simulation.scale_up.orders import likeliest
from scalegate.simulation.scale_up.setup import Setup
from scalegate.snapshot.groups import Group
from scalegate_schemas.facts.base import NoOutputs
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.scale_up import ScaleUp


def judge_scale_up(run: Run) -> None:
    """All pending pods are packed together, so those that had room are placed anew."""
    pods = pending_pods(run)
    if not pods and not run.provisioned:
        return
    with run.snapshot.fork():
        for pod in filter(run.snapshot.node_of, pods):
            run.snapshot.remove(pod)
        run.scale_up = _predict(run, pods, run.provisioned, each_group=False)
    for growth in run.scale_up.groups:
        run.record(Judgement(growth.decision, None, NoOutputs()))
    run.warnings += run.scale_up.warnings


def predict_scale_up(run: Run, pods: Sequence[Pod], *, each_group: bool = False) -> ScaleUp:
    """What the autoscalers add for pods that are on no node of the snapshot. Nothing is changed or recorded.

    With `each_group`, the result also says what each group could do if it were the only one.
    """
    return _predict(run, pods, (), each_group)


def provision_atomically(run: Run, pods: Sequence[Pod]) -> tuple[ScaleUp, Provisioned]:
    """One scale-up for all of the pods, or none."""
    if not pods:
        return ScaleUp(), Provisioned(LoopResult(), ())
    with _prediction(run, pods, pods[0]) as prediction:
        outcome = prediction.loops.run_atomic()
        return prediction.result(outcome, atomic=True), Provisioned(outcome, pods)


def _predict(run: Run, pods: Sequence[Pod], earlier: Sequence[Provisioned], each_group: bool) -> ScaleUp:
    if not pods and not earlier:
        return ScaleUp()
    example, launched = pods[0] if pods else earlier[0].pods[0], None
    if pods and uses_karpenter(run.cluster):
        launched = predict_launches(run, pods, each_group=each_group)
        if not _groups(run):
            return launched
        for growth in (each for each in launched.groups if each.add):
            also = "whether Cluster Autoscaler adds a node for the same pods, as Karpenter is taken to be first"
            growth.decision.details.setdefault("unchecked", []).append(also)
        left = {subject for each in launched.unhelped for subject in each.pods}
        pods = [pod for pod in pods if pod.subject in left]
    with _prediction(run, pods, example) as prediction:
        outcome, ranges = likeliest(prediction.loops)
        result = prediction.result(outcome, ranges, earlier)
        result.outlooks = outlooks(prediction) if each_group else []
    return joined(launched, result) if launched else result


@contextmanager
def _prediction(run: Run, pods: Sequence[Pod], example: Pod) -> Iterator[Prediction]:
    with run.snapshot.fork():
        setup = Setup(run, _groups(run))
        leave_out_expendable_pods(run)
        for outcome, booked in run.provisioned:
            setup.add_booked(outcome.added, booked)
        yield Prediction(run, setup, pods, example)


def _groups(run: Run) -> list[Group]:
    if follows_karpenter(run, None) or runs_alone(run.cluster, run.params):
        return []
    own = (group for group in run.groups.by_name.values() if not any(map(manages, group.nodes)))
    return sorted(own, key=lambda group: group.title)
