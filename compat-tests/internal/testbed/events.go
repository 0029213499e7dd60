package testbed

import (
	"encoding/json"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

// An Event is a record of a table's topic, in JSON without schemas. A tombstone has no Op.
type Event[Source any] struct {
	Key           string `json:"-"`
	Op            string
	Before, After json.RawMessage
	Source        Source
}

// DecodeEvent reads as much of the source block as Source has fields for.
func DecodeEvent[Source any](t T, r *kgo.Record) Event[Source] {
	t.Helper()
	e := Event[Source]{Key: string(r.Key)}
	if r.Value != nil {
		must(t, json.Unmarshal(r.Value, &e), "decode a record of "+r.Topic)
	}
	return e
}

// String gives the operation and the row that it concerns.
func (e Event[Source]) String() string {
	switch e.Op {
	case "":
		return "tombstone " + e.Key
	case "d":
		return "d " + string(e.Before)
	}
	return e.Op + " " + string(e.After)
}

// CountRows reads the events, in JSON without schemas, of a table of one partition that
// got the ids 1, 2, 3 and so on. It returns the last id, and fails at the first
// row that is skipped or, unless repeats are allowed, streamed again.
func CountRows(records []*kgo.Record, allowRepeats bool) (last int, err error) {
	for _, r := range records {
		var event struct {
			Op    string
			After struct{ ID int }
		}
		if err := json.Unmarshal(r.Value, &event); err != nil {
			return last, err
		}
		id := event.After.ID
		if id > last+1 || id <= last && !allowRepeats && event.Op != "r" {
			return last, fmt.Errorf("%s has row %d after row %d, at offset %d", r.Topic, id, last, r.Offset)
		}
		last = max(last, id)
	}
	return last, nil
}
