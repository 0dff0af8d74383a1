"""Whose rules judge a node, and what becomes of the files that teams wrote for --profile karpenter."""

import pytest
import yaml

import scalegate
from scalegate.rules.layers import BUILT_IN
from tests.authoring.documents import overlay
from tests.builders import evaluate, node, outcomes, pod
from tests.karpenter import objects as o

SCRATCH = [{"name": "scratch", "emptyDir": {}}]
MIXED = [
    o.node_pool(),
    o.node("own"),
    node("other"),
    pod("a", on="own", volumes=SCRATCH, labels={"team": "db"}),
    pod("b", on="other", volumes=SCRATCH, labels={"team": "db"}),
]
PROTECT = {"id": "protect", "when": {"pod.labels.team": "db"}, "verdict": "block", "reason": "Protected"}


def reasons(**options):
    return {name: reason for name, (_, reason) in outcomes("eviction", MIXED, **options).items()}


def test_each_node_gets_the_rules_of_its_own_autoscaler():
    assert reasons() == {"a": "Evictable", "b": "LocalStorageRequested"}
    assert [(each.name, each.nodes) for each in evaluate(MIXED).autoscalers] == [
        ("Cluster Autoscaler", 1),
        ("Karpenter", 1),
    ]


def test_an_overlay_reaches_the_nodes_of_the_policy_that_it_names():
    default, own = (
        overlay({"add": PROTECT, "before": "mirror-pod"}, policy=name) for name in ("eviction", "karpenter/eviction")
    )
    assert reasons(policies=[default, overlay(policy="karpenter/eviction")]) == {"a": "Evictable", "b": "Protected"}
    assert reasons(policies=[own]) == {"a": "Protected", "b": "LocalStorageRequested"}
    changed = overlay({"replace": {**PROTECT, "id": "local-storage"}})
    warned = [{each.code for each in evaluate(MIXED, policies=files).warnings} for files in ([changed], [changed, own])]
    assert ["rules-not-for-karpenter" in codes for codes in warned] == [True, False]


@pytest.mark.parametrize("name", ["eviction", "karpenter/eviction"])
def test_under_the_profile_both_names_mean_karpenters_rules_for_every_node(name):
    assert reasons(profiles="karpenter") == {"a": "Evictable", "b": "Evictable"}
    changed = overlay({"add": PROTECT, "after": "tolerates-disruption"}, policy=name)
    assert reasons(profiles=["gke", "karpenter"], policies=[changed]) == {"a": "Protected", "b": "Protected"}
    assert outcomes("scale-down", MIXED, profiles="karpenter")["other"] == ("keep", "NotAutoscaled")


def test_every_rule_and_note_of_the_released_profile_can_still_be_named():
    names = {
        "eviction": "do-not-disrupt do-not-disrupt-yet mirror-pod long-terminating finished terminating "
        "tolerates-disruption budget-unreadable several-budgets budget-exhausted daemon-set do-not-disrupt-ignored "
        "safe-to-evict-ignored",
        "scale-down": "not-autoscaled being-deleted do-not-disrupt starting consolidation-disabled blocked-by-pod "
        "only-when-empty node-budget-exhausted input-incomplete no-place-to-move-pods waiting-for-completion "
        "drain-would-fail group-not-in-status unneeded-and-drain-fails drain-fails long-unneeded node-pool-not-listed",
    }
    files = [overlay(*({"disable": each} for each in ids.split()), policy=policy) for policy, ids in names.items()]
    assert outcomes("scale-down", MIXED, profiles="karpenter", policies=files)["own"][0] == "remove"


def test_a_whole_copy_of_the_default_rules_is_migrated_under_the_profile():
    copy = yaml.safe_load((BUILT_IN / "eviction.yaml").read_text())
    copy["rules"].insert(0, {**PROTECT, "when": {"pod.name": "a"}})
    assert reasons(profiles="karpenter", policies=[copy]) == {"a": "Protected", "b": "Evictable"}


def test_a_teams_own_profile_of_that_name_stays_in_force(tmp_path):
    (tmp_path / "profiles").mkdir()
    (tmp_path / "profiles/karpenter.yaml").write_text(yaml.safe_dump(overlay({"add": PROTECT, "before": "finished"})))
    assert reasons(profiles="karpenter", policies=tmp_path) == {"a": "Protected", "b": "Protected"}


def test_a_node_group_beside_karpenter_shrinks_only_if_cluster_autoscaler_shows():
    own = o.node("own")
    objects = [o.node_pool(), own, o.node_claim(own), node("other")]
    autoscaler = pod("autoscaler", on="own")
    autoscaler["spec"]["containers"][0]["image"] = "registry.example.com/cluster-autoscaler:v1.36.0"
    assert outcomes("scale-down", objects)["other"] == ("keep", "NotAutoscaled")
    assert outcomes("scale-down", [*objects, autoscaler])["other"][0] == "remove"


def test_the_version_and_settings_come_from_karpenters_pod():
    controller = pod("karpenter", on="other")
    controller["spec"]["containers"][0] |= {
        "image": "registry.example.com/karpenter/controller:1.8.2@sha256:" + "0" * 64,
        "args": ["--min-values-policy", "BestEffort"],
        "env": [
            {"name": "FEATURE_GATES", "value": "NodeRepair=false,SpotToSpotConsolidation=true"},
            {"name": "PREFERENCE_POLICY", "valueFrom": {"configMapKeyRef": {"name": "c", "key": "k"}}},
        ],
    }
    report = evaluate([*MIXED, controller])
    names = "karpenter-version", "spot-to-spot-consolidation", "min-values-policy", "preference-policy"
    assert [report.params[name].value for name in names] == ["1.8.2", True, "BestEffort", "Respect"]
    assert any("preference-policy can't be read" in each.message for each in report.warnings)


@pytest.mark.parametrize("setting", [{"karpenter-version": "new"}, {"preference-policy": "ignore"}])
def test_a_setting_that_karpenter_would_refuse_is_an_error(setting):
    with pytest.raises(scalegate.InputError, match=next(iter(setting))):
        evaluate(MIXED, params=setting)
