package cloud

import (
	"context"
	"net/http"
	"strings"

	"github.com/nodemark/nodemark/internal/facts"
)

// isAzure goes by the asset tag, since Hyper-V anywhere has the same vendor and product.
func isAzure(d *dmi) bool {
	return d.field("chassis_asset_tag") == "7783-7084-3265-9085-8269-3286-77"
}

// azureInstance makes one request, as the whole machine may make only five a second.
func azureInstance(ctx context.Context, c *client) facts.Fact[facts.Instance] {
	return facts.Then(azureCompute(ctx, c), func(d document) facts.Fact[facts.Instance] {
		region := facts.Map(d.field("location", shape{"a location", `[A-Za-z0-9]+`}), strings.ToLower)
		// Where there is no zone, Azure's controller manager writes the fault
		// domain, which is none.
		zone := facts.Then(d.optionalField("zone", shape{"a zone number", `\d+`}), func(number string) facts.Fact[string] {
			return facts.Map(region, func(r string) string { return r + "-" + number })
		})
		return requireAnyKey(facts.Instance{
			Type:         d.field("vmSize", shape{"a size", `[\w.-]+`}),
			Region:       region,
			Zone:         zone,
			CapacityType: azureCapacityType(d),
		})
	})
}

func azureCompute(ctx context.Context, c *client) facts.Fact[document] {
	return c.document(ctx, azureRequest("instance/compute?api-version=2021-10-01"))
}

func azureRequest(path string) request {
	return request{path: "/metadata/" + path, header: http.Header{"Metadata": {"true"}}}
}

func azureCapacityType(d document) facts.Fact[string] {
	if _, served := d.fields["priority"]; !served {
		return facts.None[string]()
	}
	return facts.Map(d.field("priority", shape{"a priority", `[A-Za-z]{0,32}`}), func(priority string) string {
		switch priority = strings.ToLower(priority); priority {
		case "spot", "low":
			return spot
		case "regular", "":
			return onDemand
		}
		return priority
	})
}
