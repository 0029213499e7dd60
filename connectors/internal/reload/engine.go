package reload

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// keyQueue is the offset's key for the [queue].
const keyQueue = "spoor_reload"

var (
	tablesLeft = &capture.Metric{Name: "spoor_reload_tables_remaining", Help: "Tables whose reload is queued, running or paused."}
	rowsSent   = &capture.Metric{Name: "spoor_reload_rows_total", Help: "Rows that reloads and repairs have published."}
	failures   = &capture.Metric{Name: "spoor_reload_failures_total", Help: "Tables whose reload was refused or has failed."}
)

// An Engine has the reloads of one source, during one attempt to run its task. It is
// a [tabular.Tables]. Its other methods are for the stream's goroutine.
type Engine struct {
	cfg   connect.Config
	log   *slog.Logger
	lists Lists
	topic *signalTopic // nil without that channel

	// Set by Start.
	source      Source
	emitter     *capture.Emitter
	out         connect.Output
	signalTable func(capture.TableID) bool // nil without one
	// running ends with the stream, or when that is told to stop.
	running context.Context

	// watching is set while changes matter, due while Step has work, and busy while it may
	// soon have.
	watching, due, busy atomic.Bool
	// errandAdded and queueChanged wake the stream and the loader.
	errandAdded, queueChanged chan struct{}
	listed                    listing   // the latest
	stored                    time.Time // when the offset was last waited for
	// waited is how long the last window's rows waited for the stream. The next is read for
	// as long, so a source that is slow to show its log costs no more than half the time.
	waited time.Duration

	mu        sync.Mutex
	streaming bool
	queue     queue
	encoded   string // the queue, as of encodedAt; that is zero after a change
	encodedAt time.Time
	// mustStore is set after a change of the queue that someone is told of.
	mustStore bool
	notices   []capture.Notification // for the next batch that has an offset
	windows   []*window
	errands   []*errand
	// interrupt ends the loader's work on an entry.
	interrupt func()
	current   *entry
}

var _ tabular.Tables = (*Engine)(nil)

// New does no I/O. The engine is usable if no problem is an error.
func New(cfg connect.Config, lists Lists, log *slog.Logger) (*Engine, []connect.Problem) {
	e := &Engine{cfg: cfg, log: log, lists: lists, errandAdded: make(chan struct{}, 1), queueChanged: make(chan struct{}, 1)}
	var problems []connect.Problem
	e.topic, problems = newSignalTopic(cfg)
	return e, append(problems, capture.CheckNotifications(cfg)...)
}

// Restore takes the stored offset, which may be nil, before any other is made.
func (e *Engine) Restore(offset offsets.Offset) (err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if text, _ := offset[keyQueue].(string); text != "" {
		if e.queue, err = decodeQueue(text); err != nil {
			return err
		}
	} else if e.queue.Entries = inherited(offset); e.queue.Entries != nil {
		e.queue.Latest = e.queue.Entries[0].ID
		e.log.Warn("Taking over Debezium's incremental snapshot, whose first table starts again", "tables", namesOf(e.queue.Entries))
	}
	e.restoreInclusion(offset != nil)
	return nil
}

// Stamp adds what is left to do to an offset of the open batch.
func (e *Engine) Stamp(offset offsets.Offset) {
	if offset == nil {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if now := time.Now(); now.Sub(e.encodedAt) > time.Minute {
		e.encoded, e.encodedAt = e.queue.encode(now), now
	}
	if delete(offset, keyQueue); e.encoded != "" {
		offset[keyQueue] = e.encoded
	}
	if e.stored.IsZero() { // the stream's first batch, which opens the trail, has no records
		e.stored = time.Now()
		return
	}
	for _, n := range e.notices {
		e.emitter.Notify(n)
	}
	e.notices = nil
}

// Start comes before the stream's first change, and stop after its last batch. ctx is the
// task's.
func (e *Engine) Start(ctx context.Context, source Source, emitter *capture.Emitter, out connect.Output) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.source, e.emitter, e.out, e.running, e.streaming = source, emitter, out, ctx, true
	e.stored = time.Time{}
	if slices.Contains(channels.Get(e.cfg), "source") {
		e.signalTable = capture.SignalTable(e.cfg)
	}
	if emitter.Notifies() && !emitter.HasSnapshotted() {
		e.notices, e.mustStore = append(e.notices, capture.Notification{Aggregate: capture.InitialSnapshot, Type: "SKIPPED"}), true
	}
	if n := e.queue.next(); n != nil {
		e.log.Info("Going on with a reload", "table", n.Table, "rows", n.Rows, "paused", e.queue.Paused)
	}
	e.changed()
	var helpers sync.WaitGroup
	helpers.Go(func() { e.guarded(ctx, e.load) })
	if e.topic != nil {
		helpers.Go(func() { e.guarded(ctx, e.followTopic) })
	}
	return func() {
		e.mu.Lock()
		e.streaming = false
		e.mu.Unlock()
		cancel()
		helpers.Wait()
	}
}

// changed follows each change under the mutex.
func (e *Engine) changed() {
	next := e.queue.next()
	incremental := e.queue.pending(Incremental)
	e.queue.Paused = e.queue.Paused && incremental != nil
	e.watching.Store(e.windows != nil || incremental != nil && incremental[0].Order != nil)
	e.busy.Store(e.windows != nil || next != nil && !e.queue.Paused)
	e.due.Store(e.errands != nil || e.mustStore)
	if e.encodedAt = (time.Time{}); e.current != nil && (e.current != next || e.queue.Paused && !next.Blocking) {
		e.interrupt()
	}
	if e.queue.Entries != nil {
		e.emitter.Metrics().Value(tablesLeft).Store(int64(len(incremental) + len(e.queue.pending(Blocking))))
	}
	wake(e.queueChanged)
}

func wake(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// change runs f under the mutex.
func (e *Engine) change(f func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	f()
	e.changed()
}

// See comes just before the emitter gets an update, for which before may be nil, or a
// delete, for which after is.
func (e *Engine) See(t *capture.Table, before, after []envelope.Value) {
	if e.watching.Load() {
		e.mu.Lock()
		for _, w := range e.windows {
			if w.table == t.ID {
				w.see(t, before, after)
			}
		}
		e.mu.Unlock()
	}
}

// SeeInsert does the same for an insert, which may be a signal.
func (e *Engine) SeeInsert(t *capture.Table, after []envelope.Value) error {
	if e.See(t, nil, after); e.signalTable != nil && e.signalTable(t.ID) && !e.emitter.Repeating() {
		return e.seeSignal(t, after)
	}
	return nil
}

// SeeChange is for a log whose updates always have the old row.
func (e *Engine) SeeChange(t *capture.Table, before, after []envelope.Value) error {
	if before != nil {
		e.See(t, before, after)
	} else if after != nil {
		return e.SeeInsert(t, after)
	}
	return nil
}

// SeeLacking follows See for an update that may lack values. moved is set if the columns
// that identify the row may have changed, and locate returns their new values.
//
// Such a row can move from ahead of a scan to behind it, and then neither has its values.
func (e *Engine) SeeLacking(t *capture.Table, after []envelope.Value, moved bool, locate func() Cursor) {
	if !e.watching.Load() || isWhole(after) {
		return
	}
	e.change(func() {
		for _, n := range e.queue.pending(Incremental) {
			if n.Table == t.Name() && n.Order != nil && (moved || n.Surrogate != "" && !n.Scanned) {
				n.addStray(locate())
			}
		}
	})
}

// SeeTruncation is told that all rows of a table are gone.
func (e *Engine) SeeTruncation(id capture.TableID) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, w := range e.windows {
		if w.table == id {
			w.spoil()
		}
	}
}

func (e *Engine) openWindow(read *capture.Table, namer rowNamer) (w *window, closeIt func()) {
	w = newWindow(read, namer)
	e.change(func() { e.windows = append(e.windows, w) })
	return w, func() {
		e.change(func() {
			if e.windows = slices.DeleteFunc(e.windows, func(other *window) bool { return other == w }); len(e.windows) == 0 {
				e.windows = nil
			}
		})
	}
}

// Patience shortens the time for which an idle stream waits for its source, while
// something may be waiting for the stream.
func (e *Engine) Patience(limit time.Duration) time.Duration {
	const tick = 5 * time.Millisecond
	if e.busy.Load() || e.due.Load() {
		return min(limit, tick)
	}
	return limit
}

// Sleep is the pause of a stream that polls. It ends early when something begins to wait
// for the stream.
func (e *Engine) Sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-e.errandAdded:
	case <-ctx.Done():
	}
}
