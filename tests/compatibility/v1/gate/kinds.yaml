apiVersion: scalegate/v1
kind: WorkloadKind
workload: {group: apps.kruise.io, kind: CloneSet}
template: spec.template
replicas: spec.replicas
---
apiVersion: scalegate/v1
kind: WorkloadKind
about: One template for each role.
workload: {group: kubeflow.org, kind: PyTorchJob}
template: spec.pytorchReplicaSpecs.*.template
replicas: spec.pytorchReplicaSpecs.*.replicas
