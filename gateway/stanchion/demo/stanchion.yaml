# The demo's configuration. Edit it while the demo runs, and the gateway reloads it.
listen: 127.0.0.1:$port
admin: {listen: "127.0.0.1:$admin_port"}

models:
  "*": {base_url: "$model_url", price: {input: 0.15, output: 0.6}}
  claude*: {api: anthropic, base_url: "$anthropic_url", price: {input: 1, output: 5}}

tools:
  lookup_order: {risk: read}
  track_parcel: {risk: read}
  refund:
    risk: write # waits for a person
    arguments:
      amount: {max: 500}

agents:
  support:
    key: $key
    tools: ["*"]
    budget: {session_usd: 1, day_usd: 20}

approvers:
  you: {token: $token, role: admin}
holds: {wait: 0s} # say at once that a call is held
limits: {drain: 2s}
