package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/kube"
	"github.com/nodemark/nodemark/internal/report"
)

type statusViewer struct {
	Process
	selection
	client *kube.Client
	output *format

	table table
	shown map[string]nodeStatus
}

func statusCommand(p Process) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status [NODE...]",
		Short:   "Show each node's hardware, readiness and maintenance, and what it waits for",
		Long:    "Show each node's hardware, readiness and maintenance, who has asked for that, and what it waits for.\nGiven no names and no selector, it also sums up each budget.",
		Example: "  nodemark status -l nodemark.io/maintenance-state --watch",
	}
	v := &statusViewer{Process: p, output: addFormatFlag(cmd, "wide", "json", "yaml")}
	cluster := addClusterFlags(cmd)
	v.addFlag(cmd)
	watch := cmd.Flags().BoolP("watch", "w", false, "go on, and print a node again whenever it changes")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := v.parse(args); err != nil {
			return err
		}
		cfg, err := p.settings()
		if err != nil {
			return err
		}
		if v.client, err = cluster.connect(p, cfg); err != nil {
			return err
		}
		if *watch {
			return v.watch(cmd.Context())
		}
		return v.list(cmd.Context())
	}
	return cmd
}

func (v *statusViewer) list(ctx context.Context) error {
	nodes, failure := v.read(ctx, v.client)
	if failure != nil && (len(nodes) == 0 || len(v.names) == 0) {
		return failure // half a list would pass for the fleet
	}
	r := statusReport{Nodes: []nodeStatus{}, wide: *v.output == "wide", table: &v.table}
	for _, node := range nodes {
		r.Nodes = append(r.Nodes, statusOf(node, time.Now()))
	}
	if len(v.names) == 0 && v.selector == "" { // a part of the fleet would give wrong sums
		r.Budgets = censusOf(nodes).summary(time.Now())
	}
	r.Warnings = v.readWarnings(ctx, v.client, nodes, report.OnlyInEvents)
	if err := v.output.write(v.Stdout, r); err != nil {
		return err
	}
	return failure
}

// watch ends well when it is interrupted. Once it has shown the fleet, it outlasts any outage.
func (v *statusViewer) watch(ctx context.Context) error {
	if len(v.names) > 0 {
		if _, err := v.read(ctx, v.client); err != nil {
			return err
		}
	}
	for news, err := range v.client.FollowNodes(ctx, v.selector, v.names) {
		if err != nil && (v.shown == nil || kube.IsRefusal(err)) {
			return err
		}
		if err != nil {
			v.warn(printable(err.Error()) + "; trying again")
		} else if err := v.show(news); err != nil {
			return err
		}
	}
	return nil
}

// show prints the nodes of which there is something new to say.
func (v *statusViewer) show(news kube.NodeNews) error {
	r := statusReport{wide: *v.output == "wide", table: &v.table, continued: v.shown != nil}
	if v.shown == nil {
		v.shown = map[string]nodeStatus{}
	}
	gone := map[string]nodeStatus{}
	if news.Complete {
		gone = maps.Clone(v.shown)
	}
	for _, node := range news.Nodes {
		if !v.wants(node) {
			continue
		}
		status := statusOf(node, time.Now())
		if delete(gone, node.Name); news.Gone {
			gone[node.Name] = status
		} else if !reflect.DeepEqual(status, v.shown[node.Name]) {
			v.shown[node.Name], r.Nodes = status, append(r.Nodes, status)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(gone)) {
		delete(v.shown, name)
		r.Nodes = append(r.Nodes, nodeStatus{Name: name, Gone: true})
	}
	if !v.output.isData() {
		return r.writeText(v.Stdout)
	}
	for _, status := range r.Nodes {
		if *v.output == "yaml" {
			fmt.Fprintln(v.Stdout, "---")
		}
		if err := writeData(v.Stdout, *v.output, status); err != nil {
			return err
		}
	}
	return nil
}

func (v *statusViewer) wants(node *corev1.Node) bool {
	return len(v.names) == 0 || slices.Contains(v.names, node.Name)
}

type statusReport struct {
	Nodes    []nodeStatus    `json:"nodes"`
	Budgets  []budgetStatus  `json:"budgets,omitempty"`
	Warnings []warningStatus `json:"warnings,omitempty"`

	wide      bool
	table     *table
	continued bool // the heading is there already
}

func (r statusReport) writeText(w io.Writer) error {
	columns := slices.DeleteFunc(statusColumns(r.wide), func(c statusColumn) bool { return c.wide && !r.wide })
	rows := make([][]string, len(r.Nodes)+1)
	for _, c := range columns {
		rows[0] = append(rows[0], c.heading)
		for i, status := range r.Nodes {
			rows[i+1] = append(rows[i+1], c.cell(status))
		}
	}
	if r.continued {
		rows = rows[1:]
	}
	if err := r.table.write(w, rows); err != nil {
		return err
	}
	return errors.Join(writeBudgets(w, r.Budgets), writeWarnings(w, r.Warnings))
}
