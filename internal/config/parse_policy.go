package config

import (
	"errors"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
)

func parseLimit(text string) (Limit, error) {
	if isOff(text) {
		return 0, nil
	}
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 0 {
		return 0, errors.New("not a number of nodes")
	}
	return Limit(limit), nil
}

func parseShare(text string) (Share, error) {
	number, isPercent := strings.CutSuffix(text, "%")
	limit, err := parseLimit(strings.TrimSpace(number))
	switch {
	case !isPercent:
		return Share{Nodes: int(limit)}, err
	case limit < 1 || limit > 100: // 0% reads as none, and would mean all
		return Share{}, errors.New("not a whole percentage from 1% to 100%")
	}
	return Share{Percent: int(limit)}, nil
}

func parseLabelKey(text string) (LabelKey, error) {
	if isOff(text) {
		return "", nil
	}
	return LabelKey(text), checkKey(text)
}

func parseDrainAllow(text string) (d DrainAllow, err error) {
	err = keywords(text, map[string]*bool{"emptydir": &d.EmptyDir, "unmanaged": &d.Unmanaged})
	return d, err
}

func parseDrainWait(text string) (d DrainWait, err error) {
	err = keywords(text, map[string]*bool{"do-not-disrupt": &d.DoNotDisrupt, "jobs": &d.Jobs})
	return d, err
}

func parseSelector(text string) (Selector, error) {
	if isOff(text) {
		return "", nil
	}
	_, err := labels.Parse(text)
	return Selector(text), err
}
