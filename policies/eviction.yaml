apiVersion: scalegate/v1
kind: Policy
name: eviction
about: May Cluster Autoscaler evict this pod to remove its node?

params:
  skip-nodes-with-custom-controller-pods:
    default: true
    about: Pods keep their node unless a built-in kind of controller recreates them.
  skip-nodes-with-system-pods:
    default: true
    about: Pods of kube-system that no budget selects keep their node.
  skip-nodes-with-local-storage:
    default: true
    about: Pods with local volumes keep their node.
  min-replica-count:
    default: 0
    about: Pods of a ReplicaSet or ReplicationController with fewer replicas keep their node.
  blocking-system-pod-distruption-timeout: # the autoscaler's own spelling
    default: 1h
    about: A kube-system pod stops keeping its node at this age.
    aliases: [blocking-system-pod-disruption-timeout]

rules: # top to bottom; the first match decides
  - id: mirror-pod
    when: {pod.mirror: true}
    verdict: skip
    reason: MirrorPod
    message: It is a static pod, which goes with its node.
    set: {mustMove: false}

  - id: long-terminating
    when: {pod.pastGracePeriod: {gt: 30s}}
    verdict: skip
    reason: LongTerminating
    message: It is being deleted, and its grace period ended {pod.pastGracePeriod} ago.
    set: {mustMove: false}

  - id: finished
    when: {pod.phase: {in: [Succeeded, Failed]}}
    verdict: evict
    reason: Finished
    message: It has finished.

  - id: marked-not-safe
    about: Ahead of every other blocking rule, so that the reason shown is the one that somebody chose.
    when: {pod.safeToEvict: "false", pod.daemonSet: false}
    verdict: block
    reason: NotSafeToEvictAnnotation
    message: It is annotated safe-to-evict=false.
    fix: Remove the annotation, or move the pod to a node group that never scales down.
    remedies:
      - annotate: {cluster-autoscaler.kubernetes.io/safe-to-evict: null}
        risk: Somebody chose this annotation, so ask why. A change to a pod template restarts its pods.
        cautions: &eviction-may-do-harm
          - &running-job
            when: {pod.controllerKind: {glob: ["*Job", "*Run", "*Runner", Workflow, SparkApplication, RayCluster]}}
            warn: This is a running job, and an eviction loses its progress.
          - &database
            when:
              any:
                - pod.controllerKind: {in: [StatefulSet, StrimziPodSet]}
                - pod.volumeClaims: {gt: 0}
                - pod.labels.app.kubernetes.io/component: database
            warn: It keeps data, as a database does. Check that it can be restarted on another node at any time.
          - when: {pod.controllerKind: {exists: false}}
            warn: Nothing recreates the pod, so an eviction ends it for good.

  - id: controller-not-found
    when:
      params.skip-nodes-with-custom-controller-pods: true
      controller.exists: false
      any:
        - {pod.controllerKind: ReplicationController}
        - {pod.controllerKind: DaemonSet, controller.group: apps}
        - {pod.controllerKind: {in: [ReplicaSet, Job]}, pod.daemonSet: false}
        - {pod.controllerKind: StatefulSet, controller.group: apps, pod.daemonSet: false}
    verdict: block
    reason: ControllerNotFound
    message: The autoscaler finds no built-in {pod.controllerKind} named {controller.name}.
    fix: >-
      If an operator's {pod.controllerKind} owns the pod, as Volcano's does, no annotation helps: run the autoscaler with
      --skip-nodes-with-custom-controller-pods=false. If its {pod.controllerKind} is gone, delete the pod.
    remedies:
      - flag: {skip-nodes-with-custom-controller-pods: false}
        when: {controller.group: {glob: "*.*"}} # as every custom resource's is
        cautions: &for-every-operator
          - {warn: "It applies to the pods of every operator, and some operators don't recreate a pod."}
          - *running-job
          - *database

  - id: too-few-replicas
    when:
      params.skip-nodes-with-custom-controller-pods: true
      controller.replicas: {lt: {param: min-replica-count}}
      any:
        - {pod.controllerKind: ReplicationController}
        - {pod.controllerKind: ReplicaSet, pod.daemonSet: false}
    verdict: block
    reason: MinReplicasReached
    message: Its {pod.controllerKind} has {controller.replicas} replicas, fewer than min-replica-count.
    fix: Run at least {params.min-replica-count} replicas, or lower the autoscaler's --min-replica-count.
    remedies:
      - flag: {min-replica-count: "{controller.replicas}"}
        risk: It applies to every workload in the cluster.

  - id: daemon-set
    when: {pod.daemonSet: true}
    verdict: evict
    reason: DaemonSetPod
    message: It is a DaemonSet pod, which goes with its node.

  - id: marked-safe
    when: {pod.safeToEvict: "true"}
    verdict: evict
    reason: SafeToEvictAnnotation
    message: It is annotated safe-to-evict=true.

  - id: on-completion
    when: {pod.safeToEvict: on-completion}
    verdict: wait
    reason: OnCompletionAnnotation
    message: It is annotated safe-to-evict=on-completion, so its node stays until it finishes.
    set: {mustMove: false}

  - id: no-controller
    when: {pod.controllerKind: {exists: false}}
    verdict: block
    reason: NotReplicated
    message: No controller would recreate it.
    fix: Run it under a Deployment or Job, or annotate it cluster-autoscaler.kubernetes.io/safe-to-evict=true.
    remedies:
      - &mark-safe
        annotate: {cluster-autoscaler.kubernetes.io/safe-to-evict: "true"}
        risk: The pod may then be evicted at any time, and its local data is lost.
        cautions: *eviction-may-do-harm

  - id: custom-controller
    when:
      params.skip-nodes-with-custom-controller-pods: true
      pod.controllerKind: {exists: true, not: {in: [ReplicationController, ReplicaSet, Job, StatefulSet]}}
    verdict: block
    reason: NotReplicated
    message: The autoscaler doesn't trust a {pod.controllerKind} to recreate it.
    fix: >-
      Annotate it cluster-autoscaler.kubernetes.io/safe-to-evict=true,
      or run the autoscaler with --skip-nodes-with-custom-controller-pods=false.
    remedies:
      - *mark-safe
      - flag: {skip-nodes-with-custom-controller-pods: false}
        cautions: *for-every-operator

  - id: budget-unreadable
    about: The rules below depend on which budgets select the pod.
    when: {budget.unreadable: true}
    verdict: undecided
    reason: MalformedBudget
    message: A budget of its namespace is malformed, and might select it.

  - id: old-system-pod
    when:
      params.skip-nodes-with-system-pods: true
      pod.namespace: kube-system
      budget.count: 0
      pod.age: {gt: {param: blocking-system-pod-distruption-timeout}}
    verdict: evict
    reason: SystemPodTimeoutPassed
    message: It is a kube-system pod older than {params.blocking-system-pod-distruption-timeout}.

  - id: system-pod
    when:
      params.skip-nodes-with-system-pods: true
      pod.namespace: kube-system
      budget.count: 0
    verdict: block
    reason: UnmovableKubeSystemPod
    message: >-
      It is in kube-system with no budget, so it blocks until it is
      {params.blocking-system-pod-distruption-timeout} old.
    fix: Give it a PodDisruptionBudget that allows an eviction.
    remedies:
      - <<: *mark-safe
        when: &waiting-is-no-cure
          any:
            - pod.age: {gt: {param: blocking-system-pod-distruption-timeout}}
            - params.blocking-system-pod-distruption-timeout: {gt: 24h}
      - flag: {skip-nodes-with-system-pods: false}
        when: *waiting-is-no-cure
        cautions: [{warn: "It applies to every pod of kube-system with no budget, so all replicas may go at once."}]

  - id: local-storage
    when:
      params.skip-nodes-with-local-storage: true
      pod.localVolumes: {exists: true}
    verdict: block
    reason: LocalStorageRequested
    message: "It has local storage: {pod.localVolumes}."
    fix: >-
      If the data can be lost, name each such volume in the pod's annotation
      cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes.
    remedies:
      - annotate: {cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: "{pod.localVolumes}"}
        risk: What these volumes contain is lost when a pod moves. A change to a pod template restarts its pods.
        cautions: *eviction-may-do-harm
      - flag: {skip-nodes-with-local-storage: false}
        cautions: [{warn: "It applies to every pod in the cluster, and a pod that moves loses its local data."}]

  - id: budget-exhausted
    when: {budget.disruptionsAllowed: {lt: 1}}
    verdict: block
    reason: NotEnoughPdb
    message: The budget {budget.exhausted} allows no disruption.
    fix: Repair the pods that aren't ready. If all are, add a replica or relax the budget {budget.exhausted}.
    remedies:
      - &repair-pods
        when: {budget.unhealthyPods: {gt: 0}}
        advice: >-
          Repair the pods that are not ready or are missing. Relaxing the budget is no cure, and
          unhealthyPodEvictionPolicy helps kubectl drain but not Cluster Autoscaler.
      - &relax-advice
        when: {budget.unhealthyPods: 0, budget.expectedPods: {gt: 0}}
        advice: Change the budget {budget.exhausted} so that it allows one disruption, or run more replicas than its minAvailable.
      - &add-replica
        do: add-replica
        when: {budget.expectedPods: 1, budget.unhealthyPods: 0}
        risk: The workload must be able to run as two copies, and the second one takes room.
        cautions:
          - when: {pod.volumeClaims: {gt: 0}}
            warn: The second pod gets an empty volume, and traffic too. A database needs replication first.
      - &relax-budget
        do: relax-budget
        when: {budget.unhealthyPods: 0}
        risk: One pod at a time may be down.
        cautions:
          - when: {budget.expectedPods: 1}
            warn: The budget has only one pod, so the service is down while that pod moves.
          - when: {budget.expectedPods: {gt: 1}, controller.replicas: 1}
            warn: Its workload has only one pod, so it is down while that pod moves.
          - when: {budget.expectedPods: 2, pod.controllerKind: StatefulSet}
            warn: If the two pods need a majority, they lose it while one moves.
      - &leave-budget {do: leave-budget, risk: The budget that is left must be enough for these pods.}

otherwise:
  verdict: evict
  reason: Evictable
  message: Nothing stops its eviction.

notes: # every one that matches applies
  - id: drain-refused-by-two-budgets
    when:
      all:
        - &asks-the-eviction-api
          # The API ignores budgets for other pods, and a drain goes on when a DaemonSet pod's eviction fails.
          decision.verdict: evict
          pod.phase: {in: [Running, Unknown]}
          pod.pastGracePeriod: {exists: false}
          pod.daemonSet: false
        - budget.count: {gt: 1}
    set: {drainWouldFail: true}
    warn: "The drain would fail: the eviction API refuses a pod that several budgets select ({budget.names})."
    fix: Narrow the selectors so that one budget selects the pod.
    remedies: [*leave-budget]

  - id: drain-refused-by-budget
    when:
      all:
        - *asks-the-eviction-api
        - budget.count: 1
          budget.disruptionsAllowed: {lt: 1}
          budget.movedOnDrain: false
          any: [{pod.ready: true}, {budget.releasesUnready: false}]
    set: {drainWouldFail: true}
    warn: "The drain would fail: the budget {budget.exhausted} allows no disruption, and no annotation overrides that."
    fix: Repair the pods that aren't ready. If all are, add a replica or relax the budget {budget.exhausted}.
    remedies:
      - <<: *repair-pods
        advice: Repair the pods that are not ready or are missing. Relaxing the budget is no cure.
      - *relax-advice
      - *add-replica
      - *relax-budget
      - patch: {spec: {unhealthyPodEvictionPolicy: AlwaysAllow}}
        target: budget
        when: {pod.ready: false}
        risk: A pod that is not ready may be evicted even if it was about to recover.

  - id: not-safe-ignored
    about: The autoscaler asks how old a kube-system pod is before it reads the annotation.
    when:
      decision.reason: NotSafeToEvictAnnotation
      params.skip-nodes-with-system-pods: true
      pod.namespace: kube-system
      pod.controllerKind: {in: [ReplicationController, ReplicaSet, Job, StatefulSet]}
      budget.count: 0
      pod.age: {gt: {param: blocking-system-pod-distruption-timeout}}
    warn: >-
      Cluster Autoscaler 1.33 and later evict it in spite of safe-to-evict=false,
      as it is in kube-system, has no budget and is older than {params.blocking-system-pod-distruption-timeout}.
    fix: Give it a PodDisruptionBudget, and the annotation counts again.

  - id: tolerates-cordon
    when:
      pod.toleratesCordon: true
      pod.controllerKind: {exists: true}
      pod.daemonSet: false
      pod.mirror: false
      pod.phase: {not: {in: [Succeeded, Failed]}}
    warn: >-
      It tolerates the cordon, so its replacement can come back to the node that is draining,
      which fails a managed upgrade.
    fix: Tolerate only the taints that it needs, and not node.kubernetes.io/unschedulable.

  - id: annotation-value-ignored
    when: {pod.safeToEvict: {exists: true, not: {in: ["true", "false", on-completion]}}}
    warn: safe-to-evict is "{pod.safeToEvict}", which the autoscaler ignores.
    fix: Write exactly "true", "false" or "on-completion".

  - id: annotation-misspelt
    when: {annotation.misspelt: {exists: true}}
    warn: The annotation {annotation.misspelt} looks misspelt, and does nothing.
    fix: Write cluster-autoscaler.kubernetes.io/safe-to-evict, .../safe-to-evict-local-volumes or .../daemonset-pod.

  - id: annotation-is-a-label
    when: {annotation.asLabels: {exists: true}}
    warn: "{annotation.asLabels} is a label here, and does nothing."
    fix: Move it to the pod's annotations.

  - id: annotation-on-workload
    when: {annotation.onWorkload: {exists: true}}
    warn: "{annotation.onWorkload} is on the workload and not on its pod template, and does nothing."
    fix: Move it to spec.template.metadata.annotations.

  - id: annotation-has-spaces
    when: {annotation.spacedVolumes: {exists: true}}
    warn: safe-to-evict-local-volumes has a space beside {annotation.spacedVolumes}, so that name matches no volume.
    fix: Separate the names with commas alone.
