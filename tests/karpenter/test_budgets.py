from datetime import UTC, datetime

import pytest

from scalegate.simulation.karpenter.budgets import budgets_at, window
from scalegate_schemas.objects.karpenter import NodeBudget
from tests.karpenter.objects import NOW  # noon on Monday, 1 June


def june(day, hour=0):
    return datetime(2026, 6, day, hour, tzinfo=UTC)


@pytest.mark.parametrize(
    ("schedule", "duration", "expected"),
    [
        ("0 9 * * mon-fri", "8h", (True, june(1, 17))),
        ("0 9 * * mon-fri", "3h", (False, june(2, 9))),
        ("0 12 * * *", "1h", (True, june(1, 13))),
        ("0 0 * * 1-5", "24h", (True, june(6))),
        ("@daily", "24h", (True, None)),
        ("0 0 * * 2", "24h", (False, june(2))),
        ("0 0 */2 * 2", "24h", (True, june(4))),  # a stepped day and a weekday join by "or"
        ("0 0 ? * 2", "24h", (False, june(2))),
        ("0 0 30 2 *", "1h", (True, None)),
    ],
)
def test_when_a_budget_applies_and_until_when(schedule, duration, expected):
    assert window(NodeBudget(nodes="0", schedule=schedule, duration=duration), NOW) == expected


@pytest.mark.parametrize("schedule", ["0 0 * * 7", "0 0 * * fri-mon", "0 0 * *", "*/0 * * * *", "0 0 L * *", None])
def test_one_schedule_that_karpenter_cannot_read_stops_every_reason(schedule):
    budgets = NodeBudget(nodes="9"), NodeBudget(nodes="9", reasons=("Empty",), schedule=schedule, duration="1h")
    assert budgets_at(budgets, NOW).allowance("Drifted", 10, 0) == 0


def test_the_smallest_budget_for_the_reason_counts_less_the_nodes_that_are_unavailable():
    budgets = budgets_at((NodeBudget(nodes="25%"), NodeBudget(nodes="1", reasons=("Empty",))), NOW)
    assert [budgets.allowance(reason, 9, 1) for reason in ("Drifted", "Empty")] == [2, 0]


def test_the_error_quotes_a_missing_schedule_as_empty():
    assert budgets_at((NodeBudget(nodes="1", duration="1h"),), NOW).error.startswith('"": ')
