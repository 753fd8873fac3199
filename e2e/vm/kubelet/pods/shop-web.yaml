# Two containers in one network. The server has a file of 1 MiB at :8080/file.
apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  containers:
    - name: server
      image: busybox:1
      command: [sh, -c, "head -c 1048576 /dev/zero >/tmp/file && exec httpd -f -p 8080 -h /tmp"]
      resources:
        limits: {cpu: 500m, memory: 64Mi}
    - name: sidecar
      image: busybox:1
      command: [sleep, "86400"]
