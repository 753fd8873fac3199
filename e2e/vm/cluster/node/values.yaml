# The guest has no kube-proxy, and so no address for services.
extraArgs: ["--kubernetes.api=https://10.88.0.1:6443", --metrics.step=10s, --collector.lifecycle.hold=20s, "--workload.include=kubepods|kubelet"]
# An emulated exporter is slow to start, and must not be killed for it.
livenessProbe: {initialDelaySeconds: 3600}
readinessProbe: {periodSeconds: 30}
resources: {requests: {cpu: 500m}}
