apiVersion: v1
kind: Service
metadata:
  {{- include "stanchion.metadata" (list . "" "gateway") | nindent 2 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "stanchion.selector" (list . "gateway") | nindent 4 }}
  ports:
    - {name: agent, port: {{ .Values.service.port }}, targetPort: agent}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "stanchion.metadata" (list . "-admin" "admin") | nindent 2 }}
  annotations: {{ toJson .Values.adminService.annotations }}
spec:
  type: {{ .Values.adminService.type }}
  selector: {{- include "stanchion.selector" (list . "gateway") | nindent 4 }}
  ports:
    - {name: admin, port: {{ .Values.adminService.port }}, targetPort: admin}
{{- if .Values.stickyService.enabled }}
{{- if gt (int .Values.workers) 1 }}
{{- fail "stickyService keeps a client on one pod, but not on one process: set workers to 1." }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- include "stanchion.metadata" (list . "-sticky" "gateway") | nindent 2 }}
spec:
  sessionAffinity: ClientIP
  selector: {{- include "stanchion.selector" (list . "gateway") | nindent 4 }}
  ports:
    - {name: agent, port: {{ .Values.service.port }}, targetPort: agent}
{{- end }}
