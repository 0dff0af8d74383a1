"""Asks the real scheduler where each pending pod could go, without letting it place any.

The scheduler hands an extender the nodes that passed all of its own filters. Ours notes them and turns them all down.
"""

import json
import re
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from tests.conformance.control_plane import HOST, ControlPlane, Json

_TURNED_DOWN = "passed every filter"

# The scheduler's words for each of our causes.
_CAUSES = {
    "were unschedulable": "NodeUnschedulable",
    "untolerated taint": "UntoleratedTaint",
    "Pod's node affinity/selector": "NodeAffinity",
    "didn't satisfy plugin(s) [NodeAffinity]": "NodeAffinity",
    "free ports": "HostPortTaken",
    "Insufficient": "InsufficientResource",
    "Too many pods": "InsufficientResource",
    "ReadWriteOncePod": "VolumeInUse",
    "max volume count": "VolumeLimit",
    "PersistentVolume's node affinity": "VolumeNodeAffinity",
    "persistent volumes to bind": "VolumeProvisioning",
    "bound to non-existent pv": "VolumeNotFound",
    "volume zone": "VolumeZone",
    "topology spread": "TopologySpread",
    "pod affinity rules": "PodAffinity",
    "match pod anti-affinity rules": "PodAntiAffinity",
    "existing pods anti-affinity": "ExistingPodAntiAffinity",
    "resourceclaim not available": "ClaimAllocatedElsewhere",
    "cannot allocate all claims": "InsufficientDevices",
}


class Verdict(NamedTuple):
    nodes: list[str] | None
    """None if the scheduler gave up with an error."""
    message: str

    @property
    def causes(self) -> Counter[str] | None:
        """Nodes per cause, or None if the pod was refused before any node was looked at."""
        parts = re.findall(r"(?:available: |, )(\d+) ([^,]+)", self.message)
        counts: Counter[str] = Counter()
        for count, words in parts:
            if _TURNED_DOWN not in words:
                counts[next((cause for text, cause in _CAUSES.items() if text in words), words)] += int(count)
        return counts if parts else None


def verdicts(plane: ControlPlane) -> dict[str, Verdict]:
    """By subject. The scheduler starts afresh, so it has seen every object before it judges a pod."""
    with _extender() as (url, passed):
        plugins = {
            "postFilter": {"disabled": [{"name": "*"}]},  # no preemption
            # It would hold back a pod with a missing claim in silence; its PreFilter then says the same aloud.
            "preEnqueue": {"disabled": [{"name": "DynamicResources"}]},
        }
        plane.start_scheduler(
            {
                "percentageOfNodesToScore": 100,
                "podInitialBackoffSeconds": 600,
                "podMaxBackoffSeconds": 600,
                "profiles": [{"schedulerName": "default-scheduler", "plugins": plugins}],
                "extenders": [{"urlPrefix": url, "filterVerb": "filter", "nodeCacheCapable": True}],
            }
        )
        try:
            pods = plane.wait_for(lambda: _judged(plane), "the scheduler to judge every pod")
        finally:
            plane.stop("kube-scheduler")
    found = {}
    for pod in pods:
        metadata, (condition,) = pod["metadata"], pod["status"]["conditions"]
        nodes = None if condition["reason"] == "SchedulerError" else passed.get(metadata["uid"], [])
        found[f"Pod/{metadata['namespace']}/{metadata['name']}"] = Verdict(nodes, condition["message"])
    return found


def _judged(plane: ControlPlane) -> list[Json] | None:
    pods = plane.request("GET", "/api/v1/pods?fieldSelector=spec.nodeName%3D")["items"]
    return pods if all(pod["status"].get("conditions") for pod in pods) else None


@contextmanager
def _extender() -> Iterator[tuple[str, dict[str, list[str]]]]:
    passed: dict[str, list[str]] = {}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            arguments = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            passed[arguments["Pod"]["metadata"]["uid"]] = sorted(arguments["NodeNames"])
            refused = dict.fromkeys(arguments["NodeNames"], _TURNED_DOWN)
            with suppress(ConnectionError):  # the scheduler is killed while it retries
                self.send_response(200)
                self.end_headers()
                self.wfile.write(json.dumps({"NodeNames": [], "FailedAndUnresolvableNodes": refused}).encode())

        def log_message(self, *_: object) -> None:
            """Keep requests out of the test output."""

    with ThreadingHTTPServer((HOST, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://{HOST}:{server.server_port}", passed
        finally:
            server.shutdown()
