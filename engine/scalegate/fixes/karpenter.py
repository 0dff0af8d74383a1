"""Karpenter's commands as the removals of a plan, and its nodes as candidates for fixes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from scalegate.decisions.karpenter import follows_karpenter
from scalegate.decisions.karpenter.commands import Command, settle
from scalegate.decisions.karpenter.consolidation import resumed
from scalegate.decisions.run import Run
from scalegate.decisions.scale_down import Candidate, leave_out_expendable_pods
from scalegate.progress import tracked
from scalegate.simulation.amounts import gpus_in
from scalegate.simulation.karpenter import POOL
from scalegate.simulation.karpenter.provisioning import Launch
from scalegate.snapshot.nodes import Mask
from scalegate.wording import some_of
from scalegate_schemas.answers.plan import Move, NextAction, Removal, Replacement, Stay
from scalegate_schemas.objects.meta import amounts
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.report import Notice

T = TypeVar("T")
_UNKNOWN = "node of a type that the input doesn't show"


class Settled(NamedTuple):
    """What has become of some nodes once no more can go."""

    removals: list[Removal]
    stays: dict[str, Stay]
    next: NextAction | None
    warnings: list[Notice]


def each_alone(run: Run, nodes: Sequence[Node], ask: Callable[[Node], T], doing: str) -> dict[str, T]:
    """By name, in their order. One autoscaler's view of the snapshot never reaches the nodes of the other."""
    answers: dict[str, T] = {}
    for of_karpenter in (False, True):
        own = [node for node in nodes if follows_karpenter(run, node) == of_karpenter]
        with run.snapshot.fork():
            if not of_karpenter:
                leave_out_expendable_pods(run)
            answers |= {node.name: ask(node) for node in tracked(own, doing)}
    return {node.name: answers[node.name] for node in nodes}


@contextmanager
def candidate_for(run: Run, node: Node, destinations: Mask, timers_over: bool = False) -> Iterator[Candidate]:
    """The node as its own autoscaler sees it. For nodes of both kinds, call it within `each_alone`."""
    if not follows_karpenter(run, node):
        yield Candidate(run, node, destinations)
        return
    with resumed(run, timers_over) as consolidation:
        yield consolidation.candidate(node)


def consolidate(run: Run, nodes: Sequence[Node], staying: set[str]) -> Settled:
    """It leaves the snapshot in the settled state, and adds the nodes that were given pods to `staying`."""
    if not nodes:
        return Settled([], {}, None, [])
    with resumed(run, keep=True) as consolidation:
        commands = settle(consolidation, nodes)
        gone = {node.name for each in commands for node in each.nodes}
        left = [consolidation.candidate(node) for node in nodes if node.name not in gone]
        decisions = {each.node.name: each.verdict().decision for each in left}
        waiting = [each.node.name for each in left if each.alone.simulated and each.alone.trial.starting_destination]
    stays = {name: Stay(node=name, reason=e.reason or e.rule, message=e.message) for name, e in decisions.items()}
    removals = _removals(run, commands, {node.name for node in nodes})
    staying.update(move.to for each in removals for move in each.moves)
    warnings = [warning for each in commands for warning in each.warnings]
    undecided = Counter((e.reason or e.rule, e.fix) for e in decisions.values() if e.verdict == "undecided" and e.fix)
    for (code, fix), count in sorted(undecided.items()):
        message = f"Karpenter may remove more than is shown: it is undecided for {count:,} of its nodes ({code})."
        warnings.append(Notice(code="consolidation-undecided", message=message, fix=fix, caveat=True))
    if waiting:
        message = f"Karpenter may remove more once its new nodes are initialized: {some_of(waiting)}."
        warnings.append(Notice(code="consolidation-waits", message=message, fix="Run plan again then.", caveat=True))
    return Settled(removals, stays, _next(commands[0]) if commands and not commands[0].waits else None, warnings)


def _next(command: Command) -> NextAction:
    names, launches = [node.name for node in command.nodes], command.launches
    if not launches:
        return NextAction(action="delete", nodes=names)
    return NextAction(action="replace", nodes=names, instance_type=launches[0].instance_type)


def _removals(run: Run, commands: Sequence[Command], given: set[str]) -> list[Removal]:
    """The net effect: a pod is shown going to its last node, and a replacement only if it stays."""
    last_node = {pod.subject: to for command in commands for pod, to in command.moves}
    removals: dict[str, Removal] = {}
    launched: dict[str, tuple[str, Launch]] = {}
    moved: set[str] = set()
    for wave, command in enumerate(commands, start=1):
        own = [node for node in command.nodes if node.name in given]
        earlier = [launched.pop(node.name)[0] for node in command.nodes if node.name in launched]
        for made, launch in command.made:
            launched[made.name] = own[0].name if own else earlier[0], launch
        for node in own:
            pods = [each for each in command.pods[node.name] if each in last_node and each not in moved]
            moved.update(pods)
            removals[node.name] = Removal(
                node=node.name,
                group=node.metadata.labels[POOL],
                moves=[Move(pod=each, to=last_node[each]) for each in pods],
                in_steps=[],
                unchecked=command.unchecked,
                wave=wave,
            )
    by_origin = defaultdict(list)
    for origin, launch in launched.values():
        by_origin[origin].append(launch)
    for origin, launches in by_origin.items():
        removals[origin].replacement = _replacement(launches, run.params)
    return list(removals.values())


def _replacement(launches: Sequence[Launch], params: Mapping[str, Any]) -> Replacement:
    """Only drift launches several nodes for one."""
    sizes, prices = [amounts(each.status.allocatable) for each in launches], [each.price for each in launches]
    return Replacement(
        instance_type=" and ".join(each.instance_type or _UNKNOWN for each in launches),
        capacity_type=launches[0].capacity_type or "on-demand",
        hourly_cost=None if None in prices else round(sum(filter(None, prices)), 6),
        cpu=sum(each.get("cpu", 0) for each in sizes) / 1000,
        memory=sum(each.get("memory", 0) for each in sizes),
        gpus=sum(gpus_in(each, params) for each in sizes),
    )
