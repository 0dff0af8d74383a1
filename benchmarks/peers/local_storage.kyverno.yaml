# For Kyverno's CLI: the one finding that the benchmark's chart has.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: local-storage
spec:
  rules:
    - name: local-storage
      match:
        any:
          - resources:
              kinds: [Deployment, StatefulSet]
      validate:
        failureAction: Enforce
        cel:
          expressions:
            - expression: >-
                "cluster-autoscaler.kubernetes.io/safe-to-evict" in object.spec.template.metadata.?annotations.orValue({})
                || !object.spec.template.spec.?volumes.orValue([]).exists(v,
                has(v.hostPath) || (has(v.emptyDir) && v.emptyDir.?medium.orValue("") != "Memory"))
              message: Local storage blocks scale-down.
