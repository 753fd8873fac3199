# Its requests equal its limits, so it is of the class Guaranteed, whose cgroups are one level higher.
apiVersion: v1
kind: Pod
metadata: {name: proxy, namespace: kube-system}
spec:
  hostNetwork: true
  containers:
    - name: proxy
      image: busybox:1
      command: [sleep, "86400"]
      resources:
        limits: {cpu: 200m, memory: 48Mi}
