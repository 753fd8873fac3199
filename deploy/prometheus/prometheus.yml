global:
  # The exporter's step follows any multiple of 5s.
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml
  - sizing.yml

scrape_configs:
  - job_name: workload_exporter
    static_configs:
      - targets: ["workload-exporter:9753"]
