package kube

import (
	"context"
	"fmt"
	"iter"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Freshness says how old a reply may be.
type Freshness string

// The values are those of the parameter resourceVersion.
const (
	Latest Freshness = ""
	// Cached is cheap. For the latest, Kubernetes 1.30 reads every object of the kind from etcd.
	Cached Freshness = "0"
)

// NodeNames returns the names of the Nodes that match a label selector. It asks
// for the table that kubectl prints, which is a small fraction of the objects.
func (c *Client) NodeNames(ctx context.Context, selector string, freshness Freshness) ([]string, error) {
	var table metav1.Table
	request := c.core.Get().Resource("nodes").Param("includeObject", string(metav1.IncludeNone)).
		VersionedParams(&metav1.ListOptions{LabelSelector: selector, ResourceVersion: string(freshness)}, c.params)
	if err := readAs(ctx, request, "application/json;as=Table;g=meta.k8s.io;v=v1", &table); err != nil {
		return nil, fmt.Errorf("list Nodes: %w", err)
	}
	var names []string
	for _, row := range table.Rows {
		if len(row.Cells) > 0 {
			names = append(names, fmt.Sprint(row.Cells[0]))
		}
	}
	return names, nil
}

// SomeNodes is Nodes for a caller that expects to stop after about so many.
// Its pages start at that size, and grow. client-go's pager would read a page ahead.
func (c *Client) SomeNodes(ctx context.Context, selector string, expect int) iter.Seq2[*corev1.Node, error] {
	return func(yield func(*corev1.Node, error) bool) {
		for options := (metav1.ListOptions{LabelSelector: selector, Limit: int64(expect)}); ; options.Limit *= 4 {
			options.Limit = min(options.Limit, pageSize)
			var page corev1.NodeList
			if err := c.list(ctx, metav1.NamespaceAll, "nodes", options, &page); err != nil {
				yield(nil, fmt.Errorf("list Nodes: %w", err))
				return
			}
			for _, node := range page.Items {
				if !yield(slim(&node), nil) {
					return
				}
			}
			if options.Continue = page.Continue; options.Continue == "" {
				return
			}
		}
	}
}
