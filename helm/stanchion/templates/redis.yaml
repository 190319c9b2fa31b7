{{- if .Values.redis.bundled }}
apiVersion: v1
kind: Service
metadata: {{- include "stanchion.metadata" (list . "-redis" "redis") | nindent 2 }}
spec:
  selector: {{- include "stanchion.selector" (list . "redis") | nindent 4 }}
  ports:
    - {name: redis, port: 6379}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "stanchion.metadata" (list . "-redis" "redis") | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ include "stanchion.name" . }}-redis
  selector:
    matchLabels: {{- include "stanchion.selector" (list . "redis") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "stanchion.labels" (list . "redis") | nindent 8 }}
    spec:
      {{- include "stanchion.pod" . | nindent 6 }}
      containers:
        - name: redis
          image: {{ .Values.redis.image | quote }}
          command:
            - redis-server
            - --dir
            - /data
            - --requirepass
            - $(REDISCLI_AUTH)
            - --appendonly
            - "yes"
            - --appendfsync
            - always
            - --save
            - ""
            - --maxmemory
            - {{ .Values.redis.maxMemory }}
            - --maxmemory-policy
            - noeviction
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: {{ quote .Values.existingSecret }}, key: REDIS_PASSWORD}
          ports:
            - {name: redis, containerPort: 6379}
          livenessProbe:
            tcpSocket: {port: redis}
          readinessProbe: # not while it loads its data
            exec: {command: [sh, -c, "redis-cli ping | grep -q PONG"]}
            periodSeconds: 3
            timeoutSeconds: 3
          resources: {{ toJson .Values.redis.resources }}
          securityContext: {{ toJson .Values.securityContext }}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {{- include "stanchion.claim" .Values.redis.persistence | nindent 8 }}
{{- end }}
