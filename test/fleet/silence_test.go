package fleet

import (
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/nodemark/nodemark/internal/fake/fakecloud"
)

// relay passes TCP connections on, as a NAT does.
type relay struct {
	kubeconfig string
	// forgotten counts the calls of forget.
	forgotten atomic.Int64
}

// forget makes the open connections go silent, with no reset. New ones work.
func (r *relay) forget() { r.forgotten.Add(1) }

// relay stands in front of the server that a kubeconfig names.
func (f *fleet) relay(kubeconfig string) *relay {
	f.Helper()
	listener, err := new(net.ListenConfig).Listen(f.Context(), "tcp", "127.0.0.1:0")
	f.must(err)
	f.Cleanup(func() { _ = listener.Close() })
	config, err := clientcmd.LoadFromFile(kubeconfig)
	f.must(err)
	cluster := config.Clusters[config.Contexts[config.CurrentContext].Cluster]
	server, err := url.Parse(cluster.Server)
	f.must(err)
	cluster.Server = server.Scheme + "://" + listener.Addr().String()
	r := &relay{kubeconfig: filepath.Join(f.TempDir(), "kubeconfig")}
	f.must(clientcmd.WriteToFile(*config, r.kubeconfig))
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go r.serve(f, client, server.Host)
		}
	}()
	return r
}

func (r *relay) serve(f *fleet, client net.Conn, address string) {
	defer client.Close()
	born := r.forgotten.Load()
	server, err := new(net.Dialer).DialContext(f.Context(), "tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	pass := func(to io.Writer, from io.Reader) {
		_, _ = io.Copy(writerFunc(func(p []byte) (int, error) { // it ends with the connection
			if r.forgotten.Load() != born {
				return len(p), nil
			}
			return to.Write(p)
		}), from)
	}
	go pass(client, server)
	pass(server, client)
}

type writerFunc func([]byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }

func TestASilentConnectionIsGivenUpBeforeARequestTimesOut(t *testing.T) {
	for name, tc := range map[string]struct{ http2, byRequest bool }{
		"a notice over HTTP2":  {http2: true},
		"a request over HTTP2": {http2: true, byRequest: true},
		"a notice over HTTP1":  {},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			announce := f.putOnCloud()
			m := f.add(nil)
			m.kill()
			behind := m.tap.Kubeconfig
			if tc.http2 {
				behind = shared.cluster.Kubeconfig
			}
			link := f.relay(behind)
			m.start("KUBECONFIG=" + link.kubeconfig)
			f.must(m.agent.AwaitReadyz(t.Context(), http.StatusOK))
			ready := time.Now()
			f.eventually(func() error { return unless(time.Since(ready) > time.Second, "the agent is not at rest") })

			link.forget()
			start := time.Now()
			if tc.byRequest {
				m.annotate(request, "force")
			} else {
				announce(fakecloud.Preemption)
			}
			m.awaitState("excluded")
			t.Logf("out after %v", time.Since(start))
			if log := m.agent.Log(); strings.Contains(log, "deadline exceeded") {
				t.Errorf("a request sat out its timeout:\n%s", log)
			}
		})
	}
}
