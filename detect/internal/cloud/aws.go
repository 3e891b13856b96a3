package cloud

import (
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/nodemark/nodemark/internal/facts"
)

const awsRegionPattern = `(?:[a-z]+-)+\d+`

var errHopLimit = errors.New("the request for an IMDSv2 token timed out, and the service answers nothing without one: " +
	"the instance's hop limit is probably too low for a pod; raise HttpPutResponseHopLimit to 2 (3 with Cilium), or use hostNetwork")

func isAWS(d *dmi) bool {
	if d.field("sys_vendor") == "Amazon EC2" || strings.Contains(d.field("bios_version"), "amazon") {
		return true
	}
	// One Xen guest in 4096 has such a UUID by chance, so it counts only where
	// DMI names nobody else.
	product := d.field("product_name")
	return (product == "" || product == "HVM domU") && d.field("chassis_asset_tag") == "" &&
		strings.HasPrefix(strings.ToLower(d.file("/sys/hypervisor/uuid")), "ec2")
}

func awsInstance(ctx context.Context, c *client) facts.Fact[facts.Instance] {
	if c.token != "" {
		if i := awsKeys(ctx, c); !awsWantsToken(i) {
			return requireAnyKey(i)
		}
	}
	token := awsToken(ctx, c)
	c.token, _ = token.Get()
	if token.Unknown() && !awsMayLackTokens(token.Err()) {
		return facts.Fail[facts.Instance](token.Err())
	}

	i := awsKeys(ctx, c)
	switch {
	case c.token != "":
		return requireAnyKey(i)
	case awsWantsToken(i) && errors.Is(token.Err(), errNoAnswer):
		return facts.Fail[facts.Instance](errHopLimit)
	case awsWantsToken(i):
		return facts.Fail[facts.Instance](token.Err())
	case i.Region.Unknown() && i.Zone.Unknown():
		// Other clouds copy this tree, but have no tokens and no such regions.
		return facts.Fail[facts.Instance](i.Zone.Err())
	}
	return facts.Of(i)
}

func awsToken(ctx context.Context, c *client) facts.Fact[string] {
	return c.text(ctx, request{
		method:           http.MethodPut,
		path:             "/latest/api/token",
		header:           http.Header{"X-Aws-Ec2-Metadata-Token-Ttl-Seconds": {"21600"}},
		noRetryOnTimeout: true,
	}, shape{"a token", `[\w+/=.-]+`})
}

// awsMayLackTokens reports whether IMDSv1 is worth a try, as AWS's SDK judges it.
func awsMayLackTokens(err error) bool {
	return errors.Is(err, errNoAnswer) || hasStatus(err, http.StatusForbidden) ||
		hasStatus(err, http.StatusNotFound) || hasStatus(err, http.StatusMethodNotAllowed)
}

func awsWantsToken(i facts.Instance) bool {
	return slices.ContainsFunc([]error{i.Type.Err(), i.Region.Err(), i.Zone.Err(), i.CapacityType.Err()},
		func(err error) bool { return hasStatus(err, http.StatusUnauthorized) })
}

func awsKeys(ctx context.Context, c *client) facts.Instance {
	key := func(path string, want shape) facts.Fact[string] {
		return c.text(ctx, awsRequest(c.token, "meta-data/"+path), want)
	}
	var i facts.Instance
	inParallel(
		func() { i.Type = key("instance-type", shape{"an instance type", `[a-z0-9-]+\.[a-z0-9-]+`}) },
		func() { i.Zone = awsZone(ctx, c, c.token) },
		func() { i.Region = optional(key("placement/region", shape{"an AWS region", awsRegionPattern})) },
		func() {
			i.CapacityType = optional(key("instance-life-cycle", shape{"a life cycle", `[a-z][a-z-]{0,31}`}))
		},
	)
	if i.Region.State() == facts.Absent {
		i.Region = awsRegionOfOldInstance(ctx, c, i.Zone)
	}
	return i
}

func awsZone(ctx context.Context, c *client, token string) facts.Fact[string] {
	return c.text(ctx, awsRequest(token, "meta-data/placement/availability-zone"), shape{"an AWS zone", awsRegionPattern + `[a-z0-9-]*`})
}

// awsRegionOfOldInstance serves instances launched before placement/region
// existed. Dropping the zone's last letter would be wrong in a Local Zone.
func awsRegionOfOldInstance(ctx context.Context, c *client, zone facts.Fact[string]) facts.Fact[string] {
	region := facts.Then(c.document(ctx, awsRequest(c.token, "dynamic/instance-identity/document")), func(d document) facts.Fact[string] {
		return d.field("region", shape{"an AWS region", awsRegionPattern})
	})
	if region.Unknown() {
		return facts.Map(zone, regexp.MustCompile(awsRegionPattern).FindString)
	}
	return region
}

func awsRequest(token, path string) request {
	r := request{path: "/latest/" + path}
	if token != "" {
		r.header = http.Header{"X-Aws-Ec2-Metadata-Token": {token}}
	}
	return r
}
