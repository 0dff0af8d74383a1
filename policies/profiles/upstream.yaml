apiVersion: scalegate/v1
kind: Overlay
about: >-
  Cluster Autoscaler's own order. An explicit safe-to-evict=false is hidden behind other reasons,
  and is ignored on a kube-system pod once that is older than the timeout.
policy: eviction
changes:
  - move: marked-not-safe
    after: system-pod
---
apiVersion: scalegate/v1
kind: Overlay
about: Cluster Autoscaler's own reason for a node that it can't drain. The node stays all the same.
policy: scale-down
changes:
  - replace:
      id: drain-would-fail
      when: {pods.drainRefused: {exists: true}}
      verdict: keep
      reason: Unneeded
      message: The autoscaler finds it unneeded, but every drain fails, as the eviction API refuses {pods.drainRefused}.
      fix: Fix the budgets that select {pods.drainRefused}.
  - replace:
      id: drain-waits-for-a-claim
      partOf: drain-would-fail
      when: {pods.sharingAClaim: {exists: true}}
      verdict: keep
      reason: Unneeded
      message: The autoscaler finds it unneeded, but no drain finishes, as {pods.sharingAClaim} share a claim.
      fix: Give each pod a claim of its own, from a ResourceClaimTemplate.
