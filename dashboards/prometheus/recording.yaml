# The three agent metrics, over the last 15 minutes. docs/telemetry.md defines them.
groups:
  - name: stanchion-agent-metrics
    rules:
      - record: tool_call_success_rate
        expr: |
          sum by (namespace, job, agent) (rate(stanchion_tool_results_total{outcome="ok"}[15m]))
          /
          (sum by (namespace, job, agent) (rate(stanchion_tool_results_total[15m])) > 0)
      - record: loop_detection_count
        expr: sum by (namespace, job, agent) (increase(stanchion_loops_detected_total[15m]))
      - record: human_intervention_ratio
        expr: |
          sum by (namespace, job, agent) (rate(stanchion_tool_calls_total{action="hold"}[15m]))
          /
          (sum by (namespace, job, agent) (rate(stanchion_tool_calls_total[15m])) > 0)
