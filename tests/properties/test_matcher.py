"""durable-rules, behind the matcher, against a plain interpreter."""

import random
from types import SimpleNamespace

import pytest
from hypothesis import find, given
from hypothesis import strategies as st

from scalegate.rules.catalog import Fact, LazyFacts
from scalegate.rules.conditions import ALWAYS, AllOf, AnyOf, Comparison, Not
from scalegate.rules.matcher import Matcher

GROUPS = ("cheap", "costly", "dear")


def below(group, attribute, limit):
    return Comparison(Fact(f"{group}.{attribute}", group, attribute, "integer", optional=True), "lt", limit)


def interpret(condition, facts):
    match condition:
        case AllOf(parts):
            return all(interpret(part, facts) for part in parts)
        case AnyOf(parts):
            return any(interpret(part, facts) for part in parts)
        case Not(part):
            return not interpret(part, facts)
    value = getattr(facts[condition.fact.group], condition.fact.attribute)
    return value is not None and value < condition.operand


def holding(conditions, facts):
    return [index for index, condition in enumerate(conditions) if interpret(condition, facts)]


def joined(inner):
    parts = st.lists(inner, max_size=3).map(tuple)
    return st.one_of(parts.map(AllOf), parts.map(AnyOf), inner.map(Not))


conditions = st.recursive(
    st.builds(below, st.sampled_from(GROUPS), st.sampled_from("ab"), st.integers(0, 3)), joined, max_leaves=8
)
values = st.none() | st.integers(0, 3)
subjects = st.fixed_dictionaries({group: st.builds(SimpleNamespace, a=values, b=values) for group in GROUPS})


@given(st.lists(conditions, max_size=12), st.lists(subjects, min_size=1, max_size=6))
def test_the_matcher_agrees_with_the_interpreter(policy, many):
    matcher = Matcher(policy, {"costly", "dear"})
    for facts in many:
        assert list(matcher.matches(facts)) == holding(policy, facts)


def test_generated_policies_have_rules_that_match_and_rules_that_do_not():
    find(st.tuples(st.lists(conditions), subjects), lambda case: 1 < len(holding(*case)) < len(case[0]))


@pytest.mark.parametrize(("rules", "width", "limits"), [(700, 1, 1), (700, 1, 2000), (40, 60, 2000), (300, 4, 9)])
def test_shapes_that_crash_or_hang_the_bare_engine(rules, width, limits):
    chance = random.Random(rules + width)
    policy = [AllOf(tuple(below("cheap", "a", chance.randint(1, limits)) for _ in range(width))) for _ in range(rules)]
    matcher = Matcher(policy, ())
    for value in (None, 0, 3, limits // 50, limits):
        facts = {"cheap": SimpleNamespace(a=value)}
        assert list(matcher.matches(facts)) == holding(policy, facts)


@pytest.mark.parametrize(
    ("cheap", "costly", "winner", "derived"),
    [
        (0, 0, 0, ["cheap"]),
        (1, 0, 1, ["cheap", "costly"]),
        (1, 1, 2, ["cheap", "costly", "dear"]),
        (2, 0, 2, ["cheap", "dear"]),
    ],
)
def test_a_costly_fact_is_derived_only_when_the_decision_depends_on_it(cheap, costly, winner, derived):
    policy = [
        below("cheap", "a", 1),
        AllOf((below("costly", "a", 1), below("cheap", "a", 2))),
        below("dear", "a", 1),
        ALWAYS,
    ]
    numbers = {"cheap": cheap, "costly": costly, "dear": 0}
    facts = LazyFacts({group: lambda _, n=n: SimpleNamespace(a=n) for group, n in numbers.items()}, None)
    assert next(Matcher(policy, {"costly", "dear"}).matches(facts)) == winner
    assert list(facts) == derived
