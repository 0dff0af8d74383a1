"""The one answer: now, by preemption, after a scale-up, later or never."""

import pytest

from scalegate import fit
from tests.builders import (
    NOW,
    claim,
    claim_template,
    gpu_class,
    gpu_slice,
    node,
    node_group,
    obj,
    pod,
    uses,
    uses_template,
    workload,
)
from tests.kinds.objects import (
    custom,
    job_set,
    pytorch_job,
    ray_cluster,
    ray_spec,
    spark,
    template,
    train_job,
    training_runtime,
    volcano_job,
)

HIGH = obj("scheduling.k8s.io/v1", "PriorityClass", "high", value=100)


def fixed(*others, most=1):
    """One node of 4 CPUs, in a group of at most `most`."""
    return [node("a"), node_group("general", maxSize=most), *others]


def answer(manifests, cluster):
    return fit(manifests, cluster, now=NOW)


def start(manifests, cluster):
    (job,) = answer(manifests, cluster).jobs
    return job.start, job.size


def pod_group(minimum, api_version="scheduling.k8s.io/v1alpha2"):
    native = api_version.startswith("scheduling.k8s.io")
    spec = {"schedulingPolicy": {"gang": {"minCount": minimum}}} if native else {"minMember": minimum}
    return obj(api_version, "PodGroup", "g", "default", spec=spec)


def member(name, replicas):
    return workload("Job", name, replicas, cpu="1", schedulingGroup={"podGroupName": "g"})


@pytest.mark.parametrize(
    ("replicas", "cpu", "cluster", "expected"),
    [
        (4, "1", fixed(), ("now", 4)),
        (6, "1", fixed(most=2), ("after-scale-up", 6)),
        (9, "1", fixed(most=2), ("never", 0)),
        (1, "5", fixed(most=9), ("never", 0)),
        (4, "1", fixed(pod("busy", "a", cpu="1")), ("later", 0)),
        (4, "1", fixed(pod("agent", "a", cpu="1", owner="DaemonSet/agent")), ("never", 0)),
    ],
)
def test_when_a_job_starts(replicas, cpu, cluster, expected):
    assert start([workload("Job", "w", replicas, cpu=cpu)], cluster) == expected


def test_jobs_share_the_nodes_that_can_be_added():
    found = answer([workload("Job", name, 2, cpu="3") for name in "xy"], fixed(most=3))
    assert sorted(each.start for each in found.jobs) == ["after-scale-up", "never"]
    assert [each.add for each in found.scale_up.groups] == [2]


def test_the_answer_has_the_new_nodes_and_their_cost(cli, write):
    job = write("job.yaml", [workload("Job", "w", 3, cpu="3")])
    cluster = write("c.yaml", [node("a", labels={"node.kubernetes.io/instance-type": "big"})])
    result = cli("fit", job, "--cluster", cluster, "--prices", write("prices.yaml", "big: 1.25"))
    assert "starts after 2 new nodes in NodeGroup/general, at 2.50 an hour." in result.out


def test_it_is_not_known_whether_new_nodes_help_where_no_group_is_known():
    assert start([workload("Job", "w", 2, cpu="3")], [node("a", group=None)]) == ("unknown", 0)


@pytest.mark.parametrize(("cpu", "answer"), [("3", "never has all of its pods"), ("5", "never starts")])
def test_a_job_that_is_no_gang_runs_the_pods_that_fit(cpu, answer, cli, write):
    job, cluster = write("job.yaml", [workload("Job", "j", 3, cpu=cpu)]), [node("a"), node_group("general", maxSize=1)]
    result = cli("fit", job, "--cluster", write("cluster.yaml", cluster))
    assert (result.code, answer in result.out, "with 1 pod meanwhile" in result.out) == (1, True, cpu == "3")


def test_a_gang_runs_no_pod_meanwhile(cli, write):
    gang = volcano_job(200)
    result = cli(
        "fit", write("job.yaml", [gang]), "--cluster", write("c.yaml", [node("a"), node_group("general", maxSize=1)])
    )
    assert ("never starts" in result.out, "meanwhile" in result.out) == (True, False)


def test_a_class_that_does_not_exist_is_not_also_unchecked():
    classes = obj("scheduling.k8s.io/v1", "PriorityClass", "high", value=1)
    found = fit([workload("Job", "j", priorityClassName="hihg")], [node("a"), classes], now=NOW)
    assert (found.jobs[0].causes, found.workloads[0].unchecked) == (["the PriorityClass hihg doesn't exist"], [])


def test_a_gpu_job_never_starts_where_no_node_has_gpus(cli, write):
    spec = ray_spec(worker=template(requests={"nvidia.com/gpu": "8"}), replicas=8)
    job, cluster = (
        write("job.yaml", [custom("ray.io/v1", "RayJob", rayClusterSpec=spec)]),
        write("c.yaml", fixed(most=9)),
    )
    result = cli("fit", job, "--cluster", cluster)
    assert result.code == 1
    assert "RayJob/ml/a never starts" in result.out


@pytest.mark.parametrize(
    ("manifests", "expected"),
    [
        ([member("w", 8), pod_group(8)], [(0, 4)]),
        ([member("w", 8), pod_group(3)], [(4, 4)]),
        ([member("v", 3), member("w", 3), pod_group(6)], [(0, 3), (0, 1)]),
        (
            [
                workload("Job", "w", 8, labels={"scheduling.x-k8s.io/pod-group": "g"}, cpu="1"),
                pod_group(5, "scheduling.x-k8s.io/v1alpha1"),
            ],
            [(0, 4)],
        ),
        ([pytorch_job(4)], [(0, 1), (0, 3)]),
        ([volcano_job(2, 4)], [(0, 2), (0, 2)]),
        ([volcano_job(2, 4, minAvailable=3)], [(2, 2), (2, 2)]),
    ],
)
def test_a_gang_is_all_or_nothing(manifests, expected):
    assert [(each.fit, each.room) for each in answer(manifests, fixed()).workloads] == expected


def test_a_gang_that_cannot_start_leaves_its_room_to_others():
    found = answer([member("w", 8), pod_group(8), workload("Job", "x", 4, cpu="1")], fixed())
    assert [each.start for each in found.jobs] == ["never", "now"]


def test_a_gang_needs_its_group_and_enough_pods():
    assert start([member("w", 2)], fixed()) == ("unknown", 0)
    assert start([member("w", 2), pod_group(3)], fixed()) == ("never", 0)
    assert start([member("w", 2), pod_group(3)], fixed(pod("p", "a", schedulingGroup={"podGroupName": "g"}))) == (
        "now",
        2,
    )


@pytest.mark.parametrize(
    ("workers", "least", "expected"), [(8, 2, ("now", 4)), (8, 4, ("never", 0)), (2, 2, ("now", 3))]
)
def test_an_elastic_job_gets_the_largest_size_that_fits(workers, least, expected):
    manifests = [pytorch_job(workers, elasticPolicy={"minReplicas": least, "maxReplicas": 8})]
    assert start(manifests, fixed()) == expected
    assert answer(manifests, fixed()).workloads[1].largest == (3 if expected[1] else 0)


def test_a_multi_host_group_grows_by_whole_replicas():
    elastic = ray_cluster(autoscaling=True, worker=template("500m"), replicas=4, minReplicas=1, numOfHosts=2)
    assert [each.fit for each in answer([elastic], fixed()).workloads] == [4, 1]


def test_the_largest_pods_of_a_job_are_placed_first():
    job = ray_cluster(worker=template("4"), replicas=1)
    job["spec"]["workerGroupSpecs"][0]["groupName"] = "workers"
    assert start([job], [node("a"), node("b", "1")]) == ("now", 2)


def test_preemption_takes_only_the_least_important_pods_that_it_needs():
    running = [pod(f"p{priority}", "a", cpu="1", priority=priority) for priority in (1, 2, 3, 100)]
    (job,) = answer([workload("Job", "w", 2, cpu="1", priorityClassName="high")], fixed(HIGH, *running)).jobs
    assert (job.start, job.victims) == ("by-preemption", ["Pod/default/p1", "Pod/default/p2"])
    assert start([workload("Job", "w", 4, cpu="1", priorityClassName="high")], fixed(HIGH, *running)) == ("later", 0)


def test_a_class_that_never_preempts():
    cluster = fixed({**HIGH, "preemptionPolicy": "Never"}, pod("busy", "a", cpu="4"))
    assert start([workload("Job", "w", priorityClassName="high")], cluster) == ("later", 0)


def test_the_scheduler_does_not_preempt_for_claimed_devices():
    devices = [gpu_class(), gpu_slice("a", 1), claim("taken", on="a"), claim_template("one")]
    cluster = fixed(HIGH, *devices, pod("busy", "a", resourceClaims=uses("taken")))
    job = workload("Job", "w", priorityClassName="high", resourceClaims=uses_template("one"))
    assert start([job], cluster) == ("later", 0)


def test_a_priority_class_that_does_not_exist_refuses_the_pods():
    job = workload("Job", "w", priorityClassName="hihg")
    assert answer([job], fixed(HIGH)).jobs[0].causes == ["the PriorityClass hihg doesn't exist"]
    assert answer([job], fixed()).workloads[0].unchecked == ["the PriorityClass hihg, which is not in the input"]


def test_a_class_among_the_manifests_does_not_make_other_classes_missing():
    assert start([workload("Job", "w", priorityClassName="other"), HIGH], fixed()) == ("now", 1)


def test_a_gated_pod_waits():
    assert start([workload("Job", "w", schedulingGates=[{"name": "review"}])], fixed()) == ("later", 0)


def test_a_field_that_is_not_known_is_named():
    (found,) = answer([workload("Job", "w", nodeselector={"pool": "gpu"}, restartPolicy="Never")], fixed()).workloads
    assert found.unchecked == ["the unknown field nodeselector of the pod"]


def with_resources(**resources):
    return workload("Job", "w", containers=[{"name": "main", "resources": resources}])


def job_with(**spec):
    job = workload("Job", "w")
    return job | {"spec": job["spec"] | spec}


@pytest.mark.parametrize(
    ("job", "named"),
    [
        (with_resources(limit={"nvidia.com/gpu": 64}), "field containers.resources.limit of"),
        (with_resources(**{"nvidia.com/gpu": 64}), "field containers.resources.nvidia.com/gpu of"),
        (workload("Job", "w", affinity={"nodeAffinity": {"required": {}}}), "field affinity.nodeAffinity.required of"),
        (workload("Job", "w", tolerations=[{"operator": "Exists", "efect": "NoExecute"}]), "field tolerations.efect"),
        (job_with(replicas=64), "whose count is its parallelism"),
        (job_with(managedBy="kueue.x-k8s.io/multikueue"), "where kueue.x-k8s.io/multikueue"),
        (pytorch_job(1, runPolicy={"schedulingPolicy": {"queue": "a"}}), "its schedulingPolicy"),
        (
            custom("ray.io/v1", "RayJob", submissionMode="HTTPMode", clusterSelector={"ray.io/cluster": "b"}),
            "the RayCluster that its clusterSelector names",
        ),
    ],
)
def test_what_the_answer_leaves_out_is_named(job, named):
    (text,) = answer([job], fixed()).workloads[0].unchecked
    assert named in text


def test_the_built_in_job_controller_is_no_other_manager():
    assert answer([job_with(managedBy="kubernetes.io/job-controller")], fixed()).workloads[0].unchecked == []


@pytest.mark.parametrize(
    ("name", "requested", "limit", "expected"),
    [
        ("cpu", 2, 1, "never"),
        ("cpu", 1, 2, "now"),
        ("example.com/gpu", 1, 2, "never"),
        ("example.com/gpu", 1, 1, "now"),
    ],
)
def test_a_request_must_suit_its_limit(name, requested, limit, expected):
    found = answer([with_resources(requests={name: requested}, limits={name: limit})], [node("a", has={name: "4"})])
    assert found.start == expected
    assert "limit-missing" not in {each.code for each in found.warnings}


def test_a_gpu_request_with_no_limit_is_a_caveat():
    found = answer([with_resources(requests={"example.com/gpu": 1})], [node("a", has={"example.com/gpu": "4"})])
    assert "limit-missing" in {each.code for each in found.warnings if each.caveat}


@pytest.mark.parametrize(
    ("kind", "spec", "said"),
    [
        ("RayCluster", {"headGroupSpec": {"template": template()}, "workerGroupSpec": [{"template": template()}]},
         "at spec.workerGroupSpec.*.template,"),
        ("RayJob", {"rayClusterConfig": ray_spec()}, "at spec.rayClusterConfig.headGroupSpec.template,"),
        ("RayCronJob", {"jobTemplate": {"rayClusterSpec": ray_spec() | {"workers": template()}}},
         "at spec.jobTemplate.rayClusterSpec.workers,"),
        ("RayJob", {"entrypoint": "train"}, "no pod template"),
    ],
)  # fmt: skip
def test_a_misplaced_template_leaves_the_answer_open(kind, spec, said):
    found = answer([custom("ray.io/v1", kind, **spec)], fixed())
    assert found.start == "unknown"
    assert any(said in each.message for each in found.warnings)


def suspended(item):
    return item | {"spec": item["spec"] | {"suspend": True}}


@pytest.mark.parametrize(
    "item",
    [
        suspended(workload("Job", "a", 1, cpu="1")),
        suspended(ray_cluster()),
        suspended(custom("ray.io/v1", "RayJob", rayClusterSpec=ray_spec())),
        suspended(custom("ray.io/v1", "RayService", rayClusterConfig=ray_spec())),
        suspended(job_set()),
        suspended(spark({})),
        suspended(train_job()),
        pytorch_job(1, runPolicy={"suspend": True}),
        custom(
            "kubeflow.org/v2beta1",
            "MPIJob",
            runPolicy={"suspend": True},
            mpiReplicaSpecs={"Launcher": {"template": template()}},
        ),
    ],
    ids=lambda item: item["kind"],
)
def test_a_suspended_job_is_named_as_such_unless_kueue_will_resume_it(item):
    queued = item | {"metadata": item["metadata"] | {"labels": {"kueue.x-k8s.io/queue-name": "q"}}}
    jobs = [job for each in (item, queued) for job in answer([each, training_runtime()], fixed()).jobs]
    assert [(job.start, job.suspended) for job in jobs] == [("now", True), ("now", False)]


def test_the_answer_for_a_suspended_job_says_that_it_must_be_resumed(write, cli):
    held, cluster = write("held.yaml", [suspended(workload("Job", "a", 1))]), write("cluster.yaml", fixed())
    alone = cli("fit", held, "--cluster", cluster)
    assert (alone.code, "Job/default/a is suspended. If you resume it, it starts now." in alone.out) == (0, True)
    both = cli("fit", held, write("other.yaml", [workload("Job", "b", 1)]), "--cluster", cluster).out
    assert "All 2 workloads start now, if you resume those that are suspended." in both
    assert ("a is suspended" in both, "b is suspended" in both) == (True, False)


def test_a_ray_job_that_selects_a_cluster_creates_none():
    job = custom("ray.io/v1", "RayJob", rayClusterSpec=ray_spec(), clusterSelector={"ray.io/cluster": "big"})
    (submitter,) = answer(job, fixed()).workloads
    assert submitter.unchecked == ["the RayCluster that its clusterSelector names"]


@pytest.mark.parametrize(
    ("spec", "path"),
    [
        ({"predictor": {"model": {"resources": {"limits": {"nvidia.com/gpu": 8}}}}}, "spec.predictor.model"),
        ({"templates": [{"container": {"image": "x", "command": ["train"]}}]}, "spec.templates.*.container"),
        ({"steps": [{"image": "x", "script": "train"}]}, "spec.steps.*"),
        ({"resources": {"requests": {"cpu": "500m"}}}, "spec"),
        ({"image": "x", "interval": "1h"}, None),
        ({"claim": {"resources": {"requests": {"storage": "1Gi"}}}}, None),
        ({"pattern": {"resources": {"limits": {"memory": "?*"}}}}, None),
    ],
)
def test_an_unknown_kind_that_describes_a_container_leaves_the_answer_open(spec, path):
    found = answer([workload("Job", "a", 1), custom("example.com/v1", "Thing", **spec)], fixed())
    skipped = [each.message.rpartition("seems to have ")[2] for each in found.warnings if each.code == "skipped"]
    assert (found.start, skipped) == (("unknown", [f"a container at {path}."]) if path else ("now", []))


def test_a_job_that_waits_for_room_is_not_said_never_to_have_its_pods(cli, write):
    cluster = write("cluster.yaml", [node("a"), node_group("general", maxSize=1), pod("load", "a", cpu="2")])
    out = cli("fit", write("job.yaml", [workload("Job", "j", 2, cpu="2")]), "--cluster", cluster).out
    assert ("has to wait" in out, "runs with 1 pod meanwhile" in out) == (True, True)
