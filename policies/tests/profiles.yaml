apiVersion: scalegate/v1
kind: PolicyTest
policy: eviction
tests:
  - name: upstream evicts an old kube-system pod in spite of safe-to-evict=false
    profiles: upstream
    facts: {pod.controllerKind: ReplicaSet, pod.namespace: kube-system, pod.age: 2h, pod.safeToEvict: "false"}
    expect: {verdict: evict, reason: SystemPodTimeoutPassed}

  - name: upstream hides safe-to-evict=false behind another reason
    profiles: upstream
    facts: {pod.safeToEvict: "false"}
    expect: {verdict: block, reason: NotReplicated}

  - name: upstream asks for it before local storage
    profiles: upstream
    facts: {pod.controllerKind: ReplicaSet, pod.safeToEvict: "false", pod.localVolumes: [scratch]}
    expect: {verdict: block, reason: NotSafeToEvictAnnotation}

  - name: local storage doesn't block on GKE
    profiles: gke
    facts: &local-storage {pod.controllerKind: ReplicaSet, pod.localVolumes: [scratch]}
    expect: {verdict: evict}

  - {name: nor on AKS, profiles: aks, facts: *local-storage, expect: {verdict: evict}}
  - {name: nor on EKS, profiles: eks, facts: *local-storage, expect: {verdict: evict}}
