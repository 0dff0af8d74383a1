apiVersion: scalegate/v1
kind: Policy
name: drain
about: Does kubectl drain, or a pool upgrade, get this pod off its node? Then, is the node drained?

params:
  drain-force:
    default: true
    about: As kubectl drain --force. Pods that no controller recreates are evicted.
  drain-delete-emptydir-data:
    default: true
    about: As kubectl drain --delete-emptydir-data. Pods with emptyDir volumes are evicted.
  drain-ignore-daemonsets:
    default: true
    about: As kubectl drain --ignore-daemonsets. DaemonSet pods stay, and the drain goes on.
  drain-until-empty:
    default: false
    about: Unlike kubectl, the drain waits until the node is empty, so a pod that comes back to it is stuck.

rules: # top to bottom; the first match decides
  # The node, once its pods are judged.
  - id: node-has-stuck-pods
    when: {drain.subject: Node, drain.stuckPods: {exists: true}}
    verdict: stuck
    reason: StuckPods
    message: Its drain is stuck on {drain.stuckPods}.

  - id: node-has-undecided-pods
    when: {drain.subject: Node, drain.undecidedPods: {exists: true}}
    verdict: undecided
    reason: UndecidedPods
    message: It can't be decided whether {drain.undecidedPods} can be evicted.

  - id: pods-missing
    when: {drain.subject: Node, drain.allPodsListed: false}
    verdict: undecided
    reason: IncompleteInput
    message: The input lacks pods, so what runs on the node is not known.

  - id: node-has-malformed-objects
    when: {drain.subject: Node, node.unreadable: {exists: true}}
    verdict: undecided
    reason: IncompleteInput
    message: "Malformed objects are, or may be, on it: {node.unreadable}."

  - id: node-drains
    when: {drain.subject: Node}
    verdict: drains
    reason: Drained
    message: Every pod that must leave it can be evicted.

  # What kubectl checks before it evicts anything.
  - id: finished
    when: {pod.phase: {in: [Succeeded, Failed]}, pod.mirror: false, deletion.finalizers: {exists: false}}
    verdict: drains
    reason: Finished
    message: It has finished, so no budget applies.
    set: {replaced: false}

  - id: orphan-needs-force
    when: {params.drain-force: false, pod.controllerKind: DaemonSet, controller.exists: false}
    verdict: stuck
    reason: NeedsForce
    message: Its DaemonSet {controller.name} doesn't exist, and kubectl evicts nothing from its node without --force.
    fix: Delete the pod, or drain with --force.
    set: {refusesNode: true}

  - id: daemon-set-needs-flag
    when:
      all:
        - params.drain-ignore-daemonsets: false
        - &daemon-set {pod.controllerKind: DaemonSet, not: {controller.exists: false}}
    verdict: stuck
    reason: NeedsIgnoreDaemonSets
    message: It is a DaemonSet pod, and kubectl evicts nothing from its node without --ignore-daemonsets.
    fix: Drain with --ignore-daemonsets.
    set: {refusesNode: true}

  - id: daemon-set
    when: *daemon-set
    verdict: skip
    reason: DaemonSetPod
    message: It is a DaemonSet pod, which a drain leaves on the node.

  - id: mirror-pod
    when: {pod.mirror: true}
    verdict: skip
    reason: MirrorPod
    message: It is a static pod, which a drain leaves on the node.

  - id: empty-dir-needs-flag
    when:
      params.drain-delete-emptydir-data: false
      deletion.emptyDirs: {exists: true}
      pod.phase: &unfinished {in: [Pending, Running, Unknown]}
    verdict: stuck
    reason: NeedsDeleteEmptyDirData
    message: It has an emptyDir volume, and kubectl evicts nothing from its node without --delete-emptydir-data.
    fix: If that data can be lost, drain with --delete-emptydir-data.
    set: {refusesNode: true}

  - id: bare-pod-needs-force
    when: {params.drain-force: false, pod.controllerKind: {exists: false}, pod.phase: *unfinished}
    verdict: stuck
    reason: NeedsForce
    message: It has no controller, and kubectl evicts nothing from its node without --force.
    fix: Run it under a Deployment or Job. If it can be lost, drain with --force.
    set: {refusesNode: true}

  # The eviction API. It asks no budget about a pod that is Pending, finished or terminating.
  - id: budget-unreadable
    when:
      all:
        - &asks-budgets {pod.phase: {in: [Running, Unknown]}, deletion.overdue: {exists: false}}
        - budget.unreadable: true
    verdict: undecided
    reason: MalformedBudget
    message: A budget of its namespace is malformed, and might select it.

  - id: several-budgets
    when: {all: [*asks-budgets, {budget.count: {gt: 1}}]}
    verdict: stuck
    reason: SeveralBudgets
    message: The eviction API refuses a pod that several budgets select ({budget.names}).
    fix: Narrow the selectors so that one budget selects the pod.
    remedies: [{do: leave-budget, risk: The budget that is left must be enough for these pods.}]

  - id: budget-too-strict
    when:
      all:
        - &refused
          all: [*asks-budgets, {budget.disruptionsAllowed: {lt: 1}}]
          any: [{pod.ready: true}, {budget.releasesUnready: false}]
        - shortage.cause: {in: [no-limit, no-scale, too-strict]}
    verdict: stuck
    reason: BudgetNeverAllows
    message: "{shortage.message}"
    fix: Change the budget {budget.names} so that it allows one disruption, or run more replicas than its minAvailable.
    set: {retried: true}
    remedies:
      - do: add-replica
        when: {budget.expectedPods: 1}
        risk: The workload must be able to run as two copies, and the second one takes room.
        cautions:
          - when: {pod.volumeClaims: {gt: 0}}
            warn: The second pod gets an empty volume, and traffic too. A database needs replication first.
      - do: relax-budget
        risk: One pod at a time may be down.
        cautions:
          - when: {budget.expectedPods: 1}
            warn: The budget has only one pod, so the service is down while that pod moves.
          - when: {budget.expectedPods: {gt: 1}, controller.replicas: 1}
            warn: Its workload has only one pod, so it is down while that pod moves.
          - when: {budget.expectedPods: 2, pod.controllerKind: StatefulSet}
            warn: If the two pods need a majority, they lose it while one moves.
      - &evict-unready-pods
        patch: {spec: {unhealthyPodEvictionPolicy: AlwaysAllow}}
        target: budget
        when: {pod.ready: false}
        risk: A pod that is not ready may be evicted even if it was about to recover.

  - id: replacement-unschedulable
    when: {all: [*refused, {shortage.unschedulable: {exists: true}}]}
    verdict: stuck
    reason: ReplacementUnschedulable
    message: >-
      The budget {budget.names} waits for a pod in place of {shortage.unschedulable}, which fits no node:
      {shortage.whyNot}.
    fix: >-
      Add a node that the pod fits before the drain, or loosen its constraints.
      A spread constraint counts cordoned nodes unless it has nodeTaintsPolicy: Honor.
    set: {retried: true}

  - id: budget-spent-by-unready-pods
    when: {all: [*refused, {shortage.unready: {exists: true}}]}
    verdict: stuck
    reason: BudgetSpentByUnreadyPods
    message: "The budget {budget.names} allows no disruption, because of pods that are not ready: {shortage.unready}."
    fix: >-
      Repair those pods, or wait if they are only starting.
      unhealthyPodEvictionPolicy: AlwaysAllow in the budget lets a drain evict the ones that are not ready.
    set: {retried: true}
    remedies: [*evict-unready-pods]

  - id: budget-spent-by-lost-pods
    when: {all: [*refused, {shortage.notReplaced: {exists: true}}]}
    verdict: stuck
    reason: PodNotReplaced
    message: The budget {budget.names} waits for a pod in place of {shortage.notReplaced}, and none is created.
    fix: Run the pods under a controller, or create them again by hand during the drain.
    set: {retried: true}

  - id: budget-exhausted
    when: *refused
    verdict: stuck
    reason: NotEnoughPdb
    message: "{shortage.message}"
    fix: "Look at its status: kubectl describe pdb {budget.names} -n {pod.namespace}"
    set: {retried: true}

  - id: pending-pod-does-not-start
    about: The scheduler gives up on a volume after 10 minutes, and places any other pod that has room within seconds.
    when: {all: [*asks-budgets, {pod.ready: true, replacement.awaitedFor: {gt: 10m}}]}
    verdict: undecided
    reason: PendingPodDoesNotStart
    message: The budget {budget.names} waits for {replacement.awaited}, which has room and yet is still Pending.
    fix: Find out why it doesn't start, from the events that `kubectl describe pod` shows.

  # After the eviction, the drain waits until the pod is gone.
  - id: node-unreachable
    about: The API server deletes a pod without the kubelet only if it has finished, or has no grace period.
    when: {node.readyCondition: Unknown, deletion.gracePeriod: {gt: 0s}, pod.phase: *unfinished}
    verdict: stuck
    reason: NodeUnreachable
    message: Its node is unreachable, so no kubelet confirms that it has stopped, and it stays Terminating.
    fix: If the machine is off, delete the Node, or drain with --skip-wait-for-delete-timeout=1.
    set: {terminates: true}

  - id: finalizer-not-removed
    when: {deletion.overdue: {ge: 0s}, deletion.finalizers: {exists: true}}
    verdict: stuck
    reason: StuckTerminating
    message: It should have been gone {deletion.overdue} ago, and still has the finalizer {deletion.finalizers}.
    fix: Repair the controller that removes {deletion.finalizers}.

  - id: does-not-stop
    when: {deletion.overdue: {gt: 10m}}
    verdict: stuck
    reason: StuckTerminating
    message: It should have been gone {deletion.overdue} ago, and is still Terminating.
    fix: Find in the kubelet's log why it doesn't stop.

  - id: comes-back
    when:
      all:
        - params.drain-until-empty: true
        - &returns
          pod.controllerKind: {exists: true, not: DaemonSet}
          pod.phase: *unfinished
          any: [{pod.toleratesCordon: true}, {replacement.pinned: true}]
    verdict: stuck
    reason: ReturnsToNode
    message: A cordon doesn't keep its replacement off the node, so the node may never be empty.
    fix: &narrow Tolerate only the taints that it needs, and set no nodeName in the pod template.
    set: {terminates: true}
    remedies: [{do: narrow-tolerations, risk: The pods no longer run on nodes with other taints.}]

otherwise:
  verdict: drains
  reason: Evicted
  message: The eviction API lets it go.

notes: # every one that matches applies
  - id: not-replaced
    when:
      any:
        - {pod.controllerKind: {exists: false}}
        - {pod.controllerKind: DaemonSet}
        - {pod.phase: {in: [Succeeded, Failed]}}
        - &orphan
          pod.controllerKind: {in: [ReplicaSet, StatefulSet, Job, ReplicationController]}
          controller.exists: false
          controller.group: {not: {glob: "*.*"}} # An operator's kind of that name is not looked for.
        - {deletion.jobRetries: {lt: 1}}
        # Other controllers have replaced a terminating pod already. A StatefulSet waits until it is gone.
        - {deletion.overdue: {exists: true}, pod.controllerKind: {not: StatefulSet}}
        - {pod.controllerKind: StatefulSet, decision.reason: NodeUnreachable}
    set: {replaced: false}

  - id: never-ready
    about: No pod of its controller is ready, so a new one is not expected to be.
    when: {replacement.controllerHasReadyPod: false, node.readyCondition: "True"}
    set: {becomesReady: false}

  - id: nowhere-to-go
    when: {replacement.whyNot: {exists: true}}
    warn: "Its replacement fits no node, and stays Pending: {replacement.whyNot}."
    fix: Add a node that it fits, unless an autoscaler will.

  - id: not-created-again
    when: {replacement.waitsFor: {exists: true}}
    warn: Its StatefulSet doesn't create it again until {replacement.waitsFor} is ready.

  - id: pending-for-a-while
    when: {replacement.delayed: true}
    warn: Its replacement is Pending until a drained node is replaced or uncordoned.

  - id: preempts-other-pods
    when: {replacement.preempts: {exists: true}}
    warn: To make room for its replacement, the scheduler deletes {replacement.preempts}.

  - id: bare-pod-lost
    when:
      all:
        - &evicted
          drain.subject: Pod
          decision.verdict: drains
          pod.phase: *unfinished
          deletion.overdue: {exists: false}
        - any: [{pod.controllerKind: {exists: false}}, *orphan]
    warn: No controller creates it again.
    fix: Run it under a Deployment or Job.

  - id: job-fails
    when: {all: [*evicted, {deletion.jobRetries: {lt: 1}}]}
    warn: The eviction counts as a failure, which takes its Job past backoffLimit.
    fix: Wait for the Job, or give it a podFailurePolicy that ignores the condition DisruptionTarget.

  - id: local-data-lost
    when: {all: [*evicted, {deletion.emptyDirs: {exists: true}}]}
    warn: "The data in its emptyDir volumes is deleted: {deletion.emptyDirs}."

  - id: host-path-left-behind
    when: {all: [*evicted, {deletion.hostPaths: {exists: true}}]}
    warn: "The data in its hostPath volumes doesn't move with it: {deletion.hostPaths}."

  - id: local-volume-left-behind
    when: {all: [*evicted, {deletion.localClaims: {exists: true}}]}
    warn: The volume of {deletion.localClaims} is on this node alone, and is lost if the node is deleted.
    fix: Copy the data first. On another node the pod needs a new claim.

  - id: workload-down
    when: {replacement.workloadDown: true, pod.controllerKind: {exists: true, not: Job}}
    warn: Its workload has no ready pod until a replacement is ready.
    fix: "If it can run as several replicas, give it two or more, and a budget of maxUnavailable: 1."

  - id: returns-to-node
    when: {all: [*evicted, *returns]}
    warn: >-
      It tolerates the cordon or names its node, so its replacement can come back to the node that is draining.
      kubectl doesn't notice. A managed upgrade that waits for an empty node fails.
    fix: *narrow

  - id: assumed-to-recover
    when: {all: [*evicted, {pod.ready: false, budget.count: {gt: 0}, replacement.controllerHasReadyPod: true}]}
    warn: >-
      It is not ready. Its replacement is assumed to become ready, as other pods of its controller are.
      If it doesn't, the budget {budget.names} may stop the drain.

  - id: assumed-to-start
    when: {decision.verdict: drains, pod.ready: true, replacement.awaited: {exists: true}}
    warn: The budget {budget.names} allows no disruption until {replacement.awaited} is ready, which is assumed to happen.

  - id: waits-for-finalizer
    when: {decision.verdict: drains, deletion.finalizers: {exists: true}}
    warn: The drain waits until a controller removes its finalizer {deletion.finalizers}, which is assumed to happen.
