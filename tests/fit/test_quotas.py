"""ResourceQuotas, LimitRanges and Kueue. tests/conformance/test_quotas.py compares the first two with an API server."""

import pytest

from scalegate import fit
from tests.builders import (
    HOST,
    NOW,
    claim_template,
    gpu_class,
    gpu_slice,
    node,
    obj,
    pod,
    taint,
    uses_template,
    workload,
)

KUEUE = "kueue.x-k8s.io/v1beta2"
NODES = [node("a", "32", labels={"pool": "reserved"}), node("b", "32", labels={"pool": "spot"}, taints=[taint("spot")])]
FLAVORS = [
    obj(KUEUE, "ResourceFlavor", "reserved", spec={"nodeLabels": {"pool": "reserved"}}),
    obj(KUEUE, "ResourceFlavor", "spot", spec={"nodeLabels": {"pool": "spot"}, "tolerations": [{"key": "spot"}]}),
    obj(KUEUE, "LocalQueue", "q", "default", spec={"clusterQueue": "team"}),
]


def answer(item, *cluster):
    return fit([item], [*NODES, *cluster], now=NOW)


def quota(hard, used=None):
    return obj("v1", "ResourceQuota", "team", "default", spec={"hard": hard}, status={"used": used or {}})


def cluster_queue(quotas, used=None, name="team", limits=None, **spec):
    flavors = [
        {"name": k, "resources": [{"name": "cpu", "nominalQuota": n, **(limits or {})}]} for k, n in quotas.items()
    ]
    spec = {"namespaceSelector": {}, "resourceGroups": [{"coveredResources": ["cpu"], "flavors": flavors}], **spec}
    usage = [{"name": flavor, "resources": [{"name": "cpu", "total": n}]} for flavor, n in (used or {}).items()]
    return obj(KUEUE, "ClusterQueue", name, spec=spec, status={"flavorsReservation": usage})


def queued(replicas, kind="Job", queue="q", fewest=None, **spec):
    item = workload(kind, "w", replicas, cpu="1", **spec)
    item["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": queue}
    item["metadata"]["annotations"] = {"kueue.x-k8s.io/job-min-parallelism": fewest} if fewest else {}
    return item


@pytest.mark.parametrize(("hard", "used", "start", "count"), [(9, 5, "now", 4), (9, 7, "later", 2), (3, 0, "never", 3)])
def test_a_resource_quota_limits_the_pods(hard, used, start, count):
    found = answer(workload("Job", "w", 4, cpu="1"), quota({"requests.cpu": hard}, {"requests.cpu": used}))
    assert (found.start, found.workloads[0].fit, found.scale_up) == (start, count, None)


def test_the_cause_gives_the_figures():
    found = answer(
        workload("Job", "w", 4, requests={"memory": "512Mi"}), quota({"memory": "3Gi"}, {"memory": "1536Mi"})
    )
    assert found.jobs[0].causes == ["the ResourceQuota team allows 3Gi memory and 1.5Gi is used, but it needs 2Gi"]


def test_replaced_pods_give_their_quota_back():
    old = pod("w-0", "a", cpu="2", owner="StatefulSet/w")
    assert answer(workload("StatefulSet", "w", cpu="2"), old, quota({"cpu": 2}, {"cpu": 2})).start == "now"


def test_a_limit_range_gives_defaults_that_a_quota_requires_and_that_take_room():
    job, limited = workload("Job", "w", 3), quota({"limits.memory": "1Ti"})
    defaults = obj(
        "v1", "LimitRange", "r", "default", spec={"limits": [{"type": "Container", "max": {"memory": "6Gi"}}]}
    )
    assert "states no memory limit" in answer(job, limited).jobs[0].causes[0]
    assert answer(job, limited, defaults).workloads[0].fit == 2


@pytest.mark.parametrize(
    ("item", "queue", "start", "nodes"),
    [
        (queued(4), cluster_queue({"reserved": 4, "spot": 8}), "now", {"a": 4}),
        (queued(5), cluster_queue({"reserved": 4, "spot": 8}), "now", {"b": 5}),
        (queued(4), cluster_queue({"reserved": 4}, {"reserved": 1}), "later", {}),
        (queued(9), cluster_queue({"reserved": 4, "spot": 8}), "never", {}),
        (queued(9, "Deployment"), cluster_queue({"reserved": 4, "spot": 8}), "now", {"a": 4, "b": 5}),
        (queued(9, fewest="2"), cluster_queue({"reserved": 4}, {"reserved": 1}), "now", {"a": 3}),
        (queued(9, fewest="5"), cluster_queue({"reserved": 4}), "never", {}),
        (queued(1, nodeSelector={"pool": "spot"}), cluster_queue({"reserved": 4, "spot": 8}), "now", {"b": 1}),
        (queued(1, requests={"memory": "1Gi"}), cluster_queue({"reserved": 4}), "never", {}),
        (queued(1, queue="typo"), cluster_queue({"reserved": 4}), "never", {}),
        (queued(1), cluster_queue({"reserved": 4}, namespaceSelector=None), "never", {}),
        (queued(1), cluster_queue({"reserved": 4}, stopPolicy="Hold"), "later", {}),
    ],
)
def test_kueue_admits_a_job_on_the_first_flavor_with_quota(item, queue, start, nodes):
    found = answer(item, queue, *FLAVORS)
    assert (found.start, found.workloads[0].nodes) == (start, nodes)


@pytest.mark.parametrize(
    ("own", "lender", "used", "start"),
    [
        ({}, {}, 0, "now"),
        ({}, {}, 6, "later"),
        ({"borrowingLimit": 2}, {}, 0, "never"),
        ({}, {"lendingLimit": 2}, 0, "never"),
        ({}, {"lendingLimit": 3}, 5, "now"),
    ],
)
def test_borrowing_is_bounded_and_named(own, lender, used, start):
    team = cluster_queue({"reserved": 4}, limits=own, cohortName="all")
    other = cluster_queue({"reserved": 8}, {"reserved": used}, "other", lender, cohort="all")
    (job,) = answer(queued(7), team, other, *FLAVORS).jobs
    assert (job.start, job.queue.borrows) == (start, ["3 cpu of the flavor reserved"] if start == "now" else [])
    assert start == "now" or "borrow in the cohort all" in job.causes[0]


def test_a_cohort_borrows_from_its_parent():
    groups = cluster_queue({"reserved": 8})["spec"]["resourceGroups"]
    tree = [
        obj(KUEUE, "Cohort", "all", spec={"parentName": "top"}),
        obj(KUEUE, "Cohort", "top", spec={"resourceGroups": groups, "parentName": "all"}),
    ]
    team = cluster_queue({"reserved": 0}, cohortName="all")
    assert [answer(queued(count), team, *tree, *FLAVORS).start for count in (8, 9)] == ["now", "never"]


def test_a_queue_that_is_not_in_the_input_is_named():
    assert answer(queued(1)).workloads[0].unchecked == ["Kueue's quota, as the LocalQueue q is not in the input"]


def scoped(scope, **more):
    made = quota({"pods": 1})
    made["spec"]["scopeSelector"] = {"matchExpressions": [{"scopeName": scope, "operator": "Exists", **more}]}
    return made


ANYWHERE = {"labelSelector": {"matchLabels": {"app": "x"}}, "topologyKey": HOST, "namespaceSelector": {}}
APART = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [ANYWHERE]}}


@pytest.mark.parametrize(
    ("limit", "inside", "outside"),
    [
        (scoped("Terminating"), {"activeDeadlineSeconds": 60}, {}),
        (scoped("NotTerminating"), {}, {"activeDeadlineSeconds": 60}),
        (scoped("BestEffort"), {"cpu": "0"}, {}),
        (scoped("NotBestEffort"), {}, {"cpu": "0"}),
        (scoped("PriorityClass", operator="In", values=["high"]), {"priorityClassName": "high"}, {}),
        (scoped("CrossNamespacePodAffinity"), {"affinity": APART}, {}),
    ],
)
def test_a_quota_limits_only_the_pods_in_its_scope(limit, inside, outside):
    assert [answer(workload("Job", "w", 3, **each), limit).workloads[0].fit for each in (inside, outside)] == [1, 3]


def test_a_quota_that_is_overdrawn_lets_nothing_in():
    limit = quota({"requests.cpu": "1n"}, {"requests.cpu": 2})
    assert answer(workload("Job", "w", 3, cpu="1n"), limit).workloads[0].fit == 0


def test_a_quota_that_is_just_enough_is_no_cause():
    found = answer(workload("Job", "w", 4, cpu="1"), quota({"pods": 4, "requests.cpu": 2}))
    assert ("allows 2 requests.cpu" in found.model_dump_json(), "allows 4" in found.model_dump_json()) == (True, False)


@pytest.mark.parametrize(
    ("hard", "count"),
    [({"count/resourceclaims.resource.k8s.io": 3}, 3), ({"gpu.deviceclass.resource.k8s.io/devices": 5}, 2)],
)
def test_a_quota_counts_claims_and_their_devices(hard, count):
    devices = gpu_class(), gpu_slice("a", 8), claim_template("two", 2)
    job = workload("Job", "w", 4, resourceClaims=uses_template("two"))
    assert answer(job, quota(hard), *devices).workloads[0].fit == count


@pytest.mark.parametrize(
    ("key", "with_volumes", "named"),
    [("requests.storage", True, True), ("requests.storage", False, False), ("pods", True, False)],
)
def test_a_quota_on_storage_is_named_where_volumes_are_created(key, with_volumes, named):
    item = workload("StatefulSet", "w")
    item["spec"]["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": {}}] * with_volumes
    assert ("allows of new volumes" in answer(item, quota({key: 9})).model_dump_json()) == named


@pytest.mark.parametrize(("tolerations", "start"), [([], "never"), ([{"key": "reserved"}], "now")])
def test_a_flavors_taint_must_be_tolerated(tolerations, start):
    tainted = obj(KUEUE, "ResourceFlavor", "reserved", spec={"nodeTaints": [taint("reserved")]})
    assert (
        answer(queued(1, tolerations=tolerations), tainted, FLAVORS[2], cluster_queue({"reserved": 4})).start == start
    )


@pytest.mark.parametrize(("replicas", "named"), [(4, True), (5, False)])
def test_the_waiting_workloads_are_named_only_for_a_job_that_has_quota(replicas, named):
    queue = cluster_queue({"reserved": 4})
    queue["status"]["pendingWorkloads"] = 3
    assert ("already wait" in answer(queued(replicas), *FLAVORS, queue).model_dump_json()) == named


@pytest.mark.parametrize(("key", "named"), [("count/jobs.batch", True), ("count/pods", False), ("requests.cpu", False)])
def test_only_a_count_of_other_objects_is_named_as_unchecked(key, named):
    assert ("of other objects" in answer(workload("Job", "w"), quota({key: 9})).model_dump_json()) == named


def limit_range(name, **limit):
    return obj("v1", "LimitRange", name, "default", spec={"limits": [{"type": "Container", **limit}]})


def test_a_pod_that_requests_none_of_a_resource_is_below_its_minimum():
    found = answer(workload("Job", "w"), limit_range("least", type="Pod", min={"memory": "1Gi"}))
    assert (found.start, "requests no memory, below the minimum, 1Gi" in found.jobs[0].causes[0]) == ("never", True)


@pytest.mark.parametrize(("second", "named"), [("1Gi", False), ("2Gi", True)])
def test_two_limit_ranges_are_unchecked_only_if_their_defaults_differ(second, named):
    ranges = [limit_range("a", default={"memory": "1Gi"}), limit_range("b", default={"memory": second})]
    assert ("which LimitRange" in answer(workload("Job", "w"), *ranges).model_dump_json()) == named


def test_a_pod_at_the_minimum_is_admitted():
    assert answer(workload("Job", "w", cpu="1"), limit_range("least", type="Pod", min={"cpu": "1"})).start == "now"


@pytest.mark.parametrize("broken", [quota({"requests.cpu": "much"}), limit_range("least", min={"cpu": "much"})])
def test_a_limit_that_can_not_be_read_is_named_as_unchecked(broken):
    assert "that could not be read" in str(answer(workload("Job", "w"), broken).workloads[0].unchecked)


@pytest.mark.parametrize(("cpu", "cause"), [("2", "has a limit of 3 cpu"), ("2001m", "requests 2.001 cpu")])
def test_the_request_is_blamed_only_if_it_is_above_the_maximum(cpu, cause):
    job = workload("Job", "w", cpu=cpu)
    job["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {"cpu": "3"}
    assert f"{cause}, above the maximum" in answer(job, limit_range("most", max={"cpu": "2"})).jobs[0].causes[0]


def test_part_of_a_gpu_is_refused():
    job = workload("Job", "w")
    job["spec"]["template"]["spec"]["containers"][0]["resources"]["limits"] = {"nvidia.com/gpu": "500m"}
    assert "which is no whole number" in answer(job).jobs[0].causes[0]


@pytest.mark.parametrize(("level", "named"), [("restricted", True), ("privileged", False)])
def test_pod_security_is_listed_as_not_checked(level, named):
    namespace = obj("v1", "Namespace", "default", labels={"pod-security.kubernetes.io/enforce": level})
    assert ("Pod Security" in str(answer(workload("Job", "w"), namespace).workloads[0].unchecked)) == named
