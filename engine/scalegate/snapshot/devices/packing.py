"""A complete search for picks that fill every need and overdraw no meter.

A meter is anything that runs out: an exclusive device, a shared counter, a capacity, or a value that must be distinct.
Moves that share meters are tried together, and a dead end is remembered by what is still needed and by the meters that
later moves draw on. Which of two equal devices was used is no part of that, so symmetric branches are explored once.
"""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from scalegate.snapshot.refusals import UndecidedError

Draws = tuple[tuple[Hashable, int], ...]


class Move(NamedTuple):
    """Giving one device to one need."""

    need: int
    draws: Draws
    slot: Hashable | None = None
    """A meter among the draws that allows a single use, if there is one."""
    first_use: Draws = ()
    """Drawn as well while the first of these meters is not used up."""


class Steps:
    def __init__(self, steps: int) -> None:
        self._steps = self._left = steps

    def spend(self, steps: int = 1) -> None:
        self._left -= steps
        if self._left < 0:
            raise UndecidedError("SearchBudgetExceeded", f"the search for devices took over {self._steps:,} steps")


def pack(
    counts: Sequence[int], moves: Sequence[Move], levels: Mapping[Hashable, int], budget: Steps
) -> list[int] | None:
    """The indexes of the moves to make, repeats included, or None if there is no way."""
    budget.spend(len(moves))
    order = _grouped(moves)
    made = _Packing(counts, [moves[index] for index in order], levels, budget).solve()
    return None if made is None else sorted(order[index] for index in made)


def _grouped(moves: Sequence[Move]) -> list[int]:
    """An order in which moves that are linked by meters are neighbours."""
    leader = list(range(len(moves)))

    def find(index: int) -> int:
        while leader[index] != index:
            leader[index] = leader[leader[index]]
            index = leader[index]
        return index

    first_user: dict[Hashable, int] = {}
    for index, move in enumerate(moves):
        for meter, _ in move.draws + move.first_use:
            ours, theirs = find(index), find(first_user.setdefault(meter, index))
            leader[max(ours, theirs)] = min(ours, theirs)
    return sorted(range(len(moves)), key=find)


class _Packing:
    def __init__(
        self, counts: Sequence[int], moves: Sequence[Move], levels: Mapping[Hashable, int], budget: Steps
    ) -> None:
        self._needed = list(counts)
        self._moves = moves
        self._levels = levels
        self._budget = budget
        self._drawn: Counter[Hashable] = Counter()
        self._made: list[tuple[int, Draws]] = []
        self._dead_ends: set[Hashable] = set()
        self._last_use = {meter: index for index, move in enumerate(moves) for meter, _ in move.draws + move.first_use}
        self._last_move = {move.need: index for index, move in enumerate(moves)}

    def solve(self) -> list[int] | None:
        if len(self._last_move) < len(self._needed):
            return None
        position = 0
        trails: list[list[Hashable]] = [[]]  # per pick, the states from which it was tried
        while any(self._needed):
            self._budget.spend()
            if position < len(self._moves) and not self._needed[self._moves[position].need]:
                position += 1
            elif position < len(self._moves) and self._worth_trying(position, trails[-1]):
                if self._make(position):
                    trails.append([])
                else:
                    position += 1
            elif self._made:
                self._dead_ends.update(trails.pop())
                position = self._unmake() + 1
            else:
                return None
        return [index for index, _ in self._made]

    def _worth_trying(self, position: int, trail: list[Hashable]) -> bool:
        if any(count and self._last_move[need] < position for need, count in enumerate(self._needed)):
            return False
        live = frozenset(item for item in self._drawn.items() if item[1] and self._last_use[item[0]] >= position)
        state = position, tuple(self._needed), live
        if state in self._dead_ends:
            return False
        trail.append(state)
        # Matching costs more than a step, and most searches never backtrack.
        return len(trail) > 1 or not self._dead_ends or len(self._needed) < 3 or self._slots_suffice(position)

    def _make(self, position: int) -> bool:
        move = self._moves[position]
        draws = move.draws
        if move.first_use and not self._drawn[move.first_use[0][0]]:
            draws += move.first_use
        if any(self._drawn[meter] + amount > self._levels[meter] for meter, amount in draws):
            return False
        for meter, amount in draws:
            self._drawn[meter] += amount
        self._needed[move.need] -= 1
        self._made.append((position, draws))
        return True

    def _unmake(self) -> int:
        position, draws = self._made.pop()
        for meter, amount in draws:
            self._drawn[meter] -= amount
        self._needed[self._moves[position].need] += 1
        return position

    def _slots_suffice(self, position: int) -> bool:
        """Whether the needs could each have exclusive devices of their own, were there no other meters."""
        slots: dict[int, list[Hashable]] = {need: [] for need, count in enumerate(self._needed) if count}
        for move in self._moves[position:]:
            if move.slot is None:
                slots.pop(move.need, None)
            elif move.need in slots and not self._drawn[move.slot]:
                slots[move.need].append(move.slot)
        self._budget.spend((len(self._moves) - position) // 8)
        holder: dict[Hashable, int] = {}

        def seat(need: int, asked: set[int]) -> bool:
            asked.add(need)
            for slot in sorted(slots[need], key=holder.__contains__):
                if slot not in holder or (holder[slot] not in asked and seat(holder[slot], asked)):
                    holder[slot] = need
                    return True
            return False

        return all(seat(need, set()) for need in slots for _ in range(self._needed[need]))
