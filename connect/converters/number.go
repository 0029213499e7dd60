package converters

import (
	"fmt"
	"math"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

// number is one of the converters that write a value of one type in size bytes, big-endian.
func number(name string, typ envelope.Type, size int, bits func(envelope.Value) uint64) converter {
	encode := func(dst []byte, v envelope.Value) ([]byte, error) {
		if v.IsNull() {
			return nil, nil
		}
		for n, i := bits(v), size-1; i >= 0; i-- {
			dst = append(dst, byte(n>>(8*i)))
		}
		return dst, nil
	}
	plan := func(schema *envelope.Schema) (envelope.Encoder, error) {
		const cure = "choose another converter, or a transform that leaves only such a field"
		switch {
		case schema == nil:
		case schema.Type != typ:
			return nil, fmt.Errorf("%s takes only %s, and was given %s; %s", name, typ, schema.Type, cure)
		case schema.Name == envelope.DateName || schema.Name == envelope.TimeName || schema.Name == envelope.TimestampName:
			return nil, fmt.Errorf("%s takes only plain numbers, and was given %s; %s", name, schema.Name, cure)
		}
		return encode, nil
	}
	return converter{headerConverter{"org.apache.kafka.connect.converters." + name, baseSettings(), func(connect.Config) planner { return plan }}}
}

func intBits(v envelope.Value) uint64 { return uint64(v.Int()) }

// floatBits and doubleBits give Java's NaN, whose bits are not Go's.
func floatBits(v envelope.Value) uint64 {
	if math.IsNaN(v.Float()) {
		return 0x7fc00000
	}
	return uint64(math.Float32bits(float32(v.Float())))
}

func doubleBits(v envelope.Value) uint64 {
	if math.IsNaN(v.Float()) {
		return 0x7ff8000000000000
	}
	return math.Float64bits(v.Float())
}
