"""The index of workloads, which the gate and the webhook change in place."""

from scalegate.api.settings import library_for
from scalegate.simulation.workloads import Workloads
from scalegate.sources.reader import read_cluster
from tests.builders import budget, workload

WEB = "Deployment/default/web"


def indexed(*objects):
    read = read_cluster(objects, keep_raw=True)
    return Workloads(library_for([]), read.objects.values(), read.raw)


def test_a_budget_selects_a_workload_again_after_a_trial_without_it():
    workloads = indexed(workload("Deployment", "web"), budget("web", {"app": "web"}, minAvailable=1))
    guard = workloads.objects["PodDisruptionBudget/default/web"]
    with workloads.changed([WEB], [], {}):
        assert list(workloads.selected_by(guard)) == []
    assert [each.subject for each in workloads.selected_by(guard)] == [WEB]


def test_the_json_of_a_deleted_workload_is_not_kept():
    workloads = indexed(workload("Deployment", "web"), workload("Deployment", "db"))
    workloads.replace([WEB], [])
    assert list(workloads.raw) == ["Deployment/default/db"]
