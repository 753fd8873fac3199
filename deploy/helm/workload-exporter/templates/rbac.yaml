{{- $name := include "workload-exporter.name" . -}}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "workload-exporter.serviceAccount" . }}
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "workload-exporter.label" . | nindent 4 }}
{{- end }}
{{- if and .Values.rbac.create .Values.kubernetesAPI.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "workload-exporter.label" . | nindent 4 }}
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
  name: {{ $name }}
  labels:
    {{- include "workload-exporter.label" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "workload-exporter.serviceAccount" . }}, namespace: {{ .Release.Namespace }}}
{{- end }}
