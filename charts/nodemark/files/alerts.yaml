# Prometheus rules for nodemark. They expect a label "node" on each target, as the chart's PodMonitor sets it.
#
# A pod that is replaced leaves a gap in its node's series, and "for" starts anew after a gap. So the
# rules that wait long go by what was last seen, unless an agent on that node now says otherwise.
groups:
  - name: nodemark
    rules:
      - alert: NodemarkNodeNotReady
        expr: |
          min by (node) (last_over_time(nodemark_node_ready[5m])) == 0
            unless on (node) nodemark_node_ready == 1
            unless on (node) nodemark_maintenance_state{state!="pending"} == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} has not been ready for 15 minutes. "nodemark status" says what it waits for.
      - alert: NodemarkMaintenanceStuck
        expr: |
          max by (node, state) (last_over_time(nodemark_maintenance_state{state=~"settling|draining|recovering"}[5m])) == 1
            unless on (node, state) nodemark_maintenance_state == 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} has been {{ $labels.state }} for an hour. "nodemark status" says what it waits for.
      - alert: NodemarkMaintenanceLong
        # Half an hour, because a node in maintenance is often rebooted.
        expr: |
          max by (node) (last_over_time(nodemark_maintenance_state{state!="pending"}[30m])) == 1
            unless on (node) max by (node) (nodemark_maintenance_state{state!="pending"}) == 0
        for: 24h
        labels: {severity: info}
        annotations:
          summary: Node {{ $labels.node }} has been in maintenance for a day.
      - alert: NodemarkSourceFailing
        # After a restart the source is pending, which says nothing.
        expr: |
          max by (node, source) (max_over_time(nodemark_source_state{state="failed"}[5m])) == 1
            unless on (node, source) nodemark_source_state{state!~"failed|pending"} == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The source {{ $labels.source }} of node {{ $labels.node }} has been failing for 30 minutes. The agent's log says why.
      - alert: NodemarkGPUUnhealthy
        expr: max by (node) (nodemark_gpu_fault) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.node }} has an unhealthy GPU. The condition NodemarkReady names it.
      - alert: NodemarkFewServingNodes
        # Only nodes that maintenance has taken out count against the others, so excluded control planes alone raise nothing.
        expr: sum(max by (node) (nodemark_node_serving)) <= (sum(max by (node) (nodemark_maintenance_state{state!="pending"})) > 0)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: At least as many nodes are in maintenance as are left serving.
