# The default eviction policy with default params, for budgets that select by matchLabels.
package eviction

now := time.parse_rfc3339_ns("2026-06-01T12:00:00Z")

trusted := {"ReplicationController", "ReplicaSet", "StatefulSet", "Job"}

checked := trusted | {"DaemonSet"}

controllers := {concat("/", [item.kind, item.metadata.namespace, item.metadata.name]) |
	some item in input.items
	item.kind in checked
}

filed[item.metadata.namespace][key][labels[key]] contains [labels, item.status.disruptionsAllowed] if {
	some item in input.items
	item.kind == "PodDisruptionBudget"
	labels := item.spec.selector.matchLabels
	key := min(object.keys(labels))
}

# OPA caches a complete rule. Through it, a pod meets only the budgets that share a label with it.
budgets := filed

allowances(metadata) := [allowed |
	some key, value in metadata.labels
	some [labels, allowed] in budgets[metadata.namespace][key][value]
	object.subset(metadata.labels, labels)
]

owner_of(metadata) := owner if {
	some owner in metadata.ownerReferences
	owner.controller
} else := {"kind": ""}

keeps_data(volume) if volume.hostPath

keeps_data(volume) if {
	volume.emptyDir
	not volume.emptyDir.medium == "Memory"
}

# Per pod, its verdict, or for a block its reason.
verdicts := {concat("/", ["Pod", pod.metadata.namespace, pod.metadata.name]): verdict |
	some pod in input.items
	pod.kind == "Pod"
	pod.spec.nodeName
	safe := object.get(pod.metadata, ["annotations", "cluster-autoscaler.kubernetes.io/safe-to-evict"], "")
	verdict := judge(pod, owner_of(pod.metadata), safe)
}

judge(pod, owner, safe) := "skip" if {
	pod.metadata.annotations["kubernetes.io/config.mirror"]
} else := "skip" if {
	now - time.parse_rfc3339_ns(pod.metadata.deletionTimestamp) > (30 + pod.spec.terminationGracePeriodSeconds) * 1e9
} else := "evict" if {
	pod.status.phase in {"Succeeded", "Failed"}
} else := "NotSafeToEvictAnnotation" if {
	safe == "false"
	owner.kind != "DaemonSet"
} else := "ControllerNotFound" if {
	owner.kind in checked
	not concat("/", [owner.kind, pod.metadata.namespace, owner.name]) in controllers
} else := "evict" if {
	true in {owner.kind == "DaemonSet", safe == "true"}
} else := "wait" if {
	safe == "on-completion"
} else := "NotReplicated" if {
	not owner.kind in trusted
} else := judge_replica(pod, allowances(pod.metadata))

judge_replica(pod, allowed) := "evict" if {
	[pod.metadata.namespace, allowed] == ["kube-system", []]
	now - time.parse_rfc3339_ns(pod.metadata.creationTimestamp) > 3600 * 1e9
} else := "UnmovableKubeSystemPod" if {
	[pod.metadata.namespace, allowed] == ["kube-system", []]
} else := "LocalStorageRequested" if {
	some volume in pod.spec.volumes
	keeps_data(volume)
	excused := object.get(pod.metadata, ["annotations", "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"], "")
	not volume.name in split(excused, ",")
} else := "NotEnoughPdb" if {
	min(allowed) < 1
} else := "evict"
