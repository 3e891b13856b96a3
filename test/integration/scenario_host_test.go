package integration

import (
	"cmp"
	"net/http"
	"time"

	"github.com/nodemark/nodemark/internal/fake/fakecloud"
	"github.com/nodemark/nodemark/internal/fake/fakehost"
	"github.com/nodemark/nodemark/internal/fake/fakenvml"
)

// hostFile is a machine as a scenario describes it.
type hostFile struct {
	// Machine names a preset of fakehost. The default is PlainServer.
	Machine  string
	BootID   string
	BootTime time.Time
	Cloud    string
	// Metadata is what the cloud's service says, unless MetadataFault is html, hang or error.
	Metadata      fakecloud.Instance
	MetadataFault string
	// NVML is what the driver says. Without it, none is installed.
	NVML *fakenvml.Driver
}

func (s script) host(args []string) {
	var file hostFile
	s.decode(args[0], &file)

	preset, ok := map[string]func() fakehost.Host{
		"PlainServer": fakehost.PlainServer, "CloudT4": fakehost.CloudT4, "HGXH100": fakehost.HGXH100,
		"MixedWorkstation": fakehost.MixedWorkstation, "MI300X": fakehost.MI300X, "Grace": fakehost.Grace, "CloudA100": fakehost.CloudA100,
	}[cmp.Or(file.Machine, "PlainServer")]
	if !ok {
		s.ts.Fatalf("there is no preset %s", file.Machine)
	}
	host := preset()
	host.BootID = cmp.Or(file.BootID, host.BootID)
	host.BootTime = cmp.Or(file.BootTime, host.BootTime)
	if file.Cloud != "" {
		host = host.On(file.Cloud)
		s.cloud(file)
	}
	s.must(host.Write(s.machine.Root))
	if file.NVML != nil {
		s.must(s.machine.InstallDriver(*file.NVML))
	} else {
		s.must(s.machine.RemoveDriver())
	}
}

func (s script) cloud(file hostFile) {
	faults := map[string]fakecloud.Fault{"html": fakecloud.HTML(), "hang": fakecloud.Hang(), "error": fakecloud.Status(http.StatusForbidden)}
	fault, broken := faults[file.MetadataFault]
	if !broken && file.MetadataFault != "" {
		s.ts.Fatalf("there is no fault %s", file.MetadataFault)
	}
	if !broken || s.machine.Metadata == nil {
		s.must(s.machine.PutOnCloud(file.Cloud, file.Metadata))
		s.machine.Metadata.Heal()
	}
	if broken {
		s.machine.Metadata.Break("", fault)
	}
}
