"""Each autoscaler judges its nodes on its own view of the cluster, whichever verb asks."""

import pytest

import scalegate
from scalegate.api.plan import plan_page
from scalegate.api.watch import Watch
from tests.builders import CA, NOW, ago, decisions, evaluate, node, node_group, obj, pod, taint
from tests.karpenter import objects as o
from tests.karpenter.generator import generated


def verdicts(found):
    return {each.subject: (each.verdict, each.reason) for each in found if each.policy == "scale-down"}


def with_other_nodes(seed):
    """Their names come before and after those of Karpenter's nodes, and it launches a node for a pod."""
    others = [node("a", "2"), node("z", "2"), pod("filler", "a", cpu="900m", priority=-20), pod("web", "z")]
    pinned = pod("pinned", "z", annotations={CA + "safe-to-evict": "false"})
    return [*generated(seed), o.CATALOG, *others, *[pinned] * (seed % 2), o.pod("waiting", cpu="6")]


@pytest.mark.parametrize("seed", range(6))
def test_every_verb_gives_a_node_the_same_verdict(seed):
    objects = with_other_nodes(seed)
    expected = verdicts(evaluate(objects).decisions)
    assert verdicts(each.decision for each in plan_page(objects, alone=True, now=NOW).nodes) == expected
    assert verdicts(scalegate.explain(name, objects, now=NOW).traces[0].decision for name in expected) == expected


@pytest.mark.parametrize("seed", range(4))
def test_the_page_has_what_explain_and_plan_say(seed):
    objects = with_other_nodes(seed)
    page = plan_page(objects, alone=True, now=NOW)
    plan = scalegate.plan(objects, now=NOW)
    assert (page.plan.removals, page.plan.stays, page.plan.fixes) == (plan.removals, plan.stays, plan.fixes)
    kept = {each.name: (each.blockers, each.fixes) for each in page.nodes if each.decision.verdict == "keep"}
    explained = {name: scalegate.explain(f"node/{name}", objects, now=NOW) for name in kept}
    assert kept == {name: (each.blockers, each.fixes) for name, each in explained.items()} != {}


def test_cluster_autoscaler_takes_the_room_of_expendable_pods_in_every_verb():
    objects = [
        node("a"),
        node("b", group=None),
        pod("web", "a", cpu="1500m"),
        pod("filler", "b", cpu="3", priority=-20),
    ]
    assert scalegate.explain("node/a", objects, now=NOW).traces[0].decision.verdict == "remove"
    assert [each.decision.verdict for each in plan_page(objects, alone=True, now=NOW).nodes] == ["remove", "keep"]


@pytest.mark.parametrize("name", ["a", "z"])
def test_a_launch_does_not_hide_what_blocks_another_autoscalers_node(name):
    shielded = o.pod("full", "k", "1800m", annotations={o.SHIELD: "true"}, nodeSelector={o.POOL: "work"})
    full = [o.node_pool(), o.CATALOG, o.node("k", "c.2"), shielded, o.pod("waiting", cpu="7")]
    others = [node(name), node("spare", group=None)]
    blocked = [*full, *others, pod("pinned", name, annotations={CA + "safe-to-evict": "false"})]
    assert [(each.node, each.change) for each in scalegate.diff([*full, *others], blocked, now=NOW).nodes] == [
        (name, "blocked")
    ]
    watch = Watch(blocked, dict, now=NOW)
    watch.evaluate()
    assert sum(watch.last.samples["blocked_nodes"].values()) == 1


def test_a_launch_says_that_cluster_autoscaler_may_add_a_node_too():
    def unchecked(*more):
        objects = [o.node_pool(), o.CATALOG, o.pod("waiting", cpu="3"), *more]
        return str(decisions("scale-up", objects)["work"].details.get("unchecked"))

    assert "Cluster Autoscaler adds a node" in unchecked(node("a"), pod("full", "a", cpu="2"))
    assert "Cluster Autoscaler" not in unchecked(o.node("k", "c.2"))


@pytest.mark.parametrize(("cpu", "goes"), [("100m", True), ("3", False)])
def test_karpenter_does_not_count_on_the_room_of_expendable_pods(cpu, goes):
    own = [o.node_pool(), o.CATALOG, o.node("k", "c.2"), o.pod("web", "k", "1500m")]
    objects = [*own, node("other", group=None), pod("filler", "other", cpu=cpu, priority=-20)]
    assert [each.node for each in scalegate.plan(objects, now=NOW).removals] == ["k"] * goes
    assert (scalegate.explain("node/k", objects, now=NOW).traces[0].decision.verdict == "remove") == goes


@pytest.mark.parametrize(("cpu", "freed"), [("100m", True), ("3", False)])
def test_nor_does_a_fix_for_its_node_in_a_cluster_too_large_to_plan_again(cpu, freed, monkeypatch):
    monkeypatch.setattr("scalegate.verbs.plan.plan._MOST_REPLANNED", 0)
    own = [o.node_pool(), o.CATALOG, o.node("k", "c.2"), o.pod("web", "k", "1500m", annotations={o.SHIELD: "true"})]
    objects = [*own, node("other", group=None), pod("filler", "other", cpu=cpu, priority=-20)]
    assert [each.node for fix in scalegate.plan(objects, now=NOW).fixes for each in fix.removals] == ["k"] * freed


@pytest.mark.parametrize(
    ("more", "code"), [([], "young-node-not-karpenters"), ([node_group("general")], "young-node-tainted")]
)
def test_the_advice_on_a_young_node_is_for_the_autoscaler_that_runs(more, code):
    young = node("young", created=ago(minutes=1), taints=[taint("example.com/agent")])
    claim = obj("karpenter.sh/v1", "NodeClaim", "k", labels={o.POOL: "work"}, status={"nodeName": "k"})
    objects = [o.node_pool(), o.CATALOG, o.node("k", "c.2"), claim, young, pod("waiting", cpu="3"), *more]
    assert [each.code for each in evaluate(objects).warnings if "young" in each.code] == [code]
