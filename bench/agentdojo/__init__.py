"""AgentDojo through the gateway, with a scripted worst-case model. See docs/agentdojo.md."""
