apiVersion: v1
kind: ConfigMap
metadata: {{- include "stanchion.metadata" (list . "-config" "gateway") | nindent 2 }}
data:
  stanchion.yaml: | {{- include "stanchion.config" . | nindent 4 }}
{{- if and .Values.policies .Values.policiesConfigMap }}
{{- fail "Set either policies or policiesConfigMap." }}
{{- else if not .Values.policiesConfigMap }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "stanchion.metadata" (list . "-policies" "gateway") | nindent 2 }}
data: {{- toYaml .Values.policies | nindent 2 }}
{{- end }}
