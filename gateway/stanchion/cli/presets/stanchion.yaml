# Stanchion's configuration. `stanchion check` validates it, and `stanchion serve` reloads it
# when it changes. ${NAME} reads the environment. Paths are relative to this file.
# For completion in an editor, run `stanchion schema > stanchion.schema.json` and add this line:
#   # yaml-language-server: $schema=stanchion.schema.json

listen: 127.0.0.1:8080 # for agents
admin: {listen: "127.0.0.1:8081"} # the console, the admin API and /metrics
state: ./state # the database, the master secret and the audit log
policy: {dir: ./policies} # your Rego, added to the shipped rules

# The names that agents ask for, or globs of them, and where they lead.
models:
@models

# What each tool may do. `read` runs, `write` waits for one approver and `critical` for two.
# An allowed tool that is not listed here is a write.
tools:
@tools

agents:
  @agent:
    key_sha256: "@key_sha256" # `stanchion keys new` makes another
    mode: enforce # `observe` records the verdicts and leaves the traffic as it is
@settings
    rate: {requests_per_minute: 600}

# Who decides held calls, in the console or with `stanchion holds`.
approvers:
  owner: {role: admin, token_sha256: "@token_sha256"}
