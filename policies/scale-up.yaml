apiVersion: scalegate/v1
kind: Policy
name: scale-up
about: >-
  May Cluster Autoscaler grow this node group for this pending pod? It is asked for each group and pod in every loop,
  and the expanders choose among the groups that may.

params:
  expander:
    default: least-waste
    about: The expanders, separated by commas. Each hands its ties to the next, and a last tie is broken at random.
  max-nodes-total:
    default: 0
    about: The cluster gets no node past this many; 0 for no limit.
  cores-total:
    default: "0:320000"
    about: The least and the most cores of the cluster, as MIN:MAX.
  memory-total:
    default: "0:6400000"
    about: The same for memory, in GiB.
  gpu-total:
    default: []
    about: The same for each type of GPU, as TYPE:MIN:MAX.
  max-nodes-per-scaleup:
    default: 1000
    about: One loop adds at most this many nodes.
  enforce-node-group-min-size:
    default: false
    about: A group that is below its minimum size grows to it.
  new-pod-scale-up-delay:
    default: 0s
    about: A younger pod gets no new node yet.
  upcoming-nodes-need-a-scale-up:
    default: true
    about: Nodes on their way take no pods if the autoscaler's status says that their group isn't scaling up.
  status-taint:
    default: []
    about: Keys of taints that tell of one node's state, and that a new node doesn't inherit.
  built-in-status-taint-prefixes:
    default: [status-taint.cluster-autoscaler.kubernetes.io/]
    about: Prefixes that the autoscaler always treats as such.
  force-ds:
    default: false
    about: A new node is given a pod of every DaemonSet that fits, even if the node that it copies has none.
  balance-similar-node-groups:
    default: false
    about: New nodes are shared among similar groups, the smallest first.
  balancing-label:
    default: []
    about: If any are given, groups are similar when these labels are equal, and nothing else counts.
  balancing-ignore-label:
    default: []
    about: Labels in which similar groups may differ.
  built-in-balancing-ignore-labels:
    default:
      - kubernetes.io/hostname
      - topology.kubernetes.io/zone
      - topology.kubernetes.io/region
      - failure-domain.beta.kubernetes.io/zone
      - failure-domain.beta.kubernetes.io/region
      - beta.kubernetes.io/fluentd-ds-ready
      - kops.k8s.io/instancegroup
      - alpha.eksctl.io/instance-id
      - alpha.eksctl.io/nodegroup-name
      - eks.amazonaws.com/nodegroup
      - k8s.amazonaws.com/eniConfig
      - lifecycle
      - topology.ebs.csi.aws.com/zone
      - topology.k8s.aws/zone-id
      - cloud.google.com/gke-nodepool
      - topology.gke.io/zone
      - agentpool
      - aksEngineVersion
      - creationSource
      - poolName
      - resourceNameSuffix
      - kubernetes.azure.com/agentpool
      - kubernetes.azure.com/consolidated-additional-properties
      - kubernetes.azure.com/node-image-version
      - topology.disk.csi.azure.com/zone
    about: Such labels that the autoscaler and its cloud providers always ignore.
  memory-difference-ratio:
    default: 0.015
    about: How much the memory capacity of similar groups may differ.
  max-allocatable-difference-ratio:
    default: 0.05
    about: How much their allocatable resources may differ.
  max-free-difference-ratio:
    default: 0.05
    about: How much the resources that DaemonSets leave may differ.

rules: # top to bottom; the first match decides
  - id: not-autoscaled
    when: {group.inStatus: false}
    verdict: stay
    reason: NotAutoscaled
    message: The autoscaler's status doesn't list the group.
    fix: Turn on autoscaling for {group.name}.

  - id: karpenter-alone
    when: {cluster.karpenterAlone: true, demand.hasRoom: false}
    verdict: stay
    reason: NotAutoscaled
    message: It is not Karpenter's, and the input shows no Cluster Autoscaler that would grow it.
    fix: If one runs, add its pod or its status ConfigMap to the input, or describe the group in a NodeGroup.

  - id: cluster-unhealthy
    when:
      demand.hasRoom: false
      any:
        - cluster.unhealthy: true
        - cluster.unready: {gt: {param: ok-total-unready-count}}
          cluster.unreadyPercentage: {gt: {param: max-total-unready-percentage}}
    verdict: stay
    reason: ClusterUnhealthy
    message: Too many of the cluster's nodes are unready, so the autoscaler has halted.
    fix: Fix or delete the unready nodes, or raise --max-total-unready-percentage.

  - id: below-minimum
    when:
      params.enforce-node-group-min-size: true
      group.size: {lt: {fact: group.minSize}}
      group.backoff: {exists: false}
      limits.reached: {exists: false}
      demand.hasRoom: true
      newNode.known: true
    verdict: grow
    reason: BelowMinimumSize
    message: Its size goes from {group.size} to its minimum of {group.minSize}.

  - id: not-needed
    when: {demand.hasRoom: true}
    verdict: stay
    reason: NotNeeded
    message: The pending pods fit nodes that are ready or on their way.

  - id: expendable-pod
    when: {pod.priority: {lt: {param: expendable-pods-priority-cutoff}}}
    verdict: stay
    reason: ExpendablePod
    message: "{pod.workload} has the priority {pod.priority}, and below {params.expendable-pods-priority-cutoff} no pod gets a new node."
    fix: Give it a higher priority, or lower --expendable-pods-priority-cutoff.

  - id: daemon-set-pod
    when: {pod.daemonSet: true}
    verdict: stay
    reason: DaemonSetPod
    message: "{pod.workload} is a DaemonSet, whose pod waits for room on one node."
    fix: Give the DaemonSet a higher priority, so that it can preempt other pods there.

  - id: new-pod
    when:
      any:
        - pod.age: {lt: {param: new-pod-scale-up-delay}}
        - pod.age: {lt: {fact: demand.delay}}
    verdict: stay
    reason: PodTooNew
    message: The pod of {pod.workload} is {pod.age} old, and its scale-up delay has not passed.
    fix: Wait, or shorten --new-pod-scale-up-delay and the pod's annotation pod-scale-up-delay.

  - id: claims-refused
    when: {demand.claimsRefused: {exists: true}}
    verdict: stay
    reason: ClaimRefusedByQuota
    message: "The resource claims of {pod.workload} can't be made: {demand.claimsRefused}."
    fix: Raise the quota, or wait until other pods give back their devices.

  - id: consumes-request
    when: {params.enable-provisioning-requests: true, demand.provisioningRequest: {exists: true}}
    verdict: stay
    reason: ConsumesProvisioningRequest
    message: "{pod.workload} consumes the ProvisioningRequest {demand.provisioningRequest}, and only that request gets nodes."
    fix: Check the request with `scalegate explain provreq/{demand.provisioningRequest} -n {pod.namespace}`.

  - id: may-be-starting
    when: {fit.mayBeStarting: {exists: true}}
    verdict: undecided
    reason: MayBeStarting
    message: >-
      Its node {fit.mayBeStarting} is minutes old and may be starting, so what a new node has isn't known yet.
      As it is now, {pod.workload} would not fit. {fit.whyNot}
    fix: Look again in some minutes. A NodeGroup with a template, or a GPU label on the nodes, would tell at once.

  - id: does-not-fit
    when: {fit.passes: false}
    verdict: stay
    reason: PodDoesNotFit
    message: "{pod.workload} would not fit a new node. {fit.whyNot}"
    fix: "{fit.fix}"

  - id: backoff
    when: {group.backoff: {exists: true}}
    verdict: stay
    reason: Backoff
    message: The autoscaler has backed off from the group ({group.backoff}).
    fix: Fix the cause in the cloud, such as a quota or a lack of instances. The autoscaler then tries again.

  - id: group-unhealthy
    when:
      group.unready: {gt: {param: ok-total-unready-count}}
      group.unreadyPercentage: {gt: {param: max-total-unready-percentage}}
    verdict: stay
    reason: NodeGroupUnhealthy
    message: "{group.unready} of its nodes are unready, so the autoscaler doesn't grow it."
    fix: Fix or delete the unready nodes of {group.name}.

  - id: group-at-maximum
    when: {group.size: {ge: {fact: group.maxSize}}}
    verdict: stay
    reason: MaxSizeReached
    message: The group is at its maximum size of {group.maxSize}.
    fix: Raise the maximum size of {group.name}.

  - id: max-nodes-total
    when: {limits.reached: {contains: max-nodes-total}}
    verdict: stay
    reason: MaxNodesTotalReached
    message: The cluster has reached --max-nodes-total={params.max-nodes-total}.
    fix: Raise --max-nodes-total.

  - id: resource-limit
    when: {limits.reached: {exists: true}}
    verdict: stay
    reason: MaxResourceLimitReached
    message: One more node would take the cluster past the autoscaler's limit {limits.reached}.
    fix: Raise the autoscaler's flag {limits.reached}.

  - id: autoscaler-not-seen
    when: {cluster.onlyKarpenterSeen: true}
    verdict: undecided
    reason: AutoscalerNotSeen
    message: The group is not Karpenter's, and nothing shows that Cluster Autoscaler runs.
    fix: If Cluster Autoscaler runs, add its pod or its status ConfigMap to the input. If not, resize {group.name}.

  - id: limits-not-known
    when: {group.unsure: true}
    verdict: undecided
    reason: GroupNotKnown
    message: The group can't be tied to one of the autoscaler's for sure, so it isn't known whether it may grow.
    fix: Add a NodeGroup that selects its nodes, with the name that the autoscaler's status gives.

  - id: no-template
    when: {newNode.known: false}
    verdict: undecided
    reason: NoTemplate
    message: The group has no node to copy, and the input doesn't say what a new one is like.
    fix: >-
      Add its MachineDeployment, the output of `aws autoscaling describe-auto-scaling-groups`,
      or a NodeGroup with a template.

  - id: choice-unknown
    when: {choice.unknown: {exists: true}}
    verdict: undecided
    reason: ChoiceUnknown
    message: "Whether it grows can't be decided: {choice.unknown}."

  - id: chosen-at-random
    when: {choice.added: {gt: 0}, choice.tiedWith: {exists: true}}
    verdict: grow
    reason: ChosenAtRandom
    message: >-
      Its size goes from {group.size} to {choice.newSize}, for {choice.workloads}.
      The choice is random: the autoscaler may take {choice.tiedWith} instead.
    fix: To settle it, put `priority` in --expander and rank the groups.

  - id: lost-at-random
    when: {choice.added: 0, choice.lostBy: random}
    verdict: stay
    reason: NotChosenAtRandom
    message: It is as good for {pod.workload} as {choice.lostTo}. The choice is random, so it may grow instead.

  - id: not-preferred
    when: {choice.added: 0, choice.lostTo: {exists: true}}
    verdict: stay
    reason: NotChosen
    message: It could take {pod.workload}, but the expander {choice.lostBy} prefers {choice.lostTo}.

  - id: not-used
    when: {choice.added: 0}
    verdict: stay
    reason: NotChosen
    message: It could take {pod.workload}, whose pods find room on the new nodes of other groups.

otherwise:
  verdict: grow
  reason: TriggeredScaleUp
  message: Its size goes from {group.size} to {choice.newSize}, for {choice.workloads}.

notes: # every one that matches applies
  - id: untainted-gpu-group
    when:
      decision.verdict: grow
      any: [{newNode.gpus: {gt: 0}}, {newNode.devices: {gt: 0}}]
      newNode.taints: {exists: false}
      demand.hasRoom: false
      demand.gpus: 0
      pod.claims: 0
    warn: "{pod.workload} asks for no GPU, and may start a GPU node of {group.name}, as that group has no taint."
    fix: Taint the group's nodes, for example with nvidia.com/gpu:NoSchedule, and let GPU pods tolerate that.

  - id: group-spans-zones
    when: {decision.verdict: grow, choice.zoneBound: {exists: true}}
    warn: >-
      {choice.zoneBound} fits only some zones of {group.name}. The autoscaler tries one sample node of a group, and the
      cloud chooses the zone. So it may add no node, or one in the wrong zone.
    fix: Use one group for each zone, with --balance-similar-node-groups.
