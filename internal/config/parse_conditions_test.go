package config

import (
	"slices"
	"strings"
	"testing"

	"github.com/nodemark/nodemark/internal/servicing"
)

func TestConditionsBecomeSignals(t *testing.T) {
	cfg := mustLoad(t, "SERVICING_CONDITIONS=Deadlock=KernelDeadlock, disk = example.com/DiskOK = false,", "MAINTENANCE_SIGNALS=deadlock,disk:cordon")
	want := []servicing.Condition{{Name: "deadlock", Type: "KernelDeadlock", Status: "True"}, {Name: "disk", Type: "example.com/DiskOK", Status: "False"}}
	if !slices.Equal(cfg.ServicingConditions, want) {
		t.Errorf("got %v, want %v", cfg.ServicingConditions, want)
	}
}

func TestBadServicingConditionsAreRefused(t *testing.T) {
	for conditions, want := range map[string]string{
		"KernelDeadlock":        "then '=' and the type of a condition",
		"=KernelDeadlock":       "is not a name",
		"a=Kernel Deadlock":     "the type of a condition",
		"a=DiskOK=no":           "is not True or False",
		"a=DiskOK=Unknown":      "is not True or False",
		"a=NodemarkMaintenance": "follows maintenance",
		"a=NodemarkReady=False": "follows maintenance",
		"cordon=A":              "is taken",
		"a=A,a=B":               "is taken",
		"firmware=A":            `both name a signal "firmware"`,
	} {
		if _, _, err := load("SERVICING_CONDITIONS="+conditions, "SERVICING_FILES=firmware=/run/x"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q in it", conditions, err, want)
		}
	}
}
