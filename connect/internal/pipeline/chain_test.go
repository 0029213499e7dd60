package pipeline

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/labels"
	"github.com/spoorcdc/spoor/envelope"
)

func planText(context.Context, string, *envelope.Schema) (envelope.Encoder, error) {
	return func(dst []byte, v envelope.Value) ([]byte, error) {
		if v.IsNull() {
			return nil, nil
		}
		return append(dst, v.Bytes()...), nil
	}, nil
}

func textRecord(shape *envelope.Shape, key, value string, headers ...envelope.Value) envelope.Record {
	return envelope.Record{Shape: shape, Key: envelope.String(key), Value: envelope.String(value), Headers: headers}
}

var text = envelope.Required(envelope.TypeString)

func shapeOf(topic string, headers ...envelope.Field) *envelope.Shape {
	return envelope.NewShape(envelope.Shape{Topic: topic, Key: text, Value: text, Headers: headers})
}

func TestEncodingAllocatesNothingAndKeepsEachRecordsHeaders(t *testing.T) {
	shape, shared := shapeOf("t", envelope.Field{Name: "h", Schema: text}), []envelope.Value{envelope.String("shared")}
	f := newFlight(parcel{Batch: &connect.Batch{Records: []envelope.Record{
		textRecord(shape, "1", "a", shared...), textRecord(shape, "2", "", shared...), textRecord(shape, "3", "c", envelope.String("own")),
		{Shape: shape, Headers: shared},
	}}})
	c := newChain(Options{Key: planText, Value: planText, Header: planText})
	encode := func() {
		f.empty()
		for i := range f.batch.Records {
			if _, err := c.add(t.Context(), f, i); err != nil {
				t.Fatal(err)
			}
		}
	}
	if allocs := testing.AllocsPerRun(10, encode); allocs != 0 {
		t.Errorf("%v allocations", allocs)
	}
	var got []string
	for _, r := range f.records {
		got = append(got, string(r.Key)+":"+string(r.Value)+":"+string(r.Headers[0].Value))
	}
	if strings.Join(got, " ") != "1:a:shared 2::shared 3:c:own ::shared" || f.records[1].Value == nil || f.records[3].Value != nil || f.records[3].Key != nil {
		t.Errorf("got %q; empty and null must stay apart too", got)
	}
}

func TestAConvertersHeadersGoWithWhatIsNotNull(t *testing.T) {
	labeled := func(name string) connect.EncoderPlanner {
		return func(ctx context.Context, topic string, schema *envelope.Schema) (envelope.Encoder, error) {
			labels.Add(ctx, kgo.RecordHeader{Key: name})
			return planText(ctx, topic, schema)
		}
	}
	shape, own := shapeOf("t", envelope.Field{Name: "h", Schema: text}), []envelope.Value{envelope.String("")}
	whole := textRecord(shape, "1", "a", own...)
	f := newFlight(parcel{Batch: &connect.Batch{Records: []envelope.Record{
		whole, {Shape: shape, Key: whole.Key, Headers: own}, {Shape: shape, Value: whole.Value, Headers: own}, whole,
	}}})
	c, got := newChain(Options{Key: labeled("k"), Value: labeled("v"), Header: planText}), ""
	for i := range f.batch.Records {
		if _, err := c.add(t.Context(), f, i); err != nil {
			t.Fatal(err)
		}
	}
	for _, r := range f.records {
		for _, h := range r.Headers {
			got += h.Key
		}
		got += " "
	}
	if got != "hkv hk hv hkv " {
		t.Errorf("got %q", got)
	}
}

func TestAPredicateKeepsAShapeFromATransformThatCannotPlanIt(t *testing.T) {
	f := newFlight(parcel{Batch: &connect.Batch{Records: []envelope.Record{textRecord(shapeOf("t"), "spared", ""), textRecord(shapeOf("t"), "chosen", "")}}})
	c := newChain(Options{Key: planText, Value: planText, Transforms: []Transform{{
		Name: "picky", Negate: true,
		Plan: func(*envelope.Shape) (connect.Step, error) { return nil, errors.New("no struct") },
		When: func(*envelope.Shape) (func(*envelope.Record) bool, error) {
			return func(r *envelope.Record) bool { return r.Key.Text() == "spared" }, nil
		},
	}}})
	_, spared := c.add(t.Context(), f, 0)
	if _, chosen := c.add(t.Context(), f, 1); spared != nil || chosen == nil || chosen.Error() != "transform picky: no struct" {
		t.Errorf("got %v and %v", spared, chosen)
	}
}
