"""What is refused, warned of and let through."""

import gc
import io
import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scalegate.api.settings import library_for
from scalegate.gate.affected import affected_by
from scalegate.gate.judge import Gate, subjects_among
from scalegate.server.admission import Admission
from scalegate.server.changes import is_exempt
from scalegate.server.index import Index, entries_of
from scalegate.server.metrics import Metrics
from scalegate.server.review import Question
from scalegate.simulation.workloads import Workloads
from tests.authoring.documents import document, overlay
from tests.builders import CA, NOW, budget, obj, owned_by, pod, workload
from tests.kinds.objects import ray_cluster
from tests.server.webhook import review

SCRATCH = [{"name": "scratch", "emptyDir": {}}]
WEB = {"app": "web"}
GATE = Gate(library_for())
MESH = document("Injector", name="mesh", when=[{"podLabels": {"tier": "front"}}], adds={"labels": {"mesh": "on"}})


class Hook:
    def __init__(self, *cached, mode="deny", gate=GATE, pod_mode=None):
        self.index, self.log = Index(), io.StringIO()
        for item in cached:
            self.index.put(item, gate.kinds)
        self._admission = Admission(lambda: gate, self.index, mode, Metrics(), self.log, pod_mode)

    def __call__(self, *objects, **fields):
        request = request_of(*objects, **fields)
        return None if self._admission.is_exempt(request) else self._admission.answer(request)

    @property
    def record(self):
        return json.loads(self.log.getvalue().splitlines()[-1])


def request_of(*objects, **fields):
    return msgspec.convert(review(*objects, **fields), Question).request


def web(replicas=2, **spec):
    return workload("Deployment", "web", replicas, **spec)


def namespace(mode):
    return obj("v1", "Namespace", "default", labels={"scalegate/mode": mode})


def hpa(minimum, name="web"):
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": name}, "minReplicas": minimum}
    return obj("autoscaling/v2", "HorizontalPodAutoscaler", name, "default", spec=spec)


def rollout(lender, replicas):
    spec = {"replicas": replicas, "workloadRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": lender}}
    return obj("argoproj.io/v1alpha1", "Rollout", lender, "default", spec=spec)


def with_rule(policy, before, **rule):
    return overlay({"add": rule, "before": before}, policy=policy)


def test_a_clean_workload_passes_in_silence():
    hook = Hook()
    assert msgspec.to_builtins(hook(web())) == {"uid": hook.record["uid"], "allowed": True}


@pytest.mark.parametrize(
    ("default", "label", "allowed", "warns"),
    [
        ("deny", None, False, False),
        ("warn", None, True, True),
        ("audit", None, True, False),
        ("audit", "deny", False, False),
        ("deny", "Warn", True, True),
        ("deny", "audit", True, False),
    ],
)
def test_a_namespaces_label_sets_its_mode(default, label, allowed, warns):
    hook = Hook(*([namespace(label)] if label else []), mode=default)
    response = hook(web(volumes=SCRATCH))
    assert (response.allowed, bool(response.warnings)) == (allowed, warns)
    assert response.audit_annotations == {"findings": "error Deployment/default/web LocalStorageRequested"}
    assert (hook.record["allowed"], hook.record["findings"][0]["reason"]) == (allowed, "LocalStorageRequested")


def test_a_label_that_names_no_mode_says_so():
    assert "scalegate/mode=enforce is none of" in Hook(namespace("enforce"))(web()).warnings[0]


def test_a_refusal_names_the_cause_and_the_fix():
    status = Hook()(web(volumes=SCRATCH)).status
    assert status.code == 403
    assert status.message.startswith("Deployment/default/web: LocalStorageRequested: ")
    assert "\nFix: " in status.message


def test_a_warning_of_the_gate_is_never_a_refusal():
    response = Hook()(web(annotations={CA + "safe-to-evict": "false"}))
    assert response.allowed
    assert "NotSafeToEvictAnnotation" in response.warnings[0]


def test_users_text_stays_text_in_a_warning():
    (warning,) = Hook()(web(annotations={CA + "safe-to-evict": "no\n\x1b[2J"})).warnings
    assert warning.isprintable()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param(web(volumes=SCRATCH), web(volumes=SCRATCH, cpu="2"), id="a new version"),
        pytest.param(web(volumes=SCRATCH), web(9, volumes=SCRATCH), id="more replicas"),
        pytest.param(web(1, volumes=SCRATCH), web(1), id="one of two causes fixed"),
        pytest.param(web(1, volumes=SCRATCH), web(1, annotations={CA + "safe-to-evict": "true"}), id="marked safe"),
    ],
)
def test_an_update_that_makes_nothing_worse_is_let_through_with_a_warning(old, new):
    hook = Hook(old, budget("web", WEB, minAvailable=1))
    response = hook(new, old)
    assert (response.allowed, bool(response.warnings)) == (True, True)
    assert [(each["severity"], each["new"]) for each in hook.record["findings"]] == [("error", False)]
    assert not hook(new).allowed


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        (web(), web(volumes=SCRATCH), "LocalStorageRequested"),
        (web(), web(1), "NotEnoughPdb"),
        (web(1), web(1, volumes=SCRATCH), "LocalStorageRequested"),
        (web(volumes=SCRATCH), web(1, volumes=SCRATCH), "This change adds another cause"),
        (web(0), web(2, volumes=SCRATCH), "LocalStorageRequested"),
        (web(0, volumes=SCRATCH), web(2, volumes=SCRATCH), "LocalStorageRequested"),
    ],
)
def test_an_update_that_adds_a_cause_is_refused(old, new, said):
    assert said in Hook(old, budget("web", WEB, minAvailable=1))(new, old).status.message


def test_a_budget_is_judged_by_the_workloads_that_it_selects():
    loose, tight = budget("web", WEB, minAvailable=1), budget("web", WEB, minAvailable=2)
    assert "Deployment/default/web: NotEnoughPdb" in Hook(web())(tight).status.message
    assert "several budgets" in Hook(web(), loose)(budget("second", WEB, minAvailable=1)).status.message
    assert not Hook(web(), loose)(tight, loose).allowed
    assert Hook(web(), tight)(loose, tight).warnings == []
    unchanged = Hook(web(), tight)(tight, tight)
    assert (unchanged.allowed, "NotEnoughPdb" in unchanged.warnings[0]) == (True, True)


def test_a_budget_is_not_blamed_for_what_its_workloads_do():
    assert Hook(web(volumes=SCRATCH))(budget("web", WEB, minAvailable=1)).warnings == []


def test_a_budget_that_dips_during_a_rollout_refuses_nothing():
    assert Hook(budget("web", WEB, allowed=0, minAvailable=1))(web()).allowed


def test_an_autoscalers_minimum_counts_and_may_not_fall_into_a_budget():
    cached = web(1), budget("web", WEB, minAvailable=1), hpa(2)
    assert Hook(*cached)(web(1)).allowed
    assert "at the minimum of HorizontalPodAutoscaler web" in Hook(*cached)(hpa(1), hpa(2)).status.message


def test_a_change_is_refused_for_what_it_does_to_a_neighbour_but_may_go_to_zero():
    cached = web(1), workload("Deployment", "api", 1, labels=WEB), budget("web", WEB, minAvailable=1)
    assert "Deployment/default/api" in Hook(*cached)(web(1, labels={"app": "other"}), web(1)).status.message
    assert Hook(*cached)(web(0), web(1)).allowed


def test_a_daemon_set_is_refused_for_breaking_a_budget_that_others_share():
    refusal = Hook(web(), budget("web", WEB, maxUnavailable=1))(workload("DaemonSet", "agent", labels=WEB)).status
    assert "Deployment/default/web: NotEnoughPdb" in refusal.message


@pytest.mark.parametrize(("expires", "allowed"), [("2999-01-01", True), ("2020-01-01", False)])
def test_an_exception_applies_until_it_expires_and_then_says_so(expires, allowed):
    exception = {"namespace": "default", "reason": "moving to a volume claim", "expires": expires}
    gate = Gate(library_for(document("Exceptions", exceptions=[exception])))
    response = Hook(gate=gate)(web(volumes=SCRATCH))
    assert (response.allowed, "expired" in str(response.warnings)) == (allowed, not allowed)


def test_a_deployment_is_judged_for_the_rollout_that_borrows_its_template():
    assert "Rollout/default/web" in Hook(web(0), rollout("web", 3))(web(0, volumes=SCRATCH), web(0)).status.message


@pytest.mark.parametrize(("replicas", "allowed"), [(5, True), (1, False), (0, True)])
def test_the_scale_subresource_is_an_update_of_the_workload(replicas, allowed):
    old, new = (obj("autoscaling/v1", "Scale", "web", spec={"replicas": n} if n else {}) for n in (2, replicas))
    scale = {"subResource": "scale", "resource": {"group": "apps", "resource": "deployments"}}
    assert Hook(web(), budget("web", WEB, minAvailable=1))(new, old, **scale).allowed == allowed
    assert Hook()(new, old, **scale).allowed


def test_an_operators_kind_is_judged_when_it_is_applied_and_when_it_is_scaled():
    def groups(count, **spec):
        template = {"workerTemplate": web(**spec)["spec"]["template"], "size": 1}
        body = {"replicas": count, "leaderWorkerTemplate": template}
        return obj("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "web", "default", spec=body)

    hook = Hook(groups(2), budget("web", WEB, minAvailable=1))
    assert (
        "LeaderWorkerSet/default/web[leader]: LocalStorage"
        in hook(groups(2, volumes=SCRATCH), groups(2)).status.message
    )
    old, *new = (obj("autoscaling/v1", "Scale", "web", spec={"replicas": count}) for count in (2, 1, 3))
    scale = {"subResource": "scale", "resource": {"group": "leaderworkerset.x-k8s.io", "resource": "leaderworkersets"}}
    assert [hook(each, old, **scale).allowed for each in new] == [False, True]


def test_a_bare_pod_is_judged_in_the_namespace_of_the_request():
    bare = pod("", owner=None)
    bare["metadata"] = {"generateName": "debug-"}
    assert "Pod/shop/debug-: NotReplicated" in Hook()(bare, namespace="shop").status.message


def test_deletes_and_what_controllers_manage_are_exempt():
    bare, ending = pod("web", owner=None), web(volumes=SCRATCH)
    ending["metadata"]["deletionTimestamp"] = "2026-06-01T12:00:00Z"
    exempt = [
        request_of(None, bare, "DELETE"),
        request_of(pod("web")),
        request_of(bare, pod("web")),  # a ReplicaSet lets go of a pod whose labels changed
        request_of(owned_by(budget("web", WEB, maxUnavailable=0), "Cluster/postgres")),
        request_of(bare, bare, subResource="status"),
        request_of(ending, ending),
    ]
    assert [is_exempt(each) for each in [*exempt, request_of(bare)]] == [True] * len(exempt) + [False]


def test_a_workload_that_a_user_takes_from_its_controller_is_judged_like_a_new_one():
    old, new = owned_by(web(volumes=SCRATCH), "Operator/x"), web(volumes=SCRATCH)
    assert not Hook()(new, old).allowed
    assert Hook()(new, old, userInfo={"username": "system:kube-controller-manager"}) is None


def test_a_warning_that_becomes_an_error_is_refused():
    pinned = {CA + "safe-to-evict": "false"}
    when = {"eviction.verdict": "block", "workload.replicas": {"gt": 3}}
    hook = Hook(gate=Gate(library_for(with_rule("gate", "deliberate", id="few", when=when, verdict="error"))))
    sizes = ((2, 3), (2, 50), (50, 40), (50, 2))
    allowed = [hook(web(new, annotations=pinned), web(old, annotations=pinned)).allowed for old, new in sizes]
    assert allowed == [True, False, True, True]


@pytest.mark.parametrize(
    ("owner", "judged"),
    [
        ("Kafka/main", True),
        ("ReplicaSet/web-5c8d", False),
        ("ReplicaSet/operated-5c8d", True),
        ("Job/nightly-29", False),
    ],
)
def test_a_team_can_have_the_pods_of_unseen_controllers_judged(owner, judged):
    cached = (
        web(),
        owned_by(workload("Deployment", "operated"), "Operator/x"),
        obj("batch/v1", "CronJob", "nightly", spec={}),
    )
    made = pod("p", owner=owner, volumes=SCRATCH)
    assert Hook(*cached)(made) is None
    assert Hook(*cached, mode="audit", pod_mode="deny")(made).allowed != judged


def test_pods_have_a_mode_of_their_own_and_no_budget_is_counted_from_one():
    made = pod("p", owner="StatefulSet/db", labels=WEB, volumes=SCRATCH)
    labelled = obj("v1", "Namespace", "default", labels={"scalegate/pod-mode": "deny", "scalegate/mode": "audit"})
    assert [Hook(each, pod_mode="warn")(made).allowed for each in (namespace("deny"), labelled)] == [True, False]
    clean = Hook(budget("db", WEB, minAvailable=2), pod_mode="deny")(pod("p", owner="StatefulSet/db", labels=WEB))
    assert (clean.allowed, clean.warnings) == (True, [])


def test_a_running_pods_annotations_are_judged_when_they_change():
    def running(**annotations):
        return pod("web-1", "n", owner="ReplicaSet/web-5c8d", volumes=SCRATCH, annotations=annotations)

    hook, safe = Hook(web(), pod_mode="deny"), running(**{CA + "safe-to-evict": "true"})
    assert "LocalStorageRequested" in hook(running(), safe).status.message
    assert hook(running(note="x"), running()).allowed
    assert hook(running(), running()) is None


def test_an_exception_may_name_the_owner_of_a_pod():
    exception = {"workload": "Kafka/default/main", "reason": "Brokers are rolled by their operator."}
    gate = Gate(library_for(document("Exceptions", exceptions=[exception])))
    assert Hook(gate=gate, pod_mode="deny")(pod("p", owner="Kafka/main")).allowed


def test_another_kind_is_let_through_and_not_logged():
    hook = Hook()
    assert hook(obj("v1", "Secret", "password", data={"key": "aHVudGVyMg=="})).allowed
    assert hook.log.getvalue() == ""


def test_an_object_that_can_not_be_read_is_let_through_and_says_so():
    response = Hook()(web("many"))
    assert (response.allowed, "was not judged: spec.replicas" in response.warnings[0]) == (True, True)


def test_a_teams_own_rules_and_kinds_apply():
    tagged = {"cel": "object.spec.containers.exists(c, c.image == 'app')"}
    custom = {"workload": {"group": "example.com", "kind": "Worker"}, "template": "spec.pod", "replicas": "spec.size"}
    policies = [
        with_rule("eviction", "mirror-pod", id="app", when={"all": [tagged, {"pod.name": "web"}]}, verdict="block"),
        with_rule("gate", "excepted", id="lonely", when={"workload.replicas": 1}, verdict="error", reason="Lonely"),
        document("WorkloadKind", **custom),
    ]
    hook = Hook(gate=Gate(library_for(policies)))
    lonely = workload("Deployment", "api", 1)
    worker = obj("example.com/v1", "Worker", "w", spec={"size": 2, "pod": lonely["spec"]["template"]})
    assert [hook(each).allowed for each in (web(), lonely, worker)] == [False] * 3
    assert hook(lonely, lonely).allowed


labels = st.dictionaries(st.sampled_from(["app", "tier"]), st.sampled_from(["front", "back"]), min_size=1)
terms = st.fixed_dictionaries(
    {
        "key": st.sampled_from(["app", "tier", "mesh", "pod-template-hash"]),
        "operator": st.sampled_from(["In", "In", "NotIn", "Exists", "DoesNotExist"]),
        "values": st.lists(st.sampled_from(["front", "back", "on"]), min_size=1, max_size=2),
    }
)
names, counts = st.sampled_from("abcd"), st.integers(0, 3)
objects = st.one_of(
    st.builds(workload, st.sampled_from(["Deployment", "Deployment", "DaemonSet"]), names, counts, labels=labels),
    st.builds(
        lambda name, terms, limit: budget(name, {}, selector={"matchExpressions": terms}, **limit),
        names,
        st.lists(terms, max_size=2),
        st.sampled_from([{"minAvailable": 1}, {"minAvailable": 3}, {"maxUnavailable": 1}, {"minAvailable": "60%"}]),
    ),
    st.builds(hpa, st.integers(1, 3), names),
    st.builds(rollout, names, counts),
)
MESH_GATE = Gate(library_for(MESH))


def parsed(items):
    return [each.item for item in items for each in entries_of(item, MESH_GATE.kinds)]


def verdicts(workloads):
    found = MESH_GATE.judge(workloads, subjects_among(workloads, workloads.objects), NOW).verdicts
    return {each.pods.subject: each.ids for each in found}


@given(st.lists(objects, min_size=6, max_size=14), objects)
def test_a_changed_index_equals_a_new_one_and_no_workload_whose_verdict_changes_is_missed(cached, changed):
    library, new = MESH_GATE.library, parsed([changed])
    workloads = Workloads(library, parsed(cached))
    before = verdicts(workloads)
    governed, neighbours = affected_by(workloads, (), new, library)
    with workloads.changed((), new, {}):
        after = verdicts(workloads)
    assert after == verdicts(Workloads(library, parsed([*cached, changed])))
    assert verdicts(workloads) == before
    assert {name for name in after if after[name] != before.get(name)} <= governed | neighbours


def test_a_workload_affects_its_neighbours_only_if_a_rule_can_tell():
    crowd = [workload("Deployment", f"app-{number}", 2, labels=WEB) for number in range(20)]
    smaller = parsed([workload("Deployment", "app-7", 1, labels=WEB)])
    for needed, neighbours in ((1, 0), (39, 19)):
        workloads = Workloads(GATE.library, parsed([*crowd, budget("all", WEB, minAvailable=needed)]))
        found = affected_by(workloads, (), smaller, GATE.library)
        assert (found[0], len(found[1])) == ({"Deployment/default/app-7"}, neighbours)


OWNER = workload("Deployment", "owner", labels={"app": "other"})
EDITS = {
    "replicas": workload("ReplicaSet", "web", 1, labels=WEB),
    "labels": workload("ReplicaSet", "web", 2, labels={"app": "other"}),
    "an annotation that an injector reads": workload("ReplicaSet", "web", 2, labels=WEB, annotations={"mesh": "off"}),
    "owner": owned_by(workload("ReplicaSet", "web", 2, labels=WEB), "Deployment/owner"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_update_reaches_a_neighbour_through_each_field_that_a_budget_counts_by(edit):
    injector = {**MESH, "when": [{"podLabels": WEB}], "unless": [{"podAnnotations": {"mesh": "off"}}]}
    library = library_for(injector)
    cached = [OWNER, workload("ReplicaSet", "web", 2, labels=WEB), workload("Deployment", "near", 2, labels=WEB)]
    workloads = Workloads(library, parsed([*cached, budget("all", {"mesh": "on"}, minAvailable=3)]))
    assert affected_by(workloads, (), parsed([EDITS[edit]]), library)[1] == {"Deployment/default/near"}
    resized = parsed([workload("ReplicaSet", "web", 2, labels=WEB, cpu="2")])
    assert affected_by(workloads, (), resized, library) == ({"ReplicaSet/default/web"}, set())


def test_an_update_of_an_operators_kind_reaches_a_neighbour_only_through_its_counts():
    def autoscaled(**more):
        item = ray_cluster(replicas=0, minReplicas=0, **more)
        return parsed([item | {"spec": item["spec"] | {"enableInTreeAutoscaling": True}}])

    worker = {"ray.io/node-type": "worker"}
    near = [workload("Deployment", "near", 1, "ml", worker), budget("all", worker, None, "ml", minAvailable=1)]
    workloads = Workloads(GATE.library, [*parsed(near), *autoscaled(maxReplicas=4)])
    assert affected_by(workloads, (), autoscaled(maxReplicas=0), GATE.library)[1] == {"Deployment/ml/near"}
    assert affected_by(workloads, (), autoscaled(maxReplicas=4), GATE.library)[1] == set()


@pytest.mark.parametrize("cached", [web(), web(volumes=SCRATCH)])
def test_the_old_version_is_that_of_the_request_whatever_the_cache_has(cached):
    hook = Hook(cached)
    assert hook(web(3, volumes=SCRATCH), web(volumes=SCRATCH)).allowed
    assert not hook(web(3, volumes=SCRATCH), web()).allowed


def test_a_request_leaves_nothing_for_the_garbage_collector():
    hook = Hook(web(), budget("all", WEB, minAvailable=1))
    hook(web(volumes=SCRATCH), web())
    left = []
    for _ in range(5):  # The collector also finds what other tests left, and may need several rounds for it.
        assert not hook(web(volumes=SCRATCH), web()).allowed
        left.append(gc.collect())
    assert min(left) == 0


def test_a_budget_over_many_workloads_finds_the_one_that_differs_and_stops_at_many():
    crowd = [workload("Deployment", f"app-{number:02}", 2, labels=WEB) for number in range(60)]
    exception = {"workload": "Deployment/default/app-2*", "reason": "Agreed."}
    gate = Gate(library_for(document("Exceptions", exceptions=[exception])))
    hook = Hook(*crowd, workload("Job", "last", labels=WEB))
    assert not hook(budget("all", WEB, maxUnavailable=1)).allowed
    assert [each["subject"] for each in hook.record["findings"]] == ["Job/default/last"]
    assert "61 workloads, of which the first 20" in hook(budget("all", WEB, maxUnavailable=0)).warnings[-1]
    crowd[:20] = [workload("Deployment", f"app-2-{number}", 2, labels=WEB) for number in range(20)]
    assert not Hook(*crowd, gate=gate)(budget("all", WEB, maxUnavailable=0)).allowed
