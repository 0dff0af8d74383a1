"""The cost that each team's pods block, and the fixes that are theirs to make."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from scalegate.fixes.blockers import first_blocker
from scalegate.fixes.judging import Judges, blocking_pods
from scalegate.fixes.removal import Commitments, settle
from scalegate.fixes.savings import Appraiser
from scalegate.fixes.teams import require_label, team_of
from scalegate.simulation.workloads import Scaler
from scalegate_schemas.answers.plan import Fix, Removal, Team
from scalegate_schemas.changes import Change
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Budget


class Teams:
    def __init__(self, judges: Judges, label: str) -> None:
        self._judges, self._run, self._label = judges, judges.run, label
        require_label(self._run.cluster, label)

    def of_pod(self, pod: Pod) -> str | None:
        return team_of(self._run.cluster, pod, self._label)

    def of_changes(self, changes: Sequence[Change]) -> frozenset[str | None]:
        """Empty for changes to flags, groups and nodes, which are the platform's."""
        patcher, pods = self._judges.patcher, list[Pod]()
        for target in (patch.target for change in changes for patch in change.patches if patch.target.namespace):
            item = patcher.find(target.subject)
            if isinstance(item, Budget):
                pods += patcher.budgets.pods(item)
            elif isinstance(item, Scaler):
                pods += patcher.pods_of(item.target_subject)[:1]
            else:
                pods += [item] if isinstance(item, Pod) else patcher.pods_of(target.subject)[:1]
        return frozenset(map(self.of_pod, pods))

    def shares(
        self, appraiser: Appraiser, commitments: Commitments, nodes: Sequence[Node], fixes: Sequence[Fix]
    ) -> dict[str, Any]:
        """The plan's fields. A node is shared equally among the teams that block it."""
        run, teams = self._run, dict[str | None, Team]()

        def team(name: str | None) -> Team:
            return teams.setdefault(name, Team(name=name, hourly_cost=appraiser.of(()).hourly_cost))

        removals = self._without_blockers(commitments, nodes)
        for removal in removals:
            cost = appraiser.saved_by([removal]).hourly_cost
            names = {self.of_pod(pod) for pod in blocking_pods(run, removal.node)}
            for each in map(team, names):
                each.nodes[removal.node] = 1 / len(names)
                each.hourly_cost = None if cost is None else round((each.hourly_cost or 0) + cost / len(names), 6)
        for name in sorted({each.node for each in (*removals, *(each for fix in fixes for each in fix.removals))}):
            for pod in blocking_pods(run, name):
                if blocker := first_blocker(run, pod):
                    team(self.of_pod(pod)).blockers.setdefault(run.cluster.workload_of(pod), blocker.message)
        owners = [self.of_changes(fix.changes) for fix in fixes]
        for index, owner_names in enumerate(owners):
            for owner in owner_names:
                team(owner).fixes.append(index)
        ranked = sorted(teams.values(), key=lambda t: (-(t.hourly_cost or 0), -sum(t.nodes.values()), t.name or ""))
        return {"by": self._label, "teams": ranked, "fixes_for_all": [at for at, each in enumerate(owners) if not each]}

    def _without_blockers(self, commitments: Commitments, nodes: Sequence[Node]) -> list[Removal]:
        """The blocked nodes that would go together if every pod could be evicted."""
        run, blocked = self._run.supposing(), {node.name: blocking_pods(self._run, node.name) for node in nodes}
        for pod in (pod for pods in blocked.values() for pod in pods):
            eviction = run.evictions[pod.subject]
            outputs = copied(eviction.outputs, drain_would_fail=False)
            run.judged["eviction"][pod.subject] = replace(
                eviction, decision=copied(eviction.decision, verdict="evict"), outputs=outputs
            )
        with run.snapshot.fork():
            return settle(
                self._judges, run, [node for node in nodes if blocked[node.name]], deepcopy(commitments)
            ).removals
