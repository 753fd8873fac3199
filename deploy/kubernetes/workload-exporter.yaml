apiVersion: v1
kind: Namespace
metadata:
  name: workload-exporter
  labels:
    # Only this level admits hostPath volumes. The pod meets "restricted" in all else.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: workload-exporter
  namespace: workload-exporter
  labels:
    app.kubernetes.io/name: workload-exporter
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: workload-exporter
  updateStrategy:
    type: RollingUpdate
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        app.kubernetes.io/name: workload-exporter
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: workload-exporter
          # Build it from the Dockerfile, and load it on the nodes or push it to a registry of yours.
          image: workload_exporter
          imagePullPolicy: IfNotPresent
          args:
            - --node.hostname=$(NODE_NAME)
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          ports:
            - name: metrics
              containerPort: 9753
          readinessProbe:
            httpGet: {path: /-/ready, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /-/healthy, port: metrics}
            timeoutSeconds: 5
            periodSeconds: 30
          resources:
            # The request is for 400 workloads, whose open files pin about 60 KiB of kernel memory each. The
            # exporter keeps those within a quarter of the limit, which here is enough for 1100.
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: proc, mountPath: /hostProc, readOnly: true}
            - {name: cgroup, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: container-names, mountPath: /var/log/containers, readOnly: true}
            # The system bus adds the node's failed units, their restarts and why they ended. Its volume is below.
            # - {name: system-bus, mountPath: /run/dbus, readOnly: true}
      volumes:
        - name: proc
          hostPath: {path: /proc, type: Directory}
        - name: cgroup
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        # The names of its links tell each container's pod. The logs that they point to are not mounted.
        - name: container-names
          hostPath: {path: /var/log/containers, type: Directory}
        # - name: system-bus
        #   hostPath: {path: /run/dbus, type: Directory}
