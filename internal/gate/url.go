package gate

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// placeholder stands for the Node's name in a gate's URL or query.
const placeholder = "{node}"

// fillURL puts the Node's name into a URL. It escapes all that has a meaning in a host, a path or a query string.
func fillURL(text, node string) string {
	return strings.ReplaceAll(text, placeholder, strings.ReplaceAll(url.QueryEscape(node), "+", "%20"))
}

// parseURL accepts a URL that names a host, and a port if any, that can be dialled.
func parseURL(text string) (*url.URL, error) {
	u, err := url.Parse(fillURL(text, "node"))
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

// parseWebURL accepts a URL that a GET can be sent to.
func parseWebURL(text string) (*url.URL, error) {
	if scheme, _, _ := strings.Cut(strings.ToLower(text), ":"); scheme != "http" && scheme != "https" {
		return nil, errors.New("the URL must start with http:// or https://")
	}
	u, err := parseURL(text)
	if err == nil && strings.Contains(u.RawQuery, " ") {
		return nil, errors.New("the query has a space, which has to be written %20")
	}
	return u, err
}
