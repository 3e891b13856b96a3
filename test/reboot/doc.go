// Package reboot tests the real reboot helper: in PID namespaces of its own, and with `make reboot` in a guest that really reboots.
// No test may start the helper anywhere else, since it signals PID 1.
package reboot
