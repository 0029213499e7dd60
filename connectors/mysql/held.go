package mysql

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/envelope"
)

// preparedMemory bounds what all prepared transactions keep in memory.
const preparedMemory = 8 << 20

// A holder keeps back the rows that may yet be rolled back: those after a
// savepoint, and those of XA transactions, which are logged when they are prepared.
type holder struct {
	open       *spool // nil while the transaction's rows are not held
	reused     spool
	savepoints []savepoint
	prepared   map[ddl.XID]*spool
	inMemory   int
	decoder    binlog.Decoder
}

type savepoint struct {
	name string
	size int64
}

func xidOf(x binlog.XID) ddl.XID {
	return ddl.XID{Global: string(x.Global), Branch: string(x.Branch), Format: int64(x.Format)}
}

// begin holds the rest of the transaction.
func (h *holder) begin(binlogFile string, thread envelope.Value) {
	if h.open == nil {
		h.open, h.reused.binlogFile, h.reused.thread = &h.reused, binlogFile, thread
	}
}

// end drops what is held of the transaction.
func (h *holder) end() {
	if h.open != nil {
		h.open.reset()
		h.open, h.savepoints = nil, h.savepoints[:0]
	}
}

// savepoint takes SAVEPOINT and ROLLBACK TO.
func (h *holder) savepoint(st ddl.Result, e *binlog.Event) error {
	i := slices.IndexFunc(h.savepoints, func(p savepoint) bool { return p.name == st.Savepoint })
	switch {
	case st.Kind == ddl.Savepoint:
		if h.begin(e.File, envelope.Value{}); i >= 0 {
			h.savepoints = slices.Delete(h.savepoints, i, i+1)
		}
		// The log does not tell when one is released. One that is rolled back to after so many
		// others fails the task.
		const most = 1 << 10
		if len(h.savepoints) == most {
			h.savepoints = slices.Delete(h.savepoints, most/2, most/2+1)
		}
		h.savepoints = append(h.savepoints, savepoint{st.Savepoint, h.open.size()})
	case i < 0:
		return fmt.Errorf("the transaction rolls back at %v to a savepoint that is not known. %s", startOfEvent(e), gapCure)
	default:
		h.open.truncate(h.savepoints[i].size)
		h.savepoints = h.savepoints[:i+1]
	}
	return nil
}

// prepare keeps what is held until the XA transaction ends.
func (h *holder) prepare(xid ddl.XID) error {
	kept := &spool{}
	if h.open != nil {
		*kept = *h.open
		kept.recent, h.open.file = bytes.Clone(kept.recent), nil
	}
	return h.keep(xid, kept)
}

func (h *holder) keep(xid ddl.XID, kept *spool) (err error) {
	if h.forget(xid); h.prepared == nil {
		h.prepared = map[ddl.XID]*spool{}
	}
	if len(kept.recent) > 0 && h.inMemory+len(kept.recent) > preparedMemory {
		err = kept.spill()
		kept.recent = nil
	}
	h.prepared[xid], h.inMemory = kept, h.inMemory+len(kept.recent)
	return err
}

func (h *holder) take(xid ddl.XID) *spool {
	kept := h.prepared[xid]
	if kept != nil {
		delete(h.prepared, xid)
		h.inMemory -= len(kept.recent)
	}
	return kept
}

func (h *holder) forget(xid ddl.XID) {
	if kept := h.take(xid); kept != nil {
		kept.reset()
	}
}

// awaitsCommit reports whether a prepared transaction has captured rows.
func (h *holder) awaitsCommit() bool {
	for _, kept := range h.prepared {
		if kept.size() > 0 {
			return true
		}
	}
	return false
}

func (h *holder) close() {
	h.end()
	for xid := range h.prepared {
		h.forget(xid)
	}
}

// hold keeps an event if rows of captured tables need it.
func (s *streamer) hold(h *holder, e *binlog.Event) error {
	switch e.Kind {
	case binlog.KindTableMap, binlog.KindRows:
		if b, err := s.bindingOf(e.Table); err != nil || !b.captured {
			return err
		}
	case binlog.KindStatement:
		if !s.withQueries {
			return nil
		}
	default:
		return nil
	}
	return h.open.add(e.Ordinal, e.Start, e.Raw)
}

// release publishes what was held. A transaction keeps DDL off its tables until it
// ends, so today's definitions are still theirs.
func (s *streamer) release(ctx context.Context, held *spool) error {
	s.announce()
	return held.each(func(ordinal int64, start uint64, raw []byte) error {
		at := binlog.Position{File: held.binlogFile, Offset: start}
		e, err := s.holder.decoder.Decode(raw)
		if err != nil {
			return fmt.Errorf("the event at %v: %w", at, err)
		}
		return s.publish(ctx, e, at, ordinal)
	})
}
