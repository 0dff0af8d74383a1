apiVersion: v2
name: scalegate
description: An admission webhook that warns of, or refuses, changes that would block scale-down
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.28.0-0" # for the webhook's matchConditions
