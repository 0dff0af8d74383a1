# `scalegate policy fuzz` generates clusters until one breaks these.
apiVersion: scalegate/v1
kind: Invariants
invariants:
  - id: databases-stay
    about: A running pod in the namespace db is never evicted, DaemonSet pods apart.
    policy: eviction
    when: {pod.namespace: db, pod.phase: Running, pod.daemonSet: false}
    never: evict
