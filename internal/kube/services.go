package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"k8s.io/utils/ptr"
)

// LocalService is a Service with externalTrafficPolicy Local.
type LocalService struct {
	Name string // NAMESPACE/NAME
	// Nodes holds the node of each ready endpoint.
	Nodes []string
}

// LocalServices returns the Services whose external traffic reaches an endpoint only through that endpoint's node.
func (c *Client) LocalServices(ctx context.Context) ([]LocalService, error) {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		var page corev1.ServiceList
		if err := c.list(ctx, metav1.NamespaceAll, "services", options, &page); err != nil {
			return nil, fmt.Errorf("list Services: %w", err)
		}
		return &page, nil
	})
	var services []LocalService
	err := pages.EachListItem(ctx, metav1.ListOptions{Limit: pageSize}, func(item runtime.Object) error {
		s := item.(*corev1.Service)
		if s.Spec.ExternalTrafficPolicy != corev1.ServiceExternalTrafficPolicyLocal {
			return nil
		}
		nodes, err := c.endpointNodes(ctx, s.Namespace, s.Name)
		services = append(services, LocalService{s.Namespace + "/" + s.Name, nodes})
		return err
	})
	if err != nil {
		return nil, err
	}
	return services, nil
}

func (c *Client) endpointNodes(ctx context.Context, namespace, service string) ([]string, error) {
	var list struct {
		Items []struct {
			Endpoints []struct {
				NodeName   string `json:"nodeName"`
				Conditions struct {
					Ready *bool `json:"ready"`
				} `json:"conditions"`
			} `json:"endpoints"`
		} `json:"items"`
	}
	request := c.core.Get().AbsPath("/apis/discovery.k8s.io/v1").Namespace(namespace).Resource("endpointslices").
		Param("labelSelector", "kubernetes.io/service-name="+service)
	if err := readJSON(ctx, request, &list); err != nil {
		return nil, fmt.Errorf("list the EndpointSlices of Service %s/%s: %w", namespace, service, err)
	}
	var nodes []string
	for _, slice := range list.Items {
		for _, e := range slice.Endpoints {
			if e.NodeName != "" && ptr.Deref(e.Conditions.Ready, true) {
				nodes = append(nodes, e.NodeName)
			}
		}
	}
	return nodes, nil
}
