"""What holds of a scale-up under any policy."""

from unittest.mock import patch

from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

from scalegate.authoring.audits import AUDITS, Judged
from scalegate.simulation.scale_up import pod_sets
from scalegate.strategies import overlays
from tests import builders
from tests.authoring.documents import add, overlay
from tests.builders import HOST, ZONE, apart, spread
from tests.scale_up.scenes import added, empty_group, replicas

FEW = settings(max_examples=10)
SEARCH = settings(max_examples=300, phases=[Phase.generate])
CLAIMS = [builders.gpu_class(), *(builders.claim_template(f"gpus-{count}", count) for count in (1, 2, 3))]


@st.composite
def groups(draw, name):
    devices = draw(st.sampled_from([0, 4]))
    return empty_group(
        name,
        cpu=draw(st.sampled_from(["2", "4", "8"])),
        most=draw(st.integers(0, 6)),
        labels={ZONE: draw(st.sampled_from("ab"))},
        slices=[builders.slice_spec("pool", devices)] if devices else [],
    )


@st.composite
def workloads(draw, name):
    constraints = [
        {},
        {"nodeSelector": {ZONE: "a"}},
        {"affinity": apart(name, HOST)},
        {"topologySpreadConstraints": spread(name, ZONE)},
        {"resourceClaims": builders.uses_template(f"gpus-{draw(st.integers(1, 3))}")},
    ]
    cpu = draw(st.sampled_from(["300m", "1100m", "1900m", "3"]))
    return replicas(name, draw(st.integers(1, 6)), cpu=cpu, **draw(st.sampled_from(constraints)))


@st.composite
def clusters(draw):
    pods = [pod for name in "xyz"[: draw(st.integers(1, 3))] for pod in draw(workloads(name))]
    return [*CLAIMS, *(draw(groups(name)) for name in "fgh"), *pods]


PARAMS = st.fixed_dictionaries(
    {
        "balance-similar-node-groups": st.booleans(),
        "expander": st.sampled_from(["least-waste", "most-pods", "random"]),
        "max-nodes-total": st.sampled_from([0, 0, 4]),
    }
)


def of_kind(kind, objects):
    return {each["metadata"]["name"]: each["spec"] for each in objects if each["kind"] == kind}


def devices_claimed(spec):
    return sum(int(claim["resourceClaimTemplateName"][-1]) for claim in spec.get("resourceClaims", ()))


@FEW
@given(clusters(), PARAMS, overlays("scale-up"))
def test_no_policy_passes_a_limit_allocates_a_new_device_twice_or_adds_too_few_nodes(cluster, params, policy):
    def judge(objects):
        return builders.evaluate(list(objects), params=params, policies=[policy])

    judged = Judged(cluster, judge(cluster), judge)
    audits = ("no-group-passes-its-maximum", "no-new-node-is-overcommitted", "the-added-nodes-are-enough")
    assert [problem for name in audits for problem in AUDITS[name](judged) if problem] == []


def test_a_policy_that_lets_every_group_grow_still_meets_the_limits():
    policy = overlay(add({"group.size": {"ge": 0}}, "grow", before="not-autoscaled"), policy="scale-up")
    assert added([empty_group("g", most=2), *replicas("web", 5, cpu="3")], policies=[policy]) == {"g": 2}


@FEW
@given(clusters(), PARAMS)
def test_placing_a_set_at_once_equals_placing_its_pods_one_by_one(cluster, params):
    with patch("scalegate.simulation.scale_up.orders.ORDERS", 0):
        at_once = added(cluster, params=params)
        with patch.object(pod_sets, "_find_independent"):
            assert added(cluster, params=params) == at_once


@FEW
@given(st.lists(st.tuples(st.integers(1, 39), st.integers(0, 15), st.integers(1, 4)), min_size=8, max_size=25), PARAMS)
def test_passing_over_full_nodes_changes_no_result(sizes, params):
    cluster = [empty_group("g", most=20), *(builders.node(f"node-{n}", cpu=str(n)) for n in range(1, 6))]
    for n, (cpu, memory, count) in enumerate(sizes):
        cluster += replicas(f"app-{n}", count, cpu=f"{cpu}00m", requests={"memory": f"{memory}Gi"})
    params |= {"max-nodes-per-scaleup": 3}
    with patch("scalegate.simulation.scale_up.orders.ORDERS", 0):
        in_one_batch = builders.evaluate(cluster, params=params)
        for size in (1, 3):
            with patch("scalegate.simulation.scale_up.room._BATCH", size):
                assert builders.evaluate(cluster, params=params) == in_one_batch


def test_generated_clusters_reach_a_maximum_and_compete_for_devices():
    def hard(cluster):
        counts, groups = added(cluster), of_kind("NodeGroup", cluster)
        claimed = sum(map(devices_claimed, of_kind("Pod", cluster).values()))
        return claimed > 4 and any(
            count == groups[name]["maxSize"] and groups[name]["template"]["slices"] for name, count in counts.items()
        )

    assert find(clusters(), hard, settings=SEARCH)
