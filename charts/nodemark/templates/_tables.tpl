{{/* Generated from internal/servicing and internal/gate by "make generate". */}}

{{/* Each signal, and whether it starts maintenance by default. */}}
{{- define "nodemark.signals" -}}
cloud-maintenance: true
cordon: false
gpu-fault: false
node-deletion: true
preemption: true
rebalance: false
reboot-required: false
shutdown: false
updater: true
{{- end }}

{{/* The forms of a gate. The pattern is for what follows the keyword. */}}
{{- define "nodemark.gateForms" -}}
- pattern: ""
  syntax: node-ready
- pattern: ""
  syntax: cloud
- pattern: ""
  syntax: gpu
- pattern: :[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?/[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*
  syntax: daemonset:NAMESPACE/NAME
- pattern: :([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?(=(?i:true|false|unknown))?
  syntax: condition:TYPE[=STATUS]
- pattern: :([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?
  syntax: resource:NAME
- pattern: :/[^[:cntrl:]]+
  syntax: file:/PATH
- pattern: ://([\w.-]+|\[[0-9A-Fa-f.]*:[0-9A-Fa-f.:]+\]):([1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5])/?
  syntax: tcp://HOST:PORT
- pattern: ://([\w.-]+|\[[0-9A-Fa-f.]*:[0-9A-Fa-f.:]+\])(:([1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5]))?([/?]([^\s#%[:cntrl:]]|%[[:xdigit:]]{2})*)?(#status=[2-5]\d\d(&status=[2-5]\d\d)*)?
  syntax: http://HOST[:PORT][/PATH][#status=CODE]
- pattern: ://([\w.-]+|\[[0-9A-Fa-f.]*:[0-9A-Fa-f.:]+\])(:([1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5]))?([/?]([^\s#%[:cntrl:]]|%[[:xdigit:]]{2})*)?(#(status=[2-5]\d\d|insecure)(&(status=[2-5]\d\d|insecure))*)?
  syntax: https://HOST[:PORT][/PATH][#status=CODE&insecure]
{{- end }}
