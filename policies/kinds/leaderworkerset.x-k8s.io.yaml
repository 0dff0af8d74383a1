apiVersion: scalegate/v1
kind: WorkloadKind
workload: {group: leaderworkerset.x-k8s.io, kind: LeaderWorkerSet, plural: leaderworkersets}
checkedAgainst: LeaderWorkerSet v0.10.0
evictionRisk: By default, evicting one pod restarts its whole group.
controllerKind: StatefulSet
pods:
  - &leader
    each: spec.leaderWorkerTemplate
    when: ${has(item.leaderTemplate)}
    name: leader
    template: leaderTemplate
    replicas: ${object.spec.?replicas.orValue(1)}
    perReplica: 1
    labels: &labels
      leaderworkerset.sigs.k8s.io/name: ${name}
      leaderworkerset.sigs.k8s.io/group-index: "0"
      leaderworkerset.sigs.k8s.io/worker-index: "0"
    unchecked:
      - when: ${object.metadata.?annotations.orValue({}).exists(key, key.endsWith('exclusive-topology'))}
        then: that each group has a topology domain to itself (exclusive-topology)
      - {when: "${has(item.volumeClaimTemplates)}", then: where its new volumes will be}

  - <<: *leader
    when: ${!has(item.leaderTemplate)}
    template: workerTemplate

  - <<: *leader
    when: true
    name: worker
    template: workerTemplate
    replicas: ${object.spec.?replicas.orValue(1) * (item.?size.orValue(1) - 1)}
    perReplica: ${item.?size.orValue(1) - 1}
    labels: {<<: *labels, leaderworkerset.sigs.k8s.io/worker-index: "1"}
