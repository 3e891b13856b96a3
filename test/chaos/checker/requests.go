package checker

import (
	"encoding/json"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Hear judges a request that the agent of a Node has sent to the API server.
func (c *Checker) Hear(name string, r *http.Request, body []byte) {
	own, path, query := "/api/v1/nodes/"+name, r.URL.Path, r.URL.Query()
	switch {
	case query.Has("watch"):
		if path != "/api/v1/nodes" || query.Get("fieldSelector") != "metadata.name="+name {
			c.Report(OwnNodeOnly, name, "watched %s", r.URL)
		}
	case r.Method == http.MethodGet, query.Has("dryRun"):
	case r.Method == http.MethodPatch && path == own:
		var patch struct {
			Metadata struct{ ResourceVersion string }
		}
		if json.Unmarshal(body, &patch) != nil || patch.Metadata.ResourceVersion == "" {
			c.Report(ForeignMarks, name, "sent a patch without a resourceVersion: %s", body)
		}
	case r.Method == http.MethodPatch && path == own+"/status":
	case r.Method == http.MethodPost && strings.HasSuffix(path, "/events"):
	case r.Method == http.MethodPost && strings.HasSuffix(path, "/pods/"+name+"/eviction"):
		c.judgeEviction(name)
	case r.Method != http.MethodDelete && strings.HasPrefix(path, "/apis/coordination.k8s.io/"):
	default:
		c.Report(OwnNodeOnly, name, "sent %s %s", r.Method, path)
	}
}

// Read takes note of a version that the agent has fetched from the API server itself.
func (c *Checker) Read(object *corev1.Node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n, v := c.nodes[object.Name], read(object)
	for _, cause := range n.standing(v, v.record.causes) {
		admitted, _ := v.record.causes.admitted().find(cause.name)
		if min(cause.action, admitted.action) >= drains && (v.has(cordon) || v.has(maintenanceTaint)) {
			n.mayEvict = true
		}
	}
	// Another of the agent's reads may come between an order and its own.
	if b := n.basisIn(v); len(b.admitted) > 0 && b.boot != "" || len(n.basis.admitted) == 0 {
		n.basis = b
	}
}

// judgeEviction requires a read of its own for each. A node has one pod, named as it is, so each round of a drain sends one.
func (c *Checker) judgeEviction(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := c.nodes[name]
	if c.totals.Evictions++; !n.mayEvict {
		c.fail(n, LiveDrain, "evicted with no fresh read of a closed Node that has an admitted drain")
	}
	n.mayEvict = false
}
