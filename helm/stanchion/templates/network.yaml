{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- $admins := concat $policy.adminFrom (ternary $policy.prometheusFrom list .Values.monitoring.serviceMonitor.enabled) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "stanchion.metadata" (list . "" "gateway") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "stanchion.selector" (list . "gateway") | nindent 6 }}
  policyTypes: [Ingress{{ if $policy.egress }}, Egress{{ end }}]
  {{- /* To Kubernetes an empty `from` means everyone, so an empty list makes no rule. */}}
  {{- if or $policy.agentsFrom $admins }}
  ingress:
    {{- with $policy.agentsFrom }}
    - ports: [{port: 8080}]
      from: {{ toJson . }}
    {{- end }}
    {{- with $admins }}
    - ports: [{port: 8081}]
      from: {{ toJson . }}
    {{- end }}
  {{- end }}
  {{- if $policy.egress }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- if .Values.redis.bundled }}
    - ports: [{port: 6379}]
      to:
        - podSelector:
            matchLabels: {{- include "stanchion.selector" (list . "redis") | nindent 14 }}
    {{- end }}
    {{- toYaml $policy.egress | nindent 4 }}
  {{- end }}
{{- if .Values.redis.bundled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "stanchion.metadata" (list . "-redis" "redis") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "stanchion.selector" (list . "redis") | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 6379}]
      from:
        - podSelector:
            matchLabels: {{- include "stanchion.selector" (list . "gateway") | nindent 14 }}
{{- end }}
{{- end }}
