import gzip
import io
import json
import sys

import pytest
import yaml

from scalegate import InputError
from scalegate.sources import yaml_text
from scalegate.sources.reader import read_cluster, text_entries
from tests.builders import CA, budget, evaluate, node, obj, pod, workload

APP = {"app": "a"}
OBJECTS = [
    node("n"),
    workload("ReplicaSet", "app"),
    pod("p", "n", labels=APP, annotations={"note": "é\n- no item\n"}),
    budget("b", APP, allowed=0),
    obj("example.com/v1", "Widget", "w"),
]
LIST = {"apiVersion": "v1", "items": OBJECTS, "kind": "List", "metadata": {"resourceVersion": ""}}
AS_JSON = json.dumps(LIST, indent=4, ensure_ascii=False)
AS_YAML = yaml.safe_dump(json.loads(AS_JSON), allow_unicode=True)


@pytest.fixture(params=["small", "streamed"])
def either_parser(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(yaml_text, "_LARGE", 0)


def typed_list(item):
    bare = {key: value for key, value in item.items() if key not in ("apiVersion", "kind")}
    return {"kind": f"{item['kind']}List", "apiVersion": item["apiVersion"], "items": [bare]}


FORMS = {
    "json": AS_JSON,
    "yaml": AS_YAML,
    "documents": "# head\n---\n---\n" + yaml.safe_dump_all(OBJECTS) + "---\n# nothing\n",
    "json lines": "\n".join(map(json.dumps, OBJECTS)),
    "json array": json.dumps(OBJECTS),
    "json documents": "\n---\n".join(map(json.dumps, OBJECTS)),
    "typed json lists": "".join(json.dumps(typed_list(item), indent=1) for item in OBJECTS),
    "typed yaml lists": yaml.safe_dump_all(map(typed_list, OBJECTS)),
    "two dumps": f"{AS_YAML}---\n{AS_YAML}",
    "aliases between items": yaml.safe_dump(LIST),
    "a merge key": AS_YAML.replace("    name: p\n", "    <<: {name: p}\n"),
    "crlf": AS_YAML.replace("\n", "\r\n"),
    "bom": AS_JSON.encode("utf-8-sig"),
    "utf-16 yaml": AS_YAML.encode("utf-16"),
    "utf-16 json": AS_JSON.encode("utf-16"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_report(form, write, either_parser):
    report = evaluate(write("dump.txt", FORMS[form]))
    assert report == evaluate(OBJECTS)
    assert report.summary["eviction"] == {"block": 1}


def test_a_folder_and_standard_input(write, tmp_path, monkeypatch):
    write("dump/deep/a.yml", OBJECTS[:2])
    write("dump/b.json", json.dumps(OBJECTS[2]))
    write("dump/.hidden/c.yaml", "[")
    write("dump/notes.txt", "[")
    with write("piped", OBJECTS[3:]).open("rb") as piped:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
        assert evaluate([tmp_path / "dump", "-"]).decisions == evaluate(OBJECTS).decisions


@pytest.mark.parametrize("text", [AS_JSON, AS_YAML])
def test_each_object_knows_its_line(text, write, either_parser):
    starts = [n for n, line in enumerate(text.splitlines(), 1) if line == "        {" or line.startswith("- ")]
    assert [place.line for place in read_cluster(write("dump", text)).places.values()] == starts[:4]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "dump: error: is empty"),
        ("# nothing\n", "has no Kubernetes objects"),
        ("error: You must be logged in to the server\n", "dump:1: error: the input has no Kubernetes objects"),
        (gzip.compress(AS_JSON.encode())[:-20], "damaged gzip"),
        (b"PK\x03\x04\xff\xfe", "not UTF-8"),
        (b"\0\0\0\0\0\0\0\0", "not YAML or JSON"),
        (AS_JSON[:900], "cut short"),
        ('{"a": 1,\n  "b": }', "dump:2:8: error: not valid JSON"),
        (AS_YAML[: AS_YAML.index("- apiVersion: policy")], "cut short"),
        (AS_YAML[: AS_YAML.index("kind: List") + 8], "cut short"),
        (AS_YAML + AS_YAML, "the key items appears twice"),
        ("a: 1\nb:\n\tc: 2\n", "dump:3:1: error: not valid YAML"),
        (AS_YAML.replace("name: p\n", "name: [p\n"), "not valid YAML"),
        (json.dumps({**LIST, "metadata": {"continue": "abc"}}), "one page of a longer list"),
    ],
    ids=lambda value: value if isinstance(value, str) and 0 < len(value) < 60 else "",
)
def test_a_file_that_cannot_be_used_is_no_smaller_cluster(content, message, write, either_parser):
    with pytest.raises(InputError, match=message):
        evaluate(write("dump", content))


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("no", False),
        ("On", True),
        ('"on"', "on"),
        ("0644", 420),
        ("0o17", 15),
        ("1e3", 1000),
        ("1:30", "1:30"),
        ("=", "="),
        ("2026-06-01", "2026-06-01"),
        ("1.2.3", "1.2.3"),
        ("{1: a, on: b}", {"1": "a", "true": "b"}),
        ("{a: 1, a: 2}", {"a": 2}),
        ("{<<: {a: 1, b: 1}, b: 2}", {"a": 1, "b": 2}),
    ],
)
def test_yaml_is_read_as_kubectl_reads_it(typed, value):
    (entry,) = text_entries(f"value: {typed}".encode(), "file")
    assert json.loads(entry.json) == {"value": value}


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (pod("bad", "n", cpu="lots"), "spec.containers[0].resources.requests.cpu: 'lots' is not a quantity"),
        (pod("bad", "n", annotations={f"{CA}safe-to-evict": False}), "put its value in quotes"),
        ({**pod("bad", "n"), "spec": []}, "spec should be a mapping"),
    ],
)
def test_a_malformed_pod_is_named_and_its_node_is_not_removable(broken, cause, write):
    path = write("dump.yaml", [node("m"), node("n"), broken, pod("good", "m")])
    report = evaluate(path)
    (error,) = report.errors
    verdicts = {(each.policy, each.subject): each.verdict for each in report.decisions}
    assert error.subject == "Pod/default/bad"
    assert error.place.startswith(f"{path}:")
    assert cause in error.message
    assert verdicts["eviction", "Pod/default/good"] == "evict"
    assert verdicts["scale-down", "Node/n"] == "undecided"


def test_of_two_copies_the_later_version_counts_in_either_order():
    old, new = node("n", ready="False"), node("n")
    old["metadata"]["resourceVersion"], new["metadata"]["resourceVersion"] = "9", "10"
    for order in ([old, new], [new, old]):
        report = evaluate(order)
        assert report.summary["readiness"] == {"ready": 1}
        assert "duplicate-object" in [warning.code for warning in report.warnings]


def test_an_empty_typed_list_shows_that_the_kind_was_looked_for():
    none = {"apiVersion": "apps/v1", "kind": "ReplicaSetList", "items": []}
    assert evaluate([pod("p", "n"), none]).decisions[0].reason == "ControllerNotFound"


def test_a_custom_kind_with_a_built_in_name_is_left_alone():
    assert evaluate([node("n"), obj("longhorn.io/v1beta2", "Node", "n", spec=[])]).errors == []


def test_lines_run_on_through_a_second_dump(write, either_parser):
    second = AS_YAML.replace("name: n\n", "name: other\n")
    places = read_cluster(write("dump", f"{AS_YAML}---\n{second}")).places
    assert places["Node/other"].line == AS_YAML.count("\n") + 1 + places["Node/n"].line
