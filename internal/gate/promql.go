package gate

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// maxPromQLSize keeps a gate small, since the Node's record and conditions show it.
const maxPromQLSize = 2000

// PromQL passes when a Prometheus returns no series.
type PromQL struct {
	URL   string // without the options
	Query string
	// Insecure is set if the server's certificate is not to be checked.
	Insecure bool
}

func (PromQL) target() {}

// For returns the target of one node.
func (p PromQL) For(node string) PromQL {
	p.URL, p.Query = fillURL(p.URL, node), fillQuery(p.Query, node)
	return p
}

func parsePromQL(text string) (Gate, error) {
	if len(text) > maxPromQLSize {
		return Gate{}, fmt.Errorf("it is past the limit of %d bytes, so put the query in a recording rule", maxPromQLSize)
	}
	// A query may span lines, but a name may not.
	text = strings.NewReplacer("\r", " ", "\n", " ", "\t", " ").Replace(text)
	if strings.ContainsFunc(text, unicode.IsControl) {
		return Gate{}, errors.New("it has a control character")
	}
	address, options, query := cutQuery(argument(text))
	u, err := parseWebURL(address)
	if err != nil {
		return Gate{}, err
	}
	p := PromQL{URL: address, Query: strings.TrimSpace(query), Insecure: strings.EqualFold(options, "insecure&")}
	switch {
	case p.Query == "":
		return Gate{}, errors.New("it has no query")
	case options != "" && !p.Insecure:
		return Gate{}, fmt.Errorf("%q is not an option: only insecure& may come before the query", options)
	case p.Insecure && u.Scheme != "https":
		return Gate{}, errors.New("the option insecure is for https")
	}
	if err := checkQuery(p.Query); err != nil {
		return Gate{}, err
	}
	return probed(text, p), nil
}

// cutQuery takes URL#OPTIONSquery=QUERY apart. The query comes last, so that it needs no escaping.
func cutQuery(text string) (address, options, query string) {
	address, rest, _ := strings.Cut(text, "#")
	options, query, _ = strings.Cut(rest, "query=")
	return address, options, query
}

// Split cuts a list of gates at its commas, except for those in the brackets and strings of a query.
// PromQL has no others.
func Split(list string) (items []string) {
	for {
		item, _, _ := strings.Cut(list, ",")
		if keyword, _, _ := strings.Cut(item, ":"); strings.EqualFold(strings.TrimSpace(keyword), "promql") {
			if _, _, query := cutQuery(item); query != "" {
				start := len(item) - len(query)
				item = list[:start+queryLength(list[start:])]
			}
		}
		if items = append(items, item); len(item) == len(list) {
			return items
		}
		list = list[len(item)+len(","):]
	}
}
