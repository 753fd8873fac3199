# Build the image from the Dockerfile, and load it on the nodes or push it to a registry of yours.
image:
  repository: workload_exporter
  tag: latest
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The name of every object. Empty: the release's, with the chart's added unless it has that.
fullnameOverride: ""

# More flags, such as --metrics.step=10s. docs/reference/flags.md lists them.
extraArgs: []
extraEnv: []
# With these two, mount /run/dbus to get the node's failed units, their restarts and why they ended.
extraVolumes: []
extraVolumeMounts: []

# The API server gives the owners, images and requests of the node's pods, and why their containers ended.
kubernetesAPI:
  enabled: true
rbac:
  create: true
serviceAccount:
  create: true
  # Empty: the name of the other objects.
  name: ""

# Counters, incidents and runs are kept in this folder of each node, so that they outlast a rollout of the DaemonSet.
# An init container, which is root with CAP_CHOWN alone, gives the folder to nobody. Empty: nothing is kept.
state:
  hostPath: /var/lib/workload-exporter

# The Eru agent's 27 gauges.
eru:
  enabled: false

# Take the place of the kubelet's cAdvisor: serve its metrics, and have the PodMonitor label them as kube-prometheus
# expects. Stop scraping the kubelet's /metrics/cadvisor, or every sum doubles.
cadvisor:
  enabled: false

# Disk space. This mounts the node's root read-only, for the sizes and inodes of its file systems. The containers' layers
# need containerd.enabled too, and the container_fs_ metrics need cadvisor.enabled.
disk:
  enabled: false

# containerd's socket adds the layers' sizes, exact times, and containers that are not in a pod.
# It grants root's power over every node: whoever takes over the exporter can start a privileged container and read
# every pod's secrets. The read-only mount does not prevent that.
containerd:
  enabled: false
  # The folder of containerd.sock. On k3s and RKE2 it is /run/k3s/containerd.
  hostPath: /run/containerd

# These two need the Prometheus Operator. Their labels must be those that your Prometheus selects by.
podMonitor:
  enabled: false
  labels: {}
  interval: 15s
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap with the dashboard, for Grafana's sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

# The request is for 400 workloads, whose open files pin about 60 KiB of kernel memory each. The exporter keeps those
# within a quarter of the limit, which here is enough for 1100.
resources:
  requests: {cpu: 20m, memory: 64Mi}
  limits: {memory: 512Mi}

# It is needed most when the node is short of memory. Where a quota forbids this class, name another or none.
priorityClassName: system-node-critical
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - operator: Exists
affinity: {}
podLabels: {}
podAnnotations: {}
updateStrategy:
  type: RollingUpdate
  rollingUpdate:
    maxUnavailable: 10%
readinessProbe:
  timeoutSeconds: 5
livenessProbe:
  timeoutSeconds: 5
  periodSeconds: 30
