apiVersion: apps/v1
kind: Deployment
metadata: {name: loop, namespace: faults}
spec:
  selector: {matchLabels: {app: loop}}
  template:
    metadata: {labels: {app: loop}}
    spec:
      hostNetwork: true
      containers:
        - {name: crash, image: "busybox:1", command: [sh, -c, "sleep 3; exit 1"]}
---
# Each of these fails in its first run alone. The pod has the same name as one in shop.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, namespace: faults}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      volumes: [{name: marks, emptyDir: {}}]
      containers:
        - name: probed
          image: busybox:1
          command: [sh, -c, 'trap "exit 0" TERM; [ -e /marks/probed ] && httpd -p 8080; >/marks/probed; sleep 86400 & wait']
          livenessProbe: {tcpSocket: {port: 8080}, initialDelaySeconds: 10, periodSeconds: 5, timeoutSeconds: 30}
          volumeMounts: [{name: marks, mountPath: /marks}]
        - name: hog
          image: busybox:1
          command: [sh, -c, '[ -e /marks/hog ] && exec sleep 86400; >/marks/hog; sleep 86400 & exec tail /dev/zero']
          resources: {limits: {memory: 32Mi}}
          volumeMounts: [{name: marks, mountPath: /marks}]
---
# The test makes its Job, and does not wait for the schedule.
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup, namespace: faults}
spec:
  schedule: "0 3 * * *"
  suspend: true
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          hostNetwork: true
          restartPolicy: Never
          containers:
            - {name: main, image: "busybox:1", command: [/nope]}
---
apiVersion: v1
kind: Pod
metadata: {name: filler, namespace: faults}
spec:
  hostNetwork: true
  restartPolicy: Never
  volumes: [{name: scratch, emptyDir: {sizeLimit: 2Mi}}]
  containers:
    - name: main
      image: busybox:1
      command: [sh, -c, 'trap "exit 0" TERM; head -c 8388608 /dev/zero >/scratch/file; sleep 86400 & wait']
      volumeMounts: [{name: scratch, mountPath: /scratch}]
