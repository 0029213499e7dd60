// Package outbox is Debezium's EventRouter, which turns the rows inserted into
// an outbox table into the messages that they describe.
package outbox

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

// Router returns the plugin.
func Router() connect.Plugin { return edit.Debezium("outbox.EventRouter", settings, newRouter) }

type router struct {
	cfg        connect.Config
	tombstones bool
	updated    error     // what an update gives
	expander   *expander // nil if payloads stay as they are

	shapes  edit.Variants[*envelope.Shape]
	variant []byte
}

func newRouter(cfg connect.Config) (connect.StepPlanner, error) {
	r := &router{cfg: cfg, tombstones: emptyIsTombstone.Get(cfg), expander: newExpander(cfg)}
	const dropped = "An update of the outbox table is dropped; only inserts are sent"
	r.updated = map[string]error{
		"warn":  &connect.Notice{Level: slog.LevelWarn, Message: dropped},
		"error": &connect.Notice{Level: slog.LevelError, Message: dropped},
		"fatal": errors.New("a row of the outbox table was updated; to drop updates, set table.op.invalid.behavior=warn"),
	}[onUpdate.Get(cfg)]
	return r.plan, nil
}

func (r *router) plan(in *envelope.Shape) (connect.Step, error) {
	if !edit.IsEvent(in) {
		return func(rec *envelope.Record, _ *envelope.Arena) (bool, error) { return !rec.Value.IsNull(), nil }, nil
	}
	// A table that lacks a column fails only with its first insert, as in Debezium.
	t, err := r.planTable(in)
	if t == nil {
		return nil, err
	}
	return func(rec *envelope.Record, arena *envelope.Arena) (bool, error) {
		switch event := rec.Value.Items(); {
		case rec.Value.IsNull() || event[t.after].IsNull():
			return false, nil
		case event[t.op].Text() == "u":
			return false, r.updated
		case err != nil:
			return false, err
		default:
			return true, t.send(rec, event, arena)
		}
	}, nil
}

func (t *table) send(rec *envelope.Record, event []envelope.Value, arena *envelope.Arena) (err error) {
	row := event[t.after].Items()
	if err := cmp.Or(t.stamp(rec, event[t.time], row), t.pin(rec, row)); err != nil {
		return err
	}
	if rec.Headers, err = t.headers.Append(edit.Extend(arena, rec.Headers, len(t.headers)), row, arena); err != nil {
		return err
	}
	payload, schema := t.payload.Read(row), t.schemaOf(t.payload)
	var kind string // of the payload, besides its column's own
	var notice error
	switch isText := schema.Type == envelope.TypeString; {
	case t.tombstones && (payload.IsNull() || isText && strings.TrimFunc(payload.Text(), func(r rune) bool { return r <= ' ' }) == ""):
		payload, schema, kind = envelope.Value{}, nil, "tombstone"
	case t.expander != nil && !payload.IsNull():
		if s, v, err := t.expander.expand(schema, payload, arena); err != nil {
			notice = &connect.Notice{Level: slog.LevelWarn, Message: "An outbox payload is sent as it is, and not expanded: " + err.Error()}
		} else {
			payload, schema, kind = v, s, string(appendOutline(nil, s))
		}
	}
	if rec.Shape, err = t.shapeFor(rec.Shape, row, schema, kind); err != nil {
		return err
	}
	rec.Key, rec.Value = t.key.Read(row), payload
	if t.wraps && schema != nil {
		fields, err := t.placed.Append(append(arena.Values(1 + len(t.placed))[:0], payload), row, arena)
		if err != nil {
			return err
		}
		rec.Value = envelope.List(fields)
	}
	return notice
}

func (t *table) shapeFor(in *envelope.Shape, row []envelope.Value, payload *envelope.Schema, kind string) (*envelope.Shape, error) {
	route, version := t.route.Read(row), int64(0)
	if route.IsNull() {
		return nil, fmt.Errorf("column %s is null, so there is no topic; make it NOT NULL, or set errors.tolerance=all to skip such rows", t.route.Name)
	}
	if t.version != nil {
		version = t.version.Read(row).Int()
	}
	t.variant = append(append(append(binary.AppendVarint(t.variant[:0], version), kind...), 0), route.Bytes()...)
	return t.shapes.Get(in, envelope.Bytes(t.variant).Text(), func(string) (*envelope.Shape, error) {
		return t.shape(strings.Clone(route.Text()), payload, int(version))
	})
}

func (t *table) stamp(rec *envelope.Record, at envelope.Value, row []envelope.Value) error {
	if t.timestamp != nil {
		switch v := t.timestamp.Read(row); {
		case v.IsNull():
		case t.perMilli != 0:
			at = envelope.Int(v.Int() / t.perMilli)
		default:
			parsed, err := time.Parse(time.RFC3339Nano, v.Text())
			if err != nil {
				return fmt.Errorf("column %s holds no timestamp; correct %s", t.timestamp.Name, timestampColumn.Name())
			}
			at = envelope.Int(parsed.UnixMilli())
		}
		if at.Int() < 0 {
			return fmt.Errorf("column %s is before 1970, which Kafka does not allow; remove %s", t.timestamp.Name, timestampColumn.Name())
		}
	}
	rec.Stamped, rec.Timestamp = !at.IsNull(), at.Int()
	return nil
}

// pin also undoes an earlier transform's choice, as Debezium does.
func (t *table) pin(rec *envelope.Record, row []envelope.Value) error {
	var partition envelope.Value
	if t.partition != nil {
		partition = t.partition.Read(row)
	}
	if rec.Pinned, rec.Partition = !partition.IsNull(), int32(partition.Int()); rec.Partition < 0 {
		return fmt.Errorf("column %s is negative, and so names no partition; leave it null to let the key decide", t.partition.Name)
	}
	return nil
}
