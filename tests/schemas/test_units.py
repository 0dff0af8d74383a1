from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scalegate_schemas.objects.meta import amounts
from scalegate_schemas.units import NANO, format_amount, format_duration, parse_duration, parse_quantity, quantity_text


@pytest.mark.parametrize(
    ("typed", "nanos"),
    [
        ("1", NANO),
        (0.5, NANO // 2),
        ("100m", NANO // 10),
        ("1.5Ki", 1536 * NANO),
        ("1e3", 1000 * NANO),
        ("1E", 10**18 * NANO),
        ("1E-3", NANO // 1000),
        ("+.1n", 1),
        ("-2k", -2000 * NANO),
        ("1e999", (2**63 - 1) * NANO),
    ],
)
def test_quantities(typed, nanos):
    assert parse_quantity(typed) == nanos


@pytest.mark.parametrize("typed", ["", "1 Gi", "1GB", "1K", "Mi", "1e", "1,5", "nan", True, "1e99999999"])
def test_what_is_no_quantity(typed):
    with pytest.raises(ValueError, match="not a quantity"):
        parse_quantity(typed)


@pytest.mark.parametrize(
    ("resource", "typed", "in_a_manifest", "in_a_sentence"),
    [
        ("cpu", "1.5", "1500m", "1.5"),
        ("memory", "2047Mi", "1.9Gi", "1.999Gi"),
        ("memory", "1023", "1023", "1,023"),
        ("hugepages-2Mi", "1Ki", "1Ki", "1Ki"),
        ("fast.storageclass.storage.k8s.io/requests.storage", "2Ti", "2048Gi", "2Ti"),
        ("fast.storageclass.storage.k8s.io/persistentvolumeclaims", "2048", "2048", "2,048"),
    ],
)
def test_only_bytes_get_a_unit(resource, typed, in_a_manifest, in_a_sentence):
    nanos = parse_quantity(typed)
    assert format_amount(resource, amounts({resource: nanos})[resource]) == in_a_manifest
    assert quantity_text(resource, nanos, named=False) == in_a_sentence


def test_amounts_round_up():
    parsed = {name: parse_quantity("1500u") for name in ("cpu", "memory")}
    assert amounts(parsed) == {"cpu": 2, "memory": 1}


@pytest.mark.parametrize(("typed", "seconds"), [("1m30s", 90), ("1.5h", 5400), ("500ms", 0.5), ("0", 0)])
def test_durations(typed, seconds):
    assert parse_duration(typed) == seconds


@pytest.mark.parametrize("typed", ["", "15", "1d", "1 h", "h"])
def test_what_is_no_duration(typed):
    with pytest.raises(ValueError, match="not a duration"):
        parse_duration(typed)


@given(st.integers(0, 10**9))
def test_a_formatted_duration_reads_back(seconds):
    assert parse_duration(format_duration(seconds)) == seconds


@given(st.text("0123456789.+-eEmiKMGhsn ", max_size=60))
def test_any_text_is_a_number_or_a_value_error(text):
    with suppress(ValueError):
        assert abs(parse_quantity(text)) < 2**63 * NANO
    with suppress(ValueError):
        assert parse_duration(text) >= 0
