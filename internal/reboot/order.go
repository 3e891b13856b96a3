// Package reboot is both ends of the order to reboot: one line on a Unix socket, the id of the boot to end.
// The answer is one line too: ok, or why not.
package reboot

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"
)

const (
	accepted = "ok"
	// maxLine and lineTime bound what either end waits for.
	maxLine  = 512
	lineTime = 5 * time.Second
)

// ErrUnanswered means that the order may have been taken. After any other error it has not been.
var ErrUnanswered = errors.New("the reboot helper has not answered")

// Order asks the helper to end that boot. To ask again is harmless: the helper refuses another boot's id.
func Order(ctx context.Context, socket, bootID string) error {
	conn, err := (&net.Dialer{Timeout: lineTime}).DialContext(ctx, "unix", socket)
	if err != nil {
		return fmt.Errorf("reach the reboot helper, whose pod must run on this node: %w", err)
	}
	defer conn.Close()
	answer, err := exchange(conn, bootID)
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", ErrUnanswered, err)
	case answer != accepted:
		return fmt.Errorf("the reboot helper refuses: %s", answer)
	}
	return nil
}

func exchange(conn net.Conn, bootID string) (answer string, err error) {
	if err := conn.SetDeadline(time.Now().Add(lineTime)); err != nil {
		return "", err
	}
	if _, err := io.WriteString(conn, bootID+"\n"); err != nil {
		return "", err
	}
	return readLine(conn)
}

func readLine(conn net.Conn) (string, error) {
	line, err := bufio.NewReaderSize(conn, maxLine).ReadSlice('\n')
	return strings.TrimSpace(string(line)), err
}
