package integration

import (
	"bufio"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nodemark/nodemark/test/internal/rig"
)

// send opens a connection to the agent, and sends the start of a request.
func (b *bench) send(t *testing.T, header string) net.Conn {
	address, err := b.agent.Address(b.ctx)
	b.must(err)
	conn, err := net.Dial("tcp", address)
	b.must(err)
	t.Cleanup(func() { conn.Close() })
	b.must(conn.SetDeadline(time.Now().Add(rig.Patience)))
	_, err = io.WriteString(conn, "GET /healthz HTTP/1.1\r\nHost: node\r\n"+header)
	b.must(err)
	return conn
}

func status(conn net.Conn) (int, error) {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}

func TestHeadersHaveRoomForATokenAndNoMore(t *testing.T) {
	t.Parallel()
	b := setUp(t)
	b.run()
	for size, want := range map[int]int{8000: http.StatusOK, 13_000: http.StatusRequestHeaderFieldsTooLarge} {
		if got, err := status(b.send(t, "Authorization: "+strings.Repeat("a", size)+"\r\n\r\n")); got != want {
			t.Errorf("a header of %d bytes: got %d and %v, want %d", size, got, err, want)
		}
	}
}

func TestStalledClientsMakeWayForAProbe(t *testing.T) {
	t.Parallel()
	b := setUp(t)
	b.run()
	var stalled []net.Conn
	for range 120 {
		stalled = append(stalled, b.send(t, ""))
	}
	if got, err := status(b.send(t, "\r\n")); got != http.StatusOK {
		t.Fatalf("the probe got %d and %v", got, err)
	}
	// The probe has taken one of the 32 places.
	for i, conn := range stalled[:len(stalled)-31] {
		_, _ = io.WriteString(conn, "\r\n") // may fail already
		if got, err := status(conn); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("connection %d is still open: got %d and %v", i, got, err)
		}
	}
}
