apiVersion: scalegate/v1
kind: Overlay
about: >-
  Cluster Autoscaler 1.28. Utilization counts ordinary containers only, and the prefixes startup-taint. and
  status-taint. mean nothing. Budgets are checked whatever the annotation, and local storage is named earlier.
extends: ["1.29"]
params:
  utilization-counts-containers-only: true
  built-in-startup-taint-prefixes: [ignore-taint.cluster-autoscaler.kubernetes.io/]
  built-in-status-taint-prefixes: []
policy: eviction
changes:
  - before: marked-safe
    add:
      id: budget-before-annotation
      when: {pod.safeToEvict: "true", budget.disruptionsAllowed: {lt: 1}}
      verdict: block
      reason: NotEnoughPdb
      message: The budget {budget.exhausted} allows no disruption, and safe-to-evict=true doesn't override that.
      fix: Relax the budget {budget.exhausted}, add a replica, or fix the pods that aren't ready.
  - move: local-storage # which puts it ahead of safe-to-evict=false under the profile upstream
    after: system-pod
---
apiVersion: scalegate/v1
kind: Overlay
about: The flag for a startup taint had another name.
policy: pending
changes:
  - note:
      id: young-node-tainted
      when: {decision.verdict: unschedulable, young.taints: {exists: true}, young.karpenterAlone: false}
      warn: It would fit {young.nodes} but for the taint {young.taints}. A node that is starting causes a double scale-up.
      fix: If an agent removes the taint, give the autoscaler --ignore-taint={young.taints}, so that it waits.
