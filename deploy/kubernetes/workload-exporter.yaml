# Written from the chart in ../helm by: make manifests
apiVersion: v1
kind: Namespace
metadata:
  name: workload-exporter
  labels:
    # Only this level admits hostPath volumes.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: workload-exporter
  namespace: workload-exporter
  labels:
    app.kubernetes.io/name: workload-exporter
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: workload-exporter
  labels:
    app.kubernetes.io/name: workload-exporter
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  # These tell a pod's Deployment or CronJob, and whether its Job has given up.
  - {apiGroups: [apps], resources: [replicasets], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs], verbs: [get]}
  # Only an event tells of a failed probe, and of some evictions.
  - {apiGroups: [""], resources: [events], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: workload-exporter
  labels:
    app.kubernetes.io/name: workload-exporter
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: workload-exporter}
subjects:
  - {kind: ServiceAccount, name: workload-exporter, namespace: workload-exporter}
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
    rollingUpdate:
      maxUnavailable: 10%
    type: RollingUpdate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: workload-exporter
    spec:
      serviceAccountName: workload-exporter
      automountServiceAccountToken: true
      enableServiceLinks: false
      nodeSelector:
        kubernetes.io/os: linux
      priorityClassName: system-node-critical
      tolerations:
      - operator: Exists
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        seccompProfile:
          type: RuntimeDefault
      initContainers:
        # The kubelet makes the folder for root.
        - name: chown-state
          image: "workload_exporter:latest"
          imagePullPolicy: IfNotPresent
          args: [chown-state, --state.file=/var/lib/workload-exporter/state]
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 20m
              memory: 64Mi
          securityContext:
            runAsNonRoot: false
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [CHOWN]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/workload-exporter}
      containers:
        - name: workload-exporter
          image: "workload_exporter:latest"
          imagePullPolicy: IfNotPresent
          args:
            - --node.hostname=$(NODE_NAME)
            - --kubernetes.node=$(NODE_NAME)
            - --state.file=/var/lib/workload-exporter/state
            - --no-collector.eru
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
            periodSeconds: 30
            timeoutSeconds: 5
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 20m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: proc, mountPath: /hostProc, readOnly: true}
            - {name: cgroup, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: container-names, mountPath: /var/log/containers, readOnly: true}
            - {name: state, mountPath: /var/lib/workload-exporter}
      volumes:
        - name: proc
          hostPath: {path: /proc, type: Directory}
        - name: cgroup
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        # The names of its links tell each container's pod. The logs that they point to are not mounted.
        - name: container-names
          hostPath: {path: /var/log/containers, type: Directory}
        - name: state
          hostPath: {path: "/var/lib/workload-exporter", type: DirectoryOrCreate}
