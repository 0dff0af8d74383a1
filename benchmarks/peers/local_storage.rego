# For conftest: the one finding that the benchmark's chart has.
package main

deny contains input.metadata.name if {
	input.kind in {"Deployment", "StatefulSet"}
	template := input.spec.template
	not template.metadata.annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"]
	some volume in template.spec.volumes
	keeps_data(volume)
}

keeps_data(volume) if volume.hostPath

keeps_data(volume) if {
	volume.emptyDir
	not volume.emptyDir.medium == "Memory"
}
