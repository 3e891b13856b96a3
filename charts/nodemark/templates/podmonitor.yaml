{{- $monitor := .Values.podMonitor }}
{{- if $monitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
{{- $labels := include "nodemark.strings" (list "podMonitor.labels" $monitor.labels) | fromJson }}
{{ include "nodemark.metadata" (list (dict "root" . "component" "agent" "labels" $labels) (include "nodemark.fullname" .) .Release.Namespace) }}
spec:
  selector:
    matchLabels:
      {{- include "nodemark.selector" (list . "agent") | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      path: /metrics
      {{- with $monitor.interval }}
      interval: {{ quote . }}
      {{- end }}
      {{- with $monitor.scrapeTimeout }}
      scrapeTimeout: {{ quote . }}
      {{- end }}
      relabelings:
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: node}
        {{- with $monitor.relabelings }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with $monitor.metricRelabelings }}
      metricRelabelings:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
