package debezium

import (
	"slices"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

// A bequest is the headers that were added to a delete, kept for the tombstone
// that follows it. In Debezium the two records share one list of headers, so
// consumers find them on both.
type bequest struct {
	from   *metadata // nil unless the last record was a delete
	values []envelope.Value
	arena  envelope.Arena // of values, since the delete's batch may end first
}

func (b *bequest) keep(headers *metadata, event []envelope.Value) {
	b.arena.Reset()
	b.from, b.values = headers, b.values[:0]
	for _, s := range headers.slots {
		b.values = append(b.values, copyInto(&b.arena, s.read(event)))
	}
}

func copyInto(arena *envelope.Arena, v envelope.Value) envelope.Value {
	switch v.Kind() {
	case envelope.KindBytes:
		return envelope.Bytes(arena.Copy(v.Bytes()))
	case envelope.KindList:
		items := arena.Values(len(v.Items()))
		for i, item := range v.Items() {
			items[i] = copyInto(arena, item)
		}
		return envelope.List(items)
	}
	return v
}

func (u *unwrapper) planTombstone(in *envelope.Shape) connect.Step {
	if !u.keepTombstones {
		return edit.Drop
	}
	// With no envelope to read, op is all of add.headers that it gets by itself.
	var own []envelope.Field
	for _, ref := range addHeaders.Get(u.cfg) {
		if ref.field == "op" {
			own = append(own, envelope.Field{Name: addHeadersPrefix.Get(u.cfg) + ref.name, Schema: envelope.Required(envelope.TypeString)})
		}
	}
	shapeWith := func(inherited []envelope.Field) *envelope.Shape {
		out := *in
		out.Headers = slices.Concat(in.Headers, inherited, own)
		return envelope.NewShape(out)
	}
	alone := shapeWith(nil)
	var heir *envelope.Shape // of a tombstone that inherits heirOf
	var heirOf *metadata

	return func(rec *envelope.Record, arena *envelope.Arena) (bool, error) {
		var inherited []envelope.Value
		rec.Shape = alone
		if b := &u.lastDelete; b.from != nil {
			if b.from != heirOf {
				heir, heirOf = shapeWith(b.from.fields), b.from
			}
			rec.Shape, inherited, b.from = heir, b.values, nil
		}
		rec.Headers = edit.Extend(arena, rec.Headers, len(inherited)+len(own))
		for _, v := range inherited {
			rec.Headers = append(rec.Headers, copyInto(arena, v))
		}
		for range own {
			rec.Headers = append(rec.Headers, envelope.String("d"))
		}
		return true, nil
	}
}
