"""Placing a whole set by arithmetic gives what placing its pods one at a time gives."""

from itertools import cycle

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from scalegate.simulation.scale_up.room import _in_order, _in_turn, following


@given(st.lists(st.integers(0, 6), min_size=1, max_size=8).filter(any), st.data())
def test_nodes_are_filled_in_order_or_in_turn(room, data):
    count, turns = data.draw(st.integers(0, sum(room) - 1)), cycle(range(len(room)))
    in_order, in_turn = [0] * len(room), [0] * len(room)
    for _ in range(count):
        in_order[next(row for row, most in enumerate(room) if in_order[row] < most)] += 1
        in_turn[next(row for row in turns if in_turn[row] < room[row])] += 1
    assert _in_order(np.array(room), count).tolist() == in_order
    assert _in_turn(np.array(room), count).tolist() == in_turn


def test_the_next_turn_starts_after_the_last_node_used():
    assert [following(np.array([7, 3, 5]), row).tolist() for row in (7, 3, 5)] == [[3, 5, 7], [5, 7, 3], [7, 3, 5]]
