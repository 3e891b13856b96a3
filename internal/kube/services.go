package kube

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	var services []LocalService
	options := metav1.ListOptions{Limit: pageSize}
	for {
		var page corev1.ServiceList
		if err := c.core.Get().Resource("services").VersionedParams(&options, c.params).Timeout(requestTimeout).Do(ctx).Into(&page); err != nil {
			return nil, fmt.Errorf("list Services: %w", err)
		}
		for _, s := range page.Items {
			if s.Spec.ExternalTrafficPolicy != corev1.ServiceExternalTrafficPolicyLocal {
				continue
			}
			nodes, err := c.endpointNodes(ctx, s.Namespace, s.Name)
			if err != nil {
				return nil, err
			}
			services = append(services, LocalService{s.Namespace + "/" + s.Name, nodes})
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return services, nil
		}
	}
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
