"""Rules that read a value which a saved snapshot left out."""

import json

import pytest

from tests.authoring.documents import add, overlay
from tests.builders import evaluate, node, pod
from tests.export.test_snapshot import saved


@pytest.mark.parametrize(
    ("when", "verdict"),
    [
        ({"pod.annotations.team": "db"}, "undecided"),
        ({"pod.name": {"fact": "pod.annotations.team"}}, "undecided"),
        ({"pod.annotations.team": {"exists": True}}, "block"),
    ],
)
def test_only_a_test_of_the_value_is_undecided(when, verdict):
    snapshot = json.loads(saved([node("a"), pod("p", "a", annotations={"team": "db"})]))
    report = evaluate(snapshot, policies=overlay(add(when)), only="eviction")
    assert [each.verdict for each in report.decisions] == [verdict]
