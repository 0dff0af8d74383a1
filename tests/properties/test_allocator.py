"""The allocator against brute force, judged by rules that are written here from the raw objects."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement, product
from typing import NamedTuple

import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

from scalegate.snapshot.devices import Allocation
from tests.snapshot.devices import bench as build

CARDS, CORES, MEMORY = ("x", "y"), 3, 4


class Part(NamedTuple):
    name: str
    model: int
    numa: int | None
    card: str | None
    cores: int
    shared: bool


class Ask(NamedTuple):
    amount: int
    models: frozenset[int]
    memory: int


class Claim(NamedTuple):
    requests: list[list[Ask]]
    constraints: list[tuple[bool, frozenset[int]]]
    """Whether the values must be distinct, and among which requests."""


class Use(NamedTuple):
    part: Part
    memory: int


@st.composite
def parts(draw: st.DrawFn) -> list[Part]:
    fields = st.tuples(
        st.integers(0, 2),
        st.sampled_from([0, 0, 1, 1, 2, None]),
        st.sampled_from([None, *CARDS]),
        st.integers(1, CORES),
        st.sampled_from([False, False, False, True]),
    )
    return [Part(f"d{index}", *each) for index, each in enumerate(draw(st.lists(fields, min_size=3, max_size=6)))]


@st.composite
def claims(draw: st.DrawFn, most_requests: int = 2) -> Claim:
    models = st.just(frozenset([0, 1, 2])) | st.frozensets(st.integers(0, 2), min_size=1)
    asks = st.builds(Ask, st.sampled_from([1, 1, 2]), models, st.integers(1, 3))
    requests = draw(st.lists(st.lists(asks, min_size=1, max_size=2), min_size=1, max_size=most_requests))
    among = st.frozensets(st.integers(0, len(requests) - 1), min_size=1)
    return Claim(requests, draw(st.lists(st.tuples(st.booleans(), among), max_size=2)))


def pods() -> st.SearchStrategy[list[Claim]]:
    twins = claims().map(lambda claim: [claim, claim])
    return st.lists(claims(), min_size=1, max_size=2) | st.lists(claims(4), min_size=1, max_size=1) | twins


def bench_of(devices: Sequence[Part], wanted: Sequence[Claim]) -> build.Bench:
    def device(part: Part) -> build.Json:
        spec = build.shareable(MEMORY) | {"allowMultipleAllocations": part.shared}
        spec |= build.drawing(part.card, cores=part.cores) if part.card else {}
        return build.device(part.name, spec, model=part.model, **({} if part.numa is None else {"numa": part.numa}))

    def claim(name: str, spec: Claim) -> build.Json:
        asks = [
            [build.ask(n, f"$.model in {sorted(models)}", memory) for n, models, memory in each]
            for each in spec.requests
        ]
        constraints = [
            (build.distinct if distinct else build.matching)("numa", *(f"r{index}" for index in among))
            for distinct, among in spec.constraints
        ]
        return build.claim(name, *asks, constraints=constraints)

    counters = [{"name": card, "counters": build.values(cores=CORES)} for card in CARDS]
    slice_ = build.pool([device(part) for part in devices], sharedCounters=counters)
    return build.Bench(slice_, *(claim(f"c{index}", spec) for index, spec in enumerate(wanted)))


def overdrawn(uses: Sequence[Use]) -> set[str]:
    held = Counter(use.part for use in uses)
    found = set()
    if any(count > 1 and not part.shared for part, count in held.items()):
        found.add("device")
    if any(sum(use.memory for use in uses if use.part == part) > MEMORY for part in held if part.shared):
        found.add("capacity")
    if any(sum(part.cores for part in held if part.card == card) > CORES for card in CARDS):
        found.add("counter")
    return found


def ways(claim: Claim, devices: Sequence[Part]) -> Iterator[list[Use]]:
    """Every way to meet a claim's selectors and constraints, whatever it overdraws."""
    per_request = [
        [
            [Use(part, ask.memory) for part in chosen]
            for ask in request
            for chosen in combinations_with_replacement(
                [each for each in devices if each.model in ask.models], ask.amount
            )
        ]
        for request in claim.requests
    ]
    for choice in product(*per_request):
        bound = [
            (distinct, [use.part.numa for index in among for use in choice[index]])
            for distinct, among in claim.constraints
        ]
        if all(None not in numas and len(set(numas)) == (len(numas) if distinct else 1) for distinct, numas in bound):
            yield [use for uses in choice for use in uses]


def solvable(wanted: Sequence[Claim], devices: Sequence[Part], held: Sequence[Use] = ()) -> bool:
    return not wanted or any(
        not overdrawn([*held, *way]) and solvable(wanted[1:], devices, [*held, *way])
        for way in ways(wanted[0], devices)
    )


def uses_of(allocation: Allocation, devices: Sequence[Part], claim: int) -> list[Use]:
    named = {part.name: part for part in devices}
    offers = [pick.offer for pick in allocation.picks if pick.claim == claim]
    return [Use(named[device.id.name], sum(nanos // 10**9 for _, nanos in share)) for device, share in offers]


def tally(uses: Sequence[Use]) -> Counter[tuple[str, int]]:
    return Counter((part.name, memory * part.shared) for part, memory in uses)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(parts(), pods())
def test_an_allocation_is_found_exactly_when_one_exists(devices: list[Part], wanted: list[Claim]) -> None:
    outcome = bench_of(devices, wanted).allocate(build.pod(*(f"c{index}" for index in range(len(wanted)))))
    assert isinstance(outcome, Allocation) == solvable(wanted, devices)
    if isinstance(outcome, Allocation):
        granted = [uses_of(outcome, devices, index) for index in range(len(wanted))]
        assert not overdrawn([use for uses in granted for use in uses])
        for claim, uses in zip(wanted, granted, strict=True):
            assert tally(uses) in map(tally, ways(claim, devices))


@settings(deadline=None, derandomize=True)
@given(parts(), st.lists(claims(), min_size=4, max_size=4), st.lists(st.integers(0, 3), min_size=4, max_size=12))
def test_pods_that_come_and_go_never_overdraw_and_are_never_refused_needlessly(
    devices: list[Part], wanted: list[Claim], turns: list[int]
) -> None:
    bench, running = bench_of(devices, wanted), {}
    for turn in turns:
        pod = build.pod(f"c{turn}", name=f"p{turn}")
        if running.pop(turn, None):
            bench.ledger.release(pod)
            continue
        held = [use for uses in running.values() for use in uses]
        fits = bench.nodes(pod) == ["a"]
        assert fits == solvable([wanted[turn]], devices, held)
        if fits:
            running[turn] = uses_of(bench.place(pod), devices, 0)
            assert not overdrawn(held + running[turn])


REACH = settings(max_examples=2000, derandomize=True, database=None, phases=[Phase.generate])


@pytest.mark.parametrize("limit", ["device", "capacity", "counter"])
def test_generated_claims_are_refused_by_each_limit_alone(limit: str) -> None:
    def refused(case: tuple[list[Part], Claim]) -> bool:
        problems = [overdrawn(way) for way in ways(case[1], case[0])]
        return all(problems) and {limit} in problems

    devices, claim = find(st.tuples(parts(), claims()), refused, settings=REACH)
    assert bench_of(devices, [claim]).gets(build.pod("c0")) is None


def test_generated_pods_need_backtracking() -> None:
    def first_choice_fails(case: tuple[list[Part], list[Claim]]) -> bool:
        devices, wanted = case
        first = next((way for way in ways(wanted[0], devices) if not overdrawn(way)), [])
        return len(wanted) == 2 and solvable(wanted, devices) and not solvable(wanted[1:], devices, first)

    devices, wanted = find(st.tuples(parts(), pods()), first_choice_fails, settings=REACH)
    assert bench_of(devices, wanted).gets(build.pod("c0", "c1"))
