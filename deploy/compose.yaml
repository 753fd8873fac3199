# The exporter, Prometheus and Grafana on one machine: `docker compose up -d`, then http://localhost:3000/.
name: workload-exporter

services:
  workload-exporter:
    image: workload_exporter
    build: ..
    pull_policy: never
    command: [--collector.disk] # It has series once compose.docker-names.yaml adds the socket.
    restart: unless-stopped
    uts: host # For the node's name.
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    ulimits:
      nofile: 262144
    volumes:
      - /proc:/hostProc:ro
      - /sys/fs/cgroup:/sys/fs/cgroup:ro
      # The system bus adds units that have failed, their restarts and why they ended.
      # - /run/dbus:/run/dbus:ro
    ports: ["127.0.0.1:9753:9753"]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/workloads.json
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]

volumes:
  prometheus:
  grafana:
