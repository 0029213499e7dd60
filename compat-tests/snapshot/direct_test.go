//go:build large

package snapshot

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/mysql"
	"github.com/spoorcdc/spoor/connectors/postgres"
	"github.com/spoorcdc/spoor/connectors/sqlserver"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/jsonenc"
	"github.com/spoorcdc/spoor/offsets"
)

const never = math.MaxInt

// A direct runs a connector's task with no worker, so that it can crash at an exact row.
// It is the task's output, and stores each batch with its offset, as exactly-once delivery does.
type direct struct {
	*shop
	config map[string]string

	folds  map[string]*fold // by topic
	offset offsets.Offset
	state  map[string][]byte
	epoch  int64
	meter  connect.Meter

	// These are of the attempt.
	rowsLeft   int
	afterRows  func()
	loadIsOver bool
}

func newDirect(t *testing.T, server string) *direct {
	d := &direct{shop: newShop(t, server), folds: map[string]*fold{}, state: map[string][]byte{}}
	d.config = d.db.ConnectorConfig(t, &testbed.Kafka{})
	maps.DeleteFunc(d.config, func(key, _ string) bool { return strings.HasPrefix(key, "schema.history.") })
	d.config["snapshot.max.threads"], d.config["snapshot.checkpoint.rows"] = "2", "15"
	return d
}

var errCrash = errors.New("crash")

// attempt reports whether the load has ended before so many rows were published. It calls
// afterRows, if that is set, after each batch that has some.
func (d *direct) attempt(rows int, afterRows func()) bool {
	d.Helper()
	plugins := append(mysql.Connectors(), postgres.Connector(), sqlserver.Connector())
	plugin := plugins[slices.IndexFunc(plugins, func(p connect.Plugin) bool { return p.Info().Class == d.config["connector.class"] })]
	cfg, problems := plugin.Info().Settings.Parse(d.config)
	d.Must(connect.Failure(problems))
	task, err := plugin.(connect.Connector).NewTask(cfg, slog.New(slog.DiscardHandler))
	d.Must(err)
	ctx, cancel := context.WithTimeout(d.Context(), testbed.Patience)
	defer cancel()
	d.rowsLeft, d.afterRows = rows, afterRows
	if err := task.Run(ctx, d); !errors.Is(err, errCrash) {
		d.Fatalf("the task ends with: %v", err)
	}
	return d.loadIsOver
}

func (d *direct) Send(_ context.Context, b *connect.Batch) error {
	if d.loadIsOver {
		return errCrash
	} else if b.Afresh {
		d.epoch++
	}
	if len(b.Spans) > 0 && b.Spans[0].Snapshot {
		if d.rowsLeft -= len(b.Changes); d.rowsLeft < 0 {
			return errCrash
		}
	}
	for _, c := range b.Changes {
		for _, r := range b.Records[c.First:c.End] {
			d.foldOf(r.Shape.Topic).apply(d.shop, d.encode(r.Shape.Key, r.Key), d.encode(r.Shape.Value, r.Value))
		}
	}
	if len(b.Offsets) > 0 {
		d.offset = b.Offsets[0].Offset
	}
	if d.afterRows != nil && len(b.Changes) > 0 {
		d.afterRows()
	}
	if d.loadIsOver = slices.ContainsFunc(b.Spans, func(s connect.Span) bool { return s.Load && s.Ends }); d.loadIsOver {
		return errCrash
	}
	return nil
}

func (d *direct) encode(schema *envelope.Schema, v envelope.Value) []byte {
	if schema == nil {
		return nil
	}
	encode, err := jsonenc.Plan(schema, jsonenc.Options{})
	d.Must(err)
	text, err := encode([]byte{}, v)
	d.Must(err)
	return text
}

func (d *direct) foldOf(topic string) *fold {
	if d.folds[topic] == nil {
		d.folds[topic] = newFold()
	}
	return d.folds[topic]
}

// folded wants a table's records to fold to it.
func (d *direct) folded(tb *table) *fold {
	d.Helper()
	f := d.foldOf(d.db.Topic(tb.name))
	if err := f.check(tb); err != nil {
		d.Error(err)
	}
	return f
}

func (d *direct) progress() tabular.Snapshot {
	return d.meter.(tabular.SnapshotMeter).Snapshots(false, time.Now())[0]
}

func (d *direct) Offset(context.Context, offsets.Partition) (offsets.Offset, error) {
	return maps.Clone(d.offset), nil
}

func (d *direct) Meter(create func() connect.Meter) connect.Meter {
	d.meter = create()
	return d.meter
}

func (d *direct) Write(_ context.Context, entries ...connect.StateEntry) error {
	for _, e := range entries {
		if d.state[e.Key] = e.Value; e.Value == nil {
			delete(d.state, e.Key)
		}
	}
	return nil
}

func (d *direct) Split(connect.Part) connect.Output                       { return d }
func (d *direct) NewBatch() *connect.Batch                                { return &connect.Batch{} }
func (d *direct) Flush(context.Context) error                             { return nil }
func (d *direct) Written(context.Context, []envelope.Record) (int, error) { return 1, nil }
func (d *direct) CheckOwned(context.Context) error                        { return nil }
func (d *direct) Identity() string                                        { return d.db.Name }
func (d *direct) Report(error)                                            {}
func (d *direct) State() connect.State                                    { return d }
func (d *direct) Read(context.Context) (map[string][]byte, error)         { return d.state, nil }
func (d *direct) Epoch() int64                                            { return d.epoch }
func (d *direct) Retention() time.Duration                                { return -1 }
