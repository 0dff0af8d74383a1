# Defaults for every scalegate command that is run in this folder or below it.
apiVersion: scalegate/v1
kind: Config
policies: [policy]
profiles: [] # such as [gke], [aks], [eks] or [karpenter]
params: {} # your autoscaler's flags, such as {min-replica-count: 2}
