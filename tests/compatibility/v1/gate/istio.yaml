apiVersion: scalegate/v1
kind: Injector
about: Istio's sidecar. Compare it with an injected pod of your own mesh, as versions and settings differ.
name: istio
when:
  - namespaceLabels: {istio-injection: enabled}
  - namespaceLabels: {istio.io/rev: "*"}
  - podLabels: {sidecar.istio.io/inject: "true"}
  - podLabels: {istio.io/rev: "*"}
unless:
  - namespaceLabels: {istio-injection: disabled}
  - podLabels: {sidecar.istio.io/inject: "false"}
  - podAnnotations: {sidecar.istio.io/inject: "false"}
adds:
  containers:
    - name: istio-proxy
      resources:
        requests: {cpu: 100m, memory: 128Mi}
  volumes:
    - {name: workload-socket, emptyDir: {}}
    - {name: credential-socket, emptyDir: {}}
    - {name: workload-certs, emptyDir: {}}
    - {name: istio-envoy, emptyDir: {medium: Memory}}
    - {name: istio-data, emptyDir: {}}
