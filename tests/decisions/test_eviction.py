import pytest

from tests.builders import CA, ago, budget, decisions, evaluate, node, outcomes, owned_by, pod, workload

NOT_SAFE, SAFE = {f"{CA}safe-to-evict": "false"}, {f"{CA}safe-to-evict": "true"}
SCRATCH = [{"name": "tmp", "emptyDir": {}}]
APP = {"app": "a"}


def judged(subject, *others, **options):
    return decisions("eviction", [subject, workload("ReplicaSet", "app"), *others], **options)["p"]


def deleted(subject, **time):
    return {**subject, "metadata": {**subject["metadata"], "deletionTimestamp": ago(**time)}}


def warnings_of(*objects):
    return [warning.code for warning in evaluate(objects).warnings if warning.subject]


@pytest.mark.parametrize(
    ("fields", "verdict", "reason"),
    [
        ({}, "evict", "Evictable"),
        ({"owner": None}, "block", "NotReplicated"),
        ({"owner": "Workflow/w"}, "block", "NotReplicated"),
        ({"owner": "ReplicaSet/gone"}, "block", "ControllerNotFound"),
        ({"owner": "ReplicaSet/gone", "annotations": SAFE}, "block", "ControllerNotFound"),
        ({"owner": "ReplicaSet/gone", "annotations": {f"{CA}daemonset-pod": "true"}}, "evict", "DaemonSetPod"),
        ({"owner": None, "annotations": SAFE}, "evict", "SafeToEvictAnnotation"),
        ({"owner": None, "annotations": {"kubernetes.io/config.mirror": ""}}, "skip", "MirrorPod"),
        ({"owner": None, "status": {"phase": "Failed"}}, "evict", "Finished"),
        ({"owner": "DaemonSet/logs", "annotations": NOT_SAFE}, "evict", "DaemonSetPod"),
        ({"annotations": {f"{CA}safe-to-evict": "on-completion"}}, "wait", "OnCompletionAnnotation"),
        ({"namespace": "kube-system", "owner": "Job/j", "created": ago(hours=1)}, "block", "UnmovableKubeSystemPod"),
        ({"namespace": "kube-system", "owner": "Job/j", "volumes": SCRATCH}, "evict", "SystemPodTimeoutPassed"),
        ({"volumes": SCRATCH}, "block", "LocalStorageRequested"),
        ({"volumes": [{"name": "tmp", "emptyDir": None}]}, "block", "LocalStorageRequested"),
        ({"volumes": [{"name": "tmp", "configMap": None}]}, "block", "LocalStorageRequested"),
        ({"volumes": [{"name": "tmp", "emptyDir": {"medium": "Memory"}}]}, "evict", "Evictable"),
        ({"volumes": SCRATCH, "annotations": {f"{CA}safe-to-evict-local-volumes": "a,tmp"}}, "evict", "Evictable"),
    ],
)
def test_the_drain_order(fields, verdict, reason):
    decision = judged(pod("p", on="n", **fields))
    assert (decision.verdict, decision.reason) == (verdict, reason)


@pytest.mark.parametrize(
    ("fields", "upstream"),
    [
        ({"owner": None}, "NotReplicated"),
        ({"owner": "ReplicaSet/gone"}, "ControllerNotFound"),
        ({"owner": "Job/j", "namespace": "kube-system"}, "SystemPodTimeoutPassed"),
        ({"volumes": SCRATCH}, "NotSafeToEvictAnnotation"),
    ],
)
def test_an_explicit_false_comes_first_except_upstream(fields, upstream):
    subject = pod("p", on="n", annotations=NOT_SAFE, **fields)
    assert judged(subject).reason == "NotSafeToEvictAnnotation"
    assert judged(subject, profiles="upstream").reason == upstream


@pytest.mark.parametrize(("seconds", "verdict"), [(90, "block"), (91, "skip")])
def test_a_pod_is_skipped_30_seconds_after_its_grace_period(seconds, verdict):
    subject = pod("p", on="n", owner=None, terminationGracePeriodSeconds=60)
    assert judged(deleted(subject, seconds=seconds)).verdict == verdict


@pytest.mark.parametrize(
    ("params", "fields", "reason"),
    [
        ({"skip-nodes-with-local-storage": False}, {"volumes": SCRATCH}, "Evictable"),
        ({"skip-nodes-with-custom-controller-pods": "false"}, {"owner": "Workflow/w"}, "Evictable"),
        ({"min-replica-count": 2}, {}, "MinReplicasReached"),
        ({"min-replica-count": 1}, {}, "Evictable"),
        (
            {"blocking-system-pod-disruption-timeout": "1000h"},
            {"namespace": "kube-system", "owner": "Job/j"},
            "UnmovableKubeSystemPod",
        ),
    ],
)
def test_the_autoscalers_flags_are_params(params, fields, reason):
    assert judged(pod("p", on="n", **fields), params=params).reason == reason


def test_a_budget_blocks_only_the_pods_that_it_selects():
    pods = [pod("in", "n", labels=APP), pod("out", "n"), pod("far", "n", "other", labels=APP)]
    found = outcomes("eviction", [*pods, budget("b", APP, allowed=0)])
    assert {name for name, (verdict, _) in found.items() if verdict == "block"} == {"in"}


@pytest.mark.parametrize(
    ("version", "selector", "verdict"),
    [("policy/v1", {}, "block"), ("policy/v1", None, "evict"), ("policy/v1beta1", {}, "evict")],
)
def test_empty_and_missing_selectors(version, selector, verdict):
    everything = {**budget("b", {}, allowed=0), "apiVersion": version, "spec": {"selector": selector}}
    assert judged(pod("p", on="n"), everything).verdict == verdict


def test_a_budget_without_a_status_is_worked_out_from_its_pods():
    subject, limit = pod("p", "n", labels=APP), budget("b", APP, minAvailable=1)
    assert judged(subject, limit).reason == "NotEnoughPdb"
    assert judged(subject, limit, pod("q", "n", labels=APP)).verdict == "evict"


UNREADY = {"annotations": SAFE, "status": {"conditions": []}}


@pytest.mark.parametrize(
    ("fields", "budgets", "fails"),
    [
        ({}, [budget("a", APP, 1), budget("b", APP, 1)], True),
        ({}, [budget("a", APP, 1)], False),
        ({"annotations": SAFE}, [budget("a", APP, 0)], True),
        ({"annotations": SAFE, "status": {"phase": "Pending"}}, [budget("a", APP, 0)], False),
        ({"owner": "DaemonSet/logs"}, [budget("a", APP, 0)], False),
        (UNREADY, [budget("a", APP, 0, status={"currentHealthy": 1, "desiredHealthy": 2})], True),
        (UNREADY, [budget("a", APP, 0, status={"currentHealthy": 2, "desiredHealthy": 2})], False),
        (UNREADY, [budget("a", APP, 0, unhealthyPodEvictionPolicy="AlwaysAllow")], False),
    ],
)
def test_the_eviction_api_has_its_own_view(fields, budgets, fails):
    subject = pod("p", "n", labels=APP, **fields)
    decision = judged(subject, *budgets)
    assert (decision.verdict, decision.details.get("drainWouldFail", False)) == ("evict", fails)
    assert bool(warnings_of(subject, *budgets)) == fails


@pytest.mark.parametrize(
    ("fields", "codes"),
    [
        ({"annotations": {f"{CA}safe-to-evict": "False"}}, ["annotation-value-ignored"]),
        ({"annotations": {f"{CA}safe-to-evcit": "true"}}, ["annotation-misspelt"]),
        ({"annotations": {"cluster-autoscaler.k8s.io/safe-to-evict": "true"}}, ["annotation-misspelt"]),
        ({"labels": SAFE}, ["annotation-is-a-label"]),
        ({"annotations": {f"{CA}safe-to-evict-local-volumes": "a, b"}}, ["annotation-has-spaces"]),
        ({"annotations": {**SAFE, f"{CA}enable-ds-eviction": "true", "prometheus.io/scrape": "true"}}, []),
    ],
)
def test_annotations_that_do_nothing_are_warned_of(fields, codes):
    assert warnings_of(pod("p", "n", **fields)) == codes


def test_an_annotation_on_the_deployment_is_warned_of():
    deployment = workload("Deployment", "web")
    deployment["metadata"]["annotations"] = SAFE
    objects = [deployment, owned_by(workload("ReplicaSet", "app"), "Deployment/web"), pod("p", "n")]
    assert warnings_of(*objects) == ["annotation-on-workload"]
    assert decisions("eviction", objects)["p"].details["workload"] == "Deployment/default/web"


def test_owners_that_own_each_other_end():
    loop = [owned_by(workload("ReplicaSet", a), f"ReplicaSet/{b}") for a, b in (("app", "x"), ("x", "app"))]
    assert outcomes("eviction", [*loop, pod("p", "n")]) == {"p": ("evict", "Evictable")}


def test_a_dump_without_owners_or_budgets_gets_warnings_and_no_false_finding():
    report = evaluate([node("n"), pod("p", "n")])
    assert report.summary["eviction"] == {"evict": 1}
    assert [warning.fix.partition(": ")[2] for warning in report.warnings if warning.code == "kind-not-listed"] == [
        "kubectl get poddisruptionbudgets -A -o json",
        "kubectl get replicasets -A -o json",
    ]


def test_a_malformed_budget_leaves_its_namespace_undecided():
    report = evaluate([pod("p", "n"), pod("q", "n", "other"), budget("b", APP, allowed="many")])
    assert [each.verdict for each in report.decisions] == ["undecided", "evict"]


def overlay(when, message="held"):
    rule = {"id": "own", "when": when, "verdict": "block", "message": message}
    changes = [{"add": rule, "before": "mirror-pod"}]
    return [{"apiVersion": "scalegate/v1", "kind": "Overlay", "policy": "eviction", "changes": changes}]


@pytest.mark.parametrize(
    "when",
    [
        {"pod.name": "b"},
        {"pod.age": {"lt": "5m"}},
        {"pod.labels.pick": {"fact": "pod.name"}},
        {"cel": "object.metadata.name == 'b'"},
    ],
)
def test_replicas_are_told_apart_by_every_rule_that_can(when, write):
    replicas = [pod(name, "n", labels={"pick": "b"}, created=ago(minutes=age)) for name, age in (("a", 9), ("b", 1))]
    found = outcomes("eviction", replicas, policies=write("own.yaml", overlay(when)))
    assert [verdict for verdict, _ in found.values()] == ["evict", "block"]


def test_each_replica_gets_its_own_message_node_and_warning(write):
    replicas = [pod(name, f"node-{name}", labels=SAFE) for name in "ab"]
    report = evaluate(replicas)
    assert [each.details["node"] for each in report.decisions] == ["node-a", "node-b"]
    assert [each.subject for each in report.warnings if each.subject] == ["Pod/default/a", "Pod/default/b"]
    named = decisions("eviction", replicas, policies=write("own.yaml", overlay({}, "{pod.name} stays")))
    assert [each.message for each in named.values()] == ["a stays", "b stays"]
