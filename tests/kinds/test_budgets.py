"""The budgets that operators create, in CI, at admission and in a plan."""

import re

import pytest

from scalegate import check
from scalegate.api.settings import library_for
from scalegate.simulation.applying import Applied
from scalegate.simulation.kinds import WorkloadKinds
from scalegate.snapshot.cluster import Cluster
from scalegate_schemas.objects.workloads import Budget
from tests.builders import CA, NOW, budget, obj
from tests.gate.scenes import WEB, scaler, severities
from tests.kinds.objects import custom, prometheus, template
from tests.kinds.test_everywhere import owned
from tests.server.test_admission import Hook

KINDS, STRIMZI = WorkloadKinds([]), "kafka.strimzi.io/v1"
SAFE = {"annotations": {CA + "safe-to-evict": "true"}}
SAFE_WEB = SAFE | {"labels": WEB}
PRIMARY = {"cnpg.io/cluster": "a", "cnpg.io/instanceRole": "primary"}
POOL = custom(STRIMZI, "KafkaNodePool", "p", {"strimzi.io/cluster": "a"}, replicas=3)


def postgres(instances, **spec):
    return custom("postgresql.cnpg.io/v1", "Cluster", instances=instances, inheritedMetadata=SAFE, **spec)


def strimzi_template(unavailable):
    return {"pod": {"metadata": SAFE}, "podDisruptionBudget": {"maxUnavailable": unavailable}}


def kafka(unavailable):
    return custom(STRIMZI, "Kafka", kafka={"template": strimzi_template(unavailable)})


def primary_budget(minimum=1):
    spec = {"minAvailable": minimum, "selector": {"matchLabels": PRIMARY}}
    return obj("policy/v1", "PodDisruptionBudget", "a-primary", "ml", spec=spec)


def errors(*objects, **options):
    report = check(list(objects), now=NOW, **options)
    assert not report.errors
    return {each.subject: each.reason for each in report.decisions if each.verdict == "error"}


@pytest.mark.parametrize(
    ("item", "expected"),
    [
        (postgres(2), {"a-primary": 1}),
        (postgres(5), {"a-primary": 1, "a": 3}),
        (postgres(3, enablePDB=False), {}),
        (postgres(3, nodeMaintenanceWindow={"inProgress": True}), {"a-primary": 1}),
        (postgres(1, nodeMaintenanceWindow={"inProgress": True}), {}),
        (postgres(1, nodeMaintenanceWindow={"inProgress": True, "reusePVC": False}), {"a-primary": 1}),
    ],
)
def test_those_of_cloud_native_pg(item, expected):
    budgets = KINDS.workloads(item)[0].custom.budgets
    assert {each.name: each.spec.min_available for each in budgets if each.selector} == expected


def test_a_single_instance_fails_the_drain_and_a_primary_with_a_replica_is_switched_over():
    assert errors(postgres(1)) == {"Cluster/ml/a[primary]": "DrainWouldFail"}
    assert errors(postgres(1, enablePDB=False)) == errors(postgres(3)) == {}


def test_the_primary_blocks_karpenter_whatever_its_annotation():
    assert list(errors(postgres(3), params={"gate-autoscalers": ["karpenter"]})) == ["Cluster/ml/a[primary]"]


def test_a_kafka_sets_the_budget_of_its_pools():
    assert errors(kafka(0), POOL) == {"KafkaNodePool/ml/p": "DrainWouldFail"}
    assert errors(kafka(1), POOL) == {}


@pytest.mark.parametrize("kind", ["KafkaConnect", "KafkaMirrorMaker2", "KafkaBridge"])
def test_strimzis_other_kinds(kind):
    found = [errors(custom(STRIMZI, kind, replicas=2, template=strimzi_template(count))) for count in (0, 1)]
    assert found == [{f"{kind}/ml/a": "DrainWouldFail"}, {}]


def test_a_budget_written_by_hand_takes_the_place_of_the_operators():
    assert errors(postgres(1), primary_budget(0)) == {}
    assert errors(postgres(1, enablePDB=False), primary_budget()) == {"Cluster/ml/a[primary]": "DrainWouldFail"}


def test_the_webhook_sees_the_budget_to_come_and_not_the_operators_old_copy():
    on, off = postgres(1), postgres(1, enablePDB=False)
    assert not Hook(off)(on, off).allowed
    hook = Hook(on, owned(primary_budget(), on))
    assert hook(off, on).allowed
    assert hook.record["findings"] == []
    assert Hook(postgres(2), owned(primary_budget(), on))(postgres(3)).allowed


def test_the_webhook_refuses_a_kafka_for_what_its_budget_does_to_a_pool():
    pool = {**POOL, "spec": {"replicas": 3, "template": {"pod": {"metadata": SAFE}}}}
    assert not Hook(kafka(1), pool)(kafka(0), kafka(1)).allowed
    assert Hook(kafka(1), pool)(kafka(2), kafka(1)).allowed


def test_applying_creates_and_deletes_them():
    def allowed(item):
        cluster = Cluster([Budget.model_validate(owned(primary_budget(0), item))])
        after, _ = Applied(cluster, KINDS.workloads(item), library_for(), {}).rolled_out()
        return {each.name: each.status.disruptions_allowed for each in after.all(Budget)}

    assert allowed(postgres(3)) == {"a-primary": 0, "a": 1}
    assert allowed(postgres(3, enablePDB=False)) == {}


def test_the_webhook_refuses_a_kafka_for_the_pod_template_that_its_pools_inherit():
    bare = custom(STRIMZI, "Kafka", kafka={})
    assert "KafkaNodePool/ml/p: NotReplicated" in Hook(POOL, kafka(1))(bare, kafka(1)).status.message
    assert Hook(POOL, bare)(bare, bare).allowed
    assert Hook(POOL)(bare).allowed


def test_a_pool_gets_its_patch_only_beside_its_kafka():
    def patched(*objects):
        return ["patches" in each.details for each in check(objects, now=NOW).decisions if each.verdict == "error"]

    assert (patched(POOL, custom(STRIMZI, "Kafka", kafka={})), patched(POOL)) == ([True], [False])


@pytest.mark.parametrize(("instances", "allowed"), [(1, False), (2, True)])
def test_scaling_a_database_is_an_update_of_its_instances(instances, allowed):
    new, old = (obj("autoscaling/v1", "Scale", "a", "ml", spec={"replicas": count}) for count in (instances, 3))
    scale = {"subResource": "scale", "resource": {"group": "postgresql.cnpg.io", "resource": "clusters"}}
    assert Hook(postgres(3))(new, old, **scale).allowed == allowed


def test_a_finding_points_at_the_object_from_which_the_budget_is_created(write, cli):
    folder = write("app/kafka.yaml", [kafka(0)]).parent
    write("app/pool.yaml", [POOL])
    out = " ".join(cli("check", folder).out.split())
    assert re.search(r"kafka.yaml:\d+: error: KafkaNodePool/ml/p: DrainWouldFail", out)
    assert "Skipped" not in out
    assert "Fix: Change Kafka/a, as its operator would undo" in out
    assert "Relax the budget" not in out


def test_templates_that_one_patch_fixes_share_a_finding(write, cli):
    out = " ".join(
        cli("check", write("db.yaml", [custom("postgresql.cnpg.io/v1", "Cluster", instances=3)])).out.split()
    )
    assert "Failed: 1 error" in out
    assert "Also NotEnoughPdb: The budget a-primary" in out
    assert "1 more workload: Cluster/ml/a[replica]" in out
    assert "Relax the budget" not in out


@pytest.mark.parametrize(
    ("item", "pods_per_replica"),
    [
        (
            custom(
                "leaderworkerset.x-k8s.io/v1",
                "LeaderWorkerSet",
                replicas=9,
                leaderWorkerTemplate={"size": 3, "workerTemplate": template() | {"metadata": SAFE_WEB}},
            ),
            3,
        ),
        (prometheus(replicas=2, shards=9, podMetadata=SAFE_WEB), 2),
        (prometheus("Alertmanager", replicas=9, podMetadata=SAFE_WEB), 1),
    ],
)
@pytest.mark.parametrize(
    ("kind", "key"), [("HorizontalPodAutoscaler", "minReplicas"), ("ScaledObject", "minReplicaCount")]
)
def test_a_scaler_sets_the_count_of_every_template(item, pods_per_replica, kind, key):
    target = {"apiVersion": item["apiVersion"], "kind": item["kind"], "name": "a"}
    scaling = custom(scaler(kind)["apiVersion"], kind, scaleTargetRef=target, **{key: 2})

    def verdicts(minimum):
        found = severities([item, scaling, budget("web", WEB, namespace="ml", minAvailable=minimum)])
        return {verdict for verdict, _ in found.values()}

    assert verdicts(2 * pods_per_replica) == {"error"}
    assert verdicts(2 * pods_per_replica - 1) == {"pass"}
