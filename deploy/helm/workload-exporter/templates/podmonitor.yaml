{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{ include "workload-exporter.metadata" (list . .Values.podMonitor.labels) }}
spec:
  selector:
    matchLabels:
      {{- include "workload-exporter.label" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval }}
      relabelings:
        # The series have their own namespace and pod, or none. They must not get the exporter's.
        - {action: labeldrop, regex: namespace|pod|container}
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        - {action: replace, targetLabel: job, replacement: workload_exporter}
      {{- if .Values.cadvisor.enabled }}
      metricRelabelings:
        - {action: drop, sourceLabels: [__name__], regex: (container|machine|cadvisor)_.*}
    - port: metrics
      interval: {{ .Values.podMonitor.interval }}
      params: {"collect[]": [cadvisor]}
      relabelings:
        - {action: labeldrop, regex: namespace|pod|container}
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
        - {action: replace, targetLabel: job, replacement: kubelet}
        - {action: replace, targetLabel: metrics_path, replacement: /metrics/cadvisor}
      {{- end }}
{{- end }}
