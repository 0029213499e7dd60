package avroenc

import (
	"math"
	"testing"

	"github.com/spoorcdc/spoor/envelope"
)

// The forms are those of Avro 1.12.0's JsonEncoder.
func TestJSONIsJavas(t *testing.T) {
	inner := envelope.Schema{Type: envelope.TypeStruct, Name: "shop.Inner", Optional: true, Fields: []envelope.Field{
		{Name: "f", Schema: envelope.Optional(envelope.TypeFloat32)}, {Name: "d", Schema: envelope.Required(envelope.TypeFloat64)},
		{Name: "s", Schema: envelope.Required(envelope.TypeString)}, {Name: "b", Schema: envelope.Required(envelope.TypeBytes)},
		{Name: "n", Schema: envelope.Optional(envelope.TypeInt32)},
	}}
	s := envelope.Schema{Type: envelope.TypeStruct, Name: "shop.Outer", Fields: []envelope.Field{{Name: "in", Schema: inner.Intern()}}}.Intern()
	encode := must(Plan(s, Options{Encoding: JSON}, []byte("head"), must(Schema(s, Options{}))(t)))(t)
	got := must(encode([]byte(">"), envelope.List([]envelope.Value{envelope.List([]envelope.Value{
		envelope.Float(float64(float32(-0.79919434))), envelope.Float(math.Inf(-1)), envelope.String("º\U0001d179"), envelope.Bytes([]byte{1, 0xff}), {},
	})})))(t)
	if want := `>head{"in":{"shop.Inner":{"f":{"float":-0.7991943359375},"d":"-Infinity","s":"º\uD834\uDD79","b":"\u0001ÿ","n":null}}}`; string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
