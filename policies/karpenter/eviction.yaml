apiVersion: scalegate/v1
kind: Policy
name: karpenter/eviction
about: May Karpenter evict this pod to disrupt its node? Only do-not-disrupt and budgets protect a pod.

rules: # top to bottom; the first match decides
  - id: do-not-disrupt
    about: It applies to DaemonSet and static pods too.
    when:
      all:
        - &active {pod.phase: {not: {in: [Succeeded, Failed]}}, pod.pastGracePeriod: {exists: false}}
        - disruption.doNotDisrupt: "true"
    verdict: block
    reason: DoNotDisruptAnnotation
    message: It is annotated karpenter.sh/do-not-disrupt=true.
    fix: Remove the annotation, or give it a duration such as 4h, after which it lapses.
    remedies:
      - annotate: {karpenter.sh/do-not-disrupt: null}
        risk: Somebody chose this annotation, so ask why. A change to a pod template restarts its pods.
        cautions:
          - when: {pod.controllerKind: {glob: ["*Job", "*Run", "*Runner", Workflow, SparkApplication, RayCluster]}}
            warn: This is a running job, and an eviction loses its progress.
          - when:
              any:
                - pod.controllerKind: {in: [StatefulSet, StrimziPodSet]}
                - pod.volumeClaims: {gt: 0}
                - pod.labels.app.kubernetes.io/component: database
            warn: It keeps data, as a database does. Check that it can be restarted on another node at any time.
          - when: {pod.controllerKind: {exists: false}}
            warn: Nothing recreates the pod, so an eviction ends it for good.

  - id: do-not-disrupt-yet
    about: The duration counts from the pod's start. Where the input doesn't give that, its creation stands in.
    when:
      all:
        - *active
        - disruption.karpenterMinor: {ge: 12}
          disruption.protectedFor: {exists: true}
          any:
            - disruption.runningFor: {lt: {fact: disruption.protectedFor}}
            - disruption.runningFor: {exists: false}
              any: [{pod.phase: Pending}, {pod.age: {lt: {fact: disruption.protectedFor}}}]
    verdict: block
    reason: DoNotDisruptAnnotation
    message: It is annotated karpenter.sh/do-not-disrupt={disruption.doNotDisrupt}, and has not run for that long.
    fix: Wait, or shorten the annotation's duration.

  - id: mirror-pod
    when: {any: [{pod.mirror: true}, {pod.controllerKind: Node}]}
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

  - id: terminating
    when: {pod.pastGracePeriod: {exists: true}}
    verdict: evict
    reason: Terminating
    message: It is being deleted, so no budget is asked.
    set: {mustMove: false}

  - id: tolerates-disruption
    when: {disruption.tolerated: true}
    verdict: evict
    reason: ToleratesDisruption
    message: It tolerates karpenter.sh/disrupted, so it goes with its node and no budget is asked.

  - id: budget-unreadable
    about: The rules below depend on which budgets select the pod.
    when: {budget.unreadable: true}
    verdict: undecided
    reason: MalformedBudget
    message: A budget of its namespace is malformed, and might select it.

  - id: several-budgets
    about: Before 1.7 Karpenter began the drain, which then never ended.
    when: {budget.count: {gt: 1}}
    verdict: block
    reason: MultiplePdbs
    alsoKnownAs: [DrainWouldFail, NotEnoughPdb] # as Cluster Autoscaler's rules call it
    message: Several budgets select it ({budget.names}), and the eviction API refuses such a pod.
    fix: Narrow the selectors so that one budget selects the pod.
    remedies: [{do: leave-budget, risk: The budget that is left must be enough for these pods.}]

  - id: budget-exhausted
    when:
      budget.disruptionsAllowed: {lt: 1}
      not: {pod.ready: false, disruption.alwaysAllowed: true}
    verdict: block
    reason: NotEnoughPdb
    alsoKnownAs: [DrainWouldFail]
    message: The budget {budget.exhausted} allows no disruption.
    fix: Repair the pods that aren't ready. If all are, add a replica or relax the budget {budget.exhausted}.
    remedies:
      - patch: {spec: {unhealthyPodEvictionPolicy: AlwaysAllow}}
        target: budget
        when: {pod.ready: false}
        risk: Pods that are running and not ready may then be evicted, even while they recover.
      - do: add-replica
        when: {budget.expectedPods: 1, budget.unhealthyPods: 0}
        risk: The workload must be able to run as two copies, and the second one takes room.
        cautions:
          - when: {pod.volumeClaims: {gt: 0}}
            warn: The second pod gets an empty volume, and traffic too. A database needs replication first.
      - do: relax-budget
        when: {budget.unhealthyPods: 0}
        risk: One pod at a time may be down.
        cautions:
          - when: {budget.expectedPods: 1}
            warn: The budget has only one pod, so the service is down while that pod moves.
          - when: {budget.expectedPods: {gt: 1}, controller.replicas: 1}
            warn: Its workload has only one pod, so it is down while that pod moves.
          - when: {budget.expectedPods: 2, pod.controllerKind: StatefulSet}
            warn: If the two pods need a majority, they lose it while one moves.

  - id: daemon-set
    about: Cluster Autoscaler's annotation daemonset-pod means nothing to Karpenter.
    when:
      pod.daemonSet: true
      any:
        - pod.controllerKind: DaemonSet
        - pod.annotations.cluster-autoscaler.kubernetes.io/daemonset-pod: {not: "true"}
    verdict: evict
    reason: DaemonSetPod
    message: It is a DaemonSet pod, which goes with its node.

otherwise:
  verdict: evict
  reason: Evictable
  message: Nothing stops its eviction.

notes: # every one that matches applies
  - id: stateful-set-needs-room
    about: A StatefulSet makes the next pod only once this one is gone.
    when: {pod.pastGracePeriod: {exists: true}, pod.controllerKind: StatefulSet}
    set: {mustMove: true}

  - id: tolerates-cordon
    when:
      pod.toleratesCordon: true
      pod.controllerKind: {exists: true}
      pod.daemonSet: false
      pod.mirror: false
      pod.phase: {not: {in: [Succeeded, Failed]}}
    warn: It tolerates the cordon, so its replacement can come back to the node that is draining.
    fix: Tolerate only the taints that it needs, and not node.kubernetes.io/unschedulable.

  - id: do-not-disrupt-ignored
    when:
      disruption.doNotDisrupt: {exists: true, not: {in: ["true", "false"]}}
      any: [{disruption.protectedFor: {exists: false}}, {disruption.karpenterMinor: {lt: 12}}]
    warn: karpenter.sh/do-not-disrupt is "{disruption.doNotDisrupt}", which Karpenter ignores.
    fix: Write exactly "true" or, since Karpenter 1.12, a duration such as 4h.

  - id: safe-to-evict-ignored
    when: {pod.safeToEvict: {in: ["false", on-completion]}, disruption.doNotDisrupt: {exists: false}}
    warn: It is annotated safe-to-evict={pod.safeToEvict}, which Karpenter ignores.
    fix: To protect it, annotate it karpenter.sh/do-not-disrupt=true.
