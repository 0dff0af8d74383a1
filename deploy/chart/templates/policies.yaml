apiVersion: v1
kind: ConfigMap
metadata: {{- include "scalegate.metadata" . | nindent 2 }}
data:
  {{- /* Named so that it is the last overlay, and clashes with none of the team's. */}}
  zz-chart-params.yaml: |
    apiVersion: scalegate/v1
    kind: Overlay
    params: {{ toJson .Values.params }}
  {{- range $name, $text := .Values.policies }}
  {{ $name | quote }}: {{ $text | toJson }}
  {{- end }}
