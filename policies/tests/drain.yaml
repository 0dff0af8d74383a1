apiVersion: scalegate/v1
kind: PolicyTest
policy: drain
tests:
  - name: a node drains if none of its pods is stuck
    facts: {drain.subject: Node}
    expect: {verdict: drains, rule: node-drains}
  - name: one stuck pod is enough
    facts: {drain: {subject: Node, stuckPods: [shop/cart-0], undecidedPods: [shop/web-0]}}
    expect: {verdict: stuck, message: shop/cart-0}
  - name: an undecided pod leaves its node undecided
    facts: {drain: {subject: Node, undecidedPods: [shop/web-0]}}
    expect: {verdict: undecided, reason: UndecidedPods}
  - name: a part of a cluster proves nothing
    facts: {drain: {subject: Node, allPodsListed: false}}
    expect: {verdict: undecided, rule: pods-missing}
  - name: nor does a node with a malformed pod
    facts: {drain.subject: Node, node.unreadable: [Pod/shop/x]}
    expect: {verdict: undecided, rule: node-has-malformed-objects}

  - name: the autoscaler's annotation means nothing to a drain
    facts: {pod: {controllerKind: ReplicaSet, safeToEvict: "false"}}
    expect: {verdict: drains, notes: []}
  - name: each node among the objects of a test is drained
    subject: pod/bare
    objects:
      - {apiVersion: v1, kind: Node, metadata: {name: old}}
      - {apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {nodeName: old, containers: [{name: app}]}}
    expect: {verdict: drains, notes: [not-replaced, bare-pod-lost]}
  - name: a finished pod needs no flag
    params: {drain-force: false}
    facts: {pod.phase: Failed}
    expect: {verdict: drains, reason: Finished, outputs: {replaced: false}}
  - name: a DaemonSet pod stays
    facts: {pod.controllerKind: DaemonSet}
    expect: {verdict: skip, reason: DaemonSetPod}
  - name: it needs its flag
    params: {drain-ignore-daemonsets: false}
    facts: {pod.controllerKind: DaemonSet}
    expect: {verdict: stuck, outputs: {refusesNode: true}}
  - name: the pod of a deleted DaemonSet is evicted
    facts: {pod.controllerKind: DaemonSet, controller.exists: false}
    expect: {verdict: drains, outputs: {replaced: false}}
  - name: but only by force
    params: {drain-force: false}
    facts: {pod.controllerKind: DaemonSet, controller.exists: false}
    expect: {rule: orphan-needs-force}
  - name: a static pod stays
    facts: {pod.mirror: true}
    expect: {verdict: skip, reason: MirrorPod}
  - name: an emptyDir needs its flag
    params: {drain-delete-emptydir-data: false}
    facts: {deletion.emptyDirs: [cache]}
    expect: {reason: NeedsDeleteEmptyDirData}
  - name: a bare pod needs force
    params: {drain-force: false}
    facts: {}
    expect: {rule: bare-pod-needs-force}

  - name: a malformed budget might select it
    facts: {budget.unreadable: true}
    expect: {verdict: undecided}
  - name: two budgets are refused at once
    facts: {budget: {count: 2, disruptionsAllowed: 1}}
    expect: {reason: SeveralBudgets, outputs: {retried: false}}
  - name: a budget that is too strict comes before what else it lacks
    facts: {budget.disruptionsAllowed: 0, shortage: {cause: too-strict, unschedulable: [web-0]}}
    expect: {reason: BudgetNeverAllows}
  - name: a replacement with no node
    facts: {budget.disruptionsAllowed: 0, shortage.unschedulable: [web-0]}
    expect: {reason: ReplacementUnschedulable, outputs: {retried: true}}
  - name: pods that are not ready
    facts: {budget.disruptionsAllowed: 0, shortage.unready: [web-0]}
    expect: {reason: BudgetSpentByUnreadyPods}
  - name: pods that are gone
    facts: {budget.disruptionsAllowed: 0, shortage.notReplaced: [web-0]}
    expect: {reason: PodNotReplaced}
  - name: any other spent budget
    facts: {budget.disruptionsAllowed: 0, shortage: {cause: stale-status, message: It is out of date.}}
    expect: {reason: NotEnoughPdb}
  - name: a spent budget may let an unready pod go
    facts:
      pod: {controllerKind: ReplicaSet, ready: false}
      budget: {count: 1, disruptionsAllowed: 0, releasesUnready: true}
    expect: {verdict: drains, notes: [assumed-to-recover]}

  - name: a budget may wait a moment for a pending pod that has room
    facts:
      pod: {controllerKind: ReplicaSet, ready: true}
      replacement: {awaited: [web-1], awaitedFor: 1m}
    expect: {verdict: drains, notes: [assumed-to-start]}

  - name: if that pod stays pending, something unseen keeps it
    facts:
      pod: {controllerKind: ReplicaSet, ready: true}
      replacement: {awaited: [web-1], awaitedFor: 11m}
    expect: {verdict: undecided, reason: PendingPodDoesNotStart}

  - name: a StatefulSet doesn't replace a pod on an unreachable node
    facts: {pod.controllerKind: StatefulSet, node.readyCondition: Unknown}
    expect: {reason: NodeUnreachable, outputs: {terminates: true, replaced: false}}
  - name: a finalizer that is overdue
    facts: {deletion: {overdue: 1m, finalizers: [example.com/keep]}}
    expect: {rule: finalizer-not-removed}
  - name: a pod that doesn't stop
    facts: {deletion.overdue: 1h}
    expect: {rule: does-not-stop}
  - name: a pod that comes back, where the node must be empty
    params: {drain-until-empty: true}
    facts: {pod: {controllerKind: ReplicaSet, toleratesCordon: true}}
    expect: {reason: ReturnsToNode}

  - name: what a bare pod loses
    facts: {deletion: {emptyDirs: [a], hostPaths: [b], localClaims: [c], finalizers: [d]}}
    expect:
      notes:
        [not-replaced, bare-pod-lost, local-data-lost, host-path-left-behind, local-volume-left-behind,
         waits-for-finalizer]
  - name: a Job with no retry left
    facts: {pod.controllerKind: Job, deletion.jobRetries: 0, replacement.workloadDown: true}
    expect: {notes: [not-replaced, job-fails]}
  - name: what can happen to a replacement
    facts:
      pod.controllerKind: StatefulSet
      replacement: {whyNot: no room, waitsFor: db-0, delayed: true, preempts: [a/b], workloadDown: true, pinned: true}
    expect:
      notes: [nowhere-to-go, not-created-again, pending-for-a-while, preempts-other-pods, workload-down, returns-to-node]
  - name: where no pod is ready, a new one won't be
    facts: {pod.controllerKind: ReplicaSet, replacement.controllerHasReadyPod: false}
    expect: {notes: [never-ready], outputs: {becomesReady: false}}
