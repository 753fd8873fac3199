{{- if .Values.prometheusRule.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "workload-exporter.metadata" (list . .Values.prometheusRule.labels) }}
spec:
  groups:
    {{- range list "alerts.yml" "sizing.yml" }}
    {{- ($.Files.Get (print "files/" .) | fromYaml).groups | toYaml | nindent 4 }}
    {{- end }}
{{- end }}
