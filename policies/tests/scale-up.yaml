apiVersion: scalegate/v1
kind: PolicyTest
policy: scale-up
tests:
  - name: a group that the status doesn't list
    facts: {group.inStatus: false}
    expect: {verdict: stay, reason: NotAutoscaled}

  - name: an unhealthy cluster gets no node
    facts: {cluster.unhealthy: true}
    expect: {verdict: stay, reason: ClusterUnhealthy}

  - name: pods that have room need none
    facts: {demand.hasRoom: true}
    expect: {verdict: stay, reason: NotNeeded}

  - name: an expendable pod
    facts: {pod.priority: -11}
    expect: {verdict: stay, reason: ExpendablePod}

  - name: a pod at the cutoff is not expendable
    facts: {pod.priority: -10}
    expect: {verdict: grow, reason: TriggeredScaleUp}

  - name: a DaemonSet's pod
    facts: {pod.daemonSet: true}
    expect: {verdict: stay, reason: DaemonSetPod}

  - name: a pod that asks to wait
    facts: {pod.age: 1m, demand.delay: 10m}
    expect: {verdict: stay, reason: PodTooNew}

  - name: a pod that has waited
    facts: {pod.age: 11m, demand.delay: 10m}
    expect: {verdict: grow, reason: TriggeredScaleUp}

  - name: a pod whose claims a quota refuses
    facts: {demand.claimsRefused: the quota is used up}
    expect: {verdict: stay, reason: ClaimRefusedByQuota}

  - name: a group that spans zones may not grow where the pod needs it
    facts: {choice.added: 1, choice.zoneBound: [StatefulSet/shop/db]}
    expect: {verdict: grow, notes: [group-spans-zones]}

  - name: a pod that consumes a request
    facts: {demand.provisioningRequest: job}
    expect: {verdict: stay, reason: ConsumesProvisioningRequest}

  - name: a young node says nothing sure of its group
    facts: {fit.passes: false, fit.mayBeStarting: g1}
    expect: {verdict: undecided, reason: MayBeStarting}

  - name: a filter is named before a limit
    facts: {fit.passes: false, group.size: 3, group.maxSize: 3}
    expect: {verdict: stay, reason: PodDoesNotFit}

  - name: backoff
    facts: {group.backoff: OutOfResource}
    expect: {verdict: stay, reason: Backoff}

  - name: an unhealthy group
    facts: {group.unready: 4, group.unreadyPercentage: 50}
    expect: {verdict: stay, reason: NodeGroupUnhealthy}

  - name: a group at its maximum needs no template
    facts: {group.size: 0, group.maxSize: 0, newNode.known: false}
    expect: {verdict: stay, reason: MaxSizeReached}

  - name: the limit on nodes
    facts: {limits.reached: [max-nodes-total]}
    expect: {verdict: stay, reason: MaxNodesTotalReached}

  - name: a limit on resources
    facts: {limits.reached: [cores-total]}
    expect: {verdict: stay, reason: MaxResourceLimitReached}

  - name: a group that can't be tied to the status
    facts: {group.unsure: true}
    expect: {verdict: undecided, reason: GroupNotKnown}

  - name: a group at zero with no template
    facts: {newNode.known: false}
    expect: {verdict: undecided, reason: NoTemplate}

  - name: an expander that needs the cloud
    facts: {choice.added: 0, choice.unknown: no prices}
    expect: {verdict: undecided, reason: ChoiceUnknown}

  - name: the winner of a tie
    facts: {choice.added: 1, choice.tiedWith: [b]}
    expect: {verdict: grow, reason: ChosenAtRandom}

  - name: the loser of a tie
    facts: {choice.added: 0, choice.lostTo: a, choice.lostBy: random}
    expect: {verdict: stay, reason: NotChosenAtRandom}

  - name: a group that an expander passes over
    facts: {choice.added: 0, choice.lostTo: a, choice.lostBy: least-waste}
    expect: {verdict: stay, reason: NotChosen}

  - name: a group whose pods went elsewhere
    facts: {choice.added: 0}
    expect: {verdict: stay, reason: NotChosen}

  - name: a group below its minimum
    params: {enforce-node-group-min-size: true}
    facts: {demand.hasRoom: true, group.size: 1, group.minSize: 2}
    expect: {verdict: grow, reason: BelowMinimumSize}

  - name: a GPU group with no taint
    facts: {newNode.gpus: 1}
    expect: {verdict: grow, reason: TriggeredScaleUp, notes: [untainted-gpu-group]}
---
apiVersion: scalegate/v1
kind: PolicyTest
policy: capacity
tests:
  - name: a request for another instance
    facts: {request.parameters.processorInstance: batch, autoscaler.podFound: true}
    expect: {verdict: undecided, reason: OtherProcessorInstance}

  - name: with no pod to say otherwise, that instance is taken to run
    facts: {request.parameters.processorInstance: batch}
    expect: {verdict: full, reason: CapacityIsFound}

  - name: a named instance answers no other request
    params: {check-capacity-processor-instance: batch}
    facts: {request.name: plain}
    expect: {verdict: undecided, reason: OtherProcessorInstance}

  - name: an atomic request that fits nodes on their way
    facts: {request.provisioningClass: best-effort-atomic-scale-up.autoscaling.x-k8s.io, byPod.left: 1, scaleUp.possible: true}
    expect: {verdict: full, reason: CapacityIsFound}

  - name: an atomic request that gets nodes
    facts: {request.provisioningClass: best-effort-atomic-scale-up.autoscaling.x-k8s.io, byPod.left: 1, scaleUp.possible: true, scaleUp.nodes: [1 to a]}
    expect: {verdict: full, reason: CapacityIsProvisioned}

  - name: an atomic request that gets none
    facts: {request.provisioningClass: best-effort-atomic-scale-up.autoscaling.x-k8s.io, byPod.left: 1}
    expect: {verdict: none, reason: CapacityIsNotFound}

  - name: requests are off
    params: {enable-provisioning-requests: false}
    facts: {request.name: any}
    expect: {verdict: full, reason: CapacityIsFound, notes: [requests-off]}

  - name: an atomic request that the autoscaler has refused
    facts: {request.provisioningClass: best-effort-atomic-scale-up.autoscaling.x-k8s.io, request.lastRefusal: CapacityIsNotFound}
    expect: {verdict: full, notes: [refused-before]}
