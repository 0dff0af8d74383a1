apiVersion: scalegate/v1
kind: Overlay
about: Azure Kubernetes Service, with its default autoscaler profile. Local storage doesn't block.
params:
  skip-nodes-with-local-storage: false
