"""Runs `scalegate serve` in a process of its own, on loopback."""

import http.client
import json
import re
import ssl
import subprocess
import sys
import time

import trustme

from scalegate_schemas.objects.kinds import KINDS

HOST = "127.0.0.1"


def review(new, old=None, operation=None, **request):
    item = new or old
    group, _, version = item["apiVersion"].rpartition("/")
    plural = KINDS[item["kind"]].plural if item["kind"] in KINDS else item["kind"].lower() + "s"
    request = {
        "uid": "705ab4f5-6393-11e8-b7cc-42010a800002",
        "kind": {"group": group, "version": version, "kind": item["kind"]},
        "resource": {"group": group, "version": version, "resource": plural},
        "namespace": item["metadata"].get("namespace", "default"),
        "name": item["metadata"].get("name", ""),
        "operation": operation or ("UPDATE" if old else "CREATE"),
        "userInfo": {"username": "alice"},
        "object": new,
        "oldObject": old,
        **request,
    }
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}


def issue_certificate(folder, authority):
    issued = authority.issue_cert(HOST)
    issued.cert_chain_pems[0].write_to_path(folder / "tls.crt")
    issued.private_key_pem.write_to_path(folder / "tls.key")


class Webhook:
    def __init__(self, folder, *arguments, program=("-m", "scalegate", "serve", "--no-config"), env=None):
        self.folder, self.authority = folder, trustme.CA()
        issue_certificate(folder, self.authority)
        tls = ["--tls-cert", folder / "tls.crt", "--tls-key", folder / "tls.key"]
        self._command, self._env = [sys.executable, *program, *arguments, *tls, "--host", HOST, "--port", "0"], env

    def __enter__(self):
        with (self.folder / "out").open("w") as out, (self.folder / "err").open("w") as err:
            self.process = subprocess.Popen(self._command, stdout=out, stderr=err, env=self._env)
        try:
            self.port = int(self.wait_for(lambda: re.search(r"listening on \S+ port (\d+)", self.log), "a port")[1])
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    @property
    def log(self):
        return (self.folder / "err").read_text()

    @property
    def records(self):
        return [json.loads(line) for line in (self.folder / "out").read_text().splitlines()]

    def wait_for(self, condition, about, seconds=90):
        deadline = time.monotonic() + seconds
        while not (result := condition()):
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise TimeoutError(f"waited in vain for {about}:\n{self.log[-4000:]}")
            time.sleep(0.05)
        return result

    def wait_until_ready(self):
        self.wait_for(lambda: self.request("GET", "/readyz")[0] == 200, "readiness")

    def tls(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.authority.configure_trust(context)
        return context

    def connect(self):
        return http.client.HTTPSConnection(HOST, self.port, context=self.tls(), timeout=60)

    def request(self, method, path, body=None, headers=None):
        connection = self.connect()
        try:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read().decode()
        finally:
            connection.close()

    def ask(self, *objects, **request):
        status, text = self.request("POST", "/validate?timeout=5s", json.dumps(review(*objects, **request)))
        assert status == 200, text
        return json.loads(text)["response"]

    def metric(self, series):
        found = re.search(f"^{re.escape(series)} (.+)", self.request("GET", "/metrics")[1], re.MULTILINE)
        return float(found[1]) if found else 0
