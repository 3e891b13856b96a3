{{/*
What the values let nodemark do to a Node, as JSON.
  settableLabels                    key to the values allowed, where "*" is any
  settableTaints                    the same, by key:Effect
  fillableLabels                    keys that may be added, and then never touched
  removableLabels, removableTaints  key to the reason
A label's key may end in *, and a taint's in /*.
*/}}
{{- define "nodemark.grants" -}}
{{- $v := .Values }}
{{- $s := include "nodemark.settings" . | fromJson }}
{{- $extra := include "nodemark.policyKeys" (list "admissionPolicy.extraKeys" $v.admissionPolicy.extraKeys) | fromJsonArray }}
{{- $retired := include "nodemark.policyKeys" (list "admissionPolicy.retiredKeys" $v.admissionPolicy.retiredKeys) | fromJsonArray }}

{{- $any := list "*" }}
{{- $labels := dict }}
{{- $taints := dict }}
{{- $removableLabels := dict }}
{{- $removableTaints := dict }}
{{- range $retired }}
  {{- $_ := set $removableLabels . "retired" }}
  {{- $_ := set $removableTaints . "retired" }}
{{- end }}
{{- range concat $s.startupTaints $s.ruleStartupTaints }}{{ $_ := set $removableTaints . "startup" }}{{ end }}

{{- range $s.labels }}{{ $_ := set $labels .key (append (get $labels .key | default list) .value) }}{{ end }}

{{- $exact := $s.taints }}
{{- if eq $v.readiness.mode "continuous" }}
  {{- range concat (list (first $s.startupTaints)) $s.ruleStartupTaints | compact }}
    {{- $exact = append $exact (dict "key" . "value" "" "effect" "NoSchedule") }}
  {{- end }}
{{- end }}
{{- range $exact }}
  {{- $id := printf "%s:%s" .key .effect }}
  {{- $_ := set $taints $id (append (get $taints $id | default list) .value) }}
{{- end }}

{{- /* What the agent writes under a name of its own can always be removed, so switching it off needs no retired key. */}}
{{- range $s.keys.maintenanceTaints }}{{ $_ := set $removableTaints . "off" }}{{ end }}
{{- $sourceOn := dict "host" true "cloud" (include "nodemark.text" $v.cloud) "nvml" $v.nvml.enabled }}
{{- range $source, $keys := $s.keys.detectedLabels }}
  {{- range $keys }}
    {{- $_ := set $removableLabels . "off" }}
    {{- if and (get $sourceOn $source) (not (include "nodemark.matches" (list $s.skipLabels .))) }}{{ $_ := set $labels . $any }}{{ end }}
  {{- end }}
{{- end }}

{{- $fillable := list }}
{{- range $mode, $keys := include "nodemark.compatLabels" . | fromYaml }}
  {{- range ternary $keys list (has $mode $s.compat) }}
    {{- $skipped := include "nodemark.matches" (list $s.skipLabels .) }}
    {{- if eq $mode "topology" }}
      {{- if not $skipped }}{{ $fillable = append $fillable . }}{{ end }}
    {{- else if $skipped }}
      {{- $_ := set $removableLabels . "retired" }}
    {{- else }}
      {{- $_ := set $labels . $any }}
    {{- end }}
  {{- end }}
{{- end }}

{{- range list "nodemark.io/maintenance-state" "nodemark.io/servicing-signal" }}{{ $_ := set $labels . $any }}{{ end }}
{{- if $v.maintenance.excludeLB }}
  {{- $_ := set $labels "node.kubernetes.io/exclude-from-external-load-balancers" (list "true") }}
{{- end }}
{{- if $v.features.hostPath }}
  {{- range $s.featureLabels }}{{ $_ := set $labels . $any }}{{ end }}
{{- end }}
{{- range $extra }}
  {{- $_ := set $labels . $any }}
  {{- $_ := set $taints (print . ":NoSchedule") $any }}
  {{- $_ := set $taints (print . ":PreferNoSchedule") $any }}
{{- end }}

{{- /* Under its own prefix the agent displaces another writer's value, and puts it back later. */}}
{{- range $settable := list $labels $taints }}
  {{- range $key, $values := . }}{{ $_ := set $settable $key (ternary $any (uniq $values) (hasPrefix "nodemark.io/" $key)) }}{{ end }}
{{- end }}

{{- /* A taint is removable by key, so that an upgrade can change its effect. */}}
{{- range keys $labels }}{{ $_ := set $removableLabels . "current" }}{{ end }}
{{- range keys $taints }}{{ $_ := set $removableTaints (splitList ":" . | first) "current" }}{{ end }}

{{- $grants := dict "settableLabels" $labels "settableTaints" $taints "removableLabels" $removableLabels "removableTaints" $removableTaints "fillableLabels" $fillable }}

{{- /* The installed policy remembers what earlier values set. The agent cannot write to it. */}}
{{- if $v.admissionPolicy.carryOver }}
  {{- $installed := lookup "admissionregistration.k8s.io/v1" "ValidatingAdmissionPolicy" "" (include "nodemark.fullname" .) }}
  {{- range ($installed.spec).variables }}
    {{- if has .name (list "removableLabels" "removableTaints") }}
      {{- $removable := get $grants .name }}
      {{- range $key, $reason := mustFromJson .expression }}
        {{- if and (has $reason (list "current" "retired")) (not (hasKey $removable $key)) }}{{ $_ := set $removable $key "retired" }}{{ end }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- toJson $grants }}
{{- end }}

{{/* CEL: the node that the token's pod runs on, or '' for a token that is not bound to a pod. */}}
{{- define "nodemark.cel.tokenNode" -}}
request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
{{- end }}

{{/* CEL: the prefix/* that covers a key. Takes the expression for the key. */}}
{{- define "nodemark.cel.wildcard" -}}
{{ . }}.substring(0, {{ . }}.indexOf('/') + 1) + '*'
{{- end }}

{{/* CEL: the keys that differ between two maps. Takes (list NEW OLD). */}}
{{- define "nodemark.cel.changedKeys" -}}
{{- $new := first . }}{{ $old := last . -}}
({{ $new }} == {{ $old }} ? [] :
 {{ $new }}.filter(k, !(k in {{ $old }}) || {{ $new }}[k] != {{ $old }}[k]) +
 {{ $old }}.filter(k, !(k in {{ $new }})))
{{- end }}

{{/* CEL: the items that differ between two lists, each named by FIELD, or PATH if only the order does. Takes (list NEW OLD FIELD PATH). */}}
{{- define "nodemark.cel.changedItems" -}}
{{- $new := index . 0 }}{{ $old := index . 1 }}{{ $field := index . 2 -}}
{{ $new }} == {{ $old }} ? [] :
{{ $new }}.all(x, x in {{ $old }}) && {{ $old }}.all(x, x in {{ $new }}) ? ['{{ index . 3 }}'] :
{{ $new }}.filter(x, !(x in {{ $old }})).map(x, x.{{ $field }}) +
{{ $old }}.filter(x, !(x in {{ $new }}) && !{{ $new }}.exists(y, y.{{ $field }} == x.{{ $field }} && !(y in {{ $old }}))).map(x, x.{{ $field }})
{{- end }}

{{/*
The rest of the spec of a policy on Nodes, ending inside its validations. Takes (list $ OWN_NODE_ONLY).
It walks the objects as maps, so a field that a later Kubernetes adds is pinned too.
*/}}
{{- define "nodemark.policy.nodes" -}}
{{- $conditions := "['NodemarkReady', 'NodemarkMaintenance']" -}}
matchConstraints:
  resourceRules:
    - {apiGroups: [""], apiVersions: ["*"], operations: [UPDATE], resources: [nodes, nodes/status]}
variables:
  {{- range $name, $grant := include "nodemark.grants" (first .) | fromJson }}
  - name: {{ $name }}
    expression: |-
      {{- /* One key a line. */}}
      {{- regexReplaceAll `\n    |\n  (\])` (toPrettyJson $grant) "$1" | nindent 6 }}
  {{- end }}
  {{- range list "settable" "removable" }}
  - name: {{ . }}Prefixes
    expression: variables.{{ . }}Labels.filter(k, k.endsWith('*')).map(k, k.substring(0, size(k) - 1))
  {{- end }}

  {{- range $age, $object := dict "new" "dyn(object)" "old" "dyn(oldObject)" }}
  - name: {{ $age }}Labels
    expression: {{ $object }}.metadata.?labels.orValue({})
  - name: {{ $age }}Annotations
    expression: {{ $object }}.metadata.?annotations.orValue({})
  - name: {{ $age }}Taints
    expression: {{ $object }}.spec.?taints.orValue([])
  - name: {{ $age }}ForeignTaints
    expression: |-
      variables.{{ $age }}Taints.filter(t, !(t.key in variables.removableTaints ||
        {{ include "nodemark.cel.wildcard" "t.key" }} in variables.removableTaints))
  - name: {{ $age }}ForeignConditions
    expression: {{ $object }}.status.?conditions.orValue([]).filter(c, !(c.type in {{ $conditions }}))
  {{- end }}

  - name: changedLabels
    expression: |-
      {{- include "nodemark.cel.changedKeys" (list "variables.newLabels" "variables.oldLabels") | nindent 6 }}
  {{- /* Two cases put a displaced value back: under nodemark.io/ when a key is retired, and an exclusion that read as false. */}}
  - name: refusedLabels
    expression: |-
      variables.changedLabels.filter(k, !(
        !(k in variables.newLabels) ?
          k in variables.removableLabels || variables.removablePrefixes.exists(p, k.startsWith(p)) :
          k in variables.settableLabels && ('*' in variables.settableLabels[k] || string(variables.newLabels[k]) in variables.settableLabels[k]) ||
          variables.settablePrefixes.exists(p, k.startsWith(p)) ||
          k.startsWith('nodemark.io/') && k in variables.oldLabels &&
            (k in variables.removableLabels || 'nodemark.io/*' in variables.removableLabels) ||
          k in variables.fillableLabels && !(k in variables.oldLabels) ||
          k == 'node.kubernetes.io/exclude-from-external-load-balancers' && k in variables.removableLabels &&
            variables.newLabels[k].lowerAscii() in ['false', 'f', '0']))
  - name: refusedAnnotations
    expression: |-
      {{- include "nodemark.cel.changedKeys" (list "variables.newAnnotations" "variables.oldAnnotations") | nindent 6 }}
      .filter(k, !(k in ['nodemark.io/owned', 'nodemark.io/owned-damaged']))
  - name: refusedOwnTaints
    expression: |-
      variables.newTaints.filter(t, !(
        t.key + ':' + t.effect in variables.settableTaints &&
          ['*', string(t.?value.orValue(''))].exists(v, v in variables.settableTaints[t.key + ':' + t.effect]) ||
        {{ include "nodemark.cel.wildcard" "t.key" }} + ':' + t.effect in variables.settableTaints ||
        t.key.startsWith('nodemark.io/') && variables.oldTaints.exists(old, old.key == t.key && old.effect == t.effect) ||
        t in variables.oldTaints || t in variables.newForeignTaints)).map(t, t.key)
  - name: refusedForeignTaints
    expression: |-
      {{- include "nodemark.cel.changedItems" (list "variables.newForeignTaints" "variables.oldForeignTaints" "key" "spec.taints") | nindent 6 }}
  - name: refusedConditions
    expression: |-
      {{- include "nodemark.cel.changedItems" (list "variables.newForeignConditions" "variables.oldForeignConditions" "type" "status.conditions") | nindent 6 }}
  {{- /* The API server itself rewrites managedFields before it asks. */}}
  {{- $free := dict "metadata" (list "labels" "annotations" "managedFields" "resourceVersion" "generation") "spec" (list "taints" "unschedulable") "status" (list "conditions") }}
  - name: refusedFields
    expression: |-
      {{- range $part, $fields := $free }}
      {{- include "nodemark.cel.changedKeys" (list (printf "dyn(object.%s)" $part) (printf "dyn(oldObject.%s)" $part)) | nindent 6 }}
      .filter(k, !(k in {{ toJson $fields }})).map(k, '{{ $part }}.' + k) +
      {{- end }}
      {{- include "nodemark.cel.changedKeys" (list "dyn(object)" "dyn(oldObject)") | nindent 6 }}
      .filter(k, !(k in ["apiVersion","kind","metadata","spec","status"]))
  - name: refused
    expression: |-
      (variables.refusedLabels + variables.refusedAnnotations + variables.refusedOwnTaints +
       variables.refusedForeignTaints + variables.refusedConditions + variables.refusedFields).map(k, string(k)).join(', ')
validations:
  {{- if last . }}
  - expression: object.metadata.name == {{ include "nodemark.cel.tokenNode" . }}
    message: nodemark may change only the Node that its pod runs on, with that pod's token
    reason: Forbidden
  {{- end }}
  {{- /* The agent reads this message. The API server drops one of over 5 KiB, so a long list is cut after a whole key. */}}
  - expression: variables.refused == ''
    message: nodemark may not make this change
    messageExpression: >-
      'nodemark may not change these keys: ' +
      (size(variables.refused) <= 4096 ? variables.refused : variables.refused.substring(0, variables.refused.lastIndexOf(', ', 4096)))
{{- end }}
