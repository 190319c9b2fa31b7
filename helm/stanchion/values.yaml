image:
  # Build the Dockerfile, push the image, and name it here.
  repository: stanchion
  tag: "" # default: the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# The content of stanchion.yaml. Changes reach running pods without a restart. The chart sets
# `listen`, `admin.listen`, `state` and `limits.drain`. Left empty, starter.yaml applies.
config: {}

# Your Rego, by file name: --set-file 'policies.refunds\.rego=policies/refunds.rego'
policies: {}
# Or the name of a ConfigMap of your own that holds it.
policiesConfigMap: ""

# A Secret of your own. Its keys become environment variables: STANCHION_SECRET, REDIS_PASSWORD
# for the bundled Redis, and each ${NAME} in `config`.
existingSecret: stanchion
# More variables, such as OTEL_EXPORTER_OTLP_ENDPOINT, as in a container's `env`.
env: []
# For private CAs and the like.
extraVolumes: []
extraVolumeMounts: []

replicas: 2
# Processes in each pod. Give each a core.
workers: 1
# How long a stopping pod has for its streams and writes.
drainSeconds: 60
resources:
  requests: {cpu: 500m, memory: 512Mi}
  limits: {memory: 1Gi}

autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 10
  cpuPercent: 70

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# A volume for each replica, which keeps the whole fleet's audit log. It outlives the release.
persistence:
  size: 20Gi
  storageClass: ""

service:
  type: ClusterIP
  port: 8080
  annotations: {}
adminService:
  type: ClusterIP
  port: 8081
  annotations: {}
# One more Service, NAME-sticky, that keeps each client on one replica. Agents need it only for
# a stdio MCP server that keeps state, and then with `workers: 1`.
stickyService:
  enabled: false

# Secrets of type kubernetes.io/tls.
tls:
  agentSecret: ""
  adminSecret: ""

redis:
  # With false, set `config.redis` to your own, or run one replica on SQLite.
  bundled: true
  image: redis:8.2
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 2Gi}
  # Keep it well under the limit above. When it is reached, requests are refused; nothing is evicted.
  maxMemory: 1200mb
  persistence:
    size: 8Gi
    storageClass: ""

# Run OPA in a container of its own, not as the gateway's child process.
opa:
  sidecar: false
  image: "" # default: the gateway's, which carries OPA
  args: []
  resources:
    requests: {cpu: 100m, memory: 64Mi}
    limits: {memory: 256Mi}

# Lists of NetworkPolicy peers. `podSelector: {}` is every pod in the release's namespace.
networkPolicy:
  enabled: true
  agentsFrom: [{podSelector: {}}]
  adminFrom: [{podSelector: {}}]
  # May reach the admin port when the ServiceMonitor is on.
  prometheusFrom:
    - namespaceSelector: {}
      podSelector:
        matchLabels: {app.kubernetes.io/name: prometheus}
  # Egress rules for models, tools and the collector. With any, all else but DNS and the bundled
  # Redis is closed. With none, egress is open.
  egress: []

monitoring:
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
    tlsConfig: {} # with tls.adminSecret
  prometheusRule:
    enabled: false
    labels: {}
  dashboards:
    enabled: false
    labels: {grafana_dashboard: "1"}

serviceAccount:
  annotations: {} # such as a cloud role for Bedrock or Vertex
podAnnotations: {}
podLabels: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
nodeSelector: {}
tolerations: []
affinity: {}
