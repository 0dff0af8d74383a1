"""The autoscaler packs pods in a random order, and a bad one makes it ask for more nodes. This tries some orders."""

from collections import Counter
from random import Random

from scalegate.simulation.scale_up.loop import LoopResult, Loops
from scalegate.snapshot.groups import Group

ORDERS = 9
_MOST_PODS = 100
_MOST_STEPS = 200
"""Of the loops, each counted once for each template. Past these limits, only the good order is tried."""


def likeliest(loops: Loops) -> tuple[LoopResult, dict[Group, tuple[int, int]]]:
    """The most frequent outcome, and the fewest and most nodes of each group for which the orders disagree."""
    in_good_order = loops.run(LoopResult())
    alone = len(loops.sets) == 1 and not loops.sets[0].depends_on_neighbours
    if (
        not in_good_order.added
        or alone
        or sum(len(each.pods) for each in loops.sets) > _MOST_PODS
        or loops.steps > _MOST_STEPS
    ):
        return in_good_order, {}
    outcomes = [in_good_order]
    for seed in range(ORDERS):
        outcomes.append(loops.run(LoopResult(), Random(seed)))
        if len(outcomes) > ORDERS // 2 and all(each.counts == in_good_order.counts for each in outcomes):
            break
    votes = Counter(frozenset(each.counts.items()) for each in outcomes)
    winner = max(outcomes, key=lambda each: votes[frozenset(each.counts.items())])
    if winner is not in_good_order:
        loops.run(winner)
    counts = {
        group: [each.counts[group] for each in outcomes]
        for group in {group for each in outcomes for group in each.grown}
    }
    return winner, {group: (min(each), max(each)) for group, each in counts.items() if len(set(each)) > 1}
