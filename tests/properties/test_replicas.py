"""Judging equal replicas once gives what judging each of them gives."""

from copy import deepcopy

from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

from scalegate.api.settings import library_for
from scalegate.decisions.pipeline import run_policies, start_run
from scalegate.decisions.report import report_of
from scalegate.sources.reader import read_cluster
from scalegate.strategies import clusters, overlays
from scalegate_schemas.objects.pods import MIRROR
from tests.authoring.documents import add, overlay
from tests.builders import CA, NOW, ago, budget, pod, workload
from tests.karpenter import objects as o

AGES = [ago(seconds=10), ago(minutes=10), ago(hours=3), ago(hours=4)]
OWN = [
    *({"annotations": {key: "true"}} for key in ("scratch", CA + "safe-to-evict", "safe-to-evic", MIRROR)),
    *({"labels": {key: "true"}} for key in ("scratch", "chosen", CA + "safe-to-evict")),
    {"spec": {"containers": [{"name": "c", "resources": {"requests": {"cpu": "7m"}}}]}},
    {"spec": {"volumes": [{"name": "own", "emptyDir": {}}]}},
    {"spec": {"tolerations": [{"operator": "Exists"}]}},
    {"spec": {"priority": 1, "priorityClassName": "general"}},
    {"spec": {"resourceClaims": [{"name": "own", "resourceClaimName": "own"}]}},
]


def with_replicas(cluster):
    """Each pod several times, with a name and an age of its own. All but the first four have more of their own."""
    objects = [each for each in cluster if each["kind"] != "Pod"]
    for original in (each for each in cluster if each["kind"] == "Pod"):
        for suffix, (created, own) in enumerate([*((age, {}) for age in AGES), *((AGES[0], each) for each in OWN)]):
            objects.append(replica := deepcopy(original))
            replica["metadata"].update(name=f"{original['metadata']['name']}-{suffix:02}", creationTimestamp=created)
            for part in ("labels", "annotations"):
                replica["metadata"].setdefault(part, {}).update(own.get(part, {}))
            replica["spec"].update(own.get("spec", {}))
    return [*objects, budget("own", {"chosen": "true"}, allowed=0)]


def judged(objects, policies, cached):
    # A watcher sees the facts of every subject, so it turns the cache off.
    run = start_run(read_cluster(objects), library_for(policies), NOW, None if cached else lambda *_: None)
    run_policies(run, ["eviction"])
    return run


@given(
    clusters(include="karpenter", max_pods=3, max_requests=0).map(with_replicas),
    st.lists(overlays("eviction") | overlays("karpenter/eviction"), max_size=1),
)
def test_results_with_the_replica_cache_equal_those_without(cluster, policies):
    cached, plain = (judged(cluster, policies, cached) for cached in (True, False))
    assert report_of(cached) == report_of(plain)
    assert [each.outputs for each in cached.evictions.values()] == [each.outputs for each in plain.evictions.values()]


def test_generated_replicas_share_some_decisions_and_differ_in_others():
    def both(cluster):
        found = list(judged(cluster, [], cached=True).evictions.values())
        shared = len({id(each.notes) for each in found}) < len(found)
        return shared and any(
            young.verdict != old.verdict for young, old in zip(found[::16], found[2::16], strict=True)
        )

    generated = clusters(like=[{"pod.namespace": "kube-system"}], max_requests=0).map(with_replicas)
    assert find(generated, both, settings=settings(max_examples=500, phases=[Phase.generate]))


def test_a_label_or_annotation_tells_replicas_apart_only_if_a_rule_reads_it():
    def judgements(*policies):
        pods = [
            pod(f"p{n}", "a", labels={"index": str(n)}, annotations={"ip": str(n)}, cpu=f"{n + 1}m") for n in range(3)
        ]
        for each in pods:
            each["metadata"]["ownerReferences"] = pods[0]["metadata"]["ownerReferences"]
        return len({id(each.notes) for each in judged(pods, policies, cached=True).evictions.values()})

    def reading(fact):
        return overlay(add({fact: "1"}, "block", before="otherwise"))

    assert [judgements(), judgements(reading("pod.labels.index")), judgements(reading("pod.annotations.ip"))] == [
        1,
        3,
        3,
    ]


def test_a_replica_that_has_finished_is_not_judged_as_those_that_run():
    pods = [pod(name, "a", annotations={CA + "safe-to-evict": "on-completion"}) for name in "pq"]
    pods[1]["status"]["phase"] = "Succeeded"
    running, finished = judged(pods, [], cached=True).evictions.values()
    assert running.rule != finished.rule


def test_replicas_on_karpenters_nodes_are_judged_once_unless_their_protection_is_timed():
    def verdicts(annotations):
        pods = [o.pod(f"p{hours}", "a", app="web", annotations=annotations) for hours in (3, 5)]
        for each, hours in zip(pods, (3, 5), strict=True):
            each["metadata"]["creationTimestamp"] = each["status"]["startTime"] = ago(hours=hours)
        found = judged([o.node_pool(), o.node("a"), *pods], [], cached=True).evictions.values()
        return [each.verdict for each in found], len({id(each.notes) for each in found})

    assert verdicts({o.SHIELD: "true"}) == (["block", "block"], 1)
    assert verdicts({o.SHIELD: "4h"}) == (["block", "evict"], 2)


def test_a_replicas_own_fact_may_be_compared_with_a_shared_one():
    def rules(shared):
        policy = overlay(add({"pod.name": {"fact": shared}}, "block", before="otherwise"))
        pods = [pod(name, "a") for name in ("one", "app", "two")]
        found = judged([*pods, workload("ReplicaSet", "app")], [policy], cached=True).evictions.values()
        return [each.verdict for each in found], len({id(each.notes) for each in found})

    assert rules("controller.name") == (["block", "evict", "evict"], 2)
    assert rules("namespace.labels.team")[0] == ["undecided"] * 3
