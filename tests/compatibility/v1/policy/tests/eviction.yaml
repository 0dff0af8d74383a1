# Run these with `scalegate policy test`.
apiVersion: scalegate/v1
kind: PolicyTest
policy: eviction
tests:
  - name: a database stays, even if it is marked safe to evict
    facts: {pod.namespace: db, pod.controllerKind: StatefulSet, pod.safeToEvict: "true"}
    expect: {verdict: block, reason: DatabasePod}

  - name: a web server may go
    objects:
      - apiVersion: v1
        kind: Pod
        metadata:
          name: web-1
          namespace: shop
          ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, controller: true}]
        spec: {nodeName: node-1, containers: [{name: web, image: nginx}]}
        status: {phase: Running}
    expect: {verdict: evict}
