apiVersion: scalegate/v1
kind: Overlay
about: >-
  Cluster Autoscaler's own order. An explicit safe-to-evict=false is hidden behind other reasons,
  and is ignored on a kube-system pod once that is older than the timeout.
policy: eviction
changes:
  - move: marked-not-safe
    after: system-pod
