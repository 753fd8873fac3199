apiVersion: v2
name: workload-exporter
description: Tells Prometheus what every container on a node uses, and why it died
type: application
version: 0.1.0
appVersion: "0.1.0"
keywords: [prometheus, exporter, cgroup, cadvisor]
