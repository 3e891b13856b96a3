package nfd

import "github.com/nodemark/nodemark/detect/internal/sysfs"

// storage counts every block device, as NFD does, a loop device too.
func storage(m machine, l labels) {
	m.EachDevice("block", func(_ string, disk sysfs.Folder) {
		l.flag("storage-nonrotationaldisk", disk.Text("queue/rotational") == "0")
	})
}
