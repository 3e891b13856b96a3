{{- /*
Runs before anything of the release is made or changed, so that a bad value fails Helm and not every agent. On a first
install there is no account, quota or ConfigMap of the release yet, so the Job needs none of them.
It also runs where the value is missing, as with --reuse-values on a release that had none.
*/}}
{{- if dig "enabled" true (.Values.check | default dict) }}
{{- $v := .Values }}
{{- $name := print (include "nodemark.fullname" .) "-check" }}
{{- $hook := dict "helm.sh/hook" "pre-install,pre-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- /* An interrupted Helm leaves this ConfigMap behind, and an uninstall deletes only the hooks that it runs. */}}
{{- $rulesHook := merge (dict "helm.sh/hook" "pre-install,pre-upgrade,post-delete" "helm.sh/hook-weight" "-1") $hook }}
{{- $jobHook := merge (dict "helm.sh/hook-output-log-policy" "hook-failed") $hook }}
{{- /* What valueFrom names may not exist yet, and extraEnv can hold no setting. */}}
{{- $extraEnv := list }}
{{- range $v.extraEnv }}{{ if not .valueFrom }}{{ $extraEnv = append $extraEnv . }}{{ end }}{{ end }}
{{- /* On OpenShift the pod must fit "restricted-v2", which every account may use, and which picks the IDs itself. */}}
{{- $pod := . }}
{{- if include "nodemark.onOpenShift" . }}
  {{- $restricted := set (omit $v "hostNetwork") "hostNetwork" false }}
  {{- range list "podSecurityContext" "securityContext" }}
    {{- $_ := set $restricted . (omit (get $v . | default dict) "runAsUser" "runAsGroup" "fsGroup" "supplementalGroups" "seLinuxOptions") }}
  {{- end }}
  {{- $pod = dict "Values" $restricted "Chart" .Chart }}
{{- end }}
apiVersion: v1
kind: ConfigMap
{{ include "nodemark.metadata" (list (dict "root" . "component" "check" "annotations" $rulesHook) $name .Release.Namespace) }}
{{ include "nodemark.rulesData" . }}
---
apiVersion: batch/v1
kind: Job
{{ include "nodemark.metadata" (list (dict "root" . "component" "check" "annotations" $jobHook) $name .Release.Namespace) }}
spec:
  backoffLimit: 0
  {{- /* A failed Job stays an hour for its log. One whose pod never starts fails after an hour, and so goes too. */}}
  activeDeadlineSeconds: 3600
  ttlSecondsAfterFinished: 3600
  template:
    metadata:
      {{- include "nodemark.pod.metadata" (list . "check" dict) | nindent 6 }}
    spec:
      restartPolicy: Never
      {{- /* Pull secrets, or the right to the host's network, may be tied to the agent's account. */}}
      {{- $account := include "nodemark.serviceAccountName" . }}
      {{- if or (not $v.serviceAccount.create) (lookup "v1" "ServiceAccount" .Release.Namespace $account) }}
      serviceAccountName: {{ quote $account }}
      {{- end }}
      automountServiceAccountToken: false
      {{- include "nodemark.pod.common" (list $pod dict) | nindent 6 }}
      {{- include "nodemark.job.tolerations" . | nindent 6 }}
      {{- include "nodemark.pod.affinity" $v.affinity | nindent 6 }}
      securityContext:
        {{- $pod.Values.podSecurityContext | default dict | toYaml | nindent 8 }}
      containers:
        - name: check
          args: [check]
          {{- $variables := omit (include "nodemark.variables" . | fromJson) "NODEMARK_FEATURES_DIR" }}
          {{- include "nodemark.container" (list $pod $variables $extraEnv) | nindent 10 }}
          volumeMounts:
            - {name: rules, mountPath: /etc/nodemark/rules, readOnly: true}
      volumes:
        - name: rules
          configMap: {name: {{ quote $name }}}
{{- end }}
