rule_files: [alerts.yml]

tests:
  - name: storage that will be full within hours, and one that is as full but steady
    interval: 1m
    input_series:
      - {series: 'workload_storage_size_bytes{instance="a",orchestrator="docker",device="/dev/sda"}', values: 10000x30}
      - {series: 'workload_storage_available_bytes{instance="a",orchestrator="docker",device="/dev/sda"}', values: 2300-10x30}
      - {series: 'workload_storage_size_bytes{instance="b",orchestrator="docker",device="/dev/sda"}', values: 10000x30}
      - {series: 'workload_storage_available_bytes{instance="b",orchestrator="docker",device="/dev/sda"}', values: 2000x30}
      - {series: 'workload_disk_bytes{instance="a",appname="web",type="layer"}', values: 1024x30}
      - {series: 'workload_disk_bytes{instance="a",appname="web",type="log"}', values: 3072x30}
      - {series: 'workload_disk_bytes{instance="a",appname="cache",type="layer"}', values: 1024x30}
      - {series: 'workload_disk_bytes{instance="a",appname="proxy",type="layer"}', values: 1x30}
      - {series: 'workload_disk_bytes{instance="b",appname="elsewhere",type="layer"}', values: 8000x30}
      - {series: 'workload_volume_bytes{instance="a",volume="db"}', values: 2048x30}
    alert_rule_test:
      - alertname: WorkloadStorageFillingUp
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, orchestrator: docker, device: /dev/sda}
            exp_annotations:
              summary: '/dev/sda on a, which holds the storage of docker, has 20% left. The largest: web (4kiB) volume db (2kiB) cache (1kiB)'
              action: Limit the logs, or move what a container writes to a volume. If all of these are small, prune the images and the build cache.
      - {alertname: WorkloadStorageFillingUp, eval_time: 5m}
