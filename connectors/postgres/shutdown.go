package postgres

import (
	"context"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/intake"
)

// watchForShutdown hangs up if the server shuts down before stop is called, and
// has the ordinary connection until then.
//
// A server that shuts down waits for its replication clients to read all that it
// has sent, and ours reads nothing while it is paused or Kafka is away. The
// server ends its ordinary sessions first, which is how we can tell.
func (s *streamer) watchForShutdown() (stop func()) {
	const usualWait = time.Second
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	timer := time.AfterFunc(usualWait, func() {
		defer close(done)
		conn := s.db.PgConn()
		for ctx.Err() == nil && !conn.IsClosed() {
			// In short turns, or the silence would count against the query timeout.
			turn, endTurn := context.WithTimeout(ctx, intake.IdleTick)
			_ = conn.WaitForNotification(turn) // the state of the connection tells
			endTurn()
		}
		if conn.IsClosed() {
			s.wal.HangUp()
		}
	})
	return func() {
		if cancel(); !timer.Stop() {
			<-done
		}
	}
}
