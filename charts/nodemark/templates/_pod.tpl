{{/* Takes (list $ COMPONENT ANNOTATIONS). */}}
{{- define "nodemark.pod.metadata" -}}
{{- $ := first . }}
{{- $labels := include "nodemark.labels" (initial .) | fromYaml }}
{{- $extra := include "nodemark.strings" (list "podLabels" $.Values.podLabels) | fromJson -}}
labels:
  {{- mergeOverwrite $labels $extra | toYaml | nindent 2 }}
{{- with merge (last .) (include "nodemark.strings" (list "podAnnotations" $.Values.podAnnotations) | fromJson) }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* What the spec of every pod has. Takes (list $ NODE_SELECTOR), which adds to the user's. */}}
{{- define "nodemark.pod.common" -}}
{{- $v := (first .).Values -}}
hostNetwork: {{ $v.hostNetwork }}
dnsPolicy: {{ $v.dnsPolicy }}
{{- /* A Service called nodemark would otherwise add NODEMARK_PORT and more to the environment. */}}
enableServiceLinks: false
{{- with $v.imagePullSecrets }}
imagePullSecrets:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with merge (last .) (include "nodemark.strings" (list "nodeSelector" $v.nodeSelector) | fromJson) }}
nodeSelector:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/*
Takes (list $ TOLERATIONS), and adds nodemark's own taints unless everything is tolerated:
a pod that a taint keeps off its node cannot take that taint off.
*/}}
{{- define "nodemark.pod.tolerations" -}}
{{- $s := include "nodemark.settings" (first .) | fromJson }}
{{- $tolerations := last . | default list }}
{{- if not (has (dict "operator" "Exists") $tolerations) }}
  {{- $own := dict }}
  {{- range concat $s.startupTaints $s.ruleStartupTaints }}{{ $_ := set $own . true }}{{ end }}
  {{- range $s.taints }}{{ $_ := set $own .key true }}{{ end }}
  {{- range $key, $_ := $own }}
    {{- $toleration := dict "key" $key "operator" "Exists" }}
    {{- if not (has $toleration (last $ | default list)) }}{{ $tolerations = append $tolerations $toleration }}{{ end }}
  {{- end }}
{{- end -}}
tolerations:
  {{- toYaml $tolerations | nindent 2 }}
{{- end }}

{{/*
A Job's tolerations. To tolerate everything would invite the scheduler to pick a dead node, which looks empty.
The toleration for unreachable matches no taint; it keeps the API server from adding its default one, which does.
*/}}
{{- define "nodemark.job.tolerations" -}}
{{- $tolerations := list
  (dict "operator" "Exists" "effect" "NoSchedule")
  (dict "key" "node.kubernetes.io/not-ready" "operator" "Exists")
  (dict "key" "node.kubernetes.io/unreachable" "operator" "Equal" "value" "never" "effect" "NoExecute") }}
{{- include "nodemark.pod.tolerations" (list . (concat $tolerations (.Values.cleanup.tolerations | default list))) }}
{{- end }}

{{/* Puts a pod where an agent can be. */}}
{{- define "nodemark.pod.placement" -}}
{{ include "nodemark.pod.tolerations" (list . .Values.tolerations) }}
{{ include "nodemark.pod.affinity" .Values.affinity }}
{{- end }}

{{/* Takes an affinity, and adds that the node is not virtual. No machine is behind such a node, and the pod would stay Pending. */}}
{{- define "nodemark.pod.affinity" -}}
{{- $real := list
  (dict "key" "eks.amazonaws.com/compute-type" "operator" "NotIn" "values" (list "fargate"))
  (dict "key" "type" "operator" "NotIn" "values" (list "virtual-kubelet")) }}
{{- $affinity := . | default dict | deepCopy }}
{{- $terms := (($affinity.nodeAffinity).requiredDuringSchedulingIgnoredDuringExecution).nodeSelectorTerms }}
{{- /* Any one term admits a node, so each gets the addition. An empty term admits none, and stays so. */}}
{{- range $terms }}
  {{- if or .matchExpressions .matchFields }}{{ $_ := set . "matchExpressions" (concat (.matchExpressions | default list) $real) }}{{ end }}
{{- end }}
{{- $required := dict "nodeSelectorTerms" ($terms | default (list (dict "matchExpressions" $real))) }}
{{- $_ := set $affinity "nodeAffinity" (set ($affinity.nodeAffinity | default dict) "requiredDuringSchedulingIgnoredDuringExecution" $required) -}}
affinity:
  {{- toYaml $affinity | nindent 2 }}
{{- end }}

{{/* Takes a map. The kubelet expands $(NAME) and $$ in a value, so each $ is doubled. */}}
{{- define "nodemark.env" -}}
{{- range $name, $value := . }}
{{- with $value }}
- name: {{ $name }}
  value: {{ replace "$" "$$" . | quote }}
{{- end }}
{{- end }}
{{- end }}

{{/* An unprivileged container. Takes (list $ VARIABLES EXTRA_ENV). */}}
{{- define "nodemark.container" -}}
{{- $ := first . }}
{{- $v := $.Values -}}
image: {{ include "nodemark.image" $ | quote }}
imagePullPolicy: {{ $v.image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  {{- $v.securityContext | default dict | toYaml | nindent 2 }}
resources:
  {{- $v.resources | default dict | toYaml | nindent 2 }}
env:
  - name: NODE_NAME
    valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
  - name: POD_NAMESPACE
    valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
  {{- with $v.kubeAPI.host }}
  {{- include "nodemark.env" (dict "KUBERNETES_SERVICE_HOST" . "KUBERNETES_SERVICE_PORT" (toJson $v.kubeAPI.port)) | trim | nindent 2 }}
  {{- end }}
  {{- include "nodemark.env" (index . 1) | trim | nindent 2 }}
  {{- with last . }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* What the specs of all DaemonSets have. Takes (list $ COMPONENT). */}}
{{- define "nodemark.daemonSet.common" -}}
{{- $strategy := (first .).Values.updateStrategy | default dict -}}
selector:
  matchLabels:
    {{- include "nodemark.selector" . | nindent 4 }}
updateStrategy:
  {{- ternary (pick $strategy "type") $strategy (eq (get $strategy "type") "OnDelete") | toYaml | nindent 2 }}
{{- end }}
