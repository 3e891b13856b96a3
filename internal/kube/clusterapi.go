package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

const usualClusterAPIGroup = "cluster.x-k8s.io"

// ClusterAPI is Cluster API as one management cluster serves it.
type ClusterAPI struct {
	client         *Client
	group, version string
}

// MachineObject is a Machine, a MachineSet or a MachineDeployment.
type MachineObject struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ProviderID string `json:"providerID"`
	} `json:"spec"`
}

// Title names the object in a message.
func (o *MachineObject) Title() string { return o.Kind + " " + o.Namespace + "/" + o.Name }

// ClusterAPI finds Cluster API in the cluster. An empty group is the usual
// one, and an empty version is the one that the API server prefers.
func (c *Client) ClusterAPI(ctx context.Context, group, version string) (ClusterAPI, error) {
	group = cmp.Or(group, usualClusterAPIGroup)
	var served metav1.APIGroup
	if err := readJSON(ctx, c.core.Get().AbsPath("/apis", group), &served); err != nil {
		return ClusterAPI{}, fmt.Errorf("discover the API group %s: %w", group, err)
	}
	return ClusterAPI{c, group, cmp.Or(version, served.PreferredVersion.Version)}, nil
}

// GroupOf returns what the autoscaler scales to get a Node like this one: its
// MachineDeployment, or its MachineSet if that stands alone.
func (a ClusterAPI) GroupOf(ctx context.Context, node *corev1.Node) (*MachineObject, error) {
	object, err := a.machineOf(ctx, node)
	if err != nil {
		return nil, err
	}
	for _, kind := range []string{"MachineSet", "MachineDeployment"} {
		for _, owner := range object.OwnerReferences {
			if owner.Kind != kind {
				continue
			}
			if object, err = a.get(ctx, kind, object.Namespace, owner.Name); err != nil {
				return nil, err
			}
			break
		}
	}
	if object.Kind == "Machine" {
		return nil, fmt.Errorf("the %s of Node %s belongs to no MachineSet: name a node of the group that is to scale", object.Title(), node.Name)
	}
	return object, nil
}

func (a ClusterAPI) machineOf(ctx context.Context, node *corev1.Node) (*MachineObject, error) {
	for _, group := range []string{a.group, usualClusterAPIGroup} {
		namespace, name := node.Annotations[group+"/cluster-namespace"], node.Annotations[group+"/machine"]
		if before, after, qualified := strings.Cut(name, "/"); qualified {
			namespace, name = before, after
		}
		if namespace == "" || name == "" {
			continue
		}
		machine, err := a.get(ctx, "Machine", namespace, name)
		if err == nil && machine.Spec.ProviderID != "" && node.Spec.ProviderID != "" && machine.Spec.ProviderID != node.Spec.ProviderID {
			return nil, fmt.Errorf("the %s has the provider ID %s, and Node %s has %s: is this its management cluster?",
				machine.Title(), machine.Spec.ProviderID, node.Name, node.Spec.ProviderID)
		}
		if !apierrors.IsNotFound(err) {
			return machine, err
		}
	}
	return a.machineByProviderID(ctx, node)
}

func (a ClusterAPI) machineByProviderID(ctx context.Context, node *corev1.Node) (*MachineObject, error) {
	for options := (metav1.ListOptions{Limit: pageSize}); node.Spec.ProviderID != ""; {
		var page struct {
			Metadata metav1.ListMeta `json:"metadata"`
			Items    []MachineObject `json:"items"`
		}
		if err := readJSON(ctx, a.at(a.client.core.Get(), "Machine").VersionedParams(&options, a.client.params), &page); err != nil {
			return nil, fmt.Errorf("list the Machines of %s/%s: %w", a.group, a.version, err)
		}
		for _, machine := range page.Items {
			if machine.Spec.ProviderID == node.Spec.ProviderID {
				return &machine, nil
			}
		}
		if options.Continue = page.Metadata.Continue; options.Continue == "" {
			break
		}
	}
	return nil, fmt.Errorf("no Machine of %s/%s matches the annotations or the provider ID of Node %s: is this its management cluster?", a.group, a.version, node.Name)
}

// Annotate gives the object these annotations. It fails with a conflict if the object has changed since it was read.
func (a ClusterAPI) Annotate(ctx context.Context, object *MachineObject, annotations map[string]string) error {
	var patch nodePatch // only its metadata, which is the same for every kind
	patch.Metadata.ResourceVersion, patch.Metadata.Annotations = object.ResourceVersion, diffMap(object.Annotations, annotations)
	if patch.empty() {
		return nil
	}
	body, err := json.Marshal(patch)
	if err == nil {
		request := a.at(a.client.core.Patch(types.MergePatchType), object.Kind).Namespace(object.Namespace).Name(object.Name)
		err = readJSON(ctx, request.Param("fieldManager", "nodemark").Body(body), &MachineObject{})
	}
	if err != nil {
		return fmt.Errorf("patch %s: %w", object.Title(), err)
	}
	return nil
}

func (a ClusterAPI) get(ctx context.Context, kind, namespace, name string) (*MachineObject, error) {
	var object MachineObject
	if err := readJSON(ctx, a.at(a.client.core.Get(), kind).Namespace(namespace).Name(name), &object); err != nil {
		return nil, fmt.Errorf("get %s %s/%s: %w", kind, namespace, name, err)
	}
	return &object, nil
}

func (a ClusterAPI) at(request *rest.Request, kind string) *rest.Request {
	return request.AbsPath("/apis", a.group, a.version).Resource(strings.ToLower(kind) + "s")
}
