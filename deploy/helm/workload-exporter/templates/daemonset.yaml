apiVersion: apps/v1
kind: DaemonSet
{{ include "workload-exporter.metadata" (list . dict) }}
spec:
  selector:
    matchLabels:
      {{- include "workload-exporter.label" . | nindent 6 }}
  updateStrategy:
    {{- toYaml .Values.updateStrategy | nindent 4 }}
  template:
    metadata:
      labels:
        {{- include "workload-exporter.label" . | nindent 8 }}
        {{- with .Values.podLabels }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "workload-exporter.serviceAccount" . }}
      automountServiceAccountToken: {{ .Values.kubernetesAPI.enabled }}
      enableServiceLinks: false
      {{- range $key, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity" "imagePullSecrets" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65534
        runAsGroup: 65534
        {{- if .Values.containerd.enabled }}
        # The socket belongs to root's group. The user stays nobody.
        supplementalGroups: [0]
        {{- end }}
        seccompProfile:
          type: RuntimeDefault
      {{- if .Values.state.hostPath }}
      initContainers:
        # The kubelet makes the folder for root.
        - name: chown-state
          {{- include "workload-exporter.image" . | nindent 10 }}
          args: [chown-state, --state.file=/var/lib/workload-exporter/state]
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            runAsNonRoot: false
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL], add: [CHOWN]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/workload-exporter}
      {{- end }}
      containers:
        - name: workload-exporter
          {{- include "workload-exporter.image" . | nindent 10 }}
          args:
            - --node.hostname=$(NODE_NAME)
            {{- if .Values.kubernetesAPI.enabled }}
            - --kubernetes.node=$(NODE_NAME)
            {{- end }}
            {{- if .Values.state.hostPath }}
            - --state.file=/var/lib/workload-exporter/state
            {{- end }}
            {{- if not .Values.eru.enabled }}
            - --no-collector.eru
            {{- end }}
            {{- if .Values.cadvisor.enabled }}
            - --collector.cadvisor
            - --collector.cadvisor.parents
            - --collector.descriptors
            {{- end }}
            {{- if .Values.disk.enabled }}
            - --collector.disk
            - --path.rootfs=/host
            - --containerd.socket={{ if .Values.containerd.enabled }}/run/containerd/containerd.sock{{ end }}
            - --docker.socket=
            - --podman.socket=
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - name: metrics
              containerPort: 9753
          readinessProbe:
            httpGet: {path: /-/ready, port: metrics}
            {{- toYaml .Values.readinessProbe | nindent 12 }}
          livenessProbe:
            httpGet: {path: /-/healthy, port: metrics}
            {{- toYaml .Values.livenessProbe | nindent 12 }}
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            {{- if .Values.containerd.enabled }}
            # The folder, since containerd makes a new socket when it restarts. Containers' file systems are
            # mounted below it, and without propagation the pod would hold on to them after they end.
            - {name: containerd, mountPath: /run/containerd, readOnly: true, mountPropagation: HostToContainer}
            {{- end }}
            - {name: proc, mountPath: /hostProc, readOnly: true}
            - {name: cgroup, mountPath: /sys/fs/cgroup, readOnly: true}
            - {name: container-names, mountPath: /var/log/containers, readOnly: true}
            {{- if .Values.state.hostPath }}
            - {name: state, mountPath: /var/lib/workload-exporter}
            {{- end }}
            {{- if .Values.disk.enabled }}
            - {name: root, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        {{- if .Values.containerd.enabled }}
        - name: containerd
          hostPath: {path: {{ quote .Values.containerd.hostPath }}, type: Directory}
        {{- end }}
        - name: proc
          hostPath: {path: /proc, type: Directory}
        - name: cgroup
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        # The names of its links tell each container's pod. The logs that they point to are not mounted.
        - name: container-names
          hostPath: {path: /var/log/containers, type: Directory}
        {{- with .Values.state.hostPath }}
        - name: state
          hostPath: {path: {{ quote . }}, type: DirectoryOrCreate}
        {{- end }}
        {{- if .Values.disk.enabled }}
        - name: root
          hostPath: {path: /, type: Directory}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
