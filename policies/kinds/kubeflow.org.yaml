apiVersion: scalegate/v1
kind: WorkloadKind
workload: {group: kubeflow.org, kind: PyTorchJob, plural: pytorchjobs}
also:
  - {group: kubeflow.org, kind: TFJob, plural: tfjobs}
  - {group: kubeflow.org, kind: XGBoostJob, plural: xgboostjobs}
  - {group: kubeflow.org, kind: PaddleJob, plural: paddlejobs}
  - {group: kubeflow.org, kind: JAXJob, plural: jaxjobs}
checkedAgainst: Kubeflow Training Operator v1.9.4
evictionRisk: Evicting one pod restarts the training. To keep its nodes on purpose, set safe-to-evict to "false".
gang: true # Training begins only once all ranks have joined.
suspend: ${object.?spec.?runPolicy.?suspend}
pods:
  - each: spec.*ReplicaSpecs.*
    name: ${key}
    template: template
    replicas: ${item.?replicas}
    minReplicas:
      when: &worker ${key.lowerAscii() == 'worker'}
      then: ${object.spec.?elasticPolicy.?minReplicas.or(object.spec.?elasticPolicy.?maxReplicas)}
    maxReplicas:
      when: *worker
      then: ${object.spec.?elasticPolicy.?maxReplicas.or(object.spec.?elasticPolicy.?minReplicas)}
    labels:
      training.kubeflow.org/job-name: ${name}
      training.kubeflow.org/operator-name: ${object.kind.lowerAscii() + '-controller'}
      training.kubeflow.org/replica-type: ${key.lowerAscii()}
      training.kubeflow.org/replica-index: "0"
    unchecked: {when: "${object.spec.?runPolicy.?schedulingPolicy.hasValue()}", then: its schedulingPolicy}
---
apiVersion: scalegate/v1
kind: WorkloadKind
workload: {group: kubeflow.org, kind: MPIJob, plural: mpijobs}
checkedAgainst: MPI Operator v0.8.0 (v2beta1) and Kubeflow Training Operator v1.9.4 (v1)
evictionRisk: Evicting one pod restarts the training. To keep its nodes on purpose, set safe-to-evict to "false".
gang: true # Training begins only once all ranks have joined.
suspend: ${object.?spec.?runPolicy.?suspend}
variables:
  v2: ${object.apiVersion.endsWith('v2beta1')}
pods:
  - each: spec.mpiReplicaSpecs.*
    name: ${key}
    template: template
    replicas: "${item.?replicas.orValue(key == 'Launcher' ? 1 : 0)}"
    controllerKind: {when: "${variables.v2 && key == 'Launcher'}", then: Job}
    labels:
      training.kubeflow.org/job-name: ${name}
      training.kubeflow.org/operator-name: "${variables.v2 ? 'mpi-operator' : 'mpijob-controller'}"
      "${'training.kubeflow.org/' + (variables.v2 ? 'job-role' : 'replica-type')}": ${key.lowerAscii()}
    unchecked: {when: "${object.spec.?runPolicy.?schedulingPolicy.hasValue()}", then: its schedulingPolicy}
