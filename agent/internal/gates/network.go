package gates

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"github.com/nodemark/nodemark/internal/gate"
)

// maxHeaderBytes bounds the headers of an answer.
const maxHeaderBytes = 64 << 10

func tcpProbe(target gate.TCP) probe {
	return func(ctx context.Context) result {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", target.Address)
		if err != nil {
			return closed(describe(ctx, err, probeTimeout))
		}
		conn.Close()
		return opened()
	}
}

// newTransport returns a bare transport, which knows no proxy and follows no redirect. It
// would go on connecting after its request has ended, hence the timeout of its own.
func newTransport(insecure bool, timeout time.Duration) *http.Transport {
	return &http.Transport{
		DialContext:            (&net.Dialer{Timeout: timeout}).DialContext,
		TLSHandshakeTimeout:    timeout,
		TLSClientConfig:        &tls.Config{InsecureSkipVerify: insecure},
		DisableKeepAlives:      true, // an old connection says nothing of whether new ones are accepted
		DisableCompression:     true,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
}

func get(ctx context.Context, transport http.RoundTripper, url string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "nodemark")
	return transport.RoundTrip(request)
}

func httpProbe(target gate.HTTP) probe {
	transport := newTransport(target.Insecure, probeTimeout)
	return func(ctx context.Context) result {
		response, err := get(ctx, transport, target.URL)
		if err != nil {
			return closed(describe(ctx, err, probeTimeout))
		}
		response.Body.Close()
		if !target.Accepts(response.StatusCode) {
			return closed("it answers with the status " + strconv.Itoa(response.StatusCode))
		}
		return opened()
	}
}

// describe words a failure the same way each time. The errors' own texts hold
// local ports and times, and each new text would be a write to the Node.
func describe(ctx context.Context, err error, limit time.Duration) string {
	timeout, _ := errors.AsType[net.Error](err)
	errno, _ := errors.AsType[syscall.Errno](err)
	switch {
	case is[*net.DNSError](err):
		return "the name does not resolve"
	case ctx.Err() != nil, timeout != nil && timeout.Timeout():
		return "no answer within " + limit.String()
	case is[*tls.CertificateVerificationError](err):
		return "its certificate is not trusted; the option #insecure skips that check"
	case is[tls.RecordHeaderError](err):
		return "it does not speak TLS"
	case errno != 0 && errno != syscall.ECONNRESET && errno != syscall.EPIPE:
		return errno.Error()
	case errno != 0, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return "it closes the connection without an answer"
	default:
		return "it gives no valid answer"
	}
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
