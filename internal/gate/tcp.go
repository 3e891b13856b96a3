package gate

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// TCP passes when it accepts a connection.
type TCP struct {
	Address string // host:port
}

func (TCP) target() {}

func parseTCP(text string) (Gate, error) {
	u, err := parseURL(text)
	switch {
	case err != nil:
		return Gate{}, err
	case u.Port() == "":
		return Gate{}, errors.New("it has no port")
	case len(u.Path) > len("/") || u.RawQuery != "" || u.Fragment != "":
		return Gate{}, errors.New("nothing may follow the port")
	}
	return probed(text, TCP{u.Host}), nil
}

// parseURL accepts a URL that names a host, and a port if any, that can be dialled.
func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, wrapped.Err // without its copy of the text
	}
	switch {
	case err != nil:
		return nil, err
	case u.Hostname() == "":
		return nil, errors.New("it has no host")
	case u.User != nil:
		return nil, errors.New("it has a user name or password, which would show in the Node's conditions")
	case strings.ContainsAny(u.Hostname(), `$(),;!"&'*+<=>~`):
		return nil, fmt.Errorf("%q cannot be a host", u.Hostname())
	case strings.Contains(u.Hostname(), ":") && !strings.HasPrefix(u.Host, "["):
		return nil, errors.New("an IPv6 address needs square brackets")
	}
	if port, err := strconv.ParseUint(u.Port(), 10, 16); u.Port() != "" && (err != nil || port == 0) {
		return nil, fmt.Errorf("the port %s is not from 1 to 65535", u.Port())
	}
	return u, nil
}
