package debezium

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

// A dropper removes the fields that a header of the record lists.
type dropper struct {
	header       string
	fromKey      bool
	onlyOptional bool

	plans edit.Variants[*dropPlan]
	names []byte // the header's list, as a key for plans
}

// newDropper returns nil if no header is named.
func newDropper(cfg connect.Config) *dropper {
	if dropFieldsHeader.Get(cfg) == "" {
		return nil
	}
	return &dropper{header: dropFieldsHeader.Get(cfg), fromKey: dropFieldsFromKey.Get(cfg), onlyOptional: dropOnlyOptional.Get(cfg)}
}

type dropPlan struct {
	out        *envelope.Shape
	key, value edit.Projection // nil if that part stays as it is
}

// drop leaves the last spared fields of the value alone. That number must be
// the same for all records of a shape.
func (d *dropper) drop(rec *envelope.Record, spared int, arena *envelope.Arena) error {
	at := edit.HeaderIndex(rec.Shape, d.header)
	if at < 0 || rec.Headers[at].IsNull() {
		return nil
	}
	if s := rec.Shape.Headers[at].Schema; s.Type != envelope.TypeArray || s.Elem.Type != envelope.TypeString {
		return fmt.Errorf("drop.fields.header.name: header %q is a %s, and must be an array of strings", d.header, s.Type)
	}
	names := rec.Headers[at].Items()
	d.names = d.names[:0]
	for _, name := range names {
		d.names = append(binary.AppendUvarint(d.names, uint64(len(name.Bytes()))), name.Bytes()...)
	}
	p, err := d.plans.Get(rec.Shape, envelope.Bytes(d.names).Text(), func(string) (*dropPlan, error) {
		p, out := &dropPlan{}, *rec.Shape
		if d.fromKey {
			p.key, out.Key = d.project(out.Key, names, 0)
		}
		if !rec.Value.IsNull() { // it is null for all records of a shape, or for none
			p.value, out.Value = d.project(out.Value, names, spared)
		}
		p.out = envelope.NewShape(out)
		return p, nil
	})
	if err != nil {
		return err
	}
	rec.Shape, rec.Key, rec.Value = p.out, projected(rec.Key, p.key, arena), projected(rec.Value, p.value, arena)
	return nil
}

// project returns what is left of s without the named fields. As in Debezium, that
// fills in defaults whatever replace.null.with.default says.
func (d *dropper) project(s *envelope.Schema, names []envelope.Value, spared int) (edit.Projection, *envelope.Schema) {
	if s == nil || s.Type != envelope.TypeStruct || len(names) == 0 {
		return nil, s
	}
	fields, columns := edit.Keep(s, true, func(slot int, f envelope.Field) bool {
		listed := slices.ContainsFunc(names, envelope.String(f.Name).Equal)
		return !listed || slot >= len(s.Fields)-spared || d.onlyOptional && !f.Schema.Optional
	})
	if d.onlyOptional && len(fields) == len(s.Fields) {
		return nil, s
	}
	return columns, edit.StructLike(s, fields)
}

func projected(v envelope.Value, p edit.Projection, arena *envelope.Arena) envelope.Value {
	if p != nil && !v.IsNull() {
		v, _ = p.Convert(v, arena) // it has no conversion that could fail
	}
	return v
}
