apiVersion: scalegate/v1
kind: Policy
name: karpenter/scale-down
about: Will Karpenter delete or replace this node now? Each node is judged alone.

params:
  karpenter-version:
    default: "1.13"
    about: Karpenter's version. Its pod's image gives it.
  spot-to-spot-consolidation:
    default: false
    about: Karpenter's feature gate SpotToSpotConsolidation, without which no spot node replaces another.
  preference-policy:
    default: Respect
    about: "Karpenter's PREFERENCE_POLICY: Respect takes a pod's preferences as requirements, and Ignore leaves them out."
  min-values-policy:
    default: Strict
    about: "Karpenter's MIN_VALUES_POLICY: Strict launches nothing if minValues can't be met, and BestEffort does."
  ignore-dra-requests:
    default: true
    about: Karpenter's IGNORE_DRA_REQUESTS. While it is true, Karpenter places no pod that has resource claims.

rules: # top to bottom; the first match decides
  - id: not-autoscaled
    when: {any: [{nodePool.name: {exists: false}}, {nodePool.exists: false}]}
    verdict: keep
    reason: NotAutoscaled
    set: {unavoidable: true}
    message: It belongs to none of Karpenter's NodePools.

  - id: no-node-claim
    when: {nodeClaim.exists: false}
    verdict: keep
    reason: NotAutoscaled
    set: {unavoidable: true}
    message: It has the label of the NodePool {nodePool.name} and no NodeClaim, so Karpenter leaves it alone.
    fix: If the NodeClaim was lost, drain and delete the node yourself.

  - id: stuck-deleting
    when:
      nodeClaim.deletingFor: {gt: 15m}
      pods.blocking: {exists: true}
      nodeClaim.terminationGracePeriod: {exists: false}
    verdict: keep
    reason: CurrentlyBeingDeleted
    message: Karpenter has been deleting it for {nodeClaim.deletingFor}. Its drain is stuck on {pods.blocking}.
    fix: >-
      Let those pods be evicted, or delete them. With spec.template.spec.terminationGracePeriod in the NodePool
      {nodePool.name}, such a drain ends after that time, on the nodes that are launched from then on.
    set: {leaving: true}

  - id: draining-until-deadline
    when:
      nodeClaim.deletingFor: {gt: 15m}
      pods.blocking: {exists: true}
      nodeClaim.terminationGracePeriod: {exists: true}
    verdict: keep
    reason: CurrentlyBeingDeleted
    message: >-
      Karpenter has been deleting it for {nodeClaim.deletingFor}. Its drain waits for {pods.blocking}, until its
      terminationGracePeriod of {nodeClaim.terminationGracePeriod} is over.
    set: {leaving: true, unavoidable: true}

  - id: slow-deleting
    when: {nodeClaim.deletingFor: {gt: 15m}, pods.blocking: {exists: false}}
    verdict: keep
    reason: CurrentlyBeingDeleted
    message: >-
      Karpenter has been deleting it for {nodeClaim.deletingFor}, though no pod blocks it.
      It still waits for: {nodeClaim.waitsFor}.
    fix: Check the finalizers of those objects, and Karpenter's log.
    set: {leaving: true, unavoidable: true}

  - id: being-deleted
    when: {any: [{node.taints: {contains: karpenter.sh/disrupted}}, {nodeClaim.deletingFor: {exists: true}}]}
    verdict: keep
    reason: CurrentlyBeingDeleted
    message: Karpenter is disrupting it already.
    set: {leaving: true, unavoidable: true}

  - id: do-not-disrupt
    when: {node.annotations.karpenter.sh/do-not-disrupt: "true"}
    verdict: keep
    reason: DoNotDisruptAnnotation
    message: It is annotated karpenter.sh/do-not-disrupt=true.
    fix: kubectl annotate node {node.name} karpenter.sh/do-not-disrupt-
    remedies:
      - {annotate: {karpenter.sh/do-not-disrupt: null}, risk: "Somebody chose this annotation, so ask why."}

  - id: never-initialized
    when: &never-initialized {nodeClaim.notInitialized: {exists: true}, node.age: {ge: {param: max-node-startup-time}}}
    verdict: keep
    reason: NeverInitialized
    message: >-
      It is {node.age} old, and was never initialized: {nodeClaim.notInitialized}.
      Karpenter consolidates no such node.
    fix: Fix the agent or device plugin that it waits for, or delete its NodeClaim.

  - id: starting
    when:
      node.labels.karpenter.sh/initialized: {not: "true"}
      any:
        - readiness.starting: true
        - node.labels.karpenter.sh/registered: {exists: true}
        - nodeClaim.exists: true
      not: *never-initialized
    verdict: keep
    reason: NodeStarting
    set: {unavoidable: true}
    message: It is still starting, and Karpenter has not initialized it.

  - id: awaits-pods
    when: {nodeClaim.nominatedFor: {exists: true}}
    verdict: keep
    reason: NominatedForPod
    set: {unavoidable: true}
    message: Karpenter expects {nodeClaim.nominatedFor} to be scheduled on it.

  - id: consolidation-disabled
    when:
      any: [{nodePool.consolidateAfter: Never}, {nodePool.static: true}]
      not: &drift # A drifted node goes whatever its price and its pool's consolidation settings.
        nodeClaim.drifted: {exists: true}
        nodePool.driftedAllowed: {not: 0}
    verdict: keep
    reason: ConsolidationDisabled
    message: The NodePool {nodePool.name} has a fixed size, or says consolidateAfter Never.
    fix: Give {nodePool.name} a duration in spec.disruption.consolidateAfter, and no spec.replicas.
    remedies:
      - patch: {spec: {disruption: {consolidateAfter: 1m}}}
        target: nodePool
        when: {nodePool.static: false}
        risk: &more-restarts Pods of the whole NodePool are then restarted on other nodes more often.

  - id: blocked-by-pod
    when:
      pods.blocking: {exists: true}
      not: {all: [*drift, {nodeClaim.terminationGracePeriod: {exists: true}}]}
    verdict: keep
    reason: BlockedByPod
    message: It is blocked by {pods.blocking}.

  - id: only-when-empty
    when: {nodePool.consolidationPolicy: WhenEmpty, nodePool.podsToMove: {gt: 0}, not: *drift}
    verdict: keep
    reason: NotEmpty
    message: It has pods, and the NodePool {nodePool.name} consolidates only empty nodes.
    fix: Set the consolidationPolicy of {nodePool.name} to WhenEmptyOrUnderutilized.
    remedies:
      - &consolidate-all
        patch: {spec: {disruption: {consolidationPolicy: WhenEmptyOrUnderutilized}}}
        target: nodePool
        risk: *more-restarts

  - id: schedule-unreadable
    when: {nodePool.scheduleError: {exists: true}}
    verdict: keep
    reason: NodePoolBudgetExhausted
    message: >-
      Karpenter can't read a budget's schedule ({nodePool.scheduleError}),
      so it disrupts no node of the NodePool {nodePool.name}.
    fix: Correct the schedule in spec.disruption.budgets of {nodePool.name}. Sunday is 0.

  - id: node-budget-exhausted
    when:
      any:
        - {nodePool.podsToMove: 0, nodePool.emptyAllowed: 0}
        - {nodePool.podsToMove: {gt: 0}, nodePool.underutilizedAllowed: 0}
      not: {any: [*drift, {nodeClaim.notInitialized: {exists: true}}, {nodeClaim.deletingFor: {exists: true}}]}
    verdict: keep
    reason: NodePoolBudgetExhausted
    message: The budgets of the NodePool {nodePool.name} allow no such disruption now. {nodePool.budgets}
    fix: Check spec.disruption.budgets of {nodePool.name}. Nodes that aren't ready or are leaving use them up.
    remedies:
      - {do: relax-node-budget, risk: "Somebody chose this budget, so ask why."}

  - id: pods-changed-lately
    when: {nodeClaim.consolidatableIn: {exists: true}, not: *drift}
    verdict: keep
    reason: ConsolidateAfterNotOver
    set: {unavoidable: true}
    message: >-
      Its pods changed less than {nodePool.consolidateAfter} ago, the consolidateAfter of {nodePool.name}.
      If they don't change again, Karpenter considers it in {nodeClaim.consolidatableIn}.
    fix: If its pods change more often than that, shorten spec.disruption.consolidateAfter of {nodePool.name}.

  - id: labels-missing
    when: {nodeClaim.missingLabels: {exists: true}, nodePool.podsToMove: {gt: 0}, not: *drift}
    verdict: keep
    reason: LabelsMissing
    message: It lacks the label {nodeClaim.missingLabels}, without which Karpenter can't tell its price.
    fix: Put the label back, as its NodeClaim {nodeClaim.name} has it.

  - id: pods-missing
    when: {cluster.missingPods: {exists: true}}
    verdict: undecided
    reason: IncompleteInput
    message: The input is only a part of the cluster, so its pods are not known.

  - id: node-pool-unreadable
    when: {nodePool.unreadable: true}
    verdict: undecided
    reason: IncompleteInput
    message: Its NodePool {nodePool.name} is malformed, so its policy and budgets are not known.

  - id: input-incomplete
    when: {any: [{node.unreadable: {exists: true}}, {pods.undecided: {exists: true}}]}
    verdict: undecided
    reason: IncompleteInput
    message: "Not everything on it could be judged. Malformed: {node.unreadable}. Undecided: {pods.undecided}."

  - id: pods-have-claims
    when: {pods.withClaims: {exists: true}, params.ignore-dra-requests: true, move.unplaced: {exists: true}}
    verdict: keep
    reason: NoPlaceToMovePods
    set: {unavoidable: true}
    message: "{move.unplaced} has nowhere to go: {move.whyNot}."
    fix: Karpenter moves no pod that has resource claims unless IGNORE_DRA_REQUESTS is false. Drain the node yourself.

  - id: no-place-to-move-pods
    when: {move.unplaced: {exists: true}}
    verdict: keep
    reason: NoPlaceToMovePods
    set: {unavoidable: true}
    message: "{move.unplaced} has nowhere to go: {move.whyNot}."
    fix: Loosen the requests or constraints of {move.unplaced}, or let a NodePool launch a node for it.
    remedies:
      - &widen-requirements
        do: widen-requirements
        risk: The NodePool may then launch any type that its other requirements allow. Check that they suit its pods.

  - id: destination-starting
    when: {replacement.startingDestination: {exists: true}}
    verdict: keep
    reason: DestinationNotInitialized
    set: {unavoidable: true}
    message: Its pods would go to {replacement.startingDestination}, and Karpenter waits until that is initialized.

  - id: waiting-for-completion
    about: No rule of karpenter/eviction says wait, but yours may.
    when: {pods.waiting: {exists: true}}
    verdict: keep
    reason: BlockedByOnCompletionPod
    message: It stays until {pods.waiting} finishes.

  - id: drain-would-fail
    about: No rule of karpenter/eviction sets drainWouldFail, but yours may.
    when: {pods.drainRefused: {exists: true}}
    verdict: keep
    reason: DrainWouldFail
    message: Karpenter would try to drain it for ever, as the eviction API refuses {pods.drainRefused}.
    fix: Fix the budgets that select {pods.drainRefused}.

  - id: needs-several-nodes
    when: {replacement.nodes: {gt: 1}, not: *drift}
    verdict: keep
    reason: NeedsSeveralNodes
    set: {unavoidable: true}
    message: >-
      Its pods would need {replacement.nodes} new nodes, and Karpenter replaces a node by one at most.
      {replacement.pod} fits no other node: {replacement.whyNot}.
    fix: Let a NodePool launch a type that fits all of these pods, or loosen their constraints.
    remedies:
      - &drop-preference
        do: drop-preference
        when: {replacement.preference: {exists: true}}
        risk: The scheduler then stops trying to meet this preference too. A change to a pod template restarts its pods.
      - &ignore-preferences
        flag: {preference-policy: Ignore}
        when: {replacement.preference: {exists: true}}
        text: Set PREFERENCE_POLICY=Ignore in Karpenter's Deployment
        risk: Karpenter then keeps no node for the sake of any pod's preference. The scheduler still tries to meet them.
      - *widen-requirements

  - id: spot-to-spot-off
    when: {replacement.spotToSpot: true, params.spot-to-spot-consolidation: false, not: *drift}
    verdict: keep
    reason: SpotToSpotDisabled
    message: >-
      Its pods need a new node. Karpenter replaces no spot node by another, as SpotToSpotConsolidation is off.
      {replacement.pod} fits no other node: {replacement.whyNot}.
    fix: Add SpotToSpotConsolidation=true to FEATURE_GATES in Karpenter's Deployment.
    remedies:
      - flag: {spot-to-spot-consolidation: true}
        text: Add SpotToSpotConsolidation=true to FEATURE_GATES in Karpenter's Deployment
        risk: It applies to every NodePool, whose spot nodes are then replaced more often.
      - *drop-preference
      - *ignore-preferences

  - id: too-few-spot-types-reported
    about: Without prices, Karpenter's own event says what we can't work out.
    when:
      events.unconsolidatable: {glob: "* 15 cheaper *"}
      replacement.spotToSpot: true
      replacement.priced: false
      not: *drift
    verdict: keep
    reason: TooFewSpotTypes
    set: {unavoidable: true}
    message: 'Karpenter reports: "{events.unconsolidatable}".'
    fix: &allow-more-types >-
      Allow more instance types in the NodePool {replacement.nodePool}, which now requires: {replacement.requirements}.

  - id: prices-unknown
    when: {replacement.priced: false, not: *drift}
    verdict: undecided
    reason: CatalogNeeded
    message: "{replacement.outcome} Whether that saves enough depends on prices that the input doesn't give."
    fix: Make a catalog with `scalegate catalog` (its --help says from what), and give it as one more source.

  - id: no-cheaper-type
    when: {replacement.nodes: 1, replacement.priced: true, replacement.cheaperTypes: 0, not: *drift}
    verdict: keep
    reason: NoCheaperType
    set: {unavoidable: true}
    message: >-
      Its pods need a new node, and none costs less than its {replacement.currentPrice} an hour: the cheapest in
      {replacement.nodePool} is {replacement.instanceType}, at {replacement.price}.
      {replacement.pod} fits no other node: {replacement.whyNot}.
    fix: Allow cheaper instance types in the NodePool {replacement.nodePool}, or loosen what {replacement.pod} asks for.
    remedies: [*drop-preference, *ignore-preferences, *widen-requirements]

  - id: too-few-values
    when: {replacement.tooFewValues: {exists: true}, not: *drift}
    verdict: keep
    reason: MinValuesNotMet
    set: {unavoidable: true}
    message: The cheaper types have too few values of {replacement.tooFewValues} for the minValues of their NodePool.
    fix: Lower that minValues in the NodePool {replacement.nodePool}, or allow more instance types.
    remedies: [*widen-requirements]

  - id: too-few-spot-types
    when: {replacement.spotToSpot: true, replacement.replaces: 1, replacement.cheaperTypes: {gt: 0, lt: 15}, not: *drift}
    verdict: keep
    reason: TooFewSpotTypes
    set: {unavoidable: true}
    message: Karpenter replaces a spot node only if 15 cheaper types suit its pods. There are {replacement.cheaperTypes}.
    fix: *allow-more-types
    remedies: [*widen-requirements, *drop-preference]

  - id: not-worth-the-disruption
    when: {replacement.balancedScore: {lt: 0.5}, not: *drift}
    verdict: keep
    reason: SavesTooLittle
    set: {unavoidable: true}
    message: >-
      The NodePool {nodePool.name} is Balanced, and the share of its price that would be saved is less than half the
      share of its pods that would be disrupted.
    fix: Set the consolidationPolicy of {nodePool.name} to WhenEmptyOrUnderutilized.
    remedies:
      - *consolidate-all

otherwise:
  verdict: remove
  reason: Unneeded
  message: "{replacement.outcome}"

notes: # every one that matches applies
  - id: goes-for-drift
    about: Karpenter looks for empty nodes first, so one that it may delete as empty doesn't go for drift.
    when:
      all:
        - *drift
        - decision.verdict: remove
          not:
            nodePool.podsToMove: 0
            nodePool.emptyAllowed: {not: 0}
            nodePool.consolidateAfter: {not: Never}
            nodePool.static: false
            nodeClaim.consolidatableIn: {exists: false}
            pods.blocking: {exists: false}
    set: {drift: true}

  - id: drift-ends-blocking-pods
    when: {decision.verdict: remove, pods.blocking: {exists: true}, nodeClaim.terminationGracePeriod: {exists: true}}
    warn: >-
      It has drifted, so {pods.blocking} can't keep it: they are deleted when its terminationGracePeriod of
      {nodeClaim.terminationGracePeriod} is over.

  - id: drift-waits
    when: {decision.verdict: keep, nodeClaim.drifted: {exists: true}, nodePool.driftedAllowed: 0}
    warn: It has drifted ({nodeClaim.drifted}), and the budgets allow no replacement for that. {nodePool.budgets}

  - id: drift-is-blocked
    when: {decision.reason: BlockedByPod, nodeClaim.drifted: {exists: true}}
    warn: It has drifted ({nodeClaim.drifted}), and Karpenter replaces it once no pod blocks it.

  - id: budget-schedule
    when: {decision.verdict: remove, nodePool.budgetsChangeIn: {exists: true}}
    warn: "The NodePool {nodePool.name} has budgets with a schedule. {nodePool.budgets}"

  - id: launch-over-limit
    when: {decision.verdict: remove, replacement.overLimit: true}
    warn: The NodePool {replacement.nodePool} is over its limits already, so the launch of the replacement would fail.
    fix: Raise spec.limits of {replacement.nodePool}.

  - id: karpenter-disagrees
    when: {decision.verdict: {not: keep}, events.unconsolidatable: {exists: true}}
    warn: 'Karpenter lately found it unconsolidatable: "{events.unconsolidatable}".'

  - id: karpenter-is-blocked
    when: {decision.verdict: {not: keep}, events.disruptionBlocked: {exists: true}}
    warn: 'Karpenter lately found it blocked: "{events.disruptionBlocked}".'

  - id: drain-fails
    when: {events.failedDraining: {exists: true}, nodeClaim.deletingFor: {gt: 15m}}
    warn: Karpenter reports that its drain fails.

  - id: group-not-in-status
    about: This note and the next two tell what Cluster Autoscaler makes of the node, if it runs too.
    when: {group.inStatus: false, nodePool.name: {exists: false}}
    warn: Cluster Autoscaler's status doesn't list the group {group.name} either, so nothing removes its nodes.

  - id: unneeded-and-drain-fails
    when: {node.failedDrains: {gt: 0}}
    warn: "Cluster Autoscaler failed {node.failedDrains} times to drain it. The last failure: {node.lastDrainFailure}"

  - id: long-unneeded
    when: {node.failedDrains: 0, node.unneededFor: {gt: 1h}}
    warn: Cluster Autoscaler has found it unneeded for {node.unneededFor}, and has not removed it.

  - id: node-pool-not-listed
    when: {decision.verdict: remove, nodePool.exists: {exists: false}}
    warn: The input doesn't have the NodePool {nodePool.name}, so its policy and budgets are not checked.
    fix: "Add the output of: kubectl get nodepools -o json"
