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
