apiVersion: scalegate/v1
kind: PolicyTest
policy: nomination
tests:
  - name: a pod waits if its node is gone
    facts: {node.exists: false, check.passes: false}
    expect: {verdict: wait, reason: NodeNotFound}

  - name: a pod without claims is added unchecked
    facts: {check.passes: false}
    expect: {verdict: admit, reason: ForceAdded}

  - name: a pod with claims takes its devices if it fits
    facts: {pod.claims: 1}
    expect: {verdict: admit, reason: ClaimsAllocated, outputs: {allocate: true}}

  - name: and otherwise waits
    facts: {pod.claims: 1, check.passes: false}
    expect: {verdict: wait, reason: WaitingForPreemption}
---
apiVersion: scalegate/v1
kind: PolicyTest
policy: pending
tests:
  - name: room is no use to a pod whose claims a quota refuses
    facts: {ready.count: 1, claims.refused: the quota is used up}
    expect: {verdict: unschedulable, reason: ClaimRefusedByQuota}

  - name: a pod that has room may still wait for its volume
    facts: {ready.count: 1, claims.awaitingVolumes: [data]}
    expect: {verdict: fits, notes: [waits-for-a-volume]}

  - name: a ready node comes before a starting one
    facts: {ready.count: 1, starting.count: 1}
    expect: {verdict: fits, reason: FitsReadyNode}

  - name: a starting node needs no second scale-up
    facts: {starting.count: 1}
    expect: {verdict: upcoming, reason: FitsStartingNode}

  - name: a pod that is too large fits nowhere
    objects:
      - apiVersion: v1
        kind: Node
        metadata: {name: small}
        status: {allocatable: {cpu: 2, memory: 4Gi, pods: 110}, conditions: [{type: Ready, status: "True"}]}
      - apiVersion: v1
        kind: Pod
        metadata: {name: large}
        spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 3}}}]}
    expect: {verdict: unschedulable, reason: NoNodeFits}
---
apiVersion: scalegate/v1
kind: PolicyTest
policy: capacity
tests:
  - name: a request without its template fails
    facts: {request.missingTemplates: [worker], byPod.left: 1}
    expect: {verdict: none, reason: FailedToCreatePods, outputs: {booked: false, condition: Failed=True}}

  - name: a request that fits is booked
    facts: {byPod.fit: 1}
    expect: {verdict: full, outputs: {booked: true, condition: Provisioned=True}}

  - name: by default it is all or nothing
    facts: &one-of-two {request.wanted: 2, byPod.fit: 1, byPod.left: 1, bySet.fit: 1, bySet.left: 1}
    expect: {verdict: none, reason: CapacityIsNotFound, outputs: {booked: false, condition: Provisioned=False}}

  - name: '"true" books the pods that fit'
    facts: {<<: *one-of-two, request.parameters: {partialCapacityCheck: "true"}}
    expect: {verdict: partial, outputs: {booked: true, condition: Provisioned=True, counting: pods}}

  - name: bookPartial books the sets that fit
    facts: {<<: *one-of-two, request.parameters: {partialCapacityCheck: bookPartial}}
    expect: {verdict: partial, outputs: {booked: true, condition: Provisioned=True, counting: pod-sets}}

  - name: bookPartial books no part of a set
    facts: {<<: *one-of-two, bySet.fit: 0, bySet.left: 2, request.parameters: {partialCapacityCheck: bookPartial}}
    expect: {verdict: none, outputs: {booked: false}}

  - name: checkOnly books nothing
    facts: {<<: *one-of-two, request.parameters: {partialCapacityCheck: checkOnly}}
    expect: {verdict: partial, outputs: {booked: false, condition: Provisioned=False, counting: pod-sets}}

  - name: noRetry makes a refusal final
    facts: {<<: *one-of-two, request.parameters: {noRetry: "true"}}
    expect: {verdict: none, outputs: {condition: Failed=True}}

  - name: an unknown mode is all or nothing, with a warning
    facts: {<<: *one-of-two, request.parameters: {partialCapacityCheck: "yes"}}
    expect: {verdict: none, notes: [unknown-partial-mode]}
