{{/* The labels that the agent detects, by what it needs for them. A test holds this to the agent's own list. */}}
{{- define "nodemark.detectedLabels" -}}
host:
  - nodemark.io/cpu.count
  - nodemark.io/cpu.vendor
  - nodemark.io/cpu.level
  - nodemark.io/memory.gib
  - nodemark.io/instance-type
  - nodemark.io/instance-family
  - nodemark.io/instance-size
  - nodemark.io/region
  - nodemark.io/zone
  - nodemark.io/gpu.vendor
  - nodemark.io/gpu.count
  - nodemark.io/gpu.type
  - nodemark.io/gpu.mixed
  - nodemark.io/gpu.health
cloud:
  - nodemark.io/cloud
  - nodemark.io/capacity-type
nvml:
  - nodemark.io/gpu.product
  - nodemark.io/gpu.memory-mib
  - nodemark.io/gpu.family
  - nodemark.io/gpu.driver
  - nodemark.io/gpu.cuda
  - nodemark.io/gpu.mig
{{- end }}

{{/*
The labels of each compat mode; a final * stands for any ending. The rest of nvidia.com/ steers the GPU operator.
Tests hold these to what the agent writes.
*/}}
{{- define "nodemark.compatLabels" -}}
topology:
  - topology.kubernetes.io/region
  - topology.kubernetes.io/zone
  - node.kubernetes.io/instance-type
nfd:
  - feature.node.kubernetes.io/*
gfd:
  - nvidia.com/cuda.*
  - nvidia.com/gpu.clique
  - nvidia.com/gpu.compute.*
  - nvidia.com/gpu.count
  - nvidia.com/gpu.engines.*
  - nvidia.com/gpu.family
  - nvidia.com/gpu.machine
  - nvidia.com/gpu.memory
  - nvidia.com/gpu.mode
  - nvidia.com/gpu.multiprocessors
  - nvidia.com/gpu.product
  - nvidia.com/gpu.replicas
  - nvidia.com/gpu.sharing-strategy
  - nvidia.com/gpu.slices.*
  - nvidia.com/mig-*
  - nvidia.com/mig.capable
  - nvidia.com/mig.strategy
  - nvidia.com/mps.capable
  - nvidia.com/vgpu.host-driver-*
  - nvidia.com/vgpu.present
autoscaler:
  - cloud.google.com/gke-accelerator
  - cluster-api/accelerator
  - hcloud/gpu-node
  - k8s.amazonaws.com/accelerator
  - kubernetes.azure.com/accelerator
  - magnum.openstack.org/gpu
{{- end }}

{{/* The keys of the maintenance taint auto. */}}
{{- define "nodemark.maintenanceKeys" -}}
plain: nodemark.io/maintenance
autoscaler: status-taint.cluster-autoscaler.kubernetes.io/nodemark
{{- end }}
