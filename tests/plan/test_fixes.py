import json
import shlex

import pytest
import yaml

from scalegate import InputError, explain, plan
from scalegate.fixes.patches import patch_for
from scalegate.simulation.budgets import Budgets
from scalegate.simulation.edits import Patcher
from scalegate.sources.reader import read_cluster
from scalegate_schemas.objects.pods import Pod
from scalegate_schemas.objects.workloads import Budget
from tests.builders import (
    CA,
    HOST,
    NOW,
    ago,
    budget,
    node,
    node_group,
    obj,
    owned_by,
    pod,
    spread,
    taint,
    workload,
)

APP = {"app": "cart"}
PINNED = {CA + "safe-to-evict": "false"}
SCRATCH = [{"name": "tmp", "emptyDir": {}}]
SPARE = node("spare", cpu="64", group=None)
TYPE = "node.kubernetes.io/instance-type"
NOT_READY = {"conditions": [{"type": "Ready", "status": "False"}]}


def planned(objects, **options):
    return plan([SPARE, *objects], now=NOW, **options)


def app(nodes, kind="StatefulSet", name="cart", namespace="default", marks=None, on_pods=None, **spec):
    """A workload with one pod on each of the nodes. `on_pods` is what its pods have and its template hasn't."""
    spec = {"labels": {"app": name}, "namespace": namespace, **spec}
    owner = workload(kind, name, len(nodes), **spec)
    owner["metadata"] |= marks or {}
    return [owner, *(pod(f"{name}-{on}", on, owner=f"{kind}/{name}", **spec | (on_pods or {})) for on in nodes)]


def patches(fix):
    return [(patch.target.subject, patch.patch) for change in fix.changes for patch in change.patches]


def freed(fix):
    return [each.node for each in fix.removals]


def test_a_budget_is_relaxed_to_one_disruption_however_many_nodes_wait():
    (fix,) = planned([*map(node, "abc"), *app("abc"), budget("cart", APP, minAvailable=3)]).fixes
    assert patches(fix) == [("PodDisruptionBudget/default/cart", {"spec": {"minAvailable": None, "maxUnavailable": 1}})]
    assert [each.wave for each in fix.removals] == [1, 2, 3]


def test_an_annotation_that_a_rollout_sets_over_its_template_is_changed_there():
    rollout, running = app("a", "Rollout", on_pods={"annotations": PINNED})
    rollout["apiVersion"] = "argoproj.io/v1alpha1"
    rollout["spec"]["strategy"] = {"canary": {"stableMetadata": {"annotations": PINNED}}}
    replica_set = owned_by(workload("ReplicaSet", "cart-1"), "Rollout/cart")
    replica_set["metadata"]["ownerReferences"][0]["apiVersion"] = rollout["apiVersion"]
    (fix,) = planned([node("a"), rollout, replica_set, owned_by(running, "ReplicaSet/cart-1")]).fixes
    subject, patch = patches(fix)[0]
    assert (subject, freed(fix)) == ("Rollout/default/cart", ["a"])
    assert list(patch["spec"]["strategy"]["canary"]["stableMetadata"]["annotations"]) == list(PINNED)


def test_pods_without_a_scale_get_a_whole_min_available():
    (fix,) = planned([*map(node, "ab"), *app("ab", "Job"), budget("cart", APP, minAvailable=2)]).fixes
    assert patches(fix)[0][1] == {"spec": {"minAvailable": 1, "maxUnavailable": None}}


@pytest.mark.parametrize(("limit", "more"), [({"minAvailable": 1}, []), ({"maxUnavailable": 0}, ["minAvailable"])])
def test_a_single_replica_gets_a_second_and_is_not_taken_down(limit, more):
    (fix,) = planned([node("a"), *app("a"), budget("cart", APP, **limit)]).fixes
    assert patches(fix)[0] == ("StatefulSet/default/cart", {"spec": {"replicas": 2}})
    assert ([change.key for change in fix.changes[1:]], fix.cautions) == (more, set())


def test_replicas_are_raised_on_the_scaler_that_owns_them():
    spec = {"scaleTargetRef": {"kind": "StatefulSet", "name": "cart"}, "minReplicas": 1, "maxReplicas": 1}
    scaler = obj("autoscaling/v2", "HorizontalPodAutoscaler", "h", spec=spec)
    (fix,) = planned([node("a"), *app("a"), scaler, budget("cart", APP, minAvailable=1)]).fixes
    assert patches(fix) == [("HorizontalPodAutoscaler/default/h", {"spec": {"minReplicas": 2, "maxReplicas": 2}})]


def test_with_no_room_for_a_second_replica_the_budget_is_relaxed_with_a_caution():
    objects = [node("a"), node("b", "2", group=None), *app("a", cpu="2"), budget("cart", APP, minAvailable=1)]
    (fix,) = plan(objects, now=NOW).fixes
    assert (fix.changes[0].kind, "the service is down" in fix.cautions.pop()) == ("relax-budget", True)


@pytest.mark.parametrize("limit", [{"maxUnavailable": 1}, {"maxUnavailable": "100%"}, {"minAvailable": 2}])
def test_a_budget_that_unhealthy_pods_have_spent_is_not_relaxed(limit):
    objects = [SPARE, *map(node, "ab"), *app("ab", on_pods={"status": NOT_READY}), budget("cart", APP, **limit)]
    answer = explain("node/a", objects, now=NOW)
    assert (answer.fixes, plan(objects, now=NOW).fixes) == ([], [])
    assert answer.blockers[0].fix.startswith("Repair the pods")


def test_a_budget_that_only_waits_for_its_status_is_no_fix():
    assert planned([*map(node, "ab"), *app("ab"), budget("cart", APP, 0, maxUnavailable=1)]).fixes == []


def test_a_system_pod_needs_no_fix_where_it_soon_stops_blocking():
    objects = [node("a"), pod("dns", "a", "kube-system", created=ago(minutes=5))]
    assert planned(objects).fixes == []
    assert freed(planned(objects, params={"blocking-system-pod-distruption-timeout": "1000h"}).fixes[0]) == ["a"]


def test_a_wide_budget_is_narrowed_and_keeps_its_other_pods():
    budgets = [budget("own", APP, maxUnavailable=1), budget("wide", {}, maxUnavailable=1)]
    (fix,) = planned([node("a"), *app("a"), *app(["spare"], name="mail"), *budgets]).fixes
    term = {"key": "app", "operator": "NotIn", "values": ["cart"]}
    assert patches(fix) == [("PodDisruptionBudget/default/wide", {"spec": {"selector": {"matchExpressions": [term]}}})]


@pytest.mark.parametrize("names", [("strict", "wide"), ("strict", "lax")])
def test_of_two_budgets_for_the_same_pods_the_stricter_is_kept(names):
    budgets = [budget(name, APP, maxUnavailable=count) for name, count in zip(names, (1, 3), strict=True)]
    (fix,) = planned([*map(node, "abc"), *app("abc"), *budgets]).fixes
    assert patches(fix) == [(f"PodDisruptionBudget/default/{names[1]}", {})]


def test_relaxing_a_budget_over_single_pods_carries_a_caution():
    objects = [*app("a", "ReplicaSet"), *app("b", "ReplicaSet", "mail"), budget("all", {}, minAvailable=2)]
    (fix,) = planned([node("a"), node("b"), *objects]).fixes
    assert fix.cautions == {"Its workload has only one pod, so it is down while that pod moves."}


def test_a_job_and_a_database_carry_cautions_and_rank_below_a_safe_fix():
    objects = [node("a"), node("b", has={"nvidia.com/gpu": "8"}), node("c", "16")]
    for on, kind in zip("abc", ("Deployment", "Job", "StatefulSet"), strict=True):
        objects += app(on, kind.replace("Deployment", "ReplicaSet"), on, annotations=PINNED)
    safe, job, database = planned(objects).fixes
    assert (freed(safe), safe.cautions) == (["a"], set())
    assert ("running job" in job.cautions.pop(), "database" in database.cautions.pop()) == (True, True)
    assert [target for target, _ in patches(job)] == ["Pod/default/b-b"], "a Job's template can't be changed"


def test_an_annotation_that_only_the_pod_has_is_removed_from_the_pod():
    (fix,) = planned([node("a"), *app("a", on_pods={"annotations": PINNED})]).fixes
    assert [target for target, _ in patches(fix)] == ["Pod/default/cart-a"]


def test_volumes_are_added_to_those_that_are_excused_already():
    volumes = [{"name": name, "emptyDir": {}} for name in "abcdefg"]
    excused = {CA + "safe-to-evict-local-volumes": "b"}
    assert (
        planned([node("a"), *app("a", volumes=volumes, annotations=excused)]).fixes[0].changes[0].value
        == "b,a,c,d,e,f,g"
    )


def test_volumes_that_no_template_has_are_one_fix_in_the_injector():
    meshed = [each for on in "abc" for each in app(on, "ReplicaSet", on, on_pods={"volumes": SCRATCH})]
    (fix,) = planned([*map(node, "abc"), *meshed]).fixes
    assert (freed(fix), [change.subject for change in fix.changes]) == (list("abc"), ["Injector/tmp"])


def test_forty_runners_are_one_fix():
    names = [f"runner-{number}" for number in range(40)]
    runners = [pod(name, "ab"[at % 2], cpu="1m", owner=f"EphemeralRunner/{name}") for at, name in enumerate(names)]
    (fix,) = planned([*map(node, "ab"), *runners]).fixes
    assert ([change.subject for change in fix.changes], freed(fix)) == (["EphemeralRunner/default/*"], ["a", "b"])


def test_a_flag_is_one_fix_for_the_pods_of_several_operators():
    pods = [pod(on, on, owner=f"{kind}/x") for on, kind in zip("ab", ("Cache", "Queue"), strict=True)]
    flag = planned([*map(node, "ab"), *pods]).fixes[-1]
    assert ([change.key for change in flag.changes], freed(flag)) == (
        ["skip-nodes-with-custom-controller-pods"],
        ["a", "b"],
    )


def test_an_operators_pod_is_annotated_in_the_operators_object_too():
    primary = pod("db-1", "a", owner="Cluster/db")
    primary["metadata"]["ownerReferences"][0]["apiVersion"] = "postgresql.cnpg.io/v1"
    fix = next(each for each in planned([node("a"), primary]).fixes if each.changes[0].kind == "annotate")
    safe = {"annotations": {CA + "safe-to-evict": "true"}}
    assert patches(fix) == [
        ("Cluster/default/db", {"spec": {"inheritedMetadata": safe}}),
        ("Pod/default/db-1", {"metadata": safe}),
    ]
    assert fix.changes[0].patches[0].command.startswith("kubectl patch cluster.postgresql.cnpg.io/db ")
    assert "primary" in fix.cautions.pop()


def test_a_spread_over_hosts_gets_to_honor_taints():
    objects = [*map(node, "abc"), *app("abc", topologySpreadConstraints=spread("cart", HOST))]
    answer = explain("node/a", objects, now=NOW)
    (fix,) = answer.fixes
    assert patches(fix)[0][1]["spec"]["template"]["spec"] == {
        "topologySpreadConstraints": spread("cart", HOST, nodeTaintsPolicy="Honor")
    }
    assert "empty domain" in answer.blockers[0].causes[0]


def test_a_toleration_is_a_fix_only_where_room_is_not_the_trouble():
    objects = [node("a"), node("b", group=None, taints=[taint("batch")]), *app("a")]
    (fix,) = plan(objects, now=NOW).fixes
    assert patches(fix)[0][1]["spec"]["template"]["spec"] == {"tolerations": [{"key": "batch", "operator": "Exists"}]}
    assert plan([*objects, node("full", "50m", group=None)], now=NOW).fixes == []


@pytest.mark.parametrize(
    ("marks", "manager"),
    [
        (
            {"annotations": {"meta.helm.sh/release-name": "r", "meta.helm.sh/release-namespace": "n"}},
            "the Helm release n/r",
        ),
        ({"annotations": {"argocd.argoproj.io/tracking-id": "shop:apps/x:y/z"}}, "the Argo CD application shop"),
        ({"labels": {"kustomize.toolkit.fluxcd.io/name": "apps"}}, "the Flux Kustomization apps"),
        (
            {"ownerReferences": [{"apiVersion": "x.io/v1", "kind": "Kafka", "name": "k", "controller": True}]},
            "the operator of the Kafka k",
        ),
    ],
)
def test_a_patch_names_what_would_undo_it(marks, manager):
    (fix,) = planned([node("a"), *app("a", marks=marks, annotations=PINNED)]).fixes
    assert [(each.target.kind, each.managed_by) for each in fix.changes[0].patches] == [("StatefulSet", [manager])]


def test_a_deployment_that_is_not_in_the_dump_is_still_the_one_to_patch():
    alone = pod("web-7d9-x", "a", owner="ReplicaSet/web-7d9", labels={"pod-template-hash": "7d9"}, annotations=PINNED)
    assert patches(planned([node("a"), alone]).fixes[0])[0][0] == "Deployment/default/web"


def test_the_kubectl_line_survives_a_shell():
    name, volume = "it's; $(true)", [{"name": "a'b `c`", "emptyDir": {}}]
    (patch,) = planned([node("a"), *app("a", name=name, volumes=volume)]).fixes[0].changes[0].patches
    words = shlex.split(patch.command)
    assert (words[2], json.loads(words[-1])) == (f"statefulset.apps/{name}", patch.patch)


def test_failed_drains_keep_a_node_until_their_cause_is_fixed():
    failure = {"reason": "ScaleDownFailed", "count": 412, "lastTimestamp": ago(minutes=5), "message": "timed out"}
    event = obj("v1", "Event", "e", involvedObject={"kind": "Node", "name": "a"}, **failure)
    safe = app(["a", "spare"], annotations={CA + "safe-to-evict": "true"})
    answer = planned([node("a"), event, *safe])
    assert (answer.removals, answer.fixes) == ([], [])
    assert any("412 times" in each.message for each in answer.warnings)
    (fix,) = planned([node("a"), event, *safe, budget("cart", APP, minAvailable=2)]).fixes
    assert freed(fix) == ["a"]


BLOCKED = [
    *map(node, "abc"),
    *(node("d", group="kept"), node_group("kept", minSize=1), node("e"), pod("busy", "e", cpu="2400m")),
    *(*app("a"), budget("cart", APP, minAvailable=1), *app("b", name="mail", annotations=PINNED)),
    pod("bare", "c", owner=None),
]


def test_patches_are_taken_back_and_show_before_and_after(cli, write):
    cluster = write("cluster.yaml", [SPARE, *BLOCKED])
    written = cli("plan", cluster, "-o", "patch").out
    assert {each["target"]["kind"] for each in yaml.safe_load_all(written)} == {
        "StatefulSet",
        "Pod",
        "NodeGroup",
        "Params",
    }
    answer = cli("plan", cluster, "--apply", write("all.yaml", written), "-o", "json").json
    assert (answer["before"]["nodes"], sorted(each["node"] for each in answer["removals"])) == ([], list("abcde"))
    first = cli("plan", cluster, "--apply", write("one.yaml", cli("plan", cluster, "-o", "patch", "--fix", 1).out)).out
    assert "Before the what-if: no node could go.\n  Now go too: a." in first
    assert cli("plan", cluster, "-o", "patch", "--fix", 99).code == 2


def test_a_patch_file_begins_with_what_puts_it_in_doubt(cli, write):
    written = cli("plan", write("cluster.yaml", [node("a"), node_group("general", minSize=1)]), "-o", "patch").out
    assert written.startswith("# The input has no Pods")
    assert [each["target"]["kind"] for each in yaml.safe_load_all(written)] == ["NodeGroup"]


def patch_file(kind, name, body, namespace="default"):
    target = {"kind": kind, "namespace": namespace, "name": name}
    return {"apiVersion": "scalegate/v1", "kind": "Patch", "target": target, "patch": body}


@pytest.mark.parametrize(
    ("patch", "message"),
    [
        (patch_file("StatefulSet", "carts", {}), "Did you mean StatefulSet/default/cart?"),
        (patch_file("NodeGroup", "kep", {"spec": {"minSize": 0}}, ""), "Did you mean kept?"),
        (patch_file("StatefulSet", "cart", {"spec": {"replicas": "two"}}), "needs spec.replicas from 0"),
        (patch_file("PodDisruptionBudget", "cart", {"spec": {"minAvailable": []}}), "is malformed once patched"),
        (patch_file("Pod", "bare", {"metadata": {"name": "other"}}), "can't rename"),
        (patch_file("Pod", "bare", {"spec": None}), "is malformed once patched"),
        (patch_file("StatefulSet", "cart", {"spec": {"template": {"spec": 3}}}), "is malformed once patched"),
        (patch_file("Params", "", {"skip-nodes": False}, ""), "unknown param"),
        ({**patch_file("Pod", "bare", {}), "pacth": {}}, "not a valid Patch"),
    ],
)
def test_a_patch_that_cannot_be_applied_is_an_error(patch, message):
    with pytest.raises(InputError, match=message):
        planned(BLOCKED, apply=patch)


def test_a_patch_that_changes_what_pods_request_has_them_placed_anew():
    containers = [{"name": "main", "resources": {"requests": {"cpu": "32"}}}]
    bigger = patch_file("StatefulSet", "cart", {"spec": {"template": {"spec": {"containers": containers}}}})
    assert [each.to for each in planned([node("a"), *app("a")], apply=bigger).landings] == ["spare"]


def team_cluster():
    spaces = [obj("v1", "Namespace", name, labels={"team": name}) for name in ("shop", "data")]
    nodes = [node(name, labels={TYPE: "m"}) for name in "abc"]
    own = {"labels": {"team": "<b>pay"}}
    return [
        *(*spaces, *nodes, *app("ab", namespace="shop", annotations=PINNED)),
        *app("b", name="db", namespace="data", annotations=PINNED),
        *app("c", name="ledger", namespace="shop", marks=own, annotations=PINNED),
    ]


def test_a_node_that_two_teams_block_is_shared_equally():
    answer = planned(team_cluster(), by="team", prices={"m": 2})
    assert [(each.name, each.nodes, each.hourly_cost) for each in answer.teams] == [
        ("shop", {"a": 1, "b": 0.5}, 3),
        ("<b>pay", {"c": 1}, 2),
        ("data", {"b": 0.5}, 1),
    ]
    assert [[freed(answer.fixes[at]) for at in each.fixes] for each in answer.teams] == [
        [["a"], ["b"]],
        [["c"]],
        [["b"]],
    ]
    with pytest.raises(InputError, match="Did you mean team"):
        planned(team_cluster(), by="teams")


def test_flags_and_minimums_are_no_teams_fixes():
    answer = planned(BLOCKED, by="app")
    assert {answer.fixes[at].changes[0].kind for at in answer.fixes_for_all} == {"set-flag", "lower-minimum"}


def test_markdown_has_a_part_for_each_team(cli, write):
    text = cli("plan", write("cluster.yaml", [SPARE, *team_cluster()]), "--by", "team", "-o", "markdown").out
    part = text.split("\n## team=\\<b\\>pay\n")[1].split("\n## ")[0]
    assert "```sh\nkubectl patch statefulset.apps/ledger --namespace=shop" in part
    assert "cart" not in part
    assert "Autoscaler: Cluster Autoscaler" in text


def test_spot_nodes_have_their_own_price():
    nodes = [node("a", labels={TYPE: "m"}), node("b", labels={TYPE: "m", "eks.amazonaws.com/capacityType": "SPOT"})]
    assert planned(nodes, prices={"m": {"on-demand": 1, "spot": 0.25}}).frees.hourly_cost == 1.25
    assert "no-spot-price" in [each.code for each in planned(nodes, prices={"m": 1}).warnings]


@pytest.mark.parametrize(
    "mark", [{"node-role.kubernetes.io/spot-worker": "true"}, {"cloud.google.com/gke-spot": "true"}]
)
def test_a_catalog_and_a_price_file_agree_on_what_is_spot(mark):
    nodes, prices = [node("a", labels={TYPE: "m", **mark})], {"on-demand": 1, "spot": 0.25}
    offerings = [{"capacityType": bought, "price": price} for bought, price in prices.items()]
    kind = {"name": "m", "allocatable": {"cpu": 4, "memory": "16Gi"}, "offerings": offerings}
    catalog = obj("scalegate/v1", "InstanceTypes", "catalog", instanceTypes=[kind])
    assert (
        planned([*nodes, catalog]).frees.hourly_cost == planned(nodes, prices={"m": prices}).frees.hourly_cost == 0.25
    )


def test_the_owner_of_a_cron_jobs_pod_is_patched_for_the_runs_to_come():
    template = workload("Job", "x", annotations=PINNED)["spec"]
    cron = obj("batch/v1", "CronJob", "nightly", spec={"jobTemplate": {"spec": template}})
    job, running = app("a", "Job", annotations=PINNED)
    (fix,) = planned([node("a"), cron, owned_by(job, "CronJob/nightly"), running]).fixes
    assert [target for target, _ in patches(fix)] == ["CronJob/default/nightly", "Pod/default/cart-a"]
    assert "jobTemplate" in patches(fix)[0][1]["spec"]


def test_a_second_replica_of_a_stateful_set_gets_its_own_claim_and_the_other_volumes():
    own = {"name": "data", "persistentVolumeClaim": {"claimName": "data-cart-a"}}
    objects = [node("a"), *app("a", volumes=SCRATCH, on_pods={"volumes": [*SCRATCH, own]})]
    patcher = Patcher(Budgets(read_cluster(objects, keep_raw=True).cluster()))
    patch = patch_for(patcher, "StatefulSet/default/cart", {"spec": {"replicas": 2}})
    (added,) = patcher.apply([patch], patcher.cluster.all(Pod)).added
    assert [each.name for each in added.spec.volumes] == ["tmp"]


def test_a_budget_with_a_new_selector_counts_the_pods_that_it_now_selects():
    objects = [*map(node, "abc"), *app("abc"), *app("a", name="web"), budget("all", {}, minAvailable=1)]
    patcher = Patcher(Budgets(read_cluster(objects, keep_raw=True).cluster()))
    patch = patch_for(patcher, "PodDisruptionBudget/default/all", {"spec": {"selector": {"matchLabels": APP}}})
    (narrowed,) = patcher.apply([patch], patcher.cluster.all(Pod)).cluster.all(Budget)
    assert (narrowed.status.expected_pods, narrowed.status.disruptions_allowed) == (3, 2)


def test_applying_a_workload_leaves_the_status_of_other_budgets_alone():
    objects = [*map(node, "ab"), *app("ab"), budget("cart", APP, allowed=0, minAvailable=1)]
    assert planned(objects, apply=[workload("Deployment", "other")]).removals == []
