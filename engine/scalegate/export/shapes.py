"""The fields that a snapshot keeps of each kind: those that the models read.

Written here are those of older API versions, and those that anonymizing must treat in a special way.
"""

from typing import Any

from scalegate.export import autoscaler, roles
from scalegate.export.model_shapes import ShapeCompleter, field_names
from scalegate.export.names import Names
from scalegate.export.roles import Shape, attribute, copy, keyed, labels, name, plain, resources, taint, uid
from scalegate_schemas.objects.kinds import KINDS
from scalegate_schemas.objects.pods import Container
from scalegate_schemas.objects.storage import IN_TREE_DISKS
from scalegate_schemas.objects.workloads import Workload


def _fields(plain_ones: str = "", named: str = "", **others: Shape) -> dict[str, Shape]:
    """The first two are lists of fields, with spaces between."""
    return dict.fromkeys(plain_ones.split(), plain) | dict.fromkeys(named.split(), name) | others


def _container(value: Any, names: Names) -> Any:
    kept = copy(_WHOLE_CONTAINER, value, names)
    return kept | autoscaler.invocation(value, names) if isinstance(value, dict) else kept


_METADATA = _fields(
    "resourceVersion creationTimestamp deletionTimestamp",
    "name generateName namespace",
    uid=uid,
    labels=labels,
    annotations=roles.annotations,
    ownerReferences=[_fields("controller", "name", apiVersion=roles.api_version, kind=roles.kind, uid=uid)],
)
_CONDITIONS: Shape = [_fields("lastTransitionTime status", "type reason")]
_LABEL_SELECTOR = _fields(matchLabels=labels, matchExpressions=[roles.requirement])
_NODE_SELECTOR = _fields(
    nodeSelectorTerms=[_fields(matchExpressions=[roles.requirement], matchFields=[roles.requirement])]
)
_REFERENCE = _fields("", "name", apiVersion=roles.api_version, kind=roles.kind)

_RESOURCES = _fields(requests=resources, limits=resources)
_CONTAINER = _fields(
    "restartPolicy",
    "name",
    resources=_RESOURCES,
    ports=[_fields("containerPort hostPort protocol", hostIP=roles.address)],
)
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_POD_AFFINITY: Shape = {
    _REQUIRED: [
        _fields(
            named="topologyKey",
            labelSelector=_LABEL_SELECTOR,
            namespaces=[name],
            namespaceSelector=_LABEL_SELECTOR,
            matchLabelKeys=[name],
            mismatchLabelKeys=[name],
        )
    ]
}
_SPREAD = _fields(
    "maxSkew whenUnsatisfiable minDomains nodeAffinityPolicy nodeTaintsPolicy",
    "topologyKey",
    labelSelector=_LABEL_SELECTOR,
    matchLabelKeys=[name],
)
_POD_CLAIMS: Shape = [_fields(named="name resourceClaimName resourceClaimTemplateName")]
_POD_SPEC = _fields(
    "hostNetwork priority preemptionPolicy terminationGracePeriodSeconds activeDeadlineSeconds",
    "nodeName schedulerName runtimeClassName priorityClassName",
    containers=[_container],
    initContainers=[_CONTAINER],
    resources=_RESOURCES,
    overhead=resources,
    volumes=roles.volumes,
    nodeSelector=labels,
    affinity=_fields(
        nodeAffinity={_REQUIRED: _NODE_SELECTOR}, podAffinity=_POD_AFFINITY, podAntiAffinity=_POD_AFFINITY
    ),
    tolerations=[taint],
    topologySpreadConstraints=[_SPREAD],
    schedulingGates=[_fields(named="name")],
    resourceClaims=_POD_CLAIMS,
    schedulingGroup=_fields(named="podGroupName"),
)
_TEMPLATE = _fields(metadata=_METADATA, spec=_POD_SPEC)

_VOLUME_TRAITS = _fields("volumeMode", "storageClassName volumeAttributesClassName", accessModes=[plain])
_VOLUME_CLAIM = _VOLUME_TRAITS | _fields(named="volumeName", resources=_RESOURCES, selector=_LABEL_SELECTOR)
_VOLUME = {
    **_VOLUME_TRAITS,
    **{disk: {} for disk in IN_TREE_DISKS},
    "capacity": resources,
    "claimRef": _fields(named="namespace name", uid=uid),
    "csi": _fields(named="driver", volumeHandle=uid),
    "nodeAffinity": {"required": _NODE_SELECTOR},
}
_UPDATE = _fields("type", rollingUpdate=_fields("maxSurge maxUnavailable partition"))
_WORKLOAD = _fields(
    "replicas parallelism completions suspend paused",
    template=_TEMPLATE,
    workloadRef=_REFERENCE,
    updateStrategy=_UPDATE,
    strategy=_UPDATE | {"canary": {"stableMetadata": _METADATA}, "blueGreen": {"activeMetadata": _METADATA}},
    volumeClaimTemplates=[_fields(metadata=_METADATA, spec=_VOLUME_CLAIM)],
)

_DEVICE_SELECTORS: Shape = [{"cel": {"expression": roles.selector}}]
_REACH = _fields("allNodes", "nodeName", nodeSelector=_NODE_SELECTOR)
_COUNTERS = keyed(name, _fields("value"))
_CAPACITY_POLICY = _fields("default", validValues=[plain], validRange=_fields("min max step"))
_DEVICE = _REACH | _fields(
    "allowMultipleAllocations bindsToNode",
    "name",
    attributes=keyed(
        attribute, _fields("int bool version", "string", ints=[plain], bools=[plain], versions=[plain], strings=[name])
    ),
    capacity=keyed(attribute, _fields("value", requestPolicy=_CAPACITY_POLICY)),
    consumesCounters=[_fields(named="counterSet", counters=_COUNTERS)],
    taints=[taint],
    bindingConditions=[name],
    nodeAllocatableResourceMappings=keyed(roles.resource, {}),
)
_SLICE = _REACH | _fields(
    "perDeviceNodeSelection",
    "driver",
    pool=_fields("generation resourceSliceCount", "name"),
    devices=[_DEVICE | {"basic": _DEVICE}],
    sharedCounters=[_fields(named="name", counters=_COUNTERS)],
)
_REQUEST = _fields(
    "allocationMode count adminAccess",
    "name deviceClassName",
    selectors=_DEVICE_SELECTORS,
    tolerations=[taint],
    capacity={"requests": keyed(attribute, plain)},
)
_CLAIM = _fields(
    devices=_fields(
        requests=[_REQUEST | _fields(exactly=_REQUEST, firstAvailable=[_REQUEST])],
        constraints=[_fields(requests=[name], matchAttribute=attribute, distinctAttribute=attribute)],
    )
)
_ALLOCATED = _fields(
    "adminAccess", "driver pool device", shareID=uid, consumedCapacity=keyed(attribute, plain), bindingConditions=[name]
)

_LIMITS = ("min", "max", "default", "defaultRequest", "maxLimitRequestRatio")
_ALLOWANCE = _fields("nominalQuota borrowingLimit lendingLimit", name=roles.resource)
_RESOURCE_GROUPS: Shape = [
    _fields(coveredResources=[roles.resource], flavors=[_fields(named="name", resources=[_ALLOWANCE])])
]
_FLAVOR_USAGE: Shape = [_fields(named="name", resources=[_fields("total", name=roles.resource)])]

_EVENT_TARGET = _fields("kind", "namespace name")
_NODE_TEMPLATE = _fields(labels=labels, taints=[taint], allocatable=resources, slices=[_SLICE])
_NODE_BUDGET = _fields("nodes schedule duration", reasons=[plain])

_BODIES: dict[str, dict[str, Shape]] = {
    **{
        kind.name: _fields(spec=_WORKLOAD | {"jobTemplate": {"spec": _WORKLOAD}})
        for kind in KINDS.values()
        if kind.model is Workload
    },
    "Node": _fields(
        spec=_fields("unschedulable", taints=[taint], providerID=roles.provider),
        status=_fields(
            allocatable=resources, capacity=resources, conditions=_CONDITIONS, nodeInfo=_fields("kubeletVersion")
        ),
    ),
    "Pod": _fields(
        spec=_POD_SPEC,
        status=_fields(
            "phase startTime",
            "nominatedNodeName",
            conditions=_CONDITIONS,
            resourceClaimStatuses=_POD_CLAIMS,
            extendedResourceClaimStatus=_fields(named="resourceClaimName"),
        ),
    ),
    "Namespace": {},
    "PodDisruptionBudget": _fields(
        spec=_fields("minAvailable maxUnavailable unhealthyPodEvictionPolicy", selector=_LABEL_SELECTOR),
        status=_fields("disruptionsAllowed currentHealthy desiredHealthy expectedPods observedGeneration"),
    ),
    "HorizontalPodAutoscaler": _fields(spec=_fields("minReplicas maxReplicas", scaleTargetRef=_REFERENCE)),
    "ScaledObject": _fields(spec=_fields("minReplicaCount maxReplicaCount", scaleTargetRef=_REFERENCE)),
    "PersistentVolumeClaim": _fields(spec=_VOLUME_CLAIM, status=_fields("phase")),
    "PersistentVolume": _fields(spec=_VOLUME, status=_fields("phase")),
    "StorageClass": _fields(
        "volumeBindingMode", "provisioner", allowedTopologies=[{"matchLabelExpressions": [roles.requirement]}]
    ),
    "CSINode": _fields(spec={"drivers": [_fields(named="name", allocatable=_fields("count"))]}),
    "CSIDriver": _fields(spec=_fields("storageCapacity")),
    "VolumeAttachment": _fields(spec=_fields(named="attacher nodeName", source=_fields(named="persistentVolumeName"))),
    "DeviceClass": _fields(spec=_fields(named="extendedResourceName", selectors=_DEVICE_SELECTORS)),
    "ResourceSlice": _fields(spec=_SLICE),
    "ResourceClaim": _fields(
        spec=_CLAIM,
        status=_fields(
            allocation=_fields(devices={"results": [_ALLOCATED]}, nodeSelector=_NODE_SELECTOR),
            reservedFor=[_fields(named="resource name")],
        ),
    ),
    "ResourceClaimTemplate": _fields(spec={"spec": _CLAIM}),
    "DeviceTaintRule": _fields(
        spec=_fields(
            deviceSelector=_fields(named="deviceClassName driver pool device", selectors=_DEVICE_SELECTORS), taint=taint
        )
    ),
    "PriorityClass": _fields("value globalDefault preemptionPolicy"),
    "ResourceQuota": _fields(
        spec=_fields(
            hard=roles.quota,
            scopes=[plain],
            scopeSelector={"matchExpressions": [_fields("scopeName operator", values=[name])]},
        ),
        status=_fields(used=roles.quota),
    ),
    "LimitRange": _fields(spec={"limits": [_fields("type") | dict.fromkeys(_LIMITS, resources)]}),
    "LocalQueue": _fields(spec=_fields("stopPolicy", "clusterQueue")),
    "ClusterQueue": _fields(
        spec=_fields(
            "queueingStrategy stopPolicy",
            "cohort cohortName",
            resourceGroups=_RESOURCE_GROUPS,
            namespaceSelector=_LABEL_SELECTOR,
            flavorFungibility=_fields("whenCanBorrow"),
            preemption=_fields("reclaimWithinCohort withinClusterQueue"),
            admissionChecks=[name],
            admissionChecksStrategy={"admissionChecks": [_fields(named="name")]},
        ),
        status=_fields(
            "pendingWorkloads", conditions=_CONDITIONS, flavorsReservation=_FLAVOR_USAGE, flavorsUsage=_FLAVOR_USAGE
        ),
    ),
    "Cohort": _fields(spec=_fields(named="parentName", resourceGroups=_RESOURCE_GROUPS)),
    "ResourceFlavor": _fields(
        spec=_fields(named="topologyName", nodeLabels=labels, nodeTaints=[taint], tolerations=[taint])
    ),
    "PodGroup": _fields(
        spec=_fields(
            "minMember",
            schedulingPolicy={"gang": _fields("minCount")},
            schedulingConstraints={},
            resourceClaims=[_fields(named="name")],
        )
    ),
    "RuntimeClass": _fields(
        overhead={"podFixed": resources}, scheduling=_fields(nodeSelector=labels, tolerations=[taint])
    ),
    "PodTemplate": _fields(template=_TEMPLATE),
    "ProvisioningRequest": _fields(
        spec=_fields(
            named="provisioningClassName",
            parameters=labels,
            podSets=[_fields("count", podTemplateRef=_fields(named="name"))],
        ),
        status=_fields(conditions=_CONDITIONS),
    ),
    "ConfigMap": _fields(data={"status": autoscaler.status, "priorities": autoscaler.priorities}),
    "Event": _fields(
        "reason count deprecatedCount lastTimestamp deprecatedLastTimestamp eventTime",
        "message note",
        involvedObject=_EVENT_TARGET,
        regarding=_EVENT_TARGET,
        series=_fields("count lastObservedTime"),
    ),
    "NodePool": _fields(
        spec=_fields("replicas", disruption=_fields("consolidationPolicy consolidateAfter", budgets=[_NODE_BUDGET]))
    ),
    "NodeClaim": _fields(
        spec=_fields(requirements=[roles.requirement], nodeClassRef=_fields("kind", "group name")),
        status=_fields(
            conditions=[_fields("lastTransitionTime status type reason", "message")], providerID=roles.provider
        ),
    ),
    "NodeGroup": _fields(
        spec=_fields(
            "minSize maxSize",
            cloudName=roles.cloud_group,
            instances=[roles.machine],
            selector=_LABEL_SELECTOR,
            template=_NODE_TEMPLATE,
        )
    ),
}
_WRITTEN = {name: _fields("apiVersion kind", metadata=_METADATA) | _BODIES.get(name, {}) for name in KINDS}
_complete = ShapeCompleter({KINDS[name].model: shape for name, shape in _WRITTEN.items()}).completed
_WHOLE_CONTAINER = _complete(Container, _CONTAINER) or {}
SHAPES = {name: _complete(KINDS[name].model, shape) or {} for name, shape in _WRITTEN.items()}

_KEPT_BY_ROLES = """key operator values value effect timeAdded tolerationSeconds medium claimName emptyDir hostPath
    persistentVolumeClaim"""
KEPT_FIELDS = sorted(set(_KEPT_BY_ROLES.split()).union(*map(field_names, [*SHAPES.values(), _WHOLE_CONTAINER])))
