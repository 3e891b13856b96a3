package cloud

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/nodemark/nodemark/detect/internal/sysfs"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/hostfs"
)

const dmiDir = "/sys/class/dmi/id"

// Recognise returns the cloud that the firmware names. It uses no network.
func Recognise(root hostfs.Root) facts.Fact[string] {
	d := &dmi{root: root, err: sysfs.CheckMounted(root, dmiDir)}
	for _, p := range providers() {
		if p.recognise(d) {
			return facts.Of(p.name)
		}
	}
	if d.err != nil {
		return facts.Fail[string](fmt.Errorf("recognise the cloud: %w", sysfs.Advise(d.err)))
	}
	return facts.None[string]()
}

// dmi reads the firmware's strings, of which any may be missing. It keeps the
// first error, because a string that cannot be read might have named a cloud.
type dmi struct {
	root hostfs.Root
	err  error
}

func (d *dmi) field(name string) string { return d.file(dmiDir + "/" + name) }

func (d *dmi) file(name string) string {
	value, err := d.root.ReadString(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && d.err == nil {
		d.err = err
	}
	return value
}
