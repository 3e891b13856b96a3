{{- $variables := include "nodemark.runtimeVariables" . | fromJson }}
{{- range .Values.extraEnv }}{{ $_ := unset $variables .name }}{{ end }}
{{- $variables = merge $variables (include "nodemark.variables" . | fromJson) -}}
apiVersion: apps/v1
kind: DaemonSet
{{ include "nodemark.metadata" (list (dict "root" . "component" "agent") (include "nodemark.fullname" .) .Release.Namespace) }}
spec:
  {{- include "nodemark.daemonSet.common" (list . "agent") | nindent 2 }}
  template:
    metadata:
      {{- include "nodemark.pod.metadata" (list . "agent" dict) | nindent 6 }}
    spec:
      serviceAccountName: {{ include "nodemark.serviceAccountName" . | quote }}
      automountServiceAccountToken: true
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- include "nodemark.pod.common" (list . dict) | nindent 6 }}
      {{- include "nodemark.pod.placement" . | nindent 6 }}
      securityContext:
        {{- .Values.podSecurityContext | default dict | toYaml | nindent 8 }}
      containers:
        - name: agent
          args: [run]
          {{- include "nodemark.container" (list . $variables .Values.extraEnv) | nindent 10 }}
          {{- with include "nodemark.http" . | fromJson }}
          ports:
            - {name: http, containerPort: {{ .port }}, protocol: TCP}
          livenessProbe:
            httpGet: {path: /healthz, port: http{{ with .loopback }}, host: {{ quote . }}{{ end }}}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http{{ with .loopback }}, host: {{ quote . }}{{ end }}}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- end }}
          {{- include "nodemark.agent.volumeMounts" (list . .Values.mirror.secretName) | nindent 10 }}
      {{- include "nodemark.agent.volumes" (list . .Values.mirror.secretName) | nindent 6 }}
