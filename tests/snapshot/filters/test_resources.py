import pytest

from tests.builders import node, pod
from tests.snapshot.filters.asking import ALL, causes, feasibility, fits, terminating


def container(cpu, side="requests", **fields):
    return {"resources": {side: {"cpu": cpu}}, **fields}


def sidecar(cpu):
    return container(cpu, restartPolicy="Always")


@pytest.mark.parametrize(
    ("spec", "millicores"),
    [
        ({"containers": [container("1"), container("500m", "limits")]}, 1500),
        ({"containers": [container("1")], "initContainers": [container("2")]}, 2000),
        ({"containers": [container("1")], "initContainers": [container("2"), sidecar("500m")]}, 2000),
        ({"containers": [container("1")], "initContainers": [sidecar("500m"), container("2")]}, 2500),
        ({"containers": [container("1")], "overhead": {"cpu": "250m"}}, 1250),
        ({"containers": [container("1")], "resources": {"requests": {"cpu": "3"}}}, 3000),
        ({"containers": [container("1")], "resources": {"limits": {"cpu": "3"}}}, 1000),
        ({"containers": [{}], "resources": {"limits": {"cpu": "3"}}}, 3000),
        ({"containers": [container("500u"), container("500u"), container("1")]}, 1001),
    ],
)
def test_a_pod_needs_its_effective_request_and_no_more(spec, millicores):
    nodes = node("a1", f"{millicores}m"), node("a2", f"{millicores - 1}m")
    assert fits(*nodes, pod("p", **spec)) == ["a1", "b1", "bare"]


@pytest.mark.parametrize("resource", ["example.com/fpga", "hugepages-2Mi", "ephemeral-storage"])
def test_a_node_has_none_of_a_resource_that_it_does_not_list(resource):
    assert fits(node("a1", has={resource: "2"}), pod("p", requests={resource: "2"})) == ["a1"]
    assert fits(pod("p", requests={resource: "0"})) == ALL


def test_a_terminating_pod_holds_its_room_and_a_finished_one_does_not():
    others = terminating(pod("going", "a1", cpu="4")), pod("done", "a2", cpu="4", status={"phase": "Succeeded"})
    assert fits(*others, pod("p")) == ["a2", "b1", "bare"]


def test_an_overcommitted_node_takes_a_pod_that_asks_for_nothing():
    assert fits(pod("big", "a1", cpu="9"), pod("p", cpu="0")) == ALL


def test_a_node_is_counted_once_for_each_resource_that_it_lacks():
    assert causes(node("a1", has={"pods": "1"}), pod("big", "a1", cpu="4"), pod("p")) == {"InsufficientResource": 2}


def test_a_resize_in_progress_is_named():
    resizing = pod("other", "a1", status={"conditions": [{"type": "PodResizeInProgress", "status": "True"}]})
    assert "resized" in feasibility(resizing, pod("p")).unchecked[0]


def listening(**port):
    return [{"ports": [{"containerPort": 80, "hostPort": 80, **port}]}]


@pytest.mark.parametrize(
    ("spec", "conflicts"),
    [
        ({"containers": listening()}, True),
        ({"containers": listening(hostIP="192.0.2.1")}, True),
        ({"containers": listening(hostIP="192.0.2.2")}, False),
        ({"containers": listening(protocol="UDP")}, False),
        ({"containers": listening(hostPort=0)}, False),
        ({"containers": listening(hostPort=0), "hostNetwork": True}, True),
        ({"initContainers": listening()}, False),
        ({"initContainers": [listening()[0] | {"restartPolicy": "Always"}]}, True),
    ],
)
def test_host_ports_conflict_by_protocol_port_and_address(spec, conflicts):
    holder = pod("holder", "a1", containers=listening(hostIP="192.0.2.1"))
    assert causes(holder, pod("p", **spec)) == ({"HostPortTaken": 1} if conflicts else {})
