apiVersion: scalegate/v1
kind: Policy
name: pending
about: Is there room for this pod, now or on a node that is starting? Each pod is judged alone.

rules: # top to bottom; the first match decides
  - id: claims-refused
    when: {claims.refused: {exists: true}}
    verdict: unschedulable
    reason: ClaimRefusedByQuota
    message: "Its resource claims can't be made: {claims.refused}."
    fix: Raise the quota, or wait until other pods give back their devices.

  - id: fits-a-ready-node
    when: {ready.count: {gt: 0}}
    verdict: fits
    reason: FitsReadyNode
    message: It fits on {ready.nodes}.

  - id: fits-a-starting-node
    when: {starting.count: {gt: 0}}
    verdict: upcoming
    reason: FitsStartingNode
    message: It will fit on {starting.nodes}, which is still starting, and needs no second scale-up.

otherwise:
  verdict: unschedulable
  reason: NoNodeFits
  message: "No node fits: {ready.whyNot}."
  fix: >-
    `scalegate explain pod/{pod.name} -n {pod.namespace}`, given this cluster, says whether a new node would help.

notes: # every one that matches applies
  - id: young-node-tainted
    when: {decision.verdict: unschedulable, young.taints: {exists: true}, young.karpenterAlone: false}
    warn: >-
      It would fit {young.nodes} but for the taint {young.taints}. The node is minutes old and may be starting.
      The autoscaler counts it as ready and adds another: a double scale-up.
    fix: If an agent removes the taint, give the autoscaler --startup-taint={young.taints}, so that it waits.

  - id: young-node-without-gpus
    when: {decision.verdict: unschedulable, young.resources: {exists: true}, young.karpenterAlone: false}
    warn: >-
      It would fit {young.nodes} but for {young.resources}. The node is minutes old and may be starting.
      If so, the autoscaler counts it as ready too early, and may scale up twice.
    fix: "What would tell: a GPU label on the group's nodes ({params.gpu-labels}), or a NodeGroup with a template."

  - id: young-node-without-devices
    when: {decision.verdict: unschedulable, young.devices: true, young.karpenterAlone: false}
    warn: It would fit {young.nodes} but for its devices. The node is minutes old, has none yet, and may be starting.
    fix: "What would tell: a NodeGroup whose template has the node's slices."

  - id: young-node-not-karpenters
    when: {decision.verdict: unschedulable, young.karpenterAlone: true}
    warn: It may fit {young.nodes} once that has started. Karpenter waits only for its own nodes, so it may launch another.

  - id: waits-for-a-volume
    when: {decision.verdict: fits, claims.awaitingVolumes: {exists: true}}
    warn: A node is chosen for it, and it waits until a volume is made for the claim {claims.awaitingVolumes}.
    fix: If that takes minutes, see the events of the claim, and check that its CSI driver runs.

  - id: claims-not-seen
    when: {decision.verdict: unschedulable, pod.claims: {gt: 0}, params.enable-dynamic-resource-allocation: false}
    warn: DRA is off in the autoscaler, so it doesn't see the pod's claims. Where the rest of the pod fits, it adds no node.
    fix: Run Cluster Autoscaler 1.35, or 1.32 to 1.34 with --enable-dynamic-resource-allocation.
