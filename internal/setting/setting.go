// Package setting names the settings in messages, as the user wrote them.
package setting

// Setting is one of the agent's settings. Its value is the name of its variable.
type Setting string

// Naming says where the user writes the settings. The zero value is Variables.
type Naming string

// The namings.
const (
	Variables Naming = "variables"
	Values    Naming = "values" // the chart's
)

// Of returns what the user calls a setting.
func (n Naming) Of(s Setting) string {
	if value := s.value(); n == Values && value != "" {
		return value
	}
	return string(s)
}

// NVMLOff returns what the user has written to switch NVML off. The chart has a value of its own for that.
func (n Naming) NVMLOff() string {
	if n == Values {
		return "nvml.enabled=false"
	}
	return string(NVMLLibrary) + "=off"
}
