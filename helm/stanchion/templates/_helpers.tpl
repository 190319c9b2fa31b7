{{/* Short enough to leave room for suffixes and a StatefulSet's revision hash. */}}
{{- define "stanchion.name" -}}
{{- $name := ternary .Release.Name (printf "%s-stanchion" .Release.Name) (contains "stanchion" .Release.Name) -}}
{{- $name | trunc 45 | trimSuffix "-" -}}
{{- end -}}

{{/* Takes (list $ COMPONENT). */}}
{{- define "stanchion.selector" -}}
app.kubernetes.io/name: stanchion
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end -}}

{{/* Takes (list $ COMPONENT). */}}
{{- define "stanchion.labels" -}}
{{- $ := first . -}}
{{ include "stanchion.selector" . }}
app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ $.Release.Service }}
{{- end -}}

{{/* An object's name, namespace and labels. Takes (list $ SUFFIX COMPONENT). */}}
{{- define "stanchion.metadata" -}}
{{- $ := first . -}}
name: {{ include "stanchion.name" $ }}{{ index . 1 }}
namespace: {{ $.Release.Namespace }}
labels:
  {{- include "stanchion.labels" (list $ (last .)) | nindent 2 }}
{{- end -}}

{{- define "stanchion.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end -}}

{{/* A volume claim's spec. Takes a `persistence` value. */}}
{{- define "stanchion.claim" -}}
accessModes: [ReadWriteOnce]
{{- with .storageClass }}
storageClassName: {{ . }}
{{- end }}
resources:
  requests:
    storage: {{ .size }}
{{- end -}}

{{/* What the gateway's and Redis's pods have in common. */}}
{{- define "stanchion.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
securityContext: {{- toYaml .Values.podSecurityContext | nindent 2 }}
imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
nodeSelector: {{ toJson .Values.nodeSelector }}
tolerations: {{ toJson .Values.tolerations }}
{{- end -}}
