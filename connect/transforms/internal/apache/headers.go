package apache

import (
	"errors"
	"slices"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	headerFromSettings  = new(connect.Settings)
	headerFromFields    = headerFromSettings.List("fields").Required().Doc("The fields to put into headers.")
	headerFromHeaders   = headerFromSettings.List("headers").Required().Doc("The name of the header for each of them.")
	headerFromOperation = headerFromSettings.Enum("operation", "move", "copy").Required().Doc("`move` also removes the fields.")
	headerFromDefaults  = declareDefaults(headerFromSettings)

	dropHeadersSettings = new(connect.Settings)
	droppedHeaders      = dropHeadersSettings.List("headers").Required().Doc("The names of the headers to remove.")

	insertHeaderSettings = new(connect.Settings)
	insertedHeader       = insertHeaderSettings.String("header").Required().Doc("The name of the header to add.")
	insertedLiteral      = insertHeaderSettings.String("value.literal").
				Doc("Its value, which must be set. It is read as a number, a boolean, a date, a list or a map if it looks like one.")
)

func newHeaderFrom(p part, cfg connect.Config) (connect.StepPlanner, error) {
	wanted, headers, defaults := headerFromFields.Get(cfg), headerFromHeaders.Get(cfg), headerFromDefaults.Get(cfg)
	if len(wanted) != len(headers) {
		return nil, errors.New("fields and headers must have the same number of items")
	}
	return func(in *envelope.Shape) (connect.Step, error) {
		s, err := p.structIn(in)
		if err != nil {
			return nil, err
		}
		added, columns := make([]envelope.Field, len(wanted)), make(edit.Projection, len(wanted))
		for i, name := range wanted {
			at, err := edit.FieldOf(s, name)
			if err != nil {
				return nil, err
			}
			added[i], columns[i] = envelope.Field{Name: headers[i], Schema: s.Fields[at].Schema}, edit.ColumnOf(s, at, defaults)
		}
		out := edit.WithHeaders(in, added...)
		finish := edit.Become(out)
		if headerFromOperation.Get(cfg) == "move" {
			fields, rest := edit.Keep(s, defaults, func(_ int, f envelope.Field) bool { return !slices.Contains(wanted, f.Name) })
			finish = p.rewrite(out, edit.StructLike(s, fields), rest.Convert)
		}
		return p.refusingNull(func(rec *envelope.Record, arena *envelope.Arena) (_ bool, err error) {
			if rec.Headers, err = columns.Append(edit.Extend(arena, rec.Headers, len(columns)), p.of(rec).Items(), arena); err != nil {
				return false, err
			}
			return finish(rec, arena)
		}), nil
	}, nil
}

func newDropHeaders(cfg connect.Config) (connect.StepPlanner, error) {
	return func(in *envelope.Shape) (connect.Step, error) {
		out, kept := edit.WithoutHeaders(in, droppedHeaders.Get(cfg))
		if len(kept) == len(in.Headers) {
			return nil, nil
		}
		return func(rec *envelope.Record, arena *envelope.Arena) (_ bool, err error) {
			rec.Shape = out
			rec.Headers, err = kept.Slots(rec.Headers, 0, arena)
			return true, err
		}, nil
	}, nil
}

func newInsertHeader(cfg connect.Config) (connect.StepPlanner, error) {
	if !insertedLiteral.IsSet(cfg) {
		return nil, errors.New("value.literal must be set")
	}
	l := parseLiteral(insertedLiteral.Get(cfg))
	return func(in *envelope.Shape) (connect.Step, error) {
		out := edit.WithHeaders(in, envelope.Field{Name: insertedHeader.Get(cfg), Schema: l.schema})
		return func(rec *envelope.Record, arena *envelope.Arena) (bool, error) {
			rec.Shape, rec.Headers = out, append(edit.Extend(arena, rec.Headers, 1), l.value)
			return true, nil
		}, nil
	}, nil
}
