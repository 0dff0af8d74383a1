import io
import json
import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import scalegate
from scalegate.api.settings import library_for
from scalegate.api.snapshot import save_snapshot
from scalegate.export.words import WORD, pseudonyms, public_words, words_in
from scalegate.rules.layers import profile_names
from scalegate.sources.demo import demo_cluster
from tests import builders
from tests.authoring.documents import overlay
from tests.builders import CA, DRA, GROUP, NOW, ago, budget, claim, evaluate, node, node_group, obj, pod, taint, uses
from tests.conformance import generators


def anonymized(cluster, **options):
    out = io.StringIO()
    assert save_snapshot(cluster, out, anonymize=True, now=NOW, **options).changed == []
    return out.getvalue()


def outline(report):
    """A report without its names: decisions stand in the order of their subjects, and a node is its rank."""
    nodes = [each.subject.removeprefix("Node/") for each in report.decisions if each.policy == "readiness"]
    return [
        (
            each.policy,
            each.verdict,
            each.reason,
            [
                nodes.index(name)
                for name in (*each.details.get("nodes", ()), *(each.details.get("moves") or {}).values())
            ],
            [each.details.get(key) for key in ("fit", "utilization", "unneededSeconds", "failedDrains")],
        )
        for each in report.decisions
    ], [each.code for each in report.warnings]


def same_outcomes(cluster, private=("acme",), **options):
    """The reasons, once it is shown that anonymizing keeps the report and loses the private words."""
    text, original = anonymized(cluster, **options), evaluate(cluster, **options)
    assert outline(evaluate(json.loads(text), **options)) == outline(original)
    assert words_in([text.lower()]).isdisjoint(private)
    assert original.errors == []
    return {(each.policy, each.subject.rpartition("/")[2]): each.reason for each in original.decisions}


@pytest.mark.parametrize("family", generators.FAMILIES)
def test_selectors_affinities_volumes_and_devices_decide_the_same(family):
    cluster = [*generators.namespaces(), *generators.cluster(family, 0, 20)]
    for item in cluster:
        if item["kind"] == "Node":
            item["metadata"]["labels"][GROUP] = "acme"
    assert len(same_outcomes(cluster, ("acme", "red", "green", "blue", "web", "cache"))) > 20


@pytest.mark.parametrize("profile", profile_names())
def test_the_demo_decides_the_same(profile):
    assert len(set(same_outcomes([demo_cluster(NOW)], ("shop",), profiles=profile).values())) > 5


def test_kube_system_stays_and_keeps_its_place():
    namespaces = ["acme", "default", "kube", "kube-acme", "kube-system", "kube-systems", "kubeflow", "zebra"]
    pods = [pod(f"p{index}", "a", name, created=ago(minutes=1)) for index, name in enumerate(namespaces)]
    reasons = same_outcomes([node("a"), *pods], ("acme", "kubeflow", "zebra"))
    assert [name for (_, name), reason in reasons.items() if reason == "UnmovableKubeSystemPod"] == ["p4"]


def test_annotations_still_name_their_volumes_and_budgets_their_pods():
    volumes = [{"name": "acme-cache", "emptyDir": {}}]
    reasons = same_outcomes(
        [
            node("a"),
            pod("excused", "a", annotations={CA + "safe-to-evict-local-volumes": "x,acme-cache"}, volumes=volumes),
            pod("local", "a", annotations={CA + "safe-to-evict": "False"}, volumes=volumes),
            pod("guarded", "a", labels={"acme.com/Team": "Acme_Pay"}),
            budget("acme", {"acme.com/Team": "Acme_Pay"}, allowed=0),
        ]
    )
    assert [reasons["eviction", name] for name in ("excused", "local", "guarded")] == [
        "Evictable",
        "LocalStorageRequested",
        "NotEnoughPdb",
    ]


def test_numbers_stay_only_where_a_selector_compares_them():
    above = {"matchExpressions": [{"key": "acme.com/cores", "operator": "Gt", "values": ["16"]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [above]}}}
    nodes = [node(f"ip-172-{n}", labels={"acme.com/cores": n, "account": "123456789012"}) for n in ("8", "32", "1e9")]
    same_outcomes([*nodes, pod("big", affinity=affinity)], ("acme", "123456789012", "172"))


@pytest.mark.parametrize(
    ("expression", "stays_readable"),
    [
        ('device.driver == "gpu.acme.com" // for acme', True),
        ("device.attributes['gpu.acme.com']['model'] in ['acme-big', 'other']", True),
        ('device.capacity["gpu.acme.com"].memory.isGreaterThan(quantity("40Gi"))', True),
        ('device.attributes["gpu.acme.com"].model.matches("^ac.*ig$")', False),
        ('device.attributes["gpu.acme.com"].model.endsWith("ig") || device.attributes["acme.com"].absent', False),
    ],
)
def test_a_device_selector_picks_the_same_devices(expression, stays_readable):
    cluster = [node("a"), node("b", group="other"), claim("gpu"), pod("train", resourceClaims=uses("gpu"))]
    cluster.append(obj(DRA, "DeviceClass", "gpu", spec={"selectors": [{"cel": {"expression": expression}}]}))
    for name, model, memory in (("a", "acme-small", "16Gi"), ("b", "acme-big", "80Gi")):
        cluster.append(made := builders.gpu_slice(name, 1, driver="gpu.acme.com"))
        made["spec"]["devices"][0] |= {
            "attributes": {"model": {"string": model}},
            "capacity": {"gpu.acme.com/memory": {"value": memory}},
        }
    same_outcomes(cluster)
    assert ("scalegate/selector" not in anonymized(cluster)) == stays_readable


def test_a_node_group_still_selects_its_nodes_and_expects_its_drivers():
    template = {"slices": [builders.slice_spec("acme", 2, driver="gpu.acme.com")]}
    groups = [node_group("acme-gpu", {"acme/pool": "x"}, template=template), node_group("acme-cpu", minSize=1)]
    reasons = same_outcomes([*groups, node("a", group=None, labels={"acme/pool": "x"}), node("b", group="acme-cpu")])
    assert (reasons["readiness", "a"], reasons["scale-down", "b"]) == ("ResourceUnready", "NodeGroupMinSizeReached")


@pytest.mark.parametrize("legacy", [False, True])
@pytest.mark.parametrize(
    ("cloud_name", "node_name", "group"),
    [
        ("eks-acme-web-12c4a1b0-0a1b-2c3d-4e5f-0123456789ab", "ip-10-0-0-1.ec2.internal", "acme-web"),
        ("eksctl-acme-nodegroup-web-NodeGroup-1ABCDEF", "ip-10-0-0-1.ec2.internal", "web"),
        (
            "https://gce.example/projects/acme/instanceGroups/gke-acme-web-0a1b2c3d-grp",
            "gke-acme-web-0a1b2c3d-x7",
            None,
        ),
        ("https://gce.example/projects/acme/instanceGroups/gke-acme-web-0a1b2c3d-grp", "other", "web"),
        ("aks-acme-12345678-vmss", "aks-acme-12345678-vmss00000a", None),
        ("web.acme.k8s.local", "i-0123", "web"),
    ],
)
def test_the_autoscalers_status_still_gives_each_group_its_minimum(cloud_name, node_name, group, legacy):
    backoff = {"status": "Backoff", "backoffInfo": {"errorMessage": "acme is over its quota"}}
    status = yaml.safe_dump({"nodeGroups": [{"name": cloud_name, "health": {"minSize": 1}, "scaleUp": backoff}]})
    if legacy:
        status = f"Cluster-wide:\nNodeGroups:\n  Name: {cloud_name}\n  Health: Healthy (ready=1 (minSize=1, maxSize=3))"
    config_map = obj("v1", "ConfigMap", "cluster-autoscaler-status", "kube-system", data={"status": status})
    reasons = same_outcomes([config_map, node(node_name, group=group)], ("acme", "web"))
    assert reasons["scale-down", node_name] == "NodeGroupMinSizeReached"


def test_the_autoscalers_flags_taints_and_events_still_apply():
    autoscaler = pod("ca", "b", "acme")
    flags = ["--startup-taint-prefix=acme.com/boot", "--nodes", "1:5:acme-web"]
    autoscaler["spec"]["containers"][0] |= {"image": "acme.example/cluster-autoscaler:v1", "args": flags}
    minute_ago = str(int(NOW.timestamp()) - 60)
    target = {"kind": "Node", "name": "c"}
    reasons = same_outcomes(
        [
            autoscaler,
            node("a", taints=[taint("acme.com/booting")]),
            node("b", group="acme-web"),
            node("c", taints=[taint("ToBeDeletedByClusterAutoscaler", minute_ago)]),
            obj("v1", "Event", "c.1", reason="ScaleDownFailed", message="acme failed", involvedObject=target, count=40),
        ]
    )
    assert [reasons["readiness", "a"], reasons["scale-down", "b"], reasons["scale-down", "c"]] == [
        "StartupTaint",
        "NodeGroupMinSizeReached",
        "CurrentlyBeingDeleted",
    ]


def test_the_words_that_a_teams_rules_test_for_stay():
    rule = {"id": "db", "when": {"pod.labels.tier": "database"}, "verdict": "block", "reason": "Database"}
    policies = [overlay({"add": rule, "before": "mirror-pod"})]
    reasons = same_outcomes([pod("acme", "a", labels={"tier": "database"})], policies=policies)
    assert reasons["eviction", "acme"] == "Database"


words = st.text("01abz", min_size=1, max_size=3)


@given(st.lists(st.lists(words, min_size=1, max_size=3), max_size=12), st.sets(words), st.data())
def test_names_keep_their_order_and_stay_distinct(parts, kept, data):
    names = sorted({data.draw(st.sampled_from("-.")).join(each) for each in parts})
    replacements = pseudonyms(words_in(names), kept)
    renamed = [WORD.sub(lambda word: replacements.get(word[0], word[0]), name) for name in names]
    assert renamed == sorted(set(renamed))
    assert all(word.endswith("0") for word in words_in(names) - kept - replacements.keys())


def test_every_well_known_name_that_the_engine_reads_is_public():
    engine = Path(scalegate.__file__).parent
    code = "".join(
        path.read_text()
        for part in ("facts", "decisions", "snapshot", "discovery", "simulation")
        for path in (engine / part).rglob("*.py")
    )
    names = re.findall(r'"([a-z0-9.-]+\.(?:io|sh|com)(?:/[\w.-]*)?)"', code)
    assert len(names) > 20
    assert (
        words_in(map(str.lower, names)) - public_words(library_for(profiles=name) for name in profile_names()) == set()
    )
