"""What a snapshot keeps and leaves out. test_anonymize.py is about the names."""

import io
import json
import re
from datetime import timedelta

import pytest
from pydantic import AliasPath

from scalegate.api.settings import library_for
from scalegate.api.snapshot import save_snapshot
from scalegate.export.shapes import SHAPES
from scalegate.simulation.kinds import kinds_of
from scalegate.sources.demo import demo_cluster
from scalegate.sources.live.feed import LiveCluster
from scalegate.sources.manifests import read_dump
from scalegate.sources.reader import read_cluster
from scalegate_schemas.objects.kinds import KINDS
from scalegate_schemas.objects.unread import models_in
from tests.authoring.documents import add, overlay
from tests.builders import CA, NOW, ago, budget, evaluate, node, obj, outcomes, pod, workload
from tests.conformance import generators
from tests.sources.fake_api import FakeApi

SECRET = "hunter2"


def saved(sources, **options):
    out = io.StringIO()
    save_snapshot(sources, out, now=NOW, **options)
    return out.getvalue()


def autoscaler(*arguments, command=("./cluster-autoscaler",)):
    made = pod("autoscaler", on="a", namespace="kube-system")
    made["spec"]["containers"][0] |= {"command": list(command), "args": list(arguments)}
    return made


@pytest.mark.parametrize("family", [*generators.FAMILIES, "demo"])
def test_a_snapshot_gives_the_report_of_its_source(family):
    cluster = (
        [demo_cluster(NOW)] if family == "demo" else [*generators.namespaces(), *generators.cluster(family, 1, 12)]
    )
    assert evaluate(json.loads(saved(cluster))) == evaluate(cluster)


@pytest.mark.parametrize("anonymize", [False, True])
def test_no_secret_is_saved(anonymize):
    container = {
        "name": "main",
        "image": f"registry.example.com/{SECRET}",
        "command": ["run", SECRET],
        "args": [f"--nodes={SECRET}"],
        "env": [{"name": "PASSWORD", "value": SECRET}],
        "livenessProbe": {"httpGet": {"httpHeaders": [{"name": "Authorization", "value": SECRET}]}},
    }
    annotations = {
        "kubectl.kubernetes.io/last-applied-configuration": json.dumps({"env": SECRET}),
        "kapp.k14s.io/original": json.dumps({"env": SECRET}),
        "objectset.rio.cattle.io/applied": SECRET * 60,
        "database": f"postgres://admin:{SECRET}@db",
    }
    volumes = [
        {"name": "a", "csi": {"driver": "d", "volumeAttributes": {"key": SECRET}}},
        {"name": "b", "secret": {"secretName": SECRET}},
        {"name": "c", "hostPath": {"path": SECRET}},
    ]
    spec = {"containers": [container], "initContainers": [container], "ephemeralContainers": [container]}
    job = workload("Job", "nightly", annotations=annotations, **spec)
    cluster = [
        node("a", annotations=annotations),
        pod("web", on="a", annotations=annotations, status={"message": SECRET}, volumes=volumes, **spec),
        pod("broken", on="a", containers=SECRET, priority={"token": SECRET}),
        autoscaler(f"--cloud-config={SECRET}", "--token", SECRET),
        workload("Deployment", "web", annotations=annotations, **spec),
        obj("batch/v1", "CronJob", "nightly", spec={"jobTemplate": job}),
        obj("v1", "Secret", "password", stringData={"password": SECRET}),
        obj("v1", "ConfigMap", "settings", data={"status": f"nodeGroups: [{{name: {SECRET}}}]"}),
        obj("v1", "ConfigMap", "cluster-autoscaler-status", data={"status": SECRET, "other": SECRET}),
        obj("v1", "Event", "pulled", reason="Pulled", message=SECRET),
        obj("v1", "PersistentVolume", "disk", spec={"iscsi": {"secretRef": {"name": SECRET}}}),
        obj("example.com/v1", "Database", "main", spec={"password": SECRET}),
    ]
    text = saved(cluster, anonymize=anonymize)
    assert [word for word in (SECRET, "PASSWORD", "last-applied", "Secret", "Database") if word in text] == []
    assert len(json.loads(text)["items"]) == 9


@pytest.mark.parametrize(
    "made",
    [
        autoscaler("--skip-nodes-with-local-storage=false", "--min-replica-count", "2", "--nodes=1:9:general"),
        autoscaler("--scale-down-enabled", "false", "--ignore-taint=a", "--ignore-taint=b", "--min_replica_count=3"),
        autoscaler("./cluster-autoscaler '--min-replica-count=4'", command=["/cluster-autoscaler", "-v", "4"]),
    ],
)
def test_the_autoscalers_own_flags_are_kept(made):
    params = evaluate(json.loads(saved([node("a"), made]))).params
    assert params == evaluate([node("a"), made]).params
    assert params["min-replica-count"].source == "Pod/kube-system/autoscaler"


def test_the_status_is_kept_under_the_name_that_a_flag_gives():
    status = "nodeGroups: [{name: general, health: {minSize: 1}}]"
    cluster = [
        obj("v1", "ConfigMap", "ca", data={"status": status}),
        node("a"),
        autoscaler("--status-config-map-name=ca"),
    ]
    report = evaluate(json.loads(saved(cluster)))
    assert report == evaluate(cluster)
    assert report.decisions[-1].reason == "NodeGroupMinSizeReached"


def test_what_karpenter_and_the_priority_expander_read_is_kept_from_a_live_cluster(tmp_path):
    env = [{"name": "FEATURE_GATES", "value": "SpotToSpotConsolidation=true"}, {"name": "TOKEN", "value": SECRET}]
    arguments = ["--preference-policy", "Ignore", "--cluster-endpoint", SECRET]
    container = {
        "name": "c",
        "image": f"{SECRET}.example.com/karpenter/controller:1.5.0",
        "env": env,
        "args": arguments,
    }
    timed = pod("timed", "a", annotations={"karpenter.sh/do-not-disrupt": "1h"}, status={"startTime": ago(minutes=1)})
    priorities = {"priorities": f"10: [.*spot.*] # {SECRET}"}
    cluster = [
        *(node("a"), pod("karpenter", "a", containers=[container]), timed),
        obj("v1", "Event", "e", reason="Unconsolidatable", message="why", source={"component": "karpenter"}),
        obj("v1", "ConfigMap", "cluster-autoscaler-priority-expander", data=priorities),
    ]
    with FakeApi(cluster) as api:
        text = saved(LiveCluster(kubeconfig=api.kubeconfig(tmp_path / "config")))
    kept = read_cluster(json.loads(text)).objects
    assert SECRET not in text
    assert evaluate(json.loads(text)).params == evaluate(cluster).params != evaluate([node("a")]).params
    assert kept["Pod/default/timed"].start_time == NOW - timedelta(minutes=1)
    assert kept["Event/default/e"].message == "why"
    assert kept["ConfigMap/default/cluster-autoscaler-priority-expander"].data == {"priorities": '{"10": [".*spot.*"]}'}


def test_provider_ids_are_left_out_but_stay_as_equal_or_distinct_as_they_were():
    claim = obj("karpenter.sh/v1", "NodeClaim", "c", status={"providerID": f"aws:///{SECRET}/i-1"})
    text = saved([claim, *(node(f"n{n}", providerID=f"aws:///{SECRET}/i-{n}") for n in (1, 2))])
    first, second, claimed = re.findall(r'"providerID":"(aws://[^"]+)"', text)
    assert (first == claimed != second, SECRET in text, saved(json.loads(text))) == (True, False, text)


def test_a_clouds_description_of_its_groups_is_saved_as_node_groups_and_read_with_any_dump():
    tags, instances = [{"Key": "k8s.io/cluster-autoscaler/enabled", "Value": "true"}], [{"InstanceId": "i-1"}]
    group = {"AutoScalingGroupName": "asg", "MinSize": 1, "MaxSize": 3, "Tags": tags, "Instances": instances}
    cluster = [node("a", group=None, providerID="aws:///eu-west-1a/i-1"), {"AutoScalingGroups": [group]}]
    assert outcomes("scale-down", json.loads(saved(cluster))) == {"a": ("keep", "NodeGroupMinSizeReached")}
    assert "NodeGroup/asg" in read_dump(cluster, kinds_of(library_for())).objects


def test_a_kind_that_was_read_and_found_empty_differs_from_one_that_was_forbidden(tmp_path):
    with FakeApi([node("a"), pod("web", on="a"), pod("job", on="a", owner="Job/gone")]) as api:
        api.forbid("replicasets")
        report = evaluate(json.loads(saved(LiveCluster(kubeconfig=api.kubeconfig(tmp_path / "config")))))
    reasons = {each.subject: each.reason for each in report.decisions if each.policy == "eviction"}
    assert reasons == {"Pod/default/job": "ControllerNotFound", "Pod/default/web": "Evictable"}
    assert ["ReplicaSets" in each.message for each in report.warnings if each.code == "kind-not-listed"] == [True]


def test_a_malformed_object_is_named_and_still_keeps_its_node(cli, write):
    code, out, err = cli("snapshot", write("dump.yaml", [node("a"), pod("broken", on="a", containers="none")]))
    assert code == 2
    assert "Pod/default/broken" in err
    assert evaluate(json.loads(out)).decisions[-1].verdict == "undecided"


def test_the_order_of_the_input_does_not_show_and_a_second_snapshot_changes_nothing():
    cluster = [node("a"), node("b"), pod("web", on="a"), budget("web", {}, allowed=1), autoscaler("--nodes=1:2:x")]
    assert saved(cluster) == saved(cluster[::-1]) == saved(json.loads(saved(cluster)))


def test_a_rule_that_reads_what_is_left_out_is_reported(cli, write):
    policy = write("rules.yaml", [overlay(add({"cel": "has(object.spec.containers[0].image)"}))])
    code, _, err = cli("snapshot", write("dump.yaml", [pod("web", on="a")]), "--policy", policy)
    assert (code, "other verdicts for Pod/default/web" in err) == (1, True)


def test_input_that_can_not_be_read_leaves_the_old_file(cli, write):
    old = write("old.json", "kept")
    assert cli("snapshot", write("cut.json", '{"items": [{'), "--output-file", old).code == 2
    assert old.read_text() == "kept"
    assert cli("snapshot", write("dump.yaml", [pod("a", annotations={CA + "x": "y"})]), "--output-file", old).code == 0
    assert json.loads(old.read_text())["items"][0]["kind"] == "Snapshot"


def dropped(model, shape, path):
    """The fields that a model reads and a shape lacks. A function's own fields are covered by the tests above."""
    for name, field in model.model_fields.items():
        alias, inner = field.validation_alias, shape
        steps = alias.path if isinstance(alias, AliasPath) else [alias or name]
        for step in steps:
            inner = inner.get(step) if isinstance(inner, dict) else inner
        inner = inner[0] if isinstance(inner, list) else inner
        if inner is None:
            yield ".".join([path, *steps])
        elif isinstance(inner, dict):
            for nested in models_in(field.annotation):
                yield from dropped(nested, inner, ".".join([path, *steps]))


def test_every_field_that_a_model_reads_is_kept():
    missing = {path for kind in KINDS.values() for path in dropped(kind.model, SHAPES[kind.name], kind.name)}
    derived = {"Pod.node", "Pod.status.ready", "Pod.status.resizing", "PersistentVolume.spec.inTreeDisk"}
    private = (".image", ".command", ".args", ".custom", ".unknown")
    assert {path for path in missing - derived if not path.endswith(private)} == set()


@pytest.mark.parametrize(
    "when",
    [
        {"timeUntil(pod.annotations.example.com/until)": {"gt": "0s"}},
        {"timeUntil(pod.annotations.example.com/until)": {"exists": True}},
        {"pod.labels.until": {"fact": "pod.annotations.example.com/until"}},
    ],
)
def test_an_annotation_that_a_rule_reads_indirectly_is_saved_or_else_missed(when):
    until = "2999-01-01"
    dump = [node("a"), pod("web", on="a", labels={"until": until}, annotations={"example.com/until": until})]
    policy = overlay(add(when))

    def verdict(**options):
        return outcomes("eviction", json.loads(saved(dump, **options)), policies=policy)["web"]

    assert (verdict(policies=policy), verdict()) == (("block", "Mine"), ("undecided", "IncompleteInput"))
