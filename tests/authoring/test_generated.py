import json

import pytest
import yaml
from jsonschema import Draft202012Validator
from referencing import Registry, Resource

from scalegate.rules.layers import BUILT_IN
from tests.authoring.documents import add, document, overlay
from tools.generate import ROOT, SCHEMAS, generated


def validator(name):
    schemas = {path.name: json.loads(path.read_text()) for path in SCHEMAS.glob("*.json")}
    registry = Registry().with_resources((file, Resource.from_contents(schema)) for file, schema in schemas.items())
    return Draft202012Validator(schemas[f"{name}.json"], registry=registry)


def test_the_generated_files_have_not_drifted():
    fresh = generated()
    stale = [p.name for p in {*fresh, *SCHEMAS.iterdir()} if not p.exists() or p.read_text() != fresh.get(p)]
    assert stale == [], "Run: python -m tools.generate"


def test_an_editor_accepts_every_shipped_file():
    check = validator("scalegate")
    starter = list((ROOT / "engine/scalegate/authoring/starter").rglob("*.yaml"))
    assert starter
    for path in (*BUILT_IN.rglob("*.yaml"), *starter):
        for each in yaml.safe_load_all(path.read_text()):
            assert [error.message for error in check.iter_errors(each)] == [], path


@pytest.mark.parametrize(
    "mistake",
    [
        overlay(add({"pod.controlerKind": "Job"})),
        overlay(add({"any": [{"node.gpus": 1}]})),
        overlay(add({"pod.name": {"lt": 1}})),
        overlay(add({"pod.phase": "Runing"})),
        overlay(add({}, "remove")),
        document("PolicyTest", policy="eviction", tests=[{"name": "t", "facts": {"pod.nme": "a"}, "expect": {}}]),
        document("Invariants", invariants=[{"id": "i", "policy": "eviction", "never": "evicted"}]),
        document("Exceptions", exceptions=[{"namespace": "db"}]),
    ],
)
def test_an_editor_sees_a_mistake(mistake):
    assert not validator("scalegate").is_valid(mistake)


@pytest.mark.parametrize(
    ("schema", "arguments"),
    [
        ("report", ["demo"]),
        ("diff-report", ["policy", "diff", "default", "gke"]),
        ("policy-listing", ["policy", "show"]),
        ("fact-listing", ["policy", "facts"]),
    ],
)
def test_a_report_fits_its_schema(cli, schema, arguments):
    validator(schema).validate(cli(*arguments, "-o", "json").json)
