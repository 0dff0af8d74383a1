import pytest

from scalegate import InputError
from tests.authoring.documents import document, overlay
from tests.builders import CA, budget, obj, owned_by, pod, pod_spec, workload
from tests.gate.scenes import EXAMPLES, PINNED, SAFE, SCRATCH, checked, codes, decided, severities, web

TEMPLATE = {"metadata": {"labels": {"app": "web"}}, "spec": pod_spec(volumes=SCRATCH)}
LOCAL = ("error", "LocalStorageRequested")
FINE = ("pass", "Evictable")
KINDS = EXAMPLES / "gate" / "kinds.yaml"
ISTIO = EXAMPLES / "gate" / "istio.yaml"
MESH = obj("v1", "Namespace", "default", labels={"istio-injection": "enabled"})


@pytest.mark.parametrize(
    ("version", "kind", "spec", "expected"),
    [
        ("apps/v1", "Deployment", {"template": TEMPLATE}, LOCAL),
        ("apps/v1", "StatefulSet", {"template": TEMPLATE}, LOCAL),
        ("apps/v1", "ReplicaSet", {"template": TEMPLATE}, LOCAL),
        ("v1", "ReplicationController", {"template": TEMPLATE}, LOCAL),
        ("batch/v1", "Job", {"template": TEMPLATE, "suspend": True}, LOCAL),
        ("batch/v1", "CronJob", {"jobTemplate": {"spec": {"template": TEMPLATE}}}, LOCAL),
        ("argoproj.io/v1alpha1", "Rollout", {"template": TEMPLATE}, LOCAL),
        ("apps/v1", "DaemonSet", {"template": TEMPLATE}, ("pass", "DaemonSetPod")),
        ("v1", "Pod", TEMPLATE["spec"], ("error", "NotReplicated")),
    ],
)
def test_each_kind_is_judged_by_the_pods_that_it_would_create(version, kind, spec, expected):
    assert severities([obj(version, kind, "web", spec=spec)]) == {"web": expected}


def test_default_severities():
    objects = [
        workload("Deployment", "chosen", annotations=PINNED),
        workload("Deployment", "old-addon", namespace="kube-system"),
        workload("Job", "batch", annotations={CA + "safe-to-evict": "on-completion"}),
    ]
    assert severities(objects) == {
        "chosen": ("warning", "NotSafeToEvictAnnotation"),
        "old-addon": ("warning", "UnmovableKubeSystemPod"),
        "batch": ("warning", "OnCompletionAnnotation"),
    }


def test_a_deployments_controller_has_its_replicas():
    assert severities([web(1)], params={"min-replica-count": 2}) == {"web": ("error", "MinReplicasReached")}
    assert severities([web(2)], params={"min-replica-count": 2}) == {"web": FINE}


def test_what_is_owned_or_has_no_replicas_is_no_subject_and_the_report_says_so():
    objects = [
        web(),
        owned_by(workload("ReplicaSet", "web-1", volumes=SCRATCH), "Deployment/web"),
        pod("web-1-a", owner="ReplicaSet/web-1"),
        owned_by(workload("StatefulSet", "operated", volumes=SCRATCH), "Prometheus/main"),
        workload("Deployment", "off", replicas=0, volumes=SCRATCH),
    ]
    report = checked(objects)
    assert list(decided(report)) == ["web"]
    assert {each.subject for each in report.warnings} == {"StatefulSet/default/operated", "Deployment/default/off"}


def test_a_rollout_borrows_its_template():
    rollout = obj("argoproj.io/v1alpha1", "Rollout", "canary", spec={"workloadRef": {"name": "web"}})
    assert severities([rollout, web(0, volumes=SCRATCH)]) == {"canary": LOCAL}
    assert checked([rollout, web(0)]).warnings == []
    assert severities([rollout, workload("Job", "other")])["canary"] == ("warning", "TemplateNotFound")
    with pytest.raises(InputError, match=r"(?s)nothing to check.*workloadRef names Deployment web"):
        checked([rollout])


def test_an_annotation_on_the_workload_does_nothing():
    misplaced = web(volumes=SCRATCH)
    misplaced["metadata"]["annotations"] = {CA + "safe-to-evict": "true"}
    assert severities([misplaced]) == {"web": LOCAL}
    assert codes(checked([misplaced])) == ["annotation-on-workload"]


def test_a_custom_kind_is_pointed_out_until_it_is_declared():
    clones = obj("apps.kruise.io/v1alpha1", "CloneSet", "clones", spec={"replicas": 3, "template": TEMPLATE})
    (warning,) = checked([clones, web()]).warnings
    assert "pod template at spec.template" in warning.message
    assert severities([clones], policies=KINDS) == {"clones": ("error", "NotReplicated")}
    trusting = {"skip-nodes-with-custom-controller-pods": False}
    assert severities([clones], policies=KINDS, params=trusting) == {"clones": LOCAL}


def test_a_custom_kind_may_have_several_templates():
    roles = {"Master": {"template": TEMPLATE}, "Worker": {"template": TEMPLATE, "replicas": 4}}
    job = obj("kubeflow.org/v1", "PyTorchJob", "train", spec={"pytorchReplicaSpecs": roles})
    found = decided(checked([job], policies=KINDS), "eviction")
    assert {name: each.details["replicas"] for name, each in found.items()} == {"train[Master]": 1, "train[Worker]": 4}


def test_a_custom_kind_may_run_its_pods_through_a_built_in_one(write):
    kind = document(
        "WorkloadKind", workload={"group": "x.io", "kind": "Db"}, template="spec.pod", controllerKind="Deployment"
    )
    policy = write("kind.yaml", [kind])
    assert severities([obj("x.io/v1", "Db", "db", spec={"pod": TEMPLATE})], policies=policy) == {"db": LOCAL}
    (error,) = checked([obj("x.io/v1", "Db", "db", spec={"pod": "text"})], policies=policy).errors
    assert error.subject == "Db/default/db"


def test_an_injector_adds_its_volumes():
    assert severities([MESH, web()], policies=ISTIO) == {"web": LOCAL}
    assert severities([web(labels={"sidecar.istio.io/inject": "true"})], policies=ISTIO) == {"web": LOCAL}
    assert severities([MESH, web(labels={"sidecar.istio.io/inject": "false"})], policies=ISTIO) == {"web": FINE}
    assert codes(checked([MESH, web()], policies=ISTIO)) == []


def test_injection_that_cant_be_judged_gets_a_warning():
    assert codes(checked([MESH, web()])) == ["injector-not-declared"]
    assert codes(checked([web(annotations={"linkerd.io/inject": "enabled"})])) == ["injector-not-declared"]
    assert codes(checked([MESH, web(labels={"sidecar.istio.io/inject": "false"})])) == []
    assert codes(checked([web()], policies=ISTIO)) == ["namespace-not-given"]
    assert codes(checked([obj("v1", "Namespace", "default"), web()], policies=ISTIO)) == []


@pytest.mark.parametrize(
    ("declaration", "cause"),
    [
        (document("Injector", name="x", when=[{"podLables": {"a": "b"}}]), "Did you mean podLabels"),
        (document("Injector", name="x", when=[{}], adds={"volumes": [{"emptyDir": "x"}]}), "must be a mapping"),
        (document("WorkloadKind", workload={"group": "apps", "kind": "Deployment"}), "built in"),
        (document("WorkloadKind", workload={"group": "x.io", "kind": "Db"}, template="spec.a[0]"), "template"),
    ],
)
def test_a_bad_declaration_is_refused_with_its_place(write, declaration, cause):
    with pytest.raises(InputError, match=rf"(?s)own\.yaml:\d+.*{cause}"):
        checked([web()], policies=write("own.yaml", [declaration]))


def test_cel_reads_the_pod_for_eviction_and_the_workload_for_the_gate(write):
    proxied = 'object.kind == "Pod" && object.spec.containers.exists(c, c.name == "istio-proxy")'
    first = {"id": "proxied", "when": {"cel": proxied}, "verdict": "wait", "reason": "Proxied"}
    second = {"id": "large", "when": {"cel": "object.spec.replicas > 2"}, "verdict": "error"}
    overlays = [
        overlay({"add": first, "before": "mirror-pod"}),
        overlay({"add": second, "before": "excepted"}, policy="gate"),
    ]
    policies = [write("cel.yaml", overlays), ISTIO]
    assert severities([MESH, web(1)], policies=policies) == {"web": ("warning", "Proxied")}
    assert severities([MESH, web(3)], policies=policies) == {"web": ("error", "Proxied")}


def test_a_rollout_borrows_from_a_pod_template_or_stops_its_lender():
    def rollout(**reference):
        return obj("argoproj.io/v1alpha1", "Rollout", "canary", spec={"workloadRef": {"name": "web", **reference}})

    assert severities([rollout(kind="PodTemplate"), obj("v1", "PodTemplate", "web", template=TEMPLATE)]) == {
        "canary": LOCAL
    }
    assert list(severities([rollout(), web(2)])) == ["web", "canary"]
    assert list(severities([rollout(scaleDown="onsuccess"), web(2)])) == ["canary"]


def test_a_rollout_with_a_template_of_its_own_borrows_none():
    spec = {"workloadRef": {"name": "web"}, "template": web()["spec"]["template"]}
    rollout = obj("argoproj.io/v1alpha1", "Rollout", "canary", spec=spec)
    assert severities([rollout, web(0, volumes=SCRATCH)])["canary"][0] == "pass"


@pytest.mark.parametrize(("mode", "key"), [("canary", "stableMetadata"), ("blueGreen", "activeMetadata")])
def test_a_rollouts_pods_have_the_metadata_of_its_stable_version(mode, key):
    def rollout(**metadata):
        spec = {"template": web(annotations=SAFE)["spec"]["template"], "strategy": {mode: {key: metadata}}}
        return obj("argoproj.io/v1alpha1", "Rollout", "web", spec=spec)

    strict = budget("stable", {"role": "stable"}, minAvailable=1)
    assert severities([rollout(labels={"role": "stable"}), strict])["web"][0] == "error"
    assert severities([rollout(labels={"role": "other"}), strict])["web"][0] == "pass"
    pinned = decided(checked([rollout(annotations=PINNED)]))["web"]
    assert pinned.reason == "NotSafeToEvictAnnotation"
    assert list(pinned.details["patches"][0]["patch"]["spec"]["strategy"][mode][key]["annotations"]) == list(PINNED)


def test_a_rollout_that_borrows_a_pod_template_is_patched_where_its_stable_metadata_overrides_that():
    lender = obj("v1", "PodTemplate", "web", template=web(annotations=SAFE)["spec"]["template"])
    borrowed = {"apiVersion": "v1", "kind": "PodTemplate", "name": "web"}
    spec = {"workloadRef": borrowed, "strategy": {"canary": {"stableMetadata": {"annotations": PINNED}}}}
    pinned = decided(checked([obj("argoproj.io/v1alpha1", "Rollout", "canary", spec=spec), lender]))["canary"]
    (patch,) = pinned.details["patches"]
    assert list(patch["patch"]["spec"]["strategy"]["canary"]["stableMetadata"]["annotations"]) == list(PINNED)


@pytest.mark.parametrize("part", ["labels", "annotations"])
def test_an_injector_applies_only_in_a_namespace_that_has_its_marks(part):
    when = [{f"namespace{part.capitalize()}": {"mesh": "on"}}]
    injector = document("Injector", name="mesh", when=when, adds={"volumes": SCRATCH})
    marked, plain = (obj("v1", "Namespace", "default", **{part: {"mesh": value}}) for value in ("on", "off"))
    assert [severities([each, web()], policies=injector)["web"][0] for each in (marked, plain)] == ["error", "pass"]
