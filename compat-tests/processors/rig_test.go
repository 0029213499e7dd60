package processors

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/offsets/trail"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4") // the tests mostly wait; the command line still overrides it
	testbed.Main(m)
}

func startWorker(t *testing.T, more map[string]string) *testbed.Worker {
	properties := testbed.SharedKafka(t).SchemalessProperties()
	maps.Copy(properties, more)
	return testbed.StartWorker(t, testbed.WorkerOptions{Properties: properties})
}

// A shop is a connector, named as its topics' prefix is.
type shop struct {
	*testing.T
	*testbed.Connector
	db *testbed.Database // nil unless it is PostgreSQL
	// source names its trail, if its name does not.
	source string
}

// newShop has a table with row 1, and a connector that is not yet submitted.
func newShop(t *testing.T, w *testbed.Worker) shop {
	db := testbed.SharedPostgres(t).NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY, region text NOT NULL, email text); ALTER TABLE item REPLICA IDENTITY FULL")
	db.Exec(t, "INSERT INTO item VALUES (1, 'eu', 'a@example.com')")
	return shop{T: t, Connector: w.NewConnector(t, db.Name, db.ConnectorConfig()), db: db}
}

func (s shop) stream(settings ...string) {
	s.Helper()
	s.Submit(settings...)
	s.db.AwaitStreaming(s.T, s.db.Name)
}

// everyKind is one transaction with an insert, an update, a change of key and a delete.
const everyKind = `BEGIN; INSERT INTO item VALUES (2, 'us', 'b@example.com'); UPDATE item SET region = 'eu' WHERE id = 2;
	UPDATE item SET id = 3 WHERE id = 2; DELETE FROM item WHERE id = 1; COMMIT`

// A view shows a record in a line.
type view func(*kgo.Record) string

// members shows the topic without its prefix, the key, and some of the value.
func members(paths ...string) view {
	return func(r *kgo.Record) string {
		_, topic, _ := strings.Cut(r.Topic, ".")
		line := topic + " " + string(r.Key)
		if r.Value == nil {
			return line + " tombstone"
		}
		for _, path := range paths {
			value := json.RawMessage(r.Value)
			for name := range strings.SplitSeq(path, ".") {
				var object map[string]json.RawMessage
				_ = json.Unmarshal(value, &object) // what is not there is not shown
				value = object[name]
			}
			if value != nil {
				line += " " + strings.Trim(string(value), `"`)
			}
		}
		return line
	}
}

// consumed gives a line for each change that the consistent consumer has now, and
// one for each end of a transaction.
func (s shop) consumed(show view) (lines []string, err error) {
	ctx := s.Context()
	consumer, err := trail.Open(ctx, trail.Config{
		Source: cmp.Or(s.source, s.Name), FromBeginning: true, ToEnd: true, Client: []kgo.Opt{kgo.SeedBrokers(testbed.SharedKafka(s.T).BootstrapServers())},
	})
	if err != nil {
		return nil, err
	}
	defer consumer.Close()
	for {
		tx, err := consumer.Next(ctx)
		if errors.Is(err, io.EOF) {
			return lines, nil
		} else if err != nil {
			return nil, err
		}
		for change, err := range tx.Changes(ctx) {
			if err != nil {
				return nil, err
			}
			var records []string
			for _, r := range change.Records {
				records = append(records, show(r))
			}
			lines = append(lines, change.Op+": "+strings.Join(records, ", "))
		}
		lines = append(lines, "end")
	}
}

func (s shop) expect(show view, want ...string) {
	s.Helper()
	var got []string
	s.Await(func() (err error) {
		if got, err = s.consumed(show); err == nil && len(got) < len(want) {
			err = fmt.Errorf("the consumer has %d of %d lines: %q", len(got), len(want), got[:min(len(got), 20)])
		}
		return err
	})
	if !slices.Equal(got, want) {
		s.Fatalf("the consistent consumer (-want +got):\n%s", gocmp.Diff(want, got))
	}
}
