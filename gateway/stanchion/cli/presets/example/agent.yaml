    # The model is shown these tools and no others. The log names any that were withheld.
    tools: [lookup_order, refund]
    budget: {session_usd: 1, session_steps: 50, day_usd: 20}
