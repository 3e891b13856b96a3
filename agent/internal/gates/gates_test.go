package gates

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/utils/clock"

	"github.com/nodemark/nodemark/internal/gate"
	"github.com/nodemark/nodemark/internal/hostfs"
)

func target[T gate.Target](t *testing.T, text string) T {
	t.Helper()
	g, err := gate.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return g.Target.(T)
}

func wantResult(t *testing.T, test probe, why string) {
	t.Helper()
	if got := test(t.Context()); got != closed(why) {
		t.Errorf("got %+v, want %q", got, why)
	}
}

// serve answers each connection with the text, and then reads until the client leaves.
func serve(t *testing.T, text string) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { l.Close() })
	go func() {
		for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
			go func() {
				defer conn.Close()
				if _, err := conn.Read(make([]byte, 1)); err == nil && text != "" {
					_, _ = io.WriteString(conn, text) // the client may have left
					_, _ = io.Copy(io.Discard, conn)
				}
			}()
		}
	}()
	return l
}

func TestATCPGateIsOpenWhileThePortAccepts(t *testing.T) {
	l := serve(t, "")
	test := tcpProbe(target[gate.TCP](t, "tcp://"+l.Addr().String()))
	wantResult(t, test, "")
	l.Close()
	wantResult(t, test, "connection refused")
}

func TestAnHTTPGateJudgesTheFirstStatus(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/up", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	mux.Handle("/moved", http.RedirectHandler("/up", http.StatusFound))
	mux.HandleFunc("/endless", func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	})
	plain, secure := httptest.NewServer(mux), httptest.NewUnstartedServer(mux)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer plain.Close()
	defer secure.Close()

	for text, why := range map[string]string{
		plain.URL + "/up":                               "",
		plain.URL + "/endless":                          "",
		plain.URL + "/moved":                            "it answers with the status 302",
		plain.URL + "/missing":                          "it answers with the status 404",
		plain.URL + "/up#status=404":                    "it answers with the status 204",
		secure.URL + "/missing#status=404&insecure":     "",
		secure.URL + "/up":                              "its certificate is not trusted; the option #insecure skips that check",
		"https://" + plain.Listener.Addr().String():     "it does not speak TLS",
		"http://" + serve(t, "").Addr().String():        "it closes the connection without an answer",
		"http://" + serve(t, "SSH\r\n").Addr().String(): "it gives no valid answer",
		"http://" + serve(t, "HTTP/1.1 200 OK\r\nA: "+strings.Repeat("a", 2*maxHeaderBytes)+"\r\n\r\n").Addr().String(): "it gives no valid answer",
	} {
		wantResult(t, httpProbe(target[gate.HTTP](t, text)), why)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if got := httpProbe(target[gate.HTTP](t, "http://"+serve(t, "HTTP/1.1 200").Addr().String()))(ctx); got != closed("no answer within 2s") {
		t.Errorf("from a server that hangs: %+v", got)
	}
}

func TestAFileIsLookedForOnTheHostOnly(t *testing.T) {
	root, outside := t.TempDir(), t.TempDir()
	if err := os.Symlink(outside, filepath.Join(root, "link")); err != nil {
		t.Fatal(err)
	}
	test := fileProbe(hostfs.Root(root), gate.File{Path: "/link"})
	wantResult(t, test, "there is no such file")
	if err := os.MkdirAll(filepath.Join(root, outside), 0o755); err != nil {
		t.Fatal(err)
	}
	wantResult(t, test, "")
}

// The clock is simulated, so the times are exact on any machine.
func TestAnOpeningIsSeenWithinASecondThoughEarlierAttemptsHang(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var (
			open atomic.Bool
			seen = make(chan result, 100)
		)
		b := &resultSet{results: map[string]result{}, report: func(all map[string]result) { seen <- all["g"] }}
		go poll(t.Context(), clock.RealClock{}, func(ctx context.Context) result {
			if open.Load() {
				return opened()
			}
			<-ctx.Done()
			return closed("hangs")
		}, func(r result) { b.post("g", r) })

		for range 3 {
			time.Sleep(time.Minute + time.Millisecond)
			open.Store(true)
			time.Sleep(time.Second)
			if len(seen) != 2 || !slices.Equal([]result{<-seen, <-seen}, []result{closed("hangs"), opened()}) {
				t.Fatal("want one report of the closed gate, and one of its opening")
			}
			time.Sleep(time.Minute)
			if len(seen) > 0 {
				t.Fatalf("an open gate was reported again: %+v", <-seen)
			}
			open.Store(false)
		}
	})
}
