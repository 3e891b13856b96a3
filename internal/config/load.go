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

	"github.com/nodemark/nodemark/internal/setting"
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
	cfg.Written = written(values)
	return cfg, unknownVariables(values), errors.Join(append(explain(err, values, cfg.Naming), cfg.contradictions()...)...)
}

// explain restates the library's errors in terms of settings, not Go fields.
func explain(err error, values map[string]string, naming setting.Naming) []error {
	all, ok := errors.AsType[env.AggregateError](err)
	if !ok {
		return []error{err}
	}
	errs := slices.Clone(all.Errors)
	for i, cause := range errs {
		if parse, ok := errors.AsType[env.ParseError](cause); ok {
			field, _ := reflect.TypeFor[Config]().FieldByName(parse.Name)
			v := variable(field)
			errs[i] = fmt.Errorf("%s=%q: %w", naming.Of(setting.Setting(v.Name)), values[v.Name], v.refusal(parse.Err))
		}
	}
	return errs
}

func unknownVariables(values map[string]string) []string {
	var known, warnings []string
	for _, v := range Variables() {
		known = append(known, v.Name)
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
	RuleKey string // set if it is part of a node's policy
	Group   string // set on the first variable of each group
	Accepts string // Markdown
	Doc     string // Markdown
}

// Variables returns every setting, in the order of the manual.
func Variables() []Variable {
	var all []Variable
	for field := range reflect.TypeFor[Config]().Fields() {
		if v := variable(field); v.Name != "" {
			all = append(all, v)
		}
	}
	return all
}

func variable(field reflect.StructField) Variable {
	// A struct tag cannot hold a backquote, so code is quoted {like this}.
	markdown := strings.NewReplacer("{", "`", "}", "`").Replace
	return Variable{
		Name:    field.Tag.Get("env"),
		Default: field.Tag.Get("envDefault"),
		RuleKey: field.Tag.Get("rule"),
		Group:   field.Tag.Get("group"),
		Accepts: markdown(field.Tag.Get("accepts")),
		Doc:     markdown(field.Tag.Get("doc")),
	}
}

// refusal says on one line why a value was refused, and what would do.
func (v Variable) refusal(err error) error {
	return fmt.Errorf("%s (accepted: %s)", strings.ReplaceAll(err.Error(), "\n", "; "), strings.ReplaceAll(v.Accepts, "`", ""))
}
