package mysql

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/offsets"
)

var (
	binlogPosition = &capture.Metric{Context: capture.ContextStreaming, Name: "BinlogPosition", Help: "The reader's position in its binlog file."}
	gtidMode       = &capture.Metric{Context: capture.ContextStreaming, Name: "IsGtidModeEnabled", Help: "1 if the server has GTIDs."}
	disconnects    = &capture.Metric{Context: capture.ContextStreaming, Name: "NumberOfDisconnects", Help: "Streams that ended in an error."}
	skippedEvents  = &capture.Metric{Context: capture.ContextStreaming, Name: "NumberOfSkippedEvents", Help: "Changes that were left out for a failure."}
	rolledBack     = &capture.Metric{Context: capture.ContextStreaming, Name: "NumberOfRolledBackTransactions", Help: "Transactions that the binlog rolls back."}
	spilled        = &capture.Metric{Context: capture.ContextStreaming, Name: "NumberOfLargeTransactions", Help: "Transactions that were held back on disk."}
	unended        = &capture.Metric{Context: capture.ContextStreaming, Name: "NumberOfNotWellFormedTransactions", Help: "Transactions that have no end in the binlog."}
	globalLock     = &capture.Metric{Context: capture.ContextSnapshot, Name: "HoldingGlobalLock", Help: "1 while a snapshot holds the global read lock."}

	changesApplied   = &capture.Metric{Context: capture.ContextHistory, Name: "ChangesApplied", Help: "Changes of definitions that were recovered or read from the binlog."}
	changesRecovered = &capture.Metric{Context: capture.ContextHistory, Name: "ChangesRecovered", Help: "Definitions of tables that the latest start recovered."}
	recoveryStart    = &capture.Metric{Context: capture.ContextHistory, Name: "RecoveryStartTime", Help: "When it began to, in seconds since the epoch."}
	lastApplied      = &capture.Metric{Context: capture.ContextHistory, Name: "MilliSecondsSinceLastAppliedChange", Help: "Time since the latest change was applied, or -1.", Since: true}
	lastRecovered    = &capture.Metric{Context: capture.ContextHistory, Name: "MilliSecondsSinceLastRecoveredChange", Help: "Time since the latest was recovered, or -1.", Since: true}
)

// startMetrics is called once the server is known.
func (t *task) startMetrics(stored *storedOffset) {
	m := t.emitter.Metrics()
	for _, metric := range []*capture.Metric{
		binlogPosition, disconnects, skippedEvents, rolledBack, spilled, unended, globalLock,
		changesApplied, changesRecovered, recoveryStart, lastApplied, lastRecovered,
	} {
		m.Value(metric)
	}
	m.Flag(gtidMode, t.server.hasGTIDs())
	if stored != nil && stored.File != "" {
		t.need.Store(new(stored.Position))
	}
	if t.mode.Streams {
		m.ProbeLog(t.need.probe(t.dialer), t.log)
	}
}

func (t *task) count(metric *capture.Metric) { t.emitter.Metrics().Value(metric).Add(1) }

func (t *task) noteApplied(changes int) {
	if m := t.emitter.Metrics(); changes > 0 {
		m.Value(changesApplied).Add(int64(changes))
		m.Value(lastApplied).Store(time.Now().UnixMilli())
	}
}

func (t *task) noteRecovered(began time.Time, catalog *ddl.Catalog) {
	m, tables := t.emitter.Metrics(), len(catalog.Tables())
	m.Value(recoveryStart).Store(began.Unix())
	m.Value(changesRecovered).Store(int64(tables))
	m.Value(lastRecovered).Store(time.Now().UnixMilli())
	t.noteApplied(tables)
}

// A need is the place from which a restart would read the binlog.
type need struct {
	atomic.Pointer[binlog.Position]
}

// probe measures the binlog from there on. The server keeps none of it for a
// reader's sake, so this is what its expiry must not overtake.
func (n *need) probe(dialer *conn.Config) capture.Probe {
	return func(ctx context.Context) (bytes int64, err error) {
		from := n.Load()
		if from == nil {
			return -1, nil
		}
		db, err := dialer.Dial(ctx)
		if err != nil {
			return 0, err
		}
		defer db.Close()
		files, err := listFiles(ctx, db)
		return bytesAfter(*from, files), err
	}
}

// bytesAfter takes the end of each file.
func bytesAfter(from binlog.Position, files []binlog.Position) (bytes int64) {
	for _, end := range files {
		if comparePlaces(end, from) <= 0 {
			continue
		}
		if bytes += int64(end.Offset); end.File == from.File {
			bytes -= int64(from.Offset)
		}
	}
	return bytes
}

// advanceWith returns stored, extended to move the need to an offset.
func (n *need) advanceWith(stored func(), offset offsets.Offset) func() {
	place := placeOf(offset)
	to := binlog.Position{File: place.File, Offset: uint64(place.Pos)}
	return func() {
		if n.Store(&to); stored != nil {
			stored()
		}
	}
}
