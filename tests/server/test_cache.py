import pytest

from scalegate.api.settings import library_for
from scalegate.gate.judge import Gate
from scalegate.server.cache import Cache
from scalegate.server.index import Index
from scalegate.server.metrics import Metrics
from scalegate.sources.live import cache as cache_module
from scalegate.sources.live.feed import LiveCluster, connect
from tests.authoring.documents import document
from tests.builders import obj, owned_by, workload
from tests.sources.fake_api import FakeApi, eventually

BUILT_IN = Gate(library_for()).kinds
DOWN = 503, {"message": "shutting down"}


def deployment(name, replicas=1):
    return workload("Deployment", name, replicas)


@pytest.fixture
def api():
    with FakeApi([deployment("old")]) as started:
        yield started


@pytest.fixture
def index():
    return Index()


@pytest.fixture
def cache(api, index, tmp_path, monkeypatch):
    for name in ("FIRST_PAUSE", "LONGEST_PAUSE", "ABSENT_PAUSE"):
        monkeypatch.setattr(cache_module, name, 0.05)
    made = Cache(connect(LiveCluster(kubeconfig=api.kubeconfig(tmp_path / "config"))), index, Metrics())
    yield made
    made.stop()


def fill(cache, kinds=BUILT_IN):
    cache.follow(kinds)
    eventually(lambda: not cache.awaited())


def lists(api):
    return sum(path.endswith("/deployments") and "watch" not in query for path, query in api.requests)


def test_it_follows_additions_changes_and_deletions(api, cache, index):
    fill(cache)
    api.put(owned_by(workload("ReplicaSet", "old-1"), "Deployment/old"))
    api.put(workload("ReplicaSet", "bare"))
    api.delete(deployment("old"))
    api.put(deployment("broken", "many"))
    api.put(deployment("new"))
    api.put(deployment("new", 5), "MODIFIED")
    eventually(lambda: (held := index.get("Deployment/default/new")) and held.item.replicas == 5)
    eventually(lambda: index.get("ReplicaSet/default/bare"))
    assert [index.get(name) for name in ("Deployment/default/old", "ReplicaSet/default/old-1")] == [None, None]


def test_a_dropped_watch_goes_on_where_it_was(api, cache, index):
    fill(cache)
    api.put(deployment("first"))
    eventually(lambda: index.get("Deployment/default/first"))
    api.drop_watches()
    api.put(deployment("second"))
    eventually(lambda: index.get("Deployment/default/second"))
    assert lists(api) == 1


def test_after_a_410_it_lists_again_and_forgets_what_went_meanwhile(api, cache, index):
    fill(cache)
    api.put(deployment("first"))
    eventually(lambda: index.get("Deployment/default/first"))
    api.faults["deployments"] = lambda query: (200, b"")  # watches that end at once, and so bring no change
    api.drop_watches()
    api.delete(deployment("old"))
    api.put(deployment("second"))
    api.compact()
    del api.faults["deployments"]
    eventually(lambda: index.get("Deployment/default/old") is None)
    assert index.get("Deployment/default/second")
    assert lists(api) == 2


def test_it_is_not_ready_until_every_kind_is_listed_and_stays_ready_through_an_outage(api, cache, index, caplog):
    api.forbid("deployments")
    cache.follow(BUILT_IN)
    eventually(lambda: cache.awaited() == ["Deployment"] and "deployments is forbidden" in caplog.text)
    del api.faults["deployments"]
    eventually(lambda: not cache.awaited())
    api.faults["deployments"] = lambda query: DOWN
    api.drop_watches()
    eventually(lambda: "shutting down" in caplog.text)
    assert (cache.awaited(), bool(index.get("Deployment/default/old"))) == ([], True)


def test_a_custom_kind_is_followed_from_when_it_is_installed_and_while_it_is_declared(api, cache, index):
    declared = {"workload": {"group": "example.com", "kind": "Worker"}, "template": "spec.template"}
    fill(cache, Gate(library_for(document("WorkloadKind", **declared))).kinds)
    api.put(obj("example.com/v1", "Worker", "w", "default", spec=deployment("w")["spec"]))
    api.serve("example.com/v1", "Worker", "workers")
    eventually(lambda: index.get("Worker/default/w"))
    cache.follow(BUILT_IN)
    assert (index.get("Worker/default/w"), lists(api)) == (None, 1)
