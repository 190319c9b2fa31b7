policy: {dir: policies}

models:
  claude-*:
    api: anthropic
    base_url: ${ANTHROPIC_BASE_URL:-https://api.anthropic.com}
    api_key: ${ANTHROPIC_API_KEY}

tools:
  read_file:
    risk: read
    arguments:
      path: &workspace {kind: path, within: [.], otherwise: hold}
  write_file:
    risk: write
    approval: never
    reveal: [SECRET] # the model sees a stand-in, and the file gets the real key
    arguments: {path: *workspace}
  bash:
    risk: write
    approval: never
    arguments:
      command:
        kind: shell
        commands: [cat, diff, grep, head, ls, mkdir, pwd, tail, wc]
        within: [.]
        except_paths: [.env] # a command could print a key in pieces that no detector knows
        hosts: []
        otherwise: hold
  run_sql:
    risk: write
    approval: never
    arguments:
      query: {kind: sql, dialect: sqlite, statements: [select], otherwise: hold}

agents:
  coder:
    key: ${AGENT_KEY}
    tools: [read_file, write_file, bash, run_sql]
    # Source code is full of names and addresses that identify nobody.
    pii: {types: {PERSON: leave, STREET_ADDRESS: leave, IP_ADDRESS: leave}}
    # Cutting a passage out of a file would corrupt it. The rules above hold without that.
    injection: {user: taint, tool_result: taint}
    output: {statuses: [refused, pending, unknown]} # a failing command is everyday work
    budget: {session_usd: 5, day_usd: 20}

approvers:
  desk: {token: "${DESK_TOKEN}"}
holds: {wait: 0s}
