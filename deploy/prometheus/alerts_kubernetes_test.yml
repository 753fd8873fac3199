# promtool test rules alerts_kubernetes_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a loop fires through an hour of back-off whatever its cause, and resolves when it ends
    interval: 1m
    input_series:
      # The kubelet waits 10 s, then twice as long each time, and at most five minutes.
      - series: 'workload_restarts_total{instance="n1", namespace="shop", appname="web", pod="web-7d9-x", containerID="0f3c.web"}'
        values: &backoff 0 3 4 5x1 6x4 7x4 8x4 9x4 10x4 11x4 12x4 13x4 14x4 15x4 16x4 17x4 18x4 19x30
      - {series: 'workload_starts_total{instance="n1", namespace="shop", appname="web", orchestrator="kubernetes"}', values: *backoff}
      - {series: 'workload_exits_by_cause_total{instance="n1", namespace="shop", appname="web", orchestrator="kubernetes", cause="unknown"}', values: *backoff}
      - {series: 'workload_restarts_total{instance="n1", namespace="shop", appname="quits", pod="quits-0", containerID="5e1a.quits"}', values: *backoff}
      - {series: 'workload_starts_total{instance="n1", namespace="shop", appname="quits", orchestrator="kubernetes"}', values: *backoff}
      - {series: 'workload_exits_by_cause_total{instance="n1", namespace="shop", appname="quits", orchestrator="kubernetes", cause="completed"}', values: *backoff}
      - {series: 'workload_restarts_total{instance="n1", appname="db.service", containerID="db.service"}', values: *backoff}
      - {series: 'workload_starts_total{instance="n1", appname="db.service", orchestrator="systemd"}', values: *backoff}
      - {series: 'workload_exits_by_cause_total{instance="n1", appname="db.service", orchestrator="systemd", cause="error"}', values: *backoff}
      # This worker is meant to exit after each batch.
      - {series: 'workload_restarts_total{instance="n1", appname="worker.service", containerID="worker.service"}', values: 0+1x100}
      - {series: 'workload_starts_total{instance="n1", appname="worker.service", orchestrator="systemd"}', values: 0+1x100}
      - {series: 'workload_exits_by_cause_total{instance="n1", appname="worker.service", orchestrator="systemd", cause="completed"}', values: 0+1x100}
      # This namesake is rolled out every two minutes, and has restarted twice.
      - {series: 'workload_restarts_total{instance="n1", namespace="staging", appname="web", pod="web-5c2-y", containerID="77ab.web"}', values: 0 1 2x100}
      - {series: 'workload_starts_total{instance="n1", namespace="staging", appname="web", orchestrator="kubernetes"}', values: 0+0.5x100}
      - {series: 'workload_exits_by_cause_total{instance="n1", namespace="staging", appname="web", orchestrator="kubernetes", cause="unknown"}', values: 0+0.5x100}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertname="WorkloadRestartLoop", alertstate="firing", appname="web"}[59m30s])
        eval_time: 70m
        exp_samples:
          - labels: '{alertname="WorkloadRestartLoop", alertstate="firing", severity="warning", instance="n1", namespace="shop", appname="web", orchestrator="kubernetes"}'
            value: 60
    alert_rule_test:
      - {alertname: WorkloadRestartLoop, eval_time: 5m, exp_alerts: []}
      - alertname: WorkloadRestartLoop
        eval_time: 69m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, namespace: shop, appname: web, orchestrator: kubernetes}
            exp_annotations:
              summary: shop/web on n1 keeps exiting and starting
              action: &log Read its log. workload_exits_by_cause_total and /incidents say why it ends.
          - exp_labels: {severity: warning, instance: n1, namespace: shop, appname: quits, orchestrator: kubernetes}
            exp_annotations: {summary: shop/quits on n1 keeps exiting and starting, action: *log}
          - exp_labels: {severity: warning, instance: n1, appname: db.service, orchestrator: systemd}
            exp_annotations: {summary: db.service on n1 keeps exiting and starting, action: *log}
      - {alertname: WorkloadRestartLoop, eval_time: 82m, exp_alerts: []}

  - name: a Job that has given up fires once; a CronJob's until a later one succeeds on any node
    interval: 1m
    input_series:
      - {series: 'workload_state{instance="n1", namespace="shop", appname="migrate", entrypoint="main", orchestrator="kubernetes", owner_kind="Job", state="failed"}', values: 1x40}
      - {series: 'workload_last_exit_timestamp_seconds{instance="n1", namespace="shop", appname="migrate", entrypoint="main", orchestrator="kubernetes", cause="error"}', values: 0x40}
      - {series: 'workload_state{instance="n1", namespace="shop", appname="backup", entrypoint="main", orchestrator="kubernetes", owner_kind="CronJob", state="failed"}', values: 1x40}
      # The series of its failure expire, while the failed pod stays.
      - {series: 'workload_last_exit_timestamp_seconds{instance="n1", namespace="shop", appname="backup", entrypoint="main", orchestrator="kubernetes", cause="error"}', values: 30x29 stale}
      - {series: 'workload_last_success_timestamp_seconds{instance="n2", namespace="shop", appname="backup", entrypoint="main", orchestrator="kubernetes"}', values: 10x19 1200x20}
      - {series: 'workload_state{instance="n1", namespace="shop", appname="report", entrypoint="main", orchestrator="kubernetes", owner_kind="Job", state="stopped"}', values: 1x40}
    promql_expr_test:
      - expr: count by (appname) (ALERTS{alertname="WorkloadJobFailed"})
        eval_time: 35m
        exp_samples: [{labels: '{appname="migrate"}', value: 1}]
    alert_rule_test:
      - {alertname: WorkloadJobFailed, eval_time: 0m, exp_alerts: []}
      - {alertname: WorkloadContainerFailed, eval_time: 10m, exp_alerts: []}
      - alertname: WorkloadJobFailed
        eval_time: 10m
        exp_alerts:
          - &migrate
            exp_labels: {severity: warning, namespace: shop, appname: migrate, owner_kind: Job}
            exp_annotations:
              summary: The Job shop/migrate has failed, and does not try again
              action: &runs /runs on its node says why. Read its pod's log, and then run it again or delete the Job.
          - exp_labels: {severity: warning, namespace: shop, appname: backup, owner_kind: CronJob}
            exp_annotations: {summary: 'The CronJob shop/backup has failed, and does not try again', action: *runs}
      - {alertname: WorkloadJobFailed, eval_time: 21m, exp_alerts: [*migrate]}
