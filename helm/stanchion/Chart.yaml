apiVersion: v2
name: stanchion
description: A guardrail gateway for AI agents
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.29.0-0" # for sidecar containers
keywords: [guardrails, llm, mcp, opa]
