"""Ranks the options by what they might free, and simulates the best. Only what works is a fix."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from scalegate.fixes.judging import Judges, exceptions_for
from scalegate.fixes.patches import Identity, joined
from scalegate.fixes.remedies import lowered_minimum
from scalegate.fixes.removal import Commitments, settle
from scalegate.fixes.savings import Appraiser, worth
from scalegate.fixes.search import Option, Search, key_of, option_order
from scalegate.progress import tracked
from scalegate.snapshot.refusals import UndecidedError
from scalegate_schemas.answers.plan import Fix, Removal
from scalegate_schemas.changes import Change
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.nodes import Node

_MOST_FIXES, _MOST_TRIALS, _MOST_CHANGES = 20, 60, 3
_MOST_FIXES_FOR_ONE_NODE, _MOST_CHANGES_FOR_ONE_NODE = 3, 30


class _Proposal(NamedTuple):
    """The nodes that the same changes may free."""

    changes: Option
    options: dict[str, Option]
    """By node. Each has the patches for that node's pods."""
    nodes: list[Node]


class Fixes:
    """For the snapshot as it is, once `commitments` are made."""

    def __init__(
        self,
        judges: Judges,
        appraiser: Appraiser,
        commitments: Commitments,
        confirm: Callable[[Fix], Fix | None] = lambda fix: fix,
    ) -> None:
        self._judges, self._appraiser, self._commitments = judges, appraiser, commitments
        self._search, self._confirm = Search(judges), confirm

    def ranked(self, nodes: Sequence[Node], owner: Callable[[Option], Hashable] | None = None) -> tuple[list[Fix], int]:
        """The best for each owner, such as a team, and how many were left untried."""
        found = defaultdict[frozenset[Identity], list[tuple[Node, Option]]](list)
        for node in tracked(nodes, "Looking for fixes"):
            for option in self._search.for_node(node, _MOST_CHANGES):
                found[key_of(option)].append((node, option))
        queues = defaultdict[Hashable, list[_Proposal]](list)
        for proposal in sorted(_distinct(map(_proposal, found.values())), key=self._expected_rank):
            queues[owner and owner(proposal.changes)].append(proposal)
        fixes, untried = list[Fix](), 0
        for queue in queues.values():
            own, tried = list[Fix](), 0
            while tried < min(len(queue), _MOST_TRIALS) and len(own) < _MOST_FIXES:
                if fix := self._verified(queue[tried]):
                    own = _without_worse([*own, fix])
                tried += 1
            fixes, untried = fixes + own, untried + len(queue) - tried
        return sorted(_without_worse(fixes), key=_rank), untried

    def for_node(self, node: Node) -> list[Fix]:
        fixes: list[Fix] = []
        for option in self._search.for_node(node, _MOST_CHANGES_FOR_ONE_NODE, with_moves=True):
            if len(fixes) < _MOST_FIXES_FOR_ONE_NODE and (fix := self._verified(_proposal([(node, option)]))):
                fixes = _without_worse([*fixes, fix])
        return fixes

    def _expected_rank(self, proposal: _Proposal) -> tuple[float, ...]:
        amounts = worth(self._appraiser.of(proposal.nodes))
        return option_order(proposal.changes)[0], *(-amount / len(proposal.changes) for amount in amounts)

    def _verified(self, proposal: _Proposal) -> Fix | None:
        removals, sizes = self._trial(proposal.changes, proposal.nodes)
        if not (names := {removal.node for removal in removals}):
            return None
        freed = [node for node in proposal.nodes if node.name in names]
        changes = joined(change for name in sorted(names) for change in proposal.options[name])
        for change in changes if len(changes) > 1 else ():
            if len(self._trial([other for other in changes if other is not change], freed)[0]) == len(freed):
                return None
        for at, change in enumerate(changes):
            if change.kind == "lower-minimum":
                exact = lowered_minimum(change.subject, sizes[change.subject])
                changes[at] = copied(exact, risk=change.risk, cautions=change.cautions)
        exceptions = exceptions_for(self._judges.run, names)
        frees = self._appraiser.saved_by(removals)
        return self._confirm(Fix(changes=changes, frees=frees, removals=removals, exceptions=exceptions))

    def _trial(self, changes: Sequence[Change], nodes: Sequence[Node]) -> tuple[list[Removal], dict[str, int]]:
        """The nodes that go, and the size of each group whose minimum was lowered."""
        commitments = self._commitments.for_a_trial()
        with self._judges.trying(changes, nodes) as (run, patched):
            for pod in patched.added:
                elsewhere = run.destinations() & ~run.snapshot.table.named(node.name for node in nodes)
                try:
                    if not (placement := run.scheduler.place(pod, elsewhere)):
                        return [], {}
                except UndecidedError:
                    return [], {}
                commitments.staying.add(placement.node)
            now = [run.cluster.get(Node, node.name) or node for node in nodes]
            removals = settle(self._judges, run, now, commitments).removals
            return removals, {title: run.groups.size(run.groups.by_name[title]) for title in patched.minimums}


def _proposal(found: Sequence[tuple[Node, Option]]) -> _Proposal:
    options = {node.name: option for node, option in found}
    changes = joined(change for option in options.values() for change in option)
    return _Proposal(changes, options, [node for node, _ in found])


def _distinct(proposals: Iterable[_Proposal]) -> list[_Proposal]:
    """Of those that may free the same nodes by changing the same fields, only the mildest."""
    found: dict[Hashable, _Proposal] = {}
    for proposal in sorted(proposals, key=lambda proposal: option_order(proposal.changes)):
        found.setdefault((_fields(proposal.changes), *proposal.options), proposal)
    return list(found.values())


def _without_worse(fixes: Sequence[Fix]) -> list[Fix]:
    """Drops a fix if another frees the same nodes with fewer cautions, or as much with a milder value of one flag."""
    described = [(fix, {each.node for each in fix.removals}, fix.cautions, _fields(fix.changes)) for fix in fixes]
    return [
        fix
        for fix, nodes, cautions, fields in described
        if not any(
            (its_cautions < cautions and nodes <= its_nodes) or (its_fields == fields and _is_milder(other, fix))
            for other, its_nodes, its_cautions, its_fields in described
        )
    ]


def _fields(changes: Option) -> tuple[tuple[str, str, str], ...]:
    """What they change, whatever the new values are."""
    return tuple(sorted((each.kind, each.subject, each.key) for each in changes))


def _is_milder(fix: Fix, other: Fix) -> bool:
    return sorted(key_of(fix.changes)) < sorted(key_of(other.changes)) and worth(fix.frees) >= worth(other.frees)


def _rank(fix: Fix) -> tuple[object, ...]:
    return bool(fix.cautions), *(-amount for amount in worth(fix.frees)), option_order(fix.changes)
