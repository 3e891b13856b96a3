package cli

import (
	"strings"
	"testing"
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
		"status -l a=(b":                                   "-l",
		"status -o xml":                                    "wide, json or yaml",
		"capacity":                                         "1 arg",
		"capacity n1 -o json":                              "clusterapi, aws, karpenter or gke",
		"capacity n1 -o aws --apply":                       "only to Cluster API",
		"capacity n1 --management-context m":               "need --apply",
		"capacity n1 --asg gpus":                           "-o aws",
	} {
		if code, _, stderr := run("KUBECONFIG=/no/such/file " + line); code != exitUsage || !strings.Contains(stderr, want) {
			t.Errorf("%s: exit %d with %q, want 2 with %q", line, code, stderr, want)
		}
	}
}
