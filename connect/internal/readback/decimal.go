package readback

import (
	"math/big"
	"strconv"

	"github.com/shopspring/decimal"

	"github.com/spoorcdc/spoor/connect/internal/unscaled"
	"github.com/spoorcdc/spoor/envelope"
)

// widestShift is twice as far as two columns' scales can be apart, and bounds the size of
// a power of ten.
const widestShift = 4000

// scales has, by field, the scale under which a record's decimals were written. A column's
// scale can be altered with no new records, and 1.5 is still 1.50.
type scales map[string]int

// collect searches a schema of Connect's or of Avro's, as parsed JSON.
func (s scales) collect(node any, field string) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			s.collect(item, field)
		}
	case map[string]any:
		if name, ok := node["field"].(string); ok {
			field = name
		}
		parameters, _ := node["parameters"].(map[string]any)
		if text, ok := parameters["scale"].(string); ok && node["name"] == envelope.DecimalName {
			s[field], _ = strconv.Atoi(text) // 0 is also what Avro takes for none
		}
		if scale, ok := node["scale"].(float64); ok && node["logicalType"] == "decimal" {
			s[field] = int(scale)
		}
		s.collect(node["type"], field)
		s.collect(node["items"], field)
		members, _ := node["fields"].([]any)
		for _, member := range members {
			member, _ := member.(map[string]any)
			name, _ := member["name"].(string)
			s.collect(member, name)
		}
	}
}

func scaleOf(s *envelope.Schema) int {
	text, _ := s.Param("scale")
	scale, _ := strconv.Atoi(text) // the connector wrote it
	return scale
}

// bytes gives a value of bytes, which for a decimal is brought to the wanted scale.
func (r reading) bytes(b []byte, want *envelope.Schema, field string) envelope.Value {
	if want.Name != envelope.DecimalName {
		return envelope.Bytes(b)
	}
	written, known := r.scales[field]
	if !known || written == scaleOf(want) {
		return envelope.Bytes(b)
	}
	return rescaled(unscaled.Int(b), written, want)
}

// rescaled gives Connect's form of the decimal that has these digits and this scale, or a
// misfit if it has too many places.
func rescaled(digits *big.Int, scale int, want *envelope.Schema) envelope.Value {
	wanted := scaleOf(want)
	if scale < wanted-widestShift || scale > wanted+widestShift {
		return misfit
	}
	d := decimal.NewFromBigInt(digits, int32(wanted-scale))
	if !d.IsInteger() {
		return misfit
	}
	return envelope.Bytes(unscaled.Bytes(d.BigInt()))
}
