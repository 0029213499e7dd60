package capture

import (
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/offsets"
)

// OpenSpan says which transaction the next changes belong to, for the trail.
// resumed is set if an earlier task has published a part of it.
func (e *Emitter) OpenSpan(span connect.Span, resumed bool) {
	e.span, e.spanned, e.listed = span, false, resumed
	if e.order.enter(span, resumed); resumed && e.net != nil {
		e.net.begun = new(span.Commit)
	}
}

// CloseSpan ends that transaction. One that gave no change leaves no trace.
func (e *Emitter) CloseSpan() {
	if e.listed {
		e.uncounted.transactions++
	}
	if e.listed && !e.span.Load {
		e.currentSpan().Ends = true
	}
	e.spanned, e.listed = false, false
}

// EndLoad marks the place in the log from which on the topics, folded, are a
// state that the tables have had.
func (e *Emitter) EndLoad(at offsets.Commit, micros int64) {
	e.batch.Spans = append(e.batch.Spans, connect.Span{Commit: at, Load: true, Ends: true, Micros: micros})
}

func (e *Emitter) currentSpan() *connect.Span {
	if !e.spanned {
		e.batch.Spans, e.spanned, e.listed = append(e.batch.Spans, e.span), true, true
	}
	return &e.batch.Spans[len(e.batch.Spans)-1]
}

// list makes a change of the records from index first on, if there are any.
func (e *Emitter) list(table, op string, first int) {
	if end := len(e.batch.Records); end > first && !e.completing {
		e.currentSpan().Changes++
		e.batch.Changes = append(e.batch.Changes, connect.Change{Table: table, Op: op[0], First: int32(first), End: int32(end)})
	}
}
