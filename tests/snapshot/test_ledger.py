import weakref

import pytest

from scalegate.snapshot.journal import Journal
from scalegate.snapshot.ledger import NewNode, Snapshot
from scalegate.snapshot.pod_counts import with_own_labels
from scalegate.snapshot.scheduler import Scheduler
from scalegate.sources.reader import read_cluster
from scalegate_schemas.objects.nodes import Node
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.selectors import LabelSelector
from tests.builders import HOST, claim, gpu_class, gpu_slice, node, obj, pod, uses


def snapshot_of(*objects):
    return Snapshot(read_cluster(objects).cluster())


def typed(*arguments, **fields):
    return Pod.model_validate(pod(*arguments, **fields))


def free_cpu(snapshot):
    return dict(zip(snapshot.table.names, snapshot.free("cpu").tolist(), strict=True))


def feasible(snapshot, subject):
    return Scheduler(snapshot).feasibility(subject, snapshot.table.everywhere).nodes


def test_only_unfinished_pods_on_known_nodes_hold_room():
    pods = [pod("p", "a", cpu="1"), pod("done", "a", status={"phase": "Succeeded"}), pod("lost", "gone"), pod("q")]
    snapshot = snapshot_of(node("a"), node("b"), *pods)
    assert free_cpu(snapshot) == {"a": 3000, "b": 4000}
    assert [each.name for each in snapshot.pods_on("a")] == ["p"]


def test_a_kept_fork_is_reverted_by_the_one_around_it():
    snapshot, first, second = snapshot_of(node("a")), typed("x", cpu="1"), typed("y", cpu="2")
    with snapshot.fork():
        with snapshot.fork() as inner:
            snapshot.add(first, "a")
            inner.keep()
        with snapshot.fork():
            snapshot.add(second, "a")
        assert (free_cpu(snapshot), snapshot.node_of(first), snapshot.node_of(second)) == ({"a": 3000}, "a", None)
    assert (free_cpu(snapshot), snapshot.pods_on("a")) == ({"a": 4000}, [])


def test_a_kept_outermost_fork_outlasts_later_ones():
    snapshot = snapshot_of(node("a"))
    with snapshot.fork() as fork:
        snapshot.add(typed("x", cpu="1"), "a")
        fork.keep()
    with snapshot.fork():
        snapshot.drain("a")
    assert free_cpu(snapshot) == {"a": 3000}


def test_an_error_reverts_the_fork_and_no_pod_is_added_twice():
    snapshot, subject = snapshot_of(node("a"), node("b")), typed("x")

    def add_twice():
        with snapshot.fork():
            snapshot.add(subject, "a")
            snapshot.add(subject, "b")

    with pytest.raises(ValueError, match="already on a node"):
        add_twice()
    assert free_cpu(snapshot) == {"a": 4000, "b": 4000}


def test_draining_and_deleting_mark_one_node_until_reverted():
    snapshot = snapshot_of(node("a"), node("b"), node("c"), pod("p", "a"), pod("q", "b"))
    with snapshot.fork():
        snapshot.drain("a")
        snapshot.delete("b")
        assert (snapshot.draining.tolist(), snapshot.present.tolist()) == ([True, True, False], [True, False, True])
        assert set(free_cpu(snapshot).values()) == {4000}
    assert (snapshot.draining.any(), snapshot.present.all(), free_cpu(snapshot)["b"]) == (False, True, 3900)


def test_nodes_are_replaced_with_their_pods_and_added_last():
    snapshot = snapshot_of(node("m"), node("n"), pod("p", "m", cpu="1"))
    with snapshot.fork():
        snapshot.drain("n")
        snapshot.put_nodes(NewNode(Node.model_validate(node(name, cpu="8"))) for name in "ma")
        snapshot.add(typed("x", cpu="2"), "a")
        assert list(free_cpu(snapshot).items()) == [("m", 7000), ("n", 4000), ("a", 6000)]
        assert (snapshot.draining.tolist(), snapshot.present.all()) == ([False, True, False], True)
    assert free_cpu(snapshot) == {"m": 3000, "n": 4000}


APART = {
    "podAntiAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": [
            {"labelSelector": {"matchLabels": {"app": "a"}}, "topologyKey": HOST}
        ]
    }
}
PORT = {"containers": [{"name": "main", "ports": [{"hostPort": 80}]}]}


def mounting(name):
    return {"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}]}


def disks(*names):
    yield obj("storage.k8s.io/v1", "CSINode", "a", spec={"drivers": [{"name": "disk", "allocatable": {"count": 1}}]})
    for name in names:
        yield obj("v1", "PersistentVolume", name, spec={"csi": {"driver": "disk", "volumeHandle": name}})
        yield obj("v1", "PersistentVolumeClaim", name, spec={"volumeName": name}, status={"phase": "Bound"})


@pytest.mark.parametrize(
    ("holder", "newcomer", "objects"),
    [
        ({"cpu": "3"}, {"cpu": "2"}, []),
        (PORT, PORT, []),
        ({"labels": {"app": "a"}}, {"affinity": APART}, []),
        ({"affinity": APART}, {"labels": {"app": "a"}}, []),
        (mounting("x"), mounting("y"), list(disks("x", "y"))),
        (
            {"resourceClaims": uses("x")},
            {"resourceClaims": uses("y")},
            [gpu_class(), gpu_slice("a", 1), claim("x", on="a"), claim("y")],
        ),
    ],
    ids=["cpu", "port", "anti-affinity", "its anti-affinity", "volume", "device"],
)
def test_a_removed_pod_gives_back_all_that_it_held(holder, newcomer, objects):
    snapshot, subject = snapshot_of(node("a"), pod("holder", "a", **holder), *objects), typed("new", **newcomer)
    assert feasible(snapshot, subject) == []
    with snapshot.fork():
        snapshot.remove(*snapshot.pods_on("a"))
        assert feasible(snapshot, subject) == ["a"]
    assert feasible(snapshot, subject) == []


def test_a_shared_volume_is_attached_until_its_last_pod_leaves():
    snapshot = snapshot_of(node("a"), pod("p", "a", **mounting("x")), pod("q", "a", **mounting("x")), *disks("x"))
    counts = [snapshot.attached("disk").tolist()]
    for each in snapshot.pods_on("a"):
        snapshot.remove(each)
        counts.append(snapshot.attached("disk").tolist())
    assert counts == [[1], [1], [0]]


def test_pods_that_are_placed_later_count_for_anti_affinity():
    snapshot = snapshot_of(node("a"), node("b"))
    pods = [typed(name, labels={"app": "a", "own": name}, affinity=APART) for name in "xyz"]
    placed = Scheduler(snapshot).place_replicas(pods, snapshot.table.everywhere)
    assert [each.node for each in placed] == ["a", "b"]


def test_a_placed_pod_holds_its_devices():
    snapshot = snapshot_of(node("a"), gpu_class(), gpu_slice("a", 1), claim("x"), claim("y"))
    pods = [typed(name, resourceClaims=uses(name)) for name in "xy"]
    assert len(Scheduler(snapshot).place_replicas(pods, snapshot.table.everywhere)) == 1


@pytest.mark.parametrize(("volume", "on", "attached"), [("x", "a", [1]), ("x", "gone", [0]), ("gone", "a", [0])])
def test_a_volume_attachment_counts_without_a_pod(volume, on, attached):
    spec = {"attacher": "disk", "nodeName": on, "source": {"persistentVolumeName": volume}}
    snapshot = snapshot_of(node("a"), *disks("x"), obj("storage.k8s.io/v1", "VolumeAttachment", "v", spec=spec))
    assert snapshot.attached("disk").tolist() == attached


def test_a_change_outside_any_fork_is_not_remembered():
    journal = Journal()
    with journal.fork():
        pass
    note = {"kept alive by the journal"}
    alive = weakref.ref(note)
    journal.on_revert(print, note)
    del note
    assert alive() is None


def test_match_label_keys_are_merged_once():
    labels, exists = {"hash": "new", "app": "a"}, {"key": "hash", "operator": "Exists"}
    selector = LabelSelector.model_validate({"matchExpressions": [exists]})
    merged = with_own_labels(selector, labels, same=["hash", "app", "absent"])
    assert [(each.key, each.operator) for each in merged] == [("hash", "Exists"), ("app", "In")]


def test_a_pod_that_is_replaced_takes_only_the_room_of_its_new_version():
    snapshot = snapshot_of(node("a"), pod("p", "a", cpu="1"))
    with snapshot.fork():
        snapshot.replace(*snapshot.pods_on("a"), typed("p", cpu="3"))
        assert free_cpu(snapshot) == {"a": 1000}
    assert free_cpu(snapshot) == {"a": 3000}


@pytest.mark.parametrize("roomy", [0, 3, 4, 258, 259, 260, 599, None])
def test_the_first_node_with_room_is_found_however_far_down_the_table_it_is(roomy):
    nodes = [node(f"n{row:03}", cpu="2" if row in (roomy, 1) else "1999m") for row in range(600)]
    snapshot = snapshot_of(*nodes)
    among = snapshot.table.mask(range(3, 600))
    found = Scheduler(snapshot).first_fit(typed("p", cpu="2"), among)
    assert (found and found.node) == (f"n{roomy:03}" if roomy else None)


def test_a_pod_that_comes_after_a_spread_was_first_counted_counts_too():
    snapshot, web = snapshot_of(node("a"), node("b")), {"app": "web"}
    over_hosts = {"topologyKey": HOST, "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}
    spreading = typed("p", labels=web, topologySpreadConstraints=[over_hosts | {"labelSelector": {"matchLabels": web}}])
    assert feasible(snapshot, spreading) == ["a", "b"]
    snapshot.add(typed("other", labels=web), "a")
    assert feasible(snapshot, spreading) == ["b"]
