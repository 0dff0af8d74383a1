"""kubectl and helm, pointed at one control plane and at nothing else."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tests.conformance.control_plane import ControlPlane

DEPLOY = Path(__file__).parents[2] / "deploy"


def run(plane: ControlPlane, program: str, *arguments: object, text: str = "", check: bool = True):
    """scalegate's own programs are on the PATH, so that kubectl finds its plugin."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = {"PATH": path, "HOME": str(plane.folder), "KUBECONFIG": str(plane.kubeconfig)}
    command = [plane.binaries / program, *map(str, arguments)]
    done = subprocess.run(command, input=text, env=env, cwd=plane.folder, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 or not check, done.stderr
    return done


def apply(plane: ControlPlane, *objects: dict, flags: tuple[str, ...] = (), check: bool = False):
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
    return run(plane, "kubectl", "apply", "--validate=false", *flags, "-f", "-", text=listed, check=check)


def token_of(plane: ControlPlane, namespace: str, account: str) -> str:
    request = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {}}
    path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
    return plane.request("POST", path, request)["status"]["token"]
