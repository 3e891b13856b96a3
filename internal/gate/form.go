package gate

// The parts that patterns share.
const (
	domainPattern = `[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*`
	keyPattern    = `(` + domainPattern + `/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?`
	hostPattern   = `([\w.-]+|\[[0-9A-Fa-f.]*:[0-9A-Fa-f.:]+\])`
	portPattern   = `:([1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5])`
)

// Form is a kind of gate as the chart checks it, which cannot call the parser.
type Form struct {
	Syntax string `json:"syntax"`
	// Pattern is a regular expression for all that follows the keyword. Whatever
	// it lets through and the parser refuses would stop the agent on every node.
	Pattern string `json:"pattern"`
}

// Forms returns every kind of gate, for the chart to be generated from.
func Forms() []Form {
	var forms []Form
	for _, k := range kinds() {
		forms = append(forms, Form{k.syntax, k.pattern})
	}
	return forms
}
