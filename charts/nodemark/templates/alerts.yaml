{{- if .Values.alerts.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{- $labels := include "nodemark.strings" (list "alerts.labels" .Values.alerts.labels) | fromJson }}
{{ include "nodemark.metadata" (list (dict "root" . "component" "agent" "labels" $labels) (include "nodemark.fullname" .) .Release.Namespace) }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
