import re
from xml.etree import ElementTree

import pytest

from scalegate.reports.findings import location
from tests.authoring.documents import document
from tests.builders import budget, workload
from tests.gate.scenes import PINNED, SCRATCH, WEB, web

AWKWARD = "x\n::error::<b>&|`[a](http://example.com) @team {0} 100%\x1b[2J"


@pytest.fixture
def report(write, cli, tmp_path, monkeypatch):
    """An error, a warning, an exception, a known finding, a pass, a skipped file and a malformed object."""
    monkeypatch.chdir(tmp_path)
    write("app/a, b.yaml", [web(), budget("b", WEB, minAvailable=1)])
    write("app/awkward.yaml", [workload("Job", "awkward", volumes=[{"name": AWKWARD}])])
    blockers = [workload("Job", name, volumes=SCRATCH) for name in ("excepted", "known")]
    write("app/more.yaml", [workload("Job", "chosen", annotations=PINNED), *blockers, workload("Job", "fine")])
    write("app/odd.yaml", [workload("Job", "odd", replicas="two")])
    write("app/values.yaml", "image: app\n")
    write("own.yaml", [document("Exceptions", exceptions=[{"workload": "Job/default/excepted", "reason": "Agreed."}])])
    write(
        "known.yaml",
        [document("Baseline", findings=[{"subject": "Job/default/known", "reason": "LocalStorageRequested"}])],
    )

    def run(output):
        result = cli("check", tmp_path / "app", "--policy", "own.yaml", "--baseline", "known.yaml", "--output", output)
        assert result.code == 2
        assert "\x1b" not in result.out
        return result

    return run


def test_text(report):
    out = report("text").out
    assert re.search(r"a, b.yaml:\d\d: error: Deployment/default/web: NotEnoughPdb", out)
    assert not re.search(r"^\s*::", out, re.MULTILINE)
    assert out.endswith(
        "2 errors, 1 warning, 1 excepted, 1 in the baseline, 1 object unreadable; 6 workloads checked.\n"
    )


def test_json(report):
    found = report("json").json
    assert [each["policy"] for each in found["decisions"]] == ["eviction"] * 6 + ["gate"] * 6
    assert found["summary"]["gate"] == {"error": 3, "pass": 2, "warning": 1, "failing": 2}


def test_sarif(report):
    log = report("sarif").json
    (run,) = log["runs"]
    results = {each["locations"][0]["logicalLocations"][0]["fullyQualifiedName"]: each for each in run["results"]}
    assert log["version"] == "2.1.0"
    assert {name.rpartition("/")[2]: (each["level"], len(each["suppressions"])) for name, each in results.items()} == {
        "web": ("error", 0),
        "awkward": ("error", 0),
        "chosen": ("warning", 0),
        "excepted": ("note", 1),
    }
    assert all(run["tool"]["driver"]["rules"][each["ruleIndex"]]["id"] == each["ruleId"] for each in results.values())
    stuck = results["Deployment/default/web"]
    place = {"artifactLocation": {"uri": "app/a%2C%20b.yaml"}, "region": {"startLine": 1}}
    assert stuck["relatedLocations"][0]["physicalLocation"] == place
    assert stuck["locations"][0]["physicalLocation"]["region"]["startLine"] > 1
    text = results["Job/default/awkward"]["message"]["text"]
    assert ("{{0}}" in text, "](" in text) == (True, False)
    (invocation,) = run["invocations"]
    assert invocation["executionSuccessful"] is False
    assert [each["level"] for each in invocation["toolExecutionNotifications"]] == ["error", "warning", "note"]


def test_junit(report):
    root = ElementTree.fromstring(report("junit").out)
    assert [root.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["8", "2", "1", "3"]
    case = root.find(".//testcase[@name='Job/default/awkward']")
    assert (case.get("file"), case.get("line")) == ("app/awkward.yaml", "14")
    assert "<b>&|" in case.find("failure").text


def test_github(report):
    *commands, last = report("github").out.splitlines()
    assert [each.split()[0] for each in commands] == ["::error"] * 3 + ["::warning"] + ["::notice"] * 2
    assert re.match(
        r"::error file=app/a%2C b.yaml,line=\d+,title=NotEnoughPdb%3A Deployment/default/web::", commands[1]
    )
    assert "100%25" in commands[2]
    assert last.startswith("Incomplete")


def test_markdown(report):
    rows = [line for line in report("markdown").out.splitlines() if line.startswith("|")]
    assert [len(re.findall(r"(?<!\\)\|", row)) for row in rows] == [6] * 6
    assert r"\<b\>\&\|\`\[a\](http\://example.com) @&#8203;team" in rows[3]


def test_an_api_server_is_no_file():
    assert not location("https://cluster.example.com:6443").is_a_file
