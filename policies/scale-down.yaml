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
  expendable-needs-preemption:
    default: false
    about: "The release never counts a pod with preemptionPolicy: Never as expendable."
  utilization-counts-containers-only:
    default: false
    about: The release leaves init containers, sidecars and overhead out of utilization.
  suspended-conditions:
    default: [Suspended]
    about: A node with one of these conditions doesn't count as unready.
  scale-down-enabled:
    default: true
    about: The autoscaler removes nodes at all.
  ok-total-unready-count:
    default: 3
    about: This many unready nodes never halt the autoscaler.
  max-total-unready-percentage:
    default: 45.0
    about: Past that count and this percentage of unready nodes, the autoscaler halts.
  scale-down-delay-after-add:
    default: 10m
    about: Each scale-up pauses scale-down for this long.
  scale-down-delay-type-local:
    default: false
    about: That pause is for the group that grew, and not for the whole cluster.
  status-config-map-name:
    default: cluster-autoscaler-status
    about: The ConfigMap in which the autoscaler gives its status.
  nodes:
    default: []
    about: The limits of node groups, each as MIN:MAX:NAME.
  assume-whole-cluster:
    default: false
    about: The input has every pod, though there are signs that it doesn't. This is no flag of the autoscaler.
  show-annotations:
    default: []
    about: More annotations whose values are shown and saved. Others are only if they are read. This is no flag either.

rules: # top to bottom; the first match decides
  - id: not-autoscaled
    when: {group.name: {exists: false}, group.unsure: false}
    verdict: keep
    reason: NotAutoscaled
    set: {unavoidable: true}
    message: It is in no node group.
    fix: If it is autoscaled, name its group's label with --set node-group-labels=LABEL, or describe it in a NodeGroup.

  - id: not-in-status
    partOf: not-autoscaled
    when: &not-in-status {group.inStatus: false, nodePool.name: {exists: false}}
    verdict: keep
    reason: NotAutoscaled
    set: {unavoidable: true}
    message: The autoscaler's status doesn't list its group {group.name}.
    fix: &turn-on-autoscaling >-
      Turn on autoscaling for {group.name}, or check the tags by which the autoscaler discovers groups.

  - id: group-at-minimum
    when: {group.size: {le: {fact: group.minSize}}}
    verdict: keep
    reason: NodeGroupMinSizeReached
    message: Its group {group.name} is at its minimum size of {group.minSize}.
    fix: Lower the minimum size of {group.name}.
    remedies: [{do: lower-minimum, risk: "The group keeps less spare room, so new pods wait for a node more often."}]

  - id: being-deleted
    when: {node.deletionAge: {lt: 5m}}
    verdict: keep
    reason: CurrentlyBeingDeleted
    message: The autoscaler is deleting it already.
    set: {leaving: true, unavoidable: true}

  - id: scale-down-disabled
    when: {node.annotations.cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"}
    verdict: keep
    reason: ScaleDownDisabledAnnotation
    message: It is annotated scale-down-disabled=true.
    fix: kubectl annotate node {node.name} cluster-autoscaler.kubernetes.io/scale-down-disabled-
    remedies:
      - annotate: {cluster-autoscaler.kubernetes.io/scale-down-disabled: null}
        risk: Somebody chose this annotation, so ask why.

  - id: starting
    when: {readiness.starting: true}
    verdict: keep
    reason: NodeStarting
    set: {unavoidable: true}
    message: It is still starting.

  - id: pool-incomplete
    when: {drivers.incomplete: {exists: true}, params.enable-dynamic-resource-allocation: true}
    verdict: keep
    reason: UnexpectedError
    message: Its utilization can't be worked out while the pool {drivers.incomplete} is incomplete.
    fix: Check the logs of the driver on this node.

  - id: unready-disabled
    when: {readiness.ready: false, params.scale-down-unready-enabled: false}
    verdict: keep
    reason: ScaleDownUnreadyDisabled
    message: It isn't ready, and scale-down-unready-enabled is off.
    fix: Fix the node, or run the autoscaler with --scale-down-unready-enabled.
    remedies:
      - flag: {scale-down-unready-enabled: true}
        risk: A broken node may be deleted before anybody has looked at it.

  - id: gpus-in-use
    when:
      any: &gpu-node [{node.gpuLabel: true}, {node.gpus: {gt: 0}}]
      utilization.value: {gt: {param: scale-down-gpu-utilization-threshold}}
    verdict: keep
    reason: NotUnderutilized
    set: {unavoidable: true}
    message: >-
      {utilization.value:%} of its {utilization.resource} is requested,
      above the threshold of {params.scale-down-gpu-utilization-threshold:%}.
    remedies:
      - &release-booking {do: release-booking, risk: The job that asked for the room may then have to wait for it.}
      - flag: {scale-down-gpu-utilization-threshold: &tenths [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]}
        risk: &fuller-nodes It applies to every group. Pods are moved more often, and less room is left for new ones.

  - id: in-use
    when:
      not: {any: *gpu-node}
      utilization.value: {gt: {param: scale-down-utilization-threshold}}
    verdict: keep
    reason: NotUnderutilized
    set: {unavoidable: true}
    message: >-
      {utilization.value:%} of its {utilization.resource} is requested,
      above the threshold of {params.scale-down-utilization-threshold:%}.
    remedies:
      - *release-booking
      - {flag: {ignore-daemonsets-utilization: true}, risk: *fuller-nodes}
      - {flag: {scale-down-utilization-threshold: *tenths}, risk: *fuller-nodes}

  - id: blocked-by-pod
    when: {pods.blocking: {exists: true}}
    verdict: keep
    reason: BlockedByPod
    message: It is blocked by {pods.blocking}.

  - id: pods-missing
    when: {cluster.missingPods: {exists: true}}
    verdict: undecided
    reason: IncompleteInput
    message: The input is only a part of the cluster, so its pods are not known.

  - id: input-incomplete
    when: {any: [{node.unreadable: {exists: true}}, {pods.undecided: {exists: true}}]}
    verdict: undecided
    reason: IncompleteInput
    message: "Not everything on it could be judged. Malformed: {node.unreadable}. Undecided: {pods.undecided}."

  - id: no-place-to-move-pods
    when: {move.unplaced: {exists: true}}
    verdict: keep
    reason: NoPlaceToMovePods
    set: {unavoidable: true}
    message: "{move.unplaced} has nowhere to go: {move.whyNot}."
    fix: Loosen the requests or constraints of {move.unplaced}, or make room for it on another node.
    remedies:
      - *release-booking
      - do: honor-taints
        risk: Nodes with taints that the pods don't tolerate no longer count as domains, so the pods may end up in fewer zones. They restart.
      - do: soften-spread
        risk: The pods restart.
        cautions: [{warn: All replicas may then end up on one node or in one zone.}]
      - do: tolerate
        risk: The pods restart.
        cautions: [{warn: "The taint keeps those nodes for other work, so ask their owner."}]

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
    fix: Fix the budgets that select {pods.drainRefused}.

  - id: drain-waits-for-a-claim
    partOf: drain-would-fail
    when: {pods.sharingAClaim: {exists: true}}
    verdict: keep
    reason: DrainWouldFail
    message: >-
      Its drain would never finish. {pods.sharingAClaim} share a claim, which stays here until all have left,
      and their budget waits for the first to start elsewhere.
    fix: Give each pod a claim of its own, from a ResourceClaimTemplate. Or let the budget allow them all to go at once.

  - id: may-be-starting
    when: {readiness.awaitedBy: {exists: true}}
    verdict: keep
    reason: NodeMayBeStarting
    set: {unavoidable: true}
    message: >-
      It is {node.age} old and may still be starting:
      {readiness.awaitedBy} would fit it but for its GPUs, its devices or a taint.

  - id: drains-keep-failing
    about: The autoscaler tries again within a quarter of an hour, so an older failure is no longer repeating.
    when: {node.failedDrains: {ge: 2}, not: {node.sinceDrainFailure: {gt: 1h}}}
    verdict: keep
    reason: DrainKeepsFailing
    message: "The autoscaler has failed to remove it {node.failedDrains} times. The last failure: {node.lastDrainFailure}"
    fix: Look for what refuses or delays the eviction, such as an admission webhook, a finalizer or a long grace period.

  - id: group-not-sure
    about: Last, as a node that must stay does so in any group.
    when: {group.unsure: true}
    verdict: undecided
    reason: GroupNotKnown
    message: Nothing blocks it, but it can't be tied to one of the autoscaler's groups, so its minimum size is not known.
    fix: Add a NodeGroup that has the autoscaler's name for its group, and selects its nodes.

  - id: karpenter-alone
    when: {cluster.karpenterAlone: true}
    verdict: keep
    reason: NotAutoscaled
    set: {unavoidable: true}
    message: It is not Karpenter's, and the input shows no Cluster Autoscaler that would remove it.
    fix: If one runs, add its pod or its status ConfigMap to the input, or describe the group in a NodeGroup.

otherwise:
  verdict: remove
  reason: Unneeded
  message: "{utilization.value:%} of its {utilization.resource} is requested, and nothing blocks it."

notes: # every one that matches applies
  - id: scale-down-turned-off
    when: {params.scale-down-enabled: false}
    set: {halts: true}
    warn: The autoscaler runs with --scale-down-enabled=false, so it removes no node.
    fix: Take that flag out.

  - id: too-many-unready-nodes
    when: &too-many-unready
      cluster.unready: {gt: {param: ok-total-unready-count}}
      cluster.unreadyPercentage: {gt: {param: max-total-unready-percentage}}
    set: {halts: true}
    warn: >-
      {cluster.unready} of {cluster.nodes} nodes are unready, more than {params.max-total-unready-percentage}%,
      so the autoscaler has halted: it neither adds nor removes nodes.
    fix: Fix or delete the unready nodes, or raise --max-total-unready-percentage.

  - id: cluster-unhealthy
    when: {cluster.unhealthy: true, not: *too-many-unready}
    set: {halts: true}
    warn: The autoscaler's status says that too many nodes are unready, so it neither adds nor removes nodes.
    fix: Fix or delete the unready nodes, or raise --max-total-unready-percentage.

  - id: paused-by-scale-up
    when:
      params.scale-down-delay-type-local: false
      cluster.sinceScaleUp: {lt: {param: scale-down-delay-after-add}}
    set: {halts: true}
    warn: >-
      Scale-down is paused: a scale-up began {cluster.sinceScaleUp} ago,
      and each one pauses it for {params.scale-down-delay-after-add}.
    fix: &shorten-the-pause >-
      If scale-ups come more often than that, no node ever goes.
      Lower --scale-down-delay-after-add, or set --scale-down-delay-type-local.

  - id: paused-by-long-scale-up
    about: The status gives only the start of a run of scale-ups, and each of them pauses scale-down anew.
    when:
      params.scale-down-delay-type-local: false
      params.scale-down-delay-after-add: {gt: 0s}
      cluster.scalingUp: true
      cluster.sinceScaleUp: {ge: {param: scale-down-delay-after-add}}
      not: &status-is-old {cluster.statusAge: {gt: 30m}}
    set: {halts: true}
    warn: >-
      Scale-down is probably paused: scale-ups have been in progress for {cluster.sinceScaleUp},
      and each one pauses it for {params.scale-down-delay-after-add}.
    fix: *shorten-the-pause

  - id: status-is-old
    when: *status-is-old
    warn: The autoscaler last wrote its status {cluster.statusAge} ago. It does so every few seconds while it runs.
    fix: Check that it is running. If the dump is that old, give its time with --now.

  - id: group-not-in-status
    when: *not-in-status
    warn: The autoscaler's status doesn't list the group {group.name}, so it removes none of its nodes.
    fix: *turn-on-autoscaling

  - id: dra-off
    when: {params.enable-dynamic-resource-allocation: false, cluster.resourceSlices: {gt: 0}}
    warn: >-
      DRA is off in the autoscaler, so it sees no devices and no claims.
      It judges nodes that have devices by their CPU and memory, and may scale up twice or not at all for a claim.
    fix: &turn-on-dra Run Cluster Autoscaler 1.35, or 1.32 to 1.34 with --enable-dynamic-resource-allocation.

  - id: dra-flag-refused
    when: {params.enable-dynamic-resource-allocation: false, params.dra-support: always}
    warn: From 1.35, Cluster Autoscaler doesn't start with --enable-dynamic-resource-allocation=false.
    fix: Take that flag out.

  - id: claims-ignored
    when: {decision.verdict: remove, params.enable-dynamic-resource-allocation: false, pods.withClaims: {exists: true}}
    warn: The autoscaler would remove it without looking for other devices for {pods.withClaims}, which may stay pending.
    fix: *turn-on-dra

  - id: claim-template-gone
    when: {decision.verdict: remove, pods.withoutTemplate: {exists: true}}
    warn: >-
      The ResourceClaimTemplate of {pods.withoutTemplate} is gone, so no pod can start in its place.
      A budget may then stop the drain.
    fix: Create the template again.

  - id: unneeded-and-drain-fails
    when: {node.failedDrains: {gt: 0}, node.unneededFor: {exists: true}}
    warn: >-
      It has been unneeded for {node.unneededFor}, and its drain failed {node.failedDrains} times.
      The last failure: {node.lastDrainFailure}

  - id: drain-fails
    when: {node.failedDrains: {gt: 0}, node.unneededFor: {exists: false}}
    warn: "Its drain failed {node.failedDrains} times. The last failure: {node.lastDrainFailure}"

  - id: long-unneeded
    when: {node.failedDrains: 0, node.unneededFor: {gt: 1h}}
    warn: The autoscaler has found it unneeded for {node.unneededFor}, and has not removed it.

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
