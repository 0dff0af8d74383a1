"""The whole process: routes, TLS, reloads and shutdown."""

import json
import signal
import socket
import ssl
from contextlib import suppress

import pytest
import trustme

from scalegate import limits
from tests.builders import budget, pod, workload
from tests.server.webhook import HOST, Webhook, issue_certificate, review
from tests.sources.fake_api import FakeApi

SCRATCHY = workload("Deployment", "cache", 2, volumes=[{"name": "scratch", "emptyDir": {}}])
PARAMS = "apiVersion: scalegate/v1\nkind: Overlay\nparams: {skip-nodes-with-local-storage: %s}\n"


def mount(folder, version, text):
    """As the kubelet updates a ConfigMap: the file is a link through ..data, which is swapped."""
    (folder / f"..{version}").mkdir(parents=True)
    (folder / f"..{version}" / "params.yaml").write_text(text)
    (folder / "..new").symlink_to(f"..{version}")
    (folder / "..new").replace(folder / "..data")
    if not (folder / "params.yaml").is_symlink():
        (folder / "params.yaml").symlink_to("..data/params.yaml")


@pytest.fixture(scope="module")
def webhook(tmp_path_factory):
    folder = tmp_path_factory.mktemp("webhook")
    mount(folder / "policies", 0, PARAMS % "true")
    with FakeApi([budget("web", {"app": "web"}, minAvailable=1)]) as api:
        options = "--kubeconfig", api.kubeconfig(folder / "config"), "--policy", folder / "policies", "--mode", "deny"
        with Webhook(folder, *options) as started:
            started.wait_until_ready()
            yield started


def test_an_answer_is_an_admission_review_and_is_logged_and_counted(webhook):
    question = review(workload("Deployment", "web", 1), dryRun=True)
    status, text = webhook.request("POST", "/validate", json.dumps(question))
    answer = json.loads(text)
    assert (status, answer["apiVersion"], answer["kind"]) == (200, "admission.k8s.io/v1", "AdmissionReview")
    assert (answer["response"]["uid"], answer["response"]["allowed"]) == (question["request"]["uid"], False)
    record = webhook.records[-1]
    assert (record["user"], record["subject"], record["dryRun"]) == ("alice", "Deployment/default/web", True)
    assert webhook.metric('scalegate_findings_total{reason="NotEnoughPdb",severity="error"}') == 1
    assert webhook.metric('scalegate_cache_objects{kind="PodDisruptionBudget"}') == 1
    assert all(json.loads(line)["level"] for line in webhook.log.splitlines())


@pytest.mark.parametrize(
    "body",
    [b"", b"\xff\xfe", b"[]", b'{"kind": "Pod"}', b'{"request": {"object": {"a": ' + b"[" * 100_000],
    ids=["empty", "binary", "list", "other", "deep"],
)
def test_what_is_no_review_is_a_bad_request(webhook, body):
    status, text = webhook.request("POST", "/validate", body)
    assert (status, "not an AdmissionReview v1" in text) == (400, True)


def test_other_routes_are_not_found(webhook):
    assert [webhook.request("GET", path)[0] for path in ("/healthz", "/validate", "/")] == [200, 404, 404]


def test_a_body_past_the_limit_is_refused_whether_or_not_it_says_so(webhook):
    assert webhook.request("POST", "/validate", headers={"Content-Length": limits.REVIEW_BYTES + 1})[0] == 413
    assert webhook.request("POST", "/validate", iter([b" " * limits.REVIEW_BYTES, b" "]))[0] == 413


def test_a_changed_policy_takes_over_and_a_broken_one_does_not(webhook):
    failed = 'scalegate_reload_failed{files="policy"}'
    assert not webhook.ask(SCRATCHY)["allowed"]
    mount(webhook.folder / "policies", 1, PARAMS % "false")
    webhook.wait_for(lambda: webhook.ask(SCRATCHY)["allowed"], "the new policy")
    mount(webhook.folder / "policies", 2, PARAMS % "perhaps")
    webhook.process.send_signal(signal.SIGHUP)
    webhook.wait_for(lambda: webhook.metric(failed), "the failure")
    assert webhook.ask(SCRATCHY)["allowed"]
    assert "the last good one serves" in webhook.log
    assert "params.yaml:3" in webhook.log
    mount(webhook.folder / "policies", 3, PARAMS % "true")
    webhook.process.send_signal(signal.SIGHUP)
    webhook.wait_for(lambda: not webhook.metric(failed), "the mended policy")
    assert not webhook.ask(SCRATCHY)["allowed"]


def test_a_new_certificate_takes_over_and_half_of_one_does_not(webhook):
    def is_trusted():
        try:
            return webhook.request("GET", "/healthz")[0] == 200
        except ssl.SSLCertVerificationError:
            return False

    trustme.CA().issue_cert(HOST).cert_chain_pems[0].write_to_path(webhook.folder / "tls.crt")
    webhook.process.send_signal(signal.SIGHUP)
    webhook.wait_for(lambda: webhook.metric('scalegate_reload_failed{files="certificate"}'), "the failure")
    webhook.authority = trustme.CA()
    assert not is_trusted()
    issue_certificate(webhook.folder, webhook.authority)
    webhook.wait_for(is_trusted, "the new certificate")


def test_before_the_cache_is_filled_it_judges_nothing_and_lets_controllers_through(tmp_path):
    with FakeApi() as api:
        api.forbid("poddisruptionbudgets")
        with Webhook(tmp_path, "--kubeconfig", api.kubeconfig(tmp_path / "config")) as webhook:
            assert webhook.request("GET", "/healthz")[0] == 200
            status, text = webhook.request("GET", "/readyz")
            assert (status, "PodDisruptionBudget" in text) == (503, True)
            assert webhook.request("POST", "/validate", json.dumps(review(SCRATCHY)))[0] == 503
            assert webhook.ask(pod("owned"))["allowed"]
            api.faults.clear()
            webhook.wait_until_ready()
            assert "LocalStorageRequested" in webhook.ask(SCRATCHY)["warnings"][0]


def test_exclude_leaves_a_file_of_the_dump_out(tmp_path):
    (dump := tmp_path / "dump").mkdir()
    (dump / "budget.json").write_text(json.dumps(budget("web", {"app": "web"}, minAvailable=1)))
    (dump / "broken.json").write_text("{")
    with Webhook(tmp_path, "--cluster", dump, "--exclude", "broken.json") as webhook:
        webhook.wait_until_ready()
        assert "NotEnoughPdb" in webhook.ask(workload("Deployment", "web", 1))["warnings"][0]


def test_sigterm_lets_a_request_finish(tmp_path, write):
    def refuses_connections():
        with socket.socket() as probe:
            return probe.connect_ex((HOST, webhook.port)) != 0

    dump = write("dump.yaml", [budget("web", {"app": "web"}, minAvailable=1)])
    body = json.dumps(review(workload("Deployment", "web", 1))).encode()
    with Webhook(tmp_path, "--cluster", dump) as webhook:
        connection = webhook.connect()
        connection.request("POST", "/validate", body[:10], {"Content-Length": len(body)})
        webhook.wait_until_ready()
        webhook.process.terminate()
        webhook.wait_for(refuses_connections, "the shutdown")
        connection.send(body[10:])
        assert b"NotEnoughPdb" in connection.getresponse().read()
        connection.close()
        assert webhook.process.wait(60) == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "needs one cluster"),
        (["--cluster", "dump.yaml", "--set", "nonsense=1"], "unknown param"),
        (["--cluster", "dump.yaml", "--policy", "absent"], "absent: error"),
    ],
)
def test_it_does_not_start_with_a_mistake(tmp_path, arguments, message):
    webhook = Webhook(tmp_path, *arguments)
    with pytest.raises(TimeoutError, match=message), webhook:
        pass
    assert "Traceback" not in webhook.log


def test_a_policy_file_that_is_emptied_leaves_its_rules_in_force(tmp_path, write):
    policy = write("policy.yaml", PARAMS % "false")
    with Webhook(
        tmp_path, "--cluster", write("dump.yaml", [pod("p")]), "--policy", policy, "--mode", "deny"
    ) as webhook:
        policy.write_text("")
        webhook.process.send_signal(signal.SIGHUP)
        webhook.wait_for(lambda: "is empty" in webhook.log, "the failure")
        assert webhook.ask(SCRATCHY)["allowed"]


def test_stalled_clients_are_dropped_and_keep_nobody_out(tmp_path, write):
    lowered = "l.REQUEST_SECONDS, l.CONNECTIONS, l.BUFFERED_BYTES = 3, 5, 2**20"
    program = ("-c", f"from scalegate import cli, limits as l; {lowered}; cli.main()", "serve", "--no-config")
    head = b"POST /validate HTTP/1.1\r\nHost: a\r\nContent-Length: 4000000\r\n\r\n"

    def stalled(sent):
        connection = webhook.connect()
        connection.connect()
        connection.sock.sendall(sent)
        return connection.sock

    def answer(connection):
        with connection, suppress(ConnectionError, ssl.SSLError):
            return b"".join(iter(lambda: connection.recv(4096), b""))[9:12]
        return b""

    with Webhook(tmp_path, "--cluster", write("dump.yaml", [pod("p")]), program=program) as webhook:
        oldest = webhook.connect()
        oldest.request("GET", "/healthz")
        oldest.getresponse().read()  # Now it is idle, and would be kept for two minutes.
        clients = [stalled(each) for each in (b"", head[:20], head + b"{", head + bytes(2**21))]
        assert webhook.ask(pod("owned"))["allowed"]
        assert [answer(each) for each in (oldest.sock, *clients[:2])] == [b"", b"", b""]
        assert [each.recv(12)[9:] for each in clients[2:]] == [b"408", b"503"]
        assert webhook.request("POST", "/validate", bytes(2**19))[0] == 400
