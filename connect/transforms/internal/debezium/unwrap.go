package debezium

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

// newUnwrapper is ExtractNewRecordState, which turns a change event into the
// row that it carries.
func newUnwrapper(cfg connect.Config) (connect.StepPlanner, error) {
	u := &unwrapper{cfg: cfg, dropper: newDropper(cfg)}
	u.deletes, u.keepTombstones = deleteHandling(cfg)
	return u.plan, nil
}

type unwrapper struct {
	cfg            connect.Config
	deletes        deletion
	keepTombstones bool
	dropper        *dropper
	routes         edit.Routes
	lastDelete     bequest
}

func (u *unwrapper) plan(in *envelope.Shape) (connect.Step, error) {
	tombstone := u.planTombstone(in)
	if in.Value == nil {
		return tombstone, nil
	}
	var other connect.Step = func(*envelope.Record, *envelope.Arena) (bool, error) { return true, nil }
	if edit.IsEvent(in) {
		var err error
		if other, err = u.planEvent(in); err != nil {
			return nil, err
		}
	}
	return func(rec *envelope.Record, arena *envelope.Arena) (bool, error) {
		if rec.Value.IsNull() {
			return tombstone(rec, arena)
		}
		u.lastDelete.from = nil
		return other(rec, arena)
	}, nil
}

func (u *unwrapper) planEvent(in *envelope.Shape) (connect.Step, error) {
	before, after := in.Value.FieldIndex("before"), in.Value.FieldIndex("after")
	if before < 0 || after < 0 {
		return nil, fmt.Errorf("%s lacks the field before or after; put ExtractNewRecordState ahead of the transform that removes it", in.Value.Name)
	}
	written, err := u.planImage(in, after, "false")
	if err != nil {
		return nil, err
	}
	deleted, err := u.planDelete(in, before, after)
	if err != nil {
		return nil, err
	}
	return func(rec *envelope.Record, arena *envelope.Arena) (bool, error) {
		switch event := rec.Value.Items(); {
		case !event[after].IsNull():
			return true, u.unwrap(written, rec, arena)
		case event[before].IsNull():
			return false, nil // a truncate
		case u.keepTombstones:
			u.lastDelete.keep(&deleted.headers, event)
		}
		if u.deletes == deleteDropped {
			return false, nil
		}
		return true, u.unwrap(deleted, rec, arena)
	}, nil
}

// An imagePlan makes a record from one image of an event.
type imagePlan struct {
	out      *envelope.Shape
	image    int            // its slot in the envelope
	isDelete bool           // the image is the old row
	nulled   bool           // the record gets no value
	flag     envelope.Value // of __deleted; null if there is no such field
	defaults []int          // the columns whose default replaces null
	fields   metadata
	headers  metadata
	route    int // the column that names the topic, or -1
}

func (u *unwrapper) planImage(in *envelope.Shape, image int, flag string) (p *imagePlan, err error) {
	p = &imagePlan{image: image, route: -1}
	if p.fields, err = resolve(addFields.Get(u.cfg), addFieldsPrefix.Get(u.cfg), in.Value); err != nil {
		return nil, fmt.Errorf("add.fields: %w", err)
	}
	if p.headers, err = resolve(addHeaders.Get(u.cfg), addHeadersPrefix.Get(u.cfg), in.Value); err != nil {
		return nil, fmt.Errorf("add.headers: %w", err)
	}
	row := in.Value.Fields[image].Schema
	columns := row.Fields
	if u.deletes == deleteRewritten {
		p.flag = envelope.String(flag)
		columns = append(slices.Clip(columns), envelope.Field{Name: "__deleted", Schema: envelope.Optional(envelope.TypeString)})
		for i, column := range row.Fields {
			if rewriteDefaults.Get(u.cfg) && !column.Schema.Default.IsNull() {
				p.defaults = append(p.defaults, i)
			}
		}
	}
	if name := routeByField.Get(u.cfg); name != "" {
		p.route = slices.IndexFunc(columns, func(f envelope.Field) bool { return f.Name == name })
		if p.route < 0 || columns[p.route].Schema.Type != envelope.TypeString {
			return nil, fmt.Errorf("route.by.field: %s has no string column named %q; use a predicate to leave its topic out", row.Name, name)
		}
	}
	out := *in
	out.Value = edit.StructLike(row, slices.Concat(columns, p.fields.fields))
	for i := len(row.Fields); i < len(out.Value.Fields); i++ {
		if name := out.Value.Fields[i].Name; out.Value.FieldIndex(name) != i {
			return nil, fmt.Errorf("%s would have two fields named %q; rename one in add.fields, as in op:newName", row.Name, name)
		}
	}
	out.Headers = slices.Concat(in.Headers, p.headers.fields)
	p.out = envelope.NewShape(out)
	return p, nil
}

func (u *unwrapper) planDelete(in *envelope.Shape, before, after int) (*imagePlan, error) {
	p, err := u.planImage(in, before, "true")
	if err != nil {
		return nil, err
	}
	p.isDelete = true
	if u.deletes != deleteRewritten {
		out := *p.out
		out.Value = nil
		if u.deletes == deleteNulled {
			// Debezium leaves the schema, so JsonConverter writes the text null.
			out.Value = in.Value.Fields[after].Schema
		}
		p.out, p.nulled = envelope.NewShape(out), true
	}
	return p, nil
}

func (u *unwrapper) unwrap(p *imagePlan, rec *envelope.Record, arena *envelope.Arena) error {
	event := rec.Value.Items()
	rec.Shape, rec.Value = p.out, p.value(event, arena)
	if len(p.headers.slots) > 0 {
		rec.Headers = p.headers.appendValues(edit.Extend(arena, rec.Headers, len(p.headers.slots)), event)
	}
	if p.route >= 0 {
		// Debezium routes a delete by the row as it was before any rewriting.
		row := event[p.image].Items()
		if !p.isDelete || p.route >= len(row) {
			row = rec.Value.Items()
		}
		if topic := row[p.route].Text(); strings.TrimSpace(topic) != "" {
			u.routes.Send(rec, topic)
		}
	}
	if u.dropper == nil {
		return nil
	}
	// Debezium adds a delete's fields after dropping, and any other's before.
	spared := 0
	if p.isDelete {
		spared = len(p.fields.slots)
	}
	return u.dropper.drop(rec, spared, arena)
}

func (p *imagePlan) value(event []envelope.Value, arena *envelope.Arena) envelope.Value {
	if p.nulled {
		return envelope.Value{}
	}
	image, fields := event[p.image], p.out.Value.Fields
	added := len(fields) - len(image.Items())
	if added == 0 {
		return image
	}
	row := edit.Extend(arena, image.Items(), added)
	for _, i := range p.defaults {
		row[i] = edit.OrDefault(row[i], fields[i].Schema)
	}
	if !p.flag.IsNull() {
		row = append(row, p.flag)
	}
	return envelope.List(p.fields.appendValues(row, event))
}
