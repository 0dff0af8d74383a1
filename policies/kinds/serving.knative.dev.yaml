apiVersion: scalegate/v1
kind: WorkloadKind
workload: {group: serving.knative.dev, kind: Service, plural: services}
also: [{group: serving.knative.dev, kind: Configuration, plural: configurations}]
checkedAgainst: Knative Serving v1.23.0
controllerKind: Deployment
variables:
  annotations: ${object.?spec.?template.?metadata.?annotations.orValue({})}
  revision: ${object.?spec.?template.?metadata.?name.orValue(name + '-00001')}
pods:
  - template: spec.template
    replicas: >- # at least one, as Knative starts one for the first request
      ${math.greatest(int(variables.annotations[?'autoscaling.knative.dev/min-scale']
        .or(variables.annotations[?'autoscaling.knative.dev/minScale']).orValue('0')), 1)}
    defaults: {metadata: {labels: {app: "${variables.revision}"}}}
    labels:
      serving.knative.dev/service: {when: "${object.kind == 'Service'}", then: "${name}"}
      serving.knative.dev/configuration: ${name}
      serving.knative.dev/revision: ${variables.revision}
      pod-template-hash: ${name}
    adds: {spec: {containers: [{name: queue-proxy, resources: {requests: {cpu: 25m}}}]}}
    unchecked:
      - when: ${variables.annotations.exists(key, key.startsWith('queue.sidecar.serving.knative.dev/'))}
        then: the resources that its annotations give to queue-proxy
      - when: ${variables.annotations.exists(key, key.matches('^autoscaling.knative.dev/initial(-s|S)cale$'))}
        then: its initial-scale, which a new revision must reach before it is ready
