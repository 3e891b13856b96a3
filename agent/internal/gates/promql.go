package gates

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/utils/clock"

	"github.com/nodemark/nodemark/agent/internal/sleep"
	"github.com/nodemark/nodemark/internal/facts"
	"github.com/nodemark/nodemark/internal/gate"
)

const (
	// queryPause is the least time between two queries. Chance adds up to as much again, which spreads a fleet's out.
	queryPause    = 15 * time.Second
	queryTimeout  = 10 * time.Second
	maxReplyBytes = 256 << 10
	queryPath     = "/api/v1/query"
)

// pollGently repeats a probe of a server that every node may be asking, one attempt at a time.
func pollGently(ctx context.Context, clk clock.Clock, test probe, post func(result)) {
	for {
		bounded, cancel := context.WithTimeout(ctx, queryTimeout)
		r := test(bounded)
		cancel()
		if ctx.Err() != nil {
			return
		}
		if post(r); !sleep.For(ctx, clk, wait.Jitter(queryPause, 1)) {
			return
		}
	}
}

// promQLProbe fails if it gets no usable answer. That closes the gate, but is no news of the node.
func promQLProbe(target gate.PromQL) probe {
	transport := newTransport(target.Insecure, queryTimeout)
	return func(ctx context.Context) result {
		status, body, err := ask(ctx, transport, target)
		var found []series
		if err == nil {
			found, err = readReply(status, body)
		}
		switch {
		case err != nil:
			return facts.Fail[facts.Probe](fmt.Errorf("ask Prometheus: %w", err))
		case len(found) == 0:
			return opened()
		}
		// Prometheus promises no order, and each new text would be a write to the Node.
		first := found[0].String()
		for _, s := range found[1:] {
			first = min(first, s.String())
		}
		return closed(fmt.Sprintf("it returns %d series, the first being %s", len(found), first))
	}
}

func ask(ctx context.Context, transport http.RoundTripper, target gate.PromQL) (status int, body []byte, err error) {
	u, err := url.Parse(target.URL)
	if err != nil {
		return 0, nil, err
	}
	if !strings.HasSuffix(u.Path, queryPath) {
		u = u.JoinPath(queryPath)
	}
	parameters := u.Query()
	parameters.Set("query", target.Query)
	parameters.Set("timeout", queryTimeout.String())
	u.RawQuery = parameters.Encode()

	response, err := get(ctx, transport, u.String())
	if err == nil {
		defer response.Body.Close()
		body, err = io.ReadAll(io.LimitReader(response.Body, maxReplyBytes+1))
	}
	switch {
	case err != nil:
		return 0, nil, errors.New(describe(ctx, err, queryTimeout))
	case len(body) > maxReplyBytes:
		return 0, nil, fmt.Errorf("the reply is past the limit of %d KiB; ask for fewer series, as with topk", maxReplyBytes>>10)
	}
	return response.StatusCode, body, nil
}

// readReply returns the series of an instant query.
func readReply(status int, body []byte) (found []series, err error) {
	var reply struct {
		Status, Error string
		Warnings      []string
		Data          struct {
			ResultType string
			Result     json.RawMessage
		}
	}
	invalid := errors.New("its answer is not that of a query; check the URL")
	switch err := json.Unmarshal(body, &reply); {
	// These tell of the query. The text of any other error may differ each time.
	case reply.Error != "" && (status == http.StatusBadRequest || status == http.StatusUnprocessableEntity):
		return nil, fmt.Errorf("it refuses the query: %.200q", reply.Error)
	case status != http.StatusOK:
		return nil, fmt.Errorf("it answers with the status %d", status)
	case err != nil || reply.Status != "success":
		return nil, invalid
	case reply.Data.ResultType != "vector":
		return nil, fmt.Errorf("the result has the type %.20q, and must be an instant vector", reply.Data.ResultType)
	case json.Unmarshal(reply.Data.Result, &found) != nil:
		return nil, invalid
	case len(found) == 0 && slices.ContainsFunc(reply.Warnings, func(w string) bool { return !strings.HasPrefix(w, "PromQL info") }):
		// That is how a store that was not reached shows. Some releases list mere hints there too.
		return nil, errors.New("it answers with a warning, so series may be missing")
	}
	return found, nil
}

type series struct {
	Metric map[string]string
}

// String spells the labels as PromQL does, each value cut short.
func (s series) String() string {
	const nameLabel = "__name__"
	var pairs []string
	for _, label := range slices.Sorted(maps.Keys(s.Metric)) {
		if label != nameLabel {
			pairs = append(pairs, fmt.Sprintf("%s=%.100q", label, s.Metric[label]))
		}
	}
	return s.Metric[nameLabel] + "{" + strings.Join(pairs, ", ") + "}"
}
