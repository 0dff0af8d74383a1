apiVersion: scalegate/v1
kind: PolicyTest
policy: readiness
tests:
  - name: a healthy node is ready
    facts: {}
    expect: {verdict: ready, notes: []}

  - name: a young node that isn't ready is starting
    facts: {node.readyCondition: missing, node.age: 14m}
    expect: {verdict: not-ready, rule: kubelet-not-ready, outputs: {starting: true}}

  - name: an older one is broken
    facts: {node.readyCondition: Unknown, node.age: 15m}
    expect: {verdict: not-ready, rule: kubelet-not-ready, outputs: {starting: false}}

  - name: disk pressure makes a node unready
    facts: {node.conditions: [DiskPressure]}
    expect: {verdict: not-ready, rule: unhealthy-condition}

  - name: memory pressure doesn't
    facts: {node.conditions: [MemoryPressure]}
    expect: {verdict: ready}

  - name: a not-ready taint does
    facts: {node.taints: [node.kubernetes.io/not-ready]}
    expect: {verdict: not-ready, rule: not-ready-taint}

  - name: a GPU node waits for its device plugin
    facts: {node.gpuLabel: true}
    expect: {verdict: not-ready, reason: ResourceUnready, rule: gpus-not-allocatable}

  - name: unless a DRA driver offers its GPUs
    facts: {node.gpuLabel: true, drivers.published: [gpu.example.com]}
    expect: {verdict: ready}

  - name: a node waits for the drivers of its template
    facts: {drivers.missing: [gpu.example.com], drivers.expectedFrom: template}
    expect: {verdict: not-ready, reason: ResourceUnready, rule: driver-missing}

  - name: or for those of its peers, and says that this was inferred
    facts: {drivers.missing: [gpu.example.com], drivers.expectedFrom: peers}
    expect: {verdict: not-ready, reason: ResourceUnready, message: inferred}

  - name: a node waits for the rest of a pool
    facts: {drivers.incomplete: [gpu.example.com/node]}
    expect: {verdict: not-ready, reason: ResourceUnready, rule: pool-incomplete}

  - name: a startup taint keeps a node unready
    facts: {node.startupTaints: [startup-taint.cluster-autoscaler.kubernetes.io/agent]}
    expect: {verdict: not-ready, reason: StartupTaint}

  - name: GPUs without a GPU label are warned of
    facts: {group.name: gpu, node.gpus: 4}
    expect: {verdict: ready, notes: [gpus-without-label]}

  - name: Karpenter's GPUs need no GPU label
    facts: {group.name: gpu, node.gpus: 4, node.labels: {karpenter.sh/nodepool: gpu}}
    expect: {verdict: ready, notes: []}

  - name: a young cordoned node is ready, and warned of
    facts: {node.cordoned: true, node.age: 1m}
    expect: {verdict: ready, notes: [young-and-cordoned]}
