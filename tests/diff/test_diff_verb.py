import pytest

import scalegate
from tests.authoring.documents import add, overlay
from tests.builders import CA, GROUP, NOW, budget, node, obj, pod

PINNED = {CA + "safe-to-evict": "false"}
TYPE = {"node.kubernetes.io/instance-type": "big"}
NODES = [node("a", labels=TYPE, has={"nvidia.com/gpu": "8"}), node("b"), pod("busy", on="b", cpu="2100m")]


def changes(old, new, **options):
    found = scalegate.diff([*NODES, *old], [*NODES, *new], now=NOW, **options)
    return {
        each.node: (each.change, [cause.reason for cause in each.added], [cause.reason for cause in each.lifted])
        for each in found.nodes
    }


def web(name="web", **more):
    return pod(name, on="a", labels={"app": "web", "team": "shop"}, **more)


def test_a_node_becomes_blocked_and_free():
    assert changes([web()], [web(annotations=PINNED)]) == {"a": ("blocked", ["NotSafeToEvictAnnotation"], [])}
    assert changes([web(annotations=PINNED)], [web()]) == {"a": ("free", [], ["NotSafeToEvictAnnotation"])}


def test_it_says_by_whom_and_what_that_costs(cli, write):
    old, new = write("old.yaml", [*NODES, web()]), write("new.yaml", [*NODES, web(), budget("web", {"app": "web"}, 0)])
    arguments = "diff", old, new, "--prices", write("prices.yaml", "big: 2.5"), "--by", "team", "--now", NOW
    answer = cli(*arguments, "-o", "json").json
    (change,) = answer["nodes"]
    assert (change["size"]["gpus"], change["size"]["hourlyCost"], change["added"][0]["team"]) == (8, 2.5, "shop")
    assert (answer["blockedBefore"]["nodes"], answer["blockedNow"]["hourlyCost"]) == (0, 2.5)
    assert "Became blocked: 1 node" in (text := cli(*arguments).out)
    assert "(team shop): NotEnoughPdb. The budget web sets neither" in text


def test_a_pinned_pod_on_a_node_that_is_needed_blocks_nothing():
    assert changes([], [pod("db", on="b", annotations=PINNED)]) == {}
    assert changes([], [web(annotations=PINNED, cpu="2")]) == {}  # b has no room for it


def test_a_blocked_node_that_is_now_needed_or_gone_is_not_called_free():
    busy = pod("train", on="a", requests={"nvidia.com/gpu": "8"})
    assert changes([web(annotations=PINNED)], [web(annotations=PINNED), busy])["a"][0] == "needed"
    gone = scalegate.diff([*NODES, web(annotations=PINNED)], NODES[1:], now=NOW)
    assert [(each.node, each.change, each.size.gpus) for each in gone.nodes] == [("a", "gone", 8)]


def test_a_newer_input_that_lacks_pods_frees_nothing():
    system = obj("v1", "Namespace", "kube-system")
    assert changes([web(annotations=PINNED)], [system])["a"][0] == "undecided"


def test_the_node_itself_can_be_the_cause_and_so_can_a_teams_rule():
    disabled = node("c", annotations={CA + "scale-down-disabled": "true"})
    assert changes([node("c")], [disabled]) == {"c": ("blocked", ["ScaleDownDisabledAnnotation"], [])}
    policies = overlay(add({f"node.labels.{GROUP}": "kept"}, "keep", before="starting"), policy="scale-down")
    assert changes([node("c")], [node("c", group="kept")], policies=policies) == {"c": ("blocked", ["Mine"], [])}


def test_two_clusters_are_refused():
    def system(uid):
        return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "kube-system", "uid": uid}}

    with pytest.raises(scalegate.InputError, match="two clusters"):
        changes([system("1")], [system("2")])
