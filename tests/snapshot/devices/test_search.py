import pytest

from scalegate.snapshot.devices import search
from scalegate.snapshot.refusals import UndecidedError
from tests.snapshot.devices.bench import (
    Bench,
    ask,
    claim,
    device,
    distinct,
    drawing,
    gets,
    gpus,
    holding,
    item,
    matching,
    pod,
    pool,
    shareable,
    values,
)

BROKEN = {"taints": [{"key": "broken", "value": "yes", "effect": "NoSchedule"}]}


def test_a_request_gives_way_to_one_that_has_no_other_choice() -> None:
    bench = Bench(pool(gpus(2)), claim("any", ask()), claim("picky", ask(where="$.index == 0")))
    taken = {subject.rpartition("/")[2]: name for subject, *_, name in bench.place(pod("any", "picky")).devices}
    assert taken == {"any": "gpu-1", "picky": "gpu-0"}


def test_all_needs_at_least_one_device_and_every_one_free_and_tolerated() -> None:
    assert gets(gpus(3), ask("All", "$.index > 0")) == ["gpu-1", "gpu-2"]
    assert gets(gpus(3), ask("All", "$.index > 5")) is None
    assert gets([*gpus(1), device("bad", BROKEN)], ask("All")) is None
    assert (
        Bench(pool(gpus(2)), claim("held", ask(), status=holding("gpu-1")), claim("c", ask("All"))).gets(pod("c"))
        is None
    )


def test_what_makes_the_scheduler_give_up_is_undecided() -> None:
    def cause(*arguments, **fields) -> str:
        with pytest.raises(UndecidedError) as raised:
            gets(*arguments, **fields)
        return raised.value.cause

    assert cause(gpus(1), ask(2), [ask(), ask("All")], slices=2) == "IncompletePool"
    assert cause(gpus(1) * 2, ask()) == "InvalidPool"
    assert cause(gpus(33), ask("All")) == "ClaimTooLarge"
    assert cause(gpus(2), ask("All"), constraints=[matching("index")]) == "ConstraintOnAll"


def test_the_first_alternative_that_lets_the_rest_fit_is_taken() -> None:
    assert gets(gpus(3), [ask(3), ask(1)]) == ["gpu-0", "gpu-1", "gpu-2"]
    assert gets(gpus(3), [ask(3), ask(1)], ask()) == ["gpu-0", "gpu-1"]
    assert gets(gpus(40), [ask(33), ask(1)]) == ["gpu-0"]
    assert gets(gpus(1), [ask(), ask(where="$.absent")]) == ["gpu-0"]


def test_matching_needs_the_attribute_with_one_type_and_value() -> None:
    devices = [device("none"), device("int", numa=1), device("text", numa="1"), device("flag", numa=True)]
    assert gets(devices, ask(2), constraints=[matching("numa")]) is None
    assert gets([*devices, device("twin", numa="1")], ask(2), constraints=[matching("numa")]) == ["text", "twin"]


def test_a_constraint_binds_only_the_requests_and_alternatives_that_it_names() -> None:
    asks = ask(), [ask(), ask(2)]
    assert gets(gpus(3), *asks, constraints=[matching("index", "r0", "r1")]) is None
    assert gets(gpus(3), *asks, constraints=[matching("index", "r0", "r1/o0")]) == ["gpu-0", "gpu-1", "gpu-2"]


def test_distinct_compares_values_within_and_between_requests() -> None:
    devices = [device("x", numa=0), device("y", numa=0), device("z", numa=1)]
    assert gets(devices, ask(2), constraints=[distinct("numa")]) == ["x", "z"]
    assert gets(devices, ask(2), ask(), constraints=[distinct("numa")]) is None


def test_admin_access_ignores_holders_and_holds_nothing() -> None:
    admin = claim("admin", ask(2, adminAccess=True))
    bench = Bench(pool(gpus(2)), claim("held", ask(), status=holding("gpu-0")), admin, claim("c", ask()))
    assert bench.gets(pod("c", "admin")) == ["gpu-0", "gpu-1", "gpu-1"]
    assert bench.gets(pod("admin", "c")) is None
    bench.place(pod("admin"))
    assert bench.gets(pod("c")) == ["gpu-1"]


def test_a_taint_closes_a_device_unless_it_is_tolerated_or_has_no_effect() -> None:
    assert gets([device("bad", BROKEN)], ask()) is None
    assert gets([device("bad", BROKEN)], ask(tolerations=[{"key": "broken", "value": "no"}])) is None
    assert gets([device("bad", BROKEN)], ask(tolerations=[{"key": "broken", "value": "yes"}])) == ["bad"]
    assert gets([device("noted", {"taints": [{"key": "old", "effect": "None"}]})], ask()) == ["noted"]


@pytest.mark.parametrize(
    ("selector", "left"),
    [
        ({"device": "gpu-0"}, ["gpu-1"]),
        ({"deviceClassName": "gpu"}, None),
        ({"pool": "other"}, ["gpu-0"]),
        (None, None),
    ],
)
def test_a_taint_rule_taints_the_devices_that_it_selects(selector: dict | None, left: list[str] | None) -> None:
    rule = item("DeviceTaintRule", "rule", spec={"deviceSelector": selector, "taint": BROKEN["taints"][0]})
    assert Bench(pool(gpus(2)), rule, claim("c", ask())).gets(pod("c")) == left


def test_partitions_share_their_counters() -> None:
    parts = [device("whole", drawing("card", cores=2)), *(device(name, drawing("card", cores=1)) for name in "xy")]
    counters = [{"name": "card", "counters": values(cores=2)}]
    assert gets(parts, ask(2), sharedCounters=counters) == ["x", "y"]
    assert gets(parts, ask(3), sharedCounters=counters) is None
    apart = pool(parts, slices=2), pool([], slices=2, sharedCounters=counters)
    assert Bench(*apart, claim("held", ask(), status=holding("x")), claim("c", ask())).gets(pod("c")) == ["y"]


def test_a_partition_that_a_constraint_turns_down_keeps_no_counters() -> None:
    parts = [device(f"part-{numa}", drawing("card", cores=1), numa=numa) for numa in (0, 1)]
    counters = [{"name": "card", "counters": values(cores=1)}]
    found = gets([device("nic", numa=1), *parts], ask(2), constraints=[matching("numa")], sharedCounters=counters)
    assert found == ["nic", "part-1"]


@pytest.mark.parametrize(
    ("policy", "asked", "shares"),
    [
        ({}, None, 1),
        ({}, 3, 4),
        ({}, 13, 0),
        ({"default": 2}, None, 6),
        ({"default": 2, "validValues": [2, 6]}, 3, 2),
        ({"default": 2, "validValues": [2, 6]}, 7, 0),
        ({"default": 3, "validRange": {"min": 3}}, 1, 4),
        ({"default": 1, "validRange": {"min": 1, "step": 3}}, 2, 3),
        ({"default": 1, "validRange": {"min": 1, "max": 4}}, 5, 0),
    ],
)
def test_a_share_is_rounded_up_by_the_policy(policy: dict, asked: int | None, shares: int) -> None:
    devices = [device("nic", shareable(12, **policy))]
    assert gets(devices, *[ask(memory=asked)] * shares) == ["nic"] * shares
    assert gets(devices, *[ask(memory=asked)] * (shares + 1)) is None


def test_a_capacity_request_filters_devices_that_are_not_shared() -> None:
    devices = [device("none"), *(device(f"has-{size}", {"capacity": values(memory=size)}) for size in (4, 8))]
    assert gets(devices, ask(memory=5)) == ["has-8"]
    assert gets(devices, ask(3, memory=1)) is None


def test_a_shared_device_draws_on_its_counters_once() -> None:
    nic = device("nic", shareable(2) | drawing("card", lanes=1))
    assert gets([nic], ask(2, memory=1), sharedCounters=[{"name": "card", "counters": values(lanes=1)}]) == ["nic"] * 2


class TestSymmetry:
    """Each of these has billions of orderings, and is refused within a tenth of the budget."""

    @pytest.fixture(autouse=True)
    def _small_budget(self, monkeypatch: pytest.MonkeyPatch) -> None:
        monkeypatch.setattr(search, "SEARCH_BUDGET", search.SEARCH_BUDGET // 10)

    def test_more_than_there_are(self) -> None:
        assert gets(gpus(8), ask(9)) is None
        assert gets(gpus(31), *[ask()] * 32) is None

    def test_more_than_one_group_has(self) -> None:
        devices = [device(f"gpu-{index}", numa=index % 2) for index in range(32)]
        assert gets(devices, ask(17), constraints=[matching("numa")]) is None
        assert gets(devices, ask(9), ask(8), constraints=[matching("numa")]) is None

    def test_requests_that_all_differ(self) -> None:
        assert gets(gpus(15), *(ask(where=f"$.index != {index}") for index in range(16))) is None

    def test_more_distinct_values_than_there_are(self) -> None:
        devices = [device(f"gpu-{index}", numa=index % 16) for index in range(64)]
        assert gets(devices, ask(17), constraints=[distinct("numa")]) is None

    def test_pairs_that_each_need_a_root_of_their_own(self) -> None:
        devices = [device(f"gpu-{root}", gpu=True, root=root) for root in range(8)]
        devices += [device(f"nic-{root}", gpu=False, root=root) for root in range(1, 9)]
        pairs = [matching("root", f"r{2 * index}", f"r{2 * index + 1}") for index in range(8)]
        assert gets(devices, *[ask(where="$.gpu"), ask(where="!$.gpu")] * 8, constraints=pairs) is None
        assert len(gets(devices, *[ask(where="$.gpu"), ask(where="!$.gpu")] * 7, constraints=pairs[:7])) == 14

    def test_partitions_of_equal_cards(self) -> None:
        cards = [f"card-{index}" for index in range(8)]
        parts = [
            device(f"{card}-{size}-{copy}", drawing(card, cores=size), size=size)
            for card in cards
            for size in (3, 4)
            for copy in range(3)
        ]
        counters = [{"name": card, "counters": values(cores=7)} for card in cards]
        assert gets(parts, ask(8, "$.size == 4"), ask(9, "$.size == 3"), sharedCounters=counters) is None
        assert len(gets(parts, ask(8, "$.size == 4"), ask(8, "$.size == 3"), sharedCounters=counters)) == 16


def test_a_search_past_its_budget_is_undecided(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(search, "SEARCH_BUDGET", 1000)
    devices = [device(f"nic-{index}", shareable(100 + index)) for index in range(8)]
    with pytest.raises(UndecidedError, match="1,000 steps") as raised:
        gets(devices, *(ask(memory=40 + index) for index in range(17)))
    assert raised.value.cause == "SearchBudgetExceeded"


@pytest.mark.parametrize(("version", "fits"), [("v1.35.2-gke.1", False), ("v1.34.9", True), ("", True)])
def test_equal_values_are_distinct_before_1_35_and_the_decision_says_so(version: str, fits: bool) -> None:
    wanted = claim("c", ask(), ask(), constraints=[distinct("numa")])
    bench = Bench(pool([device(name, numa=0) for name in "xy"]), wanted, version=version)
    assert (bench.gets(pod("c")) is not None) == fits
    assert bool(bench.ledger.demand(pod("c")).unchecked) == fits
