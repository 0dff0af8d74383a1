apiVersion: scalegate/v1
kind: PolicyTest
policy: karpenter/eviction
tests:
  - name: a static pod goes with its node
    facts: {pod.mirror: true}
    expect: {verdict: skip, reason: MirrorPod}

  - name: a pod long past its grace period is not waited for
    facts: {pod.pastGracePeriod: 31s}
    expect: {verdict: skip, reason: LongTerminating}

  - name: a malformed budget leaves the pod undecided
    facts: {budget.unreadable: true}
    expect: {verdict: undecided, reason: MalformedBudget}

  - name: a DaemonSet pod goes with its node
    facts: {pod.daemonSet: true, pod.controllerKind: DaemonSet}
    expect: {verdict: evict, reason: DaemonSetPod}

  - name: a terminating pod of a StatefulSet still needs room
    facts: {pod.pastGracePeriod: 0s, pod.controllerKind: StatefulSet}
    expect: {reason: Terminating, notes: [stateful-set-needs-room], outputs: {mustMove: true}}

  - name: a pod that tolerates the cordon is warned of
    facts: {pod.toleratesCordon: true, pod.controllerKind: ReplicaSet}
    expect: {verdict: evict, notes: [tolerates-cordon]}
---
apiVersion: scalegate/v1
kind: PolicyTest
policy: karpenter/scale-down
tests:
  - name: a node without a NodeClaim is left alone
    facts: {nodePool.name: work, nodePool.exists: true, nodeClaim.exists: false}
    expect: {verdict: keep, reason: NotAutoscaled, rule: no-node-claim}

  - name: a drain that a pod blocks never ends
    facts: {nodePool.name: work, nodePool.exists: true, nodeClaim.deletingFor: 72h, pods.blocking: [db/pg-0]}
    expect: {verdict: keep, rule: stuck-deleting, outputs: {leaving: true}}

  - name: unless there is a terminationGracePeriod
    facts:
      nodePool.name: work
      nodePool.exists: true
      nodeClaim.deletingFor: 1h
      pods.blocking: [db/pg-0]
      nodeClaim.terminationGracePeriod: 24h
    expect: {verdict: keep, rule: draining-until-deadline}

  - name: a slow deletion says what it waits for
    facts:
      nodePool.name: work
      nodePool.exists: true
      nodeClaim.deletingFor: 1h
      nodeClaim.waitsFor: [VolumeAttachment/disk]
    expect: {verdict: keep, rule: slow-deleting, message: VolumeAttachment/disk}

  - name: a drain that Karpenter says fails is warned of
    facts: {nodePool.name: work, nodePool.exists: true, nodeClaim.deletingFor: 1h, events.failedDraining: 1 pod waits}
    expect: {verdict: keep, notes: [drain-fails]}

  - name: an old node that was never initialized stays
    facts: {nodePool.name: work, nodePool.exists: true, nodeClaim.notInitialized: it isn't Ready, node.age: 2h}
    expect: {verdict: keep, reason: NeverInitialized}

  - name: a node on which a pod is expected stays
    facts: {nodePool.name: work, nodePool.exists: true, nodeClaim.nominatedFor: [shop/web]}
    expect: {verdict: keep, reason: NominatedForPod}

  - name: a blocking pod keeps its node
    facts: {nodePool.name: work, nodePool.exists: true, pods.blocking: [db/pg-0]}
    expect: {verdict: keep, reason: BlockedByPod}

  - name: even a drifted one
    facts:
      nodePool.name: work
      nodePool.exists: true
      pods.blocking: [db/pg-0]
      nodeClaim.drifted: NodePoolDrifted
      nodePool.podsToMove: 1
    expect: {verdict: keep, reason: BlockedByPod}

  - name: but not with a terminationGracePeriod
    facts:
      nodePool.name: work
      nodePool.exists: true
      pods.blocking: [db/pg-0]
      nodeClaim.drifted: NodePoolDrifted
      nodeClaim.terminationGracePeriod: 24h
      nodePool.podsToMove: 1
    expect: {verdict: remove, notes: [goes-for-drift, drift-ends-blocking-pods], outputs: {drift: true}}

  - name: drift waits for its budget
    facts:
      nodePool.name: work
      nodePool.exists: true
      nodeClaim.drifted: NodePoolDrifted
      nodePool.driftedAllowed: 0
      nodePool.consolidateAfter: Never
    expect: {verdict: keep, reason: ConsolidationDisabled, notes: [drift-waits]}

  - name: drift waits for a pod that blocks
    facts: {nodePool.name: work, nodePool.exists: true, nodeClaim.drifted: NodePoolDrifted, pods.blocking: [ml/job]}
    expect: {verdict: keep, reason: BlockedByPod, notes: [drift-is-blocked]}

  - name: a schedule that can't be read stops all disruption
    facts: {nodePool.name: work, nodePool.exists: true, nodePool.scheduleError: 7 is no weekday}
    expect: {verdict: keep, reason: NodePoolBudgetExhausted, rule: schedule-unreadable}

  - name: a budget that will change is told
    facts: {nodePool.name: work, nodePool.exists: true, nodePool.budgetsChangeIn: 2h}
    expect: {verdict: remove, notes: [budget-schedule]}

  - name: a node waits for consolidateAfter
    facts: {nodePool.name: work, nodePool.exists: true, nodeClaim.consolidatableIn: 5m}
    expect: {verdict: keep, reason: ConsolidateAfterNotOver}

  - name: a node in use needs the labels that give its price
    facts:
      nodePool.name: work
      nodePool.exists: true
      nodeClaim.missingLabels: [topology.kubernetes.io/zone]
      nodePool.podsToMove: 1
    expect: {verdict: keep, reason: LabelsMissing}

  - name: a part of the pods decides nothing
    facts: {nodePool.name: work, nodePool.exists: true, cluster.missingPods: [one namespace]}
    expect: {verdict: undecided, rule: pods-missing}

  - name: nor does a malformed NodePool
    facts: {nodePool.name: work, nodePool.exists: true, nodePool.unreadable: true}
    expect: {verdict: undecided, rule: node-pool-unreadable}

  - name: nor an undecided pod
    facts: {nodePool.name: work, nodePool.exists: true, pods.undecided: [shop/web]}
    expect: {verdict: undecided, rule: input-incomplete}

  - name: a pod with claims is not moved
    facts: {nodePool.name: work, nodePool.exists: true, pods.withClaims: [ml/train], move.unplaced: ml/train}
    expect: {verdict: keep, reason: NoPlaceToMovePods, rule: pods-have-claims}

  - name: pods don't go to a node that is starting
    facts: {nodePool.name: work, nodePool.exists: true, replacement.startingDestination: new}
    expect: {verdict: keep, reason: DestinationNotInitialized}

  - name: a pod that must finish keeps its node
    facts: {nodePool.name: work, nodePool.exists: true, pods.waiting: [ml/train]}
    expect: {verdict: keep, reason: BlockedByOnCompletionPod}

  - name: so does one that the eviction API refuses
    facts: {nodePool.name: work, nodePool.exists: true, pods.drainRefused: [shop/web]}
    expect: {verdict: keep, reason: DrainWouldFail}

  - name: one node is not replaced by two
    facts: {nodePool.name: work, nodePool.exists: true, replacement.nodes: 2}
    expect: {verdict: keep, reason: NeedsSeveralNodes}

  - name: spot is not replaced by spot by default
    facts:
      nodePool.name: work
      nodePool.exists: true
      replacement.nodes: 1
      replacement.spotToSpot: true
      replacement.cheaperTypes: 15
    expect: {verdict: keep, reason: SpotToSpotDisabled}

  - name: with the feature gate, 14 cheaper types are too few
    params: {spot-to-spot-consolidation: true}
    facts:
      nodePool.name: work
      nodePool.exists: true
      replacement.nodes: 1
      replacement.spotToSpot: true
      replacement.cheaperTypes: 14
    expect: {verdict: keep, reason: TooFewSpotTypes, rule: too-few-spot-types}

  - name: and 15 are enough
    params: {spot-to-spot-consolidation: true}
    facts:
      nodePool.name: work
      nodePool.exists: true
      replacement.nodes: 1
      replacement.spotToSpot: true
      replacement.cheaperTypes: 15
    expect: {verdict: remove}

  - name: without prices, Karpenter's event says that they are too few
    params: {spot-to-spot-consolidation: true}
    facts:
      nodePool.name: work
      nodePool.exists: true
      replacement.nodes: 1
      replacement.spotToSpot: true
      replacement.priced: false
      events.unconsolidatable: It requires 15 cheaper instance type options
    expect: {verdict: keep, reason: TooFewSpotTypes, rule: too-few-spot-types-reported}

  - name: a replacement needs prices
    facts: {nodePool.name: work, nodePool.exists: true, replacement.nodes: 1, replacement.priced: false}
    expect: {verdict: undecided, reason: CatalogNeeded}

  - name: and a cheaper type
    facts: {nodePool.name: work, nodePool.exists: true, replacement.nodes: 1, replacement.cheaperTypes: 0}
    expect: {verdict: keep, reason: NoCheaperType}

  - name: and enough values for minValues
    facts:
      nodePool.name: work
      nodePool.exists: true
      replacement.nodes: 1
      replacement.cheaperTypes: 1
      replacement.tooFewValues: [family]
    expect: {verdict: keep, reason: MinValuesNotMet}

  - name: a Balanced NodePool keeps a node that saves too little
    facts: {nodePool.name: work, nodePool.exists: true, replacement.balancedScore: 0.4}
    expect: {verdict: keep, reason: SavesTooLittle}

  - name: a replacement in a NodePool over its limits is warned of
    facts:
      nodePool.name: work
      nodePool.exists: true
      replacement.nodes: 1
      replacement.cheaperTypes: 1
      replacement.overLimit: true
    expect: {verdict: remove, notes: [launch-over-limit]}

  - name: Karpenter's events are quoted where they disagree
    facts:
      nodePool.name: work
      nodePool.exists: true
      events.unconsolidatable: no cheaper type
      events.disruptionBlocked: a budget
    expect: {verdict: remove, notes: [karpenter-disagrees, karpenter-is-blocked]}
---
apiVersion: scalegate/v1
kind: PolicyTest
policy: karpenter/scale-up
tests:
  - name: a NodePool launches for its pods
    facts: {launch.nodes: 1, nodePool.exists: true}
    expect: {verdict: grow, reason: PodsPending, notes: []}

  - name: a launch that lately failed is told
    facts: {launch.nodes: 1, nodePool.exists: true, launch.lastFailure: no capacity}
    expect: {verdict: grow, notes: [launch-failed]}

  - name: one of a fixed size launches nothing
    facts: {launch.nodes: 1, nodePool.exists: true, nodePool.static: true}
    expect: {verdict: stay, reason: StaticNodePool}

  - name: nor one that is being deleted
    facts: {launch.nodes: 1, nodePool.exists: true, nodePool.deleting: true}
    expect: {verdict: stay, reason: NodePoolDeleting}

  - name: nor one that is not ready
    facts: {launch.nodes: 1, nodePool.exists: true, nodePool.notReady: its node class is missing}
    expect: {verdict: stay, reason: NodePoolNotReady}

  - name: a NodePool that is not in the input is undecided
    facts: {launch.nodes: 1}
    expect: {verdict: undecided, reason: IncompleteInput}

  - name: a type that the input doesn't show needs a catalog
    facts: {launch.nodes: 1, nodePool.exists: true, launch.unknownTypes: 1}
    expect: {verdict: undecided, reason: CatalogNeeded}

  - name: a limit stops a launch
    facts: {launch.obstacle: Limit}
    expect: {verdict: stay, reason: LimitReached}

  - name: so does a label that it doesn't declare
    facts: {launch.obstacle: Label}
    expect: {verdict: stay, reason: LabelNotDeclared}

  - name: or its taint
    facts: {launch.obstacle: Taint}
    expect: {verdict: stay, reason: UntoleratedTaint}

  - name: or a pod larger than every type
    facts: {launch.obstacle: Size}
    expect: {verdict: stay, reason: NoInstanceType}

  - name: or any other obstacle
    facts: {launch.obstacle: HostPort}
    expect: {verdict: stay, reason: PodNotPlaced}

  - name: with no pod to place it stays
    facts: {nodePool.exists: true}
    expect: {verdict: stay, reason: NotNeeded}
---
apiVersion: scalegate/v1
kind: PolicyTest
policy: karpenter/scale-down
tests:
  - name: a node of no NodePool and no listed group is removed by nothing
    facts: {group.name: general, group.inStatus: false}
    expect: {verdict: keep, notes: [group-not-in-status]}

  - name: Cluster Autoscaler's failed drains are told
    facts: {node.failedDrains: 2, node.unneededFor: 2h}
    expect: {notes: [unneeded-and-drain-fails]}

  - name: and so is a node that it has long found unneeded
    facts: {node.unneededFor: 2h}
    expect: {notes: [long-unneeded]}
