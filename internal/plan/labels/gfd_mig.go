package labels

import (
	"slices"
	"strings"

	"github.com/nodemark/nodemark/internal/facts"
)

// migResource is the MIG devices of one profile.
type migResource struct {
	facts.Partition
	parent string // the product name of the first GPU that has one
	count  int
}

// describeMIG adds the labels of a MIG strategy to those of the physical GPUs.
func (s gfdSet) describeMIG(strategy string, devices []facts.Device) {
	switch strategy {
	case "single":
		s.describeSingle(devices)
	case "mixed":
		for _, r := range migResources(devices) {
			s.describeResource("mig-"+r.name(), r)
		}
	}
}

// describeSingle makes the gpu labels tell of the MIG devices, which must all be alike.
func (s gfdSet) describeSingle(devices []facts.Device) {
	var parents []facts.Device
	var unpartitioned, empty, unread bool
	for _, d := range devices {
		switch partitions, enabled := d.Partitions.Get(); {
		case !d.Answered(), d.Partitions.Unknown():
			unread = true
		case enabled:
			parents, empty = append(parents, d), empty || len(partitions) == 0
		default:
			unpartitioned = true
		}
	}

	replace := func(product, number facts.Fact[string]) {
		s.put("gpu.product", product)
		for _, name := range []string{"count", "replicas", "memory"} {
			s.put("gpu."+name, number)
		}
	}
	switch resources := migResources(parents); {
	case len(parents) == 0 && unread && !unpartitioned:
		replace(facts.Fail[string](errUnseen), facts.Fail[string](errUnseen))
	case len(parents) == 0:
	case unpartitioned || empty || len(resources) > 1:
		replace(facts.Of(gfdName(productOf(parents[0]))+"-MIG-INVALID"), facts.Of("0"))
	default:
		s.describeResource("gpu", resources[0])
	}
}

func (s gfdSet) describeResource(resource string, r migResource) {
	s.put(resource+".product", facts.Of(gfdName(r.parent)+"-MIG-"+r.name()))
	s.put(resource+".sharing-strategy", facts.Of("none"))
	for name, value := range map[string]int{
		"count":           r.count,
		"replicas":        1,
		"memory":          r.MemoryMiB,
		"multiprocessors": r.Multiprocessors,
		"slices.gi":       r.GPUSlices,
		"slices.ci":       r.ComputeSlices,
		"engines.copy":    r.CopyEngines,
		"engines.decoder": r.Decoders,
		"engines.encoder": r.Encoders,
		"engines.jpeg":    r.JPEGEngines,
		"engines.ofa":     r.OFAEngines,
	} {
		s.put(resource+"."+name, number(facts.Of(value)))
	}
}

func (r migResource) name() string { return strings.ReplaceAll(r.Profile, "+", ".") }

func migResources(devices []facts.Device) []migResource {
	var resources []migResource
	for _, d := range devices {
		if !d.Answered() {
			continue
		}
		partitions, _ := d.Partitions.Get()
		for _, p := range partitions {
			if i := slices.IndexFunc(resources, func(r migResource) bool { return r.Profile == p.Profile }); i >= 0 {
				resources[i].count++
			} else {
				resources = append(resources, migResource{p, productOf(d), 1})
			}
		}
	}
	return resources
}
