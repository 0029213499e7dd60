package postgres

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/offsets"
)

var _ connect.Leaver = connector{}

// Remains leaves the publication to the user: it may be older than the connector,
// and serve any number of others.
func (connector) Remains(ctx context.Context, cfg connect.Config, others []connect.Config) (remains []connect.Remnant) {
	t, _ := newTask(cfg, slog.New(slog.DiscardHandler))
	name := slotName.Get(cfg)
	drop := fmt.Sprintf("SELECT pg_drop_replication_slot(%s)", quoteText(name))
	slot := connect.Remnant{Name: "replication slot " + name, Grows: true, Remove: t.purgeSlot}
	left, publication, err := t.lookAround(ctx)
	switch {
	case slices.ContainsFunc(others, func(other connect.Config) bool { return t.sharesSlot(ctx, other) }):
		slot.Note, slot.Grows, slot.Remove = "another connector names it too", false, nil
	case err != nil:
		slot.Note = fmt.Sprintf("if it exists, it holds the server's log until you run %s; the server could not be asked: %v", drop, err)
	case left == nil:
	case left.holder != 0:
		slot.Note = fmt.Sprintf("process %d is reading it; once no connector does, it holds the server's log until you run %s", left.holder, drop)
	default:
		slot.Note = fmt.Sprintf("it holds %s of the server's log, and all that is written from now on; unless the connector goes on elsewhere, run %s", left.holds, drop)
	}
	if slot.Note != "" {
		remains = append(remains, slot)
	}
	if publication != "" {
		remains = append(remains, connect.Remnant{Name: "publication " + publication,
			Note: "its tables need a replica identity for updates and deletes; once nothing else uses it, run DROP PUBLICATION " + quoteName(publication)})
	}
	return remains
}

// A leftSlot is the connector's slot, whatever its plugin.
type leftSlot struct {
	slot
	holds string // as in "16 MB"
}

func (t *task) lookAround(ctx context.Context) (left *leftSlot, publication string, err error) {
	if err := t.open(ctx); err != nil {
		return nil, "", err
	}
	defer t.close()
	if left, err = t.awaitLeftSlot(ctx, time.Second/2); err == nil {
		publication, err = t.findPublication(ctx)
	}
	return left, publication, err
}

// awaitLeftSlot gives the server time to notice that the task has gone. It returns
// nil if the connector's database has no such slot.
func (t *task) awaitLeftSlot(ctx context.Context, patience time.Duration) (*leftSlot, error) {
	for began := time.Now(); ; {
		var s leftSlot
		err := t.db.QueryRow(ctx, `
			SELECT coalesce(confirmed_flush_lsn, '0/0')::text, coalesce(active_pid, 0), pg_catalog.pg_size_pretty(coalesce(`+currentLSNSQL+` - restart_lsn, 0))
			FROM pg_catalog.pg_replication_slots WHERE slot_name = $1 AND database = pg_catalog.current_database()`, slotName.Get(t.cfg)).
			Scan(&s.confirmed, &s.holder, &s.holds)
		if errors.Is(err, pgx.ErrNoRows) {
			return nil, nil
		} else if err != nil || s.holder == 0 || time.Since(began) > patience {
			return &s, err
		}
		if err := capture.Sleep(ctx, 50*time.Millisecond); err != nil {
			return nil, err
		}
	}
}

// sharesSlot is true if in doubt. One server can have many addresses.
func (t *task) sharesSlot(ctx context.Context, other connect.Config) bool {
	differs := func(s *connect.Setting[string]) bool {
		// A placeholder that no longer resolves may stand for anything.
		return s.Get(other) != s.Get(t.cfg) && s.Get(other) != "" && !strings.Contains(s.Get(other), "${")
	}
	if differs(slotName) || differs(databaseName) {
		return false
	}
	mine, theirs := systemOf(ctx, t.cfg), systemOf(ctx, other)
	return mine == theirs || mine == "" || theirs == ""
}

// systemOf returns "" if the server does not tell its identifier.
func systemOf(ctx context.Context, cfg connect.Config) (id string) {
	if db, err := openSQL(ctx, cfg); err == nil {
		defer closeConn(db.PgConn())
		_ = db.QueryRow(ctx, `SELECT system_identifier::text FROM pg_catalog.pg_control_system()`).Scan(&id)
	}
	return id
}

// purgeSlot drops the slot only if this connector was the last to read it. A
// connector of another cluster may name it too, and be stopped.
func (t *task) purgeSlot(ctx context.Context, entries []offsets.Entry) (bool, error) {
	i := slices.IndexFunc(entries, func(e offsets.Entry) bool { return maps.Equal(e.Partition, t.partition) && e.Offset != nil })
	if i < 0 {
		return false, nil
	}
	stored, err := parseOffset(entries[i].Offset)
	if err == nil {
		err = t.open(ctx)
	}
	if err != nil {
		return false, err
	}
	defer t.close()
	switch left, err := t.awaitLeftSlot(ctx, 5*time.Second); {
	case err != nil || left == nil:
		return err == nil, err
	case left.holder != 0:
		return false, fmt.Errorf("process %d is reading it", left.holder)
	case left.confirmed > stored.boundary && !stored.unsure && !modeOf(t.cfg).slotMayLead:
		return false, fmt.Errorf("another client has read it up to %s, and this connector only up to %s", left.confirmed, stored.boundary)
	}
	return true, t.dropSlot(ctx)
}
