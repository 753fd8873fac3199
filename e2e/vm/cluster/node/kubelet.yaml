apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: /etc/kubernetes/static
cgroupDriver: systemd
address: 127.0.0.1
readOnlyPort: 10255
tlsCertFile: /etc/kubernetes/cluster.crt
tlsPrivateKeyFile: /etc/kubernetes/cluster.key
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
evictionHard: {memory.available: "0%"}
imageGCHighThresholdPercent: 100
makeIPTablesUtilChains: false
resolvConf: ""
# An emptyDir's size is then noticed soon.
volumeStatsAggPeriod: 15s
# These spare the emulator.
runtimeRequestTimeout: 10m
nodeLeaseDurationSeconds: 240
