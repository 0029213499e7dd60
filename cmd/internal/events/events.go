// Package events makes a connector's change events of ones that a user has written
// in JSON, on which to try a processor.
package events

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// Sample has a snapshot's row, an insert, an update, a change of key and a delete.
//
//go:embed sample.jsonl
var Sample []byte

type event struct {
	Op          string          `json:"op"`
	Table       string          `json:"table"`
	Topic       string          `json:"topic"`
	Key         json.RawMessage `json:"key"`
	OldKey      json.RawMessage `json:"old_key"`
	Before      json.RawMessage `json:"before"`
	After       json.RawMessage `json:"after"`
	Transaction string          `json:"transaction"`
	Time        time.Time       `json:"time"`
	User        string          `json:"user"`
}

// Parse reads objects that follow each other, or an array of them.
func Parse(text []byte) (*connect.Batch, error) {
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
	d, b := json.NewDecoder(bytes.NewReader(text)), new(connect.Batch)
	d.DisallowUnknownFields()
	isArray := bytes.HasPrefix(text, []byte("["))
	if isArray {
		_, _ = d.Token() // the bracket that was just seen
	}
	for n := 1; d.More(); n++ {
		e := event{Table: "public.sample", Transaction: strconv.Itoa(n), Time: time.Date(2026, 1, 1, 0, 0, n, 0, time.UTC)}
		err := d.Decode(&e)
		if err == nil {
			err = e.addTo(b, n)
		}
		if err != nil {
			return nil, fmt.Errorf("event %d: %w", n, err)
		}
	}
	_, err := d.Token()
	if isArray && err == nil {
		_, err = d.Token()
	} else if isArray {
		return nil, errors.New("the array of events is not closed")
	}
	if !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("something that is no event follows event %d", len(b.Changes))
	}
	if len(b.Changes) == 0 {
		return nil, errors.New("there are no events")
	}
	return b, nil
}

func isGiven(raw json.RawMessage) bool { return raw != nil && string(raw) != "null" }

func (e *event) check() error {
	hasRow := e.Op == "r" || e.Op == "c" || e.Op == "u"
	switch {
	case !hasRow && e.Op != "d" && e.Op != "t":
		return errors.New(`"op" must be r, c, u, d or t`)
	case hasRow != isGiven(e.After):
		return errors.New(`the operations r, c and u have "after", and no others`)
	case e.Op == "d" && !isGiven(e.Before), e.Op != "d" && e.Op != "u" && isGiven(e.Before):
		return errors.New(`a delete has "before", an update may, and no others`)
	case isGiven(e.OldKey) && (e.Op != "u" || !isGiven(e.Key)):
		return errors.New(`only an update with a "key" has an "old_key"`)
	}
	return nil
}

func (e *event) addTo(b *connect.Batch, n int) error {
	if err := e.check(); err != nil {
		return err
	}
	topic := cmp.Or(e.Topic, "sample."+e.Table)
	keySchema, keys, err := structs(topic+".Key", e.Key, e.OldKey)
	if err != nil {
		return fmt.Errorf("key: %w", err)
	}
	row, images, err := structs(topic+".Value", e.Before, e.After)
	if err != nil {
		return fmt.Errorf("row: %w", err)
	}
	key, oldKey, before, after, source := keys[0], keys[1], images[0], images[1], e.source()
	if key.IsNull() {
		keySchema = nil
	}
	schema := envelope.Schema{Type: envelope.TypeStruct, Name: topic + ".Envelope", Fields: []envelope.Field{
		{Name: "before", Schema: row}, {Name: "after", Schema: row}, {Name: "source", Schema: source.Schema}, {Name: "op", Schema: text},
	}}.Intern()
	first := len(b.Records)
	add := func(op string, key, before, after envelope.Value) {
		b.Records = append(b.Records, envelope.Record{
			Shape: envelope.NewShape(envelope.Shape{Topic: topic, Key: keySchema, Value: schema}),
			Key:   key, Value: envelope.List([]envelope.Value{before, after, source.Value, envelope.String(op)}),
		})
		if op == "d" {
			b.Records = append(b.Records, envelope.Record{Shape: envelope.NewShape(envelope.Shape{Topic: topic, Key: keySchema}), Key: key})
		}
	}
	if oldKey.IsNull() || oldKey.Equal(key) {
		add(e.Op, key, before, after)
	} else {
		add("d", oldKey, before, envelope.Value{})
		add("c", key, envelope.Value{}, after)
	}
	b.Changes = append(b.Changes, connect.Change{Table: e.Table, Op: e.Op[0], First: int32(first), End: int32(len(b.Records))})
	b.Spans = append(b.Spans, connect.Span{Snapshot: e.Op == "r", Commit: offsets.Commit{Low: uint64(n)}, Changes: 1})
	return nil
}

var text = envelope.Required(envelope.TypeString)

func (e *event) source() connect.Data {
	parts := strings.Split(e.Table, ".")
	user := envelope.Value{}
	if e.User != "" {
		user = envelope.String(e.User)
	}
	return connect.Data{
		Schema: envelope.Schema{Type: envelope.TypeStruct, Fields: []envelope.Field{
			{Name: "schema", Schema: text}, {Name: "table", Schema: text}, {Name: "ts_us", Schema: envelope.Required(envelope.TypeInt64)},
			{Name: "txId", Schema: text}, {Name: "user_name", Schema: text.AsOptional()},
		}}.Intern(),
		Value: envelope.List([]envelope.Value{
			envelope.String(strings.Join(parts[:len(parts)-1], ".")), envelope.String(parts[len(parts)-1]), envelope.Int(e.Time.UnixMicro()),
			envelope.String(e.Transaction), user,
		}),
	}
}
