"""Writes a seeded cluster, with objects as large as real ones, in the layout that kubectl prints."""

import json
import random
import sys
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import msgspec
import yaml_rs

from scalegate_schemas.objects.meta import Json

NOW = "2026-06-01T12:00:00Z"
_CA, _DRA, _DRIVER = "cluster-autoscaler.kubernetes.io/", "resource.k8s.io/v1", "gpu.example.com"
_HOST, _ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
_REPLICAS = 29


@dataclass(frozen=True)
class Shape:
    """Each node has 30 pods, and every tenth has GPUs. There is one pending pod for five nodes."""

    nodes: int
    budgets: int = 1
    """For every second workload. Those past the first select pods that don't exist."""
    gpus: int = 8
    nominated: int = 0
    alike: bool = False
    """Replicas are copies. If not, each has an annotation, a label and a memory request of its own."""

    @property
    def name(self) -> str:
        return "-".join(map(str, astuple(self)))


class Generator:
    def __init__(self, shape: Shape) -> None:
        self._shape, self._chance = shape, random.Random(0)

    def objects(self) -> Iterator[Json]:
        agent = self.workload("DaemonSet", "kube-system", "agent")
        trainer = self.workload("StatefulSet", "ml", "trainer")
        selector = {"cel": {"expression": f'device.driver == "{_DRIVER}"'}}
        yield from (agent, trainer, self._object(_DRA, "DeviceClass", "gpu", spec={"selectors": [selector]}))
        for node in range(self._shape.nodes):
            yield from (self._node(node), self._pod(agent, node, node))
            if node % 10 == 0:
                yield from self._gpus(node, trainer)
            yield from self._application(node)
        for number in range(self._shape.nominated):
            pod = self._pod(trainer, f"nominated-{number}", None)
            yield {**pod, "status": {"phase": "Pending", "nominatedNodeName": f"node-{number % self._shape.nodes}"}}

    def workload(self, kind: str, namespace: str, name: str, replicas: int = _REPLICAS) -> Json:
        chance, selector = self._chance, {"matchLabels": {"app": name}}
        volumes: list[Json] = [{"name": "settings", "configMap": {"name": name, "defaultMode": 420}}]
        spec: Json = {
            "containers": [self._container(name)],
            "priority": 0,
            "restartPolicy": "Always",
            "schedulerName": "default-scheduler",
            "securityContext": {"runAsNonRoot": True},
            "serviceAccountName": name,
            "terminationGracePeriodSeconds": 30,
            "tolerations": [
                {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": "NoExecute"}
                for key in ("not-ready", "unreachable")
            ],
            "volumes": [*volumes, {"name": "cache", "emptyDir": {}}] if chance.random() < 0.01 else volumes,
        }
        if (draw := chance.random()) < 0.1:
            term = {"labelSelector": selector, "topologyKey": _HOST}
            spec["affinity"] = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
        elif draw < 0.15:
            spread = {"maxSkew": 5, "topologyKey": _ZONE, "whenUnsatisfiable": "DoNotSchedule"}
            spec["topologySpreadConstraints"] = [{**spread, "labelSelector": selector}]
        annotations = {"checksum/settings": self._hex(64)}
        if chance.random() < 0.02:
            annotations[f"{_CA}safe-to-evict"] = chance.choice(["true", "false"])
        metadata = {"labels": {"app": name, "version": self._hex(10)}, "annotations": annotations}
        body = {"replicas": replicas, "selector": selector, "template": {"metadata": metadata, "spec": spec}}
        return self._object("apps/v1", kind, name, {"namespace": namespace}, spec=body)

    def budget(self, namespace: str, name: str) -> Json:
        spec = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": name}}}
        status = {"disruptionsAllowed": int(self._chance.random() > 0.02)}
        return self._object(
            "policy/v1", "PodDisruptionBudget", name, {"namespace": namespace}, spec=spec, status=status
        )

    def _application(self, number: int) -> Iterator[Json]:
        name, namespace = f"app-{number}", f"team-{number // 20}"
        owner = self.workload("StatefulSet" if number % 20 == 7 else "ReplicaSet", namespace, name)
        yield owner
        for replica, node in enumerate(self._chance.sample(range(self._shape.nodes), _REPLICAS)):
            yield self._pod(owner, replica, node)
        if number % 5 == 0:
            yield self._pod(owner, "pending", None)
        if number % 2 == 0:
            yield from (self.budget(namespace, name + "x" * extra) for extra in range(self._shape.budgets))

    def _container(self, name: str) -> Json:
        probe = {
            "httpGet": {"path": "/live", "port": 9000, "scheme": "HTTP"},
            "periodSeconds": 10,
            "failureThreshold": 3,
        }
        cpu, memory = self._chance.choice(["50m", "200m", "500m", "1"]), self._chance.choice(["128Mi", "1Gi", "3Gi"])
        return {
            "name": "server",
            "image": f"example.com/{name}:{self._hex(8)}",
            "imagePullPolicy": "IfNotPresent",
            "env": [{"name": f"OPTION_{number}", "value": self._hex(12)} for number in range(8)],
            "livenessProbe": probe,
            "readinessProbe": probe,
            "ports": [{"containerPort": 9000, "name": "http", "protocol": "TCP"}],
            "resources": {"requests": {"cpu": cpu, "memory": memory}, "limits": {"memory": memory}},
            "terminationMessagePath": "/dev/termination-log",
            "volumeMounts": [{"name": "settings", "mountPath": "/settings"}],
        }

    def _pod(self, owner: Json, suffix: object, node: int | None, **more: Any) -> Json:
        about, template = owner["metadata"], owner["spec"]["template"]
        name, token = f"{about['name']}-{suffix}", f"kube-api-access-{self._hex(5)}"
        reference = {key: {**owner, **about}[key] for key in ("apiVersion", "kind", "name", "uid")}
        metadata = {**template["metadata"], "namespace": about["namespace"], "generateName": f"{about['name']}-"}
        metadata["ownerReferences"] = [{**reference, "controller": True, "blockOwnerDeletion": True}]
        if not self._shape.alike:
            metadata["annotations"] = {**metadata["annotations"], "example.com/sandbox": self._hex(16)}
            metadata["labels"] = {**metadata["labels"], "example.com/instance": name}
        if owner["kind"] == "StatefulSet":
            metadata["labels"] = {**metadata["labels"], "statefulset.kubernetes.io/pod-name": name}
        (container,) = template["spec"]["containers"]
        mounts = [*container["volumeMounts"], {"name": token, "mountPath": "/var/run/secrets/kubernetes.io"}]
        projected = {"name": token, "projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}}
        if not self._shape.alike and node is not None:
            requests = {**container["resources"]["requests"], "memory": f"{self._chance.randrange(2**17, 2**21)}Ki"}
            container = {**container, "resources": {"requests": requests}}
        spec = {**template["spec"], "containers": [{**container, "volumeMounts": mounts}], **more}
        spec["volumes"] = [*spec["volumes"], projected]
        if node is None:
            return self._object("v1", "Pod", name, metadata, spec=spec, status={"phase": "Pending"})
        running = {"containerID": self._hex(64), "imageID": self._hex(64), "name": "server", "ready": True}
        status = {
            "phase": "Running",
            "conditions": self._conditions("Initialized", "Ready", "ContainersReady", "PodScheduled"),
            "containerStatuses": [{**running, "restartCount": 0, "state": {"running": {"startedAt": self._time()}}}],
            "qosClass": "Burstable",
            "startTime": self._time(),
        }
        return self._object("v1", "Pod", name, metadata, spec={**spec, "nodeName": f"node-{node}"}, status=status)

    def _node(self, number: int) -> Json:
        name, room = f"node-{number}", {"cpu": "31750m", "memory": "122Gi", "pods": "110"}
        labels = {_HOST: name, _ZONE: f"zone-{number % 3}", "eks.amazonaws.com/nodegroup": f"group-{number % 10}"}
        images = [{"names": [f"example.com/image@sha256:{self._hex(64)}"], "sizeBytes": 10**8} for _ in range(25)]
        status = {"allocatable": room, "capacity": room, "conditions": self._conditions("Ready"), "images": images}
        return self._object("v1", "Node", name, {"labels": labels}, spec={}, status=status)

    def _gpus(self, node: int, trainer: Json) -> Iterator[Json]:
        name, held = f"node-{node}", self._chance.randint(1, min(self._shape.gpus, 32))
        devices = [
            {
                "name": f"gpu-{n}",
                "attributes": {"uuid": {"string": self._hex(32)}},
                "capacity": {"memory": {"value": "80Gi"}},
            }
            for n in range(self._shape.gpus)
        ]
        pool = {"name": name, "generation": 1, "resourceSliceCount": 1}
        published = {"driver": _DRIVER, "nodeName": name, "pool": pool, "devices": devices}
        yield self._object(_DRA, "ResourceSlice", name, spec=published)
        results = [{"request": "gpus", "driver": _DRIVER, "pool": name, "device": f"gpu-{n}"} for n in range(held)]
        here = {"nodeSelectorTerms": [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]}]}
        spec = {"devices": {"requests": [{"name": "gpus", "exactly": {"deviceClassName": "gpu", "count": held}}]}}
        status = {"allocation": {"devices": {"results": results}, "nodeSelector": here}}
        yield self._object(_DRA, "ResourceClaim", name, {"namespace": "ml"}, spec=spec, status=status)
        yield self._pod(trainer, node, node, resourceClaims=[{"name": "gpus", "resourceClaimName": name}])

    def _object(self, version: str, kind: str, name: str, metadata: Json | None = None, **body: Any) -> Json:
        stamps = {"uid": self._hex(36), "resourceVersion": str(self._chance.getrandbits(28))}
        named = {"name": name, "creationTimestamp": self._time(), **stamps, **(metadata or {})}
        return {"apiVersion": version, "kind": kind, "metadata": named, **body}

    def _conditions(self, *kinds: str) -> list[Json]:
        since = self._time()
        return [{"type": kind, "status": "True", "lastProbeTime": None, "lastTransitionTime": since} for kind in kinds]

    def _time(self) -> str:
        day, second = divmod(self._chance.randrange(28 * 3600), 3600)
        return f"2026-05-{day + 1:02}T08:{second // 60:02}:{second % 60:02}Z"

    def _hex(self, digits: int) -> str:
        return f"a{self._chance.getrandbits(4 * digits - 4):0{digits - 1}x}"


def write(shape: Shape, path: Path) -> None:
    """As YAML or JSON, by the path's suffix."""
    with path.open("w") as file:
        if path.suffix == ".yaml":
            file.write("apiVersion: v1\nitems:\n")
            file.writelines(yaml_rs.dumps([item]).removeprefix("---\n") + "\n" for item in Generator(shape).objects())
            file.write('kind: List\nmetadata:\n  resourceVersion: ""\n')
            return
        file.write('{\n    "apiVersion": "v1",\n    "items": [')
        for index, item in enumerate(Generator(shape).objects()):
            text = msgspec.json.format(msgspec.json.encode(item, order="sorted").decode(), indent=4)
            file.write("," * bool(index) + f"\n{text}".replace("\n", "\n        "))
        file.write('\n    ],\n    "kind": "List"\n}\n')


if __name__ == "__main__":
    write(Shape(*json.loads(sys.argv[1])), Path(sys.argv[2]))
