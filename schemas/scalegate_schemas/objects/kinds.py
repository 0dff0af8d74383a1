"""Every kind that scalegate reads."""

from typing import NamedTuple

from scalegate_schemas.objects import (
    autoscaling,
    classes,
    devices,
    instance_types,
    karpenter,
    kueue,
    meta,
    nodes,
    pod_groups,
    pods,
    quotas,
    storage,
    workloads,
)


class Kind(NamedTuple):
    group: str
    name: str
    plural: str
    model: type[meta.Object]
    other_groups: tuple[str, ...] = ()
    """Groups whose kind of this name has the same meaning."""


_ALL = (
    Kind("", "Node", "nodes", nodes.Node),
    Kind("", "Pod", "pods", pods.Pod),
    Kind("", "Namespace", "namespaces", meta.Namespace),
    Kind("policy", "PodDisruptionBudget", "poddisruptionbudgets", workloads.Budget),
    Kind("apps", "Deployment", "deployments", workloads.Workload),
    Kind("apps", "ReplicaSet", "replicasets", workloads.Workload),
    Kind("apps", "StatefulSet", "statefulsets", workloads.Workload),
    Kind("apps", "DaemonSet", "daemonsets", workloads.Workload),
    Kind("", "ReplicationController", "replicationcontrollers", workloads.Workload),
    Kind("batch", "Job", "jobs", workloads.Workload),
    Kind("batch", "CronJob", "cronjobs", workloads.Workload),
    Kind("argoproj.io", "Rollout", "rollouts", workloads.Workload),
    Kind("autoscaling", "HorizontalPodAutoscaler", "horizontalpodautoscalers", workloads.HorizontalPodAutoscaler),
    Kind("keda.sh", "ScaledObject", "scaledobjects", workloads.ScaledObject),
    Kind("", "PersistentVolumeClaim", "persistentvolumeclaims", storage.VolumeClaim),
    Kind("", "PersistentVolume", "persistentvolumes", storage.PersistentVolume),
    Kind("storage.k8s.io", "StorageClass", "storageclasses", storage.StorageClass),
    Kind("storage.k8s.io", "CSINode", "csinodes", storage.CsiNode),
    Kind("storage.k8s.io", "CSIDriver", "csidrivers", storage.CsiDriver),
    Kind("storage.k8s.io", "VolumeAttachment", "volumeattachments", storage.VolumeAttachment),
    Kind("resource.k8s.io", "DeviceClass", "deviceclasses", devices.DeviceClass),
    Kind("resource.k8s.io", "ResourceSlice", "resourceslices", devices.ResourceSlice),
    Kind("resource.k8s.io", "ResourceClaim", "resourceclaims", devices.ResourceClaim),
    Kind("resource.k8s.io", "ResourceClaimTemplate", "resourceclaimtemplates", devices.ResourceClaimTemplate),
    Kind("resource.k8s.io", "DeviceTaintRule", "devicetaintrules", devices.DeviceTaintRule),
    Kind("scheduling.k8s.io", "PriorityClass", "priorityclasses", classes.PriorityClass),
    Kind("node.k8s.io", "RuntimeClass", "runtimeclasses", classes.RuntimeClass),
    Kind("", "ResourceQuota", "resourcequotas", quotas.ResourceQuota),
    Kind("", "LimitRange", "limitranges", quotas.LimitRange),
    Kind("kueue.x-k8s.io", "LocalQueue", "localqueues", kueue.LocalQueue),
    Kind("kueue.x-k8s.io", "ClusterQueue", "clusterqueues", kueue.ClusterQueue),
    Kind("kueue.x-k8s.io", "Cohort", "cohorts", kueue.Cohort),
    Kind("kueue.x-k8s.io", "ResourceFlavor", "resourceflavors", kueue.ResourceFlavor),
    Kind(
        "scheduling.k8s.io",
        "PodGroup",
        "podgroups",
        pod_groups.PodGroup,
        ("scheduling.x-k8s.io", "scheduling.volcano.sh"),
    ),
    Kind("", "PodTemplate", "podtemplates", pods.PodTemplate),
    Kind("autoscaling.x-k8s.io", "ProvisioningRequest", "provisioningrequests", autoscaling.ProvisioningRequest),
    Kind("", "ConfigMap", "configmaps", autoscaling.ConfigMap),
    Kind("", "Event", "events", autoscaling.Event),
    Kind("karpenter.sh", "NodePool", "nodepools", karpenter.NodePool),
    Kind("karpenter.sh", "NodeClaim", "nodeclaims", karpenter.NodeClaim),
    Kind("scalegate", "InstanceTypes", "instancetypes", instance_types.InstanceTypes),
    Kind("scalegate", "NodeGroup", "nodegroups", autoscaling.NodeGroup),
)
KINDS = {kind.name: kind for kind in _ALL}
SHORT_NAMES = {
    "no": "node",
    "po": "pod",
    "deploy": "deployment",
    "rs": "replicaset",
    "sts": "statefulset",
    "ds": "daemonset",
    "rc": "replicationcontroller",
    "cj": "cronjob",
    "ro": "rollout",
    "pdb": "poddisruptionbudget",
    "provreq": "provisioningrequest",
    "provreqs": "provisioningrequest",
}
"""As kubectl takes them, for the kinds that users name."""


def is_namesake(owner: meta.Owner) -> bool:
    """It is of an operator's kind that is called like a built-in one."""
    return "." in owner.group and owner.kind in KINDS and not find_kind(owner.api_version, owner.kind)


def find_kind(api_version: str, name: str) -> Kind | None:
    """A custom resource that shares a built-in kind's name, such as Volcano's Job, is not that kind."""
    kind, group = KINDS.get(name), api_version.rpartition("/")[0]
    return kind if kind and (group in (kind.group, "events.k8s.io", *kind.other_groups) or not api_version) else None
