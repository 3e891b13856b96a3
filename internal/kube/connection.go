package kube

import (
	"net"
	"net/http"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
)

// A connection can die with no reset, as when a NAT forgets it. client-go would keep using it
// for 45 s, which is longer than a spot notice lasts. These add up to 8 s. A short timeout on
// requests would not do: only a ping tells a dead connection from a slow write.
const (
	pingAfter   = 3 * time.Second
	pingTimeout = 5 * time.Second
)

// detectSilence makes a client drop a connection that has gone silent, and open another.
func detectSilence(config *rest.Config) {
	// HTTP/1.1, which some proxies insist on, has no pings. The kernel's probes stand in for them during a watch.
	probes := net.KeepAliveConfig{Enable: true, Idle: pingAfter + time.Second, Interval: time.Second, Count: 4}
	config.Dial = (&net.Dialer{Timeout: pingAfter + pingTimeout, KeepAliveConfig: probes}).DialContext
	config.Wrap(func(rt http.RoundTripper) http.RoundTripper {
		if t := transportOf(rt); t != nil {
			t.HTTP2 = &http.HTTP2Config{SendPingTimeout: pingAfter, PingTimeout: pingTimeout}
			t.IdleConnTimeout = 250 * time.Millisecond // nothing vouches for one that is out of use
		}
		return rt
	})
}

func transportOf(rt http.RoundTripper) *http.Transport {
	if wrapper, ok := rt.(utilnet.RoundTripperWrapper); ok {
		return transportOf(wrapper.WrappedRoundTripper())
	}
	t, _ := rt.(*http.Transport)
	return t
}
