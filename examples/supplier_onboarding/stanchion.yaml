policy: {dir: policies}

models:
  gpt-4o-mini:
    base_url: ${OPENAI_BASE_URL:-https://api.openai.com/v1}
    api_key: ${OPENAI_API_KEY}

# The gateway calls the ERP itself, so it knows how each call really ended.
http_tools:
  check_blacklist:
    url: ${ERP_URL}/blacklist
    description: Says whether a supplier is on the blacklist.
    schema:
      type: object
      properties: {credit_code: {type: string}}
      required: [credit_code]
  register_supplier:
    url: ${ERP_URL}/suppliers
    description: Enters a supplier in the register, and returns its number.
    schema:
      type: object
      properties:
        credit_code: {type: string}
        name: {type: string}
        permit: {type: string}
        email: {type: string}
      required: [credit_code, name, permit, email]

tools:
  "*": {reveal: [ID_NUMBER]} # should a code be taken for an official number
  check_blacklist: {risk: read, result: trusted}
  register_supplier:
    risk: write
    approval: never
    timeout: 3s
    idempotency_key: [credit_code]
    requires:
      - {tool: check_blacklist, same: [credit_code], result: {listed: false}}

agents:
  onboarding:
    key: ${AGENT_KEY}
    tools: [check_blacklist, register_supplier]
    budget: {session_usd: 0.25, session_steps: 30, day_usd: 20}
    loops: {identical: 8} # the ledger makes a repeated write harmless
    output: {quotes: required}

approvers:
  desk: {token: "${DESK_TOKEN}"}
holds: {wait: 0s, tool_wait: 0s}
