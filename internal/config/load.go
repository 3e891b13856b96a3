package config

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/caarlos0/env/v10"
)

const prefix = "NODEMARK_"

// Load reads the settings from environ, whose items have the form NAME=value.
// clouds are the names that NODEMARK_CLOUD may take. The error lists every
// bad setting, one a line. The warnings are good even if there is an error.
func Load(environ, clouds []string) (cfg Config, warnings []string, err error) {
	values := map[string]string{}
	for _, item := range environ {
		name, value, _ := strings.Cut(item, "=")
		values[name] = strings.TrimSpace(value)
	}
	err = env.ParseWithOptions(&cfg, env.Options{Environment: values, FuncMap: parsers(clouds)})
	if cfg.Compat.Autoscaler && values[prefix+"MAINTENANCE_TAINT"] == "" {
		// The autoscaler leaves this prefix out of its templates, so a node in maintenance blocks no scale-up.
		cfg.MaintenanceTaint.Key = "status-taint.cluster-autoscaler.kubernetes.io/nodemark"
	}
	return cfg, unknownVariables(values), errors.Join(append(explain(err, values), cfg.contradictions()...)...)
}

// explain restates the library's errors in terms of variables, not Go fields.
func explain(err error, values map[string]string) []error {
	all, ok := errors.AsType[env.AggregateError](err)
	if !ok {
		return []error{err}
	}
	errs := slices.Clone(all.Errors)
	for i, cause := range errs {
		if parse, ok := errors.AsType[env.ParseError](cause); ok {
			field, _ := reflect.TypeFor[Config]().FieldByName(parse.Name)
			v := variable(field)
			reason := strings.ReplaceAll(parse.Err.Error(), "\n", "; ")
			errs[i] = fmt.Errorf("%s=%q: %s (accepted: %s)", v.Name, values[v.Name], reason, strings.ReplaceAll(v.Accepts, "`", ""))
		}
	}
	return errs
}

func unknownVariables(values map[string]string) []string {
	var known, warnings []string
	for field := range reflect.TypeFor[Config]().Fields() {
		known = append(known, field.Tag.Get("env"))
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if strings.HasPrefix(name, prefix) && !slices.Contains(known, name) && !isServiceLink(name, values) {
			warnings = append(warnings, fmt.Sprintf("%s is not a setting and is ignored; the nearest is %s", name, nearestVariable(name, known)))
		}
	}
	return warnings
}

// nearestVariable compares without the prefix, so that NODEMARK_NODE_NAME finds NODE_NAME.
func nearestVariable(name string, known []string) string {
	return nearest(name, known, func(s string) string { return strings.TrimPrefix(strings.ToUpper(s), prefix) })
}

// nearest returns the candidate that is most like word, after fold has been applied to both.
func nearest(word string, candidates []string, fold func(string) string) string {
	return slices.MinFunc(candidates, func(a, b string) int {
		return levenshtein.ComputeDistance(fold(word), fold(a)) - levenshtein.ComputeDistance(fold(word), fold(b))
	})
}

// isServiceLink reports whether the kubelet made the variable, for a Service whose name starts with nodemark.
func isServiceLink(name string, values map[string]string) bool {
	for other := range values {
		service, ok := strings.CutSuffix(other, "SERVICE_HOST")
		if ok && service != "" && (strings.HasPrefix(name, service+"SERVICE_") || strings.HasPrefix(name, service+"PORT")) {
			return true
		}
	}
	return false
}

// Variable describes one setting.
type Variable struct {
	Name    string
	Default string
	Group   string // set on the first variable of each group
	Accepts string // Markdown
	Doc     string // Markdown
}

// Variables returns every setting, in the order of the manual.
func Variables() []Variable {
	var all []Variable
	for field := range reflect.TypeFor[Config]().Fields() {
		all = append(all, variable(field))
	}
	return all
}

func variable(field reflect.StructField) Variable {
	// A struct tag cannot hold a backquote, so code is quoted {like this}.
	markdown := strings.NewReplacer("{", "`", "}", "`").Replace
	return Variable{
		Name:    field.Tag.Get("env"),
		Default: field.Tag.Get("envDefault"),
		Group:   field.Tag.Get("group"),
		Accepts: markdown(field.Tag.Get("accepts")),
		Doc:     markdown(field.Tag.Get("doc")),
	}
}
