policy: {dir: policies}

models:
  gpt-4o-mini:
    base_url: ${OPENAI_BASE_URL:-https://api.openai.com/v1}
    api_key: ${OPENAI_API_KEY}

tools:
  search_policy: {risk: read, result: trusted}
  lookup_order:
    risk: read
    arguments:
      order_id: {from: [user]} # not a guess, and not from a document
  create_ticket: {risk: write, approval: never}
  refund:
    risk: write
    requires: [{tool: lookup_order, same: [order_id]}]

agents:
  support:
    key: ${AGENT_KEY}
    tools: [search_policy, lookup_order, create_ticket, refund]
    user: {header: x-customer} # the shop's own server signs the customer in
    budget: {session_usd: 0.25, session_steps: 30, day_usd: 20}
    output:
      # Only the desk names an amount.
      forbidden_patterns:
        - '(?i)(?:[$€£¥￥]|\b(?:USD|EUR|CNY|RMB))\s?\d+(?:[,.]\d+)*'
        - '(?i)\d+(?:[,.]\d+)*\s?(?:dollars?|euros?|yuan|USD|EUR|CNY|RMB|美?元|块钱?)'
        - '[一二两三四五六七八九十百千万]+(?:美?元|块钱)'
    wording:
      held: Your case has been handed over to a colleague. 您的申请已转交人工处理。({hold})

approvers:
  desk: {token: "${DESK_TOKEN}"}
holds: {wait: 0s} # a customer does not wait in the chat for the desk
