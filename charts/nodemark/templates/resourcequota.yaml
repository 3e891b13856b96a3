{{- if include "nodemark.hasQuota" . -}}
apiVersion: v1
kind: ResourceQuota
{{ include "nodemark.metadata" (list (dict "root" . "component" "agent") (include "nodemark.fullname" .) .Release.Namespace) }}
spec:
  {{- /* The quota only has to exist. A limit within reach would keep the agent off new nodes. */}}
  hard: {pods: 1G}
  scopeSelector:
    matchExpressions:
      - {scopeName: PriorityClass, operator: In, values: [{{ quote .Values.priorityClassName }}]}
{{- end }}
