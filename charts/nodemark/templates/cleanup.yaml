{{- if include "nodemark.hasCleanup" . }}
{{- $v := .Values }}
{{- $name := printf "%s-cleanup" (include "nodemark.fullname" .) }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-weight" "-1" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded,hook-failed" }}
{{- $cleanup := dict "root" . "component" "cleanup" "account" ($v.cleanup.serviceAccountName | default $name) "annotations" $hook }}
{{- if not $v.cleanup.serviceAccountName }}
apiVersion: v1
kind: ServiceAccount
{{ include "nodemark.metadata" (list $cleanup $name .Release.Namespace) }}
automountServiceAccountToken: false
{{- end }}
{{- if $v.rbac.create }}
{{ include "nodemark.role" (list $cleanup $name "") }}
rules:
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, patch]}
  - {apiGroups: [""], resources: [nodes/status], verbs: [patch]}
{{ include "nodemark.role" (list $cleanup $name .Release.Namespace) }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [list]}
{{- if include "nodemark.onOpenShift" . }}
{{ include "nodemark.openshift.constraints" (list $cleanup $name) }}
{{- end }}
{{- end }}
{{- /* Cleanup goes by the records on the Nodes, which the agent's token can write. So it gets the agent's keys and no more. */}}
{{- if $v.admissionPolicy.enabled }}
{{ include "nodemark.policy" (list (merge (dict "annotations" (dict "helm.sh/hook-weight" "-2")) $cleanup) $name) }}
  {{- include "nodemark.policy.nodes" (list . false) | nindent 2 }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
{{- /* The Job stays for its log, which names the nodes that are still in maintenance. */}}
{{- $kept := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation" "helm.sh/hook-output-log-policy" "hook-succeeded,hook-failed" }}
{{ include "nodemark.metadata" (list (dict "root" . "component" "cleanup" "annotations" $kept) $name .Release.Namespace) }}
spec:
  backoffLimit: 1
  ttlSecondsAfterFinished: {{ toJson $v.cleanup.ttlSecondsAfterFinished }}
  template:
    metadata:
      {{- include "nodemark.pod.metadata" (list . "cleanup" dict) | nindent 6 }}
    spec:
      restartPolicy: Never
      serviceAccountName: {{ quote $cleanup.account }}
      automountServiceAccountToken: true
      {{- /* No priority class: the quota that GKE wants for it has gone with the release. */}}
      {{- include "nodemark.pod.common" (list . dict) | nindent 6 }}
      {{- include "nodemark.job.tolerations" . | nindent 6 }}
      {{- include "nodemark.pod.affinity" dict | nindent 6 }}
      securityContext:
        {{- $v.podSecurityContext | default dict | toYaml | nindent 8 }}
      containers:
        - name: cleanup
          args:
            - cleanup
            - --all
            {{- if $v.cleanup.purge }}
            - --purge
            {{- end }}
            - --wait-for-pods={{ include "nodemark.agentSelector" . }}
          {{- $variables := pick (include "nodemark.variables" . | fromJson) "NODEMARK_STARTUP_TAINTS" "NODEMARK_KUBE_API_QPS" "NODEMARK_KUBE_API_BURST" }}
          {{- include "nodemark.container" (list . $variables $v.extraEnv) | nindent 10 }}
          {{- with $v.extraVolumeMounts }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with $v.extraVolumes }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
