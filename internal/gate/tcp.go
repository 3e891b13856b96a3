package gate

import (
	"errors"
	"strings"
)

// TCP passes when it accepts a connection.
type TCP struct {
	Address string // host:port
}

func (TCP) target() {}

// For returns the target of one node.
func (t TCP) For(node string) TCP { return TCP{fillURL(t.Address, node)} }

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
	if strings.Contains(text, placeholder) {
		u.Host = strings.Trim(argument(text), "/?#")
	}
	return probed(text, TCP{u.Host}), nil
}
