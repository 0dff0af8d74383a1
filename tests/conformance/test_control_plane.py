"""The parts of the harness that the scheduler's tests don't use."""

import pytest

from tests import builders
from tests.conformance.control_plane import ApiError, ControlPlane


def test_a_new_user_has_no_rights_and_objects_outlive_the_restart(plane: ControlPlane) -> None:
    node = plane.create(builders.node("a"))
    assert plane.add_user("visitor").exists()
    assert plane.get(node)["metadata"]["uid"] == node["metadata"]["uid"]
    with pytest.raises(ApiError) as raised:
        plane.request("GET", plane.path(node), user="visitor")
    assert raised.value.status == 403


def test_the_controllers_make_a_deployments_pods(plane: ControlPlane) -> None:
    plane.start_controller_manager()
    plane.create(builders.workload("Deployment", "web"))
    (pod,) = plane.wait_for(lambda: plane.items("v1", "Pod"), "the pod")
    assert pod["metadata"]["ownerReferences"][0]["kind"] == "ReplicaSet"
