"""The quick reading of pods gives what pydantic gives, whichever part of a pod is asked for first."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scalegate.sources.reader import read_cluster
from scalegate_schemas.copying import copied
from scalegate_schemas.objects.pods import Pod, PodSpec
from tests.builders import evaluate, node, pod, workload

APP = {"app": "a"}
QUANTITIES = ["0", "1", "250m", "1500u", "0.5", ".5", "2.", "1e3", "1E-2", "3Gi", "9999E", "+2", " 2", 0, 2, 0.25, None]
amounts = st.dictionaries(st.sampled_from(["cpu", "memory", "example.com/gpu"]), st.sampled_from(QUANTITIES))
resources = st.fixed_dictionaries({}, optional={"requests": amounts | st.none(), "limits": amounts})
containers = st.fixed_dictionaries(
    {"name": st.just("c")}, optional={"resources": resources | st.none(), "restartPolicy": st.just("Always")}
)
specs = st.fixed_dictionaries(
    {"containers": st.lists(containers, max_size=2)},
    optional={"initContainers": st.lists(containers, max_size=2), "resources": resources, "overhead": amounts},
)
QUESTIONS = {
    "equality": lambda it: it,
    "requests": lambda it: it.requests,
    "spec": lambda it: (it.spec, it.spec.requests),
    "dump": Pod.model_dump,
    "names": lambda it: (it.name, it.namespace, it.subject),
    "shared spec": lambda it: copied(it.shared_spec, containers=()),
    "a copy": lambda it: (copied(it, node="other").spec, copied(it, node="other").requests),
    "a renamed copy": lambda it: copied(it, metadata=copied(it.metadata, name="other")).subject,
    "a copy with another spec": lambda it: (new := copied(it, spec=PodSpec())).requests | dict(new.shared_spec),
}


@pytest.mark.parametrize("question", QUESTIONS)
@given(st.lists(specs, min_size=1, max_size=2), st.sampled_from(["n", None]))
def test_a_pod_is_read_as_pydantic_reads_it(question, distinct, on):
    written = [pod(f"p{number}", on, **spec) for number, spec in enumerate(distinct * 2)]
    for quick, each in zip(read_cluster(written).objects.values(), written, strict=True):
        assert QUESTIONS[question](quick) == QUESTIONS[question](Pod.model_validate(each))


def test_replicas_share_their_spec_and_equal_what_pydantic_reads():
    def token(name):
        return [{"name": f"token-{name}", "projected": {}}, {"name": "tmp", "hostPath": {"path": "/"}}]

    replicas = [pod(name, f"node-{name}", labels=APP, volumes=token(name), priority=None) for name in "ab"]
    first, second = read_cluster(replicas).objects.values()
    assert first.spec is second.spec
    del replicas[1]["spec"]["volumes"][0]
    assert second.model_dump() == Pod.model_validate(replicas[1]).model_dump()


def test_replicas_with_resources_of_their_own_share_the_rest_and_stay_unequal():
    first, second = (read_cluster([pod("p", "n", cpu=cpu)]).objects["Pod/default/p"] for cpu in "12")
    assert first != second
    first, second = read_cluster([pod(cpu, "n", cpu=cpu) for cpu in "12"]).objects.values()
    assert first.shared_spec is second.shared_spec
    assert [each.requests["cpu"] for each in (first, second)] == [1000, 2000]


@pytest.mark.parametrize("cpu", ["-1", -1, -0.5, "1\n1", "1 Gi", "\u0661", "1e1000", True])
def test_a_bad_request_is_an_error_even_where_no_policy_reads_it(cpu):
    objects = [node("n"), workload("ReplicaSet", "app"), pod("good", "n"), pod("bad", "n", cpu=cpu)]
    assert [error.subject for error in evaluate(objects, only="eviction").errors] == ["Pod/default/bad"]


def test_two_copies_of_a_pod_that_differ_in_a_request_conflict():
    assert read_cluster([pod("p", "n", cpu="1"), pod("p", "n", cpu="2")]).conflicts == {"Pod/default/p"}
