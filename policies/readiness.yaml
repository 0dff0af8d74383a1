apiVersion: scalegate/v1
kind: Policy
name: readiness
about: Is this node really ready for the pods that it was added for?

params:
  max-node-startup-time:
    default: 15m
    about: A node that isn't ready is starting until this age, and broken after it.
  startup-taint:
    default: []
    about: Keys of taints that a node has only while it starts.
    aliases: [ignore-taint]
  startup-taint-prefix:
    default: []
    about: Prefixes of such keys.
  built-in-startup-taint-prefixes:
    default:
      - startup-taint.cluster-autoscaler.kubernetes.io/
      - ignore-taint.cluster-autoscaler.kubernetes.io/
    about: Prefixes that the autoscaler always treats as startup taints.
  not-ready-taints:
    default:
      - node.kubernetes.io/not-ready
      - node.kubernetes.io/disk-pressure
      - node.kubernetes.io/network-unavailable
    about: Keys of taints that say a node isn't ready.
  gpu-labels:
    default:
      - cloud.google.com/gke-accelerator
      - k8s.amazonaws.com/accelerator
      - kubernetes.azure.com/accelerator
      - cluster-api/accelerator
    about: Labels that mark a GPU node. Each provider has its own.
  gpu-resources:
    default: [nvidia.com/gpu, amd.com/gpu, gpu.intel.com/xe, habana.ai/gaudi, microsoft.com/directx]
    about: The resources under which device plugins offer GPUs.
  enable-dynamic-resource-allocation:
    default: true
    about: The autoscaler reads ResourceSlices and ResourceClaims.
  dra-support:
    default: always
    about: "What the release makes of that flag: always (false stops it), optional, or none (it has no DRA)."
  dra-readiness-check:
    default: pools
    about: "What the release compares with the template before a DRA node is ready: pools, device-names or none."
  gpu-label-needs-device-plugin:
    default: false
    about: The release waits for allocatable GPUs on every node with a GPU label, even if DRA serves them.
  node-group-labels:
    default:
      - eks.amazonaws.com/nodegroup
      - alpha.eksctl.io/nodegroup-name
      - cloud.google.com/gke-nodepool
      - kubernetes.azure.com/agentpool
      - kops.k8s.io/instancegroup
      - karpenter.sh/nodepool
    about: The first of these labels that a node has names its group, unless a NodeGroup selects the node.

rules: # top to bottom; the first match decides
  - id: kubelet-not-ready
    when: {node.readyCondition: {not: "True"}}
    verdict: not-ready
    reason: NodeNotReady
    message: Its Ready condition is {node.readyCondition}.
    fix: Check the kubelet, starting with `kubectl describe node {node.name}`.

  - id: unhealthy-condition
    when: {node.conditions: {contains: [DiskPressure, NetworkUnavailable]}}
    verdict: not-ready
    reason: NodeNotReady
    message: It reports {node.conditions}.
    fix: Check its disk and network, starting with `kubectl describe node {node.name}`.

  - id: not-ready-taint
    when: {node.taints: {contains: {param: not-ready-taints}}}
    verdict: not-ready
    reason: NodeNotReady
    message: It is tainted {node.taints}.
    fix: Check the kubelet, starting with `kubectl describe node {node.name}`.

  - id: gpus-not-allocatable
    when:
      node.gpuLabel: true
      node.gpus: 0
      drivers.published: {exists: false}
      drivers.expected: {exists: false}
    verdict: not-ready
    reason: ResourceUnready
    message: It has a GPU label and no allocatable GPU.
    fix: Check the GPU driver and the device plugin on this node.

  - id: driver-missing
    when: {drivers.missing: {exists: true}, drivers.expectedFrom: template}
    verdict: not-ready
    reason: ResourceUnready
    message: "{drivers.missing} has not published the complete pools that the template of {group.name} lists."
    fix: Check that the pod of {drivers.missing} runs on this node.

  - id: driver-missing-by-peers
    when: {drivers.missing: {exists: true}}
    verdict: not-ready
    reason: ResourceUnready
    message: "{drivers.missing} has not published the complete pools that it should have, as inferred from its peers."
    fix: Check that the pod of {drivers.missing} runs on this node.

  - id: pool-incomplete
    when: {drivers.incomplete: {exists: true}}
    verdict: not-ready
    reason: ResourceUnready
    message: The pool {drivers.incomplete} doesn't have the slices that it announces.
    fix: Wait for the driver to publish the rest, or check its logs.

  - id: startup-taint
    when: {node.startupTaints: {exists: true}}
    verdict: not-ready
    reason: StartupTaint
    message: It still has the startup taint {node.startupTaints}.
    fix: Check the agent that should remove the taint.

otherwise:
  verdict: ready
  reason: Ready
  message: It is ready.

notes: # every one that matches applies
  - id: starting
    when:
      decision.verdict: not-ready
      node.age: {lt: {param: max-node-startup-time}}
    set: {starting: true}

  - id: gpus-without-label
    when:
      group.name: {exists: true}
      node.gpus: {gt: 0}
      node.gpuLabel: false
      node.labels.karpenter.sh/nodepool: {exists: false} # Karpenter waits for the GPUs that it asked for.
    warn: >-
      The group {group.name} has GPUs and no GPU label, so a new node looks ready before its GPUs are there.
      That causes a double scale-up.
    fix: "Give the group's nodes your provider's GPU label: {params.gpu-labels}."

  - id: young-and-cordoned
    when:
      node.cordoned: true
      node.age: {lt: {param: max-node-startup-time}}
    warn: It is new and cordoned, so it counts as ready while its pods stay pending. That causes a double scale-up.
    fix: Keep pods off it with a startup taint instead of a cordon.

  - id: devices-not-awaited
    when:
      decision.reason: ResourceUnready
      drivers.missing: {exists: true}
      node.gpuLabel: false
      any: [{params.enable-dynamic-resource-allocation: false}, {params.dra-readiness-check: none}]
    warn: >-
      This autoscaler doesn't wait for DRA drivers, so it counts the node as ready before {drivers.missing} has
      published its devices. It will scale up twice.
    fix: Run Cluster Autoscaler 1.33 or later with DRA on, or keep a startup taint on the node until its devices are there.

  - id: devices-renamed
    when:
      decision.verdict: ready
      params.enable-dynamic-resource-allocation: true
      params.dra-readiness-check: device-names
      drivers.renamed: {exists: true}
    warn: >-
      The devices of {drivers.renamed} have other names than in the group's template,
      so this release of the autoscaler never counts the node as ready.
    fix: Upgrade Cluster Autoscaler to 1.33.5, 1.34.4, 1.35.1 or later.

  - id: gpu-label-without-plugin
    when: {decision.verdict: ready, params.gpu-label-needs-device-plugin: true, node.gpuLabel: true, node.gpus: 0}
    warn: >-
      It has a GPU label, and DRA serves its GPUs. This release of the autoscaler waits for allocatable GPUs,
      so it never counts the node as ready.
    fix: Take the GPU label off the group's nodes.
