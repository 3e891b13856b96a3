metadata:
  annotations:
    nodemark.io/maintenance: "true"
    nodemark.io/maintenance-action: drain
    nodemark.io/maintenance-reason: 'asked again at 2027-03-04T09:00:00.000Z:  new
      disk'
    nodemark.io/maintenance-until: "2027-03-05T09:00:00Z"
    nodemark.io/owned: '{"cordon":{"source":"maintenance","value":"true"},"labels":{"node.kubernetes.io/exclude-from-external-load-balancers":{"source":"maintenance","value":"true"},"nodemark.io/cpu.count":{"source":"cpu","value":"4"},"nodemark.io/cpu.vendor":{"source":"cpu","value":"arm"},"nodemark.io/maintenance-state":{"source":"maintenance","value":"drained"},"nodemark.io/memory.gib":{"source":"memory","value":"16"}},"maintenance":{"action":"drain","bootID":"boot-1","causes":["annotation"],"cordoned":true,"excludedAt":"2027-03-04T09:00:00Z","request":"b7d5591b","since":"2027-03-04T09:00:00Z","state":"drained"},"taints":{"nodemark.io/maintenance:NoSchedule":{"source":"maintenance","value":""}},"version":1}'
  labels:
    node.kubernetes.io/exclude-from-external-load-balancers: "true"
    nodemark.io/cpu.count: "4"
    nodemark.io/cpu.vendor: arm
    nodemark.io/maintenance-state: drained
    nodemark.io/memory.gib: "16"
  name: n1
spec:
  taints:
  - effect: NoSchedule
    key: nodemark.io/maintenance
  unschedulable: true
status:
  conditions:
  - lastHeartbeatTime: null
    lastTransitionTime: null
    status: "True"
    type: Ready
  - lastHeartbeatTime: "2027-03-04T09:00:00Z"
    lastTransitionTime: "2027-03-04T09:00:00Z"
    message: Every source has been asked and every gate passes
    reason: Ready
    status: "True"
    type: NodemarkReady
  - lastHeartbeatTime: "2027-03-04T09:01:00Z"
    lastTransitionTime: "2027-03-04T09:00:00Z"
    message: 'Because of the annotation nodemark.io/maintenance (asked again at 2027-03-04T09:00:00.000Z:
      new disk) until 2027-03-05T09:00:00Z, with the action drain'
    reason: Drained
    status: "True"
    type: NodemarkMaintenance
  daemonEndpoints:
    kubeletEndpoint:
      Port: 0
  nodeInfo:
    architecture: ""
    bootID: ""
    containerRuntimeVersion: ""
    kernelVersion: ""
    kubeProxyVersion: ""
    kubeletVersion: ""
    machineID: ""
    operatingSystem: ""
    osImage: ""
    systemUUID: ""
