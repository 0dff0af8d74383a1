apiVersion: scalegate/v1
kind: WorkloadKind
workload: {group: monitoring.coreos.com, kind: Prometheus, plural: prometheuses}
also:
  - {group: monitoring.coreos.com, kind: PrometheusAgent, plural: prometheusagents}
  - {group: monitoring.coreos.com, kind: Alertmanager, plural: alertmanagers}
checkedAgainst: Prometheus Operator v0.93.0
evictionRisk: Without spec.storage, a pod that moves loses its samples or silences.
variables:
  alertmanager: ${object.kind == 'Alertmanager'}
  agent: ${object.kind == 'PrometheusAgent'}
  storage: ${object.?spec.?storage.orValue({})}
  dataVolume: "${(object.kind == 'PrometheusAgent' ? 'prom-agent' : object.kind.lowerAscii()) + '-' + name + '-db'}"
pods:
  - each: spec
    controllerKind: ${item.?mode.orValue('StatefulSet')}
    replicas: ${item.?replicas.orValue(1) * math.greatest(item.?shards.orValue(1), 1)}
    perReplica: {when: "${!variables.alertmanager}", then: "${item.?replicas}"} # An HPA sets the shards.
    podMetadata: podMetadata
    labels:
      app.kubernetes.io/name: "${variables.agent ? 'prometheus-agent' : object.kind.lowerAscii()}"
      app.kubernetes.io/instance: ${name}
      app.kubernetes.io/managed-by: prometheus-operator
      "${object.kind.lowerAscii()}": {when: "${!variables.agent}", then: "${name}"}
      operator.prometheus.io/name: {when: "${!variables.alertmanager}", then: "${name}"}
      operator.prometheus.io/shard: {when: "${!variables.alertmanager}", then: "0"}
      controller-revision-hash: ${name}
    defaults:
      - spec:
          containers:
            - name: &main "${variables.alertmanager ? 'alertmanager' : 'prometheus'}"
              resources: {requests: {memory: {when: "${variables.alertmanager}", then: 200Mi}}}
            - name: config-reloader
              resources: {requests: {cpu: 10m, memory: 50Mi}, limits: {cpu: 10m, memory: 50Mi}}
            - {when: "${has(item.thanos)}", then: {name: thanos-sidecar, resources: "${item.thanos.?resources}"}}
          volumes:
            - when: ${!has(item.storage) || has(item.storage.emptyDir)}
              then: {name: "${variables.dataVolume}", emptyDir: "${variables.storage.?emptyDir.orValue({})}"}
      - spec: {containers: [{name: *main, resources: "${item.?resources}"}]}
    adds:
      spec:
        containers: ${item.?containers}
        initContainers: ${item.?initContainers}
        volumes: ${item.?volumes}
        nodeSelector: ${item.?nodeSelector}
        affinity: ${item.?affinity}
        tolerations: ${item.?tolerations}
        topologySpreadConstraints: ${item.?topologySpreadConstraints}
        priorityClassName: ${item.?priorityClassName}
        schedulerName: ${item.?schedulerName}
        hostNetwork: ${item.?hostNetwork}
    unchecked:
      - {when: "${has(item.storage) && !has(item.storage.emptyDir)}", then: where its volumes are}
      - {when: "${has(item.shardingStrategy)}", then: the zone of each shard}
