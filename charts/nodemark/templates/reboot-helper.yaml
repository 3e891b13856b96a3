{{- if and .Values.reboot.enabled (not .Values.dryRun) }}
{{- $variables := pick (include "nodemark.variables" . | fromJson) "NODEMARK_REBOOT_SOCKET" "NODEMARK_REBOOT_MIN_UPTIME" "NODEMARK_LOG_LEVEL" "NODEMARK_LOG_FORMAT" }}
{{- $name := print (include "nodemark.fullname" .) "-reboot" }}
{{- /* The account has no token. It is there so that the right to the host's processes can be given to the helper alone. */}}
{{- $helper := dict "root" . "component" "reboot-helper" "account" (.Values.reboot.serviceAccountName | default $name) }}
{{- /* The runtime's default AppArmor profile lets no signal out. Before Kubernetes 1.30 only an annotation turns it off. */}}
{{- $hasAppArmorField := semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
{{- $annotations := ternary dict (dict "container.apparmor.security.beta.kubernetes.io/reboot-helper" "unconfined") $hasAppArmorField }}
{{- if not .Values.reboot.serviceAccountName }}
apiVersion: v1
kind: ServiceAccount
{{ include "nodemark.metadata" (list $helper $name .Release.Namespace) }}
automountServiceAccountToken: false
{{- end }}
{{- if and .Values.rbac.create (include "nodemark.onOpenShift" .) }}
{{ include "nodemark.openshift.grant" (list $helper $name $name) }}
---
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
{{ include "nodemark.metadata" (list $helper $name "") }}
priority: 0
allowHostDirVolumePlugin: true
allowHostNetwork: false
allowHostPorts: false
allowHostIPC: false
allowHostPID: true
allowPrivilegedContainer: false
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
allowedCapabilities: [KILL]
defaultAddCapabilities: []
requiredDropCapabilities: [ALL]
runAsUser: {type: MustRunAs, uid: 0}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
seLinuxContext: {type: RunAsAny}
seccompProfiles: [runtime/default]
volumes: [hostPath]
{{- end }}
---
apiVersion: apps/v1
kind: DaemonSet
{{ include "nodemark.metadata" (list $helper $name .Release.Namespace) }}
spec:
  {{- include "nodemark.daemonSet.common" (list . "reboot-helper") | nindent 2 }}
  template:
    metadata:
      {{- include "nodemark.pod.metadata" (list . "reboot-helper" $annotations) | nindent 6 }}
    spec:
      serviceAccountName: {{ quote $helper.account }}
      automountServiceAccountToken: false
      hostPID: true
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- /* It uses no network, and the host's would give root the abstract sockets there. */}}
      {{- omit (include "nodemark.pod.common" (list . dict) | fromYaml) "hostNetwork" "dnsPolicy" | toYaml | nindent 6 }}
      {{- /* Its work is on a node that all others have left. */}}
      tolerations:
        - operator: Exists
      {{- include "nodemark.pod.affinity" .Values.affinity | nindent 6 }}
      containers:
        - name: reboot-helper
          args: [reboot-helper]
          image: {{ include "nodemark.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            runAsUser: 0
            {{- /* Without CAP_CHOWN it can give the socket only to a group that it is in. */}}
            runAsGroup: 65532
            capabilities: {drop: [ALL], add: [KILL]}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            {{- if $hasAppArmorField }}
            appArmorProfile: {type: Unconfined}
            {{- end }}
            {{- with .Values.reboot.seLinuxOptions }}
            seLinuxOptions: {{ toJson . }}
            {{- end }}
          resources:
            {{- .Values.reboot.resources | default dict | toYaml | nindent 12 }}
          env:
            {{- include "nodemark.env" (include "nodemark.runtimeVariables" . | fromJson | merge $variables) | trim | nindent 12 }}
          volumeMounts:
            - {name: reboot-socket, mountPath: /run/nodemark-reboot}
      volumes:
        {{- include "nodemark.rebootSocketVolume" . | nindent 8 }}
{{- end }}
