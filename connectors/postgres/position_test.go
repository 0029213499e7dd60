package postgres

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/connectors/postgres/internal/pgoutput"
	"github.com/spoorcdc/spoor/offsets"
)

type loggedChange struct {
	at   lsn
	kind pgoutput.Kind
	id   int
}

type loggedTransaction struct {
	xid         uint32
	changes     []loggedChange
	commit, end lsn
}

// logs are of interleaved transactions, in commit order. Rows share LSNs with
// each other and with logical messages, and start where a commit ends.
var logs = rapid.Custom(func(t *rapid.T) (log []loggedTransaction) {
	open, at, id := map[uint32]*loggedTransaction{}, lsn(100), 0
	for step := range rapid.IntRange(1, 30).Draw(t, "steps") {
		lane := rapid.Uint32Range(0, 2).Draw(t, "lane")
		if open[lane] == nil {
			open[lane] = &loggedTransaction{xid: uint32(step + 1)}
		}
		tx := open[lane]
		for _, kind := range rapid.SampledFrom([]string{"I", "U", "III", "MI", "M", "IM", "T"}).Draw(t, "record") {
			id++
			tx.changes = append(tx.changes, loggedChange{at, pgoutput.Kind(kind), id})
		}
		if at += 10; rapid.IntRange(0, 2).Draw(t, "commits") == 0 {
			tx.commit, tx.end, at = at, at+10, at+10
			log = append(log, *tx)
			delete(open, lane)
		}
	}
	return log
})

// replay streams as the server does, and stops after publishing limit changes.
func replay(log []loggedTransaction, tr *tracker, limit int) (published []int) {
	from := tr.boundary
	for _, tx := range log {
		if tx.commit < from {
			continue
		}
		tr.idle(tx.commit)
		tr.begin(tx.xid, tx.commit)
		for _, c := range tx.changes {
			if tr.arrive(c.at, c.kind) {
				continue
			}
			if len(published) == limit {
				return published
			}
			tr.publish()
			published = append(published, c.id)
		}
		tr.commit(tx.end)
	}
	return published
}

func TestAnyRunOfStopsPublishesEachChangeOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log := logs.Draw(t, "log")
		want := replay(log, &tracker{position: position{boundary: 50}}, -1)
		var got []int
		at := position{boundary: 50}
		for _, limit := range append(rapid.SliceOfN(rapid.IntRange(0, 4), 0, 10).Draw(t, "stops"), -1) {
			tr := &tracker{position: at}
			got = append(got, replay(log, tr, limit)...)
			stored, err := parseOffset(lineage{system: "1"}.streamOffset(tr.position, 0))
			if err != nil {
				t.Fatal(err)
			}
			at = stored.position
		}
		all := 0
		for _, tx := range log {
			all += len(tx.changes)
		}
		if !slices.Equal(got, want) || len(want) != all {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

// Debezium sees only its own keys, and skips all changes at their LSN.
func TestDebeziumsKeysNeverPassAnUnpublishedChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log, tr := logs.Draw(t, "log"), &tracker{position: position{boundary: 50}}
		published := replay(log, tr, rapid.IntRange(0, 20).Draw(t, "stop"))
		o := lineage{}.streamOffset(tr.position, 0)
		at := lsn(o[keyProcessed].(int64))
		for _, tx := range log {
			for _, c := range tx.changes {
				skipped := tx.commit < at || o[keyKind] != "COMMIT" && o[keyXID] == int64(tx.xid) && c.at <= at
				if skipped && !slices.Contains(published, c.id) {
					t.Fatalf("offset %v skips change %d", o, c.id)
				}
			}
		}
	})
}

func decodeOffset(t *testing.T, text string) (*storedOffset, error) {
	o, err := offsets.DecodeValue([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return parseOffset(o)
}

func TestOffsetsOfDebeziumAndOfUsers(t *testing.T) {
	within := func(boundary lsn, kind pgoutput.Kind, ordinal int64) position {
		return position{boundary: boundary, xid: 7, last: mark{200, kind, ordinal}}
	}
	for text, want := range map[string]storedOffset{
		`{"lsn":200}`: {position: position{boundary: 200}},
		`{"lsn":200,"snapshot":"INITIAL","snapshot_completed":false,"last_snapshot_record":false}`: {position: position{boundary: 200}, snapshotting: true},
		`{"lsn":200,"snapshot":"INITIAL","snapshot_completed":true}`:                               {position: position{boundary: 200}},
		`{"lsn":200,"snapshot":true,"last_snapshot_record":true}`:                                  {position: position{boundary: 200}},
		`{"lsn":200,"snapshot":"true"}`:                                                            {position: position{boundary: 200}, snapshotting: true},
		`{"lsn":200,"lsn_proc":200,"lsn_commit":200,"txId":7,"messageType":"COMMIT"}`:              {position: position{boundary: 200, xid: 7}, lastCommit: 200},
		`{"lsn":200,"lsn_proc":200,"lsn_commit":200,"messageType":"MESSAGE"}`:                      {position: position{boundary: 200}, lastCommit: 200},
		`{"lsn":200,"lsn_proc":200,"lsn_commit":150,"txId":7,"messageType":"BEGIN"}`:               {position: within(200, 'B', 0), lastCommit: 150},
		`{"lsn":200,"lsn_proc":250,"lsn_commit":250,"txId":7,"messageType":"BEGIN"}`:               {position: within(250, 'B', 0), lastCommit: 250},
		`{"lsn":200,"lsn_proc":250,"lsn_commit":250,"txId":7,"messageType":"MESSAGE"}`:             {position: within(250, 'M', 0), lastCommit: 250},
		`{"lsn":200,"lsn_proc":250,"lsn_commit":250,"txId":7,"messageType":"TRUNCATE"}`:            {position: within(250, 'T', 0), lastCommit: 250},
		`{"lsn":200,"lsn_proc":180,"lsn_commit":150,"txId":7,"messageType":"MESSAGE"}`:             {position: within(180, 'M', 0), lastCommit: 150},
		`{"lsn":200,"lsn_proc":200,"lsn_commit":150,"txId":7}`:                                     {position: within(200, 0, 0), lastCommit: 150},
		`{"lsn":200,"lsn_proc":200,"lsn_commit":250,"txId":7,"messageType":"UPDATE"}`:              {position: within(250, 'U', 1), lastCommit: 250},
		`{"lsn":200,"lsn_proc":200,"txId":7,"messageType":"INSERT","lsn_events_processed":3}`:      {position: within(200, 'I', 3), lastCommit: 200, unsure: true},
	} {
		if got, err := decodeOffset(t, text); err != nil || *got != want {
			t.Errorf("%s\ngot  %+v, %v\nwant %+v", text, got, err, want)
		}
	}
	for text, want := range map[string]string{`{}`: `needs "lsn"`, `{"lsn":"0/C8"}`: `"lsn" is "0/C8"`, `{"lsn":-1}`: "lies between", `{"lsn":1.5}`: "int64"} {
		if _, err := decodeOffset(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", text, err, want)
		}
	}
}
