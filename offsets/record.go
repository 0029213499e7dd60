package offsets

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
)

// EncodeKey returns the key of the record that holds a partition's offset.
// Kafka Connect looks offsets up by these bytes, so they are exactly Java's.
func EncodeKey(connector string, p Partition) ([]byte, error) {
	key := append(appendString([]byte{'['}, connector), ',')
	key, err := appendMap(key, p)
	if err != nil {
		return nil, fmt.Errorf("partition: %w", err)
	}
	return append(key, ']'), nil
}

// DecodeKey reads the key of a record of the offset topic.
func DecodeKey(key []byte) (connector string, p Partition, err error) {
	var parts []json.RawMessage
	if err := json.Unmarshal(key, &parts); err != nil || len(parts) != 2 || parts[0][0] != '"' {
		return "", nil, errors.New("the key is not a JSON array of a connector's name and a partition")
	}
	if err := json.Unmarshal(parts[0], &connector); err != nil {
		return "", nil, fmt.Errorf("connector name: %w", err)
	}
	if err := p.UnmarshalJSON(parts[1]); err != nil {
		return "", nil, err
	}
	return connector, p, nil
}

// EncodeValue returns the value of an offset's record. For a nil offset it is
// nil, a tombstone.
func EncodeValue(o Offset) ([]byte, error) {
	if o == nil {
		return nil, nil
	}
	value, err := appendMap(nil, o)
	if err != nil {
		return nil, fmt.Errorf("offset: %w", err)
	}
	return value, nil
}

// DecodeValue reads the value of a record of the offset topic. A tombstone
// gives a nil offset.
func DecodeValue(value []byte) (Offset, error) {
	if value == nil {
		return nil, nil
	}
	var o Offset
	err := o.UnmarshalJSON(value)
	return o, err
}

// UnmarshalJSON reads a flat object, and keeps every digit of whole numbers.
func (p *Partition) UnmarshalJSON(data []byte) (err error) {
	if *p, err = decodeMap(data); err != nil {
		return fmt.Errorf("partition: %w", err)
	}
	return nil
}

// UnmarshalJSON reads a flat object, and keeps every digit of whole numbers.
func (o *Offset) UnmarshalJSON(data []byte) (err error) {
	if *o, err = decodeMap(data); err != nil {
		return fmt.Errorf("offset: %w", err)
	}
	return nil
}

func decodeMap(data []byte) (map[string]any, error) {
	var raw map[string]json.RawMessage
	if err := json.Unmarshal(data, &raw); err != nil {
		return nil, errors.New("expected a JSON object or null")
	}
	if raw == nil {
		return nil, nil
	}
	m := make(map[string]any, len(raw))
	for _, name := range slices.Sorted(maps.Keys(raw)) {
		v, err := decodePrimitive(raw[name])
		if err != nil {
			return nil, fmt.Errorf("field %q: %w", name, err)
		}
		m[name] = v
	}
	return m, nil
}

// decodePrimitive takes well-formed JSON.
func decodePrimitive(data []byte) (v any, err error) {
	switch data[0] {
	case '{', '[':
		return nil, errors.New("only strings, numbers, booleans and null are allowed")
	case '"', 't', 'f', 'n':
		err = json.Unmarshal(data, &v)
		return v, err
	}
	if n, err := strconv.ParseInt(string(data), 10, 64); err == nil {
		return n, nil
	}
	f, err := strconv.ParseFloat(string(data), 64)
	switch {
	case err == nil && f != math.Trunc(f):
		return f, nil
	case err == nil && math.Abs(f) < 1<<53:
		return int64(f), nil
	}
	// Rounding would turn it into another position.
	return nil, fmt.Errorf("%s cannot be held exactly; write a whole number of at most 64 bits in plain digits", data)
}
