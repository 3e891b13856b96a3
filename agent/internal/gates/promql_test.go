package gates

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	"github.com/nodemark/nodemark/internal/gate"
)

// startPrometheus returns the URL of a real Prometheus on loopback, which scrapes metrics.
func startPrometheus(t *testing.T, metrics http.HandlerFunc) string {
	t.Helper()
	program, err := exec.LookPath("prometheus")
	if err != nil {
		program = "../../../.cache/bin/prometheus"
	}
	exporter := httptest.NewServer(metrics)
	t.Cleanup(exporter.Close)
	dir := t.TempDir()
	config := fmt.Sprintf(`scrape_configs: [{job_name: test, scrape_interval: 1s, honor_labels: true, static_configs: [{targets: [%q]}]}]`, exporter.Listener.Addr())
	if err := os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}

	cmd := exec.CommandContext(t.Context(), program, "--web.listen-address=127.0.0.1:0", "--config.file="+filepath.Join(dir, "config.yaml"), "--storage.tsdb.path="+dir)
	stderr, err := cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatalf("%v; run hack/tools.sh prometheus", err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test kills it

	var said strings.Builder
	listening := regexp.MustCompile(`"Listening on".* address=(\S+)`)
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return "http://" + match[1]
		}
		said.WriteString(lines.Text() + "\n")
	}
	t.Fatalf("Prometheus did not start:\n%s", said.String())
	return ""
}

// spell returns "open", or whether the gate is closed or has failed, and why.
func spell(r result) string {
	switch probe, _ := r.Get(); {
	case r.Err() != nil:
		return "failed: " + r.Err().Error()
	case r == opened():
		return "open"
	default:
		return "closed: " + probe.Why
	}
}

// firstResult runs a gate as the agent of the node a.b does.
func firstResult(t *testing.T, text string) (spelled string) {
	t.Helper()
	g, err := gate.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	Watch(ctx, Options{Node: "a.b", Clock: clock.RealClock{}}, []gate.Gate{g}, func(all map[string]result) {
		spelled = spell(all[g.Name])
		cancel()
	})
	return spelled
}

func TestARealPrometheusOpensTheGateWhenItHasNoSeries(t *testing.T) {
	var jobs atomic.Int32
	jobs.Store(1)
	url := startPrometheus(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; version=0.0.4")
		fmt.Fprintf(w, "jobs{node=\"axb\",instance=\"i\"} 1\njobs{node=\"a.b\",instance=\"i\"} %d\n", jobs.Load())
		fmt.Fprint(w, "odd{text=\"a\\n\x1b[2J\\\"\",instance=\"i\"} 1\n")
		for i := range 5000 {
			fmt.Fprintf(w, "many{n=\"%d\"} 1\n", i)
		}
	})
	ask := "promql:" + url + "#query="
	await := func(query, want string) {
		t.Helper()
		var got string
		if err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			got = firstResult(t, ask+query)
			return got == want, nil
		}); err != nil {
			t.Fatalf("%s: got %q, want %q", query, got, want)
		}
	}
	const busy, ours = `jobs{job="test",node="{node}"} > 0`, `jobs{instance="i", job="test", node="a.b"}`
	await(busy, "closed: it returns 1 series, the first being "+ours)

	for text, want := range map[string]string{
		ask + `jobs`:                       "closed: it returns 2 series, the first being " + ours,
		ask + `jobs{node=~"{node}"}`:       "closed: it returns 1 series, the first being " + ours,
		ask + "jobs{node=~`{node}`}":       "closed: it returns 1 series, the first being " + ours,
		ask + `sum(jobs) + 1 % 2`:          "closed: it returns 1 series, the first being {}",
		ask + `odd`:                        `the first being odd{instance="i", job="test", text="a\n\x1b[2J\""}`,
		ask + `jobs{node="a&b#c"}`:         "open",
		ask + `1 > bool 0`:                 `failed: ask Prometheus: the result has the type "scalar"`,
		ask + `nothing[1m]`:                `failed: ask Prometheus: the result has the type "matrix"`,
		ask + `jobs >`:                     `failed: ask Prometheus: it refuses the query: "invalid parameter`,
		ask + `jobs + on (job) jobs`:       `failed: ask Prometheus: it refuses the query: "found duplicate series`,
		ask + `many`:                       "failed: ask Prometheus: the reply is past the limit of 256 KiB",
		"promql:" + url + "/?a=b#query=no": "open",

		"promql:" + url + "/api/v1/query#query=no": "open",
		"promql:" + url + "/elsewhere#query=no":    "failed: ask Prometheus: it answers with the status 404",
	} {
		if got := firstResult(t, text); !strings.Contains(got, want) || want == "open" && got != want {
			t.Errorf("%s: got %q, want %q in it", text, got, want)
		}
	}

	jobs.Store(0)
	await(busy, "open")
}

func TestOnlyAWholeAndEmptyResultOpensAQuerysGate(t *testing.T) {
	const empty = `{"status":"success","data":{"resultType":"vector","result":[]}`
	for answer, want := range map[string]string{
		"200 OK\r\n\r\n" + empty + `}`:                                      "open",
		"200 OK\r\n\r\n" + empty + `,"warnings":["PromQL info: a hint"]}`:   "open",
		"200 OK\r\n\r\n" + empty + `,"warnings":["a store is down"]}`:       "series may be missing",
		"200 OK\r\n\r\n" + empty:                                            "not that of a query",
		"200 OK\r\n\r\n<html>":                                              "not that of a query",
		"200 OK\r\n\r\n{}":                                                  "not that of a query",
		"200 OK\r\n\r\n" + strings.Replace(empty, `,"result":[]`, "}", 1):   "not that of a query",
		"200 OK\r\nContent-Length: 999\r\n\r\n" + empty + `}`:               "closes the connection",
		"302 Found\r\nLocation: /login\r\n\r\n":                             "the status 302",
		"503 Busy\r\n\r\n" + `{"status":"error","error":"differs by time"}`: "the status 503",
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				fmt.Fprint(conn, "HTTP/1.1 "+answer)
				conn.Close()
			}
		}))
		got := firstResult(t, "promql:"+server.URL+"#query=up")
		if server.Close(); got != want && (want == "open" || !strings.HasPrefix(got, "failed: ") || !strings.Contains(got, want)) {
			t.Errorf("%q: got %q, want %q", answer, got, want)
		}
	}
}

func TestAPrometheusThatCannotBeReachedSaysWhy(t *testing.T) {
	secure := httptest.NewUnstartedServer(http.NotFoundHandler())
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	want := func(options, why string) {
		t.Helper()
		if got := firstResult(t, "promql:"+secure.URL+"#"+options+"query=up"); !strings.HasPrefix(got, "failed: ask Prometheus: "+why) {
			t.Errorf("got %q, want %q", got, why)
		}
	}
	want("", "its certificate is not trusted")
	want("insecure&", "it answers with the status 404")
	secure.Close()
	want("", "connection refused")

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	hangs := "promql:http://" + serve(t, "HTTP/1.1 200 OK\r\n\r\n{").Addr().String() + "#query=up"
	if got := spell(promQLProbe(target[gate.PromQL](t, hangs))(ctx)); got != "failed: ask Prometheus: no answer within 10s" {
		t.Errorf("from a server that hangs: %s", got)
	}
}

func TestAGateAsksForItsOwnNode(t *testing.T) {
	mux := http.NewServeMux()
	mux.HandleFunc("/nodes/a.b", func(http.ResponseWriter, *http.Request) {})
	server := httptest.NewServer(mux)
	defer server.Close()
	if got := firstResult(t, server.URL+"/nodes/{node}"); got != "open" {
		t.Error(got)
	}
}

func TestQueriesAreFewAndNeverOverlap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		var last time.Time
		pauses := map[time.Duration]bool{}
		pollGently(ctx, clock.RealClock{}, func(ctx context.Context) result {
			if !last.IsZero() {
				pauses[time.Since(last)] = true
			}
			<-ctx.Done()
			return closed("hangs")
		}, func(result) { last = time.Now() })

		if len(pauses) < 80 {
			t.Errorf("only %d different pauses in an hour", len(pauses))
		}
		for pause := range pauses {
			if pause < 15*time.Second || pause > 30*time.Second {
				t.Errorf("a pause of %s", pause)
			}
		}
	})
}
