policy: {dir: policies}

models:
  small: &openai
    base_url: ${OPENAI_BASE_URL:-https://api.openai.com/v1}
    api_key: ${OPENAI_API_KEY}
    model: gpt-4o-mini
  strong: {<<: *openai, model: gpt-4o}

tools:
  ask_department: {risk: read}

agents:
  helpdesk:
    key: ${AGENT_KEY}
    tools: [ask_department]
    budget: {session_usd: 0.5, session_steps: 20, day_usd: 20}
    triage:
      quick: small
      deep: strong
      # Broad on purpose: a missed hazard costs far more than a needless escalation.
      keywords:
        escalate: [
          complain, unacceptable, lawyer, harass, discriminat, retaliat,
          report, bribe, kickback, fraud, falsif,
          unsafe, hazard, fire, smoke, spark, leak, injur, smell of gas,
          投诉, 不满, 律师, 骚扰, 歧视, 报复,
          举报, 受贿, 回扣, 造假, 违规,
          隐患, 着火, 冒烟, 漏电, 泄漏, 受伤, 消防,
        ]
        deep: [transfer, contract, relocat, 调岗, 合同, 跨部门]
      classifier:
        model: small
        instructions: These are employees' tickets. If in doubt, escalate.
        min_confidence: 0.7
        timeout: 4s

approvers:
  desk: {token: "${DESK_TOKEN}"}
holds: {wait: 0s, expire: 24h}
