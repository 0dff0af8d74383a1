import pytest

import scalegate
from tests.builders import NOW, decisions, outcomes
from tests.karpenter import objects as o

SPOT = [o.requirement(o.CAPACITY, "spot"), o.requirement(o.ARCH, "amd64")]
APART = {"podAntiAffinity": o.preferred(podAffinityTerm=o.pod_term("web"))}
DISRUPTED = {"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}


def cluster(*objects, pool=None, catalog=True):
    """Each of Karpenter's nodes gets a NodeClaim, unless it is given one."""
    given = {each["status"]["nodeName"] for each in objects if each["kind"] == "NodeClaim"}
    nodes = (each for each in objects if each["kind"] == "Node" and o.POOL in each["metadata"]["labels"])
    claims = [o.node_claim(each) for each in nodes if each["metadata"]["name"] not in given]
    return [pool or o.node_pool(), *objects, *claims, *([o.CATALOG] if catalog else [])]


def judged(objects, name="a", **options):
    return decisions("scale-down", objects, **options)[name]


def plan(objects, **options):
    return scalegate.plan(objects, now=o.NOW, **options)


def fixes(objects):
    return [(" and ".join(c.text for c in fix.changes), [r.node for r in fix.removals]) for fix in plan(objects).fixes]


def test_a_large_node_with_a_small_pod_is_replaced_by_the_cheapest_type():
    decision = judged(cluster(o.node("a", "m.16"), o.pod("web", "a")))
    assert (decision.verdict, decision.details["action"], decision.details["instanceType"]) == (
        "remove",
        "replace",
        "c.2",
    )
    assert decision.details["hourlySaving"] == pytest.approx(16 * 0.047 - 2 * 0.04)


def test_daemon_sets_take_room_on_the_replacement():
    objects = cluster(o.node("a", "m.16"), o.pod("web", "a", "1500m"), o.daemon_set("agent", "600m"))
    assert judged(objects).details["instanceType"] == "c.4"


def test_a_heavier_pool_launches_the_replacement_even_at_a_higher_price():
    dear = o.node_pool("dear", [o.requirement(o.FAMILY, "r"), o.requirement(o.CAPACITY, "on-demand")], weight=5)
    assert judged(cluster(o.node("a", "m.16"), o.pod("web", "a"), dear)).details["instanceType"] == "r.2"


def test_without_a_catalog_deletions_are_exact_and_replacements_undecided():
    objects = cluster(o.node("a", "m.16"), o.node("b"), o.pod("big", "a", "5"), o.pod("web", "b"), catalog=False)
    assert outcomes("scale-down", objects) == {"a": ("undecided", "CatalogNeeded"), "b": ("remove", "Unneeded")}
    assert "scalegate catalog" in judged(objects).fix


def test_a_type_that_the_catalog_lacks_is_undecided_and_not_kept():
    old = o.node("a", "m.16", labels={o.TYPE: "retired.16"})
    assert judged(cluster(old, o.pod("web", "a"))).reason == "CatalogNeeded"


def test_a_preference_keeps_nodes_until_a_fix_drops_it():
    web = {**o.daemon_set("web", affinity=APART), "kind": "StatefulSet"}
    pods = (o.pod(f"web-{on}", on, app="web", owner="StatefulSet", affinity=APART) for on in "ab")
    objects = cluster(o.node("a", "c.2"), o.node("b", "c.2"), web, *pods)
    assert judged(objects).reason == "NoCheaperType"
    assert "preferred pod anti-affinity" in judged(objects).message
    assert judged(objects, params={"preference-policy": "Ignore"}).details["action"] == "delete"
    texts = [text for text, _ in fixes(objects)]
    assert "Remove the preferred pod anti-affinity from the pods of StatefulSet/default/web" in texts
    assert "Set PREFERENCE_POLICY=Ignore in Karpenter's Deployment" in texts


def test_spot_to_spot_needs_the_gate_and_fifteen_cheaper_types():
    def spot(kind):
        return cluster(o.node("a", kind, capacity="spot"), o.pod("web", "a"), pool=o.node_pool(requirements=SPOT))

    on = {"spot-to-spot-consolidation": True}
    assert judged(spot("r.32")).reason == "SpotToSpotDisabled"
    assert judged(spot("r.32"), params=on).details["instanceType"] == "c.2"
    assert judged(spot("m.4"), params=on).reason == "TooFewSpotTypes"
    assert fixes(spot("r.32")) == [
        ("Add SpotToSpotConsolidation=true to FEATURE_GATES in Karpenter's Deployment", ["a"])
    ]


def test_a_requirement_that_is_too_narrow_has_a_fix():
    pool = o.node_pool(requirements=[o.requirement(o.CAPACITY, "on-demand"), o.requirement(o.TYPE, "m.16")])
    objects = cluster(o.node("a", "m.16"), o.pod("web", "a"), pool=pool)
    assert fixes(objects) == [(f"Remove the requirement on {o.TYPE} from NodePool/work", ["a"])]


def test_a_budget_of_no_node_and_do_not_disrupt_have_fixes():
    closed = o.node_pool(disruption={"budgets": [{"nodes": "0"}]})
    assert fixes(cluster(o.node("a"), pool=closed)) == [
        ("Let NodePool/work disrupt 1 node, where a budget allows no disruption", ["a"])
    ]
    objects = cluster(o.node("a", "m.16"), o.pod("job", "a", owner=None, annotations={o.SHIELD: "true"}))
    assert fixes(objects) == [(f"Remove the annotation {o.SHIELD} from Pod/default/job", ["a"])]


@pytest.mark.parametrize(("kind", "hidden"), [("c.2", ["NoCheaperType"]), ("m.16", [])])
def test_a_node_counts_as_blocked_only_if_its_protected_pod_would_have_room(kind, hidden):
    before = cluster(o.node("a", kind), o.pod("job", "a"))
    after = cluster(o.node("a", kind), o.pod("job", "a", annotations={o.SHIELD: "true"}))
    blockers = scalegate.explain("node/a", after, now=NOW).blockers
    assert [each.reason for each in blockers] == ["DoNotDisruptAnnotation", *hidden]
    assert bool(scalegate.diff(before, after, now=NOW).nodes) != bool(hidden)


def test_a_freeze_that_ends_gets_no_fix():
    freeze = {"nodes": "0", "schedule": "0 9 * * *", "duration": "8h"}
    objects = cluster(o.node("a"), pool=o.node_pool(disruption={"budgets": [freeze]}))
    assert (judged(objects).reason, fixes(objects)) == ("NodePoolBudgetExhausted", [])


def test_a_plan_says_which_nodes_wait_for_a_launch():
    def waits(*more):
        found = plan(cluster(o.node("a", "c.2"), o.pod("web", "a"), *more))
        return [each.message for each in found.warnings if each.code == "consolidation-waits" and each.caveat]

    assert waits(o.pod("large", cpu="5")) == ["Karpenter may remove more once its new nodes are initialized: a."]
    assert waits() == []


def test_three_nodes_merge_into_one_that_none_of_them_could_reach_alone():
    nodes = [o.node(name, "r.2") for name in "abc"]
    objects = cluster(*nodes, *(o.pod(f"web-{name}", name, "1200m") for name in "abc"))
    result = plan(objects)
    assert (result.next.action, result.next.nodes, result.next.instance_type) == ("replace", ["a", "b", "c"], "c.4")
    assert result.frees.hourly_cost == pytest.approx(3 * 0.122 - 0.16)
    assert {move.to for each in result.removals for move in each.moves} == {"work+1"}


def test_the_budget_sets_the_size_of_a_command_and_not_the_end_state():
    result = plan(cluster(*map(o.node, "abcd"), pool=o.node_pool(disruption={"budgets": [{"nodes": "2"}]})))
    assert result.next.nodes == ["a", "b"]
    assert [each.wave for each in result.removals] == [1, 1, 2, 2]


def test_consolidate_after_delays_a_node_and_the_plan_still_settles():
    node = o.node("a")
    objects = cluster(
        node, o.node_claim(node, quiet_minutes=2), pool=o.node_pool(disruption={"consolidateAfter": "1h"})
    )
    assert "considers it in 58m" in judged(objects).message
    result = plan(objects)
    assert (result.next, [each.node for each in result.removals]) == (None, ["a"])


@pytest.mark.parametrize(("grace", "verdict"), [({}, "keep"), ({"terminationGracePeriod": "1h"}, "remove")])
def test_only_drift_with_a_grace_period_passes_a_blocking_pod(grace, verdict):
    node = o.node("a", "a.2")  # The pool allows no arm64.
    pods = o.pod("job", "a", annotations={o.SHIELD: "true"}), o.pod("web", "a")
    decision = judged(cluster(node, o.node_claim(node, **grace), *pods))
    assert decision.verdict == verdict
    if grace:
        assert (decision.details["disruption"], decision.details["instanceType"]) == ("Drifted", "c.2")


def test_a_static_pool_replaces_a_drifted_node_and_keeps_the_others():
    found = decisions("scale-down", cluster(o.node("a", "a.2"), o.node("b"), pool=o.node_pool(replicas=2)))
    assert (found["a"].details["action"], found["b"].reason) == ("replace", "ConsolidationDisabled")


def test_the_pods_of_a_leaving_node_take_the_room_first():
    leaving = o.node("c", taints=[DISRUPTED])
    stay = [o.node("a"), o.node("b"), o.pod("web", "a", "2"), o.pod("db", "b", "1")]
    assert judged(cluster(*stay)).details["action"] == "delete"
    assert judged(cluster(*stay, leaving, o.pod("moved", "c", "2500m"))).details["action"] == "replace"


def test_pods_do_not_count_on_a_node_that_is_not_initialized():
    objects = cluster(o.node("a"), o.node("b", initialized=False), o.pod("web", "a"))
    assert judged(objects).reason == "DestinationNotInitialized"


def test_a_pod_with_claims_fails_the_simulation_by_default():
    objects = cluster(*map(o.node, "ab"), o.pod("web", "a", resourceClaims=[{"name": "g", "resourceClaimName": "g"}]))
    assert judged(objects).reason == "NoPlaceToMovePods"
    assert judged(objects, params={"ignore-dra-requests": False}).verdict == "remove"


def test_the_outcome_for_a_pod_with_no_place_promises_no_saving():
    objects = cluster(*map(o.node, "ab"), o.pod("web", "a", nodeSelector={"role": "none"}))
    facts = scalegate.explain("node/a", objects, now=NOW).traces[0].facts
    assert facts["replacement.outcome"] == f"No node can take {facts['move.unplaced']}."


def test_since_1_14_a_node_within_consolidate_after_takes_no_pods():
    busy, pool = o.node("b"), o.node_pool(disruption={"consolidateAfter": "1h"})
    objects = cluster(o.node("a", "c.2"), busy, o.node_claim(busy, quiet_minutes=2), o.pod("web", "a"), pool=pool)
    assert judged(objects).verdict == "remove"
    assert judged(objects, params={"karpenter-version": "1.14"}).reason == "NoCheaperType"


def test_balanced_keeps_a_node_that_saves_little_for_many_pods():
    pods = [o.pod(f"web-{number}", "a", "100m") for number in range(15)]
    big = [o.node("b", "m.32"), o.pod("db", "b", "31500m")]
    objects = cluster(o.node("a", "m.2"), *pods, *big, pool=o.node_pool(disruption={"consolidationPolicy": "Balanced"}))
    assert judged(objects).reason == "SavesTooLittle"
    assert judged(cluster(o.node("a", "m.2"), *pods, *big)).details["instanceType"] == "c.2"


def test_a_node_that_was_never_initialized_says_why():
    node = o.node("a", "g.2", initialized=False)
    node["metadata"]["creationTimestamp"] = o.ago(days=30)
    claim = o.node_claim(node)
    claim["status"]["conditions"].append({"type": "Initialized", "status": "Unknown", "message": "no GPU registered"})
    decision = judged(cluster(node, claim))
    assert decision.reason == "NeverInitialized"
    assert "no GPU registered" in decision.message


def test_a_node_that_has_been_deleting_for_days_names_the_pod():
    node = o.node("a")
    node["metadata"]["deletionTimestamp"] = o.ago(days=7)
    objects = cluster(node, o.pod("ledger", "a", annotations={o.SHIELD: "true"}))
    decision = judged(objects)
    assert "for 7 days. Its drain is stuck on default/ledger" in decision.message
    assert "terminationGracePeriod" in decision.fix
    blockers = scalegate.explain("node/a", objects, now=NOW).blockers
    assert [each.reason for each in blockers] == ["DoNotDisruptAnnotation"]


def test_karpenters_own_event_decides_where_prices_are_missing():
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": "e"},
        "involvedObject": {"kind": "Node", "name": "a"},
        "reason": "Unconsolidatable",
        "message": "SpotToSpotConsolidation requires 15 cheaper instance type options, got 6",
        "lastTimestamp": o.ago(minutes=5),
    }
    node, pool = o.node("a", capacity="spot"), o.node_pool(requirements=SPOT)
    decision = judged(cluster(node, o.pod("web", "a"), event, pool=pool, catalog=False))
    assert (decision.reason, decision.details["events"][0]["message"]) == ("TooFewSpotTypes", event["message"])


def test_a_duration_counts_from_the_start_of_the_pod():
    def verdict(hours, **params):
        pod = o.pod("job", "a", annotations={o.SHIELD: "4h"})
        pod["metadata"]["creationTimestamp"], pod["status"]["startTime"] = o.ago(hours=9), o.ago(hours=hours)
        return decisions("eviction", cluster(o.node("a"), pod), params=params)["job"].verdict

    assert (verdict(3), verdict(5), verdict(3, **{"karpenter-version": "1.11"})) == ("block", "evict", "evict")


@pytest.mark.parametrize("broken", [{"limits": {"cpu": "lots"}}, {"disruption": {"consolidateAfter": "soon"}}])
def test_a_malformed_pool_is_named_and_decides_nothing(broken):
    report = scalegate.evaluate(cluster(o.node("a"), pool=o.node_pool(**broken)), now=o.NOW)
    assert [(each.subject, bool(each.place)) for each in report.errors] == [("NodePool/work", True)]
    assert [each.verdict for each in report.decisions if each.policy == "scale-down"] == ["undecided"]


def test_a_replacement_that_may_be_spot_is_spot():
    pool = o.node_pool(requirements=[o.requirement(o.CAPACITY, "spot", "on-demand"), o.requirement(o.ARCH, "amd64")])
    (replacement,) = judged(cluster(o.node("a", "m.16"), o.pod("web", "a"), pool=pool)).details["replacements"]
    assert replacement["capacityType"] == "spot"


def test_a_pod_does_not_move_to_a_node_on_which_its_host_port_is_taken():
    def on(name, port):
        made = o.pod(f"proxy-{name}", name)
        made["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": port}]
        return made

    def action(port):
        return judged(cluster(o.node("a", "c.2"), o.node("b"), on("a", 80), on("b", port))).details.get("action")

    assert (action(81), action(80)) == ("delete", None)


def test_a_daemon_set_that_has_yet_to_start_on_a_node_takes_room_there():
    def action(*more):
        objects = cluster(o.node("a", "c.2"), o.node("b", "c.2"), o.pod("web", "a"), o.pod("db", "b", "1"), *more)
        return judged(objects).details.get("action")

    assert (action(), action(o.daemon_set("agent", "600m"))) == ("delete", None)


def test_a_node_that_is_not_initialized_does_not_count_for_a_budget():
    pool = o.node_pool(disruption={"budgets": [{"nodes": "50%"}]})
    starting = [o.node(name, initialized=False) for name in "xy"]
    assert len(plan(cluster(o.node("a"), o.node("b"), *starting, pool=pool)).next.nodes) == 1


def test_a_fix_that_only_lets_a_node_be_replaced_says_so(cli, write):
    objects = cluster(o.node("a", "m.16"), o.pod("job", "a", annotations={o.SHIELD: "true"}))
    assert (
        "Lets Karpenter replace a, which frees 14 cores" in cli("plan", write("dump.yaml", objects), "--now", NOW).out
    )


def test_the_nodes_before_a_what_if_are_counted_like_those_after_it(cli, write):
    dump = write(
        "dump.yaml", cluster(o.node("a", "m.16"), o.pod("web", "a"), o.node("b", "c.2"), o.pod("c", "b", "1800m"))
    )
    assert "Before the what-if: 2 nodes" in cli("plan", dump, "--cordon", "b", "--now", NOW).out


def test_a_replacement_that_saves_nothing_is_not_said_to_free_anything(cli, write):
    own = o.node("a", "c.2")
    claim = o.node_claim(own)
    claim["status"]["conditions"].append(o.condition("Drifted", o.ago(hours=1)))
    objects = cluster(own, claim, o.pod("job", "a", annotations={o.SHIELD: "true"}))
    assert "Lets Karpenter replace a\n" in cli("plan", write("dump.yaml", objects), "--now", NOW).out


@pytest.mark.parametrize(("owner", "reason"), [("ReplicaSet", "ConsolidateAfterNotOver"), ("DaemonSet", "Unneeded")])
def test_without_a_node_claim_the_wait_counts_from_the_newest_pod_that_is_no_daemon(owner, reason):
    new = o.pod("new", "a", owner=owner)
    new["metadata"]["creationTimestamp"] = o.ago(minutes=5)
    objects = [o.node_pool(disruption={"consolidateAfter": "1h"}), o.CATALOG, o.node("a", "m.16"), new]
    assert judged(objects).reason == reason


def test_a_spot_node_of_a_pool_that_now_allows_only_on_demand_is_no_case_of_spot_to_spot():
    own = o.node("a", "m.32", capacity="spot")
    objects = [o.node_pool(), o.CATALOG, own, o.pod("web", "a")]
    assert judged(objects).details["replacements"][0]["capacityType"] == "on-demand"


def drifted(node, since):
    claim = o.node_claim(node)
    claim["status"]["conditions"].append(o.condition("Drifted", since))
    return node, claim


def test_a_claim_finds_its_node_by_name_where_the_provider_id_is_missing():
    node, claim = drifted(o.node("a"), o.ago(hours=1))
    del node["spec"]["providerID"]
    assert judged(cluster(node, claim, o.pod("web", "a"))).details["disruption"] == "Drifted"


@pytest.mark.parametrize("since", [o.ago(minutes=1), None])
def test_the_node_that_is_known_to_have_drifted_longest_goes_first(since):
    nodes = *drifted(o.node("a"), since), *drifted(o.node("b"), o.ago(hours=1))
    assert plan(cluster(*nodes, o.pod("web", "a"), o.pod("db", "b"))).next.nodes == ["b"]


@pytest.mark.parametrize(("hours", "action"), [(3, "delete"), (4, "replace")])
def test_a_pod_of_a_leaving_node_needs_room_once_its_protection_is_over(hours, action):
    moved = o.pod("moved", "c", "2500m", annotations={o.SHIELD: "4h"})
    moved["status"]["startTime"] = o.ago(hours=hours)
    stay = [o.node("a"), o.node("b"), o.pod("web", "a", "2"), o.pod("db", "b", "1")]
    assert judged(cluster(*stay, o.node("c", taints=[DISRUPTED]), moved)).details["action"] == action


@pytest.mark.parametrize(("on", "reason"), [("c", "NoPlaceToMovePods"), (None, "Unneeded")])
def test_a_pod_that_fits_nowhere_stops_consolidation_unless_it_is_pending(on, reason):
    nodes = o.node("a"), o.node("b"), o.node("c", taints=[DISRUPTED])
    assert judged(cluster(*nodes, o.pod("web", "a"), o.pod("lost", on, nodeSelector={"role": "x"}))).reason == reason


def test_what_rules_out_the_other_nodes_is_named():
    objects = cluster(
        o.node("a", "c.2"), o.node("b", taints=[{"key": "lane", "effect": "NoSchedule"}]), o.pod("web", "a")
    )
    assert "taint lane" in judged(objects).message


@pytest.mark.parametrize(("controlled", "replacement"), [(True, "c.16"), (False, None)])
def test_a_pod_that_stays_until_its_drifted_node_is_deleted_needs_a_node_afterwards(controlled, replacement):
    node, claim = drifted(o.node("a", "m.16"), o.ago(hours=1))
    claim["spec"]["terminationGracePeriod"] = "1h"
    protected = o.pod("job", "a", "14", annotations={o.SHIELD: "true"})
    if not controlled:
        del protected["metadata"]["ownerReferences"]
    answer, decision = plan(cluster(node, claim, protected)), judged(cluster(node, claim, protected))
    (removal,) = answer.removals
    assert (answer.next.action, removal.replacement and removal.replacement.instance_type) == ("delete", replacement)
    assert ("hourlySaving" in decision.details, "will need room" in decision.message) == (not controlled, controlled)


def test_the_replacement_of_a_static_node_has_room_for_the_pod_that_stayed():
    node, claim = drifted(o.node("a"), o.ago(hours=1))
    claim["spec"]["terminationGracePeriod"] = "1h"
    objects = cluster(node, claim, o.pod("job", "a", "3", annotations={o.SHIELD: "true"}), pool=o.node_pool(replicas=1))
    assert (judged(objects).details["action"], "will need room" in judged(objects).message) == ("replace", False)
