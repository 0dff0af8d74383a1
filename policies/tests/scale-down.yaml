apiVersion: scalegate/v1
kind: PolicyTest
policy: scale-down
tests:
  - name: a node that is half full goes
    facts: &grouped {group.name: general, group.size: 3, utilization.value: 0.5}
    expect: {verdict: remove, reason: Unneeded, notes: []}

  - name: a node in no group stays
    facts: {}
    expect: {verdict: keep, reason: NotAutoscaled}

  - name: a group keeps its minimum
    facts: {<<: *grouped, group.minSize: 3}
    expect: {verdict: keep, reason: NodeGroupMinSizeReached}

  - name: a node is not deleted twice
    facts: {<<: *grouped, node.deletionAge: 4m}
    expect: {verdict: keep, reason: CurrentlyBeingDeleted}

  - name: an annotation keeps a node
    facts: {<<: *grouped, node.annotations.cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"}
    expect: {verdict: keep, reason: ScaleDownDisabledAnnotation, notes: []}

  - name: a starting node stays
    facts: {<<: *grouped, readiness.ready: false, readiness.starting: true}
    expect: {verdict: keep, reason: NodeStarting}

  - name: a node with an incomplete pool has no utilization
    facts: {<<: *grouped, drivers.incomplete: [gpu.example.com/node]}
    expect: {verdict: keep, reason: UnexpectedError}

  - name: an unready node goes
    facts: {<<: *grouped, readiness.ready: false}
    expect: {verdict: remove}

  - name: unless that is turned off
    params: {scale-down-unready-enabled: false}
    facts: {<<: *grouped, readiness.ready: false}
    expect: {verdict: keep, reason: ScaleDownUnreadyDisabled}

  - name: a GPU node has its own threshold
    params: {scale-down-gpu-utilization-threshold: 0.2}
    facts: {<<: *grouped, node.gpus: 4}
    expect: {verdict: keep, rule: gpus-in-use}

  - name: and is not blocked by the other
    params: {scale-down-utilization-threshold: 0.2}
    facts: {<<: *grouped, node.gpus: 4}
    expect: {verdict: remove}

  - name: a fuller node stays
    facts: {<<: *grouped, utilization.value: 0.51, pods.blocking: [shop/cart]}
    expect: {verdict: keep, rule: in-use, message: 51%}

  - name: a blocking pod keeps its node
    facts: {<<: *grouped, pods.blocking: [shop/cart], pods.undecided: [shop/web]}
    expect: {verdict: keep, reason: BlockedByPod}

  - name: a node with a malformed pod is never called removable
    facts: {<<: *grouped, node.unreadable: [Pod/shop/cart]}
    expect: {verdict: undecided, reason: IncompleteInput}

  - name: a pod with nowhere to go keeps its node
    facts: {<<: *grouped, move.unplaced: shop/cart, pods.waiting: [ml/train]}
    expect: {verdict: keep, reason: NoPlaceToMovePods}

  - name: a node waits for its on-completion pods
    facts: {<<: *grouped, pods.waiting: [ml/train]}
    expect: {verdict: keep, reason: BlockedByOnCompletionPod}

  - name: a node whose pods wait for each other to give up a claim stays
    facts: {<<: *grouped, pods.sharingAClaim: [ml/a, ml/b]}
    expect: {verdict: keep, reason: DrainWouldFail}

  - name: a pod that can't be replaced is named when its node goes
    facts: {<<: *grouped, pods.withoutTemplate: [ml/a]}
    expect: {verdict: remove, notes: [claim-template-gone]}

  - name: a node whose drain would fail stays
    facts: {<<: *grouped, pods.drainRefused: [shop/cart]}
    expect: {verdict: keep, reason: DrainWouldFail}

  - name: scale-down can be turned off
    params: {scale-down-enabled: false}
    facts: *grouped
    expect: {notes: [scale-down-turned-off], outputs: {halts: true}}

  - name: no node goes on a part of the cluster
    facts: {<<: *grouped, cluster.missingPods: [it has no pod in kube-system]}
    expect: {verdict: undecided, rule: pods-missing}

  - name: many unready nodes halt the autoscaler
    facts: {cluster.nodes: 8, cluster.unready: 4, cluster.unreadyPercentage: 50, cluster.unhealthy: true}
    expect: {notes: [too-many-unready-nodes], outputs: {halts: true}}

  - name: three never do
    facts: {cluster.nodes: 3, cluster.unready: 3, cluster.unreadyPercentage: 100}
    expect: {notes: [], outputs: {halts: false}}

  - name: the autoscaler's own word that it has halted counts
    facts: {cluster.unhealthy: true}
    expect: {notes: [cluster-unhealthy], outputs: {halts: true}}

  - name: a scale-up pauses scale-down
    facts: {cluster.sinceScaleUp: 9m}
    expect: {notes: [paused-by-scale-up], outputs: {halts: true}}

  - name: a run of scale-ups probably still does
    facts: {cluster.sinceScaleUp: 1h, cluster.scalingUp: true}
    expect: {notes: [paused-by-long-scale-up], outputs: {halts: true}}

  - name: an old status proves no pause
    facts: {cluster.sinceScaleUp: 2h, cluster.scalingUp: true, cluster.statusAge: 1h}
    expect: {notes: [status-is-old], outputs: {halts: false}}

  - name: failed drains of an unneeded node are told
    facts: {node.failedDrains: 2, node.unneededFor: 2h}
    expect: {notes: [unneeded-and-drain-fails]}

  - name: and those of any other
    facts: {node.failedDrains: 2}
    expect: {notes: [drain-fails]}

  - name: a node that has long been unneeded is told
    facts: {node.unneededFor: 2h}
    expect: {notes: [long-unneeded]}

  - name: scale-down-disabled as a label does nothing
    facts: {<<: *grouped, node.labels.cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"}
    expect: {verdict: remove, notes: [scale-down-disabled-ignored]}

  - name: nor does safe-to-evict on a node
    facts: {<<: *grouped, node.annotations.cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}
    expect: {verdict: remove, notes: [safe-to-evict-on-node]}

  - name: a group that the autoscaler's status doesn't list is warned of
    facts: {<<: *grouped, group.inStatus: false}
    expect: {verdict: keep, reason: NotAutoscaled, notes: [group-not-in-status]}
