# Run with `promtool test rules`. Each test has a healthy twin, or an earlier time, that stays quiet.
rule_files: [recording.yaml, alerts.yaml]
group_eval_order: [stanchion-agent-metrics, stanchion-agents, stanchion-holds, stanchion-gateway]

tests:
  - name: tool success, summed over replicas, of agents with enough calls
    interval: 1m
    input_series:
      - {series: 'stanchion_tool_results_total{agent="flaky", outcome="ok", instance="a"}', values: 0+4x30}
      - {series: 'stanchion_tool_results_total{agent="flaky", outcome="ok", instance="b"}', values: 0+2x30}
      - {series: 'stanchion_tool_results_total{agent="flaky", outcome="failed"}', values: 0+1x30}
      - {series: 'stanchion_tool_results_total{agent="flaky", outcome="unknown"}', values: 0+1x30}
      - {series: 'stanchion_tool_results_total{agent="sound", outcome="ok"}', values: 0+9x30}
      - {series: 'stanchion_tool_results_total{agent="sound", outcome="failed"}', values: 0+1x30}
      - {series: 'stanchion_tool_results_total{agent="quiet", outcome="ok"}', values: 0x30}
      - {series: 'stanchion_tool_results_total{agent="quiet", outcome="failed"}', values: 0x9 1x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: StanchionToolSuccessLow
        exp_alerts:
          - exp_labels: {agent: flaky, severity: warning}
            exp_annotations:
              summary: 75% of the tool calls of flaky succeed.
              runbook: docs/runbook.md#stanchiontoolsuccesslow

  - name: a single loop, until it leaves the window
    interval: 1m
    input_series:
      - {series: 'stanchion_loops_detected_total{agent="stuck"}', values: 0x4 1x30}
      - {series: 'stanchion_loops_detected_total{agent="sound"}', values: 0x35}
    alert_rule_test:
      - eval_time: 6m
        alertname: StanchionAgentLooping
        exp_alerts:
          - exp_labels: {agent: stuck, severity: warning}
            exp_annotations:
              summary: The loop breaker has stopped stuck.
              runbook: docs/runbook.md#stanchionagentlooping
      - {eval_time: 25m, alertname: StanchionAgentLooping}

  - name: intervention ratio
    interval: 1m
    input_series:
      - {series: 'stanchion_tool_calls_total{agent="needy", action="hold"}', values: 0+2x40}
      - {series: 'stanchion_tool_calls_total{agent="needy", action="allow"}', values: 0+2x40}
      - {series: 'stanchion_tool_calls_total{agent="sound", action="hold"}', values: 0+1x40}
      - {series: 'stanchion_tool_calls_total{agent="sound", action="allow"}', values: 0+9x40}
    alert_rule_test:
      - eval_time: 30m
        alertname: StanchionInterventionHigh
        exp_alerts:
          - exp_labels: {agent: needy, severity: warning}
            exp_annotations:
              summary: 50% of the tool calls of needy need a person.
              runbook: docs/runbook.md#stanchioninterventionhigh

  - name: budgets
    interval: 1m
    input_series:
      - {series: 'stanchion_budget_used_ratio{agent="fast", budget="day_usd"}', values: 0+0.01x40}
      - {series: 'stanchion_budget_used_ratio{agent="sound", budget="day_usd"}', values: 0.3+0.001x40}
      - {series: 'stanchion_budget_used_ratio{agent="spent", budget="month_usd"}', values: 0.95x40}
    alert_rule_test:
      - eval_time: 30m
        alertname: StanchionBudgetBurn
        exp_alerts:
          - exp_labels: {agent: fast, budget: day_usd, severity: warning}
            exp_annotations:
              summary: At this pace fast spends day_usd within two hours.
              runbook: docs/runbook.md#stanchionbudgetburn
      - eval_time: 30m
        alertname: StanchionBudgetNearlySpent
        exp_alerts:
          - exp_labels: {agent: spent, budget: month_usd, severity: warning}
            exp_annotations:
              summary: spent has used 95% of month_usd.
              runbook: docs/runbook.md#stanchionbudgetnearlyspent

  - name: holds, reported alike by every replica
    interval: 1m
    input_series:
      - {series: 'stanchion_oldest_hold_seconds{status="pending", instance="a"}', values: 0+60x30}
      - {series: 'stanchion_oldest_hold_seconds{status="pending", instance="b"}', values: 0+60x30}
      - {series: 'stanchion_oldest_hold_seconds{status="approved"}', values: 0x9 0+60x20}
      - {series: 'stanchion_unknown_outcomes{instance="a"}', values: 0x9 1x20}
      - {series: 'stanchion_unknown_outcomes{instance="b"}', values: 0x9 1x20}
    alert_rule_test:
      - {eval_time: 10m, alertname: StanchionHoldWaiting}
      - eval_time: 20m
        alertname: StanchionHoldWaiting
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: A hold has waited 20m 0s for a person.
              runbook: docs/runbook.md#stanchionholdwaiting
      - {eval_time: 20m, alertname: StanchionApprovalUncollected}
      - eval_time: 30m
        alertname: StanchionApprovalUncollected
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: An approved call has waited 20m 0s for its agent.
              runbook: docs/runbook.md#stanchionapprovaluncollected
      - {eval_time: 9m, alertname: StanchionUnknownOutcome}
      - eval_time: 13m
        alertname: StanchionUnknownOutcome
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "Writes that may or may not have taken place: 1."
              runbook: docs/runbook.md#stanchionunknownoutcome

  - name: one replica refuses a reload and stays behind; another installation differs by right
    interval: 1m
    input_series:
      - {series: 'stanchion_reload_failed{job="prod", instance="a"}', values: 0x30}
      - {series: 'stanchion_reload_failed{job="prod", instance="b"}', values: 0x4 1x25}
      - {series: 'stanchion_revision_info{job="prod", instance="a", revision="new"}', values: _x5 1x25}
      - {series: 'stanchion_revision_info{job="prod", instance="b", revision="old"}', values: 1x30}
      - {series: 'stanchion_revision_info{job="test", instance="c", revision="next"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 4m, alertname: StanchionReloadFailed}
      - eval_time: 8m
        alertname: StanchionReloadFailed
        exp_alerts:
          - exp_labels: {job: prod, severity: warning}
            exp_annotations:
              summary: The edited configuration or policy was refused. The earlier one still applies.
              runbook: docs/runbook.md#stanchionreloadfailed
      - {eval_time: 10m, alertname: StanchionRevisionsDiffer}
      - eval_time: 20m
        alertname: StanchionRevisionsDiffer
        exp_alerts:
          - exp_labels: {job: prod, severity: warning}
            exp_annotations:
              summary: Replicas run 2 different revisions.
              runbook: docs/runbook.md#stanchionrevisionsdiffer

  - name: a guard that is down or keeps failing, but not one that failed once
    interval: 1m
    input_series:
      - {series: 'stanchion_guard_down{guard="store"}', values: 0 1x10}
      - {series: 'stanchion_guard_down{guard="policy"}', values: 0x10}
      - {series: 'stanchion_guard_failures_total{guard="policy"}', values: 0 0 1x10}
      - {series: 'stanchion_guard_failures_total{guard="detector"}', values: 0+3x10}
    alert_rule_test:
      - eval_time: 5m
        alertname: StanchionGuardUnavailable
        exp_alerts:
          - exp_labels: {guard: store, severity: critical}
            exp_annotations:
              summary: Requests are refused because the store guard cannot decide.
              runbook: docs/runbook.md#stanchionguardunavailable
          - exp_labels: {guard: detector, severity: critical}
            exp_annotations:
              summary: Requests are refused because the detector guard cannot decide.
              runbook: docs/runbook.md#stanchionguardunavailable
