package main

import (
	"bytes"
	"fmt"
	"go/format"
	"reflect"

	"github.com/nodemark/nodemark/internal/config"
)

const namesTemplate = `// Code generated from the chart's values.yaml by "make generate". DO NOT EDIT.

package setting

// The settings that the chart has a value for, named as in config.Config.
const (
%s)

// value returns the path of the setting in the chart's values, if it has one.
func (s Setting) value() string {
	switch s {
	%s}
	return ""
}
`

// namesFile returns the Go source that gives each variable its value's name.
func namesFile(values []value) ([]byte, error) {
	paths := map[string]string{}
	addPaths(paths, values)
	var constants, cases bytes.Buffer
	for field := range reflect.TypeFor[config.Config]().Fields() {
		if variable := field.Tag.Get("env"); paths[variable] != "" {
			fmt.Fprintf(&constants, "%s Setting = %q\n", field.Name, variable)
			fmt.Fprintf(&cases, "case %s:\nreturn %q\n", field.Name, paths[variable])
		}
	}
	return format.Source(fmt.Appendf(nil, namesTemplate, &constants, &cases))
}

func addPaths(byVariable map[string]string, values []value) {
	for _, v := range values {
		if v.variable != "" {
			byVariable[v.variable] = v.path
		}
		addPaths(byVariable, v.members)
	}
}
