{{/* A subject's right to run pods under OpenShift's security context constraints. Takes (list SUBJECT NAME CONSTRAINTS). */}}
{{- define "nodemark.openshift.grant" -}}
{{ include "nodemark.role" (list (first .) (print (index . 1) "-scc") (first .).root.Release.Namespace) }}
rules:
  - {apiGroups: [security.openshift.io], resources: [securitycontextconstraints], resourceNames: [{{ last . | quote }}], verbs: [use]}
{{- end }}

{{/*
Constraints for an unprivileged pod, with the grant. Takes (list SUBJECT NAME).
Of OpenShift's own, only "privileged" allows host paths, the host's network and a fixed user together.
*/}}
{{- define "nodemark.openshift.constraints" -}}
{{- $hostNetwork := (first .).root.Values.hostNetwork -}}
{{ include "nodemark.openshift.grant" (append . (last .)) }}
---
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
{{ include "nodemark.metadata" (append . "") }}
priority: 0
allowHostDirVolumePlugin: true
allowHostNetwork: {{ $hostNetwork }}
allowHostPorts: {{ $hostNetwork }}
allowHostIPC: false
allowHostPID: false
allowPrivilegedContainer: false
allowPrivilegeEscalation: false
readOnlyRootFilesystem: {{ dig "readOnlyRootFilesystem" false ((first .).root.Values.securityContext | default dict) }}
allowedCapabilities: []
defaultAddCapabilities: []
requiredDropCapabilities: [ALL]
runAsUser: {type: MustRunAsNonRoot}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
seLinuxContext: {type: RunAsAny}
seccompProfiles: [runtime/default]
volumes: [configMap, csi, downwardAPI, emptyDir, ephemeral, hostPath, persistentVolumeClaim, projected, secret]
{{- end }}
