"""The kubectl lines of a plan, run against the real API server and controllers, free the nodes that it names.

Until the drains, the test binds each new pod to the node of the old one, so no node is freed by a rollout alone.
"""

import os
import subprocess
from collections import Counter
from datetime import UTC, datetime

import pytest

import scalegate
from tests.builders import CA, HOST, budget, node, obj, pod, taint, workload
from tests.conformance.kubelet import Kubelet, is_ready

APP = {"app": "x"}
PINNED = {CA + "safe-to-evict": "false"}
SPREAD = {
    "maxSkew": 1,
    "topologyKey": HOST,
    "whenUnsatisfiable": "DoNotSchedule",
    "labelSelector": {"matchLabels": APP},
}
CONTROLLERS = ("deployment", "replicaset", "statefulset", "job", "disruption", "horizontalpodautoscaling")
KINDS = {
    "v1": ("Node", "Pod", "Namespace"),
    "apps/v1": ("Deployment", "ReplicaSet", "StatefulSet"),
    "batch/v1": ("Job",),
    "policy/v1": ("PodDisruptionBudget",),
    "autoscaling/v2": ("HorizontalPodAutoscaler",),
}


def app(kind="Deployment", replicas=1, name="x", labels=APP, **spec):
    made = workload(kind, name, replicas, labels=labels, **spec)
    if kind == "Job":
        del made["spec"]["selector"]
    return made


def scaler():
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "x"}
    return obj("autoscaling/v2", "HorizontalPodAutoscaler", "x", spec={"scaleTargetRef": target, "maxReplicas": 1})


# Each has a namespace and a node of its name, with the pods that it has before and after its fix.
SCENES = {
    "pinned": (1, 1, [app(annotations=PINNED)]),
    "scratch": (1, 1, [app("StatefulSet", volumes=[{"name": "tmp", "emptyDir": {}}])]),
    "job": (1, 1, [app("Job", annotations=PINNED, restartPolicy="Never")]),
    "bare": (1, 1, [pod("x", owner=None, labels=APP) | {"status": None}]),
    "single": (1, 2, [app(), budget("x", APP, minAvailable=1)]),
    "frozen": (1, 2, [app(), budget("x", APP, maxUnavailable=0)]),
    "scaled": (1, 2, [app(), scaler(), budget("x", APP, minAvailable=1)]),
    "strict": (2, 2, [app(replicas=2), budget("x", APP, minAvailable="100%")]),
    "overlap": (
        3,
        3,
        [
            app(replicas=2),
            app(name="y", labels={"app": "y"}),
            budget("x", APP, maxUnavailable=1),
            budget("all", {}, maxUnavailable=1),
        ],
    ),
    "spread": (2, 2, [app(replicas=2, nodeSelector={"pair": "a"}, topologySpreadConstraints=[SPREAD])]),
    "disabled": (0, 0, []),
}


class Cluster:
    def __init__(self, plane):
        self.plane, self.kubelet, self.binding = plane, Kubelet(plane), True

    def run(self, command):
        path = os.pathsep.join([str(self.plane.binaries), os.environ["PATH"]])
        environment = {"PATH": path, "KUBECONFIG": str(self.plane.kubeconfig), "HOME": str(self.plane.folder)}
        return subprocess.Popen(["sh", "-c", command], env=environment, stdout=subprocess.DEVNULL)

    def dump(self):
        return [item for version, kinds in KINDS.items() for kind in kinds for item in self.plane.items(version, kind)]

    def step(self):
        self.kubelet.work()
        pods = self.plane.items("v1", "Pod")
        for each in (each for each in pods if self.binding and "nodeName" not in each["spec"]):
            scene, name = each["metadata"]["namespace"], each["metadata"]["name"]
            here = Counter(other["spec"].get("nodeName") for other in pods if other["metadata"]["namespace"] == scene)
            each["spec"]["nodeName"] = min(("spread", "spare"), key=here.__getitem__) if scene == "spread" else scene
            binding = obj("v1", "Binding", name, scene, target={"kind": "Node", "name": each["spec"]["nodeName"]})
            self.plane.request("POST", f"{self.plane.path(each)}/binding", binding)
        return pods

    def settle(self, stage):
        def settled():
            pods = self.step()
            counts = Counter(each["metadata"]["namespace"] for each in pods)
            items = [*self.plane.items("apps/v1", "Deployment"), *self.plane.items("apps/v1", "StatefulSet")]
            budgets = self.plane.items("policy/v1", "PodDisruptionBudget")
            stale = [e for e in budgets if not e["status"]["currentHealthy"] == e["status"]["expectedPods"] > 0]
            for each in stale:  # A change to a pod makes the controller count only one of its budgets again.
                touch = {"metadata": {"annotations": {"touched": datetime.now(UTC).isoformat()}}}
                self.plane.request("PATCH", self.plane.path(each), touch)
            return (
                all(is_ready(each) and "deletionTimestamp" not in each["metadata"] for each in pods)
                and counts == Counter({name: scene[stage] for name, scene in SCENES.items()})
                and all(e["status"].get("observedGeneration") == e["metadata"]["generation"] for e in items + budgets)
                and all(each["status"].get("updatedReplicas") == each["spec"]["replicas"] for each in items)
                and not stale
            )

        self.plane.wait_for(settled, "the controllers")


@pytest.fixture(scope="module")
def cluster(plane):
    made = Cluster(plane)
    plane.create(node("spare", "64", group=None, labels={"pair": "a"}))
    for name, (*_, items) in SCENES.items():
        options = {
            "spread": {"labels": {"pair": "a"}},
            "disabled": {"annotations": {CA + "scale-down-disabled": "true"}},
        }
        plane.create_all([node(name, **options.get(name, {})), obj("v1", "Namespace", name)])
        plane.create_all({**item, "metadata": {**item["metadata"], "namespace": name}} for item in items)
    plane.start_controller_manager(CONTROLLERS)
    made.settle(0)
    return made


def test_the_patches_free_the_nodes_that_were_predicted(cluster):
    plane, options = cluster.plane, {"params": {"assume-whole-cluster": True}}
    planned = scalegate.plan(cluster.dump(), now=datetime.now(UTC), **options)
    assert planned.removals == []
    best = {}
    for fix in planned.fixes:
        if all(patch.command for change in fix.changes for patch in change.patches):
            (removal,) = fix.removals
            best.setdefault(removal.node, fix)
    assert best.keys() == SCENES.keys()

    for patch in (patch for fix in best.values() for change in fix.changes for patch in change.patches):
        assert cluster.run(patch.command).wait() == 0, patch.command
    cluster.settle(1)
    dump = cluster.dump()
    assert {each["spec"].get("nodeName") for each in dump if each["kind"] == "Pod"} >= SCENES.keys() - {"disabled"}
    assert {each["status"]["disruptionsAllowed"] for each in dump if each["kind"] == "PodDisruptionBudget"} == {1}
    assert {each.node for each in scalegate.plan(dump, now=datetime.now(UTC), **options).removals} == best.keys()

    cluster.binding = False
    for name in best:
        plane.request("PATCH", plane.path(node(name)), {"spec": {"taints": [taint("ToBeDeletedByClusterAutoscaler")]}})
    plane.start_scheduler()
    drain = cluster.run(f"kubectl drain {' '.join(best)} --force --delete-emptydir-data --timeout=240s")
    plane.wait_for(lambda: cluster.step() and drain.poll() is not None, "the drains", seconds=300)
    assert drain.returncode == 0
    plane.wait_for(lambda: {each["spec"].get("nodeName") for each in cluster.step()} == {"spare"}, "the pods to move")
