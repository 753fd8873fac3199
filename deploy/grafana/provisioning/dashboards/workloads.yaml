apiVersion: 1
providers:
  - name: workload_exporter
    type: file
    options:
      path: /etc/grafana/dashboards
