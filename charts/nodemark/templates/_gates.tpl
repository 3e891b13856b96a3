{{/* Takes (list NAME TEXTS), and gives a list of {name, text, kind, argument}. */}}
{{- define "nodemark.parse.gates" -}}
{{- $name := first . }}
{{- $forms := dict }}
{{- $syntaxes := list }}
{{- range include "nodemark.gateForms" . | fromYamlArray }}
  {{- $_ := set $forms (splitList ":" .syntax | first) . }}
  {{- $syntaxes = append $syntaxes .syntax }}
{{- end }}
{{- $gates := list }}
{{- range $text := last . }}
  {{- $parts := splitn ":" 2 $text }}
  {{- $kind := lower $parts._0 }}
  {{- $form := get $forms $kind }}
  {{- if not $form }}
    {{- fail (printf "%s: %q is not one of %s" $name $text (join ", " $syntaxes)) }}
  {{- else if not (regexMatch (printf "^(?i:%s)%s$" $kind $form.pattern) $text) }}
    {{- fail (printf "%s: %q is not of the form %s" $name $text $form.syntax) }}
  {{- else if and (eq $kind "condition") (regexMatch "^Nodemark(Ready|Maintenance)(=|$)" $parts._1) }}
    {{- fail (printf "%s: %q would wait for itself, since that condition follows the gates" $name $text) }}
  {{- end }}
  {{- $gates = append $gates (dict "name" $name "text" $text "kind" $kind "argument" ($parts._1 | default "")) }}
{{- end }}
{{- toJson $gates }}
{{- end }}
