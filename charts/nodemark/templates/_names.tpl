{{- define "nodemark.name" -}}
{{ .Values.nameOverride | default "nodemark" | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* 55 characters leave room for the longest suffix, "-cleanup". */}}
{{- define "nodemark.fullname" -}}
{{- $name := include "nodemark.name" . }}
{{- $full := ternary .Release.Name (printf "%s-%s" .Release.Name $name) (contains $name .Release.Name) }}
{{- .Values.fullnameOverride | default $full | trunc 55 | trimAll "-." }}
{{- end }}

{{- define "nodemark.serviceAccountName" -}}
{{ .Values.serviceAccount.name | default (include "nodemark.fullname" .) }}
{{- end }}

{{- define "nodemark.image" -}}
{{- $image := .Values.image }}
{{- $image.repository }}:{{ $image.tag | default .Chart.AppVersion }}{{ with $image.digest }}@{{ . }}{{ end }}
{{- end }}

{{/* Takes (list $ COMPONENT). A DaemonSet's selector cannot change, so neither can this. */}}
{{- define "nodemark.selector" -}}
{{- $ := first . -}}
app.kubernetes.io/name: {{ include "nodemark.name" $ | quote }}
app.kubernetes.io/instance: {{ $.Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* The agents' selector, as kubectl's -l takes it. */}}
{{- define "nodemark.agentSelector" -}}
{{- $terms := list }}
{{- range $key, $value := include "nodemark.selector" (list . "agent") | fromYaml }}
  {{- $terms = append $terms (printf "%s=%s" $key $value) }}
{{- end }}
{{- join "," $terms }}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "nodemark.labels" -}}
{{- $ := first . -}}
{{ include "nodemark.selector" . }}
app.kubernetes.io/version: {{ $.Chart.AppVersion | replace "+" "_" | quote }}
app.kubernetes.io/managed-by: {{ $.Release.Service | quote }}
helm.sh/chart: {{ printf "nodemark-%s" $.Chart.Version | replace "+" "_" | trunc 63 | trimAll "-._" | quote }}
{{- end }}

{{/*
An object's metadata. Takes (list OWNER NAME NAMESPACE), where no namespace is the cluster.
The owner is (dict "root" $ "component" COMPONENT), and may have "labels" and "annotations".
*/}}
{{- define "nodemark.metadata" -}}
{{- $owner := first . -}}
metadata:
  name: {{ index . 1 | quote }}
  {{- with last . }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- mergeOverwrite (include "nodemark.labels" (list $owner.root $owner.component) | fromYaml) ($owner.labels | default dict) | toYaml | nindent 4 }}
  {{- with $owner.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}
