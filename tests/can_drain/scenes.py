"""Small clusters to drain."""

import scalegate
from tests.builders import NOW, budget, pod

UNREADY = {"conditions": [{"type": "Ready", "status": "False"}]}
TOLERATES_ALL = [{"operator": "Exists"}]


def replicas(app, *nodes, kind="ReplicaSet", **more):
    """One pod on each of the nodes, named app-0, app-1 and so on."""
    return [pod(f"{app}-{n}", on, owner=f"{kind}/{app}", labels={"app": app}, **more) for n, on in enumerate(nodes)]


def unready(item):
    return {**item, "status": {**item["status"], **UNREADY}}


def with_metadata(item, **metadata):
    return {**item, "metadata": {**item["metadata"], **metadata}}


def one_at_a_time(app, **spec):
    return budget(app, {"app": app}, maxUnavailable=1, **spec)


def drain(nodes, objects, **options):
    report = scalegate.can_drain(nodes, objects, now=NOW, **options)
    assert report.errors == []
    return report


def decision(report, name):
    (found,) = (each for each in report.decisions if each.subject.endswith(f"/{name}"))
    return found


def stuck(report):
    """The reason of each stuck pod, by its name."""
    pods = (each for each in report.decisions if each.subject.startswith("Pod/") and each.verdict == "stuck")
    return {each.subject.rpartition("/")[2]: each.reason for each in pods}


def noted(report, code):
    return [each.subject.rpartition("/")[2] for each in report.warnings if each.code == code]
