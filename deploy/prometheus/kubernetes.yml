# Scrapes the DaemonSet of ../kubernetes. Prometheus must be allowed to list and watch pods in its namespace.
global:
  scrape_interval: 15s

rule_files:
  - alerts.yml
  - sizing.yml

scrape_configs:
  - job_name: workload_exporter
    kubernetes_sd_configs:
      - role: pod
        namespaces:
          names: [workload-exporter]
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_name, __meta_kubernetes_pod_container_port_name]
        regex: workload-exporter;metrics
        action: keep
      # The node's name outlasts the pod's address. No namespace or pod label is added: the series have their own.
      - source_labels: [__meta_kubernetes_pod_node_name]
        target_label: instance
