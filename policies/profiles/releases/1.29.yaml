apiVersion: scalegate/v1
kind: Overlay
about: Cluster Autoscaler 1.29. It looks for a DaemonSet or StatefulSet of any API group among those of apps.
extends: ["1.30"]
policy: eviction
changes:
  - replace:
      id: controller-not-found
      when:
        params.skip-nodes-with-custom-controller-pods: true
        controller.exists: false
        any:
          - {pod.controllerKind: {in: [ReplicationController, DaemonSet]}}
          - {pod.controllerKind: {in: [ReplicaSet, Job, StatefulSet]}, pod.daemonSet: false}
      verdict: block
      reason: ControllerNotFound
      message: The autoscaler finds no built-in {pod.controllerKind} named {controller.name}.
      fix: >-
        If an operator's {pod.controllerKind} owns the pod, run the autoscaler with --skip-nodes-with-custom-controller-pods=false.
        For a StatefulSet or DaemonSet, 1.30.5 will do. If its {pod.controllerKind} is gone, delete the pod.
