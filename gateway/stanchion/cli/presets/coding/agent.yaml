    tools: ["*", web_search] # a tool that runs at the provider must be named
    # Source code is full of names and addresses that identify nobody.
    pii: {types: {PERSON: leave, STREET_ADDRESS: leave, IP_ADDRESS: leave, MAC_ADDRESS: leave}}
    # Cutting a passage out of a file would corrupt it, so an injection only taints the session.
    injection: {user: taint, tool_result: taint}
    loops: {polling: 100}
    # A command that fails is everyday work here, and needs no notice in the reply.
    output: {statuses: [refused, pending, unknown]}
    budget: {session_usd: 50, day_usd: 100, output_ceiling: 32000}
