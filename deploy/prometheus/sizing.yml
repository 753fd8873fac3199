# These compare each app's limits and requests with what it has used in the last week, across its replicas, nodes and
# restarts. The dashboard's row "Sizing" shows them.
groups:
  # Of an app's replicas, each of these has the one that uses or may use the most.
  - name: sizing
    interval: 1m
    rules:
      - record: app:workload_memory_working_set_bytes:max
        expr: max by (job, namespace, appname, entrypoint) (workload_memory_working_set_bytes)
      - record: app:workload_memory_working_set_bytes_high_watermark:max
        expr: max by (job, namespace, appname, entrypoint) (workload_memory_working_set_bytes_high_watermark)
      # The kernel's peak has every spike and the page cache. A job that no scrape has seen has only that of its exit.
      - record: app:workload_memory_peak_bytes:max
        expr: max by (job, namespace, appname, entrypoint) (workload_memory_peak_bytes or workload_last_exit_memory_peak_bytes)
      - record: app:workload_memory_limit_bytes:max
        expr: max by (job, namespace, appname, entrypoint) (workload_memory_limit_bytes)
      - record: app:workload_memory_request_bytes:max
        expr: max by (job, namespace, appname, entrypoint) (workload_memory_request_bytes)
      # What has been set aside for it is its request, or else a limit that it shares with no other.
      - record: app:workload_memory_allotted_bytes:max
        expr: |
          max by (job, namespace, appname, entrypoint) (workload_memory_request_bytes > 0)
            or max by (job, namespace, appname, entrypoint) (
              workload_memory_limit_bytes unless on (job, instance, containerID) workload_limit_info{resource="memory"}
            )
      - record: app:workload_memory_headroom_ratio:min
        expr: min by (job, namespace, appname, entrypoint) (workload_memory_headroom_bytes / ignoring (cgroup) workload_memory_headroom_limit_bytes)
      - record: app:workload_cpu_cores:max
        expr: max by (job, namespace, appname, entrypoint) (sum without (mode) (rate(workload_cpu_seconds_total[2m])))
      - record: app:workload_cpu_usage_cores_high_watermark:max
        expr: max by (job, namespace, appname, entrypoint) (workload_cpu_usage_cores_high_watermark)
      - record: app:workload_cpu_limit_cores:max
        expr: max by (job, namespace, appname, entrypoint) (workload_cpu_limit_cores)
      - record: app:workload_cpu_request_cores:max
        expr: max by (job, namespace, appname, entrypoint) (workload_cpu_request_cores)
      # Before Linux 6.6, only a workload's own quota shows.
      - record: app:workload_cpu_held_back_ratio:max
        expr: |
          max by (job, namespace, appname, entrypoint) (
            rate(workload_cpu_held_back_seconds_total[2m]) or rate(workload_cpu_throttled_seconds_total[2m])
          )

  - name: sizing_week
    interval: 4m
    rules:
      - record: app:workload_memory_working_set_bytes:median7d
        expr: quantile_over_time(0.5, app:workload_memory_working_set_bytes:max[7d])
      - record: app:workload_memory_working_set_bytes:max7d
        expr: max_over_time(app:workload_memory_working_set_bytes_high_watermark:max[7d])
      - record: app:workload_memory_peak_bytes:max7d
        expr: max_over_time(app:workload_memory_peak_bytes:max[7d])
      - record: app:workload_cpu_cores:median7d
        expr: quantile_over_time(0.5, app:workload_cpu_cores:max[7d])
      - record: app:workload_cpu_cores:max7d
        expr: max_over_time(app:workload_cpu_usage_cores_high_watermark:max[7d])
      - record: app:workload_cpu_held_back_ratio:avg7d
        expr: avg_over_time(app:workload_cpu_held_back_ratio:max[7d])
      - record: app:workload_oom_kills:increase7d
        expr: round(sum by (job, namespace, appname, entrypoint) (increase(workload_oom_kills_total{appname!=""}[7d])))

      # An app is starved of memory if it was killed at a limit or came within a tenth of one, and of cpu if it was held
      # back for a tenth of the time.
      - record: app:workload_starved:bool7d
        expr: |
          group by (job, namespace, appname, entrypoint) (
            increase(workload_exits_by_cause_total{cause=~"oom_own_limit|oom_parent_limit"}[7d]) > 0
              or min_over_time(app:workload_memory_headroom_ratio:min[7d]) < 0.1
          )
        labels: {resource: memory}
      - record: app:workload_starved:bool7d
        expr: group by (job, namespace, appname, entrypoint) (app:workload_cpu_held_back_ratio:avg7d > 0.1)
        labels: {resource: cpu}
      # It hoards if it has never used half of what it has been allotted.
      - record: app:workload_hoards:bool7d
        expr: |
          group by (job, namespace, appname, entrypoint) (app:workload_memory_peak_bytes:max7d < app:workload_memory_allotted_bytes:max / 2)
        labels: {resource: memory}
      - record: app:workload_hoards:bool7d
        expr: group by (job, namespace, appname, entrypoint) (app:workload_cpu_cores:max7d < app:workload_cpu_request_cores:max / 2)
        labels: {resource: cpu}
