"""A rule holds everywhere: at creation, through updates, in CI, and under every verb."""

import tempfile
from pathlib import Path

from hypothesis import find, given, settings
from hypothesis import strategies as st

import scalegate
from scalegate.api.settings import library_for
from scalegate.gate.baseline import write_baseline
from scalegate.gate.judge import Gate
from tests.authoring.documents import document, overlay
from tests.builders import CA, NOW, budget, node, obj, owned_by, pod, workload
from tests.gate.scenes import SCRATCH, WEB, scaler
from tests.server.test_admission import Hook

NAMESPACE = obj("v1", "Namespace", "default", labels={"tier": "web"})
ANCHOR = workload("Deployment", "anchor", 2)
TESTS = [
    {"pod.safeToEvict": "false"},
    {"pod.annotations.owner": {"exists": False}},
    {"pod.localVolumes": {"exists": True}},
    {"budget.disruptionsAllowed": {"lt": 2}},
    {"budget.count": 0},
    {"namespace.labels.tier": "web"},
]
GATE_TESTS = [*TESTS, {"workload.replicas": {"gt": 2}}, {"eviction.verdict": "block"}]
ANCHORS = {
    "gate": ["excepted", "deliberate", "blocks", "otherwise"],
    "eviction": ["mirror-pod", "local-storage", "otherwise"],
}


def team_rules(policy, tests, verdicts):
    def as_overlay(drawn):
        changes = [
            {"add": {"id": f"team-{number}", "when": {"all": when}, "verdict": verdict}, "before": before}
            for number, (when, verdict, before) in enumerate(drawn)
        ]
        return overlay(*changes, policy=policy)

    when = st.lists(st.sampled_from(tests), min_size=1, max_size=2)
    rule = st.tuples(when, st.sampled_from(verdicts), st.sampled_from(ANCHORS[policy]))
    return st.lists(rule, max_size=3).map(as_overlay)


policies = st.tuples(
    team_rules("gate", GATE_TESTS, ["error", "error", "warning", "pass"]),
    team_rules("eviction", TESTS, ["block", "wait", "evict"]),
)
annotations = st.fixed_dictionaries(
    {}, optional={CA + "safe-to-evict": st.sampled_from(["true", "false"]), "owner": st.just("shop")}
)
versions = {
    "Deployment": st.builds(
        workload,
        st.just("Deployment"),
        st.just("web"),
        st.integers(0, 3),
        labels=st.sampled_from([WEB, WEB, {"app": "other"}]),
        annotations=annotations,
        volumes=st.sampled_from([[], SCRATCH]),
    ),
    "PodDisruptionBudget": st.builds(lambda least: budget("web", WEB, minAvailable=least), st.integers(0, 3)),
    "HorizontalPodAutoscaler": st.builds(scaler, minReplicas=st.integers(1, 3)),
}
neighbours = st.lists(
    st.sampled_from([budget("second", WEB, maxUnavailable=1), workload("StatefulSet", "db", 1, labels=WEB)]),
    unique_by=str,
)


@st.composite
def histories(draw):
    """Versions of one object, and the other objects of its namespace."""
    kind = draw(st.sampled_from(["Deployment", *versions]))
    others = [
        draw(each) for name, each in versions.items() if name != kind and (name == "Deployment" or draw(st.booleans()))
    ]
    return draw(st.lists(versions[kind], min_size=2, max_size=4)), [NAMESPACE, ANCHOR, *others, *draw(neighbours)]


def reached(history, policy):
    """For each version that allowed updates lead to from a clean one, whether creating it is allowed.

    An update that is refused gives None.
    """
    (first, *later), others = history
    gate = Gate(library_for(policy))
    creating = Hook(*others, gate=gate)
    if not creating(first).allowed:
        return
    for version in later:
        if Hook(*others, first, gate=gate)(version, first).allowed:
            first = version
            yield creating(version).allowed
        else:
            yield None


@settings(max_examples=40)
@given(histories(), policies)
def test_no_series_of_allowed_updates_reaches_what_can_not_be_created(history, policy):
    assert False not in list(reached(history, policy))


def test_generated_updates_are_both_allowed_and_refused():
    find(histories(), lambda history: {True, None} <= set(reached(history, [])), settings=settings(phases=["generate"]))


@settings(max_examples=40)
@given(histories(), policies)
def test_ci_and_admission_agree_on_every_change(history, policy):
    (old, new, *_), others = history
    with tempfile.TemporaryDirectory() as folder:
        baseline = Path(folder) / "baseline.yaml"
        write_baseline(baseline, scalegate.check([*others, old], policies=policy, now=NOW).decisions)
        report = scalegate.check([*others, new], policies=policy, now=NOW, baseline=baseline)
    failing = {each.subject for each in report.decisions if each.details.get("failing")}
    hook = Hook(*others, old, gate=Gate(library_for(policy)))
    hook(new, old)
    refused = {each["subject"] for each in hook.record["findings"] if each["new"] and each["severity"] == "error"}
    # Like a delete, going to zero is never refused for what it does to others.
    assert refused == (set() if new["spec"].get("replicas") == 0 else failing)


CLONE_SET = document("WorkloadKind", workload={"group": "example.com", "kind": "Clones"})
HUGE = {"name": "proxy", "resources": {"requests": {"cpu": "100"}}}
INJECTOR = document("Injector", name="mesh", when=[{"podLabels": WEB}], adds={"containers": [HUGE]})


@st.composite
def applications(draw):
    """Manifests whose pods fit no node once they are injected, and a cluster that may have an older version."""
    kind = draw(st.sampled_from(["Deployment", "Deployment", "StatefulSet", "Job", "Clones"]))
    made = workload("Deployment" if kind == "Clones" else kind, "web", 1, labels=WEB, cpu="200m")
    made |= {"apiVersion": "example.com/v1", "kind": kind} if kind == "Clones" else {}
    made["spec"].pop("replicas", None)
    made["spec"]["parallelism" if kind == "Job" else "replicas"] = draw(st.none() | st.integers(1, 5))
    manifests, cluster = [made], [node("a")]
    if kind != "Job":
        scalers = [scaler(minReplicas=3), scaler("ScaledObject", minReplicaCount=4), scaler("ScaledObject")]
        scalers[2]["metadata"]["annotations"] = {"autoscaling.keda.sh/paused-replicas": "2"}
        for each in draw(st.lists(st.sampled_from(scalers), max_size=1)):
            each["spec"]["scaleTargetRef"]["kind"] = kind
            draw(st.sampled_from([manifests, cluster])).append(each)
    if kind == "Deployment" and (count := draw(st.integers(0, 6))):
        cluster += [workload(kind, "web", count), owned_by(workload("ReplicaSet", "web-1", count), "Deployment/web")]
        cluster += [pod(f"web-1-{number}", "a", owner="ReplicaSet/web-1", labels=WEB) for number in range(count)]
    return manifests, cluster


@settings(max_examples=25)
@given(applications())
def test_check_fit_and_plan_agree_on_how_many_pods_a_manifest_makes(application):
    manifests, cluster = application
    options = {"policies": [CLONE_SET, INJECTOR], "now": NOW}
    (checked,) = (
        each for each in scalegate.check(manifests, cluster=cluster, **options).decisions if each.policy == "gate"
    )
    (fitted,) = scalegate.fit(manifests, cluster, **options).workloads
    planned = scalegate.plan(cluster, apply=manifests, **options)
    assert (fitted.fit, checked.details["unplaced"], len(planned.landings)) == (0, fitted.wanted, fitted.wanted)
