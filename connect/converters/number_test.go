package converters

import (
	"encoding/hex"
	"math"
	"testing"

	"github.com/spoorcdc/spoor/connect/internal/vectors"
	"github.com/spoorcdc/spoor/envelope"
)

// The outcomes are written by hand, not recorded from Connect: big-endian bytes, with one pattern for NaN.
func TestNumbersAreWrittenAsInJava(t *testing.T) {
	of := func(typ envelope.Type) envelope.Schema { return envelope.Schema{Type: typ, Optional: true} }
	for _, c := range []struct {
		class  string
		schema envelope.Schema
		value  envelope.Value
		want   string
	}{
		{"Boolean", of(envelope.TypeBoolean), envelope.Bool(true), "01"},
		{"Boolean", of(envelope.TypeBoolean), envelope.Bool(false), "00"},
		{"Short", of(envelope.TypeInt16), envelope.Int(-2), "fffe"},
		{"Integer", of(envelope.TypeInt32), envelope.Int(258), "00000102"},
		{"Long", of(envelope.TypeInt64), envelope.Int(math.MinInt64 + 1), "8000000000000001"},
		{"Float", of(envelope.TypeFloat32), envelope.Float(float64(float32(0.1))), "3dcccccd"},
		{"Float", of(envelope.TypeFloat32), envelope.Float(math.NaN()), "7fc00000"},
		{"Double", of(envelope.TypeFloat64), envelope.Float(-0.1), "bfb999999999999a"},
		{"Double", of(envelope.TypeFloat64), envelope.Float(math.NaN()), "7ff8000000000000"},
		{"Long", of(envelope.TypeInt64), envelope.Value{}, "null"},
		{"Long", of(envelope.TypeInt32), envelope.Int(1), "error"},
		{"Integer", envelope.Schema{Type: envelope.TypeInt32, Name: envelope.DateName}, envelope.Int(1), "error"},
	} {
		var data []byte
		encode, err := plan(t, vectors.Plugin{Class: "org.apache.kafka.connect.converters." + c.class + "Converter"}, c.schema.Intern())
		if err == nil {
			data, err = encode([]byte{}, c.value)
		}
		got := hex.EncodeToString(data)
		if err != nil {
			got = "error"
		} else if data == nil {
			got = "null"
		}
		if got != c.want {
			t.Errorf("%s of %v: got %s, %v; want %s", c.class, c.value, got, err, c.want)
		}
	}
}
