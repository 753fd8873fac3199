# promtool test rules alerts_exits_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a kill fires at once and names its cause; an old one and another cause do not
    interval: 1m
    input_series:
      # The kernel counts 19 processes for 8 containers.
      - {series: 'workload_oom_kills_total{instance="n1", appname="web"}', values: 0x4 19x20}
      - {series: 'workload_exits_by_cause_total{instance="n1", appname="web", cause="oom_own_limit"}', values: 0x4 8x20}
      # This cause is new, and still held.
      - {series: 'workload_last_exit_timestamp_seconds{instance="n1", appname="db", cause="oom_daemon"}', values: _x5 290x20}
      - {series: 'workload_oom_kills_total{instance="n1"}', values: 0x4 1x20}
      - {series: 'workload_oom_kills_total{instance="n1", appname="old"}', values: 7x23}
      - {series: 'workload_last_exit_timestamp_seconds{instance="n1", appname="old", cause="oom_node"}', values: -900x23}
      - {series: 'workload_last_exit_timestamp_seconds{instance="n1", appname="bug", cause="error"}', values: _x5 290x20}
    alert_rule_test:
      - {alertname: WorkloadOOMKilled, eval_time: 4m, exp_alerts: []}
      - alertname: WorkloadOOMKilled
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, appname: web, cause: oom_own_limit}
            exp_annotations:
              summary: 'web on n1 was killed for memory: 8 × oom_own_limit'
              action: &raise The exporter's page and /incidents say which limit was hit. Raise that limit or find the leak.
          - exp_labels: {severity: warning, instance: n1, appname: db, cause: oom_daemon}
            exp_annotations: {summary: 'db on n1 was killed for memory: 1 × oom_daemon', action: *raise}
          - exp_labels: {severity: warning, instance: n1}
            exp_annotations: {summary: An unnamed workload on n1 lost a process to the OOM killer, action: *raise}
      - {alertname: WorkloadOOMKilled, eval_time: 11m, exp_alerts: []}

  - name: a failed unit fires for as long as it is; a failed container for an hour; a stopped or forgotten one does not
    interval: 1m
    input_series:
      - {series: 'workload_state{instance="n1", containerID="db.service", orchestrator="systemd", state="failed"}', values: 1x90}
      - {series: 'workload_state{instance="n1", containerID="web.service", orchestrator="systemd", state="stopped"}', values: 1x90}
      - {series: 'workload_state{instance="n1", containerID="4f", name="shop-1", appname="shop", orchestrator="docker", state="failed"}', values: 1x90}
      # The app's series end with its retention.
      - {series: 'workload_last_exit_timestamp_seconds{instance="n1", appname="shop", orchestrator="docker", cause="error"}', values: 0x15 stale}
      - {series: 'workload_state{instance="n1", containerID="5a", appname="forgotten", orchestrator="docker", state="failed"}', values: 1x90}
    alert_rule_test:
      - {alertname: WorkloadUnitFailed, eval_time: 1m, exp_alerts: []}
      - alertname: WorkloadUnitFailed
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, containerID: db.service, orchestrator: systemd, state: failed}
            exp_annotations:
              summary: db.service on n1 has failed
              action: Read its journal, and then start it again or run `systemctl reset-failed`.
      - alertname: WorkloadContainerFailed
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, containerID: 4f, name: shop-1, appname: shop, orchestrator: docker, state: failed}
            exp_annotations:
              summary: shop-1 on n1 has failed, and nothing restarts it
              action: The exporter's page and /incidents say why. Read its log, and then start it again or remove it.
      - {alertname: WorkloadContainerFailed, eval_time: 61m, exp_alerts: []}

  - name: a check that keeps failing fires; one that recovers does not
    interval: 1m
    input_series:
      - {series: 'workload_health_status{instance="n1", appname="web", status="unhealthy"}', values: 1x10}
      - {series: 'workload_health_status{instance="n1", appname="db", status="unhealthy"}', values: 1x3 0x7}
      - {series: 'workload_health_status{instance="n1", appname="db", status="healthy"}', values: 0x3 1x7}
    alert_rule_test:
      - {alertname: WorkloadUnhealthy, eval_time: 4m, exp_alerts: []}
      - alertname: WorkloadUnhealthy
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, appname: web, status: unhealthy}
            exp_annotations:
              summary: web on n1 fails its health check
              action: Inspect the container with its runtime, which keeps the check's last output.

  - name: failing again and again fires; a timer's job, rollouts, a scale-down and unknown causes do not
    interval: 1m
    input_series:
      - {series: 'workload_starts_total{instance="n1", appname="web"}', values: 0+0.5x30}
      - {series: 'workload_exits_by_cause_total{instance="n1", appname="web", cause="error"}', values: 0+0.25x30}
      - {series: 'workload_exits_by_cause_total{instance="n1", appname="web", cause="signal"}', values: 0+0.25x30}
      - {series: 'workload_starts_total{instance="n1", appname="job"}', values: 0+2x30}
      - {series: 'workload_exits_by_cause_total{instance="n1", appname="job", cause="completed"}', values: 0+1x30}
      - {series: 'workload_exits_by_cause_total{instance="n1", appname="job", cause="stopped"}', values: 0+1x30}
      - {series: 'workload_starts_total{instance="n1", appname="sync", namespace="user-1000"}', values: 0+1x30}
      - {series: 'workload_exits_by_cause_total{instance="n1", appname="sync", namespace="user-1000", cause="unknown"}', values: 0+1x30}
      - {series: 'workload_starts_total{instance="n1", appname="shrunk"}', values: 9x30}
      - {series: 'workload_exits_by_cause_total{instance="n1", appname="shrunk", cause="unknown"}', values: 0x10 9x20}
    alert_rule_test:
      - {alertname: WorkloadRestartLoop, eval_time: 12m, exp_alerts: []}
      - alertname: WorkloadRestartLoop
        eval_time: 22m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, appname: web}
            exp_annotations:
              summary: web on n1 keeps exiting and starting
              action: Read its log. workload_exits_by_cause_total and /incidents say why it ends.
