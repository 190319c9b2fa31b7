# Each alert has an entry of the same name in docs/runbook.md.
groups:
  - name: stanchion-agents
    rules:
      - alert: StanchionToolSuccessLow
        # The second condition keeps one failure of a quiet agent from counting as a trend.
        expr: |
          tool_call_success_rate < 0.85
          and
          sum by (namespace, job, agent) (increase(stanchion_tool_results_total[15m])) >= 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the tool calls of {{ $labels.agent }} succeed."
          runbook: docs/runbook.md#stanchiontoolsuccesslow
      - alert: StanchionAgentLooping
        expr: loop_detection_count > 0
        labels: {severity: warning}
        annotations:
          summary: The loop breaker has stopped {{ $labels.agent }}.
          runbook: docs/runbook.md#stanchionagentlooping
      - alert: StanchionInterventionHigh
        expr: |
          human_intervention_ratio > 0.25
          and
          sum by (namespace, job, agent) (increase(stanchion_tool_calls_total[15m])) >= 20
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the tool calls of {{ $labels.agent }} need a person."
          runbook: docs/runbook.md#stanchioninterventionhigh
      - alert: StanchionBudgetNearlySpent
        expr: max by (namespace, job, agent, budget) (stanchion_budget_used_ratio) >= 0.9
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.agent }} has used {{ $value | humanizePercentage }} of {{ $labels.budget }}."
          runbook: docs/runbook.md#stanchionbudgetnearlyspent
      - alert: StanchionBudgetBurn
        expr: |
          max by (namespace, job, agent, budget) (
            predict_linear(stanchion_budget_used_ratio[30m], 2 * 3600)
          ) >= 1
          and
          max by (namespace, job, agent, budget) (stanchion_budget_used_ratio) < 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: At this pace {{ $labels.agent }} spends {{ $labels.budget }} within two hours.
          runbook: docs/runbook.md#stanchionbudgetburn

  - name: stanchion-holds
    rules:
      - alert: StanchionHoldWaiting
        expr: max by (namespace, job) (stanchion_oldest_hold_seconds{status="pending"}) > 900
        labels: {severity: warning}
        annotations:
          summary: A hold has waited {{ $value | humanizeDuration }} for a person.
          runbook: docs/runbook.md#stanchionholdwaiting
      - alert: StanchionApprovalUncollected
        expr: max by (namespace, job) (stanchion_oldest_hold_seconds{status="approved"}) > 900
        labels: {severity: warning}
        annotations:
          summary: An approved call has waited {{ $value | humanizeDuration }} for its agent.
          runbook: docs/runbook.md#stanchionapprovaluncollected
      - alert: StanchionUnknownOutcome
        expr: max by (namespace, job) (stanchion_unknown_outcomes) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Writes that may or may not have taken place: {{ $value }}."
          runbook: docs/runbook.md#stanchionunknownoutcome

  - name: stanchion-gateway
    rules:
      - alert: StanchionReloadFailed
        expr: max by (namespace, job) (stanchion_reload_failed) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: The edited configuration or policy was refused. The earlier one still applies.
          runbook: docs/runbook.md#stanchionreloadfailed
      - alert: StanchionRevisionsDiffer
        expr: |
          count by (namespace, job) (count by (namespace, job, revision) (stanchion_revision_info)) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Replicas run {{ $value }} different revisions.
          runbook: docs/runbook.md#stanchionrevisionsdiffer
      - alert: StanchionGuardUnavailable
        expr: |
          max by (namespace, job, guard) (stanchion_guard_down) > 0
          or
          sum by (namespace, job, guard) (increase(stanchion_guard_failures_total[2m])) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: Requests are refused because the {{ $labels.guard }} guard cannot decide.
          runbook: docs/runbook.md#stanchionguardunavailable
