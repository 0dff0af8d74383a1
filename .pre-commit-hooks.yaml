- id: scalegate
  name: scalegate
  description: Fail if Kubernetes workloads would block Cluster Autoscaler's scale-down.
  language: python
  entry: scalegate check
  # A budget and its workload may lie in different files, so whole folders are checked. Name yours in `args`.
  args: [.]
  pass_filenames: false
  files: \.(ya?ml|json)$
