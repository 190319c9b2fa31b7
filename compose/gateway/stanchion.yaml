# Edit this while the stack runs: the gateway reloads it.
listen: 0.0.0.0:8080
admin:
  listen: 0.0.0.0:8081
  hosts: [gateway] # the name by which Prometheus asks
state: /var/lib/stanchion
redis:
  url: redis://redis:6379/0
  password: ${REDIS_PASSWORD}

models:
  gpt-*: {api: openai, api_key: "${OPENAI_API_KEY}"}

agents:
  assistant:
    key: ${AGENT_KEY}
    budget: {session_usd: 1, day_usd: 5}

approvers:
  admin: {token: "${ADMIN_TOKEN}", role: admin}
