apiVersion: scalegate/v1
kind: PolicyTest
policy: scale-down
tests:
  - name: a node that can't be tied to a group is undecided
    facts: {group.unsure: true}
    expect: {verdict: undecided, reason: GroupNotKnown}

  - name: unless it stays in any group
    facts: {group.unsure: true, utilization.value: 0.9}
    expect: {verdict: keep, reason: NotUnderutilized}

  - name: a node whose drains keep failing stays
    facts: &failing {group.name: general, group.size: 3, node.failedDrains: 2, node.sinceDrainFailure: 1h}
    expect: {verdict: keep, reason: DrainKeepsFailing}

  - name: failures that have stopped keep no node
    facts: {<<: *failing, node.sinceDrainFailure: 61m}
    expect: {verdict: remove}

  - name: a node that may be starting stays
    facts: {group.name: general, group.size: 3, readiness.awaitedBy: ml/train}
    expect: {verdict: keep, reason: NodeMayBeStarting}

  - name: with DRA off, pools and claims keep no node
    profiles: "1.34"
    facts: {group.name: gpu, group.size: 3, drivers.incomplete: [gpu/a], pods.withClaims: [ml/a], cluster.resourceSlices: 1}
    expect: {verdict: remove, notes: [dra-off, claims-ignored]}

  - name: the newest release can't turn DRA off
    params: {enable-dynamic-resource-allocation: false}
    facts: {}
    expect: {notes: [dra-flag-refused]}

  - name: a node at the threshold stayed before 1.32.6
    profiles: 1.32.5
    facts: {group.name: general, group.size: 3, utilization.value: 0.5}
    expect: {verdict: keep, rule: in-use}

  - name: and so did a GPU node
    profiles: 1.32.5
    facts: {group.name: gpu, group.size: 3, node.gpus: 2, utilization.value: 0.5}
    expect: {verdict: keep, rule: gpus-in-use}

  - name: upstream calls a node unneeded though its pods wait for a shared claim
    profiles: upstream
    facts: {group.name: general, group.size: 3, pods.sharingAClaim: [ml/a, ml/b]}
    expect: {verdict: keep, reason: Unneeded}

  - name: upstream calls a node unneeded though its drain fails
    profiles: upstream
    facts: {group.name: general, group.size: 3, pods.drainRefused: [shop/cart]}
    expect: {verdict: keep, reason: Unneeded}
---
apiVersion: scalegate/v1
kind: PolicyTest
policy: readiness
tests:
  - name: an autoscaler without DRA scales up twice
    profiles: "1.34"
    facts: {drivers.expected: [gpu], drivers.missing: [gpu]}
    expect: {verdict: not-ready, notes: [devices-not-awaited]}

  - name: some patches compare the names of devices
    profiles: 1.35.0
    facts: {drivers.renamed: [gpu]}
    expect: {verdict: ready, notes: [devices-renamed]}

  - name: older releases wait for a device plugin on a node with a GPU label
    profiles: "1.33"
    facts: {node.gpuLabel: true, drivers.published: [gpu]}
    expect: {verdict: ready, notes: [gpu-label-without-plugin]}
---
apiVersion: scalegate/v1
kind: PolicyTest
policy: pending
tests:
  - name: a taint on a young node causes a double scale-up
    facts: {young.nodes: [new], young.taints: [example.com/agent]}
    expect: {verdict: unschedulable, notes: [young-node-tainted]}

  - name: with Karpenter alone there is no flag to set
    facts: {young.nodes: [new], young.taints: [example.com/agent], young.karpenterAlone: true}
    expect: {notes: [young-node-not-karpenters]}

  - name: a taint on a young node did so in 1.28 too
    profiles: "1.28"
    facts: {young.nodes: [new], young.taints: [example.com/agent]}
    expect: {notes: [young-node-tainted]}

  - name: a young node may yet get GPUs or devices
    facts: {young.nodes: [new], young.resources: [nvidia.com/gpu], young.devices: true}
    expect: {verdict: unschedulable, notes: [young-node-without-gpus, young-node-without-devices]}

  - name: an autoscaler without DRA doesn't see claims
    profiles: "1.34"
    facts: {pod.claims: 1}
    expect: {verdict: unschedulable, notes: [claims-not-seen]}
---
apiVersion: scalegate/v1
kind: PolicyTest
policy: nomination
tests:
  - name: the real autoscaler doesn't wait for preemption to free devices
    facts: {pod.claims: 1, check.passes: false}
    expect: {verdict: wait, notes: [added-without-claims]}
---
apiVersion: scalegate/v1
kind: PolicyTest
policy: eviction
tests:
  - name: the real autoscaler ignores safe-to-evict=false on an old kube-system pod
    facts: {pod.controllerKind: ReplicaSet, pod.namespace: kube-system, pod.age: 2h, pod.safeToEvict: "false"}
    expect: {verdict: block, notes: [not-safe-ignored]}

  - name: a kube-system pod blocked for ever before 1.33
    profiles: "1.32"
    facts: {pod.controllerKind: ReplicaSet, pod.namespace: kube-system, pod.age: 100h}
    expect: {verdict: block, reason: UnmovableKubeSystemPod}

  - name: on-completion meant nothing before 1.36
    profiles: "1.35"
    facts: {pod.controllerKind: ReplicaSet, pod.safeToEvict: on-completion}
    expect: {verdict: evict, notes: [annotation-value-ignored]}

  - name: 1.28 asked the budget whatever the annotation
    profiles: "1.28"
    facts: {pod.safeToEvict: "true", budget.count: 1, budget.disruptionsAllowed: 0}
    expect: {verdict: block, reason: NotEnoughPdb}

  - name: 1.29 looked for a DaemonSet of another API group
    profiles: "1.29"
    facts: {pod.controllerKind: DaemonSet, controller.group: apps.kruise.io, controller.exists: false}
    expect: {verdict: block, reason: ControllerNotFound}

  - name: 1.32.0 looked for a StatefulSet of another API group
    profiles: 1.32.0
    facts: {pod.controllerKind: StatefulSet, controller.group: apps.kruise.io, controller.exists: false}
    expect: {verdict: block, reason: ControllerNotFound}
