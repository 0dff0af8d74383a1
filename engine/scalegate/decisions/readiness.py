"""Which nodes are really ready."""

from scalegate.decisions.run import Run
from scalegate_schemas.objects.nodes import Node


def judge_readiness(run: Run) -> None:
    derivers = run.nodes.derivers
    for node in run.cluster.all(Node):
        judgement, drivers, group = (
            run.judge("readiness", node, derivers),
            run.nodes.drivers(node),
            run.world.groups.of(node),
        )
        if judgement.decision.verdict == "ready":
            run.ready.add(node.name)
        elif judgement.outputs["starting"]:
            run.starting.add(node.name)
        run.record(
            judgement,
            group=group.name if group else None,
            starting=node.name in run.starting or None,
            missingDrivers=list(drivers.missing) or None,
            expectedFrom=drivers.expected_from if drivers.expected else None,
        )
