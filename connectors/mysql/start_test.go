package mysql

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/gtid"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/history"
	"github.com/spoorcdc/spoor/offsets"
)

var sourceNames = strings.NewReplacer("A:", "aaaaaaaa-0000-0000-0000-000000000000:", "B:", "bbbbbbbb-0000-0000-0000-000000000000:")

func offsetOf(text string) *storedOffset {
	if text == "" {
		return nil
	}
	return must(parseOffset(must(offsets.DecodeValue([]byte(sourceNames.Replace(text))))))
}

func place(file int, offset uint64) binlog.Position {
	return binlog.Position{File: fmt.Sprintf("b.%d", file), Offset: offset}
}

func someServer() *server {
	return &server{
		identity: "here", variables: map[string]string{"log_bin": "ON", "gtid_mode": "ON"},
		files:  []binlog.Position{place(9, 500), place(10, 900)},
		end:    position{Position: place(10, 900), gtids: must(gtid.Parse(sourceNames.Replace("A:1-20")))},
		purged: must(gtid.Parse(sourceNames.Replace("A:1-5"))),
		counts: func(source string) bool { return source[0] != 'c' },
	}
}

func TestHowATaskStarts(t *testing.T) {
	const (
		streaming   = `{"file":"b.9","pos":100,"gtids":"A:1-9","spoor_server":"here"}`
		partial     = `{"file":"b.9","pos":100,"gtids":"A:1-9","spoor_server":"there","event":2,"row":1,"spoor_event":2,"spoor_row":1}`
		interrupted = `{"file":"b.9","pos":100,"snapshot":"INITIAL"}`
		purged      = `{"file":"b.9","pos":100,"gtids":"A:1-4"}`
		ahead       = `{"file":"b.9","pos":100,"gtids":"A:1-9,B:1"}`
	)
	for _, c := range []struct{ mode, offset, want string }{
		{"initial", "", "rows afresh"},
		{"no_data", "", "afresh"},
		{"recovery", "", "has none"},
		{"initial", streaming, "from b.9:100"},
		{"always", streaming, "rows afresh from b.9:100"},
		{"initial", interrupted, "rows from b.9:100"},
		{"no_data", interrupted, "afresh warning"},
		{"initial_only", interrupted, "rows afresh"},
		{"initial_only", purged, "from b.9:100"},
		{"initial", `{"file":"b.8","pos":100,"snapshot":true}`, "rows afresh warning"},
		{"initial", purged, "purged the binlog of transactions aaaaaaaa-0000-0000-0000-000000000000:5-5"},
		{"when_needed", purged, "rows afresh warning"},
		{"initial", ahead, "lacks transactions bbbbbbbb"},
		{"initial", `{"file":"b.9","pos":100,"gtids":"A:1-9,cccccccc-0000-0000-0000-000000000000:1"}`, "from b.9:100"},
		{"initial", `{"file":"b.8","pos":4}`, "its oldest is b.9"},
		{"initial", `{"file":"b.9","pos":501}`, "beyond the end"},
		{"initial", `{"file":"b.9","pos":100,"spoor_server":"there"}`, "without GTIDs"},
		{"initial", partial, "afresh from b.9:4 generation 1"},
		{"initial", strings.Replace(partial, "there", "here", 1), "from b.9:100 partial"},
		{"initial", `{"file":"b.11","pos":4,"gtids":"A:1-9"}`, "afresh from b.9:4 generation 1"},
	} {
		cfg, _ := forMySQL.settings().Parse(map[string]string{"snapshot.mode": c.mode})
		start, err := modeOf(cfg).decide(offsetOf(c.offset), someServer())
		var words []string
		add := func(holds bool, word string) {
			if holds {
				words = append(words, word)
			}
		}
		add(start.rows, "rows")
		add(start.afresh, "afresh")
		add(start.warning != "", "warning")
		if from := start.resume; from != nil {
			add(true, "from "+from.String())
			add(from.partial, "partial")
			add(from.generation != 0, fmt.Sprint("generation ", from.generation))
		}
		if got := strings.Join(words, " "); err == nil && got != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s at %s: got %q, %v; want %q", c.mode, c.offset, got, err, c.want)
		}
	}

	maria := someServer()
	maria.MariaDB = true
	if start, _ := (mode{Mode: capture.Mode{Streams: true}, withQueries: true}).decide(offsetOf(strings.Replace(partial, "there", "here", 1)), maria); start.resume.partial {
		t.Error("events that were counted without include.query are skipped with it")
	}
	if _, err := (mode{Mode: capture.Mode{Streams: true}, ignoresGap: true}).decide(offsetOf(`{"file":"b.9","pos":100,"spoor_server":"there"}`), someServer()); err == nil {
		t.Error("another server's place is used")
	}

	replica := someServer()
	replica.replicating = true
	cfg, _ := forMySQL.settings().Parse(map[string]string{"snapshot.mode": "when_needed"})
	if _, err := modeOf(cfg).decide(offsetOf(ahead), replica); !is[startOver](err) {
		t.Errorf("a replica that lags is not waited for: %v", err)
	}
}

func TestWhatAnOffsetHasPublished(t *testing.T) {
	// The transaction's GTID event is at 50, and its BEGIN at 100.
	for offset, want := range map[string]mark{
		`{"file":"b.1","pos":50}`:                                                    {-1, 0},
		`{"file":"b.1","pos":100,"event":2,"row":3,"server_id":1}`:                   {2, 3},
		`{"file":"b.1","pos":100,"event":2,"server_id":1}`:                           {2, wholeEvent},
		`{"file":"b.1","pos":100,"event":2}`:                                         {1, wholeEvent},
		`{"file":"b.1","pos":100,"transaction_id":"x","server_id":1}`:                {0, wholeEvent},
		`{"file":"b.1","pos":50,"event":1,"server_id":1}`:                            {-1, 0}, // after a compressed transaction
		`{"file":"b.7","pos":100,"event":2,"row":3,"gtids":"A:1"}`:                   {-1, 0}, // of another server
		`{"file":"b.1","pos":50,"event":2,"row":3,"spoor_event":2,"spoor_row":3}`:    {2, 3},
		`{"file":"b.1","pos":50,"spoor_event":2,"spoor_row":3,"spoor_xa":true}`:      {2, 3},
		`{"file":"b.1","pos":50,"spoor_event":2,"spoor_row":3}`:                      {-1, 0}, // edited
		`{"file":"b.1","pos":100,"event":4,"row":1,"spoor_event":2,"spoor_row":3}`:   {4, 1},
		`{"file":"b.1","pos":50,"transaction_id":"x","spoor_event":0,"spoor_row":0}`: {0, wholeEvent},
	} {
		stored := offsetOf(offset)
		again := lineage{}.offsetAt(stored.position, 0, stored.serverID)
		if stored.inherited && stored.serverID == 0 && stored.done.rows == wholeEvent {
			again[keyServerID] = int64(1)
		}
		again[keyTransaction] = stored.transaction
		for _, from := range []*storedOffset{stored, must(parseOffset(again))} {
			tr := newTracker(from.position)
			tr.idle(place(1, 4))
			tr.enter(place(1, 50), gtid.ID{})
			tr.begin(place(1, 100))
			next := mark{want.event + 1, 1}
			if want.rows > 0 && want.rows < wholeEvent {
				next = mark{want.event, want.rows + 1}
			}
			if want.event >= 0 && !tr.has(want) || tr.has(next) {
				t.Errorf("%s: got %+v, want %v", offset, tr.position, want)
			}
		}
	}
}

func TestBadOffsetsAreRefused(t *testing.T) {
	for _, text := range []string{`{}`, `{"file":"b.1"}`, `{"file":1,"pos":4}`, `{"file":"b.1","pos":-1}`, `{"file":"b.1","pos":"4"}`, `{"gtids":"x"}`, `{"file":"b.1","pos":4,"gtids":7}`} {
		if _, err := parseOffset(must(offsets.DecodeValue([]byte(text)))); err == nil {
			t.Errorf("%s is accepted", text)
		}
	}
}

func TestWhichHistoryPrecedesAnOffset(t *testing.T) {
	const byGTIDs, byPlace = `{"file":"b.9","pos":100,"gtids":"A:1-9"}`, `{"file":"b.9","pos":100}`
	for _, c := range []struct {
		offset, record string
		own, want      bool
	}{
		{byGTIDs, `{"gtids":"A:1-8","file":"b.99"}`, false, true},
		{byGTIDs, `{"gtids":"A:1-9"}`, false, false}, // the statement is A:10, which the stream will bring
		{byGTIDs, `{"gtids":"A:1-9"}`, true, true},
		{byGTIDs, `{"gtids":"A:1-9","snapshot":true}`, false, true},
		{byGTIDs, `{"gtids":"A:1-10"}`, true, false},
		{byGTIDs, `{"file":"b.99","pos":4}`, false, true},
		{byPlace, `{"file":"b.9","pos":100}`, false, true},
		{byPlace, `{"file":"b.9","pos":100,"event":1}`, false, false},
		{byPlace, `{"file":"b.10","pos":4}`, true, false},
		{byPlace, `{"file":"b.8","pos":400}`, false, true},
	} {
		var p history.Position
		must(p, json.Unmarshal([]byte(sourceNames.Replace(c.record)), &p))
		if got := someServer().precedes(p, c.own, offsetOf(c.offset)); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

// So it is with one that waits for a semi-synchronous replica.
func TestAPublishedTransactionThatIsStillCommittingIsWaitedFor(t *testing.T) {
	on(t, func(r *rig) {
		s := r.start().sink()
		for id := range strings.FieldsSeq(sourceNames.Replace("B:7 A:3 B:2")) {
			session := must(r.server.DB().Conn(r.Context()))
			defer session.Close()
			must(session.ExecContext(r.Context(), "SET gtid_next = '"+id+"'"))
			s.offset[keyGTIDs] = fmt.Sprint(s.offset[keyGTIDs], ",", id)
		}
		if err := r.newTask().Run(r.Context(), s); !is[*connect.TransientError](err) || !strings.Contains(err.Error(), "catch up") {
			r.Errorf("got %v, want a wait", err)
		}
	}, byGTID)
}
