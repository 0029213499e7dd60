package postgres

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/tabledef"
	"github.com/spoorcdc/spoor/connectors/postgres/internal/pgoutput"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// triggerPrefix is that of the logical messages of ddl-trigger.sql.
const triggerPrefix = "spoor.ddl"

// A watch makes DDL events. The log has no DDL, so it holds three things against a book
// of what it has told: the event trigger's messages, relation messages (ddlrelation.go),
// and the catalog (ddlpoll.go).
type watch struct {
	book   *capture.Teller
	traits publicationTraits
	// triggered is set while the event trigger is installed.
	triggered bool
	// untold are the relation messages that no change has followed yet. One that none does
	// is of a partition whose changes come under its root.
	untold map[uint32]pgoutput.Relation
	poll   poller
}

// startWatch comes before a snapshot or a stream. offset is nil if the topics start afresh.
func (t *task) startWatch(ctx context.Context, offset offsets.Offset, first point) (err error) {
	if !capture.DDLEvents.Get(t.cfg) {
		return nil
	}
	w := &watch{untold: map[uint32]pgoutput.Relation{}}
	w.book, err = t.emitter.NewTeller(ctx, t.rules, offset, sourceBlock, t.captures)
	if err == nil {
		err = t.readSetup(ctx, w)
	}
	if err == nil && !w.book.IsBegun() {
		err = t.beginBook(ctx, w, first)
	}
	if err != nil {
		return fmt.Errorf("start DDL events: %w", err)
	}
	t.watch = w
	return nil
}

func (t *task) readSetup(ctx context.Context, w *watch) (err error) {
	if w.traits, err = t.readTraits(ctx, t.publication); err == nil {
		w.triggered, err = t.catalog.hasTrigger(ctx)
	}
	return err
}

func (c *catalog) hasTrigger(ctx context.Context) (has bool, err error) {
	err = c.db.QueryRow(ctx, `SELECT count(*) = 2 FROM pg_catalog.pg_event_trigger WHERE evtname IN ('spoor_ddl_end', 'spoor_ddl_drop') AND evtenabled IN ('O', 'A')`).Scan(&has)
	return has && c.version >= 140000, err
}

// beginBook sees the tables as the snapshot will, so that no DDL falls between the two.
func (t *task) beginBook(ctx context.Context, w *watch, first point) error {
	if _, err := t.db.Exec(ctx, beginAt(first.snapshot)); err != nil {
		return err
	}
	look, err := t.lookAtCatalog(ctx, w)
	if err != nil {
		return err
	}
	tables := map[int64]*tabledef.Table{}
	for _, u := range look.updates {
		tables[u.Object] = u.Table
	}
	if w.poll.prints = look.prints; first.snapshot != "" {
		look.at = first.lsn
	}
	w.book.Begin(tables, uint64(look.at))
	_, err = t.db.Exec(ctx, "COMMIT")
	return err
}

// watchChange comes before a change that is to be published.
func (s *streamer) watchChange(ctx context.Context, kind pgoutput.Kind, body []byte, at lsn) error {
	switch {
	case kind == pgoutput.KindMessage:
		return s.watchMessage(body, at)
	case kind == pgoutput.KindTruncate:
		return s.watchTruncate(ctx, body, at)
	case len(s.watch.untold) > 0 && len(body) >= 4:
		return s.watchRelation(ctx, binary.BigEndian.Uint32(body), at)
	}
	return nil
}

func (s *streamer) watchTruncate(ctx context.Context, body []byte, at lsn) error {
	oids, err := pgoutput.ParseTruncate(body)
	for _, oid := range oids {
		if err == nil {
			err = s.watchRelation(ctx, oid, at)
		}
		if table := s.watch.book.Table(int64(oid)); table != nil && err == nil {
			err = s.emitter.DDL(capture.DDL{Before: table, After: table, Truncated: true, Origin: capture.OriginLog}, s.blockAt(&s.stamp, at))
		}
	}
	return err
}

func (s *streamer) blockAt(stamp *stamp, at lsn) func(capture.TableID) []envelope.Value {
	return func(id capture.TableID) []envelope.Value { return stamp.source(s.emitter, id, at) }
}

// isTriggers reports whether a message is the event trigger's, which only DDL events are made of.
func (w *watch) isTriggers(m pgoutput.Message) bool {
	return w != nil && m.Transactional && string(m.Prefix) == triggerPrefix
}

func (s *streamer) watchMessage(body []byte, at lsn) error {
	m, err := pgoutput.ParseMessage(body)
	if err != nil || !s.watch.isTriggers(m) {
		return err
	}
	var told struct {
		Version   int
		Tables    []described
		Dropped   []int64
		Statement string
	}
	// Any user can write such a message, and must not stop the task with it.
	if err := json.Unmarshal(m.Content, &told); err != nil || told.Version != 1 {
		s.log.Warn("A message with the prefix of the DDL trigger is ignored, because it is not the trigger's; if that is of another release, run ddl-trigger.sql again", "lsn", at.String())
		return nil
	}
	var updates []tabledef.Update
	for _, object := range told.Dropped {
		updates = append(updates, tabledef.Update{Object: object})
	}
	for i := range told.Tables {
		if u, ok, err := s.updateOf(s.watch, &told.Tables[i]); err != nil {
			return err
		} else if ok {
			updates = append(updates, u)
		}
	}
	return s.tellInTransaction(updates, capture.DDL{Origin: capture.OriginLog, Statements: []string{told.Statement}}, at)
}

// updateOf reports whether a table has DDL events, or had them under its last name.
func (t *task) updateOf(w *watch, d *described) (tabledef.Update, bool, error) {
	ok, err := w.book.Watches(d.id())
	ok = ok && d.OID != 0 && !w.traits.hides(d.Partitioned, d.Partition) || w.book.Table(int64(d.OID)) != nil
	return tabledef.Update{Object: int64(d.OID), Table: t.sent(w.traits, d)}, ok, err
}

func (s *streamer) tellInTransaction(updates []tabledef.Update, d capture.DDL, at lsn) error {
	book := s.watch.book
	for _, u := range book.Order(updates) {
		if s.watch.poll.forget(u.Object); book.IsAhead(u.Object, uint64(s.tracker.commitAt)) {
			book.Put(u.Object, u.Table)
			s.moved = true
		} else if err := s.tell(u, d, s.blockAt(&s.stamp, at)); err != nil {
			return err
		}
	}
	return nil
}

func (s *streamer) tell(u tabledef.Update, d capture.DDL, block func(capture.TableID) []envelope.Value) error {
	changed, err := s.watch.book.Tell(u, d, block)
	s.moved = s.moved || changed
	return err
}
