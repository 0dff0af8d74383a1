"""Volume claims: bound, unbound and missing, with zones, exclusive use and attach limits."""

from tests.conformance.control_plane import Json
from tests.conformance.generators.draft import HOSTNAME, TERMINATING, ZONE, Draft, manifest, name_of, one_term, owned_by

_STORAGE = "storage.k8s.io/v1"
_DRIVERS = ("disk.example.com", "file.example.com")
_OLD_ZONE = "failure-domain.beta.kubernetes.io/zone"
_LATE = "WaitForFirstConsumer"


def volumes(draft: Draft) -> None:
    zones = [{"matchLabelExpressions": [{"key": ZONE, "values": draft.some("abc")}]}]
    draft.before_pods += [
        manifest(_STORAGE, "StorageClass", "now", provisioner=_DRIVERS[0]),
        manifest(_STORAGE, "StorageClass", "late", provisioner=_DRIVERS[0], volumeBindingMode=_LATE),
        manifest(
            _STORAGE, "StorageClass", "zonal", provisioner=_DRIVERS[1], volumeBindingMode=_LATE, allowedTopologies=zones
        ),
        manifest(
            _STORAGE, "StorageClass", "local", provisioner="kubernetes.io/no-provisioner", volumeBindingMode=_LATE
        ),
    ]
    for node in draft.nodes:
        if draft.chance(0.15):
            node["metadata"]["labels"][_OLD_ZONE] = draft.choice("abc")
        drivers = [
            {"name": driver, "nodeID": name_of(node), **draft.maybe(0.8, allocatable={"count": draft.randint(0, 4)})}
            for driver in draft.some(_DRIVERS)
        ]
        draft.before_pods.append(manifest(_STORAGE, "CSINode", name_of(node), spec={"drivers": drivers}))
    for index in range(8):
        _spare_volume(draft, f"spare-{index}")
    bound = [_bound_claim(draft, f"data-{index}") for index in range(14)]
    unbound = [_unbound_claim(draft, f"new-{index}") for index in range(10)]
    provisioning = manifest(
        "v1", "PersistentVolumeClaim", "provisioning", "red", spec=_claim_spec(storageClassName="late")
    )
    draft.before_pods.append(provisioning)
    for pod in draft.share(draft.bound, 0.7):
        _mount(pod, draft.some([*bound, name_of(provisioning)]))
    for pod in draft.share(draft.pending):
        _mount(pod, draft.some(draft.choice([bound, unbound, [*bound, *unbound, "absent"]]), most=3))
        if draft.chance(0.1):
            _ephemeral(draft, pod)


def _mount(pod: Json, claims: list[str]) -> None:
    pod["metadata"]["namespace"] = "red"
    pod["spec"]["volumes"] = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]


def _claim_spec(mode: str = "ReadWriteOnce", size: str = "1Gi", **fields: object) -> Json:
    return {"accessModes": [mode], "resources": {"requests": {"storage": size}}, **fields}


def _volume(draft: Draft, name: str, mode: str, size: str = "1Gi", **fields: object) -> Json:
    reach = draft.choice(
        [
            one_term(ZONE, "In", *draft.some("abc")),
            one_term(ZONE, "NotIn", "a"),
            one_term(HOSTNAME, "In", draft.node_name()),
            one_term("metadata.name", "In", draft.node_name(), part="matchFields"),
        ]
    )
    source = {"csi": {"driver": draft.choice(_DRIVERS), "volumeHandle": draft.choice([name, name, name, "twin"])}}
    if mode != "ReadWriteOncePod" and draft.chance(0.15):
        source = {"nfs": {"server": "nfs.example.com", "path": "/"}}
    spec = {"capacity": {"storage": size}, "accessModes": [mode], **source, **fields}
    spec |= draft.maybe(0.8 if "storageClassName" in fields else 0.35, nodeAffinity={"required": reach})
    volume = manifest("v1", "PersistentVolume", name, spec=spec)
    draft.before_pods.append(volume)
    return volume


def _bound_claim(draft: Draft, name: str) -> str:
    mode = draft.choice(["ReadWriteOnce"] * 4 + ["ReadWriteMany", "ReadWriteOncePod"])
    if draft.chance(0.96):
        volume = _volume(draft, name, mode)
        if draft.chance(0.3):
            volume["metadata"]["labels"] = {draft.choice([ZONE, _OLD_ZONE]): draft.choice(["a", "b", "a__c", "a____b"])}
        if draft.chance(0.25) and "csi" in volume["spec"]:
            attached = {"attacher": volume["spec"]["csi"]["driver"], "nodeName": draft.node_name()}
            spec = {**attached, "source": {"persistentVolumeName": name}}
            draft.before_pods.append(manifest(_STORAGE, "VolumeAttachment", name, spec=spec))
    metadata = {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}} | (TERMINATING if draft.chance(0.03) else {})
    spec, status = _claim_spec(mode, volumeName=name), {"phase": "Lost" if draft.chance(0.03) else "Bound"}
    draft.before_pods.append(
        manifest("v1", "PersistentVolumeClaim", name, "red", metadata=metadata, spec=spec, status=status)
    )
    return name


def _spare_volume(draft: Draft, name: str) -> None:
    volume = _volume(
        draft,
        name,
        draft.choice(["ReadWriteOnce"] * 5 + ["ReadWriteMany"]),
        draft.choice(["1Gi", "2Gi", "3Gi"]).replace("Gi", f"00{name[-1]}Mi"),  # the scheduler breaks ties at random
        storageClassName=draft.choice(["local", "local", "local", "zonal"]),
        **draft.maybe(0.1, volumeMode="Block"),
        **draft.maybe(0.15, claimRef={"namespace": "red", "name": f"new-{name[-1]}"}),
    )
    volume["metadata"]["labels"] = {"speed": draft.choice(["fast", "slow"])}
    volume["status"] = {"phase": draft.choice(["Available"] * 7 + ["Released"])}


def _unbound_claim(draft: Draft, name: str) -> str:
    spec = _claim_spec(
        size=draft.choice(["500Mi", "1500Mi", "2500Mi"]).replace("00", f"0{name[-1]}"),
        **draft.maybe(0.96, storageClassName=draft.choice(["late", "zonal", "local"] * 5 + ["now", "absent"])),
        **draft.maybe(0.2, selector={"matchLabels": {"speed": "fast"}}),
    )
    metadata = draft.maybe(0.15, annotations={"volume.kubernetes.io/selected-node": draft.node_name()})
    draft.before_pods.append(manifest("v1", "PersistentVolumeClaim", name, "red", metadata=metadata, spec=spec))
    return name


def _ephemeral(draft: Draft, pod: Json) -> None:
    spec = _claim_spec(storageClassName=draft.choice(["late", "zonal"]))
    pod["spec"]["volumes"].append({"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": spec}}})
    metadata = owned_by(pod) if draft.chance(0.8) else {}
    name = f"{name_of(pod)}-scratch"
    draft.after_pods.append(manifest("v1", "PersistentVolumeClaim", name, "red", metadata=metadata, spec=spec))
