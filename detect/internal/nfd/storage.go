package nfd

// storage counts every block device, as NFD does, a loop device too.
func storage(m machine, l labels) {
	m.eachDevice("block", func(_ string, disk folder) {
		l.flag("storage-nonrotationaldisk", disk.text("queue/rotational") == "0")
	})
}
