{{- $name := include "stanchion.name" . }}
{{- $scheme := ternary "HTTP" "HTTPS" (empty .Values.tls.agentSecret) }}
{{- $certificates := dict "agent-tls" .Values.tls.agentSecret "admin-tls" .Values.tls.adminSecret }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "stanchion.metadata" (list . "" "gateway") | nindent 2 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
---
# A StatefulSet, so that each replica finds its own audit log again.
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "stanchion.metadata" (list . "" "gateway") | nindent 2 }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  serviceName: {{ $name }}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "stanchion.selector" (list . "gateway") | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "stanchion.labels" (list . "gateway") | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      {{- include "stanchion.pod" . | nindent 6 }}
      serviceAccountName: {{ $name }}
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 20 }}
      affinity: {{ toJson .Values.affinity }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "stanchion.selector" (list . "gateway") | nindent 14 }}
      {{- if .Values.opa.sidecar }}
      # As a sidecar it starts before the gateway, and stops only when that has drained.
      initContainers:
        - name: opa
          restartPolicy: Always
          image: {{ .Values.opa.image | default (include "stanchion.image" .) | quote }}
          {{- if not .Values.opa.image }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [opa]
          {{- end }}
          args:
            - run
            - --server
            - --addr=127.0.0.1:8181
            - --diagnostic-addr=0.0.0.0:8282
            - --skip-version-check
            - --log-level=error
            {{- range .Values.opa.args }}
            - {{ quote . }}
            {{- end }}
          startupProbe:
            httpGet: {path: /health, port: 8282}
            periodSeconds: 1
            failureThreshold: 30
          livenessProbe:
            httpGet: {path: /health, port: 8282}
            timeoutSeconds: 5
          resources: {{ toJson .Values.opa.resources }}
          securityContext: {{ toJson .Values.securityContext }}
      {{- end }}
      containers:
        - name: gateway
          image: {{ include "stanchion.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve, -c, /etc/stanchion/config/stanchion.yaml, --workers, {{ quote .Values.workers }}]
          envFrom:
            - secretRef: {name: {{ quote .Values.existingSecret }}}
          env: {{ toJson .Values.env }}
          ports:
            - {name: agent, containerPort: 8080}
            - {name: admin, containerPort: 8081}
          startupProbe:
            httpGet: {path: /healthz, port: agent, scheme: {{ $scheme }}}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: agent, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: agent, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            preStop: # the Services need a moment to stop sending requests here
              exec: {command: [sleep, "5"]}
          resources: {{ toJson .Values.resources }}
          securityContext: {{ toJson .Values.securityContext }}
          volumeMounts: # no subPath, which would never see an edit
            - {name: config, mountPath: /etc/stanchion/config, readOnly: true}
            - {name: policies, mountPath: /etc/stanchion/policies, readOnly: true}
            - {name: state, mountPath: /var/lib/stanchion}
            - {name: tmp, mountPath: /tmp}
            {{- range $volume, $secret := $certificates }}{{ if $secret }}
            - {name: {{ $volume }}, mountPath: /etc/stanchion/{{ $volume }}, readOnly: true}
            {{- end }}{{ end }}
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - {name: config, configMap: {name: {{ $name }}-config}}
        - {name: policies, configMap: {name: {{ .Values.policiesConfigMap | default (printf "%s-policies" $name) }}}}
        - {name: tmp, emptyDir: {sizeLimit: 256Mi}}
        {{- range $volume, $secret := $certificates }}{{ if $secret }}
        - {name: {{ $volume }}, secret: {secretName: {{ $secret }}}}
        {{- end }}{{ end }}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec: {{- include "stanchion.claim" .Values.persistence | nindent 8 }}
