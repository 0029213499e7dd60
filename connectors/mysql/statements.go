package mysql

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/envelope"
)

// A statement is one from the log, and what it has done to the definitions.
type statement struct {
	ddl.Result
	database, text string
}

// apply moves a catalog past a query event.
func (s *streamer) apply(ctx context.Context, c *ddl.Catalog, e *binlog.Event) (st statement, err error) {
	logged, err := e.Query.Session()
	if err == nil {
		charset := s.server.CharsetOfCollation(int(logged.ClientCollation))
		if charset == "" || charset == "binary" {
			charset = "utf8mb4"
		}
		st.text, err = s.types.ToUTF8(ctx, charset, e.Query.Text)
	}
	if err != nil {
		return st, fmt.Errorf("read the statement at %v: %w", startOfEvent(e), err)
	}
	session := s.server.session()
	session.Database, session.SQLMode = string(e.Query.Database), ddl.Mode(logged.SQLMode)
	session.Thread, session.ThreadSpecific, session.Failed = e.Query.Thread, e.Query.ThreadSpecific, e.Query.ErrorCode != 0
	session.ServerCharset = cmp.Or(s.server.CharsetOfCollation(int(logged.ServerCollation)), session.ServerCharset)
	if logged.HasExplicitDefaults {
		session.ImplicitTimestampDefaults = !logged.ExplicitDefaults
	}
	st.Result, st.database, st.text = c.Apply(session, st.text), session.Database, strings.TrimSpace(st.text)
	return st, nil
}

func (s *streamer) statement(ctx context.Context, e *binlog.Event) error {
	if s.tx.Void {
		return s.leave(ctx, e)
	}
	st, err := s.apply(ctx, s.definitions.catalog, e)
	if err != nil {
		return err
	}
	s.noteChanges(st.Changes)
	s.stampEvent(e, startOfEvent(e))
	s.stamp.micros -= s.stamp.micros % 1000 // as in Debezium, though not for rows
	switch st.Kind {
	case ddl.XAStart:
		s.tx.lone, s.stamp.thread = false, envelope.Int(int64(e.Query.Thread))
		s.holder.begin(e.File, s.stamp.thread)
	case ddl.XACommit, ddl.XARollback:
		return s.endXA(ctx, e, st)
	case ddl.Savepoint, ddl.RollbackTo:
		err = s.holder.savepoint(st.Result, e)
	case ddl.Commit:
		return s.commit(ctx, e)
	case ddl.Rollback:
		return s.rollBack(ctx, e)
	case ddl.XAEnd, ddl.Begin:
		s.tx.lone = false
	case ddl.Definition, ddl.DML, ddl.Other:
		if err = s.checkWrites(st); err == nil && st.Kind != ddl.DML {
			err = s.reportDDL(ctx, e, st)
		}
	}
	if err != nil || !s.tx.lone {
		return err
	}
	return s.leave(ctx, e)
}

// noteChanges is told of changes that the catalog has had.
func (s *streamer) noteChanges(changes []ddl.Change) {
	for _, change := range changes {
		s.revision++
		s.tx.changes = append(s.tx.changes, change)
		for _, name := range append([]ddl.Name{change.Name, change.From}, change.Dropped...) {
			if tb := s.tables[name]; tb != nil && s.definitions.catalog.Table(name) != tb.def {
				delete(s.tables, name)
			}
		}
	}
}

// checkWrites refuses a statement that has changed captured rows which the log lacks.
func (s *streamer) checkWrites(st statement) error {
	if filtered, err := ddlFilter.Get(s.cfg).Match(st.text); filtered || err != nil || s.tx.leftOut {
		return err
	}
	for _, change := range st.Changes {
		if ok, _ := s.captures(change.Name); ok && change.UnloggedRows {
			s.log.Warn("A statement has added or removed rows that the binlog does not hold, so the table's topic differs from it", "table", change.Name.String(), "position", s.stamp.at.String())
		}
	}
	var what string
	if st.WritesUnknown && st.Kind == ddl.DML && len(st.Writes) == 0 {
		what = "may have changed captured tables"
	}
	for _, name := range st.Writes {
		if ok, err := s.captures(name); err != nil {
			return err
		} else if ok {
			what = "has changed table " + name.String()
		}
	}
	if what == "" && st.WritesUnknown {
		s.log.Warn("A change in statement format names no known table. If it went through a view of a captured one, the topic lacks it", "position", s.stamp.at.String())
	}
	if what == "" {
		return nil
	}
	return s.tolerate(capture.BadChange{Err: fmt.Errorf("the statement at %v %s, and the binlog lacks the rows, because the session had a binlog_format other than ROW. Keep every client from setting that. %s",
		s.stamp.at, what, skipCure)})
}

func (s *streamer) truncate(ctx context.Context, name ddl.Name) error {
	s.reloads.SeeTruncation(idOf(name))
	if ok, err := s.captures(name); !ok || err != nil || s.rules.Skips(capture.OpTruncate) {
		return err
	}
	tb, err := s.tableOf(ctx, name)
	if err != nil {
		return s.emitter.Tolerate(fmt.Errorf("the truncation of table %s at %v: %w", name, s.stamp.at, err), unknownTables.Get(s.cfg))
	} else if tb != nil {
		s.nameTransaction()
		s.emitter.Truncate(tb.events, s.source(&s.stamp, tb.def.Name))
	}
	return nil
}
