apiVersion: scalegate/v1
kind: WorkloadKind
workload: {group: jobset.x-k8s.io, kind: JobSet, plural: jobsets}
checkedAgainst: JobSet v0.12.0
controllerKind: Job
suspend: ${object.?spec.?suspend}
variables:
  exclusive: ${'alpha.jobset.sigs.k8s.io/exclusive-topology' in object.metadata.?annotations.orValue({})}
  claims: ${has(object.spec.volumeClaimPolicies)}
pods:
  - each: spec.replicatedJobs.*
    name: ${item.name}
    template: template.spec.template
    replicas: >-
      ${item.?replicas.orValue(1) * math.least(
        item.template.spec.?parallelism.orValue(1), item.template.spec.?completions.orValue(2147483647))}
    labels:
      jobset.sigs.k8s.io/jobset-name: ${name}
      jobset.sigs.k8s.io/replicatedjob-name: ${item.name}
      jobset.sigs.k8s.io/job-index: "0"
      job-name: ${name + '-' + item.name + '-0'}
      batch.kubernetes.io/job-name: ${name + '-' + item.name + '-0'}
    unchecked:
      - when: >-
          ${variables.exclusive ||
            'alpha.jobset.sigs.k8s.io/exclusive-topology' in item.template.?metadata.?annotations.orValue({})}
        then: that each Job has a topology domain to itself (exclusive-topology)
      - when: ${item.?dependsOn.orValue([]).exists(d, d.status == 'Complete')}
        then: the room that the Jobs which it depends on give back when they complete
      - {when: "${variables.claims}", then: where its new volumes will be}
