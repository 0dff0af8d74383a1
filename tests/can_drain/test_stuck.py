"""Where a drain sticks, and why."""

import pytest

import scalegate
from tests.authoring.documents import add, overlay
from tests.builders import CA, HOST, NOW, ago, apart, budget, node, obj, pod, spread, workload
from tests.can_drain.scenes import (
    TOLERATES_ALL,
    decision,
    drain,
    noted,
    one_at_a_time,
    replicas,
    stuck,
    unready,
    with_metadata,
)

NODES = [node("a"), node("b"), node("c")]
SCRATCH = [{"name": "scratch", "emptyDir": {"medium": "Memory"}}]


def test_a_budget_that_allows_nothing_is_stuck_though_the_pod_has_room():
    objects = [*NODES, *replicas("db", "a", kind="StatefulSet"), budget("db", {"app": "db"}, minAvailable=1)]
    report = drain("a", objects, surge=1)
    assert stuck(report) == {"db-0": "BudgetNeverAllows"}
    assert (decision(report, "a").verdict, report.finishes, report.drain.least_surge) == ("stuck", False, None)
    assert decision(report, "db-0").details["workload"] == "StatefulSet/default/db"
    assert "allows one disruption" in decision(report, "db-0").fix


def test_what_blocks_the_autoscaler_does_not_block_a_drain():
    pods = [
        pod("pinned", "a", annotations={CA + "safe-to-evict": "false"}),
        pod("system", "a", "kube-system"),
        pod("bare", "a", owner=None, volumes=SCRATCH),
    ]
    assert drain("a", [*NODES, *pods]).finishes


def test_a_budget_recovers_as_replacements_start():
    report = drain("a,b", [*NODES, *replicas("web", "a", "a", "b"), one_at_a_time("web")], parallel=2)
    assert report.finishes
    assert {decision(report, f"web-{n}").details["to"] for n in range(3)} == {"c"}


def test_a_replacement_with_no_node_stops_the_next_eviction():
    report = drain("a,b", [*NODES, *replicas("web", "a", "b", "c", affinity=apart("web")), one_at_a_time("web")])
    assert [decision(report, name).verdict for name in "ab"] == ["drains", "stuck"]
    assert stuck(report) == {"web-1": "ReplacementUnschedulable"}
    assert "web-0" in decision(report, "web-1").message
    assert "2 nodes are cordoned" in decision(report, "web-1").message


def test_two_budgets_refuse_a_pod_that_each_would_let_go():
    budgets = [one_at_a_time("web"), budget("all", {}, minAvailable=0)]
    assert stuck(drain("a", [*NODES, *replicas("web", "a", "b"), *budgets])) == {"web-0": "SeveralBudgets"}


@pytest.mark.parametrize(
    "leaving",
    [
        pod("p", "a", labels={"app": "x"}, status={"phase": "Pending", "conditions": []}),
        pod("p", "a", labels={"app": "x"}, status={"phase": "Succeeded", "conditions": []}),
        with_metadata(pod("p", "a", labels={"app": "x"}), deletionTimestamp=ago(seconds=5)),
        pod("p", "a", owner="DaemonSet/agent", labels={"app": "x"}),
        pod("p", "a", owner=None, labels={"app": "x"}, annotations={"kubernetes.io/config.mirror": "1"}),
    ],
    ids=["pending", "finished", "terminating", "daemon", "static"],
)
def test_no_budget_is_asked_about_some_pods(leaving):
    assert drain("a", [*NODES, leaving, budget("x", {"app": "x"}, allowed=0, maxUnavailable=0)]).finishes


@pytest.mark.parametrize(("policy", "finishes"), [("IfHealthyBudget", False), ("AlwaysAllow", True)])
def test_crashing_pods_go_by_the_unhealthy_pod_policy(policy, finishes):
    pods = map(unready, replicas("web", "a", "b"))
    report = drain("a", [*NODES, *pods, one_at_a_time("web", unhealthyPodEvictionPolicy=policy)])
    assert stuck(report) == ({} if finishes else {"web-0": "BudgetSpentByUnreadyPods"})


def test_an_unready_pod_elsewhere_keeps_the_budget_spent():
    first, second, third = replicas("web", "a", "b", "c")
    report = drain("a", [*NODES, first, second, unready(third), one_at_a_time("web")])
    assert "web-2" in decision(report, "web-0").message


def test_the_report_says_when_it_assumes_that_a_replacement_recovers():
    first, *others = replicas("web", "a", "a", "b")
    report = drain("a", [*NODES, unready(first), *others, one_at_a_time("web")])
    assert report.finishes
    assert noted(report, "assumed-to-recover") == ["web-0"]


def test_bare_pods_spend_their_budget_for_good():
    pods = [pod(f"p{n}", on, owner=None, labels={"app": "p"}) for n, on in enumerate("abc")]
    assert stuck(drain("a,b", [*NODES, *pods, budget("p", {"app": "p"}, minAvailable=2)])) == {"p1": "PodNotReplaced"}


@pytest.mark.parametrize(
    ("policy", "expected"), [("OrderedReady", {"db-2": "BudgetSpentByUnreadyPods"}), ("Parallel", {})]
)
def test_an_ordered_stateful_set_replaces_no_pod_after_an_unready_one(policy, expected):
    owner = workload("StatefulSet", "db", 3)
    owner["spec"]["podManagementPolicy"] = policy
    first, *others = replicas("db", "c", "a", "b", kind="StatefulSet")
    report = drain("a,b", [*NODES, owner, unready(first), *others, budget("db", {"app": "db"}, maxUnavailable=2)])
    assert stuck(report) == expected
    assert noted(report, "not-created-again") == (["db-1"] if expected else [])


@pytest.mark.parametrize(("policy", "finishes"), [("Ignore", False), ("Honor", True)])
def test_a_cordoned_node_is_an_empty_domain_unless_taints_are_honored(policy, finishes):
    pods = replicas("web", "a", "b", "c", topologySpreadConstraints=spread("web", HOST, nodeTaintsPolicy=policy))
    assert drain("a,b", [*NODES, *pods, one_at_a_time("web")]).finishes == finishes


@pytest.mark.parametrize(("policy", "finishes"), [("PreemptLowerPriority", True), ("Never", False)])
def test_a_replacement_preempts_pods_of_lower_priority(policy, finishes):
    pods = [
        *replicas("web", "a", "a", cpu="1", preemptionPolicy=policy),
        *replicas("spare", "b", "b", cpu="2", priority=-1),
    ]
    report = drain("a", [*NODES[:2], *pods, one_at_a_time("web")])
    assert report.finishes == finishes
    assert noted(report, "preempts-other-pods") == (["web-0"] if finishes else [])


def test_a_pending_pod_with_room_counts_toward_its_budget_and_takes_the_room():
    web = [*replicas("web", "a", "b"), pod("web-2", owner="ReplicaSet/web", labels={"app": "web"})]
    assert drain("a", [*NODES, *web, one_at_a_time("web")]).finishes
    big = [*replicas("big", "a", "a", cpu="2"), one_at_a_time("big")]
    assert drain("a", [*NODES[:2], *big]).finishes
    assert not drain("a", [*NODES[:2], *big, pod("waiting", cpu="3")]).finishes


@pytest.mark.parametrize(
    ("param", "refused", "reason"),
    [
        ("drain-force", pod("p", "a", owner=None), "NeedsForce"),
        ("drain-delete-emptydir-data", pod("p", "a", volumes=SCRATCH), "NeedsDeleteEmptyDirData"),
        ("drain-ignore-daemonsets", pod("p", "a", owner="DaemonSet/agent"), "NeedsIgnoreDaemonSets"),
    ],
)
def test_without_its_flag_kubectl_evicts_nothing_from_the_node(param, refused, reason):
    objects = [*NODES, refused, *replicas("web", "a")]
    report = drain("a", objects, params={param: False})
    assert stuck(report) == {"p": reason}
    assert "to" not in decision(report, "web-0").details
    assert drain("a", objects).finishes


def test_pods_never_leave_an_unreachable_node():
    objects = [node("a", ready="Unknown"), node("b"), pod("p", "a"), pod("quick", "a", terminationGracePeriodSeconds=0)]
    assert stuck(drain("a", objects)) == {"p": "NodeUnreachable"}


def test_a_finalizer_is_stuck_once_it_is_overdue_and_a_warning_before():
    held = with_metadata(pod("p", "a"), finalizers=["example.com/keep"])
    assert noted(drain("a", [*NODES, held]), "waits-for-finalizer") == ["p"]
    overdue = with_metadata(held, deletionTimestamp=ago(minutes=1))
    assert stuck(drain("a", [*NODES, overdue])) == {"p": "StuckTerminating"}


def test_a_pod_that_comes_back_is_stuck_only_where_the_node_must_be_empty():
    objects = [*NODES, *replicas("disk", "a", tolerations=TOLERATES_ALL)]
    assert drain("a", objects).finishes
    assert stuck(drain("a", objects, params={"drain-until-empty": True})) == {"disk-0": "ReturnsToNode"}


def test_what_is_not_known_is_not_said_to_drain():
    assert decision(drain("a", NODES), "a").verdict == "undecided"
    objects = [*NODES, pod("p", "a"), budget("broken", {"app": "x"}, maxUnavailable="some")]
    report = scalegate.can_drain("a", objects, now=NOW)
    assert [decision(report, name).verdict for name in ("a", "p")] == ["undecided", "undecided"]
    assert not report.finishes


@pytest.mark.parametrize(
    "when", [{"pod.labels.app": "web"}, {"replacement.whyNot": {"exists": True}}, {"cel": "object.kind == 'Pod'"}]
)
def test_a_teams_rule_decides(when):
    team = overlay(add(when, "stuck", before="otherwise"), policy="drain")
    report = drain("a", [node("a"), *replicas("web", "a")], policies=[team])
    assert (stuck(report), decision(report, "a").verdict) == ({"web-0": "Mine"}, "stuck")


def test_where_every_node_is_cordoned_that_is_the_only_cause():
    message = decision(drain("a", [node("a"), *replicas("web", "a", "a"), one_at_a_time("web")]), "web-1").message
    assert ("1 node is cordoned" in message, "no ready node" in message) == (True, False)


REFUSED = {"status": {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}}
NO_VOLUME_YET = {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]}


@pytest.mark.parametrize(
    ("state", "minutes", "least", "verdict", "warned"),
    [
        (REFUSED, 1, 1, "drains", ["web-0"]),
        (REFUSED, 11, 1, "undecided", []),
        (NO_VOLUME_YET, 11, 1, "undecided", []),
        ({}, 11, 1, "drains", ["web-0"]),
        (REFUSED, 11, 0, "drains", []),
    ],
)
def test_a_pending_pod_that_has_room_is_trusted_to_start_only_at_first(state, minutes, least, verdict, warned):
    waiting = pod("web-1", owner="ReplicaSet/web", labels={"app": "web"}, created=ago(minutes=minutes), **state)
    claim = obj("v1", "PersistentVolumeClaim", "data", "default", spec={"storageClassName": "late"})
    objects = [*replicas("web", "a"), waiting, claim, budget("web", {"app": "web"}, minAvailable=least)]
    report = drain("a", [node("a"), node("0"), *objects])
    assert (decision(report, "a").verdict, noted(report, "assumed-to-start")) == (verdict, warned)


def test_the_finished_pod_of_a_job_that_stops_a_budget_is_named():
    done = pod("migrate", "b", owner="Job/migrate", labels={"app": "web"}, status={"phase": "Succeeded"})
    report = drain("a", [*NODES, *replicas("web", "a", "b"), done, one_at_a_time("web", allowed=0)])
    assert "Job migrate has no scale" in decision(report, "web-0").message
