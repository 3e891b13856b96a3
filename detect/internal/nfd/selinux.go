package nfd

// selinux counts only the enforcing mode as enabled.
func selinux(m machine, l labels) {
	l.flag("kernel-selinux.enabled", m.Sys("fs/selinux").Number("enforce") == 1)
}
