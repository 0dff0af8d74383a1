"""What nothing reads is never shown, saved or logged, and users' text never acts as control characters."""

import json
import re

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from scalegate import strategies
from scalegate.sources.demo import demo_cluster
from tests.authoring.documents import add, overlay
from tests.builders import NOW, decisions, node, pod, workload
from tests.export.test_snapshot import saved
from tests.kinds.objects import ray_cluster, spark
from tests.server.test_admission import Hook
from tests.server.webhook import Webhook, review
from tests.watch.process import Watching

MARKER = "hunter2"
KEYS = ["example.com/token", "kubectl.kubernetes.io/last-applied-configuration", "notes", "hooks.example.com/url"]
VALUES = [MARKER, f"Bearer {MARKER}", f"https://example.com/{MARKER}", json.dumps({"env": MARKER}), MARKER * 99]


def planted(value, key, secret):
    """With the secret in every object's and template's annotations, and every container's env and args."""
    if isinstance(value, list):
        return [planted(each, key, secret) for each in value]
    if not isinstance(value, dict):
        return value
    value = {name: planted(each, key, secret) for name, each in value.items()}
    if "metadata" in value:
        annotations = {**value["metadata"].get("annotations", {}), key: secret}
        value["metadata"] = {**value["metadata"], "annotations": annotations}
    for container in value.get("containers", ()):
        container |= {"env": [{"name": "TOKEN", "value": secret}], "args": [f"--token={secret}"]}
    return value


def commands(objects, dump, manifest, before):
    """`before` is the same cluster with no pods, so that `diff` has changes to name."""
    for verb, formats in (("evaluate", "text json html"), ("plan", "text json html markdown patch")):
        yield from ([verb, dump, "-o", each] for each in formats.split())
    yield from (["check", dump, "-o", each] for each in ("text", "json", "sarif", "junit", "github", "markdown"))
    yield from (["check", manifest, "--cluster", dump], ["plan", dump, "--apply", manifest, "-o", "json"])
    yield from (["snapshot", dump], ["snapshot", dump, "--anonymize"])
    for output in (["--all"], ["-o", "json"]):
        yield from (["diff", before, dump, *output], ["diff", dump, before, *output])
    first = {each["kind"]: each["metadata"] for each in reversed(objects)}
    nodes = ",".join(each["metadata"]["name"] for each in objects if each["kind"] == "Node")
    for output in ("text", "json", "sarif", "junit", "github", "markdown"):
        yield ["can-drain", nodes, dump, "--all", "-o", output]
    for output in (["--all"], ["-o", "json"]):
        yield ["fit", manifest, "--cluster", dump, *output]
        for kind in first.keys() & {"Node", "Pod", "Deployment", "ProvisioningRequest"}:
            name = "/".join(filter(None, [kind, first[kind].get("namespace"), first[kind]["name"]]))
            yield ["explain", name, dump, *output]


def without_pods(objects):
    return json.dumps([each for each in objects if each["kind"] == "Node"])


def new_workloads(key, secret):
    scratch = [{"name": "scratch", "emptyDir": {}}]
    return planted([workload("Deployment", "new", 2, volumes=scratch), ray_cluster(replicas=1), spark({})], key, secret)


@settings(max_examples=3, phases=[Phase.generate])
@given(
    cluster=st.just(demo_cluster(NOW)) | strategies.clusters(),
    key=st.sampled_from(KEYS),
    secret=st.sampled_from(VALUES),
)
def test_no_verb_lets_a_secret_out(cluster, key, secret, cli, write, caplog):
    items = cluster["items"] if isinstance(cluster, dict) else cluster
    objects = planted(json.loads(json.dumps(items)), key, secret)
    dump = write("dump.json", json.dumps(objects))
    manifest = write("app.json", json.dumps(new_workloads(key, secret)))
    for command in commands(objects, dump, manifest, write("before.json", without_pods(objects))):
        result = cli(*command, "--now", NOW.isoformat())
        assert result.code < 2 or "nothing to check" in result.err, (command, result.err)
        assert MARKER not in result.out + result.err + caplog.text, command


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize("secret", VALUES, ids=range(len(VALUES)))
def test_no_answer_or_record_of_the_webhook_has_a_secret(key, secret, caplog):
    hook = Hook()
    for item in new_workloads(key, secret):
        answers = [hook(item), hook(item, item), hook({**item, "spec": {**item["spec"], "replicas": []}})]
        assert not answers[0].allowed
        assert MARKER not in repr(answers) + hook.log.getvalue() + caplog.text


def test_the_servers_show_and_log_no_secret(tmp_path, write):
    objects = planted(demo_cluster(NOW)["items"], KEYS[0], MARKER)
    dump = write("dump.json", json.dumps(objects))
    with Watching(tmp_path / "watch", dump) as watching, Webhook(tmp_path, "--cluster", dump) as webhook:
        for server in (watching, webhook):
            server.wait_until_ready()
        watching.wait_for(lambda: watching.total("scalegate_nodes"), "an evaluation")
        answers = [watching.request("GET", path) for path in ("/", "/report.json", "/metrics")]
        answers += (
            webhook.request("POST", "/validate", json.dumps(review(each))) for each in new_workloads(KEYS[0], MARKER)
        )
        answers.append(webhook.request("GET", "/metrics"))
        assert {status for status, _ in answers} == {200}
        assert webhook.records
    logs = [(server.folder / name).read_text() for server in (watching, webhook) for name in ("out", "err")]
    assert MARKER not in repr(answers) + "".join(logs)


def rule(when):
    return overlay(add(when))


OWNED = [node("a"), pod("web", "a", annotations={"owner": "shop", "token": MARKER}), pod("plain", "a")]
READING = [
    {"pod.annotations.owner": "shop"},
    {"cel": "object.metadata.?annotations.?owner.orValue('') == 'shop'"},
    {"cel": "has(object.metadata.annotations) && object.metadata.annotations['owner'] == 'shop'"},
]


def verdicts(sources, when):
    return {name: each.verdict for name, each in decisions("eviction", sources, policies=rule(when)).items()}


@pytest.mark.parametrize("when", READING)
def test_a_value_is_saved_for_the_rule_that_reads_it_and_a_later_rule_cannot_tell(when):
    with_rule = saved(OWNED, policies=rule(when))
    assert MARKER not in with_rule
    assert verdicts(json.loads(with_rule), when) == {"web": "block", "plain": "evict"}
    assert verdicts(json.loads(saved(OWNED)), when) == {"web": "undecided", "plain": "evict"}


def test_a_later_rule_can_tell_what_a_snapshot_keeps_and_no_more():
    snapshot = json.loads(saved(OWNED))
    assert verdicts(snapshot, {"pod.annotations.owner": {"exists": True}}) == {"web": "block", "plain": "evict"}
    assert set(verdicts(snapshot, {"cel": "has(object.spec.affinity) || 'a.image' == ''"}).values()) == {"evict"}
    assert set(verdicts(snapshot, {"cel": "has(object.spec.containers[0].env)"}).values()) == {"undecided"}


@pytest.mark.parametrize("verb", [["snapshot"], ["explain", "pod/web", "-o", "json"]])
def test_a_value_is_shown_when_it_is_asked_for_by_name(verb, cli, write):
    out = cli(*verb, write("dump.yaml", OWNED), "--set", "show-annotations=owner").out
    assert ('"owner":"shop"' in out, MARKER in out) == (True, False)


def test_control_characters_are_escaped_in_every_format(cli, write):
    text = "a\n::error::b\rc\x1b[2J\x9b\u202e"
    volumes = [{"name": text, "emptyDir": {}}]
    objects = [
        node("a"),
        pod("p", "a", owner=f"Thing/{text}", volumes=volumes),
        workload("Deployment", "d", volumes=volumes),
    ]
    dump = write("dump.json", json.dumps(objects))
    broken = write("broken.json", json.dumps([{**objects[0], "apiVersion": f"{text}", "kind": "Nodes"}]))
    manifest, before = write("app.json", json.dumps(objects[2])), write("before.json", without_pods(objects))
    for command in [*commands(objects, dump, manifest, before), ["evaluate", broken]]:
        result = cli(*command)
        assert (result.code == 2) == (broken in command), (command, result.err)
        assert not re.search(r"(?m)[\r\x1b\x9b\u202e]|^\s*::error::b", result.out + result.err), command
