{{/* stanchion.yaml: the `config` value, with what the pod's layout decides. */}}
{{- define "stanchion.config" -}}
{{- $name := include "stanchion.name" . -}}
{{- $config := deepCopy (.Values.config | default (.Files.Get "starter.yaml" | fromYaml)) -}}
{{- $hosts := list (printf "%s-admin" $name) (printf "%s-admin.%s" $name .Release.Namespace) -}}
{{- $hosts = concat $hosts (list (printf "%s.svc" (last $hosts)) (printf "%s.svc.*" (last $hosts))) -}}
{{- $admin := dict "listen" "0.0.0.0:8081" "hosts" (concat $hosts (dig "admin" "hosts" list $config)) -}}
{{- $layout := dict "listen" "0.0.0.0:8080" "admin" $admin "state" "/var/lib/stanchion" -}}
{{- $_ := set $layout "limits" (dict "drain" .Values.drainSeconds) -}}
{{- $_ = set $layout "policy" (dict "dir" "/etc/stanchion/policies") -}}

{{- if .Values.opa.sidecar -}}
  {{- $_ = set $layout.policy "url" "http://127.0.0.1:8181" -}}
{{- end -}}
{{- if .Values.tls.agentSecret -}}
  {{- $_ = set $layout "tls" (dict "cert" "/etc/stanchion/agent-tls/tls.crt" "key" "/etc/stanchion/agent-tls/tls.key") -}}
{{- end -}}
{{- if .Values.tls.adminSecret -}}
  {{- $_ = set $admin "tls" (dict "cert" "/etc/stanchion/admin-tls/tls.crt" "key" "/etc/stanchion/admin-tls/tls.key") -}}
{{- end -}}

{{- if and .Values.redis.bundled $config.redis -}}
  {{- fail "config.redis names your own Redis: set redis.bundled to false as well." -}}
{{- else if .Values.redis.bundled -}}
  {{- $_ = set $layout "redis" (dict "url" (printf "redis://%s-redis:6379/0" $name) "password" "${REDIS_PASSWORD}") -}}
{{- else if and (not $config.redis) (or .Values.autoscaling.enabled (gt (int .Values.replicas) 1)) -}}
  {{- fail "Replicas share budgets and holds through Redis: set redis.bundled or config.redis, or run one replica." -}}
{{- end -}}
{{- mergeOverwrite $config $layout | toYaml -}}
{{- end -}}
