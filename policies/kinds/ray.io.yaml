apiVersion: scalegate/v1
kind: WorkloadKind
workload: {group: ray.io, kind: RayCluster, plural: rayclusters}
checkedAgainst: KubeRay v1.7.0
evictionRisk: Evicting a worker loses its tasks and objects. Evicting the head ends the cluster's jobs.
suspend: ${object.?spec.?suspend}
variables:
  autoscaling: ${object.spec.?enableInTreeAutoscaling.orValue(false)}
pods:
  - each: spec.headGroupSpec
    name: head
    template: template
    defaults: &defaults
      metadata:
        labels:
          ray.io/is-ray-node: "yes"
          app.kubernetes.io/name: kuberay
          app.kubernetes.io/created-by: kuberay-operator
    labels:
      ray.io/cluster: ${name}
      ray.io/node-type: head
      ray.io/group: headgroup
      ray.io/identifier: ${name + '-head'}
    adds:
      - metadata: {labels: "${item.?labels}"}
      - when: ${variables.autoscaling}
        then:
          spec:
            containers:
              - name: autoscaler
                resources: >-
                  ${object.spec.?autoscalerOptions.?resources.orValue(
                    {'requests': {'cpu': '500m', 'memory': '512Mi'}, 'limits': {'cpu': '500m', 'memory': '512Mi'}})}
            volumes:
              - when: ${!item.template.spec.?volumes.orValue([]).exists(v, v.name == 'ray-logs')}
                then: {name: ray-logs, emptyDir: {}}

  - each: spec.workerGroupSpecs.*
    name: "${item.?groupName.orValue('') in ['', 'head', 'submitter'] ? 'worker-' + string(key) : item.groupName}"
    template: template
    replicas: >-
      ${item.?suspend.orValue(false) ? 0 : item.?numOfHosts.orValue(1) * math.greatest(
        item.?minReplicas.orValue(0), math.least(item.?replicas.orValue(0), item.?maxReplicas.orValue(2147483647)))}
    minReplicas:
      when: &elastic ${variables.autoscaling && !item.?suspend.orValue(false)}
      then: ${item.?numOfHosts.orValue(1) * item.?minReplicas.orValue(0)}
    maxReplicas:
      when: *elastic
      then: ${math.least(item.?numOfHosts.orValue(1) * item.?maxReplicas.orValue(2147483647), 2147483647)}
    step: ${item.?numOfHosts}
    defaults: *defaults
    labels:
      ray.io/cluster: ${name}
      ray.io/node-type: worker
      ray.io/group: ${item.?groupName}
      ray.io/identifier: ${name + '-worker'}
    adds:
      - metadata: {labels: "${item.?labels}"}
        spec:
          initContainers:
            - name: wait-gcs-ready
              resources: {requests: {cpu: 200m, memory: 256Mi}, limits: {cpu: 200m, memory: 256Mi}}
---
apiVersion: scalegate/v1
kind: WorkloadKind
workload: {group: ray.io, kind: RayJob, plural: rayjobs}
checkedAgainst: KubeRay v1.7.0
gang: true # The job is submitted only once its cluster is ready.
suspend: ${object.?spec.?suspend}
variables:
  borrows: ${size(object.?spec.?clusterSelector.orValue({})) > 0}
  submitter: ${object.?spec.?submissionMode.orValue('K8sJobMode') == 'K8sJobMode'}
pods:
  - {each: spec.rayClusterSpec, when: "${!variables.borrows}", like: RayCluster}

  - each: spec # With no cluster at all, its head's template is missing.
    when: ${!variables.borrows && !has(item.rayClusterSpec)}
    name: head
    template: rayClusterSpec.headGroupSpec.template

  - each: spec
    when: ${variables.borrows || variables.submitter}
    replicas: "${variables.submitter ? 1 : 0}"
    name: submitter
    controllerKind: Job
    template: submitterPodTemplate
    defaults:
      when: ${!has(item.submitterPodTemplate)}
      then:
        spec:
          containers:
            - name: ray-job-submitter
              resources: {requests: {cpu: 500m, memory: 200Mi}, limits: {cpu: "1", memory: 1Gi}}
    labels: {job-name: "${name}", batch.kubernetes.io/job-name: "${name}"}
    unchecked: {when: "${variables.borrows}", then: the RayCluster that its clusterSelector names}
---
apiVersion: scalegate/v1
kind: WorkloadKind
workload: {group: ray.io, kind: RayService, plural: rayservices}
checkedAgainst: KubeRay v1.7.0
suspend: ${object.?spec.?suspend}
pods: [{each: spec.rayClusterConfig, like: RayCluster}]
---
apiVersion: scalegate/v1
kind: WorkloadKind
workload: {group: ray.io, kind: RayCronJob, plural: raycronjobs}
checkedAgainst: KubeRay v1.7.0
pods: [{each: spec.jobTemplate, like: RayJob}]
