apiVersion: scalegate/v1
kind: Policy
name: pending
about: Is there room for this pod, now or on a node that is starting? Each pod is judged alone.

rules: # top to bottom; the first match decides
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
  fix: "`scalegate explain pod/{pod.name} -n {pod.namespace}` says, per node group, whether a new node would help."
