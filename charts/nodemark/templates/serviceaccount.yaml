{{- if .Values.serviceAccount.create -}}
apiVersion: v1
kind: ServiceAccount
{{- $annotations := include "nodemark.strings" (list "serviceAccount.annotations" .Values.serviceAccount.annotations) | fromJson }}
{{ include "nodemark.metadata" (list (dict "root" . "component" "agent" "annotations" $annotations) (include "nodemark.serviceAccountName" .) .Release.Namespace) }}
automountServiceAccountToken: false
{{- end }}
