# Its cache may be lost, and it says so.
apiVersion: apps/v1
kind: Deployment
metadata: {name: search, namespace: shop}
spec:
  replicas: 6
  selector:
    matchLabels: {app: search}
  template:
    metadata:
      labels: {app: search}
      annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes: cache}
    spec:
      containers:
        - name: search
          image: example.com/search:1
          resources:
            requests: {cpu: "6"}
      volumes:
        - {name: cache, emptyDir: {}}
