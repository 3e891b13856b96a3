package helper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Listen makes a socket that only this user can connect to, and, if that is
// root, the agent's group. setting is the variable that holds the path.
func Listen(ctx context.Context, socket, setting string) (net.Listener, error) {
	// An empty name, or one that starts with @, makes a socket with no permissions at all.
	const maxPath = len(syscall.RawSockaddrUnix{}.Path) - 1
	if socket == "" || strings.HasPrefix(socket, "@") || len(socket) > maxPath {
		return nil, fmt.Errorf("%s must be a file's path of at most %d bytes", setting, maxPath)
	}
	if err := os.MkdirAll(filepath.Dir(socket), 0o755); err != nil {
		return nil, err
	}
	if err := removeStale(ctx, socket, setting); err != nil {
		return nil, err
	}
	listener, err := (&net.ListenConfig{Control: makePrivate}).Listen(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	if err := admitAgent(socket); err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("let the agent's group %d connect: %w", AgentGroup, err)
	}
	return listener, nil
}

// removeStale removes the socket of a helper that was killed, and nothing else.
func removeStale(ctx context.Context, socket, setting string) error {
	info, err := os.Lstat(socket)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if info.Mode().Type() != fs.ModeSocket {
		return errors.New("a file that is not a socket is in the way; remove it, or change " + setting)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err == nil {
		_ = conn.Close()
		return errors.New("another process is listening there; stop it, or change " + setting)
	}
	if !errors.Is(err, syscall.ECONNREFUSED) {
		return fmt.Errorf("check whether the socket is in use: %w", err)
	}
	return os.Remove(socket)
}

// makePrivate sets the mode that the socket's file is born with, so that it is
// never open to others, whatever the umask.
func makePrivate(_, _ string, socket syscall.RawConn) error {
	var chmodErr error
	err := socket.Control(func(fd uintptr) { chmodErr = syscall.Fchmod(int(fd), 0o600) })
	return cmp.Or(err, chmodErr)
}

func admitAgent(socket string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	if err := os.Lchown(socket, -1, AgentGroup); err != nil {
		return err
	}
	return os.Chmod(socket, 0o660)
}
