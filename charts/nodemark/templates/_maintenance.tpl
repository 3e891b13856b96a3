{{/* The parsers below take and give what those of _parse.tpl do. */}}

{{- define "nodemark.parse.servicingFiles" -}}
{{- $files := include "nodemark.parse.strings" . | fromJson }}
{{- $taken := concat (include "nodemark.signals" . | fromYaml | keys) (list "default" "off" "annotation" "force") }}
{{- range $signal, $path := $files }}
  {{- if not (regexMatch `^[a-z0-9]([-a-z0-9_.]{0,61}[a-z0-9])?$` $signal) }}
    {{- fail (printf "%s: %q is not a name for a signal; use lower-case letters, digits and '-'" (first $) $signal) }}
  {{- else if has $signal $taken }}
    {{- fail (printf "%s: the name %q is taken" (first $) $signal) }}
  {{- else if not (regexMatch `^/[^,[:cntrl:]]*[^,\s[:cntrl:]]$` $path) }}
    {{- fail (printf "%s.%s: %q is not an absolute path without a comma" (first $) $signal $path) }}
  {{- end }}
{{- end }}
{{- toJson $files }}
{{- end }}

{{/*
Takes (list NAME VALUE OWN_SIGNALS), and gives {text, actions}. The actions are those of
the signals that start maintenance, by signal; an empty one is maintenance.action.
*/}}
{{- define "nodemark.parse.signals" -}}
{{- $signals := include "nodemark.signals" . | fromYaml }}
{{- range last . }}{{ $_ := set $signals . false }}{{ end }}
{{- /* Later items win, so one that is repeated counts. */}}
{{- $items := include "nodemark.parse.items" . | fromJsonArray }}
{{- $actions := dict }}
{{- range $item := $items }}
  {{- $parts := splitn ":" 2 (lower $item) }}
  {{- $chosen := trimPrefix "-" $parts._0 }}
  {{- if not (regexMatch `^(-[^:]+|[^-:][^:]*(:(taint|cordon|drain))?)$` (lower $item)) }}
    {{- fail (printf "%s: %q is not SIGNAL, -SIGNAL or SIGNAL:ACTION with the action taint, cordon or drain" (first $) $item) }}
  {{- else if not (or (eq $chosen "default") (hasKey $signals $chosen)) }}
    {{- fail (printf "%s: %q is not one of default, %s" (first $) $chosen (keys $signals | sortAlpha | join ", ")) }}
  {{- end }}
  {{- range $signal, $default := $signals }}
    {{- if or (eq $signal $chosen) (and $default (eq $chosen "default")) }}
      {{- $_ := set $actions $signal ($parts._1 | default "") }}
      {{- if hasPrefix "-" $item }}{{ $_ := unset $actions $signal }}{{ end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- dict "text" (join "," $items) "actions" $actions | toJson }}
{{- end }}

{{/* Gives the window as text, or nothing if it is always open. */}}
{{- define "nodemark.parse.window" -}}
{{- $text := include "nodemark.parse.switchable" (last .) }}
{{- if not (has (lower $text) (list "" "always")) }}
  {{- $day := "(?i:mon|tue|wed|thu|fri|sat|sun|(mon|tues|wednes|thurs|fri|satur|sun)day)" }}
  {{- $time := `([01]?\d|2[0-3]):[0-5]\d` }}
  {{- if not (regexMatch (printf `^(%[1]s( *- *%[1]s)?( *, *%[1]s( *- *%[1]s)?)* +)?%[2]s *- *(%[2]s|24:00)( +[\w/+-]+)?$` $day $time) $text) }}
    {{- fail (printf "%s: %q is not a window; write [DAYS] HH:MM-HH:MM [ZONE], such as Mon-Fri 09:00-15:00 Europe/Berlin" (first .) $text) }}
  {{- end }}
  {{- $times := regexFindAll `\d?\d:\d\d` $text 2 }}
  {{- if eq (printf "%05s" (first $times)) (printf "%05s" (last $times)) }}
    {{- fail (printf "%s: %q closes when it opens; for whole days write 00:00-24:00" (first .) $text) }}
  {{- end }}
  {{- /* dateInZone takes UTC for a zone that it does not know, which is every zone where Helm has no database. */}}
  {{- $zone := regexSplit `:\d\d *` $text -1 | last }}
  {{- $unknown := and (eq (dateInZone "MST" now $zone) "UTC") (ne (dateInZone "MST" now "Europe/Berlin") "UTC") }}
  {{- if or (eq $zone "Local") (and $unknown (not (regexMatch "^((Etc/)?(UTC|UCT|Universal|Zulu))?$" $zone))) }}
    {{- fail (printf "%s: %q is not the name of a time zone, such as Europe/Berlin or UTC" (first .) $zone) }}
  {{- end }}
  {{- $text }}
{{- end }}
{{- end }}
