apiVersion: scalegate/v1
kind: Policy
name: scale-down
about: Will Cluster Autoscaler remove this node once its timers have run out? Each node is judged alone.

params:
  scale-down-utilization-threshold:
    default: 0.5
    about: A node that is fuller than this stays.
  scale-down-gpu-utilization-threshold:
    default: 0.5
    about: The same, for a GPU node.
  scale-down-unready-enabled:
    default: true
    about: Nodes that aren't ready may be removed.
  ignore-daemonsets-utilization:
    default: false
    about: DaemonSet pods count on neither side of utilization.
  ignore-mirror-pods-utilization:
    default: false
    about: Static pods count on neither side of utilization.
  expendable-pods-priority-cutoff:
    default: -10
    about: Pods of a lower priority are left out of this policy.

rules: # top to bottom; the first match decides
  - id: not-autoscaled
    when: {group.name: {exists: false}}
    verdict: keep
    reason: NotAutoscaled
    message: It is in no node group.
    fix: If it is autoscaled, name its group's label with --set node-group-labels=LABEL, or describe it in a NodeGroup.

  - id: group-at-minimum
    when: {group.size: {le: {fact: group.minSize}}}
    verdict: keep
    reason: NodeGroupMinSizeReached
    message: Its group {group.name} is at its minimum size of {group.minSize}.
    fix: Lower the minimum size of {group.name}.

  - id: being-deleted
    when: {node.deletionAge: {lt: 5m}}
    verdict: keep
    reason: CurrentlyBeingDeleted
    message: The autoscaler is deleting it already.

  - id: scale-down-disabled
    when: {node.annotations.cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"}
    verdict: keep
    reason: ScaleDownDisabledAnnotation
    message: It is annotated scale-down-disabled=true.
    fix: kubectl annotate node {node.name} cluster-autoscaler.kubernetes.io/scale-down-disabled-

  - id: starting
    when: {readiness.starting: true}
    verdict: keep
    reason: NodeStarting
    message: It is still starting.

  - id: pool-incomplete
    when: {drivers.incomplete: {exists: true}}
    verdict: keep
    reason: UnexpectedError
    message: Its utilization can't be worked out while the pool {drivers.incomplete} is incomplete.
    fix: Check the logs of the driver on this node.

  - id: unready-disabled
    when: {readiness.ready: false, params.scale-down-unready-enabled: false}
    verdict: keep
    reason: ScaleDownUnreadyDisabled
    message: It isn't ready, and scale-down-unready-enabled is off.
    fix: Mend the node, or run the autoscaler with --scale-down-unready-enabled.

  - id: gpus-in-use
    when:
      any: &gpu-node [{node.gpuLabel: true}, {node.gpus: {gt: 0}}]
      utilization.value: {gt: {param: scale-down-gpu-utilization-threshold}}
    verdict: keep
    reason: NotUnderutilized
    message: >-
      {utilization.value:%} of its {utilization.resource} is in use,
      above the threshold of {params.scale-down-gpu-utilization-threshold:%}.

  - id: in-use
    when:
      not: {any: *gpu-node}
      utilization.value: {gt: {param: scale-down-utilization-threshold}}
    verdict: keep
    reason: NotUnderutilized
    message: >-
      {utilization.value:%} of its {utilization.resource} is requested,
      above the threshold of {params.scale-down-utilization-threshold:%}.

  - id: blocked-by-pod
    when: {pods.blocking: {exists: true}}
    verdict: keep
    reason: BlockedByPod
    message: It is blocked by {pods.blocking}.

  - id: input-incomplete
    when: {any: [{node.unreadable: {exists: true}}, {pods.undecided: {exists: true}}]}
    verdict: undecided
    reason: IncompleteInput
    message: "Not all that it holds could be judged. Malformed: {node.unreadable}. Undecided: {pods.undecided}."

  - id: no-place-to-move-pods
    when: {move.unplaced: {exists: true}}
    verdict: keep
    reason: NoPlaceToMovePods
    message: "{move.unplaced} has nowhere to go: {move.whyNot}."
    fix: Loosen the requests or constraints of {move.unplaced}, or make room for it on another node.

  - id: waiting-for-completion
    when: {pods.waiting: {exists: true}}
    verdict: keep
    reason: BlockedByOnCompletionPod
    message: It stays until {pods.waiting} finishes.

  - id: drain-would-fail
    when: {pods.drainRefused: {exists: true}}
    verdict: keep
    reason: DrainWouldFail
    message: The autoscaler would try to drain it for ever, as the eviction API refuses {pods.drainRefused}.
    fix: Mend the budgets that select {pods.drainRefused}.

otherwise:
  verdict: remove
  reason: Unneeded
  message: "{utilization.value:%} of its {utilization.resource} is in use, and nothing holds it."

notes: # every one that matches applies
  - id: scale-down-disabled-ignored
    when:
      node.annotations.cluster-autoscaler.kubernetes.io/scale-down-disabled: {not: {in: ["true", "false"]}}
      any:
        - node.annotations.cluster-autoscaler.kubernetes.io/scale-down-disabled: {exists: true}
        - node.labels.cluster-autoscaler.kubernetes.io/scale-down-disabled: {exists: true}
    warn: scale-down-disabled does nothing here. It must be an annotation, and exactly "true".
    fix: kubectl annotate --overwrite node {node.name} cluster-autoscaler.kubernetes.io/scale-down-disabled=true

  - id: safe-to-evict-on-node
    when: {node.annotations.cluster-autoscaler.kubernetes.io/safe-to-evict: {exists: true}}
    warn: safe-to-evict is an annotation for pods, and does nothing on a node.
    fix: To keep the node, annotate it cluster-autoscaler.kubernetes.io/scale-down-disabled=true.
