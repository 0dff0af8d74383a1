"""Placing equal pods where others have to leave first. Both ways change the snapshot, and return a count."""

from collections.abc import Collection, Sequence

from scalegate.decisions.run import Run
from scalegate.simulation.preemption import Preemption
from scalegate_schemas.objects.pods import Pod

_NODES_AT_ONCE = 50  # Preemption looks at only a sample of a longer list.


def place_by_preemption(run: Run, preemption: Preemption, pods: Sequence[Pod], victims: list[Pod]) -> int:
    """Adds the pods that are preempted to `victims`."""
    nodes, ready = _large_enough(run, pods[0]), run.ready_nodes()
    for count, pod in enumerate(pods):
        while not run.scheduler.place(pod, ready):
            if not nodes:
                return count
            if not (found := preemption.victims(pod, run.snapshot.table.named(nodes[:_NODES_AT_ONCE]))):
                del nodes[:_NODES_AT_ONCE]
            for victim in found.pods if found else ():
                run.snapshot.remove(victim)
                victims.append(victim)
    return len(pods)


def place_once_others_end(run: Run, pods: Sequence[Pod], own: Collection[str]) -> int:
    """As if any pod could end but a node's own, and those with the subjects `own`."""
    nodes, ready = iter(_large_enough(run, pods[0])), run.ready_nodes()
    for count, pod in enumerate(pods):
        while not run.scheduler.place(pod, ready):
            if not (node := next(nodes, None)):
                return count
            for other in run.snapshot.pods_on(node):
                if not (other.daemon_set or other.mirror or other.subject in own):
                    run.snapshot.remove(other)
    return len(pods)


def _large_enough(run: Run, pod: Pod) -> list[str]:
    snapshot, nodes = run.snapshot, run.ready_nodes() & run.scheduler.allowed_nodes(pod)
    for name, amount in pod.requests.items():
        if not snapshot.devices.serves(name):
            nodes = nodes & (snapshot.table.allocatable(name) >= amount)
    return snapshot.table.names_in(nodes)
