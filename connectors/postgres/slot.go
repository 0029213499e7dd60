package postgres

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

// A slot is a row of pg_replication_slots.
type slot struct {
	confirmed lsn
	lost      bool
	holder    int32 // the process that uses it, or 0
}

// inspect reads the facts that decide a start, and changes nothing.
func (t *task) inspect(ctx context.Context, stored *storedOffset) (*server, error) {
	s := &server{slotName: slotName.Get(t.cfg), version: t.catalog.version, standby: t.catalog.standby}
	var level string
	if err := t.db.QueryRow(ctx, `SELECT pg_catalog.current_setting('wal_level')`).Scan(&level); err != nil {
		return nil, err
	}
	if level != "logical" {
		return nil, fmt.Errorf("the server's wal_level is %s; run ALTER SYSTEM SET wal_level = logical, and restart it", level)
	}
	if s.standby && s.version < 160000 {
		return nil, errors.New("the server is a standby, which can decode its log only from version 16; connect to the primary")
	}
	if err := t.identify(ctx, s, stored); err != nil {
		return nil, fmt.Errorf("identify the server: %w", err)
	}
	var err error
	if s.slot, err = t.readSlot(ctx); err != nil {
		return nil, err
	}
	s.publication, err = t.findPublication(ctx)
	return s, err
}

func (t *task) identify(ctx context.Context, s *server, stored *storedOffset) error {
	if err := t.openReplication(ctx); err != nil {
		return err
	}
	ctx, cancel := t.bounded(ctx)
	defer cancel()
	id, err := pglogrepl.IdentifySystem(ctx, t.replication)
	if err != nil {
		return err
	}
	s.system, s.timeline, s.end = id.SystemID, int64(id.Timeline), id.XLogPos
	if stored == nil || stored.timeline == 0 || stored.timeline >= s.timeline {
		return nil
	}
	history, err := pglogrepl.TimelineHistory(ctx, t.replication, id.Timeline)
	s.forks = parseHistory(string(history.Content))
	return err
}

// parseHistory reads lines of a timeline, the LSN at which it ended, and why.
func parseHistory(text string) map[int64]lsn {
	forks := map[int64]lsn{}
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) >= 2 {
			timeline, err1 := strconv.ParseInt(fields[0], 10, 64)
			end, err2 := pglogrepl.ParseLSN(fields[1])
			if err1 == nil && err2 == nil { // else a comment
				forks[timeline] = end
			}
		}
	}
	return forks
}

func (t *task) readSlot(ctx context.Context) (*slot, error) {
	name := slotName.Get(t.cfg)
	var s slot
	var plugin, database string
	var twoPhase bool
	// Through JSON, since the view has gained columns from version to version.
	err := t.db.QueryRow(ctx, `
		SELECT coalesce(plugin::text, ''), coalesce(database::text, ''), coalesce(confirmed_flush_lsn, '0/0')::text, coalesce(active_pid, 0),
			coalesce(j->>'wal_status' = 'lost', false) OR j->>'invalidation_reason' IS NOT NULL OR coalesce(j->>'conflicting' = 'true', false),
			coalesce(j->>'two_phase' = 'true', false)
		FROM pg_catalog.pg_replication_slots s, pg_catalog.to_jsonb(s) j WHERE slot_name = $1`, name).
		Scan(&plugin, &database, &s.confirmed, &s.holder, &s.lost, &twoPhase)
	switch {
	case errors.Is(err, pgx.ErrNoRows):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("look up replication slot %s: %w", name, err)
	case database != databaseName.Get(t.cfg):
		return nil, fmt.Errorf("replication slot %s exists, but not for database %s; give this connector a slot.name of its own", name, databaseName.Get(t.cfg))
	case plugin != "pgoutput":
		return nil, fmt.Errorf("replication slot %s decodes with %s, and spoor reads only pgoutput. To move without losing a change: "+
			"1. create the publication; 2. run SELECT pg_create_logical_replication_slot('%[1]s_pgoutput', 'pgoutput'); "+
			"3. let Debezium run until its offset has passed the new slot's confirmed_flush_lsn, and stop it; "+
			"4. set slot.name=%[1]s_pgoutput and plugin.name=pgoutput, and start spoor; 5. drop the old slot", name, plugin)
	case twoPhase:
		return nil, fmt.Errorf("replication slot %s sends transactions when they are prepared, before they commit; use a slot without two_phase", name)
	}
	return &s, nil
}

// awaitSlot waits until no other client has the slot, and returns it as it is
// then.
func (t *task) awaitSlot(ctx context.Context, s *slot) (_ *slot, err error) {
	began, tried := time.Now(), int32(0)
	for s != nil && s.holder != 0 {
		// One that has just hung up goes by itself.
		if s.holder != tried && time.Since(began) > 200*time.Millisecond {
			if err := t.evict(ctx, s.holder); err != nil {
				return nil, err
			}
			tried = s.holder
		}
		busy := fmt.Errorf("replication slot %s is in use by process %d; if that is another connector, give each a slot.name of its own", slotName.Get(t.cfg), s.holder)
		if waited := time.Since(began); slotRetries.IsSet(t.cfg) && waited.Seconds() > 1+float64(slotRetries.Get(t.cfg))*slotRetryDelay.Get(t.cfg).Seconds() {
			return nil, busy
		} else if waited > time.Second {
			t.out.Report(busy)
		}
		if err := capture.Sleep(ctx, min(50*time.Millisecond+time.Since(began)/4, time.Second)); err != nil {
			return nil, err
		}
		if s, err = t.readSlot(ctx); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// A point is a position in the log, with the name of a snapshot that sees
// exactly the commits before it. The snapshot can be imported until the
// replication connection is next used.
type point struct {
	lsn      lsn
	snapshot string
}

// createSlot creates the connector's slot, in place of one that is lost.
func (t *task) createSlot(ctx context.Context, s *server) (point, error) {
	if s.slot != nil {
		if err := t.dropSlot(ctx); err != nil {
			return point{}, err
		}
	}
	action := "EXPORT_SNAPSHOT"
	if failoverSlot.Get(t.cfg) {
		if s.version >= 170000 && !s.standby {
			action = "(SNAPSHOT 'export', FAILOVER)"
		} else {
			t.log.Warn("The slot is created without failover, which needs a primary of version 17 or later")
		}
	}
	p, err := t.newSlot(ctx, s.slotName, pglogrepl.CreateReplicationSlotOptions{SnapshotAction: action})
	if err == nil {
		t.log.Info("Created the replication slot", "slot", s.slotName, "lsn", p.lsn.String())
	}
	return p, err
}

// currentPoint gets a point for a slot that exists already, from one that lasts
// as long as the replication connection.
func (t *task) currentPoint(ctx context.Context) (point, error) {
	name := "spoor_" + strings.ReplaceAll(uuid.NewString(), "-", "")
	return t.newSlot(ctx, name, pglogrepl.CreateReplicationSlotOptions{Temporary: true, SnapshotAction: "EXPORT_SNAPSHOT"})
}

// newSlot waits, without limit, for every open transaction that has written.
// Meanwhile the status names them.
func (t *task) newSlot(ctx context.Context, name string, options pglogrepl.CreateReplicationSlotOptions) (point, error) {
	creating, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	done, watched := make(chan struct{}), make(chan struct{})
	pid := t.replication.PID()
	go func() {
		defer close(watched)
		for {
			select {
			case <-done:
				return
			case <-time.After(time.Second):
			}
			if err := t.reportBlockers(ctx, pid); err != nil {
				cancel(err)
				return
			}
		}
	}()
	options.Mode = pglogrepl.LogicalReplication
	made, err := pglogrepl.CreateReplicationSlot(creating, t.replication, name, "pgoutput", options)
	close(done)
	<-watched
	if err != nil {
		if creating.Err() != nil {
			err = context.Cause(creating)
		}
		return point{}, fmt.Errorf("create replication slot %s: %w", name, err)
	}
	at, err := pglogrepl.ParseLSN(made.ConsistentPoint)
	return point{at, made.SnapshotName}, err
}

func (t *task) reportBlockers(ctx context.Context, pid uint32) error {
	var blockers string
	err := t.db.QueryRow(ctx, `
		SELECT coalesce(string_agg(coalesce('prepared transaction ' || quote_literal(p.gid), 'the transaction of process ' || held.pid), ', '), '')
		FROM pg_catalog.pg_locks wanted
		JOIN pg_catalog.pg_locks held ON held.transactionid = wanted.transactionid AND held.granted
		LEFT JOIN pg_catalog.pg_prepared_xacts p ON p.transaction = held.transactionid
		WHERE wanted.pid = $1 AND NOT wanted.granted`, int32(pid)).Scan(&blockers)
	switch {
	case err != nil:
	case blockers != "":
		t.out.Report(fmt.Errorf("creating the replication slot waits for %s to end", blockers))
	case t.catalog.standby:
		t.out.Report(errors.New("creating the replication slot waits for the primary; if that is idle, run SELECT pg_log_standby_snapshot() on it"))
	}
	return err
}

func (t *task) dropSlot(ctx context.Context) error {
	name := slotName.Get(t.cfg)
	if _, err := t.db.Exec(ctx, `SELECT pg_catalog.pg_drop_replication_slot($1)`, name); err != nil && !hasCode(err, codeUndefinedObject) {
		return fmt.Errorf("drop replication slot %s: %w", name, err)
	}
	t.log.Info("Dropped the replication slot", "slot", name)
	return nil
}
