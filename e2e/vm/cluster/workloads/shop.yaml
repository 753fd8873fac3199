# All of these are healthy. Those that need no network have the host's, which spares the emulator.
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop}
spec:
  selector: {matchLabels: {app: web}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 1}}
  template:
    metadata: {labels: {app: web}}
    spec:
      hostNetwork: true
      terminationGracePeriodSeconds: 5
      containers:
        - name: server
          image: busybox:1
          command: [sh, -c, 'trap "$ON_TERM" TERM; sleep 86400 & wait']
          env: [{name: ON_TERM, value: exit 1}]
---
# The server has a file of 1 MiB in its layer, at :8080/file.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: shop}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}, annotations: {password: hunter2}}
    spec:
      containers:
        - name: server
          image: busybox:1
          command: [sh, -c, "head -c 1048576 /dev/zero >/tmp/file && exec httpd -f -p 8080 -h /tmp"]
          env: [{name: PASSWORD, value: hunter2}]
          resources:
            requests: {cpu: 100m, memory: 32Mi}
            limits: {cpu: 500m, memory: 64Mi}
---
apiVersion: batch/v1
kind: Job
metadata: {name: report, namespace: shop}
spec:
  template:
    spec:
      hostNetwork: true
      restartPolicy: Never
      initContainers:
        - {name: proxy, image: "busybox:1", restartPolicy: Always, command: [sh, -c, 'trap "exit 1" TERM; sleep 86400 & wait']}
      containers:
        - {name: main, image: "busybox:1", command: ["true"]}
