# The configuration of a release whose `config` value is empty. It is not among the default
# values, because Helm would merge this agent and model into everybody's own.
models:
  gpt-*:
    api: openai
    api_key: ${OPENAI_API_KEY}
agents:
  assistant:
    key: ${AGENT_KEY}
    budget: {session_usd: 1, day_usd: 20}
    rate: {requests_per_minute: 600}
approvers:
  admin:
    token: ${ADMIN_TOKEN}
    role: admin
