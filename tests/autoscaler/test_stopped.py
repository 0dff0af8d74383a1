"""An autoscaler that doesn't run changes nothing, whatever it would decide."""

import pytest

from scalegate import explain, fit, plan
from tests.builders import NOW, evaluate, node, pod, workload


@pytest.mark.parametrize(("replicas", "warned"), [(0, True), (1, False)])
def test_every_verb_says_first_that_it_is_scaled_to_zero(replicas, warned):
    own = workload("Deployment", "cluster-autoscaler", replicas, "kube-system")
    own["spec"]["template"]["spec"]["containers"][0]["image"] = "example.com/cluster-autoscaler:v1.34.0"
    objects = [own, node("a"), pod("dns", "a", "kube-system"), pod("p", cpu="4")]
    job = workload("Job", "j", cpu="4")
    for answer in evaluate(objects), plan(objects, now=NOW), explain("pod/p", objects, now=NOW), fit([job], objects):
        assert [each.caveat for each in answer.warnings if each.code == "autoscaler-stopped"] == [True] * warned
