global:
  # Keep this a multiple of --metrics.step (15s), or rate() ripples.
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: workload_exporter
    static_configs:
      - targets: ["workload-exporter:9753"]
