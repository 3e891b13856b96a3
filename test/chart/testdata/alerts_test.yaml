# For "promtool test rules". Each alert fires for one node, not before its time, and not for its neighbour.
rule_files: [../../../charts/nodemark/files/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a node that is not ready, unless it is in maintenance
    interval: 1m
    input_series:
      - {series: 'nodemark_node_ready{node="a"}', values: 0+0x20}
      - {series: 'nodemark_node_ready{node="b"}', values: 0+0x20}
      - {series: 'nodemark_node_ready{node="c"}', values: 1+0x20}
      - {series: 'nodemark_maintenance_state{node="a",state="drained"}', values: 0+0x20}
      - {series: 'nodemark_maintenance_state{node="b",state="drained"}', values: 1+0x20}
    alert_rule_test:
      - {alertname: NodemarkNodeNotReady, eval_time: 14m}
      - alertname: NodemarkNodeNotReady
        eval_time: 16m
        exp_alerts:
          - exp_labels: {node: a, severity: warning}
            exp_annotations: {summary: Node a has not been ready for 15 minutes. "nodemark status" says what it waits for.}

  - name: a maintenance that does not move on
    interval: 1m
    input_series:
      - {series: 'nodemark_maintenance_state{node="a",state="draining"}', values: 1+0x70}
      - {series: 'nodemark_maintenance_state{node="b",state="drained"}', values: 1+0x1450}
      - {series: 'nodemark_maintenance_state{node="c",state="pending"}', values: 1+0x1450}
    alert_rule_test:
      - {alertname: NodemarkMaintenanceStuck, eval_time: 59m}
      - alertname: NodemarkMaintenanceStuck
        eval_time: 61m
        exp_alerts:
          - exp_labels: {node: a, state: draining, severity: warning}
            exp_annotations: {summary: Node a has been draining for an hour. "nodemark status" says what it waits for.}
      - alertname: NodemarkMaintenanceLong
        eval_time: 1445m
        exp_alerts:
          - exp_labels: {node: b, severity: info}
            exp_annotations: {summary: Node b has been in maintenance for a day.}

  - name: a failing source and an unhealthy GPU
    interval: 1m
    input_series:
      - {series: 'nodemark_source_state{node="a",source="cloud",state="failed"}', values: 1+0x40}
      - {series: 'nodemark_source_state{node="a",source="nvml",state="absent"}', values: 1+0x40}
      - {series: 'nodemark_gpu_fault{node="a"}', values: 0+0x40}
      - {series: 'nodemark_gpu_fault{node="b"}', values: 1+0x40}
    alert_rule_test:
      - {alertname: NodemarkSourceFailing, eval_time: 29m}
      - {alertname: NodemarkGPUUnhealthy, eval_time: 1m}
      - alertname: NodemarkSourceFailing
        eval_time: 31m
        exp_alerts:
          - exp_labels: {node: a, source: cloud, severity: warning}
            exp_annotations: {summary: The source cloud of node a has been failing for 30 minutes. The agent's log says why.}
      - alertname: NodemarkGPUUnhealthy
        eval_time: 3m
        exp_alerts:
          - exp_labels: {node: b, severity: warning}
            exp_annotations: {summary: Node b has an unhealthy GPU. The condition NodemarkReady names it.}

  - name: none, one and then two of three nodes out
    interval: 1m
    input_series:
      - {series: 'nodemark_node_serving{node="a"}', values: 0+0x9 1+0x20}
      - {series: 'nodemark_node_serving{node="b"}', values: 0+0x9 1+0x9 0+0x10}
      - {series: 'nodemark_maintenance_state{node="b",state="excluded"}', values: 0+0x19 1+0x10}
      - {series: 'nodemark_maintenance_state{node="c",state="excluded"}', values: 0+0x9 1+0x20}
    alert_rule_test:
      - {alertname: NodemarkFewServingNodes, eval_time: 9m}
      - {alertname: NodemarkFewServingNodes, eval_time: 19m}
      - {alertname: NodemarkFewServingNodes, eval_time: 24m}
      - alertname: NodemarkFewServingNodes
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: At least as many nodes are in maintenance as are left serving.}

  - name: a node that only waits for a slot is not in maintenance
    interval: 1m
    input_series:
      - {series: 'nodemark_node_ready{job="nodemark/nodemark",node="a",pod="a1"}', values: 0+0x20}
      - {series: 'nodemark_maintenance_state{job="nodemark/nodemark",node="a",pod="a1",state="pending"}', values: 1+0x20}
    alert_rule_test:
      - alertname: NodemarkNodeNotReady
        eval_time: 16m
        exp_alerts: &notReady
          - exp_labels: {node: a, severity: warning}
            exp_annotations: {summary: Node a has not been ready for 15 minutes. "nodemark status" says what it waits for.}

  # On a, the new pod finds the same trouble. On b it finds none. On c there is no new pod.
  - name: pods are replaced on nodes that are not ready
    interval: 1m
    input_series:
      - {series: 'nodemark_node_ready{job="nodemark/nodemark",node="a",pod="a1"}', values: 0+0x7 stale}
      - {series: 'nodemark_node_ready{job="nodemark/nodemark",node="a",pod="a2"}', values: _x10 0+0x10}
      - {series: 'nodemark_node_ready{job="nodemark/nodemark",node="b",pod="b1"}', values: 0+0x13 stale}
      - {series: 'nodemark_node_ready{job="nodemark/nodemark",node="b",pod="b2"}', values: _x15 1+0x5}
      - {series: 'nodemark_node_ready{job="nodemark/nodemark",node="c",pod="c1"}', values: 0+0x7 stale}
    alert_rule_test:
      - {alertname: NodemarkNodeNotReady, eval_time: 16m, exp_alerts: *notReady}

  - name: pods are replaced while a source fails
    interval: 1m
    input_series:
      - {series: 'nodemark_source_state{job="nodemark/nodemark",node="a",pod="a1",source="nvml",state="failed"}', values: 1+0x14 stale}
      - {series: 'nodemark_source_state{job="nodemark/nodemark",node="a",pod="a2",source="nvml",state="failed"}', values: _x16 0 1+0x20}
      - {series: 'nodemark_source_state{job="nodemark/nodemark",node="a",pod="a2",source="nvml",state="pending"}', values: _x16 1 0+0x20}
      - {series: 'nodemark_source_state{job="nodemark/nodemark",node="b",pod="b1",source="nvml",state="failed"}', values: 1+0x28 stale}
      - {series: 'nodemark_source_state{job="nodemark/nodemark",node="b",pod="b2",source="nvml",state="known"}', values: _x30 1+0x5}
      - {series: 'nodemark_source_state{job="nodemark/nodemark",node="c",pod="c1",source="nvml",state="failed"}', values: 1+0x14 stale}
    alert_rule_test:
      - alertname: NodemarkSourceFailing
        eval_time: 31m
        exp_alerts:
          - exp_labels: {node: a, source: nvml, severity: warning}
            exp_annotations: {summary: The source nvml of node a has been failing for 30 minutes. The agent's log says why.}

  - name: pods are replaced while their nodes drain
    interval: 1m
    input_series:
      - {series: 'nodemark_maintenance_state{job="nodemark/nodemark",node="a",pod="a1",state="draining"}', values: 1+0x29 stale}
      - {series: 'nodemark_maintenance_state{job="nodemark/nodemark",node="a",pod="a2",state="draining"}', values: _x33 1+0x30}
      - {series: 'nodemark_maintenance_state{job="nodemark/nodemark",node="b",pod="b1",state="draining"}', values: 1+0x58 stale}
      - {series: 'nodemark_maintenance_state{job="nodemark/nodemark",node="b",pod="b2",state="draining"}', values: _x60 0+0x5}
      - {series: 'nodemark_maintenance_state{job="nodemark/nodemark",node="c",pod="c1",state="draining"}', values: 1+0x29 stale}
    alert_rule_test:
      - alertname: NodemarkMaintenanceStuck
        eval_time: 61m
        exp_alerts:
          - exp_labels: {node: a, state: draining, severity: warning}
            exp_annotations: {summary: Node a has been draining for an hour. "nodemark status" says what it waits for.}

  - name: nodes reboot in a long maintenance
    interval: 5m
    input_series:
      - {series: 'nodemark_maintenance_state{job="nodemark/nodemark",node="a",pod="a1",state="drained"}', values: 1+0x99 stale}
      - {series: 'nodemark_maintenance_state{job="nodemark/nodemark",node="a",pod="a2",state="drained"}', values: _x104 0+0x190}
      - {series: 'nodemark_maintenance_state{job="nodemark/nodemark",node="a",pod="a2",state="recovering"}', values: _x104 1+0x190}
      - {series: 'nodemark_maintenance_state{job="nodemark/nodemark",node="b",pod="b1",state="drained"}', values: 1+0x285 stale}
      - {series: 'nodemark_maintenance_state{job="nodemark/nodemark",node="b",pod="b2",state="drained"}', values: _x287 0+0x5}
      - {series: 'nodemark_maintenance_state{job="nodemark/nodemark",node="c",pod="c1",state="drained"}', values: 1+0x99 stale}
    alert_rule_test:
      - {alertname: NodemarkMaintenanceLong, eval_time: 1439m}
      - alertname: NodemarkMaintenanceLong
        eval_time: 1445m
        exp_alerts:
          - exp_labels: {node: a, severity: info}
            exp_annotations: {summary: Node a has been in maintenance for a day.}

  - name: a node with the series of two pods counts once
    interval: 1m
    input_series:
      - {series: 'nodemark_node_serving{job="nodemark/nodemark",node="a",pod="a1"}', values: 1+0x10}
      - {series: 'nodemark_node_serving{job="nodemark/nodemark",node="b",pod="b1"}', values: 1+0x10}
      - {series: 'nodemark_maintenance_state{job="nodemark/nodemark",node="c",pod="c1",state="excluded"}', values: 1+0x10}
      - {series: 'nodemark_maintenance_state{job="nodemark/nodemark",node="c",pod="c2",state="excluded"}', values: 1+0x10}
    alert_rule_test:
      - {alertname: NodemarkFewServingNodes, eval_time: 9m}
