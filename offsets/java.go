package offsets

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/java"
	"github.com/spoorcdc/spoor/envelope/textenc"
)

// appendMap writes m as Jackson writes a java.util.HashMap.
func appendMap(dst []byte, m map[string]any) ([]byte, error) {
	if m == nil {
		return append(dst, "null"...), nil
	}
	dst = append(dst, '{')
	for i, name := range hashMapOrder(m) {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(appendString(dst, name), ':')
		switch v := m[name].(type) {
		case nil:
			dst = append(dst, "null"...)
		case bool:
			dst = strconv.AppendBool(dst, v)
		case string:
			dst = appendString(dst, v)
		case int64:
			dst = strconv.AppendInt(dst, v, 10)
		case float64:
			if math.IsNaN(v) || math.Abs(v) >= 1<<53 {
				return nil, fmt.Errorf("field %q is %v, which would not read back the same; use an int64 or a string", name, v)
			}
			var err error
			if dst, err = appendDouble(dst, v); err != nil {
				return nil, err
			}
		default:
			return nil, fmt.Errorf("field %q is a %T; use nil, bool, string, int64 or float64", name, v)
		}
	}
	return append(dst, '}'), nil
}

// hashMapOrder lists the keys as a HashMap iterates over them. Within a bucket
// Java keeps the order of insertion, which a Go map does not have; there they
// are sorted.
func hashMapOrder(m map[string]any) []string {
	keys := slices.Sorted(maps.Keys(m))
	java.SortAsHashMap(keys)
	return keys
}

func appendString(dst []byte, s string) []byte {
	const escaped, letters = "\"\\\b\t\n\f\r", `"\btnfr`
	dst = append(dst, '"')
	for _, r := range s {
		switch i := strings.IndexRune(escaped, r); {
		case i >= 0:
			dst = append(dst, '\\', letters[i])
		case r < ' ' || r > 0xFFFF:
			for _, unit := range utf16.AppendRune(nil, r) {
				dst = fmt.Appendf(dst, `\u%04X`, unit)
			}
		default:
			dst = append(dst, string(r)...)
		}
	}
	return append(dst, '"')
}

// appendDouble writes f as Double.toString does.
func appendDouble(dst []byte, f float64) ([]byte, error) {
	encode, err := textenc.PlanToString(envelope.Required(envelope.TypeFloat64))
	if err != nil {
		return nil, err
	}
	return encode(dst, envelope.Float(f))
}
