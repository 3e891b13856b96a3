{{- /* Detects one node as its agent does, and fails if the Node lacks anything that the agent should have written. */ -}}
apiVersion: v1
kind: Pod
metadata:
  name: {{ include "nodemark.fullname" . }}-test
  namespace: {{ .Release.Namespace | quote }}
  {{- include "nodemark.pod.metadata" (list . "test" (dict "helm.sh/hook" "test" "helm.sh/hook-delete-policy" "before-hook-creation")) | nindent 2 }}
spec:
  restartPolicy: Never
  serviceAccountName: {{ include "nodemark.serviceAccountName" . | quote }}
  automountServiceAccountToken: true
  {{- include "nodemark.pod.common" (list . dict) | nindent 2 }}
  {{- include "nodemark.pod.placement" . | nindent 2 }}
  securityContext:
    {{- .Values.podSecurityContext | default dict | toYaml | nindent 4 }}
  containers:
    - name: plan
      args: [plan{{ if not .Values.dryRun }}, --exit-code{{ end }}]
      {{- $variables := omit (include "nodemark.variables" . | fromJson) "NODEMARK_MIRROR_KUBECONFIG" "NODEMARK_MIRROR_LABELS" "NODEMARK_MIRROR_TAINTS" }}
      {{- include "nodemark.container" (list . $variables .Values.extraEnv) | nindent 6 }}
      {{- include "nodemark.agent.volumeMounts" (list . "") | nindent 6 }}
  {{- include "nodemark.agent.volumes" (list . "") | nindent 2 }}
