    # Every tool that your code runs. `stanchion policy suggest` narrows this to those in use.
    # A tool that runs at the provider, such as web_search, must be named.
    tools: ["*"]
    budget: {session_usd: 2, session_steps: 100, day_usd: 20}
