package cloud

import (
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/nodemark/nodemark/internal/facts"
)

func isOpenStack(d *dmi) bool {
	names := []string{"OpenStack Nova", "OpenStack Compute"}
	tags := append([]string{"OpenTelekomCloud", "SAP CCloud VM", "HUAWEICLOUD", "Samsung Cloud Platform"}, names...)
	return slices.Contains(names, d.field("product_name")) || slices.Contains(tags, d.field("chassis_asset_tag"))
}

func openStackInstance(ctx context.Context, c *client) facts.Fact[facts.Instance] {
	var server facts.Fact[document]
	var flavor facts.Fact[string]
	inParallel(
		func() { server = c.document(ctx, request{path: "/openstack/latest/meta_data.json"}) },
		// Only the tree in the style of EC2 has the flavor, and some clouds lack it.
		func() {
			flavor = optional(c.text(ctx, request{path: "/latest/meta-data/instance-type"}, shape{"a flavor", freeText}))
		},
	)
	d, read := server.Get()
	if read {
		if err := d.field("uuid", shape{"a UUID", `[0-9a-fA-F-]{32,36}`}).Err(); err != nil {
			return facts.Fail[facts.Instance](err)
		}
	} else if hasStatus(server.Err(), http.StatusNotFound) || flavor.State() != facts.Known {
		return facts.Fail[facts.Instance](server.Err())
	}
	return facts.Of(facts.Instance{
		Type:         flavor,
		Region:       facts.None[string](),
		Zone:         facts.Then(server, openStackZone),
		CapacityType: facts.None[string](),
	})
}

// openStackZone spells the zone as OpenStack's controller manager does.
func openStackZone(server document) facts.Fact[string] {
	return facts.Then(server.optionalField("availability_zone", shape{"a zone", freeText}), func(zone string) facts.Fact[string] {
		zone = strings.Trim(regexp.MustCompile(`[^-\w.]+`).ReplaceAllString(zone, "-"), "-_.")
		if zone == "" {
			return facts.None[string]()
		}
		return facts.Of(zone[:min(len(zone), 63)])
	})
}
