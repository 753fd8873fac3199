{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
{{ include "workload-exporter.metadata" (list . .Values.dashboard.labels) }}
data:
  {{- (.Files.Glob "files/workloads.json").AsConfig | nindent 2 }}
{{- end }}
