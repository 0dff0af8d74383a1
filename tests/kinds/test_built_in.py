"""The pods that operators' kinds make. The expected values are read from each operator's source."""

from pathlib import Path

import pytest
import yaml

from scalegate import check, fit, plan
from scalegate.rules.layers import BUILT_IN, built_in
from scalegate.simulation.kinds import WorkloadKinds, metadata_path
from scalegate.simulation.kinds.expressions import check_expressions
from scalegate.simulation.kinds.trees import value_at
from tests.builders import CA, NOW, budget, node, owned_by, workload
from tests.kinds.objects import (
    custom,
    job_set,
    prometheus,
    pytorch_job,
    ray_cluster,
    ray_spec,
    spark,
    template,
    train_job,
    training_runtime,
    volcano_job,
)

KINDS = WorkloadKinds([])
MI = 2**20
LWS = "leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet"
STRIMZI = "kafka.strimzi.io/v1"
MPI_ROLES = {"Launcher": {"template": template()}, "Worker": {"replicas": 2, "template": template()}}
EPHEMERAL = {"type": "jbod", "volumes": [{"id": 0, "type": "ephemeral"}]}

# Each object, and for each of its templates: the replicas, the millicores of one, and the kind that owns it.
EXPECTED = [
    (ray_cluster(replicas=3, numOfHosts=2), {"head": (1, 1000, "RayCluster"), "gpu": (6, 2000, "RayCluster")}),
    (ray_cluster(replicas=9, maxReplicas=4), {"head": (1, 1000, "RayCluster"), "gpu": (4, 2000, "RayCluster")}),
    (ray_cluster(autoscaling=True, minReplicas=2), {"head": (1, 1500, "RayCluster"), "gpu": (2, 2000, "RayCluster")}),
    (ray_cluster(replicas=3, suspend=True), {"head": (1, 1000, "RayCluster"), "gpu": (0, 2000, "RayCluster")}),
    (
        custom("ray.io/v1", "RayJob", rayClusterSpec=ray_spec(replicas=2)),
        {"head": (1, 1000, "RayCluster"), "gpu": (2, 2000, "RayCluster"), "submitter": (1, 500, "Job")},
    ),
    (
        custom("ray.io/v1", "RayService", rayClusterConfig=ray_spec(replicas=2)),
        {"head": (1, 1000, "RayCluster"), "gpu": (2, 2000, "RayCluster")},
    ),
    (job_set(2, parallelism=16, completions=8), {"work": (16, 1000, "Job")}),
    (
        custom(*LWS, replicas=2, leaderWorkerTemplate={"size": 4, "workerTemplate": template("2")}),
        {"leader": (2, 2000, "StatefulSet"), "worker": (6, 2000, "StatefulSet")},
    ),
    (
        custom(*LWS, leaderWorkerTemplate={"size": 2, "leaderTemplate": template(), "workerTemplate": template("2")}),
        {"leader": (1, 1000, "StatefulSet"), "worker": (1, 2000, "StatefulSet")},
    ),
    (pytorch_job(3), {"Master": (1, 1000, "PyTorchJob"), "Worker": (3, 1000, "PyTorchJob")}),
    (
        custom("kubeflow.org/v2beta1", "MPIJob", mpiReplicaSpecs=MPI_ROLES),
        {"Launcher": (1, 1000, "Job"), "Worker": (2, 1000, "MPIJob")},
    ),
    (train_job(numNodes=4, resourcesPerNode={"limits": {"cpu": 3}}), {"node": (4, 3000, "Job")}),
    (
        spark({"instances": 3, "cores": 4, "coreRequest": "1500m"}),
        {"driver": (1, 1000, "SparkApplication"), "executor": (3, 1500, "Pod")},
    ),
    (volcano_job(1, 4), {"default0": (1, 1000, "Job"), "default1": (4, 1000, "Job")}),
    (
        custom(
            "keda.sh/v1alpha1", "ScaledJob", minReplicaCount=2, jobTargetRef={"parallelism": 3, "template": template()}
        ),
        {"": (6, 1000, "Job")},
    ),
    (
        custom(
            "serving.knative.dev/v1",
            "Service",
            template={"metadata": {"annotations": {"autoscaling.knative.dev/min-scale": "3"}}, **template()},
        ),
        {"": (3, 1025, "ReplicaSet")},
    ),
    (prometheus(replicas=2, shards=3, resources={"requests": {"cpu": 1}}), {"": (6, 1010, "StatefulSet")}),
    (prometheus("Alertmanager", replicas=3), {"": (3, 10, "StatefulSet")}),
    (
        custom("postgresql.cnpg.io/v1", "Cluster", instances=3, resources={"limits": {"cpu": 2}}),
        {"primary": (1, 2000, "Cluster"), "replica": (2, 2000, "Cluster")},
    ),
    (
        custom(STRIMZI, "KafkaNodePool", replicas=3, resources={"requests": {"cpu": 2}}),
        {"": (3, 2000, "StrimziPodSet")},
    ),
    (
        custom(STRIMZI, "Kafka", kafka={}, entityOperator={"userOperator": {"resources": {"limits": {"cpu": 1}}}}),
        {"entity-operator": (1, 1000, "ReplicaSet")},
    ),
]
OBJECTS = [item for item, _ in EXPECTED]


def kind_of(item):
    return item.get("kind", "")


def parts(item):
    return {each.name.partition("[")[2][:-1]: each for each in KINDS.workloads(item)}


def findings(*objects):
    report = check(list(objects), now=NOW)
    return {each.subject: each.reason for each in report.decisions if each.policy == "gate" and each.verdict == "error"}


@pytest.mark.parametrize(("item", "expected"), EXPECTED, ids=kind_of)
def test_the_pods_of_each_kind(item, expected):
    found = {
        name: (each.replicas, each.spec.template.spec.requests["cpu"], KINDS.controller(each)[1])
        for name, each in parts(item).items()
    }
    assert found == expected


@pytest.mark.parametrize(("item", "expected"), EXPECTED, ids=kind_of)
def test_check_fit_and_plan_count_the_same_pods(item, expected):
    cluster, wanted = [node("a", "999", has={"memory": "1Ti"})], sum(count for count, _, _ in expected.values())
    judged = [each for each in check([item], now=NOW).decisions if each.policy == "eviction"]
    assert sum(each.details["replicas"] for each in judged) == wanted
    assert sum(each.fit for each in fit([item], cluster, now=NOW).workloads) == wanted
    assert len(plan(cluster, apply=[item], now=NOW).landings) == wanted


@pytest.mark.parametrize("item", OBJECTS, ids=kind_of)
def test_an_annotation_at_the_metadata_path_reaches_the_pods(item):
    for name, part in parts(item).items():
        if path := metadata_path(part):
            changed = place = yaml.safe_load(yaml.safe_dump(item))
            for step in path:
                place = place[step] if isinstance(step, int) else place.setdefault(step, {})
            place["annotations"] = {"a": "b"}
            assert parts(changed)[name].spec.template.metadata.annotations == {"a": "b"}
        else:
            assert (item["kind"], name) in (("RayJob", "submitter"), ("TrainJob", "node"))


@pytest.mark.parametrize(
    ("executor", "spec", "mebibytes"),
    [
        ({}, {}, 1024 + 384),
        ({"memory": "10g"}, {}, 11 * 1024),
        ({"memory": f"{512 * MI}b"}, {}, 512 + 384),
        ({"memory": "10g"}, {"type": "Python", "sparkConf": {"spark.executor.pyspark.memory": "512"}}, 14 * 1024 + 512),
        ({"memoryOverhead": "1g"}, {"sparkConf": {"spark.executor.memory": "2G"}}, 3 * 1024),
    ],
)
def test_a_spark_executor_requests_its_heap_and_overhead(executor, spec, mebibytes):
    assert parts(spark(executor, **spec))["executor"].spec.template.spec.requests["memory"] == mebibytes * MI


def test_a_train_job_takes_its_runtime_from_the_manifests_or_the_cluster():
    job, runtime = train_job(numNodes=2), training_runtime(nodeSelector={"pool": "gpu"})
    nodes = [node("a"), node("b", labels={"pool": "gpu"})]
    for manifests, cluster in (([job, runtime], nodes), ([job], [*nodes, runtime])):
        answer = fit(manifests, cluster, now=NOW)
        assert (answer.start, answer.workloads[0].nodes) == ("now", {"b": 2})
    (lacking,) = fit([job], nodes, now=NOW).jobs
    assert (lacking.start, lacking.causes) == ("unknown", ["the ClusterTrainingRuntime torch is not in the input"])


def test_a_train_job_takes_the_runtime_of_the_kind_that_it_names():
    job, own = train_job(), {**training_runtime(nodeSelector={"pool": "gpu"}), "kind": "TrainingRuntime"}
    job["spec"]["runtimeRef"]["kind"], own["metadata"]["namespace"] = "TrainingRuntime", "ml"
    answer = fit([job, own, training_runtime()], [node("a"), node("b", labels={"pool": "gpu"})], now=NOW)
    assert answer.workloads[0].nodes == {"b": 1}


def test_a_node_pool_takes_the_pod_template_of_its_kafka():
    pool = custom(STRIMZI, "KafkaNodePool", "b", {"strimzi.io/cluster": "a"}, replicas=3, storage=EPHEMERAL)
    safe = {"template": {"pod": {"metadata": {"annotations": {CA + "safe-to-evict": "true"}}}}}
    assert findings(pool, custom(STRIMZI, "Kafka", kafka={})) == {"KafkaNodePool/ml/b": "NotReplicated"}
    assert findings(pool, custom(STRIMZI, "Kafka", kafka=safe)) == {}


def test_what_an_operator_adds_is_judged():
    assert findings(prometheus()) == {"Prometheus/ml/a": "LocalStorageRequested"}
    assert findings(prometheus(storage={"volumeClaimTemplate": {}})) == {}


@pytest.mark.parametrize(("replicas", "expected"), [(1, {"Alertmanager/ml/a": "NotEnoughPdb"}), (2, {})])
def test_a_budget_counts_an_operators_pods_once(replicas, expected):
    labels = {"alertmanager": "a"}
    item = prometheus("Alertmanager", replicas=replicas, storage={"volumeClaimTemplate": {}})
    made = owned_by(workload("StatefulSet", "alertmanager-a", replicas, "ml", labels), "Alertmanager/a")
    guard = budget("guard", labels, namespace="ml", minAvailable=1)
    assert findings(item, guard) == findings(item, guard, made) == expected


def test_a_worker_group_that_grows_from_zero_is_judged():
    idle = ray_cluster(autoscaling=True, replicas=0, maxReplicas=8)
    assert findings(idle).keys() == {"RayCluster/ml/a[head]", "RayCluster/ml/a[gpu]"}


def test_nulls_as_charts_render_them_change_nothing():
    assert parts(ray_cluster(replicas=2, minReplicas=None, numOfHosts=None)) == parts(ray_cluster(replicas=2))


@pytest.mark.parametrize(
    ("item", "said"),
    [
        (ray_cluster(replicas="two"), "wrong value"),
        (job_set(-1), "greater than or equal to 0"),
        (spark({"memory": "4Gi"}), "4Gi is not a size such as 512m or 4g"),
        (custom("trainer.kubeflow.org/v1alpha1", "TrainJob"), "the field runtimeRef is missing"),
    ],
)
def test_a_malformed_object_is_named(item, said):
    (error,) = check([item], now=NOW).errors
    assert said in error.message


def test_an_object_without_its_templates_is_never_a_success():
    misspelt = custom("kubeflow.org/v1", "PyTorchJob", pytorchReplicaSpec={"Worker": {"template": template()}})
    assert "undecided" in [each.verdict for each in check([misspelt, prometheus()], now=NOW).decisions]
    assert fit([misspelt], [node("a")], now=NOW).start == "unknown"


@pytest.mark.parametrize("path", sorted((BUILT_IN / "kinds").iterdir()), ids=lambda path: path.stem)
def test_each_file_compiles_and_names_its_group_and_version(path):
    for document in built_in(f"kinds/{path.name}"):
        check_expressions(document.data)
        assert value_at(document.data, "workload.group") == path.stem
        assert any(map(str.isdigit, document.data["checkedAgainst"]))


def test_the_readers_role_lists_every_kind():
    rules = yaml.safe_load((Path(__file__).parents[2] / "deploy" / "reader.yaml").read_text())["rules"]
    granted = {(group, plural) for rule in rules for group in rule["apiGroups"] for plural in rule["resources"]}
    assert {(each.group, each.plural) for each in KINDS.resources} <= granted


def test_a_finding_says_where_the_pods_annotations_go():
    (found,) = (each for each in check([prometheus()], now=NOW).decisions if each.policy == "gate")
    assert "spec.podMetadata.annotations. Without spec.storage" in found.fix


def test_an_object_that_is_known_to_make_no_pods_is_not_skipped():
    analysis = custom("argoproj.io/v1alpha1", "AnalysisTemplate", metrics=[{"name": "m", "provider": {"web": {}}}])
    assert fit([custom(STRIMZI, "Kafka", kafka={}), analysis], [node("a")], now=NOW).fits
