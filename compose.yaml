# The gateway with Redis, a collector, Jaeger, Prometheus and Grafana, all on this machine's
# loopback address. Secrets come from a file named .env: see docs/deployment.md.
name: stanchion

services:
  gateway:
    build: .
    environment:
      STANCHION_SECRET: ${STANCHION_SECRET:?see docs/deployment.md}
      REDIS_PASSWORD: ${REDIS_PASSWORD:?see docs/deployment.md}
      AGENT_KEY: ${AGENT_KEY:?see docs/deployment.md}
      ADMIN_TOKEN: ${ADMIN_TOKEN:?see docs/deployment.md}
      OPENAI_API_KEY: ${OPENAI_API_KEY:?see docs/deployment.md}
      OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: http://collector:4318/v1/traces
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:8081:8081"]
    volumes:
      - ./compose/gateway:/etc/stanchion/config:ro # a folder, so that edits are seen
      - state:/var/lib/stanchion
    init: true
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 75s
    restart: unless-stopped
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8080/readyz')"]
      interval: 10s
      start_period: 30s
    depends_on:
      redis: {condition: service_healthy}

  redis:
    image: redis:8.2
    command:
      [redis-server, --appendonly, "yes", --appendfsync, always, --maxmemory-policy, noeviction,
       --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes: ["redis:/data"]
    restart: unless-stopped
    healthcheck:
      test: redis-cli ping | grep -q PONG
      interval: 2s
      retries: 30

  collector:
    image: otel/opentelemetry-collector:0.136.0
    command: [--config=/etc/collector.yaml]
    volumes: ["./compose/collector.yaml:/etc/collector.yaml:ro"]
    ports: ["127.0.0.1:4317:4317", "127.0.0.1:4318:4318"] # for your agents' own spans

  jaeger:
    image: jaegertracing/jaeger:2.10.0
    ports: ["127.0.0.1:16686:16686"]

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./compose/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./dashboards/prometheus:/etc/prometheus/rules:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.2.0
    environment:
      PROMETHEUS_URL: http://prometheus:9090
      GF_AUTH_ANONYMOUS_ENABLED: "true" # as a viewer
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/stanchion/agent-health.json
    volumes:
      - ./dashboards/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./dashboards/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./dashboards/grafana:/etc/grafana/stanchion:ro
    ports: ["127.0.0.1:3000:3000"]

volumes:
  state:
  redis:
  prometheus:
