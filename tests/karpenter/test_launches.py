import pytest

import scalegate
from tests.authoring.documents import overlay
from tests.builders import decisions, node, node_group, obj, outcomes, pod, workload
from tests.karpenter import objects as o

LANE = {"key": "lane", "effect": "NoSchedule"}
FULL = [o.node("full", "c.2"), o.pod("filler", "full", "1900m")]


def launches(*objects, catalog=True, **options):
    return decisions("scale-up", [*FULL, *objects, *([o.CATALOG] if catalog else [])], **options)


def types(*objects, **options):
    return {name: each.details.get("instanceTypes", []) for name, each in launches(*objects, **options).items()}


def replicas(count, **spec):
    return [o.pod(f"web-{number}", app="web", **spec) for number in range(count)]


def test_pods_share_the_cheapest_type_that_holds_them_all():
    decision = launches(o.node_pool(), *replicas(5, cpu="1"))["work"]
    assert (decision.verdict, decision.details["instanceTypes"], decision.details["hourlyCost"]) == (
        "grow",
        ["c.8"],
        0.32,
    )


def test_preferences_count_as_requirements():
    pods = replicas(3, affinity={"podAntiAffinity": o.preferred(podAffinityTerm=o.pod_term("web"))})
    assert types(o.node_pool(), *pods) == {"work": ["c.2"] * 3}
    assert types(o.node_pool(), *pods, params={"preference-policy": "Ignore"}) == {"work": ["c.2"]}


def test_spread_opens_the_zones_in_which_no_node_is():
    assert types(o.node_pool(), *replicas(6, topologySpreadConstraints=[o.spread("web")])) == {"work": ["c.2"] * 3}


def test_a_heavier_pool_at_zero_grows_up_to_its_limit():
    pods = replicas(3, affinity={"podAntiAffinity": o.required([o.pod_term("web")])})
    first = o.node_pool("first", weight=9, limits={"cpu": "2"})
    assert types(o.node_pool(), first, *pods) == {"first": ["c.2"], "work": ["c.2", "c.2"]}


def test_later_rounds_use_the_limit_that_the_first_seemed_to_use_up():
    pods = replicas(5, affinity={"podAntiAffinity": o.required([o.pod_term("web")])})
    assert types(o.node_pool(limits={"cpu": "10"}), *pods) == {"work": ["c.2"] * 4}


@pytest.mark.parametrize(
    ("pool", "spec", "reason", "words"),
    [
        ({}, {"nodeSelector": {"role": "agent"}}, "LabelNotDeclared", "doesn't declare the label role"),
        ({}, {"nodeSelector": {o.ARCH: "arm64"}}, "NoInstanceType", f"allows amd64 for {o.ARCH}"),
        ({}, {"nodeSelector": {o.ZONE: "z"}}, "NoInstanceType", f"offered with z for {o.ZONE}"),
        ({}, {"cpu": "64"}, "NoInstanceType", "needs 64 cpu, and the most that its types have is 31.9 cpu"),
        ({"template": {"taints": [LANE]}}, {}, "UntoleratedTaint", "its taint lane"),
        ({"limits": {"cpu": "3"}}, {}, "LimitReached", "limit of 3 cpu leaves 1 cpu"),
        ({"limits": {"nodes": "1"}}, {}, "LimitReached", "limit of 1 nodes"),
        ({"requirements": [o.requirement(o.FAMILY, "c", "m", minValues=3)]}, {}, "NoInstanceType", "3 values"),
        ({"replicas": 1}, {}, "StaticNodePool", "spec.replicas"),
        ({}, {"nodeSelector": {o.HOST: "gone"}}, "PodNotPlaced", "ignores the pod"),
    ],
)
def test_what_stands_in_the_way_is_named(pool, spec, reason, words):
    decision = launches(o.node_pool(**pool), o.pod("web", **spec))["work"]
    assert (decision.verdict, decision.reason, decision.details["add"]) == ("stay", reason, 0)
    assert words in decision.message


def test_without_a_catalog_the_types_of_the_cluster_are_used_and_a_larger_one_is_undecided():
    assert types(o.node_pool(), *replicas(2, cpu="1"), catalog=False) == {"work": ["c.2", "c.2"]}
    decision = launches(o.node_pool(), o.pod("big", cpu="12"), catalog=False)["work"]
    assert (decision.verdict, "scalegate catalog" in decision.fix) == ("undecided", True)


def test_a_launched_node_claim_needs_no_second_launch():
    claim = o.node_claim(o.node("coming", initialized=False))
    del claim["status"]["nodeName"]
    assert types(o.node_pool(), claim, o.pod("web")) == {"work": []}


def test_a_startup_taint_of_the_pool_only_delays_a_pod():
    node = o.node("new", taints=[LANE], initialized=False)
    node["metadata"]["creationTimestamp"] = o.ago(seconds=30)
    objects = [o.node_pool(template={"startupTaints": [LANE]}), node, o.pod("web")]
    assert outcomes("pending", objects)["web"][0] == "upcoming"


def test_a_rule_that_stops_a_pool_sends_its_pods_to_the_next():
    rule = {"id": "too-dear", "when": {"nodePool.name": "work", "launch.hourlyCost": {"gt": 0.1}}, "verdict": "stay"}
    team = overlay({"add": rule, "before": "static"}, policy="karpenter/scale-up")
    found = launches(o.node_pool(), o.node_pool("other"), o.pod("web", cpu="3"), policies=[team])
    assert (found["work"].rule, found["other"].details["add"]) == ("too-dear", 1)


def test_fit_and_explain_name_the_pool_that_launches():
    objects, manifest = [*FULL, o.node_pool(), o.CATALOG], {**o.daemon_set("web", "3"), "kind": "Deployment"}
    (group,) = scalegate.fit([manifest], objects, now=o.NOW).workloads[0].groups
    assert (group.group, group.helps, group.new_nodes) == ("work", True, 1)
    (group,) = scalegate.explain("pod/web", [*objects, o.pod("web", nodeSelector={"role": "x"})], now=o.NOW).groups
    assert (group.helps, "label role" in group.why_not[0]) == (False, True)


def test_without_a_catalog_no_type_is_named_whose_family_no_node_shows():
    family = o.node_pool(template={"requirements": [o.requirement("karpenter.k8s.aws/instance-family", "c5")]})
    assert types(o.node_pool(), *replicas(1, cpu="1"), catalog=False) == {"work": ["c.2"]}
    found = launches(family, *replicas(1, cpu="1"), catalog=False)["work"]
    assert (found.verdict, found.reason) == ("undecided", "CatalogNeeded")


@pytest.mark.parametrize(("evidence", "verdict"), [([], "undecided"), ([node_group("agents", maxSize=5)], "grow")])
def test_another_group_is_said_to_grow_only_if_cluster_autoscaler_is_seen(evidence, verdict):
    agents = [node("m", group="agents", labels={"role": "agent"}), pod("first", "m", cpu="3")]
    waiting = pod("second", cpu="3", nodeSelector={"role": "agent"})
    assert launches(o.node_pool(), *agents, waiting, *evidence)["agents"].verdict == verdict


@pytest.mark.parametrize(("cpu", "warned"), [("1", False), ("6", True)])
def test_new_nodes_of_several_sizes_may_be_followed_by_more(cpu, warned):
    apart = {"podAntiAffinity": o.required([o.pod_term("web")])}
    pods = [o.pod(name, app="web", cpu=each, affinity=apart) for name, each in (("a", "1"), ("b", cpu))]
    unchecked = launches(o.node_pool(), *pods)["work"].details.get("unchecked", ())
    assert any("may launch while these start" in each for each in unchecked) == warned


def test_a_limit_on_nodes_counts_each_node_once():
    pods = replicas(3, affinity={"podAntiAffinity": o.required([o.pod_term("web")])}, cpu="1")
    assert types(o.node_pool(limits={"nodes": "3"}), *pods) == {"work": ["c.2"] * 2}
    refused = launches(o.node_pool(limits={"nodes": "1", "cpu": "99"}), *pods)["work"]
    assert "limit of 1 node" in refused.message


@pytest.mark.parametrize(("key", "value"), [(o.ZONE, "b"), (o.FAMILY, "c")])
def test_a_pool_need_not_declare_a_label_that_the_cloud_gives(key, value):
    assert types(o.node_pool(), o.pod("web", nodeSelector={key: value})) == {"work": ["c.2"]}


def test_the_lower_of_two_upper_bounds_counts():
    pool = o.node_pool(requirements=[o.requirement(o.CORES, "17", operator="Lt")])
    small = o.required({"nodeSelectorTerms": [{"matchExpressions": [o.requirement(o.CORES, "3", operator="Lt")]}]})
    assert types(pool, o.pod("web", cpu="3", affinity={"nodeAffinity": small})) == {"work": []}


def test_a_claim_whose_node_has_registered_is_no_second_node():
    claim = o.node_claim(FULL[0])
    assert types(o.node_pool(), claim, o.pod("web", cpu="1")) == {"work": ["c.2"]}


def test_a_new_node_is_in_the_first_zone_that_the_pods_volume_allows():
    zones = [{"matchLabelExpressions": [{"key": o.ZONE, "values": [zone]}]} for zone in ("b", "nowhere")]
    disks = obj("storage.k8s.io/v1", "StorageClass", "disks", provisioner="csi", allowedTopologies=zones)
    claim = obj("v1", "PersistentVolumeClaim", "data", "default", spec={"storageClassName": "disks"})
    user = o.pod("db", volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}])
    found = launches(o.node_pool(), {**disks, "volumeBindingMode": "WaitForFirstConsumer"}, claim, user)["work"].details
    assert (found["instanceTypes"], found["hourlyCost"]) == (["c.2"], 0.0808), "only in zone b has it this price"


@pytest.mark.parametrize(
    ("registered", "on_node", "on_claim", "launched"),
    [(False, [LANE], [], 0), (False, [], [LANE], 1), (True, [LANE], [], 1), (True, [], [LANE], 0)],
)
def test_a_node_has_its_claims_taints_until_it_has_registered(registered, on_node, on_claim, launched):
    new = o.node("new", taints=on_node, initialized=False)
    if not registered:
        del new["metadata"]["labels"]["karpenter.sh/registered"]
    claims = [o.node_claim(FULL[0]), o.node_claim(new, taints=on_claim)]
    assert len(types(o.node_pool(), new, *claims, o.pod("p"))["work"]) == launched


def test_the_fix_that_is_nearest_to_helping_comes_first():
    pools = [
        o.node_pool("a", template={"taints": [LANE]}),
        o.node_pool("b", [o.requirement(o.TYPE, "c.2")]),
        o.node_pool("work", limits={"cpu": "2"}),
    ]
    (found,) = scalegate.evaluate([*FULL, *pools, o.CATALOG, o.pod("web", cpu="3")], now=o.NOW).unhelped
    assert [fix.split()[0] for fix in found.fixes] == ["Raise", "Widen", "If"]


def test_undecided_pods_are_listed_by_workload():
    waiting = [*replicas(2, cpu="30"), o.pod("db", cpu="40", app="db")]
    found = scalegate.evaluate([*FULL, o.node_pool(), *waiting], now=o.NOW).unhelped
    assert [(each.workload, len(each.pods), each.undecided) for each in found] == [
        ("ReplicaSet/default/db", 1, True),
        ("ReplicaSet/default/web", 2, True),
    ]


def near(app, key):
    return {"podAffinity": o.required([o.pod_term(app, key)])}


def test_the_first_of_the_pods_that_attract_each_other_may_go_to_any_zone():
    assert launches(o.node_pool(), *replicas(2, affinity=near("web", o.ZONE)))["work"].details["add"] == 1


def test_pods_that_must_share_a_host_get_one_new_node_at_most():
    found = launches(o.node_pool(), *replicas(2, cpu="20", affinity=near("web", o.HOST)))["work"].details
    assert (found["add"], len(found["pods"])) == (1, 1)


def test_a_pod_that_may_land_in_any_zone_is_avoided_in_all_of_them():
    apart = {"podAntiAffinity": o.required([o.pod_term("db", o.ZONE)])}
    found = launches(o.node_pool(), o.pod("db", cpu="20", app="db"), o.pod("web", cpu="1", app="web", affinity=apart))
    assert found["work"].details["add"] == 2, "the node of db has room for both"


@pytest.mark.parametrize(("operator", "cores", "kind"), [("Gt", "3", "c.4"), ("Gt", "4", "c.8"), ("Lt", "3", "c.2")])
def test_a_bound_on_a_label_leaves_out_the_bound_alone(operator, cores, kind):
    needs = [o.requirement(o.CAPACITY, "on-demand"), o.requirement(o.FAMILY, "c")]
    pool = o.node_pool(requirements=[*needs, o.requirement(o.CORES, cores, operator=operator)])
    assert types(pool, o.pod("web", cpu="1")) == {"work": [kind]}


@pytest.mark.parametrize(("operator", "count"), [("Exists", 1), ("DoesNotExist", 0)])
def test_a_pod_may_ask_that_a_label_exists(operator, count):
    terms = [{"matchExpressions": [o.requirement("team", operator=operator)]}]
    waiting = o.pod("web", affinity={"nodeAffinity": o.required({"nodeSelectorTerms": terms})})
    assert launches(o.node_pool(labels={"team": "ml"}), waiting)["work"].details["add"] == count


@pytest.mark.parametrize(("key", "count"), [("node.kubernetes.io/not-ready", 0), ("lane", 1)])
def test_a_starting_node_is_expected_to_lose_only_the_taints_of_kubernetes(key, count):
    starting = o.node("new", taints=[{"key": key, "effect": "NoSchedule"}], initialized=False)
    assert (
        launches(o.node_pool(), starting, o.node_claim(starting), o.pod("web", cpu="1"))["work"].details["add"] == count
    )


@pytest.mark.parametrize("bounds", [(), ("1", "2")])
def test_no_type_meets_a_bound_that_is_not_one_number(bounds):
    terms = [{"matchExpressions": [o.requirement(o.CORES, *bounds, operator="Gt")]}]
    waiting = o.pod("web", affinity={"nodeAffinity": o.required({"nodeSelectorTerms": terms})})
    assert types(o.node_pool(), waiting) == {"work": []}


def test_a_new_node_gets_no_label_value_that_its_pool_rules_out():
    pool = o.node_pool(requirements=[o.requirement("team", "ml", operator="NotIn")])
    found = launches(pool, o.pod("web"), o.pod("train", nodeSelector={"team": "ml"}))["work"]
    assert found.details["pods"] == ["Pod/default/web"]


def test_a_node_that_has_left_its_pool_is_like_any_other():
    adopted = o.node("adopted", pool=None, labels={"karpenter.sh/registered": "true"})
    assert types(o.node_pool(), adopted, o.pod("web")) == {"work": []}


def test_without_node_claims_a_node_that_has_not_registered_keeps_its_own_taints():
    new = o.node("new", taints=[LANE], initialized=False, labels={"karpenter.sh/registered": "false"})
    assert types(o.node_pool(), new, o.pod("web")) == {"work": ["c.2"]}


def test_a_claim_that_has_no_instance_takes_nothing_of_the_limit():
    unlaunched = {**o.node_claim(o.node("failed", initialized=False)), "status": {}}
    objects = [o.node_pool(limits={"nodes": "2"}), o.node_claim(FULL[0]), unlaunched, o.pod("web")]
    assert types(*objects) == {"work": ["c.2"]}


def test_spread_counts_a_zone_in_which_only_another_node_is():
    elsewhere = o.node("other", "c.2", pool=None, zone="z"), o.pod("load", "other", "1900m")
    pods = replicas(6, topologySpreadConstraints=[o.spread("web")])
    assert len(launches(o.node_pool(), *elsewhere, *pods)["work"].details["pods"]) == 3, "one more than z in each zone"


def test_without_a_catalog_a_label_of_the_cloud_that_no_node_has_leaves_the_type_open():
    waiting = o.pod("web", nodeSelector={"karpenter.k8s.aws/instance-category": "c"})
    assert launches(o.node_pool(), waiting, catalog=False)["work"].reason == "CatalogNeeded"


GPU_NAME = "karpenter.k8s.aws/instance-gpu-name"
WITH_GPU_NAME = [o.TYPES["c.2"], {**o.TYPES["g.2"], "labels": {**o.TYPES["g.2"]["labels"], GPU_NAME: "t4"}}]


def test_a_type_that_lacks_a_label_is_not_launched_for_a_pod_that_selects_it():
    catalog, waiting = {**o.CATALOG, "instanceTypes": WITH_GPU_NAME}, o.pod("web", nodeSelector={GPU_NAME: "t4"})
    assert types(o.node_pool(), catalog, waiting, catalog=False) == {"work": ["g.2"]}


@pytest.mark.parametrize(("key", "value", "named"), [(GPU_NAME, "t4", True), (o.FAMILY, "g", False)])
def test_of_a_partial_catalog_only_a_label_that_some_types_lack_is_unchecked(key, value, named):
    catalog = {**o.CATALOG, "instanceTypes": WITH_GPU_NAME, "partial": True}
    found = launches(o.node_pool(), catalog, o.pod("web", nodeSelector={key: value}), catalog=False)["work"]
    assert (key in str(found.details.get("unchecked"))) == named


def test_a_node_that_has_joined_without_its_labels_causes_no_second_launch():
    new = o.node("new", initialized=False, taints=[{"key": "karpenter.sh/unregistered", "effect": "NoExecute"}])
    claim = o.node_claim(new)
    del claim["status"]["nodeName"]
    claim["metadata"]["labels"], new["metadata"]["labels"] = dict(claim["metadata"]["labels"]), {}
    assert types(o.node_pool(), o.node_claim(FULL[0]), new, claim, o.pod("web")) == {"work": []}


def test_no_toleration_is_advised_where_a_daemon_set_has_the_pods_host_port():
    agent, waiting = workload("DaemonSet", "agent", tolerations=[{"operator": "Exists"}]), o.pod("web")
    for spec in agent["spec"]["template"]["spec"], waiting["spec"]:
        spec["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    found = launches(o.node_pool(template={"taints": [LANE]}), agent, waiting)["work"]
    assert ("taint" in found.message, found.fix) == (True, "")


def test_a_pod_that_a_launched_claim_will_take_is_given_no_fix(cli, write):
    claim = o.node_claim(o.node("new", initialized=False))
    del claim["status"]["nodeName"]
    dump = write("dump.yaml", [o.node_pool(), o.CATALOG, *FULL, o.node_claim(FULL[0]), claim, o.pod("web", cpu="3")])
    out = cli("explain", "pod/web", dump, "--now", o.NOW).out
    assert ("counts on room for it" in out, "or add a" in out) == (True, False)


@pytest.mark.parametrize(
    ("spec", "advised"), [({}, True), ({"cpu": "400"}, False), ({"nodeSelector": {"team": "ml"}}, False)]
)
def test_a_toleration_is_advised_only_if_the_pools_nodes_would_then_suit(spec, advised):
    found = launches(o.node_pool(template={"taints": [LANE]}), o.pod("web", **spec))["work"]
    assert ("taint" in found.message, "toleration" in found.fix) == (True, advised)
