import subprocess
import sys
from itertools import pairwise

import pytest

from scalegate.snapshot.devices import cel_values
from scalegate.snapshot.refusals import UndecidedError
from tests.snapshot.devices.bench import DRIVER, Bench, ask, claim, device, gets, holding, pod, pool

CARD = {
    "name": "card",
    "attributes": {
        "model": {"string": "a100"},
        "size": {"int": 0},
        f"{DRIVER}/ecc": {"bool": False},
        "firmware": {"version": "1.10.0-rc.2+build"},
        "other.example.com/numa": {"int": 1},
    },
    "capacity": {"memory": {"value": "40Gi"}},
}
MEMORY = f'device.capacity["{DRIVER}"].memory'


@pytest.mark.parametrize(
    "expression",
    [
        '$.model == "a100" && $.size == 0 && !$.ecc',
        'device.attributes["other.example.com"].numa == 1',
        "device.attributes[device.driver].size() == 4",
        '!has(device.attributes["absent.example.com"].numa)',
        '!("absent.example.com" in device.attributes)',
        'device.capacity["absent" + ".example.com"].size() == 0',
        '$.?absent.orValue(true) && $[["model"][0]] == "a100"',
        '"device.attributes[" != "]"',
        "cel.bind(g, $, g.model.startsWith('a'))",
        '$.model.find("[0-9]+") == "100" && $.model.findAll("0", 1) == ["0"]',
        'sets.contains(["a100", "l4"], [$.model]) && [1, 2].sum() == 3',
        "!device.allowMultipleAllocations",
        "$.firmware.major() == 1 && $.firmware.minor() == 10 && $.firmware.patch() == 0",
        '$.firmware == semver("1.10.0-rc.2") && $.firmware.isLessThan(semver("v1.10", true))',
        'isSemver("1.2.3") && !isSemver("1.2") && isQuantity("1Ki") && !isQuantity("1KB")',
        f'{MEMORY} == quantity("40960Mi") && {MEMORY}.isGreaterThan(quantity("42G"))',
        f'{MEMORY}.sub(quantity("40Gi")).add(-1).asInteger() == -1',
        'sign(quantity("-1m")) == -1 && !quantity("1m").isInteger() && quantity("1m").asApproximateFloat() == 0.001',
    ],
)
def test_an_expression_holds_and_its_negation_does_not(expression: str) -> None:
    assert gets([CARD], ask(where=expression)) == ["card"]
    assert gets([CARD], ask(where=f"!({expression})")) is None


@pytest.mark.parametrize(
    ("expression", "problem"),
    [
        ("$.absent == 1", "fails"),
        (f"{MEMORY}.isLessThan($.firmware)", "fails"),
        ('quantity("lots") == quantity("1")', "fails"),
        ("$.model", "neither true nor false"),
        ("$.model ==", "doesn't compile"),
        ('isURL("x")', "doesn't compile"),
    ],
)
def test_a_selector_that_gives_no_answer_is_undecided(expression: str, problem: str) -> None:
    with pytest.raises(UndecidedError, match=problem) as raised:
        gets([CARD], ask(where=expression))
    assert raised.value.cause == "SelectorFailed"


def test_a_selector_is_not_asked_about_a_device_that_is_taken_or_of_another_class() -> None:
    bench = Bench(
        pool([device("bare"), CARD]),
        pool([device("nic")], name="nics", driver="nic.example.com"),
        claim("held", ask(), status=holding("bare")),
        claim("c", ask(where='$.model == "a100"')),
    )
    assert bench.gets(pod("c")) == ["card"]


@pytest.mark.parametrize(
    "expression", ["$.size() == 2", '"extra" in $', "cel.bind(d, device, has(d.attributes[d.driver].extra))"]
)
def test_devices_share_no_answer_when_the_selector_can_tell_them_apart(expression: str) -> None:
    assert gets([device("plain", size=1), device("rich", size=1, extra=1)], ask("All", expression)) == ["rich"]


def test_versions_are_ordered_by_precedence() -> None:
    rising = ["0.9.0", "1.0.0-2", "1.0.0-11", "1.0.0-a", "1.0.0-a.1", "1.0.0-a.b", "1.0.0-a-", "1.0.0", "1.0.10"]
    assert all(cel_values.semver(low) < cel_values.semver(high) for low, high in pairwise(rising))


def test_the_cel_library_is_not_loaded_until_a_selector_runs() -> None:
    code = "import sys, scalegate.snapshot.devices; sys.exit('cel_expr_python' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
