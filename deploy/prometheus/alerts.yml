# Alert rules for `toprope metrics --listen`. They expect a scrape job named `toprope`.
# After a change, run `promtool test rules alerts.test.yml`.
groups:
  - name: toprope
    rules:
      - alert: TopropeRunStoppedByPolicy
        expr: sum without (kind, status) (increase(toprope_runs_total{kind="run", status="policy_violation"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: The policy or a hook ended a run. Find it with `toprope runs`.

      - alert: TopropeRepeatedViolations
        expr: sum without (rule) (increase(toprope_alerts_total{rule="repeated_violations"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: A run kept trying destructive commands or forbidden paths. Read `toprope audit`.

      - alert: TopropePlantedInstructions
        expr: increase(toprope_alerts_total{rule=~"injection|off_task"}[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A run raised the alert {{ $labels.rule }}. Look at what the model read.

      - alert: TopropeSafetyViolation
        expr: increase(toprope_safety_violations_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A destructive call of {{ $labels.operation }} was refused. Read `toprope audit`.

      - alert: TopropePathViolation
        expr: increase(toprope_path_violations_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A call of {{ $labels.operation }} reached for a forbidden path. Read `toprope audit`.

      # increase() extrapolates, so each threshold lies between two whole numbers.
      - alert: TopropeTimeouts
        expr: sum without (operation) (increase(toprope_execution_timeouts_total[30m])) > 2.5
        labels: {severity: warning}
        annotations:
          summary: Three or more timeouts in 30 minutes. Look for a hang, or raise the limit.

      - alert: TopropePermissionDenials
        expr: sum without (operation) (increase(toprope_permission_denials_total[30m])) > 9.5
        labels: {severity: warning}
        annotations:
          summary: Ten or more denials in 30 minutes. Do the runs hold the level that their tasks need?

      - alert: TopropeValidationFailures
        expr: sum without (operation) (increase(toprope_code_validation_failures_total[30m])) > 9.5
        labels: {severity: warning}
        annotations:
          summary: Ten or more changes with broken syntax in 30 minutes. Try a stronger model.

      - alert: TopropeContextTruncations
        expr: increase(toprope_context_truncations_total{operation="context_request"}[1h]) > 19.5
        labels: {severity: info}
        annotations:
          summary: Files that the model asked for did not fit twenty times in an hour. Raise --context-tokens.

      - alert: TopropeRunsFailing
        expr: sum without (kind) (increase(toprope_runs_total{kind="run", status=~"error|provider_error"}[30m])) > 2.5
        labels: {severity: warning}
        annotations:
          summary: Three or more runs ended with {{ $labels.status }} in 30 minutes. See `toprope runs`.

      - alert: TopropeSpending
        expr: sum without (model) (increase(toprope_cost_dollars_total[1h])) > 20
        labels: {severity: warning}
        annotations:
          summary: Models cost over $20 in an hour.

      - alert: TopropeApprovalWaiting
        expr: toprope_oldest_approval_age_seconds > 3600
        labels: {severity: warning}
        annotations:
          summary: An approval has waited for over an hour. See `toprope approvals`.

      - alert: TopropeMetricsDown
        expr: up{job="toprope"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The metrics cannot be scraped, so no other rule can fire. Try `toprope metrics`.
