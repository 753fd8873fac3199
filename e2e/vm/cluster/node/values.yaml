# The guest has no kube-proxy, and so no address for services.
extraArgs: ["--kubernetes.api=https://10.88.0.1:6443", --metrics.step=5s, --collector.lifecycle.hold=15s]
# An emulated exporter is slow to start, and must not be killed for it.
livenessProbe: {initialDelaySeconds: 3600}
resources: {requests: {cpu: 500m}}
