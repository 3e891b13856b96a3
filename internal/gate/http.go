package gate

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// HTTP passes when a GET is answered with an accepted status.
type HTTP struct {
	URL string // without the options
	// Insecure is set if the server's certificate is not to be checked.
	Insecure bool

	statuses []int
}

func (HTTP) target() {}

// For returns the target of one node.
func (h HTTP) For(node string) HTTP {
	h.URL = fillURL(h.URL, node)
	return h
}

// Accepts reports whether an answer with that status opens the gate.
func (h HTTP) Accepts(status int) bool {
	if len(h.statuses) == 0 {
		return status/100 == 2
	}
	return slices.Contains(h.statuses, status)
}

func parseHTTP(text string) (Gate, error) {
	address, options, _ := strings.Cut(text, "#")
	u, err := parseWebURL(address)
	if err != nil {
		return Gate{}, err
	}
	h := HTTP{URL: address}
	for option := range strings.SplitSeq(options, "&") {
		if err := h.set(option); err != nil {
			return Gate{}, err
		}
	}
	if h.Insecure && u.Scheme != "https" {
		return Gate{}, errors.New("the option insecure is for https")
	}
	return probed(text, h), nil
}

func (h *HTTP) set(option string) error {
	switch name, value, _ := strings.Cut(option, "="); {
	case option == "":
	case strings.EqualFold(option, "insecure"):
		h.Insecure = true
	case strings.EqualFold(name, "status"):
		status, err := strconv.Atoi(value)
		if err != nil || status < 200 || status > 599 {
			return fmt.Errorf("the status %q is not a number from 200 to 599", value)
		}
		h.statuses = append(h.statuses, status)
	default:
		return fmt.Errorf("%q is not an option: the options are status=CODE and insecure, joined by &", option)
	}
	return nil
}
