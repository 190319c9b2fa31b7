{{- $monitor := .Values.monitoring.serviceMonitor }}
{{- if $monitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "stanchion.metadata" (list . "" "monitoring") | nindent 2 }}
    {{- with $monitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "stanchion.selector" (list . "admin") | nindent 6 }}
  endpoints:
    - port: admin
      interval: {{ $monitor.interval }}
      {{- if .Values.tls.adminSecret }}
      scheme: https
      {{- $name := printf "%s-admin.%s.svc" (include "stanchion.name" .) .Release.Namespace }}
      tlsConfig: {{ merge dict $monitor.tlsConfig (dict "serverName" $name) | toJson }}
      {{- end }}
{{- end }}
{{- if .Values.monitoring.prometheusRule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "stanchion.metadata" (list . "" "monitoring") | nindent 2 }}
    {{- with .Values.monitoring.prometheusRule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  groups:
    {{- range list "recording" "alerts" }}
    {{- ($.Files.Get (printf "dashboards/prometheus/%s.yaml" .) | fromYaml).groups | toYaml | nindent 4 }}
    {{- end }}
{{- end }}
{{- if .Values.monitoring.dashboards.enabled }}
{{- range $path, $_ := .Files.Glob "dashboards/grafana/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "stanchion.metadata" (list $ (printf "-%s" (base $path | trimSuffix ".json")) "monitoring") | nindent 2 }}
    {{- with $.Values.monitoring.dashboards.labels }}{{ toYaml . | nindent 4 }}{{ end }}
data:
  stanchion-{{ base $path }}: | {{- $.Files.Get $path | nindent 4 }}
{{- end }}
{{- end }}
