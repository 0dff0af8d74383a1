"""Boundaries of the allocator."""

import pytest

from scalegate_schemas.objects.devices import SliceSpec
from tests.snapshot.devices.bench import (
    Bench,
    ask,
    claim,
    device,
    gets,
    gpus,
    holding,
    matching,
    pod,
    pool,
    shareable,
)
from tests.snapshot.devices.bench import values as amounts


def test_a_refusal_is_forgotten_when_the_node_gets_new_slices():
    bench = Bench(pool(gpus(1)), claim("c", ask(2)))
    assert bench.nodes(pod("c")) == []
    bench.ledger.set_slices("a", [SliceSpec.model_validate(pool(gpus(2))["spec"])])
    assert bench.nodes(pod("c")) == ["a"]


@pytest.mark.parametrize("other", [{}, {"node": "a", "status": {"phase": "Succeeded"}}], ids=["unbound", "finished"])
def test_only_a_running_pod_keeps_a_shared_claim_allocated(other):
    leaving = pod("held", name="leaving", node="a")
    held = claim("held", ask(), status=holding("gpu-0"))
    bench = Bench(pool(gpus(1)), held, claim("c", ask()), leaving, pod("held", name="other", **other))
    bench.ledger.release(leaving)
    assert bench.gets(pod("c")) == ["gpu-0"]


def test_all_devices_may_meet_a_constraint():
    devices = [device(name, numa=0) for name in "xy"]
    assert gets(devices, ask("All"), constraints=[matching("numa")]) == ["x", "y"]


def test_each_claim_may_hold_exactly_32_devices():
    bench = Bench(pool(gpus(33)), claim("full", ask(32)), claim("one", ask()))
    assert len(bench.gets(pod("full", "one"))) == 33


def test_a_valid_value_is_granted_as_it_is():
    devices = [device("nic", shareable(12, default=2, validValues=[2, 6]))]
    assert gets(devices, *[ask(memory=2)] * 6) == ["nic"] * 6


def test_a_shared_device_that_is_full_is_not_offered():
    full = claim("held", ask(memory=4), status=holding("nic", shareID="s", consumedCapacity={"memory": "4"}))
    devices = [device("nic", shareable(4)), device("gpu", {"capacity": amounts(memory=4)})]
    assert Bench(pool(devices), full, claim("c", ask(memory=1))).gets(pod("c")) == ["gpu"]


@pytest.mark.parametrize(("order", "fits"), [(("admin", "plain"), False), (("plain", "admin"), True)])
def test_admin_access_closes_a_device_only_to_the_pods_later_claims(order, fits):
    bench = Bench(pool(gpus(1)), claim("admin", ask(adminAccess=True)), claim("plain", ask()))
    assert (bench.gets(pod(*order)) is not None) == fits


def test_one_claim_does_not_get_a_device_both_plainly_and_with_admin_access():
    assert gets(gpus(1), ask(adminAccess=True), ask()) is None
