package cli

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/nodemark/nodemark/internal/state"
)

func TestBadArgumentsAreRefusedBeforeAnyClusterIsAsked(t *testing.T) {
	for line, want := range map[string]string{
		"maintenance":                                      "start or stop",
		"maintenance begin n1":                             "start or stop",
		"maintenance start":                                "name the Nodes",
		"maintenance start --selector=":                    "name the Nodes",
		"maintenance stop n1 -l a=b":                       "not both",
		"maintenance start n1 --for 0s":                    "--for",
		"maintenance start n1 --for -1h":                   "--for",
		"maintenance start n1 --timeout 1m":                "needs --wait",
		"NODEMARK_DRY_RUN=true maintenance start a --wait": "nothing to --wait for",
		"maintenance start n1 --owner=":                    "cannot be an owner's name",
		"maintenance stop n1 --owner=a/b":                  "cannot be an owner's name",
		"maintenance stop n1 --owner=a --all-owners":       "not both",
		"describe":                           "1 arg",
		"describe n1 -o wide":                "json or yaml",
		"status -l a=(b":                     "-l",
		"status -o xml":                      "wide, json or yaml",
		"capacity":                           "1 arg",
		"capacity n1 -o json":                "clusterapi, aws, karpenter or gke",
		"capacity n1 -o aws --apply":         "only to Cluster API",
		"capacity n1 --management-context m": "need --apply",
		"capacity n1 --asg gpus":             "-o aws",
	} {
		if code, _, stderr := run("KUBECONFIG=/no/such/file " + line); code != exitUsage || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit %d with %q, want 2 with %q", line, code, stderr, want)
		}
	}
}

func TestWhichStandingRequestsAStartReplaces(t *testing.T) {
	now := time.Now()
	request := func(owner, reason, by string) state.Request {
		return state.Request{Owner: owner, Cause: "annotation", Reason: reason, By: by}
	}
	lapsed := request("", "disk", "ann")
	lapsed.Until = new(now.Add(-time.Hour))
	for name, tc := range map[string]struct {
		was, next state.Request
		refused   bool
	}{
		"the same again":                   {request("", "disk", "ann"), request("", "disk", "ann"), false},
		"the same, with no reason":         {request("", "", "ann"), request("", "", "ann"), false},
		"the same, and no caller is known": {request("", "", ""), request("", "", ""), false},
		"the same reason as by hand":       {request("", "disk", ""), request("", "disk", "ann"), false},
		"by hand, with no reason":          {request("", "", ""), request("", "", "ann"), true},
		"another reason":                   {request("", "disk", "ann"), request("", "kernel", "ann"), true},
		"another caller":                   {request("", "disk", "ann"), request("", "disk", "bob"), true},
		"lapsed":                           {lapsed, request("", "kernel", "bob"), false},
		"beside it":                        {request("", "disk", "ann"), request("ci", "kernel", "bob"), false},
		"an owner's own":                   {request("ci", "run 1", "ann"), request("ci", "run 2", "bob"), false},
	} {
		n := state.Of(tc.was.On(&corev1.Node{}))
		if _, _, err := ask(tc.next, false)(n, now); (err != nil) != tc.refused {
			t.Errorf("%s: got %v", name, err)
		}
		if node, _, err := ask(tc.next, true)(n, now); err != nil || state.Of(node).Requests().Of(tc.next.Owner).Digest() != tc.next.Digest() {
			t.Errorf("%s: with --replace got %v, %v", name, node, err)
		}
	}
}
