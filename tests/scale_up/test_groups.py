import pytest

import scalegate
from tests import builders
from tests.authoring.documents import overlay
from tests.builders import (
    CA,
    HOST,
    NOW,
    ZONE,
    ago,
    apart,
    claim_template,
    decisions,
    evaluate,
    gpu_class,
    node,
    node_group,
    obj,
    outcomes,
    pod,
    slice_spec,
    spread,
    taint,
    uses_template,
)
from tests.scale_up.scenes import GPU, added, empty_group, replicas

SMALL, LARGE = empty_group("small"), empty_group("large", "16", "64Gi")
FULL = [node("a"), pod("load", "a", cpu="4")]
ZONES = [empty_group(f"in-{zone}", labels={ZONE: zone}) for zone in "abc"]


def status(*groups):
    listed = [
        {"name": name, "health": {"cloudProviderTarget": target, "maxSize": 9}, "scaleUp": {"status": state}}
        for name, target, state in groups
    ]
    return obj(
        "v1", "ConfigMap", "cluster-autoscaler-status", "kube-system", data={"status": str({"nodeGroups": listed})}
    )


def priorities(text):
    return obj("v1", "ConfigMap", "cluster-autoscaler-priority-expander", "kube-system", data={"priorities": text})


def test_a_group_grows_for_its_pods_and_the_others_say_why_not():
    arm = empty_group("arm", taints=[taint("arm")])
    found = decisions("scale-up", [SMALL, LARGE, arm, *replicas("web", 3, cpu="2")])
    assert {name: (each.verdict, each.reason, each.details["add"]) for name, each in found.items()} == {
        "small": ("grow", "TriggeredScaleUp", 2),
        "large": ("stay", "NotChosen", 0),
        "arm": ("stay", "PodDoesNotFit", 0),
    }
    assert found["small"].details["pods"] == [f"Pod/default/web-{n}" for n in range(3)]
    assert found["small"].details["resources"] == {"cpu": "8", "memory": "32Gi"}
    assert "least-waste prefers small" in found["large"].message


def test_groups_are_judged_only_when_a_pod_is_pending():
    assert decisions("scale-up", [node("a"), SMALL]) == {}
    assert set(outcomes("scale-up", [node("a"), SMALL, pod("p")]).values()) == {("stay", "NotNeeded")}


def test_pods_that_nothing_helps_are_listed_with_each_groups_cause():
    (left,) = evaluate([SMALL, empty_group("capped", "64", most=0), *replicas("huge", 2, cpu="20")]).unhelped
    assert (left.workload, len(left.pods), left.undecided) == ("ReplicaSet/default/huge", 2, False)
    assert "requests 20 cpu, and a new node has 4 free" in left.why_not["NodeGroup/small"]
    assert left.fixes[0] == "Raise the maximum size of capped."


@pytest.mark.parametrize(
    ("expander", "wanted"),
    [("least-waste", {"small": 2}), ("least-nodes", {"large": 1}), ("priority", {"large": 1})],
)
def test_expanders(expander, wanted):
    objects = [SMALL, LARGE, priorities("10: [small]\n20:\n- ^la"), *replicas("web", 3, cpu="2")]
    assert added(objects, params={"expander": expander}) == wanted


def test_a_random_choice_is_called_one():
    found = decisions("scale-up", [SMALL, empty_group("twin"), pod("p")])
    assert (found["small"].reason, found["small"].details["tiedWith"]) == ("ChosenAtRandom", ["NodeGroup/twin"])
    assert found["twin"].reason == "NotChosenAtRandom"


def test_groups_that_take_different_pods_are_no_tie():
    groups = [empty_group(name, labels={"for": name}) for name in "xy"]
    found = outcomes("scale-up", [*groups, *(pod(name, nodeSelector={"for": name}) for name in "xy")])
    assert set(found.values()) == {("grow", "TriggeredScaleUp")}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("10: [small]\nhigh: [x]", "line 2"),
        ("10: ['(']", "not a regular expression"),
        ("10: ['[[:alpha:]]+']", "named class"),
        ("", "missing"),
        ("1: x", "list"),
    ],
)
def test_unreadable_priorities_leave_undecided_only_what_depends_on_them(text, cause):
    gpu = empty_group("gpu", taints=[taint("gpu")], has={GPU: "1"})
    model = pod("model", requests={GPU: "1"}, tolerations=[{"operator": "Exists"}])
    report = evaluate([SMALL, LARGE, gpu, priorities(text), pod("p"), model], params={"expander": "priority"})
    verdicts = {each.subject: each.verdict for each in report.decisions if each.policy == "scale-up"}
    assert verdicts == {"NodeGroup/small": "undecided", "NodeGroup/large": "undecided", "NodeGroup/gpu": "grow"}
    (warning,) = (each for each in report.warnings if each.code == "priorities-unreadable")
    assert cause in warning.message
    assert warning.place.startswith("<object 3>")


@pytest.mark.parametrize("params", [{"cores-total": "many"}, {"gpu-total": "0:4"}, {"expander": "cheapest"}])
def test_an_unreadable_flag_gets_a_warning_and_no_prediction(params):
    report = evaluate([SMALL, LARGE, pod("p")], params=params)
    assert {each.verdict for each in report.decisions if each.policy == "scale-up"} == {"undecided"}
    assert any(each.code == "flag-unreadable" and next(iter(params)) in each.message for each in report.warnings)


@pytest.mark.parametrize(
    ("params", "wanted"),
    [({}, 5), ({"max-nodes-total": 3}, 2), ({"cores-total": "0:19"}, 3), ({"memory-total": "0:32"}, 1)],
)
def test_limits_count_the_nodes_that_exist(params, wanted):
    assert added([*FULL, *replicas("web", 5, cpu="3")], params=params) == {"general": wanted}


def test_balancing_fills_the_smallest_similar_group_first():
    params = {"balance-similar-node-groups": True}
    objects = [*ZONES, empty_group("other", labels={"team": "x"}, cpu="5"), *replicas("web", 6, cpu="4")]
    assert added(objects, params=params) == {"in-a": 2, "in-b": 2, "in-c": 2}
    assert added(objects) == {"in-a": 6}


def test_affinity_and_spread_bear_on_the_count():
    assert added([SMALL, *replicas("web", 3, affinity=apart("web", HOST))]) == {"small": 3}
    assert added([*ZONES, *replicas("web", 5, affinity=apart("web", ZONE))]) == {"in-a": 1, "in-b": 1, "in-c": 1}
    taken = [node(zone, group=None, labels={ZONE: zone}, cpu="0") for zone in "abc"]
    even = replicas("web", 6, cpu="3", topologySpreadConstraints=spread("web", ZONE))
    assert added([*ZONES, *taken, *even]) == {"in-a": 2, "in-b": 2, "in-c": 2}


def test_new_nodes_have_devices_of_their_own():
    dra = empty_group("dra", slices=[builders.slice_spec("pool", 4)])
    pods = replicas("train", 5, resourceClaims=builders.uses_template("two"))
    assert added([SMALL, dra, builders.gpu_class(), builders.claim_template("two", 2), *pods]) == {"dra": 3}


def test_a_running_node_is_copied_without_the_taints_of_its_state():
    marked = node("a", taints=[taint("example.com/repair")])
    assert added([marked, pod("p")], params={"status-taint": "example.com/repair"}) == {"general": 1}
    assert added([marked, pod("p")]) == {}
    assert added([*FULL, empty_group("general", "64"), *replicas("web", 2, cpu="3")]) == {"general": 2}


def test_nodes_on_their_way_come_first():
    pods, starting = replicas("web", 3, cpu="3"), node("b", ready="False", created=ago(minutes=1))
    assert added([*FULL, starting, *pods]) == {"general": 2}
    assert added([*FULL, status(("general", 3, "InProgress")), *pods]) == {"general": 1}
    idle = [*FULL, starting, status(("general", 2, "NoActivity")), *pods]
    assert added(idle) == {"general": 3}
    assert added(idle, params={"upcoming-nodes-need-a-scale-up": False}) == {"general": 2}


@pytest.mark.parametrize(
    ("waiting", "reason"),
    [
        (pod("p", priority=-11), "ExpendablePod"),
        (pod("p", created=ago(minutes=1), annotations={f"{CA}pod-scale-up-delay": "5m"}), "PodTooNew"),
        (
            pod("p", annotations={"autoscaling.x-k8s.io/consume-provisioning-request": "r"}),
            "ConsumesProvisioningRequest",
        ),
    ],
)
def test_some_pods_get_no_node(waiting, reason):
    assert outcomes("scale-up", [SMALL, waiting]) == {"small": ("stay", reason)}


def test_expendable_pods_give_up_their_room():
    assert added([node("a"), pod("filler", "a", cpu="4", priority=-11), pod("p", cpu="3")]) == {}


def test_a_group_grows_to_its_minimum_only_with_the_flag():
    objects = [node("a"), empty_group("spare", minSize=2), pod("p")]
    assert (added(objects), added(objects, params={"enforce-node-group-min-size": True})) == ({}, {"spare": 2})


def test_a_group_that_nothing_describes_is_undecided_and_is_named_by_its_rivals():
    found = decisions("scale-up", [SMALL, node_group("unknown"), pod("p")])
    assert (found["unknown"].verdict, found["unknown"].reason) == ("undecided", "NoTemplate")
    assert "NodeGroup/unknown" in found["small"].details["unchecked"][0]


def test_a_young_node_says_nothing_sure_of_its_group():
    objects = [node("g", group="gpu", created=ago(minutes=2)), pod("p", requests={GPU: "1"})]
    assert outcomes("scale-up", objects) == {"gpu": ("undecided", "MayBeStarting")}


def test_a_teams_rule_keeps_other_pods_off_gpu_nodes_in_every_verb():
    rule = {"id": "gpus-only", "when": {"newNode.gpus": {"gt": 0}, "demand.gpus": 0}, "verdict": "stay"}
    team = {"policies": [overlay({"add": rule, "before": "otherwise"}, policy="scale-up")]}
    objects = [empty_group("gpu", has={GPU: "1"}), LARGE, pod("p", cpu="3")]
    assert added(objects) == {"gpu": 1}
    assert "untainted-gpu-group" in {each.code for each in evaluate(objects).warnings}
    assert added(objects, **team) == {"large": 1}
    assert "untainted-gpu-group" not in {each.code for each in evaluate(objects, **team).warnings}
    answer = scalegate.explain("pod/p", objects, now=NOW, **team)
    assert {each.group: each.helps for each in answer.groups} == {"gpu": False, "large": True}


def test_a_rule_tells_replicas_apart_by_name():
    rule = {"id": "only-the-first", "when": {"pod.name": {"not": "web-0"}}, "verdict": "stay"}
    team = overlay({"add": rule, "before": "otherwise"}, policy="scale-up")
    assert added([SMALL, *replicas("web", 3, cpu="1")], policies=[team]) == {"small": 1}
    assert added([SMALL, *replicas("web", 3, cpu="1")[1:]], policies=[team]) == {}


def test_balancing_takes_no_group_past_its_maximum():
    groups = [empty_group("in-a", most=1, labels={ZONE: "a"}), empty_group("in-b", labels={ZONE: "b"})]
    found = added([*groups, *replicas("web", 6, cpu="4")], params={"balance-similar-node-groups": True})
    assert found == {"in-a": 1, "in-b": 5}


@pytest.mark.parametrize(("other_pool", "expected"), [("one", {"x": 2, "y": 2}), ("two", {"x": 4})])
def test_groups_of_one_azure_pool_are_similar_whatever_their_size(other_pool, expected):
    groups = [empty_group("x", labels={"agentpool": "one"}), empty_group("y", "5", labels={"agentpool": other_pool})]
    assert added([*groups, *replicas("web", 4, cpu="4")], params={"balance-similar-node-groups": True}) == expected


@pytest.mark.parametrize(("agent_cpu", "count", "cpu", "without"), [("500m", 4, "2", 2), ("1", 12, "1", 3)])
def test_daemon_sets_take_room_on_each_new_node(agent_cpu, count, cpu, without):
    agent, pods = builders.workload("DaemonSet", "agent", cpu=agent_cpu), replicas("web", count, cpu=cpu)
    assert (added([SMALL, *pods]), added([SMALL, agent, *pods])) == ({"small": without}, {"small": 4})


def test_a_pod_that_may_get_no_node_leaves_the_room_to_one_that_may():
    pods = [
        pod("consumer", cpu="3", annotations={CA + "pod-scale-up-delay": "9999h"}),
        pod("web", owner="ReplicaSet/web", cpu="2"),
    ]
    assert added([node("a", group=None), SMALL, *pods]) == {}


def test_a_new_node_is_like_one_that_is_not_being_removed():
    leaving = node("a", "1", created=ago(days=60), unschedulable=True)
    assert added([leaving, node("b"), pod("load", "b", cpu="4"), *replicas("web", 1, cpu="3")]) == {"general": 1}


def test_a_node_that_is_not_ready_and_not_starting_is_no_model_for_a_new_one():
    objects = [node("a", ready="False"), node("spare", "1", group=None), *replicas("web", 1, cpu="3")]
    assert outcomes("scale-up", objects)["general"] == ("undecided", "NoTemplate")


def test_daemon_sets_count_against_a_group_in_the_expander():
    groups = [empty_group("with", labels={"agent": "yes"}), empty_group("without", "3")]
    agent = builders.workload("DaemonSet", "agent", cpu="2", nodeSelector={"agent": "yes"})
    assert added([*groups, agent, *replicas("web", 6, cpu="1")], params={"expander": "least-nodes"}) == {"without": 2}


def test_a_note_warns_of_the_one_waiting_pod_that_it_is_about():
    note = {"id": "ours", "when": {"pod.labels.app": "late"}, "warn": "{pod.name} needs a node."}
    pods = [pod(f"{app}-{n}", cpu=f"{2100 + n}m", labels={"app": app}) for app in ("early", "late") for n in range(2)]
    report = evaluate([empty_group("g"), *pods], policies=overlay({"note": note}, policy="scale-up"))
    assert [each.message[:5] for each in report.warnings if each.code == "ours"] == ["late-"]


@pytest.mark.parametrize(
    ("params", "form"), [({"cores-total": "8"}, "MIN:MAX"), ({"gpu-total": "0:4"}, "TYPE:MIN:MAX")]
)
def test_an_unreadable_limit_is_told_its_form(params, form):
    assert any(f"takes {form}," in each.message for each in evaluate([SMALL, pod("p")], params=params).warnings)


@pytest.mark.parametrize(("labels", "expected"), [({"team": "ml"}, {"x": 2, "y": 2}), ({}, {"x": 4})])
def test_groups_are_similar_only_if_they_have_the_balancing_label(labels, expected):
    groups = [empty_group("x", labels=labels), empty_group("y", "5", labels=labels)]
    params = {"balance-similar-node-groups": True, "balancing-label": "team"}
    assert added([*groups, *replicas("web", 4, cpu="4")], params=params) == expected


def test_a_cordoned_node_is_the_model_where_the_group_has_no_other():
    assert added([node("a", unschedulable=True), pod("p")]) == {"general": 1}


NEAR_DB = {"podAffinity": apart("db")["podAntiAffinity"]}


@pytest.mark.parametrize("choice", [{"nodeSelector": {HOST: "a"}}, {"affinity": NEAR_DB}])
def test_among_many_pods_those_that_few_nodes_take_are_packed_first(choice):
    nodes = [node("a", group=None), node("b", group=None), pod("db", "a", labels={"app": "db"})]
    pods = [pod("choosy", cpu="2", **choice), pod("large", cpu="3"), *replicas("tiny", 100, cpu="1m")]
    report = evaluate([*nodes, SMALL, *pods])
    assert (added([*nodes, SMALL, *pods]), report.unhelped) == ({}, [])


@pytest.mark.parametrize(("team", "count"), [("web", 3), ("db", 1)])
def test_pods_avoid_each_other_only_if_the_term_selects_their_namespace(team, count):
    affinity = apart("web")
    (term,) = affinity["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
    term["namespaceSelector"] = {"matchLabels": {"team": team}}
    own = obj("v1", "Namespace", "default", labels={"team": "web"})
    assert added([SMALL, own, *replicas("web", 3, affinity=affinity)]) == {"small": count}


def test_pods_that_must_share_a_zone_need_a_node_only_if_the_first_goes_to_the_fuller_one():
    nodes = [node(zone, cpu, group=None, labels={ZONE: zone}) for zone, cpu in (("a", "3"), ("b", "4"))]
    together = replicas("web", 2, cpu="2", affinity={"podAffinity": apart("web", ZONE)["podAntiAffinity"]})
    assert decisions("scale-up", [*nodes, ZONES[0], *together])["in-a"].details["range"] == [0, 1]


def test_groups_of_one_size_pack_differently_if_their_devices_differ():
    groups = [empty_group(name, slices=[slice_spec("pool", gpus)]) for name, gpus in (("few", 1), ("many", 4))]
    pods = replicas("train", 4, resourceClaims=uses_template("one"))
    assert added([gpu_class(), claim_template("one"), *groups, *pods]) == {"many": 1}
