"""Input that is less, or more, than one whole cluster."""

import gzip
import json

import pytest

import scalegate
from scalegate import InputError, LiveCluster
from tests.authoring.documents import overlay
from tests.builders import NOW, budget, decisions, evaluate, node, node_group, obj, outcomes, pod, workload
from tests.export.test_snapshot import saved
from tests.sources.fake_api import FakeApi


def served(item, uid="", version="1", **status):
    """As an API server gives it."""
    metadata = {**item["metadata"], "uid": uid or item["metadata"]["name"], "resourceVersion": version}
    return {**item, "metadata": metadata, "status": {**item.get("status", {}), **status}}


def listed(*items, kind=""):
    return {"apiVersion": "v1", "kind": f"{kind}List", "items": list(items)}


NODES = [node("a"), node("b")]
SHOP = [pod("web", "a", "shop"), budget("other", {"app": "other"}, 1, "shop")]
SYSTEM = served(obj("v1", "Namespace", "kube-system"))
DNS = pod("dns", "a", "kube-system", "DaemonSet/dns")
PARTS = {
    "no pod in kube-system": [*NODES, *SHOP, SYSTEM],
    "has no pod in kube-system": [*(served(each, nodeInfo={"bootID": "7"}) for each in NODES), *SHOP],
    "nodes but no pod": list(map(served, NODES)),
    "ReplicaSet/shop/app counts 2 pods": [*NODES, *SHOP, served(workload("ReplicaSet", "app", 3, "shop"), replicas=3)],
    "Deployment/ml/train counts 1 pod": [*NODES, *SHOP, served(workload("Deployment", "train", 1, "ml"), replicas=1)],
    "Job/default/j counts 1 pod": [*NODES, *SHOP, served(workload("Job", "j"), active=1)],
    "DaemonSet/kube-system/dns counts 1 pod": [
        *NODES,
        DNS,
        served(workload("DaemonSet", "dns", namespace="kube-system"), currentNumberScheduled=2),
    ],
}


def verdicts(sources, **options):
    return {verdict for verdict, _ in outcomes("scale-down", sources, **options).values()}


@pytest.mark.parametrize("sign", PARTS)
def test_no_node_goes_on_a_part_of_a_cluster(sign):
    first = evaluate(PARTS[sign]).warnings[0]
    assert (first.code, sign in first.message, "scalegate snapshot" in first.fix) == ("partial-input", True, True)
    assert verdicts(PARTS[sign]) == {"undecided"}
    assert verdicts(PARTS[sign], params={"assume-whole-cluster": True}) == {"remove"}
    plan = scalegate.plan(PARTS[sign], now=NOW)
    assert (plan.removals, plan.fixes) == ([], [])


@pytest.mark.parametrize(
    ("whole", "unchecked"), [(False, ["the room taken by pods that the input seems to lack"]), (True, None)]
)
def test_a_pod_fits_for_sure_only_if_the_input_is_whole(whole, unchecked):
    objects = [node("a"), obj("v1", "Namespace", "kube-system"), pod("new")]
    decision = decisions("pending", objects, params={"assume-whole-cluster": whole})["new"]
    assert (decision.verdict, decision.details.get("unchecked")) == ("fits", unchecked)


@pytest.mark.parametrize("anonymize", [False, True])
@pytest.mark.parametrize("sign", PARTS)
def test_a_snapshot_of_a_part_is_a_part(sign, anonymize):
    text = saved(PARTS[sign], anonymize=anonymize)
    assert verdicts(json.loads(text)) == {"undecided"}
    assert not (anonymize and "shop" in text)


def test_a_policy_without_the_rule_for_it_calls_no_node_free_either():
    without = overlay({"disable": "pods-missing"}, policy="scale-down")
    assert verdicts(PARTS["no pod in kube-system"], policies=without) == {"undecided"}


def test_a_whole_cluster_is_not_taken_for_a_part(tmp_path):
    deployment = served(workload("Deployment", "web", 1, "shop"), replicas=1)
    assert verdicts([*NODES, SYSTEM, DNS, deployment, pod("p", "a", "shop", "ReplicaSet/web-5d8f")]) == {"remove"}
    with FakeApi([*NODES, SYSTEM]) as api:
        live = LiveCluster(kubeconfig=api.kubeconfig(tmp_path / "config"))
        assert verdicts(live) == verdicts(json.loads(saved(live))) == {"remove"}


@pytest.mark.parametrize(("version", "pods", "partial"), [("20", 100, False), ("9", 100, True), ("20", 50, True)])
def test_a_few_pods_may_be_created_while_a_cluster_is_dumped(version, pods, partial):
    running = [served(pod(f"p{n}", "a", cpu="1m"), version="10") for n in range(pods)]
    report = evaluate([*NODES, *running, served(workload("Job", "new"), version=version, active=1)])
    assert ("partial-input" in [each.code for each in report.warnings]) == partial


@pytest.mark.parametrize(("more", "verdict"), [([], "undecided"), (["kube-public"], "remove")])
def test_cluster_info_dump_has_two_namespaces_by_default(write, more, verdict):
    folder = write("dump/nodes.json", json.dumps(listed(*NODES, kind="Node"))).parent
    for namespace in ("default", "kube-system", *more):
        write(f"dump/{namespace}/pods.json", json.dumps(listed(*[DNS] * (namespace == "kube-system"), kind="Pod")))
        write(f"dump/{namespace}/replication-controllers.json", json.dumps(listed(kind="ReplicationController")))
    assert verdicts(folder) == {verdict}


def test_cluster_info_dump_as_one_stream_is_named(write):
    stream = json.dumps(listed(*NODES, kind="Node")) + "\n==== START logs for container a of pod default/b ====\n"
    with pytest.raises(InputError, match=r"(?s)cluster-info dump.*scalegate snapshot"):
        evaluate(write("dump.json", stream))


VERBS = [
    *(["evaluate"], ["plan"], ["explain", "node/b"], ["explain", "pod/web"], ["can-drain", "b"]),
    *(["fit", "APP", "--cluster"], ["check", "APP", "--cluster"]),
]


@pytest.mark.parametrize("verb", [*VERBS, ["policy", "diff", "default", "upstream"]], ids=" ".join)
def test_every_verb_says_first_that_the_input_is_a_part(verb, cli, write):
    arguments = [write("app.yaml", [workload("Job", "j")]) if each == "APP" else each for each in verb]
    arguments.append(write("dump.yaml", PARTS["no pod in kube-system"]))
    assert "only a part of the cluster" in "".join(cli(*arguments).out.splitlines()[:6])
    assert cli(*arguments, "-o", "json").json["warnings"][0]["code"] == "partial-input"
    if verb[0] in ("evaluate", "plan"):
        assert '"alerts":["The input is only a part' in cli(*arguments, "-o", "html").out


def moment(version, pods, uid="one"):
    nodes = [served(each, version=version) for each in NODES]
    return [served(SYSTEM, uid), *nodes, *(served(pod(name, "a", "kube-system")) for name in pods)]


@pytest.mark.parametrize(
    ("first", "second", "said"),
    [
        (moment("1", "p"), [served(SYSTEM, "two"), node("z")], "two clusters.*UIDs of Namespace/kube-system"),
        ([served(node("a"), "x")], [served(node("a"), "y")], "two clusters, or two moments.*UIDs of Node/a"),
        (moment("1", "pq"), moment("1", "qr"), "two moments.*only one of them has Pod/kube-system/p"),
        (moment("1", "p"), moment("2", "p"), "two moments.*resourceVersions of Node/a"),
        ([*moment("1", ""), served(node("gone"))], moment("2", ""), "two moments.*only one of them has Node/gone"),
    ],
)
def test_two_clusters_or_moments_are_refused_by_name(first, second, said, write):
    paths = [write(name, json.dumps(listed(*items))) for name, items in (("mon.json", first), ("tue.json", second))]
    for sources in (paths, paths[::-1], write("both", b"".join(path.read_bytes() + b"\n" for path in paths))):
        with pytest.raises(InputError, match=said) as refusal:
            evaluate(sources)
        assert isinstance(sources, list) == ("mon.json" in str(refusal.value) and "tue.json" in str(refusal.value))


def test_dumps_of_one_moment_may_overlap():
    later = [served(each, version="2") for each in NODES]
    assert verdicts([listed(*moment("1", "p")), listed(*later, *SHOP), listed(*SHOP), later[0]]) - {"keep"} == {
        "remove"
    }


def test_two_snapshots_are_refused():
    one = json.loads(saved(NODES))
    other = json.loads(json.dumps(one).replace("2026-06-01T12", "2026-06-02T12"))
    with pytest.raises(InputError, match=r"two moments.*snapshots of 2026-06-01T12:00:00Z and 2026-06-02"):
        evaluate([one, other])


@pytest.mark.parametrize("verb", VERBS)
def test_a_snapshot_is_judged_at_its_own_time(verb, cli, write):
    arguments = [write("app.yaml", [workload("Job", "j")]) if each == "APP" else each for each in verb]
    arguments.append(write("snapshot.json", saved([*NODES, *SHOP])))
    assert cli(*arguments, "-o", "json").json["now"] == "2026-06-01T12:00:00Z"
    assert "when it was saved: 2026-06-01T12:00:00Z" in cli(*arguments).out
    given = cli(*arguments, "-o", "json", "--now", "2027-01-01T00:00:00Z")
    assert (given.json["now"], "snapshot-time" in given.out) == ("2027-01-01T00:00:00Z", False)


@pytest.mark.parametrize(
    ("version", "kind", "meant"),
    [
        ("scalegate/v1", "Nodegroup", "NodeGroup of scalegate/v1"),
        ("scalegate.io/v1", "NodeGroup", "NodeGroup of scalegate/v1"),
        ("scalgate/v1", "NodeGroup", "NodeGroup of scalegate/v1"),
        ("scalegate/v1beta1", "NodeGroup", "NodeGroup of scalegate/v1"),
        ("v1", "PodDisruptionBudget", "PodDisruptionBudget of policy/v1"),
        ("v1", "Ndoe", "Node of v1"),
        ("karpenter.sh/v1", "Nodepools", "NodePool of karpenter.sh/v1"),
    ],
)
def test_a_near_miss_of_a_kind_is_an_error(version, kind, meant):
    with pytest.raises(InputError, match=f"Did you mean {meant}"):
        evaluate([*NODES, {**node_group("general"), "apiVersion": version, "kind": kind}])


@pytest.mark.parametrize(
    "name", ["v1 Service", "v1 Config", "keda.sh/v1alpha1 ScaledJob", "hypershift.openshift.io/v1beta1 NodePool"]
)
def test_another_kind_is_no_near_miss(name):
    assert evaluate([*NODES, obj(*name.split(), "x")]) == evaluate(NODES)


def test_a_list_inside_a_list_is_named():
    first = evaluate(listed(*NODES, listed(*SHOP))).warnings[0]
    assert (first.caveat, "only a List at the top level" in first.message) == (True, True)


def test_a_folder_has_its_gzipped_files_read_and_the_rest_named(write):
    folder = write("dump/nodes.yaml", NODES).parent
    write("dump/pods.json.gz", gzip.compress(json.dumps(listed(*SHOP)).encode()))
    for name in ("more.json.zst", "notes.txt", ".hidden/a.json"):
        write(f"dump/{name}", "x")
    (folder / "link").symlink_to(folder)
    report = evaluate(folder)
    skipped = {each.place.rpartition("/")[2]: each.caveat for each in report.warnings if each.code == "skipped"}
    assert skipped == {"more.json.zst": True, "link": True, "notes.txt": False, ".hidden": False}
    assert report.decisions == evaluate([*NODES, *SHOP]).decisions


@pytest.mark.parametrize(
    "verb",
    [["evaluate"], ["plan"], ["explain", "node/a"], ["snapshot"], ["check"], ["fit", "FOLDER", "--cluster"]],
    ids=lambda verb: verb[0],
)
def test_a_file_that_cannot_be_read_can_be_left_out(verb, cli, write):
    folder = write("bundle/cluster.yaml", [*NODES, workload("Job", "j")]).parent
    write("bundle/redacted.yaml", "address: ***HIDDEN***")
    arguments = [*(folder if each == "FOLDER" else each for each in verb), folder]
    refused = cli(*arguments)
    assert (refused.code, "--exclude redacted.yaml" in refused.err) == (2, True)
    assert cli(*arguments, "--exclude", "redacted.yaml").code == 0


@pytest.mark.parametrize("text", ["", "\n", "# The rules of the team\n---\n"])
def test_an_empty_policy_file_is_an_error(text, write):
    with pytest.raises(InputError, match=r"rules\.yaml: error: is empty"):
        evaluate(NODES, policies=write("policy/rules.yaml", text).parent)
