# promtool test rules alerts_jobs_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a failed job fires once, through a skipped and a running one, until one succeeds
    interval: 1m
    input_series:
      - {series: 'workload_timer_last_result{instance="n1", appname="backup", timer="backup.timer", result="failed"}', values: _x5 1x9 stale}
      - {series: 'workload_timer_last_result{instance="n1", appname="backup", timer="backup.timer", result="skipped"}', values: _x15 1x9 stale}
      - {series: 'workload_timer_last_result{instance="n1", appname="backup", timer="backup.timer", result="running"}', values: _x25 1x9 stale}
      - {series: 'workload_timer_last_result{instance="n1", appname="backup", timer="backup.timer", result="completed"}', values: _x35 1x20}
      - {series: 'workload_last_exit_timestamp_seconds{instance="n1", appname="backup", cause="start_failed"}', values: _x5 300x29 stale}
      - {series: 'workload_last_exit_timestamp_seconds{instance="n1", appname="backup", cause="completed"}', values: _x35 2100x20}
      - {series: 'workload_state{instance="n1", containerID="backup.service", appname="backup", orchestrator="systemd", state="failed"}', values: _x5 1x9 stale}
      # Debian's own are often skipped, and a service without a timer is no job.
      - {series: 'workload_timer_last_result{instance="n1", appname="apt-daily", timer="apt-daily.timer", result="skipped"}', values: 1x55}
      - {series: 'workload_last_exit_timestamp_seconds{instance="n1", appname="web", cause="error"}', values: 0x55}
    alert_rule_test:
      - {alertname: WorkloadTimerJobFailed, eval_time: 4m, exp_alerts: []}
      - {alertname: WorkloadUnitFailed, eval_time: 10m, exp_alerts: []}
      - alertname: WorkloadTimerJobFailed
        eval_time: 5m
        exp_alerts: &failed
          - exp_labels: {severity: warning, instance: n1, appname: backup, timer: backup.timer}
            exp_annotations:
              summary: The last run of backup.timer on n1 has failed
              action: The exporter's page and /runs say why. Read the journal of its service, and then start that again.
      - {alertname: WorkloadTimerJobFailed, eval_time: 22m, exp_alerts: *failed}
      - {alertname: WorkloadTimerJobFailed, eval_time: 32m, exp_alerts: *failed}
      - {alertname: WorkloadTimerJobFailed, eval_time: 39m, exp_alerts: []}

  - name: a job hangs after two of its periods; a daemon that a timer has started, and a run by hand, do not
    interval: 1m
    input_series:
      # It is due every 50 minutes, and its second run never ends.
      - {series: 'workload_timer_last_trigger_timestamp_seconds{instance="n1", timer="sync.timer"}', values: 0x49 3000x200}
      - {series: 'workload_timer_next_trigger_timestamp_seconds{instance="n1", timer="sync.timer"}', values: 3000x49 stale}
      - {series: 'workload_timer_last_result{instance="n1", timer="sync.timer", result="running"}', values: _x50 1x200}
      - {series: 'workload_timer_last_trigger_timestamp_seconds{instance="n1", timer="late-daemon.timer"}', values: _x5 300x245}
      - {series: 'workload_timer_next_trigger_timestamp_seconds{instance="n1", timer="late-daemon.timer"}', values: 300x4 stale}
      - {series: 'workload_timer_last_result{instance="n1", timer="late-daemon.timer", result="running"}', values: _x5 1x245}
      - {series: 'workload_timer_last_trigger_timestamp_seconds{instance="n1", timer="by-hand.timer"}', values: 0x250}
      - {series: 'workload_timer_next_trigger_timestamp_seconds{instance="n1", timer="by-hand.timer"}', values: 86400x250}
      - {series: 'workload_timer_last_result{instance="n1", timer="by-hand.timer", result="running"}', values: 1x250}
    alert_rule_test:
      - {alertname: WorkloadTimerJobHangs, eval_time: 150m, exp_alerts: []}
      - alertname: WorkloadTimerJobHangs
        eval_time: 230m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, timer: sync.timer}
            exp_annotations:
              summary: The job of sync.timer on n1 has run for 3h 0m 0s, and keeps the next from starting
              action: See what it waits for, and stop its service. TimeoutStartSec= ends such a run by itself.

  - name: refused forks fire as they rise, also at a start or for a slice; old ones do not
    interval: 1m
    input_series:
      - {series: 'workload_pids_refused_total{instance="n1", containerID="a", appname="mailer"}', values: 0x14 110x20}
      - {series: 'workload_pids_refused_total{instance="n1", containerID="b", appname="burst"}', values: _x15 179x20}
      - {series: 'workload_start_time_seconds{instance="n1", containerID="b", appname="burst"}', values: _x15 890x20}
      - {series: 'workload_group_pids_refused_total{instance="n1", cgroup="/batch.slice"}', values: 0x14 3x20}
      - {series: 'workload_pids_refused_total{instance="n1", containerID="c", appname="old"}', values: 7x35}
      - {series: 'workload_start_time_seconds{instance="n1", containerID="c", appname="old"}', values: -9000x35}
    alert_rule_test:
      - {alertname: WorkloadForksRefused, eval_time: 14m, exp_alerts: []}
      - alertname: WorkloadForksRefused
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, containerID: a, appname: mailer}
            exp_annotations:
              summary: mailer on n1 was refused a new process or thread
              action: &raise Raise its limit, with TasksMax= or --pids-limit, or find what leaks processes or threads.
          - exp_labels: {severity: warning, instance: n1, containerID: b, appname: burst}
            exp_annotations: {summary: burst on n1 was refused a new process or thread, action: *raise}
          - exp_labels: {severity: warning, instance: n1, cgroup: /batch.slice}
            exp_annotations: {summary: /batch.slice on n1 was refused a new process or thread, action: *raise}
      - {alertname: WorkloadForksRefused, eval_time: 26m, exp_alerts: []}
