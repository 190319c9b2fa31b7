policy: {dir: policies}

models:
  gpt-4o-mini:
    base_url: ${OPENAI_BASE_URL:-https://api.openai.com/v1}
    api_key: ${OPENAI_API_KEY}
  in-house:
    base_url: ${IN_HOUSE_URL}
    model: ${IN_HOUSE_MODEL}
    price: {input: 0, output: 0}
    in_house: true

tools:
  list_transactions: {risk: read, result: trusted}
  list_rules: {risk: read, result: trusted}
  draft_report:
    risk: read # a draft changes nothing
    arguments:
      transactions: {from: [trusted_tool, user]}
      rules: {from: [trusted_tool, user]}
  file_report:
    risk: critical # two different officers
    requires: [{tool: draft_report, same: [case, transactions, rules]}]

agents:
  analyst:
    key: ${AGENT_KEY}
    tools: [list_*, draft_report, file_report]
    in_house:
      types: [IBAN_CODE, US_BANK_NUMBER, CREDIT_CARD, CN_ID_CARD, ID_NUMBER]
      model: in-house
    budget: {session_usd: 1, session_steps: 40}

approvers:
  officer-chen: {token: "${CHEN_TOKEN}"}
  officer-okafor: {token: "${OKAFOR_TOKEN}"}
  auditor: {token: "${AUDITOR_TOKEN}", role: viewer}
holds: {wait: 0s, expire: 4h}

notify:
  to:
    officers: {webhook: "${PAGER_URL}/officers", secret: "${PAGER_SECRET}"}
  escalate:
    after: 1h
    to:
      head-of-compliance: {webhook: "${PAGER_URL}/head-of-compliance", secret: "${PAGER_SECRET}"}
