// Package openjson reads and writes JSON objects to which a later release may
// have added fields. Those are written back untouched, so that old and new
// agents can share what they store, and a rollback loses nothing.
package openjson

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"strings"
)

// Unknown holds the fields that a struct has no place for.
type Unknown map[string]json.RawMessage

// Unmarshal fills the struct v, and returns the rest.
func Unmarshal[T any](data []byte, v *T) (Unknown, error) {
	// There is hardly ever a rest, and each plan reads an object for each mark.
	strict := json.NewDecoder(bytes.NewReader(data))
	strict.DisallowUnknownFields()
	if strict.Decode(v) == nil && strict.InputOffset() == int64(len(data)) {
		return nil, nil
	}
	var fields Unknown
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, err
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[T]()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			delete(fields, name)
		}
	}
	if len(fields) == 0 {
		fields = nil
	}
	return fields, json.Unmarshal(data, v)
}

// Marshal encodes the struct v together with the unknown fields, all sorted by name.
func Marshal[T any](v T, unknown Unknown) ([]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	var fields Unknown
	if err := json.Unmarshal(data, &fields); err != nil {
		return nil, err
	}
	maps.Copy(fields, unknown)
	return json.Marshal(fields)
}
