"""Plans, fixes and fits, checked on the plain objects, without the ledger's own sums."""

from collections import Counter, defaultdict
from copy import deepcopy

from hypothesis import Phase, example, find, given, settings
from hypothesis import strategies as st

from scalegate.api.fit import fit
from scalegate.api.plan import plan
from tests import builders as make
from tests.builders import CA, HOST, NOW, ZONE

APPS = ("web", "db", "batch")
QUICK = settings(max_examples=35)
UNSHRUNK = settings(max_examples=300, phases=[Phase.generate])
QUIRKS = (
    *[{}] * 5,
    {"volumes": [{"name": "tmp", "emptyDir": {}}]},
    {"annotations": {CA + "safe-to-evict": "false"}},
    {"annotations": {CA + "safe-to-evict": "true"}},
    {"owner": None},
)


@st.composite
def clusters(draw):
    """No node is overcommitted to begin with. CPU is in whole cores."""
    objects = [make.gpu_class(), make.node_group("general", minSize=draw(st.integers(0, 2)))]
    for name in (f"n{index}" for index in range(draw(st.integers(4, 7)))):
        cpu, gpus = draw(st.sampled_from([8, 4])), draw(st.sampled_from([0, 4]))
        labels = {ZONE: draw(st.sampled_from("xy")), "node.kubernetes.io/instance-type": f"gpus-{gpus}"}
        objects += [make.node(name, str(cpu), labels=labels), *([make.gpu_slice(name, gpus)] if gpus else [])]
        for index in range(draw(st.sampled_from([1, 2, 3, 0]))):
            wants, app, own = draw(st.integers(1, 2)), draw(st.sampled_from(APPS)), f"{name}-{index}"
            if (cpu := cpu - wants) < 0:
                break
            options = {"owner": f"ReplicaSet/{app}", **draw(st.sampled_from(QUIRKS))}
            if gpus and draw(st.booleans()):
                objects.append(make.claim(own, on=name, first=index))
                options["resourceClaims"] = make.uses(own)
            objects.append(make.pod(own, on=name, cpu=str(wants), labels={"app": app}, **options))
    for index in range(draw(st.integers(0, 1))):
        objects += [make.claim("new"), make.pod(f"new-{index}", cpu="1", resourceClaims=make.uses("new"))]
    for index, app in enumerate([*APPS[:2], *draw(st.lists(st.sampled_from(APPS), max_size=1))]):
        objects.append(make.budget(f"{app}-{index}", {"app": app}, draw(st.sampled_from([1, 1, 0, 2]))))
    return objects


def of_kind(objects, kind):
    return {each["metadata"]["name"]: each for each in objects if each["kind"] == kind}


def name_in(subject):
    return subject.rpartition("/")[2]


def carried_out(objects, landings, removals):
    """The objects afterwards. It asserts that each step is possible when its turn comes."""
    objects = deepcopy(objects)
    pods, claims, gone = of_kind(objects, "Pod"), of_kind(objects, "ResourceClaim"), set()
    steps = [(None, [each for each in landings if each.to]), *((each.node, each.moves) for each in removals)]
    for node, moves in steps:
        if node:
            gone.add(node)
            assert {name_in(m.pod) for m in moves} == {n for n, p in pods.items() if p["spec"].get("nodeName") == node}
        for move in moves:
            assert move.to not in {each.node for each in removals} | gone
            pod = pods[name_in(move.pod)]
            pod["spec"]["nodeName"] = move.to
            for used in pod["spec"].get("resourceClaims", ()):
                ((_, pool, device),) = (each.split("/") for each in move.devices)
                assert pool == move.to
                name = used["resourceClaimName"]
                claims[name]["status"] = make.claim(name, on=pool, first=int(device.removeprefix("gpu-")))["status"]
        assert_nothing_is_overcommitted(objects)
    return [
        each for each in objects if each["metadata"]["name"] not in gone and each["spec"].get("nodeName") not in gone
    ]


def assert_nothing_is_overcommitted(objects):
    asked = Counter()
    for pod in of_kind(objects, "Pod").values():
        asked[pod["spec"].get("nodeName")] += int(pod["spec"]["containers"][0]["resources"]["requests"]["cpu"])
    for name, node in of_kind(objects, "Node").items():
        assert asked[name] <= int(node["status"]["allocatable"]["cpu"])
    allocations = (
        each["status"]["allocation"] for each in of_kind(objects, "ResourceClaim").values() if "status" in each
    )
    held = [(result["pool"], result["device"]) for each in allocations for result in each["devices"]["results"]]
    assert len(held) == len(set(held))


def assert_budgets_are_spent_once(objects, removals):
    pods = of_kind(objects, "Pod")
    for budget in of_kind(objects, "PodDisruptionBudget").values():
        left = defaultdict(lambda budget=budget: budget["status"]["disruptionsAllowed"])
        selected = budget["spec"]["selector"]["matchLabels"]
        for removal in removals:
            if evicted := sum(pods[name_in(m.pod)]["metadata"].get("labels") == selected for m in removal.moves):
                assert left[removal.wave] >= 1
                left[removal.wave] -= evicted


LANDS_ON_AN_EMPTY_NODE = [
    *(make.node_group("general", minSize=0), make.node("empty"), make.node("full", "8")),
    *(make.pod("running", on="full", cpu="5"), make.pod("pending", cpu="1")),
]


@QUICK
@example(LANDS_ON_AN_EMPTY_NODE)
@given(clusters())
def test_a_plan_can_be_carried_out(objects):
    planned = plan(objects, now=NOW)
    after = carried_out(objects, planned.landings, planned.removals)
    assert_budgets_are_spent_once(objects, planned.removals)
    assert len(of_kind(after, "Node")) >= of_kind(objects, "NodeGroup")["general"]["spec"]["minSize"]
    assert plan(objects[::-1], now=NOW) == planned


def test_generated_clusters_have_plans_worth_checking():
    def reaches(test):
        find(clusters(), lambda objects: test(plan(objects, now=NOW)), settings=UNSHRUNK)

    reaches(lambda planned: any(removal.wave > 1 for removal in planned.removals))
    reaches(lambda planned: any(move.devices for removal in planned.removals for move in removal.moves))
    reaches(lambda planned: any(len(fix.changes) > 1 for fix in planned.fixes))


@st.composite
def replica_specs(draw):
    key = draw(st.sampled_from([HOST, ZONE]))
    constraints = (
        {},
        {"resourceClaims": make.uses_template("gpu")},
        {"topologySpreadConstraints": make.spread("new", key)},
        {"affinity": make.apart("new", key)},
    )
    return {"cpu": str(draw(st.integers(1, 3))), **draw(st.sampled_from(constraints))}


@QUICK
@given(clusters(), replica_specs(), st.integers(1, 7))
def test_a_fit_of_n_equals_n_single_placements(objects, spec, count):
    objects = [*objects, make.claim_template("gpu")]
    (found,) = fit([make.workload("Job", "new", count, **spec)], objects, now=NOW).workloads
    placed = Counter()
    for name in (f"single-{index}" for index in range(count)):
        single = {"labels": {"app": "new"}, **spec}
        nodes = make.decisions("pending", [*objects, make.pod(name, **single)], only="pending")[name].details["nodes"]
        if not nodes:
            break
        placed[nodes[0]] += 1
        if "resourceClaims" in spec:
            claims = (each for each in of_kind(objects, "ResourceClaim").values() if "status" in each)
            results = (each["status"]["allocation"]["devices"]["results"][0] for each in claims)
            taken = {each["device"] for each in results if each["pool"] == nodes[0]}
            objects.append(make.claim(name, on=nodes[0], first=min(n for n in range(4) if f"gpu-{n}" not in taken)))
            single["resourceClaims"] = make.uses(name)
        objects.append(make.pod(name, on=nodes[0], **single))
    assert (found.fit, found.nodes) == (placed.total(), placed)
