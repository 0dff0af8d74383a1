"""A team's own WorkloadKind files."""

import pytest

from scalegate import InputError, fit
from tests.authoring.documents import document
from tests.builders import NOW, node
from tests.kinds.objects import custom, pytorch_job, template

FLEET = {"group": "example.com", "kind": "Fleet"}


def counts(item, **declared):
    file = document("WorkloadKind", **{"workload": FLEET, **declared})
    answer = fit([item], [node("a", "99")], now=NOW, policies=[file])
    return {each.subject.rpartition("/")[2]: each.wanted for each in answer.workloads}


def test_several_templates_with_computed_counts():
    pods = [
        {"each": "spec.ships.*", "name": "${key}", "template": "pod", "replicas": "${item.size * object.spec.scale}"}
    ]
    ships = {"tug": {"size": 1, "pod": template()}, "ferry": {"size": 2, "pod": template()}}
    assert counts(custom("example.com/v1", "Fleet", scale=3, ships=ships), pods=pods) == {"a[ferry]": 6, "a[tug]": 3}


def test_it_takes_the_place_of_a_built_in_file():
    own = {"group": "kubeflow.org", "kind": "PyTorchJob"}
    assert counts(pytorch_job(3), workload=own, template="spec.pytorchReplicaSpecs.Master.template") == {"a": 1}


@pytest.mark.parametrize(
    ("declared", "said"),
    [
        ({"pods": [{"replicas": "${item.size +}"}]}, "not valid CEL"),
        ({"pods": [{"replicas": "${itme.size}"}]}, "undeclared reference to 'itme"),
        ({"pods": [{"name": "ship-${key}"}]}, "must be the whole value"),
        ({"pods": [{"name": "${key}-ship"}]}, "must be the whole value"),
        ({"pods": [{"like": "Boat"}]}, "has no WorkloadKind"),
        ({"pods": [{"like": "Fleet"}]}, "back to itself"),
        ({"pods": [{}], "replicas": "spec.size"}, "no effect beside"),
        ({"pods": [{"replica": 2}]}, "replicas"),
    ],
)
def test_a_mistake_in_the_file_is_named(declared, said):
    with pytest.raises(InputError, match=said):
        counts(custom("example.com/v1", "Fleet"), **declared)


def test_a_question_mark_in_a_path_stands_for_one_character():
    pods = [{"each": "spec.ships.t?g", "name": "${key}", "template": "pod"}]
    ships = {name: {"pod": template()} for name in ("tug", "twig")}
    assert counts(custom("example.com/v1", "Fleet", ships=ships), pods=pods) == {"a[tug]": 1}
