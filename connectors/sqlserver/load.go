package sqlserver

import (
	"context"
	"time"
)

// A load is a snapshot, and the transactions by which the stream catches up with what it
// has read. The capture job trails the data, so no LSN tells how far that is. Its time does.
type load struct {
	// until is the server's time, in microseconds, by which all that it shows had committed.
	until int64
	// end takes its place once the stream has come to a later time: the first LSN after the load.
	end lsn
}

func (l load) isOpen() bool { return l != load{} }

func (r *reader) endLoad(next lsn) {
	r.emitter.EndLoad(next.previous().commit(), time.Now().UnixMicro())
	r.load = load{}
}

// passLoad is told, between transactions, a time from which on all that follows committed.
func (s *streamer) passLoad(ctx context.Context, micros int64) error {
	if s.load.until != 0 && micros > s.load.until {
		// Stored before the trail has it, since another attempt could choose another LSN.
		s.load, s.moved = load{end: s.next}, true
		if err := s.send(ctx); err != nil {
			return err
		}
		if err := s.out.Flush(ctx); err != nil {
			return err
		}
	}
	if end := s.load.end; !end.isZero() && !s.next.isBefore(end) {
		s.log.Info("The stream has caught up with the snapshot", "lsn", end.previous().String())
		s.endLoad(end)
		s.moved = true
	}
	return nil
}
