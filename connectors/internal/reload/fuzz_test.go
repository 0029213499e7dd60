package reload

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/offsets"
)

// FuzzRequests reads a text in each way that reloads are asked for: as the data of a
// signal, from an offset of Debezium's, and from one of spoor's.
func FuzzRequests(f *testing.F) {
	f.Add(`{"data-collections":["s.a","\"s\".\"a.b\"","s\\..*"],"type":"BLOCKING","additional-conditions":[{"data-collection":"S.A","filter":"n > 1"}]}`)
	f.Add(`[{"incremental_snapshot_collections_id":"s.a","incremental_snapshot_collections_additional_condition":"n > 1"}]`)
	f.Add(`{"tables":[{"id":"1","table":"s.a","order":["n"],"after":["MQ=="],"strays":[["Mg=="]]}],"paused":true,"signals":{"topic":"t","next":3}}`)
	tables := []Table{{ID: capture.TableID{Schema: "s", Name: "a"}}, {ID: capture.TableID{Database: "d", Schema: "s", Name: "a.b"}}}
	now := time.Unix(1<<30, 0)

	f.Fuzz(func(t *testing.T, text string) {
		var data signalData
		if json.Unmarshal([]byte(text), &data) == nil {
			chosen, unmatched := choose(newListing(tables, now, now), data.Tables)
			for _, name := range data.Tables {
				if slices.Contains(unmatched, name) == slices.ContainsFunc(chosen, func(t Table) bool { return matches(name, t.ID) }) {
					t.Fatalf("%q chose %v, and left %q", name, chosen, unmatched)
				}
			}
			for _, table := range chosen {
				_, _ = data.filterOf(table.ID)
			}
		}
		own, _ := decodeQueue(text)
		for _, q := range []queue{own, {Entries: inherited(offsets.Offset{"incremental_snapshot_collections": text})}} {
			if stored := q.encode(now); stored != "" {
				if again, err := decodeQueue(stored); err != nil || again.encode(now) != stored {
					t.Fatalf("%s reads back as %s: %v", stored, again.encode(now), err)
				}
			}
		}
	})
}
