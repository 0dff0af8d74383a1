import pytest
from hypothesis import Phase, find, given, settings
from hypothesis.errors import InvalidArgument

from scalegate.api.policy_proofs import fuzz_policies
from scalegate.strategies import clusters
from tests.authoring.documents import add, document, overlay
from tests.builders import evaluate


def invariant(when, policy="eviction", **promise):
    return document("Invariants", invariants=[{"id": "promise", "policy": policy, "when": when, **promise}])


def test_a_counterexample_is_small_repeatable_and_read_by_evaluate(cli, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    when = {"namespace.labels.tier": "gold", "pod.name": {"glob": "pg-*"}, "pod.priority": {"gt": 100}}
    arguments = "policy", "fuzz", write("team/promise.yaml", [invariant(when, never="evict")]), "--seed", 3
    code, out, _ = cli(*arguments, "--seconds", 60)
    first = (tmp_path / "counterexample.yaml").read_text()
    report = cli(*out.splitlines()[-1].split()[1:], "--only", "eviction", "-o", "json").json
    assert (code, [(each["subject"], each["verdict"]) for each in report["decisions"]]) == (
        1,
        [("Pod/default/pg-x", "evict")],
    )
    cli(*arguments, "--seconds", 90)
    assert (tmp_path / "counterexample.yaml").read_text() == first
    assert sorted(path.name for path in tmp_path.iterdir()) == ["counterexample.yaml", "team"]


def test_an_invariant_about_nodes_can_be_broken():
    promise = invariant({"node.labels.keep": "me"}, "scale-down", always="keep")
    assert [each["kind"] for each in fuzz_policies(promise, seed=1, seconds=60).violation.objects] == ["Node"]


@pytest.mark.parametrize(
    ("policy", "when", "verdict", "verb"),
    [
        ("scale-up", {"newNode.gpus": {"gt": 0}, "demand.gpus": 0}, "grow", "evaluate"),
        ("karpenter/scale-up", {"nodePool.name": "costly"}, "grow", "evaluate"),
        ("karpenter/scale-down", {"nodeClaim.drifted": {"exists": True}}, "remove", "evaluate"),
        ("karpenter/eviction", {"pod.safeToEvict": "false"}, "evict", "evaluate"),
        ("drain", {"pod.namespace": "db", "node.labels.disk": "local"}, "drains", "can-drain"),
        ("gate", {"workload.kind": "CronJob", "workload.labels.team": "ml"}, "pass", "check"),
    ],
)
def test_an_invariant_of_any_policy_is_broken_by_a_cluster_that_its_verb_shows(
    cli, write, tmp_path, monkeypatch, policy, when, verdict, verb
):
    monkeypatch.setattr("scalegate.authoring.fuzzing._SHRINKING_STEPS", 10)
    path = write("promise.yaml", [invariant(when, policy, never=verdict)])
    code, out, _ = cli("policy", "fuzz", path, "--seed", 1, "--seconds", 300, "--counterexample", tmp_path / "c.yaml")
    command = out.splitlines()[-1].split()[1:]
    subject = next(word for word in out.splitlines()[1].split() if "/" in word)
    shown = {(each["subject"], each["verdict"]) for each in cli(*command, "-o", "json").json["decisions"]}
    assert (code, out.split()[1], command[0], (subject, verdict) in shown) == (1, "promise", verb, True)


def test_under_the_profile_karpenter_an_invariant_of_eviction_is_about_karpenters_rules():
    promise = invariant({"pod.safeToEvict": "false"}, never="evict")
    assert fuzz_policies(promise, seed=1, seconds=300, profiles="karpenter").violation.invariant == "promise"


def test_a_cel_condition_that_fails_on_some_objects_is_found():
    report = fuzz_policies(overlay(add({"cel": "object.spec.priority > 5"})), seed=1, seconds=60)
    assert report.violation.invariant == "no-condition-fails"


def test_an_invariant_that_nothing_met_is_not_said_to_hold(cli, write):
    path = write("promise.yaml", [invariant({"cel": "has(object.spec.hostPID)"}, never="evict")])
    code, out, err = cli("policy", "fuzz", path, "--seed", 1, "--seconds", 0.1)
    assert (code, "untried  promise" in out, "Fuzzing" in err) == (0, True, True)


@pytest.mark.parametrize(
    ("mistake", "said"),
    [
        (invariant({}), "exactly one of"),
        (invariant({}, never="evicted"), "Did you mean evict?"),
        (invariant({"pod.namespce": "db"}, never="evict"), "Did you mean pod.namespace?"),
        (invariant({}, "gates", never="pass"), "Did you mean gate?"),
    ],
)
def test_a_mistake_in_an_invariant_is_named(cli, write, mistake, said):
    code, _, err = cli("policy", "fuzz", write("promise.yaml", [mistake]))
    assert (code, said in err) == (2, True)


@pytest.mark.parametrize("like", [{"pod.namespce": "db"}, {"pod.age": "old"}, {"pod.mirror": True, "node.gpus": 1}])
def test_the_generator_checks_its_arguments(like):
    with pytest.raises(InvalidArgument):
        clusters(like=[like])


@given(clusters())
def test_the_generator_adds_new_kinds_only_if_asked(cluster):
    assert not {"NodePool", "NodeClaim", "InstanceTypes"} & {each["kind"] for each in cluster}
    assert not any("template" in each.get("spec", {}) for each in cluster)


def test_the_generator_gives_the_facts_that_it_is_asked_for():
    like = {"pod.namespace": "db", "pod.labels.a": "b", "pod.age": "90s", "budget.disruptionsAllowed": 0}
    marked = overlay(add(like))

    def meets(cluster):
        return any(each.rule == "mine" for each in evaluate(cluster, policies=marked, only="eviction").decisions)

    assert find(clusters(like=[like], max_pods=1), meets, settings=settings(phases=[Phase.generate]))
