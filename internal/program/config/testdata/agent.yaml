# An Eru agent's file, with keys of its other jobs.
pid: /run/agent.pid
core:
  - 192.0.2.1:5001
auth:
  username: agent
  password: example
meta_dir: /srv/eru/meta
runtimes:
  containerd:
    socket: /srv/containerd.sock
    namespace: prod
  cocoon:
    socket: /srv/cocoond.sock
  systemd: {}
metrics:
  step: 30
  transfers:
    - 127.0.0.1:8125
    - 127.0.0.1:8126
api:
  addr: 127.0.0.1:12345
log:
  stdout: false
healthcheck:
  interval: 120
