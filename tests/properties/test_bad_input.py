"""Valid input, damaged: the answer is a report or a message, never a traceback."""

import copy
import json
import random

import pytest
import yaml

from scalegate import InputError
from scalegate.rules.layers import BUILT_IN
from scalegate.sources.demo import demo_cluster
from tests.builders import HOST, NOW, evaluate, pod

SELECTOR = {"matchLabels": {"app": "web"}, "matchExpressions": [{"key": "a", "operator": "NotIn", "values": ["b"]}]}
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PICKY = pod(
    "picky",
    affinity={
        "podAntiAffinity": {REQUIRED: [{"labelSelector": SELECTOR, "topologyKey": HOST}]},
        "nodeAffinity": {
            REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [{"key": "a", "operator": "Gt", "values": ["1"]}]}]}
        },
    },
    topologySpreadConstraints=[
        {"maxSkew": 1, "topologyKey": HOST, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": SELECTOR}
    ],
    volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
)
CLUSTER = json.loads(json.dumps([*demo_cluster(NOW)["items"], PICKY]))
JUNK = [
    None,
    "",
    "x",
    "{x",
    "-1",
    -1,
    0,
    2**70,
    1e308,
    True,
    [],
    [None],
    [[]],
    {},
    {"a": {}},
    "9999-12-31T23:59:59Z",
    "1e99",
    "\0",
]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def with_junk(original, chance, count):
    damaged = copy.deepcopy(original)
    for _ in range(count):
        container, key = chance.choice(list(places(damaged)))
        if chance.random() < 0.2:
            del container[key]
        else:
            container[key] = copy.deepcopy(chance.choice(JUNK))
    return damaged


def with_bytes_changed(text, chance):
    at = chance.randrange(len(text))
    return (
        text[:at]
        + chance.choice([b"", *(bytes([byte]) for byte in b"\0\n\t\"'{[]}:,-&*!|%\xff")])
        + text[at + chance.randrange(3) :]
    )


def outcome(sources, **options):
    try:
        report = evaluate(sources, **options)
    except InputError as error:
        assert "error: " in str(error)  # noqa: PT017
        return "refused"
    report.model_dump_json()
    return "partial" if report.errors else "whole"


@pytest.mark.parametrize("seed", range(2))
def test_damaged_objects(seed):
    chance = random.Random(seed)
    found = {outcome({"kind": "List", "items": with_junk(CLUSTER, chance, 3)}) for _ in range(80)}
    assert found >= {"partial", "whole"}


@pytest.mark.parametrize("dump", [json.dumps, yaml.safe_dump])
def test_damaged_and_truncated_text(dump, write):
    chance, text = random.Random(0), dump({"apiVersion": "v1", "items": CLUSTER[:12], "kind": "List"}).encode()
    assert {outcome(write("dump", with_bytes_changed(text, chance))) for _ in range(50)} >= {"refused", "whole"}
    assert {outcome(write("dump", text[: chance.randrange(len(text) - 2)])) for _ in range(30)} == {"refused"}


@pytest.mark.parametrize("name", ["eviction", "capacity", "scale-down"])
def test_damaged_policies(name, write):
    chance, text = random.Random(name), (BUILT_IN / f"{name}.yaml").read_bytes()
    texts = [with_bytes_changed(text, chance) for _ in range(15)]
    texts += [yaml.safe_dump(with_junk(yaml.safe_load(text), chance, 1)) for _ in range(25)]
    assert {outcome(CLUSTER, policies=write("policy.yaml", each)) for each in texts} >= {"refused", "whole"}


def test_the_order_of_the_input_changes_nothing():
    for seed in range(5):
        assert evaluate(random.Random(seed).sample(CLUSTER, len(CLUSTER))) == evaluate(CLUSTER)
