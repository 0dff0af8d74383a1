"""Boundaries of the rule engine."""

import gc
from types import SimpleNamespace

import pytest

from scalegate import InputError
from scalegate.api.settings import library_for
from scalegate.rules import durable
from scalegate.rules.params import Params
from scalegate.rules.values import show_value
from tests.authoring.documents import overlay


def eviction_with(*conditions):
    changes = [
        {"add": {"id": f"r{number}", "when": when, "verdict": "block"}, "before": "otherwise"}
        for number, when in enumerate(conditions)
    ]
    return library_for([overlay(*changes)]).policies["eviction"]


def alternatives(count):
    return {"any": [{"pod.priority": number} for number in range(count)]}


def test_a_rule_may_match_in_exactly_as_many_ways_as_the_limit():
    assert "r0" in [rule.id for rule in eviction_with(alternatives(256)).rules]
    with pytest.raises(InputError, match=r'rule "r0".*limit of 256'):
        eviction_with(alternatives(257))


def test_overlays_count_towards_the_limit_on_rules():
    with pytest.raises(InputError, match="limit of 2,000"):
        eviction_with(*[{}] * 1990)


def test_the_notes_of_an_earlier_overlay_count_towards_the_limit_on_rules():
    def notes(name):
        return overlay(
            *({"note": {"id": f"{name}{n}", "when": {"pod.mirror": True}, "warn": "x"}} for n in range(1000))
        )

    with pytest.raises(InputError, match="limit of 2,000"):
        library_for([notes("a"), notes("b")]).policies["eviction"]


@pytest.mark.parametrize(
    ("when", "message"),
    [
        ({"pod.priority": {"in": {"param": "gpu-labels"}}}, "can't be tested with in"),
        ({"pod.name": {"in": {"fact": "pod.namespace"}}}, "can't be tested with in"),
        ({"pod.name": {"eq": ["a"]}}, "needs a single value"),
        ({"pod.labels": "a"}, "Test one entry as pod.labels.KEY"),
    ],
)
def test_operands_of_the_wrong_shape(when, message):
    with pytest.raises(InputError, match=message):
        eviction_with(when)


def test_text_may_be_in_a_list_param():
    assert eviction_with({"pod.name": {"in": {"param": "gpu-labels"}}}).per_pod_tests


def test_a_fact_that_is_compared_with_another_cannot_be_tested_alone():
    assert [test.fact.name for test in eviction_with().per_pod_tests] == ["pod.age"]
    assert eviction_with({"pod.name": {"fact": "pod.namespace"}}).per_pod_tests is None


@pytest.mark.parametrize(
    ("value", "kind", "shown"),
    [
        (True, "boolean", "true"),
        ("Web", "text", "Web"),
        (tuple("abcd"), "list", "a, b, c, d"),
        (tuple("abcde"), "list", "a, b, c, d and 1 more"),
    ],
)
def test_values_in_messages(value, kind, shown):
    assert show_value(value, kind) == shown


def test_a_dropped_table_is_freed_in_the_order_that_does_not_crash(monkeypatch):
    gc.collect()
    table, calls, engine = durable.Table([{0: True}]), [], durable.engine

    def noted(name):
        return lambda *arguments: calls.append(name) or getattr(engine, name)(*arguments)

    monkeypatch.setattr(durable, "engine", SimpleNamespace(**{name: noted(name) for name in dir(engine)}))
    del table
    durable.Table([])
    assert (calls[0], calls[-2:]) == ("assert_event", ["delete_state", "delete_ruleset"])


def test_a_param_that_was_edited_out_of_a_built_in_file_is_named():
    with pytest.raises(InputError, match="no policy declares the param gpu-labels"):
        Params({}).values["gpu-labels"]


@pytest.mark.parametrize(
    ("when", "cause"),
    [({"any": []}, "any"), ({"cel": f"'{'x' * 10_240}' == 'x'"}, "10,240")],
    ids=["no alternative", "a long expression"],
)
def test_a_condition_that_is_empty_or_too_long_is_refused(when, cause):
    with pytest.raises(InputError, match=cause):
        eviction_with(when)


def test_a_whole_number_may_be_compared_with_a_fraction():
    policy = eviction_with({"pod.priority": {"gt": {"param": "scale-down-utilization-threshold"}}})
    assert "r0" in [rule.id for rule in policy.rules]
