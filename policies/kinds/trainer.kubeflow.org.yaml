apiVersion: scalegate/v1
kind: WorkloadKind
workload: {group: trainer.kubeflow.org, kind: TrainJob, plural: trainjobs}
checkedAgainst: Kubeflow Trainer v2.3.0
evictionRisk: Evicting one pod restarts the training. To keep its nodes on purpose, set safe-to-evict to "false".
controllerKind: Job
gang: true
suspend: ${object.?spec.?suspend}
uses:
  kinds:
    - {group: trainer.kubeflow.org, kind: ClusterTrainingRuntime, plural: clustertrainingruntimes}
    - {group: trainer.kubeflow.org, kind: TrainingRuntime, plural: trainingruntimes}
  kind: ${object.spec.runtimeRef.?kind}
  name: ${object.spec.runtimeRef.name}
variables:
  nodes: ${object.spec.?trainer.?numNodes.or(used.?spec.?mlPolicy.?numNodes).orValue(1)}
  mpi: ${used.?spec.?mlPolicy.?mpi.hasValue()}
  launcherIsNode: ${used.?spec.?mlPolicy.?mpi.?runLauncherAsNode.orValue(false)}
pods:
  # Without the runtime, all that is known is the nodes that the TrainJob itself describes.
  - each: "${used.?spec.?template.?spec.?replicatedJobs.orValue([{'name': 'node'}])}"
    name: ${item.name}
    replicas: >-
      ${item.name == 'node' ? math.greatest(variables.nodes - (variables.launcherIsNode ? 1 : 0), 1)
        : !variables.mpi && item.?template.?metadata.?labels[?'trainer.kubeflow.org/trainjob-ancestor-step'].orValue('') == 'trainer'
        ? variables.nodes : item.?template.?spec.?parallelism.orValue(1)}
    defaults: "${item.?template.?spec.?template.orValue({'spec': {'containers': [{'name': 'node'}]}})}"
    labels:
      jobset.sigs.k8s.io/jobset-name: ${name}
      jobset.sigs.k8s.io/replicatedjob-name: ${item.name}
    adds:
      - >-
        ${object.spec.?runtimePatches.orValue([])
          .map(p, p.?trainingRuntimeSpec.?template.?spec.?replicatedJobs.orValue([])).flatten()
          .filter(j, j.name == item.name).map(j, j.?template.?spec.?template.orValue({}))}
      - when: >-
          ${item.name == 'node' || (!variables.mpi || variables.launcherIsNode) &&
            item.?template.?metadata.?labels[?'trainer.kubeflow.org/trainjob-ancestor-step'].orValue('') == 'trainer'}
        then: {spec: {containers: [{name: node, resources: "${object.spec.?trainer.?resourcesPerNode}"}]}}
    unchecked:
      - when: ${has(object.spec.podTemplateOverrides) || has(object.spec.podSpecOverrides)}
        then: the overrides of releases before runtimePatches
      - when: ${item.?dependsOn.orValue([]).exists(d, d.status == 'Complete')}
        then: the room that the initializers give back when they complete
