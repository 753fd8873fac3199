apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: /etc/kubernetes/manifests
cgroupDriver: systemd
address: 127.0.0.1
readOnlyPort: 10255
# The default, webhooks, needs an API server.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
evictionHard: {memory.available: "0%"}
imageGCHighThresholdPercent: 100
makeIPTablesUtilChains: false
resolvConf: ""
# These spare the emulator.
runtimeRequestTimeout: 10m
localStorageCapacityIsolation: false
nodeStatusUpdateFrequency: 1m
