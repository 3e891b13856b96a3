package cloud

import (
	"context"
	"net/http"
	"path"
	"strings"

	"github.com/nodemark/nodemark/internal/facts"
)

func isGCP(d *dmi) bool {
	product := d.field("product_name")
	return product == "Google Compute Engine" || product == "Google"
}

// gcpInstance needs only the zone to exist: to pods outside the host network,
// GKE shows a substitute service that may have nothing else.
func gcpInstance(ctx context.Context, c *client) facts.Fact[facts.Instance] {
	key := func(name string, want shape) facts.Fact[string] { return c.text(ctx, gcpRequest(name), want) }
	var zone, machineType, preemptible, model facts.Fact[string]
	inParallel(
		func() { zone = gcpZone(ctx, c) },
		func() {
			machineType = key("machine-type", shape{"a machine type", `projects/[^/\s]+/machineTypes/[a-z0-9-]+`})
		},
		func() { preemptible = key("scheduling/preemptible", shape{"TRUE or FALSE", `TRUE|FALSE`}) },
		func() { model = key("scheduling/provisioning-model", shape{"a provisioning model", `[A-Z_]{1,32}`}) },
	)
	zone = facts.Map(zone, path.Base)
	return requireAnyKey(facts.Instance{
		Type:         facts.Map(optional(machineType), path.Base),
		Region:       facts.Map(zone, func(z string) string { return z[:strings.LastIndex(z, "-")] }),
		Zone:         zone,
		CapacityType: gcpCapacityType(optional(preemptible), optional(model)),
	})
}

func gcpZone(ctx context.Context, c *client) facts.Fact[string] {
	return c.text(ctx, gcpRequest("zone"), shape{"a zone", `projects/[^/\s]+/zones/[a-z0-9]+(-[a-z0-9]+)+`})
}

func gcpRequest(key string) request {
	flavor := http.Header{"Metadata-Flavor": {"Google"}}
	return request{path: "/computeMetadata/v1/instance/" + key, header: flavor, requiredHeader: flavor}
}

// gcpCapacityType needs both keys to rule out spot: the older preemptible VMs
// have the standard model.
func gcpCapacityType(preemptible, model facts.Fact[string]) facts.Fact[string] {
	isPreemptible, _ := preemptible.Get()
	name, _ := model.Get()
	switch {
	case isPreemptible == "TRUE", name == "SPOT":
		return facts.Of(spot)
	case preemptible.Unknown():
		return preemptible
	case model.Unknown():
		return model
	case name != "" && name != "STANDARD":
		return facts.Of(strings.ToLower(strings.ReplaceAll(name, "_", "-")))
	case name == "" && isPreemptible == "":
		return facts.None[string]()
	}
	return facts.Of(onDemand)
}
