"""SARIF output against the official 2.1.0 schema, which `make conformance` takes from Microsoft's npm package."""

import json
import os
from pathlib import Path

import jsonschema
import pytest

from tests.gate.test_formats import report  # noqa: F401


def test_every_kind_of_result_meets_the_schema(report):  # noqa: F811
    if "SARIF_SCHEMA" not in os.environ:
        stop = pytest.fail if os.environ.get("SCALEGATE_REQUIRE_CONFORMANCE") == "1" else pytest.skip
        stop("SARIF_SCHEMA must name the schema's file")
    schema = json.loads(Path(os.environ["SARIF_SCHEMA"]).read_bytes())
    validator, log = jsonschema.validators.validator_for(schema)(schema), report("sarif").json
    assert [error.message for error in validator.iter_errors(log)] == []
    log["runs"][0]["results"][0]["level"] = "fatal"
    assert not validator.is_valid(log)
