{{/*
How the templates read a value. Whether it is valid is for `nodemark check` to say. These refuse only what that cannot
see, and what would change its meaning in a joined list or in the admission policy.
*/}}

{{/* Gives a value as text, a list with commas, and nothing for off. YAML reads a bare off as false. */}}
{{- define "nodemark.text" -}}
{{- $text := . | default list | join "," | trim }}
{{- if ne (lower $text) "off" }}{{ $text }}{{ end }}
{{- end }}

{{/* Gives the items of a list, or of one string with commas, as JSON. --set NAME={} makes a list of one empty string. */}}
{{- define "nodemark.items" -}}
{{- $items := list }}
{{- range include "nodemark.text" . | splitList "," }}{{ $items = append $items (trim .) }}{{ end }}
{{- compact $items | toJson }}
{{- end }}

{{/* Like nodemark.items, for gates. A comma in the strings or brackets of a promql gate's query ends no item. */}}
{{- define "nodemark.gates" -}}
{{- $items := list }}
{{- $item := "" }}
{{- range include "nodemark.text" . | splitList "," }}
  {{- $item = print $item . }}
  {{- $query := regexReplaceAll "^[^#]*" (regexFind `(?is)^\s*promql:.*` $item) "" }}
  {{- $bare := regexReplaceAll `"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|\x60[^\x60]*\x60` $query "" }}
  {{- if or (regexMatch `["'\x60]` $bare) (gt (regexFindAll `[({[]` $bare -1 | len) (regexFindAll `[)}\]]` $bare -1 | len)) }}
    {{- $item = print $item "," }}
  {{- else }}
    {{- $items = append $items (trim $item) }}
    {{- $item = "" }}
  {{- end }}
{{- end }}
{{- append $items (trimSuffix "," $item | trim) | compact | toJson }}
{{- end }}

{{/*
Takes (list NAME MAP), and gives the map without its nulls, as JSON.
YAML has turned 1.10 into 1.1 and no into false before a template sees them, so they are refused.
*/}}
{{- define "nodemark.strings" -}}
{{- $strings := dict }}
{{- range $key, $value := last . | default dict }}
  {{- if kindIs "string" $value }}
    {{- $_ := set $strings $key $value }}
  {{- else if not (kindIs "invalid" $value) }}
    {{- fail (printf "%s.%s: YAML read this as %s, not as text; put it in quotes, or use --set-string" (first $) $key (toJson $value)) }}
  {{- end }}
{{- end }}
{{- toJson $strings }}
{{- end }}

{{/* Takes (list NAME TEXT), and gives a key or value as it is. A * would widen the policy, and a comma or = would split an item. */}}
{{- define "nodemark.literal" -}}
{{- if regexMatch `[^\w./-]` (last .) }}
  {{- fail (printf "%s: %q may have only letters, digits, '-', '_', '.' and '/'" (first .) (last .)) }}
{{- end }}
{{- last . }}
{{- end }}

{{/* Takes (list NAME TEXT), and gives key[=value]:Effect as JSON: {text, key, value, effect}. */}}
{{- define "nodemark.taint" -}}
{{- $parts := splitn ":" 2 (last .) }}
{{- if not (has $parts._1 (list "NoSchedule" "PreferNoSchedule" "NoExecute")) }}
  {{- fail (printf "%s: %q is not a taint, which is key[=value]:Effect with the effect NoSchedule, PreferNoSchedule or NoExecute" (first .) (last .)) }}
{{- end }}
{{- $pair := splitn "=" 2 $parts._0 }}
{{- $key := include "nodemark.literal" (list (first .) $pair._0) }}
{{- $value := include "nodemark.literal" (list (first .) ($pair._1 | default "")) }}
{{- dict "text" (last .) "key" $key "value" $value "effect" $parts._1 | toJson }}
{{- end }}

{{/* Takes (list NAME VALUE), and gives its keys and prefix/* items as JSON. Only the policy gets these, so the agent cannot check them. */}}
{{- define "nodemark.policyKeys" -}}
{{- $prefix := `[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/` }}
{{- $keys := include "nodemark.items" (last .) }}
{{- range fromJsonArray $keys }}
  {{- if or (not (regexMatch (printf `^(%[1]s\*|(%[1]s)?[[:alnum:]]([\w.-]{0,61}[[:alnum:]])?)$` $prefix) .)) (gt (len (dir .)) 253) }}
    {{- fail (printf "%s: %q is not a valid key; write one such as example.com/name, or example.com/* for all with that prefix" (first $) .) }}
  {{- end }}
{{- end }}
{{- $keys }}
{{- end }}

{{/* Takes (list PATTERNS KEY), and gives "true" if one is the key, or ends in * and starts like it. */}}
{{- define "nodemark.matches" -}}
{{- $found := "" }}
{{- range first . }}
  {{- if or (eq . (last $)) (and (hasSuffix "*" .) (hasPrefix (trimSuffix "*" .) (last $))) }}{{ $found = "true" }}{{ end }}
{{- end }}
{{- $found }}
{{- end }}
