package testbed

import (
	"encoding/json"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"
)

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
