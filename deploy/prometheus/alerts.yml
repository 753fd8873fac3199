groups:
  - name: workloads
    rules:
      # The count of a new cause is held at 0 for a minute, so the time of the last exit makes this fire at once. The
      # last line is for a kill that its workload survived, or that has no name.
      - alert: WorkloadOOMKilled
        expr: |
          round(increase(workload_exits_by_cause_total{cause=~"oom.*"}[5m])) > 0
            or (time() - max_over_time(workload_last_exit_timestamp_seconds{cause=~"oom.*"}[5m]) < 300) * 0 + 1
            or ignoring (cause) increase(workload_oom_kills_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ with $labels.namespace }}{{ . }}/{{ end }}{{ or $labels.appname "An unnamed workload" }} on {{ $labels.instance }}
            {{ if $labels.cause }}was killed for memory: {{ $value }} × {{ $labels.cause }}{{ else }}lost a process to the OOM killer{{ end }}
          action: The exporter's page and /incidents say which limit was hit. Raise that limit or find the leak.

      - alert: WorkloadUnitFailed
        expr: |
          workload_state{orchestrator="systemd", state="failed"}
            unless on (job, instance, namespace, appname, entrypoint) workload_timer_last_result{result="failed"}
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: '{{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.containerID }} on {{ $labels.instance }} has failed'
          action: Read its journal, and then start it again or run `systemctl reset-failed`.

      # The second line holds it through a run that is skipped or still going. The result is absent for a step as a run ends.
      - alert: WorkloadTimerJobFailed
        expr: |
          max without (result) (workload_timer_last_result{result="failed"})
            or max without (result) (workload_timer_last_result)
              and ignoring (timer, cause) workload_last_exit_timestamp_seconds{cause!~"completed|stopped|unknown"}
        keep_firing_for: 2m
        labels: {severity: warning}
        annotations:
          summary: 'The last run of {{ $labels.timer }} on {{ $labels.instance }} has failed'
          action: The exporter's page and /runs say why. Read the journal of its service, and then start that again.

      # While a job runs, systemd has no next time for its timer. So this remembers the longest wait between two triggers.
      - record: timer:workload_timer_period_seconds:max
        expr: |
          workload_timer_next_trigger_timestamp_seconds - workload_timer_last_trigger_timestamp_seconds
              > last_over_time(timer:workload_timer_period_seconds:max[1h])
            or last_over_time(timer:workload_timer_period_seconds:max[1h]) and workload_timer_last_trigger_timestamp_seconds
            or workload_timer_next_trigger_timestamp_seconds - workload_timer_last_trigger_timestamp_seconds

      - alert: WorkloadTimerJobHangs
        expr: |
          time() - workload_timer_last_trigger_timestamp_seconds > clamp_min(2 * timer:workload_timer_period_seconds:max, 3600)
            and ignoring (result) workload_timer_last_result{result="running"}
            unless workload_timer_next_trigger_timestamp_seconds
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'The job of {{ $labels.timer }} on {{ $labels.instance }} has run for {{ $value | humanizeDuration }}, and keeps the next from starting'
          action: See what it waits for, and stop its service. TimeoutStartSec= ends such a run by itself.

      # A workload that is refused as it starts has never had a lower count.
      - alert: WorkloadForksRefused
        expr: |
          increase(workload_pids_refused_total[10m]) > 0
            or workload_pids_refused_total > 0 and on (job, instance, containerID) time() - workload_start_time_seconds < 600
            or increase(workload_group_pids_refused_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: '{{ or $labels.appname $labels.pod $labels.cgroup }} on {{ $labels.instance }} was refused a new process or thread'
          action: Raise its limit, with TasksMax= or --pids-limit, or find what leaks processes or threads.

      # A runtime lists a failed container until someone removes it, so this ends after an hour.
      - alert: WorkloadContainerFailed
        expr: |
          workload_state{orchestrator!="systemd", owner_kind!~"Job|CronJob", state="failed"}
            and ignoring (containerID, name, namespace, owner_kind, pod, state, cause)
              time() - max_over_time(workload_last_exit_timestamp_seconds{cause!~"completed|stopped|unknown"}[1h]) < 3600
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: '{{ with $labels.namespace }}{{ . }}/{{ end }}{{ or $labels.name $labels.appname }} on {{ $labels.instance }} has failed, and nothing restarts it'
          action: The exporter's page and /incidents say why. Read its log, and then start it again or remove it.

      # A CronJob's next Job may run on another node, so this compares its latest success and failure across all of them.
      - alert: WorkloadJobFailed
        expr: |
          max by (job, cluster, namespace, appname, owner_kind) (
            workload_state{owner_kind="Job", state="failed"}
            or
            workload_state{owner_kind="CronJob", state="failed"} unless on (job, cluster, namespace, appname, entrypoint) (
              max by (job, cluster, namespace, appname, entrypoint) (workload_last_success_timestamp_seconds)
              >
              max by (job, cluster, namespace, appname, entrypoint) (
                workload_last_exit_timestamp_seconds{cause!="completed"}
                  and on (job, instance, namespace, appname, entrypoint) workload_state{owner_kind="CronJob", state="failed"}
                or 0 * workload_state{owner_kind="CronJob", state="failed"}
              )
            )
          )
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: 'The {{ $labels.owner_kind }} {{ $labels.namespace }}/{{ $labels.appname }} has failed, and does not try again'
          action: /runs on its node says why. Read its pod's log, and then run it again or delete the Job.

      - alert: WorkloadUnhealthy
        expr: workload_health_status{status="unhealthy"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.appname }} on {{ $labels.instance }} fails its health check'
          action: Inspect the container with its runtime, which keeps the check's last output.

      - alert: WorkloadNearMemoryLimit
        expr: |
          workload_memory_headroom_bytes / workload_memory_headroom_limit_bytes{cgroup=""} < 0.1
          or
            min without (containerID, appname, entrypoint, namespace, pod) (
              workload_memory_headroom_bytes / ignoring (cgroup) group_right workload_memory_headroom_limit_bytes{cgroup!=""}
            ) * on (job, instance, cgroup) group_left (namespace, pod) (
              workload_group_memory_limit_bytes ^ 0
                or on (job, instance, cgroup) group by (job, instance, cgroup) (workload_memory_headroom_limit_bytes)
            ) < 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ with $labels.namespace }}{{ . }}/{{ end }}{{ or $labels.appname $labels.pod $labels.cgroup }} on {{ $labels.instance }} has {{ $value | humanizePercentage }} of its memory limit left'
          action: Raise the limit or shed load, before the kernel kills a process. Dropping caches will not help.

      - alert: WorkloadNodeLowOnMemory
        expr: workload_node_memory_headroom_bytes / workload_node_memory_bytes < 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} has {{ $value | humanizePercentage }} of its memory left'
          action: Move or limit the largest workload. If the workloads are small, `workload_exporter check` on the node names what else is large.

      # This one needs --collector.descriptors.
      - alert: WorkloadNearDescriptorLimit
        expr: workload_open_files_ratio > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'A process of {{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.appname }} on {{ $labels.instance }} has {{ $value | humanizePercentage }} of its descriptors in use'
          action: Raise its limit, with LimitNOFILE= or --ulimit nofile, or find the leak. At the limit it can open no file and accept no connection.

      # This one needs --collector.disk.
      - alert: WorkloadStorageFillingUp
        expr: |
          workload_storage_available_bytes / workload_storage_size_bytes < 0.05
            or workload_storage_available_bytes / workload_storage_size_bytes < 0.25
              and predict_linear(workload_storage_available_bytes[1h], 6 * 3600) < 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.device }} on {{ $labels.instance }}, which holds the storage of {{ $labels.orchestrator }}, has {{ $value | humanizePercentage }} left.
            The largest:{{ range printf "sort_desc(topk(3, sum by (appname) (workload_disk_bytes{instance=%q}) or workload_volume_bytes{instance=%q}))" $labels.instance $labels.instance | query }}
            {{ with .Labels.volume }}volume {{ . }}{{ else }}{{ .Labels.appname }}{{ end }} ({{ .Value | humanize1024 }}B){{ end }}
          action: Limit the logs, or move what a container writes to a volume. If all of these are small, prune the images and the build cache.

      # A pod or slice counts the throttling by its quota. Its workloads do not.
      - alert: WorkloadThrottled
        expr: |
          rate(workload_cpu_throttled_periods_total[5m]) / rate(workload_cpu_periods_total[5m]) > 0.25
          or
          rate(workload_group_cpu_throttled_periods_total[5m]) / rate(workload_group_cpu_periods_total[5m]) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: '{{ with $labels.namespace }}{{ . }}/{{ end }}{{ or $labels.appname $labels.pod $labels.cgroup }} on {{ $labels.instance }} is throttled in {{ $value | humanizePercentage }} of its cpu periods'
          action: Raise its cpu quota, or give it no more threads than the quota has cores.

      # A workload that has a limit on its io is meant to wait for it.
      - alert: WorkloadStalled
        expr: |
          rate(workload_pressure_seconds_total{stall="full", resource!="io"}[5m]) > 0.2
            or (
              rate(workload_pressure_seconds_total{stall="full", resource="io"}[5m]) > 0.2
                unless on (instance, containerID) workload_io_limit_bytes_per_second
                unless on (instance, containerID) workload_io_limit_requests_per_second
            )
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: '{{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.appname }} on {{ $labels.instance }} waits for {{ $labels.resource }} {{ $value | humanizePercentage }} of the time'
          action: Check its limits and its slice's. If they are not met, find the neighbour that uses the resource, and move one of the two.

      # The first half goes by the runtime's own restarts, which hold through a back-off of five minutes. A service that is
      # meant to exit and start again is no loop. The second half is for an orchestrator that replaces its containers.
      - alert: WorkloadRestartLoop
        expr: |
          (
            sum without (cause) (increase(workload_exits_by_cause_total{cause!~"completed|stopped"}[1h])) > 0
              or increase(workload_starts_total{orchestrator="kubernetes"}[1h])
          ) and on (job, instance, namespace, appname, entrypoint) (
            increase(workload_restarts_total[1h]) >= 4 and increase(workload_restarts_total[10m]) > 0
          )
          or
          sum without (cause) (increase(workload_exits_by_cause_total{cause!~"completed|stopped|unknown|node_down"}[15m])) >= 5
            and increase(workload_starts_total[15m]) >= 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: '{{ with $labels.namespace }}{{ . }}/{{ end }}{{ $labels.appname }} on {{ $labels.instance }} keeps exiting and starting'
          action: Read its log. workload_exits_by_cause_total and /incidents say why it ends.

  - name: workload_exporter
    rules:
      # A comparison with time() would depend on the node's clock.
      - alert: WorkloadExporterStale
        expr: workload_exporter_last_step_timestamp_seconds == workload_exporter_last_step_timestamp_seconds offset 3m
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: 'The exporter on {{ $labels.instance }} has stopped measuring, so no workload alert can fire there'
          action: Read its log for a read that hangs, then restart it.

      - alert: WorkloadExporterDown
        expr: up{job="workload_exporter"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: 'The exporter on {{ $labels.instance }} cannot be scraped'
          action: Prometheus' targets page has the error. Check that the exporter runs and that its port can be reached.

      - alert: WorkloadExporterWithoutCgroupV2
        expr: workload_exporter_cgroup_v2 == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: 'The exporter on {{ $labels.instance }} sees no cgroup v2, so it reports no workload'
          action: Run `workload_exporter check` on the node. It names the mount or kernel argument that is missing.
