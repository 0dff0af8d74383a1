apiVersion: scalegate/v1
kind: Overlay
about: Before 1.32.2, 1.31.3 and 1.30.5, a StatefulSet of any API group is looked for among those of apps.
policy: eviction
changes:
  - replace:
      id: controller-not-found
      when:
        params.skip-nodes-with-custom-controller-pods: true
        controller.exists: false
        any:
          - {pod.controllerKind: ReplicationController}
          - {pod.controllerKind: DaemonSet, controller.group: apps}
          - {pod.controllerKind: {in: [ReplicaSet, Job, StatefulSet]}, pod.daemonSet: false}
      verdict: block
      reason: ControllerNotFound
      message: The autoscaler finds no built-in {pod.controllerKind} named {controller.name}.
      fix: >-
        If an operator's {pod.controllerKind} owns the pod, run the autoscaler with --skip-nodes-with-custom-controller-pods=false.
        For a StatefulSet, its newest patch release will do. If its {pod.controllerKind} is gone, delete the pod.
