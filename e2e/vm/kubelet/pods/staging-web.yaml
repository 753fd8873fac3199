# It has the names of shop/web and of its first container, and is idle.
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: staging}
spec:
  containers:
    - name: server
      image: busybox:1
      command: [sleep, "86400"]
