{{- /* The Secret is made here, so that the webhook trusts the same authority. */}}
{{- $authority := .Values.tls.caBundle | b64enc }}
{{- if not .Values.tls.existingSecret }}
{{- $name := printf "%s-tls" .Release.Name }}
{{- $data := (lookup "v1" "Secret" .Release.Namespace $name).data }}
{{- if not $data }}
{{- $host := printf "%s.%s.svc" .Release.Name .Release.Namespace }}
{{- $ca := genCA "scalegate" 3650 }}
{{- $cert := genSignedCert "scalegate" nil (list $host) 3650 $ca }}
{{- $data = dict "ca.crt" (b64enc $ca.Cert) "tls.crt" (b64enc $cert.Cert) "tls.key" (b64enc $cert.Key) }}
{{- end }}
{{- $authority = get $data "ca.crt" }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "scalegate.labels" . | nindent 4 }}
type: kubernetes.io/tls
data: {{- toYaml $data | nindent 2 }}
---
{{- else if not (or $authority .Values.webhookAnnotations) }}
{{- fail "tls.existingSecret needs tls.caBundle, or webhookAnnotations that have it injected" }}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "scalegate.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.webhookAnnotations }}
webhooks:
  - name: {{ .Release.Name }}.{{ .Release.Namespace }}.svc
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: {{ .Values.failurePolicy }}
    timeoutSeconds: {{ .Values.timeoutSeconds }}
    clientConfig:
      service:
        name: {{ .Release.Name | quote }}
        namespace: {{ .Release.Namespace | quote }}
        path: /validate
      {{- with $authority }}
      caBundle: {{ . }}
      {{- end }}
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: {{ append .Values.exemptNamespaces .Release.Namespace | uniq | toJson }}
    # The server lets these through too. Left out here, they cost no call, and pass even while it is down.
    matchConditions:
      - name: not-managed-by-a-controller
        expression: >-
          ![object, oldObject].exists(each, each != null && (has(each.metadata.deletionTimestamp) ||
          has(each.metadata.ownerReferences) &&
          each.metadata.ownerReferences.exists(owner, has(owner.controller) && owner.controller)))
      - name: not-scaled-by-an-autoscaler
        expression: >-
          !(request.userInfo.username in
          ["system:serviceaccount:kube-system:horizontal-pod-autoscaler", "system:kube-controller-manager"])
    rules:
      {{- $more := list
        (dict "apiGroups" (list "") "resources" (list "pods" "replicationcontrollers/scale"))
        (dict "apiGroups" (list "apps") "resources" (list "deployments/scale" "replicasets/scale" "statefulsets/scale"))
        (dict "apiGroups" (list "argoproj.io") "resources" (list "rollouts/scale"))
      }}
      {{- range concat (include "scalegate.kinds" . | fromYamlArray) $more }}
      - apiGroups: {{ toJson .apiGroups }}
        apiVersions: ["*"]
        resources: {{ toJson .resources }}
        operations: [CREATE, UPDATE]
        scope: Namespaced
      {{- end }}
