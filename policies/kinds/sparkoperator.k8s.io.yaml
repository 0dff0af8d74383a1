apiVersion: scalegate/v1
kind: WorkloadKind
workload: {group: sparkoperator.k8s.io, kind: SparkApplication, plural: sparkapplications}
checkedAgainst: Kubeflow Spark Operator v2.5.2
evictionRisk: Evicting the driver fails the application. Evicting an executor loses its shuffle data.
suspend: ${object.?spec.?suspend}
variables:
  conf: ${object.spec.?sparkConf.orValue({})}
  dynamic: >-
    ${object.spec.?dynamicAllocation.?enabled.orValue(false) ||
      object.spec.?sparkConf[?'spark.dynamicAllocation.enabled'].orValue('') == 'true'}
  minExecutors: >-
    ${int(object.spec.?dynamicAllocation.?minExecutors
      .or(object.spec.?sparkConf[?'spark.dynamicAllocation.minExecutors']).orValue(0))}
  overheadFactor: >-
    ${double(object.spec.?memoryOverheadFactor.or(object.spec.?sparkConf[?'spark.kubernetes.memoryOverheadFactor'])
      .orValue(object.spec.?type.orValue('') in ['Java', 'Scala'] ? '0.1' : '0.4'))}
  executorMemory: >- # what an executor needs beyond its heap and the overhead, in MiB
    ${cel.bind(conf, object.spec.?sparkConf.orValue({}),
      (object.spec.?type.orValue('') == 'Python' ? mebibytes(conf[?'spark.executor.pyspark.memory'].orValue('0')) : 0) +
      (conf[?'spark.memory.offHeap.enabled'].orValue('') == 'true' ? mebibytes(conf[?'spark.memory.offHeap.size'].orValue('0')) : 0))}
pods:
  - &driver
    each: spec.driver
    name: ${key}
    template: template
    podMetadata: .
    defaults:
      spec:
        containers: [name: &main "${item.?template.?spec.?containers[?0].?name.orValue('spark-kubernetes-' + key)}"]
        nodeSelector: ${object.spec.?nodeSelector}
    labels:
      spark-role: ${key}
      sparkoperator.k8s.io/app-name: ${name}
      sparkoperator.k8s.io/launched-by-spark-operator: "true"
    adds:
      - spec:
          containers:
            - name: *main
              resources:
                requests:
                  cpu: >-
                    ${item.?coreRequest.or(variables.conf[?'spark.kubernetes.' + key + '.request.cores'])
                      .or(item.?cores).or(variables.conf[?'spark.' + key + '.cores']).orValue(1)}
                  memory: &memory >-
                    ${cel.bind(heap, mebibytes(string(item.?memory.or(variables.conf[?'spark.' + key + '.memory']).orValue('1g'))),
                      cel.bind(stated, item.?memoryOverhead.or(variables.conf[?'spark.' + key + '.memoryOverhead']),
                      cel.bind(factor, double(variables.conf[?'spark.' + key + '.memoryOverheadFactor'].orValue(variables.overheadFactor)),
                      string(heap + (key == 'executor' ? variables.executorMemory : 0) +
                        (stated.hasValue() ? mebibytes(string(stated.value())) : math.greatest(int(double(heap) * factor), 384))
                      ) + 'Mi')))}
                limits:
                  cpu: ${item.?coreLimit}
                  memory: *memory
                  ${item.?gpu.?name}: ${item.?gpu.?quantity}
            - ${item.?sidecars}
          initContainers: ${item.?initContainers}
          nodeSelector: ${item.?nodeSelector}
          affinity: ${item.?affinity}
          tolerations: ${item.?tolerations}
          hostNetwork: ${item.?hostNetwork}
          priorityClassName: ${item.?priorityClassName}
          schedulerName: ${object.spec.?batchScheduler.or(item.?schedulerName)}
          volumes:
            - ${object.spec.?volumes.orValue([]).filter(v, item.?volumeMounts.orValue([]).exists(m, m.name == v.name))}
            # Spark adds scratch space, unless it is given some.
            - when: >-
                ${![item.?volumeMounts.orValue([]), item.?template.?spec.?containers[?0].?volumeMounts.orValue([])]
                    .exists(mounts, mounts.exists(m, m.name.startsWith('spark-local-dir-'))) &&
                  !variables.conf.exists(k, k.startsWith('spark.kubernetes.' + key + '.volumes.') && k.contains('.spark-local-dir-'))}
              then:
                name: spark-local-dir-1
                emptyDir:
                  medium: {when: "${variables.conf[?'spark.kubernetes.local.dirs.tmpfs'].orValue('') == 'true'}", then: Memory}
    unchecked:
      when: >-
        ${variables.conf.exists(k, k.startsWith('spark.kubernetes.') &&
          ['.node.selector.', '.podTemplateFile', '.volumes.'].exists(part, k.contains(part)) || k.contains('.resource.'))}
      then: the node selectors, volumes, resources and template files that sparkConf sets

  - <<: *driver
    each: spec.executor
    controllerKind: Pod # the driver
    replicas: >-
      ${cel.bind(stated, item.?instances.or(variables.conf[?'spark.executor.instances']), !variables.dynamic ? int(stated.orValue(1))
        : math.greatest(int(stated.orValue(0)), variables.minExecutors, int(object.spec.?dynamicAllocation.?initialExecutors
          .or(variables.conf[?'spark.dynamicAllocation.initialExecutors']).orValue(0)), 1))}
    minReplicas: {when: "${variables.dynamic}", then: "${math.greatest(variables.minExecutors, 1)}"}
    maxReplicas:
      when: ${variables.dynamic}
      then: ${object.spec.?dynamicAllocation.?maxExecutors.or(variables.conf[?'spark.dynamicAllocation.maxExecutors'])}
---
apiVersion: scalegate/v1
kind: WorkloadKind
workload: {group: sparkoperator.k8s.io, kind: ScheduledSparkApplication, plural: scheduledsparkapplications}
checkedAgainst: Kubeflow Spark Operator v2.5.2
pods: [{each: spec.template, like: SparkApplication}]
