package reload

import (
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A run puts rows that were read into the stream's batch. In the trail, those of each
// batch are a transaction, just before the place that the stream is at.
type run struct {
	*Engine
	commit offsets.Commit
	how    Manner
	open   bool
	rows   int64
	// refused is the first failure of a rule on a row. It ends the reload and not the
	// stream, which would fail again at each start.
	refused error
}

func (e *Engine) newRun(at offsets.Commit, how Manner) *run {
	if at.Low--; at.Low == ^uint64(0) {
		at.High--
	}
	return &run{Engine: e, commit: at, how: how}
}

func (r *run) begin() {
	if !r.open {
		r.open = true
		r.emitter.OpenSpan(connect.Span{Commit: r.commit, Micros: time.Now().UnixMicro()}, false)
	}
}

// announce comes before a whole table is read.
func (r *run) announce(id capture.TableID, mark string) error {
	r.begin()
	r.emitter.AnnounceReload(id, r.source.Block(id, r.how), mark)
	return r.emitter.Refused()
}

func (r *run) add(row Row, mark string) {
	r.begin()
	if r.emitter.Reread(row.Table, copyValues(row.Values, r.emitter.Arena()), r.source.Block(row.Table.ID, r.how), mark) {
		r.rows++
	} else if err := r.emitter.Refused(); r.refused == nil {
		r.refused = err
	}
}

// close comes before the batch is sent, and returns how many rows it has gained.
func (r *run) close() (rows int64) {
	if r.open {
		r.emitter.CloseSpan()
	}
	r.emitter.Metrics().Value(rowsSent).Add(r.rows)
	rows, r.rows, r.open = r.rows, 0, false
	return rows
}

func copyValues(values []envelope.Value, a *envelope.Arena) []envelope.Value {
	copied := a.Values(len(values))
	for i, v := range values {
		switch copied[i] = v; {
		case v.IsAbsent(): // a filler, which is in no arena
		case v.Kind() == envelope.KindBytes:
			copied[i] = envelope.Bytes(a.Copy(v.Bytes()))
		case v.Kind() == envelope.KindList:
			copied[i] = envelope.List(copyValues(v.Items(), a))
		}
	}
	return copied
}
