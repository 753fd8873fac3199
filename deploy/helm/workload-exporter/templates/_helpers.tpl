{{- define "workload-exporter.name" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "workload-exporter.label" -}}
app.kubernetes.io/name: {{ include "workload-exporter.name" . }}
{{- end -}}

{{- define "workload-exporter.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (include "workload-exporter.name" .) -}}
{{- end -}}

{{/* It takes the root context and an object's own labels. */}}
{{- define "workload-exporter.metadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ include "workload-exporter.name" $root }}
  namespace: {{ $root.Release.Namespace }}
  labels:
    {{- include "workload-exporter.label" $root | nindent 4 }}
    {{- with last . }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end -}}

{{- define "workload-exporter.image" -}}
image: {{ printf "%s:%s" .Values.image.repository (toString .Values.image.tag) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
{{- end -}}
