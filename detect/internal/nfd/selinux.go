package nfd

// selinux counts only the enforcing mode as enabled.
func selinux(m machine, l labels) {
	l.flag("kernel-selinux.enabled", m.sys("fs/selinux").number("enforce") == 1)
}
