# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: 900 of 1024 descriptors fire once that lasts; a burst and three quarters do not
    interval: 1m
    input_series:
      - {series: 'workload_open_files_ratio{instance="n1", appname="web"}', values: 0.87890625x10}
      - {series: 'workload_open_files_ratio{instance="n1", appname="burst"}', values: 0.1x4 0.99x2 0.1x3}
      - {series: 'workload_open_files_ratio{instance="n1", appname="roomy"}', values: 0.75x10}
    alert_rule_test:
      - {alertname: WorkloadNearDescriptorLimit, eval_time: 4m, exp_alerts: []}
      - alertname: WorkloadNearDescriptorLimit
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, appname: web}
            exp_annotations:
              summary: A process of web on n1 has 87.89% of its descriptors in use
              action: Raise its limit, with LimitNOFILE= or --ulimit nofile, or find the leak. At the limit it can open no file and accept no connection.

  - name: a lasting 5% of headroom fires; a spike, a database full of cache and a limit above the node's memory do not
    interval: 1m
    input_series:
      - {series: 'workload_memory_headroom_bytes{instance="n1", appname="web"}', values: 5x10}
      - {series: 'workload_memory_headroom_limit_bytes{instance="n1", appname="web"}', values: 100x10}
      - {series: 'workload_memory_headroom_bytes{instance="n1", appname="spike"}', values: 90x5 1x5}
      - {series: 'workload_memory_headroom_limit_bytes{instance="n1", appname="spike"}', values: 100x10}
      - {series: 'workload_memory_headroom_bytes{instance="n1", appname="db"}', values: 70x10}
      - {series: 'workload_memory_headroom_limit_bytes{instance="n1", appname="db"}', values: 100x10}
      - {series: 'workload_memory_working_set_bytes{instance="n1", appname="db"}', values: 95x10}
      - {series: 'workload_memory_limit_bytes{instance="n1", appname="db"}', values: 100x10}
      - {series: 'workload_memory_headroom_bytes{instance="n1", appname="vast"}', values: 500x10}
      - {series: 'workload_memory_limit_bytes{instance="n1", appname="vast"}', values: 99999x10}
    alert_rule_test:
      - {alertname: WorkloadNearMemoryLimit, eval_time: 4m, exp_alerts: []}
      - alertname: WorkloadNearMemoryLimit
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, appname: web}
            exp_annotations:
              summary: web on n1 has 5% of its memory limit left
              action: Raise the limit or shed load, before the kernel kills a process. Dropping caches will not help.

  - name: a full pod or slice fires once, also without the collector "groups"; one with room does not
    interval: 1m
    input_series:
      - {series: 'workload_memory_headroom_bytes{instance="n1", appname="a"}', values: 2x10}
      - {series: 'workload_memory_headroom_limit_bytes{instance="n1", appname="a", cgroup="/pod1"}', values: 100x10}
      - {series: 'workload_memory_headroom_bytes{instance="n1", appname="b"}', values: 3x10}
      - {series: 'workload_memory_headroom_limit_bytes{instance="n1", appname="b", cgroup="/pod1"}', values: 100x10}
      - {series: 'workload_group_memory_limit_bytes{instance="n1", cgroup="/pod1", namespace="shop", pod="api-0"}', values: 100x10}
      - {series: 'workload_memory_headroom_bytes{instance="n1", appname="c"}', values: 50x10}
      - {series: 'workload_memory_headroom_limit_bytes{instance="n1", appname="c", cgroup="/pod2"}', values: 100x10}
      - {series: 'workload_memory_headroom_bytes{instance="n2", appname="a"}', values: 8x10}
      - {series: 'workload_memory_headroom_limit_bytes{instance="n2", appname="a", cgroup="/batch.slice"}', values: 200x10}
      - {series: 'workload_memory_headroom_bytes{instance="n2", appname="b"}', values: 8x10}
      - {series: 'workload_memory_headroom_limit_bytes{instance="n2", appname="b", cgroup="/batch.slice"}', values: 200x10}
    alert_rule_test:
      - alertname: WorkloadNearMemoryLimit
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, cgroup: /pod1, namespace: shop, pod: api-0}
            exp_annotations:
              summary: shop/api-0 on n1 has 2% of its memory limit left
              action: Raise the limit or shed load, before the kernel kills a process. Dropping caches will not help.
          - exp_labels: {severity: warning, instance: n2, cgroup: /batch.slice}
            exp_annotations:
              summary: /batch.slice on n2 has 4% of its memory limit left
              action: Raise the limit or shed load, before the kernel kills a process. Dropping caches will not help.

  - name: a node with 5% left fires; one with 15% does not
    interval: 1m
    input_series:
      - {series: 'workload_node_memory_headroom_bytes{instance="n1"}', values: 5x10}
      - {series: 'workload_node_memory_bytes{instance="n1"}', values: 100x10}
      - {series: 'workload_node_memory_headroom_bytes{instance="n2"}', values: 15x10}
      - {series: 'workload_node_memory_bytes{instance="n2"}', values: 100x10}
    alert_rule_test:
      - {alertname: WorkloadNodeLowOnMemory, eval_time: 4m, exp_alerts: []}
      - alertname: WorkloadNodeLowOnMemory
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1}
            exp_annotations:
              summary: n1 has 5% of its memory left
              action: Move or limit the largest workload. If the workloads are small, `workload_exporter check` on the node names what else is large.

  - name: half the periods fires, of a workload's quota or a group's; a tenth and an idle workload do not
    interval: 1m
    input_series:
      - {series: 'workload_cpu_periods_total{instance="n1", appname="web"}', values: 0+600x30}
      - {series: 'workload_cpu_throttled_periods_total{instance="n1", appname="web"}', values: 0+300x30}
      - {series: 'workload_cpu_periods_total{instance="n1", appname="mild"}', values: 0+600x30}
      - {series: 'workload_cpu_throttled_periods_total{instance="n1", appname="mild"}', values: 0+60x30}
      - {series: 'workload_cpu_periods_total{instance="n1", appname="idle"}', values: 50x30}
      - {series: 'workload_cpu_throttled_periods_total{instance="n1", appname="idle"}', values: 50x30}
      - {series: 'workload_group_cpu_periods_total{instance="n1", cgroup="/task.slice"}', values: 0+600x30}
      - {series: 'workload_group_cpu_throttled_periods_total{instance="n1", cgroup="/task.slice"}', values: 0+300x30}
      - {series: 'workload_group_cpu_periods_total{instance="n1", cgroup="/mild.slice"}', values: 0+600x30}
      - {series: 'workload_group_cpu_throttled_periods_total{instance="n1", cgroup="/mild.slice"}', values: 0+60x30}
    alert_rule_test:
      - {alertname: WorkloadThrottled, eval_time: 10m, exp_alerts: []}
      - alertname: WorkloadThrottled
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, appname: web}
            exp_annotations:
              summary: web on n1 is throttled in 50% of its cpu periods
              action: Raise its cpu quota, or give it no more threads than the quota has cores.
          - exp_labels: {severity: warning, instance: n1, cgroup: /task.slice}
            exp_annotations:
              summary: /task.slice on n1 is throttled in 50% of its cpu periods
              action: Raise its cpu quota, or give it no more threads than the quota has cores.

  - name: a full stall fires; a partial or short one does not
    interval: 1m
    input_series:
      - {series: 'workload_pressure_seconds_total{instance="n1", appname="db", resource="io", stall="full"}', values: 0+30x30}
      - {series: 'workload_pressure_seconds_total{instance="n1", appname="db", resource="cpu", stall="some"}', values: 0+50x30}
      - {series: 'workload_pressure_seconds_total{instance="n1", appname="db", resource="memory", stall="full"}', values: 0+3x30}
    alert_rule_test:
      - {alertname: WorkloadStalled, eval_time: 8m, exp_alerts: []}
      - alertname: WorkloadStalled
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, appname: db, resource: io, stall: full}
            exp_annotations:
              summary: db on n1 waits for io 50% of the time
              action: Check its limits and its slice's. If they are not met, find the neighbour that uses the resource, and move one of the two.

  - name: a backup that an io limit holds back is quiet, unless it waits for memory
    interval: 1m
    input_series:
      - {series: 'workload_pressure_seconds_total{instance="n1", containerID="backup", appname="backup", resource="io", stall="full"}', values: 0+54x30}
      - {series: 'workload_io_limit_bytes_per_second{instance="n1", containerID="backup", dev="/dev/sda", direction="read"}', values: 1048576x30}
      - {series: 'workload_pressure_seconds_total{instance="n1", containerID="scrub", appname="scrub", resource="io", stall="full"}', values: 0+54x30}
      - {series: 'workload_pressure_seconds_total{instance="n1", containerID="scrub", appname="scrub", resource="memory", stall="full"}', values: 0+30x30}
      - {series: 'workload_io_limit_requests_per_second{instance="n1", containerID="scrub", dev="/dev/sda", direction="read"}', values: 100x30}
    alert_rule_test:
      - alertname: WorkloadStalled
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, containerID: scrub, appname: scrub, resource: memory, stall: full}
            exp_annotations:
              summary: scrub on n1 waits for memory 50% of the time
              action: Check its limits and its slice's. If they are not met, find the neighbour that uses the resource, and move one of the two.

  - name: steps that stop fire; a wrong clock, a new node, one that has gone and one that is seldom scraped do not
    interval: 1m
    input_series:
      - {series: 'workload_exporter_last_step_timestamp_seconds{instance="n1"}', values: 0+60x5 300x15}
      - {series: 'workload_exporter_last_step_timestamp_seconds{instance="skewed"}', values: -9000+60x20}
      - {series: 'workload_exporter_last_step_timestamp_seconds{instance="new"}', values: _x12 720+60x8}
      - {series: 'workload_exporter_last_step_timestamp_seconds{instance="gone"}', values: 0+60x9 stale}
      - {series: 'workload_exporter_last_step_timestamp_seconds{instance="seldom"}', values: 0 _x3 240 _x3 480 _x3 720}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{instance=~"new|skewed|gone"}[1h])', eval_time: 14m, exp_samples: []}
    alert_rule_test:
      - {alertname: WorkloadExporterStale, eval_time: 6m, exp_alerts: []}
      - alertname: WorkloadExporterStale
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1}
            exp_annotations:
              summary: The exporter on n1 has stopped measuring, so no workload alert can fire there
              action: Read its log for a read that hangs, then restart it.

  - name: failing scrapes fire; a restart and another job do not
    interval: 1m
    input_series:
      - {series: 'up{job="workload_exporter", instance="n1"}', values: 0x10}
      - {series: 'up{job="workload_exporter", instance="n2"}', values: 1x6 0 0 1}
      - {series: 'up{job="other", instance="n3"}', values: 0x10}
    alert_rule_test:
      - {alertname: WorkloadExporterDown, eval_time: 4m, exp_alerts: []}
      - alertname: WorkloadExporterDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, job: workload_exporter, instance: n1}
            exp_annotations:
              summary: The exporter on n1 cannot be scraped
              action: Prometheus' targets page has the error. Check that the exporter runs and that its port can be reached.

  - name: cgroup v1 fires
    interval: 1m
    input_series:
      - {series: 'workload_exporter_cgroup_v2{instance="n1"}', values: 0x10}
      - {series: 'workload_exporter_cgroup_v2{instance="n2"}', values: 1x10}
    alert_rule_test:
      - {alertname: WorkloadExporterWithoutCgroupV2, eval_time: 4m, exp_alerts: []}
      - alertname: WorkloadExporterWithoutCgroupV2
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1}
            exp_annotations:
              summary: The exporter on n1 sees no cgroup v2, so it reports no workload
              action: Run `workload_exporter check` on the node. It names the mount or kernel argument that is missing.
