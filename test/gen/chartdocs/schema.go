package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/nodemark/nodemark/detect"
	"github.com/nodemark/nodemark/internal/config"
)

// schema is the part of JSON Schema that the chart uses.
type schema struct {
	Dialect              string            `json:"$schema,omitempty"`
	Description          string            `json:"description,omitempty"`
	Type                 oneOrMore         `json:"type,omitempty"`
	Enum                 []any             `json:"enum,omitempty"`
	Not                  json.RawMessage   `json:"not,omitempty"`
	Pattern              string            `json:"pattern,omitempty"`
	MinItems             *int              `json:"minItems,omitempty"`
	MinLength            *int              `json:"minLength,omitempty"`
	Minimum              *int              `json:"minimum,omitempty"`
	ExclusiveMinimum     *int              `json:"exclusiveMinimum,omitempty"`
	Maximum              *int              `json:"maximum,omitempty"`
	Items                *schema           `json:"items,omitempty"`
	AdditionalProperties any               `json:"additionalProperties,omitempty"`
	PropertyNames        *schema           `json:"propertyNames,omitempty"`
	Required             []string          `json:"required,omitempty"`
	Properties           map[string]schema `json:"properties,omitempty"`
}

// oneOrMore is a list that may be written as its only item.
type oneOrMore []string

func (o *oneOrMore) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = fmt.Appendf(nil, "[%s]", data)
	}
	return json.Unmarshal(data, (*[]string)(o))
}

func jsonSchema(values []value) ([]byte, error) {
	root, err := groupSchema(values)
	if err != nil {
		return nil, err
	}
	root.Dialect = "http://json-schema.org/draft-07/schema#"
	data, err := json.MarshalIndent(root, "", "  ")
	return append(data, '\n'), err
}

// groupSchema requires each value that cannot be null, because Helm deletes a key that is set to null.
func groupSchema(values []value) (schema, error) {
	group := schema{Type: oneOrMore{"object"}, AdditionalProperties: false, Properties: map[string]schema{}}
	for _, v := range values {
		s, err := valueSchema(v)
		if err != nil {
			return group, err
		}
		group.Properties[v.key] = s
		if !slices.Contains(s.Type, "null") && !slices.Contains(s.Enum, nil) {
			group.Required = append(group.Required, v.key)
		}
	}
	return group, nil
}

func valueSchema(v value) (schema, error) {
	if v.members != nil {
		return groupSchema(v.members)
	}
	s := schema{Description: v.doc, Type: typesOf(v)}
	if err := yaml.UnmarshalStrict([]byte(expand(v.schema)), &s); err != nil {
		return s, fmt.Errorf("%s: @schema %s: %w", v.path, v.schema, err)
	}
	if s.Enum != nil {
		s.Type = nil
	}
	return s, nil
}

// typesOf goes by the default.
func typesOf(v value) oneOrMore {
	switch {
	case v.tag == "!!map":
		return oneOrMore{"object", "null"}
	case v.tag == "!!seq":
		return oneOrMore{"array", "null"}
	case v.tag == "!!bool":
		return oneOrMore{"boolean"}
	case v.tag == "!!int":
		return oneOrMore{"integer"}
	case string(v.fallback) == `""`:
		return oneOrMore{"string", "null"}
	default:
		return oneOrMore{"string"}
	}
}

// rulesSchema leaves the values of labels and taints to the templates, which can say why YAML made a number of one.
// The values under maintenance and drain are left to nodemark check.
const rulesSchema = `
items:
  type: object
  additionalProperties: false
  required: [name]
  properties:
    name: {type: string, pattern: '^\S.{0,62}$'}
    selector: {type: string}
    nodes: {type: array, minItems: 1, items: {type: string}}
    labels: {type: [object, "null"]}
    taints: {type: [object, "null"]}
    startupTaints: {type: [object, "null"], additionalProperties: {type: [array, "null"], items: {type: string}}}
    maintenance: {type: [object, "null"], additionalProperties: false, properties: {%s}}
    drain: {type: [object, "null"], additionalProperties: false, properties: {%s}}`

// ruleProperties lists the keys of a group that a rule may amend, each with any value.
func ruleProperties(group string) string {
	return strings.Join(config.RuleKeys(config.Variables(), group), ": {}, ") + ": {}"
}

// labelsSchema is for the labels of the chart's own objects, which the agent never sees.
const labelsSchema = `
propertyNames: {pattern: '^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$', not: {pattern: '^[^/]{254}'}}
additionalProperties: {pattern: '^([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?$'}`

// expand spells out the shorthands. The first three take false, which is how YAML reads a bare off.
func expand(annotation string) string {
	switch annotation {
	case "switchable":
		return `{type: [string, boolean, "null"], not: {const: true}}`
	case "list":
		return `{type: [array, string, boolean, "null"], not: {const: true}, items: {type: string}}`
	case "cloud":
		return `{enum: [auto, "off", false, "", null, ` + strings.Join(detect.Clouds(), ", ") + `]}`
	case "labels":
		return labelsSchema
	case "rules":
		return fmt.Sprintf(rulesSchema, ruleProperties("maintenance"), ruleProperties("drain"))
	default:
		return annotation
	}
}
