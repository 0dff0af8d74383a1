import json
import select
import socket
import socketserver
import sys
import threading

import pytest
from kubernetes.config import incluster_config

from scalegate.sources.live import client
from scalegate.sources.live.feed import LiveCluster
from scalegate.sources.reader import read_cluster
from tests.builders import NOW, budget, evaluate, node, node_group, obj, pod, workload
from tests.sources.fake_api import TOKEN, FakeApi

CLUSTER = [
    node("a"),
    node("b"),
    workload("ReplicaSet", "app"),
    budget("web", {"app": "web"}, allowed=0),
    *(pod(f"web-{index}", on="a", labels={"app": "web"}) for index in range(5)),
]


@pytest.fixture(autouse=True)
def no_real_cluster(tmp_path, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)


@pytest.fixture
def api():
    with FakeApi(CLUSTER) as started:
        yield started


@pytest.fixture
def config(api, tmp_path):
    return api.kubeconfig(tmp_path / "config")


def queries(api, plural):
    return [query for path, query in api.requests if path.endswith(f"/{plural}")]


def test_a_live_read_gives_the_decisions_of_a_dump(config):
    assert evaluate(LiveCluster(kubeconfig=config)).decisions == evaluate(CLUSTER).decisions


def test_lists_are_read_in_pages(api, config, monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 2)
    assert len(read_cluster(LiveCluster(kubeconfig=config)).objects) == len(CLUSTER)
    assert [query.get("continue") for query in queries(api, "pods")] == [None, "2", "4"]


def test_a_list_that_outlives_its_version_goes_on_from_a_newer_one(api, config, monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 2)
    expired = 410, {"code": 410, "message": "too old", "metadata": {"continue": "02"}}
    api.faults["pods"] = lambda query: expired if query.get("continue") == "2" else None
    assert len(read_cluster(LiveCluster(kubeconfig=config)).objects) == len(CLUSTER)
    assert [query.get("continue") for query in queries(api, "pods")] == [None, "2", "02", "4"]


def test_a_list_that_breaks_off_is_no_smaller_cluster(api, config, cli, monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 2)
    api.faults["pods"] = lambda query: (502, b"<html>") if "continue" in query else None
    code, out, err = cli("evaluate", "--kubeconfig", config)
    assert (code, out) == (2, "")
    assert "can't list pods: the server answered with HTTP status 502" in err


def test_a_busy_server_is_asked_again(api, config):
    refusals = iter([(429, {}, ("Retry-After", "0"))])
    api.faults["nodes"] = lambda query: next(refusals, None)
    assert "Node/a" in read_cluster(LiveCluster(kubeconfig=config)).objects
    assert len(queries(api, "nodes")) == 2


def test_each_kind_is_read_in_the_best_version_that_serves_it(api, config):
    del api.served["resource.k8s.io/v1"]["DeviceTaintRule"]
    api.serve("resource.k8s.io/v1alpha3", "DeviceTaintRule", "devicetaintrules")
    api.serve("resource.k8s.io/v1alpha3", "DeviceClass", "deviceclasses")
    read_cluster(LiveCluster(kubeconfig=config))
    assert [path for path, _ in api.requests if "/device" in path] == [
        "/apis/resource.k8s.io/v1/deviceclasses",
        "/apis/resource.k8s.io/v1alpha3/devicetaintrules",
    ]


def test_only_the_autoscalers_config_map_and_events_are_asked_for(api, config):
    autoscaler = pod("autoscaler", on="a", namespace="ops")
    autoscaler["spec"]["containers"][0]["args"] = ["--status-config-map-name", "ca-status"]
    api.put(autoscaler)
    for name in ("cluster-autoscaler-status", "ca-status", "passwords"):
        api.put(obj("v1", "ConfigMap", name, "ops"))
    for source in ("cluster-autoscaler", "kubelet"):
        api.put(obj("v1", "Event", source, "default", source={"component": source}))
    read = read_cluster(LiveCluster(kubeconfig=config)).objects
    assert {subject for subject in read if subject.startswith(("ConfigMap", "Event"))} == {
        "ConfigMap/ops/cluster-autoscaler-status",
        "ConfigMap/ops/ca-status",
        "Event/default/cluster-autoscaler",
    }
    assert not queries(api, "secrets")


def test_an_empty_kind_is_listed_and_a_forbidden_or_absent_one_is_not(api, config, caplog):
    api.forbid("replicasets")
    del api.served["resource.k8s.io/v1"]
    inventory = read_cluster(LiveCluster(kubeconfig=config))
    assert "Job" in inventory.listed
    assert inventory.listed.isdisjoint({"ReplicaSet", "ResourceSlice"})
    assert "replicasets.apps were not read, as listing them is forbidden" in inventory.skipped[0].why
    assert "resourceslices.resource.k8s.io" in caplog.text


def test_forbidden_owners_are_not_taken_to_be_gone(api, config):
    api.forbid("replicasets")
    report = evaluate(LiveCluster(kubeconfig=config))
    assert {each.reason for each in report.decisions if each.policy == "eviction"} == {"NotEnoughPdb"}


@pytest.mark.parametrize("plural", ["nodes", "pods", "poddisruptionbudgets"])
def test_there_is_no_report_without_the_kinds_that_every_verdict_needs(api, config, cli, plural):
    api.forbid(plural)
    code, out, err = cli("evaluate", "--kubeconfig", config)
    assert (code, out) == (2, "")
    assert f"{plural} is forbidden" in err


def test_files_add_to_a_live_cluster(config, cli, write):
    groups = write("groups.yaml", [node_group("general", minSize=2)])
    report = cli("evaluate", groups, "--kubeconfig", config, "--now", NOW, "-o", "json").json
    assert {each["reason"] for each in report["decisions"] if each["policy"] == "scale-down"} == {
        "NodeGroupMinSizeReached"
    }


def test_a_cluster_is_read_only_when_asked_for(api, config, cli, write, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(config))
    assert "no cluster was given" in cli("evaluate").err
    assert "--context is empty" in cli("evaluate", "--context", "").err
    monkeypatch.setattr(sys, "argv", ["/usr/bin/kubectl-scalegate"])
    assert cli("evaluate", write("dump.yaml", CLUSTER)).code == 0
    assert api.requests == []
    assert cli("evaluate").code == 0
    assert queries(api, "nodes")


def test_the_first_kubeconfig_names_the_current_context_as_for_kubectl(api, config, tmp_path, monkeypatch):
    with FakeApi([node("other")]) as other:
        monkeypatch.setenv("KUBECONFIG", f"{config}:{other.kubeconfig(tmp_path / 'second', 'second')}")
        assert "Node/a" in read_cluster(LiveCluster()).objects
        assert list(read_cluster(LiveCluster("second")).objects) == ["Node/other"]


def plugin(code):
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": ["-c", code]}}


def test_a_credential_plugin_signs_in(api, tmp_path):
    answer = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": TOKEN}}
    config = api.kubeconfig(tmp_path / "config", user=plugin(f"print({json.dumps(answer)!r})"))
    assert "Node/a" in read_cluster(LiveCluster(kubeconfig=config)).objects


def test_a_failed_credential_plugin_is_named_and_nothing_is_sent(api, tmp_path, cli):
    config = api.kubeconfig(tmp_path / "config", user=plugin("raise SystemExit('your session has ended')"))
    code, _, err = cli("evaluate", "--kubeconfig", config)
    assert (code, api.requests) == (2, [])
    assert "credential plugin" in err
    assert "your session has ended" in err


def test_refused_credentials_say_so(api, tmp_path, cli):
    config = api.kubeconfig(tmp_path / "config", user={"token": "stale"})
    assert "doesn't accept these credentials" in cli("evaluate", "--kubeconfig", config).err


def test_a_server_that_has_stopped_is_named(tmp_path, cli):
    with FakeApi() as api:
        config = api.kubeconfig(tmp_path / "config")
    assert f"{api.url}: error: can't list nodes: Connection refused" in cli("evaluate", "--kubeconfig", config).err


def test_another_kind_of_server_is_no_empty_cluster(api, config, cli):
    api.faults["v1"] = lambda query: (200, b"<html>Sign in</html>")
    assert "not that of a Kubernetes API server" in cli("evaluate", "--kubeconfig", config).err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("users:\n- user: {token: hunter2 ]\n", "config:2: error: this kubeconfig is not valid YAML"),
        ("- a list", "this is not a kubeconfig"),
        ("contexts: [{name: prod, context: {}}]", "no context is current"),
        ("contexts: [{name: prod, context: {}}]\ncurrent-context: prd", "Did you mean prod?"),
        ("contexts: [{name: a, context: {cluster: b}}]\ncurrent-context: a", "can't be used"),
        (
            "contexts: [{name: a, context: {cluster: b}}]\nclusters: [{name: b, cluster: {}}]\ncurrent-context: a",
            "has no server",
        ),
    ],
)
def test_a_bad_kubeconfig_gets_a_message(cli, write, text, message):
    code, _, err = cli("evaluate", "--kubeconfig", write("config", text))
    assert code == 2
    assert message in err
    assert "hunter2" not in err


def test_a_missing_kubeconfig_gets_a_message(cli):
    assert "there is no such kubeconfig" in cli("evaluate", "--context", "prod").err


def test_in_cluster_outside_a_pod_gets_a_message(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "absent"))
    assert "works only in a pod" in cli("evaluate", "--in-cluster").err
    assert "can't be combined" in cli("evaluate", "--in-cluster", "--context", "prod").err


@pytest.mark.parametrize("status", [500, 502, 504])
def test_a_server_error_is_retried_only_if_it_says_when(api, config, cli, status):
    refusals = iter([(status, {}, ("Retry-After", "0")), None, (status, {})])
    api.faults["nodes"] = lambda query: next(refusals, None)
    assert [cli("evaluate", "--kubeconfig", config).code for _ in range(2)] == [0, 2]


def test_a_credential_plugins_prompt_gets_through_when_the_output_is_piped(api, tmp_path, cli):
    answer = {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": TOKEN}}
    code = f"import sys; print('Enter the code 1234', file=sys.stderr); print({json.dumps(answer)!r})"
    result = cli("evaluate", "--kubeconfig", api.kubeconfig(tmp_path / "config", user=plugin(code)), "-o", "json")
    assert ("Enter the code 1234" in result.err, result.json["kind"]) == (True, "Report")


def with_proxy(config, url):
    data = json.loads(config.read_text())
    data["clusters"][0]["cluster"]["proxy-url"] = url
    config.write_text(json.dumps(data))
    return config


class Socks(socketserver.StreamRequestHandler):
    """A SOCKS 5 proxy that leads to one server, whatever address it is asked for."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\5\0")
        self.server.asked.append(self.rfile.read(10))
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        with socket.create_connection(self.server.target) as target:
            other = {target: self.request, self.request: target}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


def test_a_socks_proxy_is_used(api, config, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Socks) as proxy:
        proxy.daemon_threads, proxy.asked = True, []
        proxy.target = "127.0.0.1", int(api.url.rpartition(":")[2])
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        live = LiveCluster(kubeconfig=with_proxy(config, f"socks5://127.0.0.1:{proxy.server_address[1]}"))
        assert "Node/a" in read_cluster(live).objects
        proxy.shutdown()
    assert proxy.asked


@pytest.mark.parametrize(("scheme", "said"), [("socks5", "scalegate[cluster]"), ("ftp", "must begin with http://")])
def test_a_proxy_that_cannot_be_used_says_what_to_do(api, config, cli, monkeypatch, scheme, said):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setitem(sys.modules, "socks", None)
    monkeypatch.delitem(sys.modules, "urllib3.contrib.socks", raising=False)
    result = cli("evaluate", "--kubeconfig", with_proxy(config, api.url.replace("http://", f"{scheme}://me:hunter2@")))
    assert (result.code, said in result.err, "hunter2" in result.err) == (2, True, False)
