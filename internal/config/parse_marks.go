package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/nodemark/nodemark/internal/marks"
)

func parseLabels(text string) (Labels, error) { return markList(text, parseLabel) }

func parseTaints(text string) (Taints, error) { return markList(text, parseTaint) }

// parseOneTaint returns the zero Mark for off.
func parseOneTaint(text string) (marks.Mark, error) {
	taints, err := parseTaints(text)
	switch {
	case err != nil || len(taints) == 0:
		return marks.Mark{}, err
	case len(taints) > 1:
		return marks.Mark{}, errors.New("more than one taint")
	}
	return taints[0], nil
}

func markList(text string, parse func(string) (marks.Mark, error)) ([]marks.Mark, error) {
	seen := map[marks.ID]string{}
	return list(text, func(item string) (marks.Mark, error) {
		mark, err := parse(item)
		if err != nil {
			return mark, err
		}
		if earlier, ok := seen[mark.ID]; ok && earlier != mark.Value {
			return mark, fmt.Errorf("%s is given as both %q and %q", mark.ID, earlier, mark.Value)
		}
		seen[mark.ID] = mark.Value
		return mark, nil
	})
}

func parseLabel(item string) (marks.Mark, error) {
	if !strings.Contains(item, "=") {
		return marks.Mark{}, fmt.Errorf("%q has no '='", item)
	}
	key, value, err := parsePair(item)
	return marks.Mark{ID: marks.Label(key), Value: value}, err
}

func parseTaint(item string) (marks.Mark, error) {
	pair, name, _ := strings.Cut(item, ":")
	effect, err := keyword(name, corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
	if err != nil {
		return marks.Mark{}, fmt.Errorf("%q does not end in :NoSchedule, :PreferNoSchedule or :NoExecute", item)
	}
	key, value, err := parsePair(pair)
	return marks.Mark{ID: marks.Taint(key, effect), Value: value}, err
}

// parsePair reads key[=value]. Labels and taints have the same rules for both.
func parsePair(pair string) (key, value string, err error) {
	key, value, _ = strings.Cut(pair, "=")
	key, value = strings.TrimSpace(key), strings.TrimSpace(value)
	return key, value, errors.Join(checkKey(key), checkValue(value))
}

func checkValue(value string) error {
	if len(content.IsLabelValue(value)) > 0 {
		return fmt.Errorf("%.80q is not a valid value: at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end", value)
	}
	return nil
}

// followsMaintenance reports whether a label is set by maintenance, so that no setting or rule may set it.
func followsMaintenance(key string) bool {
	return key == marks.MaintenanceState || key == marks.MaintenanceGroup || key == marks.ServicingSignal || key == marks.Exclusion
}

func checkKey(key string) error {
	if len(content.IsLabelKey(key)) > 0 {
		return fmt.Errorf("%q is not a valid key: an optional lower-case DNS name and '/', then at most 63 letters, digits, '-', '_' and '.'", key)
	}
	return nil
}

// parseTaintKeys also takes whole taints, since people copy them from their node group.
func parseTaintKeys(text string) (TaintKeys, error) {
	all, err := list(text, func(item string) (string, error) {
		if strings.Contains(item, ":") {
			taint, err := parseTaint(item)
			return taint.Key, err
		}
		return item, checkKey(item)
	})
	var keys TaintKeys
	for _, key := range all {
		if !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys, err
}

func parseKeys(text string) (Keys, error) {
	patterns, err := list(text, parsePattern)
	return Keys{patterns}, err
}

func parsePattern(item string) (string, error) {
	if domain, wild := strings.CutSuffix(item, "/*"); wild && len(content.IsDNS1123Subdomain(domain)) == 0 {
		return item, nil
	}
	return item, checkKey(item)
}

func parseSkipLabels(text string) (SkipLabels, error) {
	patterns, err := list(text, func(item string) (string, error) {
		if !strings.Contains(item, "/") {
			item = marks.Prefix + item
		}
		if !strings.HasPrefix(item, marks.Prefix) {
			return parsePattern(item)
		}
		if detected := marks.DetectedLabels(); !slices.ContainsFunc(detected, marks.Patterns{item}.Match) {
			return item, fmt.Errorf("%q is not a detected label; the nearest is %s", item, nearest(item, detected, strings.ToLower))
		}
		return item, nil
	})
	return SkipLabels{patterns}, err
}
