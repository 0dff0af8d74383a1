apiVersion: scalegate/v1
kind: Invariants
invariants:
  - id: marked-not-safe-stays
    about: A running pod that is annotated safe-to-evict=false is never evicted, DaemonSet pods apart.
    policy: eviction
    when: {pod.safeToEvict: "false", pod.phase: Running, pod.daemonSet: false}
    never: evict

  - id: blocked-nodes-stay
    about: A node is not removed while a pod blocks it or must finish first.
    policy: scale-down
    when: {any: [{pods.blocking: {exists: true}}, {pods.waiting: {exists: true}}]}
    never: remove

  - id: claims-are-checked
    about: A nominated pod with claims is admitted only if it fits.
    policy: nomination
    when: {pod.claims: {gt: 0}, decision.verdict: admit}
    always: {check.passes: true}
