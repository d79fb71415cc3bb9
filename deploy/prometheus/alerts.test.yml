# Each rule stays quiet just below its threshold, fires at it, and ends again.
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: one event is enough
    interval: 1m
    input_series:
      - {series: 'toprope_runs_total{kind="run", status="policy_violation"}', values: 0x20 1x40}
      - {series: 'toprope_runs_total{kind="exec", status="policy_violation"}', values: 0+1x60}
      - {series: 'toprope_alerts_total{rule="repeated_violations"}', values: 0x20 1x40}
      - {series: 'toprope_alerts_total{rule="injection"}', values: 0x20 1x40}
      - {series: 'toprope_alerts_total{rule="wrong_file"}', values: 0+1x60}
      - {series: 'toprope_safety_violations_total{operation="bash"}', values: 7x20 8x40}
      - {series: 'toprope_path_violations_total{operation="file_read"}', values: 0x20 1x40}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 20m, exp_samples: []}
      - expr: &firing count by (alertname, severity) (ALERTS{alertstate="firing"})
        eval_time: 22m
        exp_samples:
          - {labels: '{alertname="TopropeRunStoppedByPolicy", severity="critical"}', value: 1}
          - {labels: '{alertname="TopropeRepeatedViolations", severity="critical"}', value: 1}
          - {labels: '{alertname="TopropePlantedInstructions", severity="warning"}', value: 1}
          - {labels: '{alertname="TopropeSafetyViolation", severity="warning"}', value: 1}
          - {labels: '{alertname="TopropePathViolation", severity="warning"}', value: 1}
      - {expr: ALERTS, eval_time: 40m, exp_samples: []}
    alert_rule_test:
      - alertname: TopropeSafetyViolation
        eval_time: 22m
        exp_alerts:
          - exp_labels: {operation: bash, severity: warning}
            exp_annotations:
              summary: A destructive call of bash was refused. Read `toprope audit`.

  - name: thresholds
    interval: 1m
    input_series:
      - {series: 'toprope_execution_timeouts_total{operation="bash"}', values: 0x69 2x90}
      - {series: 'toprope_execution_timeouts_total{operation="run"}', values: 0x79 1x80}
      - {series: 'toprope_permission_denials_total{operation="bash"}', values: 0x69 9x9 10x80}
      - {series: 'toprope_code_validation_failures_total{operation="file_edit"}', values: 0x69 9x9 10x80}
      - {series: 'toprope_context_truncations_total{operation="context_request"}', values: 0x69 19x9 20x80}
      - {series: 'toprope_context_truncations_total{operation="first_prompt"}', values: 0+1x160}
      - {series: 'toprope_runs_total{kind="run", status="provider_error"}', values: 0x69 2x9 3x80}
      - {series: 'toprope_runs_total{kind="run", status="ok"}', values: 0+1x160}
      - {series: 'toprope_cost_dollars_total{model="a"}', values: 0x69 19x90}
      - {series: 'toprope_cost_dollars_total{model="b"}', values: 0x79 2x80}
      - {series: toprope_oldest_approval_age_seconds, values: 0x69 3600x9 3660x9 0x70}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 79m, exp_samples: []}
      - expr: *firing
        eval_time: 81m
        exp_samples:
          - {labels: '{alertname="TopropeTimeouts", severity="warning"}', value: 1}
          - {labels: '{alertname="TopropePermissionDenials", severity="warning"}', value: 1}
          - {labels: '{alertname="TopropeValidationFailures", severity="warning"}', value: 1}
          - {labels: '{alertname="TopropeContextTruncations", severity="info"}', value: 1}
          - {labels: '{alertname="TopropeRunsFailing", severity="warning"}', value: 1}
          - {labels: '{alertname="TopropeSpending", severity="warning"}', value: 1}
          - {labels: '{alertname="TopropeApprovalWaiting", severity="warning"}', value: 1}
      - {expr: ALERTS, eval_time: 150m, exp_samples: []}

  - name: a new database is no event
    interval: 1m
    input_series:
      - {series: 'toprope_safety_violations_total{operation="bash"}', values: 7x10 0x10}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 15m, exp_samples: []}

  - name: scrapes fail
    interval: 1m
    input_series:
      - {series: 'up{job="toprope"}', values: 1x4 0x9 1x5}
      - {series: 'up{job="another"}', values: 0x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="TopropeMetricsDown", severity="warning"}', value: 1}
      - {expr: ALERTS, eval_time: 17m, exp_samples: []}
