package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/reload"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A rereader is a [reload.Reader]. Its task is its own, with a connection and plans but no stream.
type rereader struct {
	*task
	unseen *unseen
	source *catalogTable
	table  *table
	layout reload.Layout
	order  []int // columns

	hasAwaited bool
	stamp      stamp
}

func (r reloadSource) Open(ctx context.Context, t reload.Table, surrogate string) (reload.Reader, error) {
	own, _ := newTask(r.s.cfg, slog.New(slog.DiscardHandler)) // the stream has told all that it would
	own.publication, own.emitter, own.log = r.s.publication, own.rules.NewDetachedEmitter(), r.s.log
	if err := own.open(ctx); err != nil {
		return nil, err
	}
	reader := &rereader{task: own, unseen: &r.s.unseen, source: t.Detail.(*catalogTable), stamp: stamp{database: databaseName.Get(own.cfg), micros: time.Now().UnixMicro()}}
	reader.stamp.setLastCommit(0)
	if err := reader.prepare(ctx, surrogate); err != nil {
		own.close()
		return nil, err
	}
	r.s.watch.urge()
	return reader, nil
}

// versionQuery asks for that of the table which has the name today.
func (r *rereader) versionQuery() string {
	return "SELECT " + versionSQL("pg_catalog.to_regclass("+quoteText(r.source.quoted())+")::oid", quoteText(r.publication))
}

func (r *rereader) prepare(ctx context.Context, surrogate string) error {
	l, version := &r.layout, ""
	err := r.db.QueryRow(ctx, `SELECT (`+r.versionQuery()+`), EXISTS (SELECT FROM pg_catalog.pg_index WHERE indrelid = $1 AND indisprimary),
		(SELECT coalesce(sum(greatest(reltuples, 0)), 0)::bigint FROM pg_catalog.pg_class
			WHERE relkind = 'r' AND (oid = $1 OR oid IN (SELECT relid FROM pg_catalog.pg_partition_tree($1::oid::regclass))))`,
		r.source.oid).Scan(&version, &l.Unique, &l.Estimate)
	if err != nil {
		return err
	} else if version != r.source.version { // since it was listed, with the columns that are published
		return tabular.ErrAltered
	}
	// ORDER BY goes by the key's operator class. So must a comparison, also where the class
	// is an extension's, in a schema of its own.
	if _, err := r.db.Exec(ctx, `SELECT pg_catalog.set_config('search_path', pg_catalog.concat_ws(',', nullif(pg_catalog.current_setting('search_path'), ''),
			pg_catalog.string_agg(DISTINCT o.opcnamespace::regnamespace::text, ',')), false)
		FROM pg_catalog.pg_index i JOIN pg_catalog.pg_opclass o ON o.oid = ANY (i.indclass) WHERE i.indrelid = $1 AND o.opcnamespace <> 'pg_catalog'::regnamespace`, r.source.oid); err != nil {
		return err
	}
	def, err := r.catalog.define(ctx, r.source.oid)
	if err != nil {
		return err
	}
	r.table = r.asPublished(r.source, def)
	if err := r.plan(ctx, r.table); err != nil {
		return err
	}
	tb := r.table
	if r.order = tb.identifying(); surrogate != "" && r.order != nil {
		i := max(tb.indexOf(surrogate), tb.indexOf(foldName(surrogate)))
		if i < 0 {
			return fmt.Errorf("it has no column %s to be the surrogate key", surrogate)
		}
		r.order, l.Surrogate = append([]int{i}, r.order...), true
	}
	l.Emitter, l.Events, l.Tuples, l.Unique = r.emitter, tb.events, true, l.Unique && tb.ownKey != nil
	for _, i := range r.order {
		c := tb.columns[i]
		l.Order = append(l.Order, reload.Column{Name: c.Name, Type: fmt.Sprint(c.OID), SQL: quoteName(c.Name), Nullable: !c.NotNull, Literal: textLiteral})
	}
	if !slices.ContainsFunc(tb.ownKey, func(i int) bool { return !tb.columns[i].inIdentity }) {
		for _, i := range tb.ownKey {
			l.OwnKey = append(l.OwnKey, tb.columns[i].slot)
		}
	}
	l.Placeholders = r.emitter.NewRow(tb.events)
	for _, c := range tb.columns {
		if c.slot >= 0 {
			l.Placeholders[c.slot] = c.mapping.Placeholder
		}
	}
	l.Placeholders = slices.Clone(l.Placeholders)
	l.Inexact, err = r.inexactKeys(ctx)
	return err
}

// inexactKeys gives [reload.Layout.Inexact]. An encoding such as EUC_JP has codes that Unicode has twice.
func (r *rereader) inexactKeys(ctx context.Context) (condition string, err error) {
	var names []string
	for _, c := range r.layout.Order {
		names = append(names, c.Name)
	}
	err = r.db.QueryRow(ctx, `
		SELECT coalesce(pg_catalog.string_agg(pg_catalog.format(
			$$pg_catalog.convert(pg_catalog.convert_to(%1$I::text, 'UTF8'), 'UTF8', %2$L) <> pg_catalog.convert_to(%1$I::text, %2$L)$$, a.attname, e), ' OR '), '')
		FROM pg_catalog.getdatabaseencoding() e, pg_catalog.pg_attribute a JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
		WHERE e <> 'UTF8' AND pg_catalog.pg_encoding_max_length(pg_catalog.pg_char_to_encoding(e)) > 1
			AND a.attrelid = $1 AND a.attname = ANY ($2) AND t.typcategory IN ('S', 'A', 'C')`, r.source.oid, names).Scan(&condition)
	return condition, err
}

// textLiteral has no type, so the server reads it as the column's.
func textLiteral(value string) (string, error) { return quoteText(value), nil }

func (r *rereader) Layout() *reload.Layout { return &r.layout }
func (r *rereader) Close()                 { r.close() }

func (r *rereader) Block() []envelope.Value { return r.stamp.source(r.emitter, r.table.id, 0) }

// from gives a query's FROM and what follows.
func (r *rereader) from(q reload.Query) (string, error) {
	if r.source.rowFilter != "" {
		q.Where = r.source.rowFilter + " AND (" + cmp.Or(q.Where, "true") + "\n)"
	}
	clauses, err := q.Clauses(&r.layout)
	if q.Limit > 0 {
		clauses += fmt.Sprint(" LIMIT ", q.Limit)
	}
	return " FROM " + r.source.alone() + clauses, err
}

func (r *rereader) Count(ctx context.Context, q reload.Query) (n int64, err error) {
	from, err := r.from(q)
	if err != nil {
		return 0, err
	}
	err = r.locked(ctx, func() error {
		result := r.db.PgConn().ExecParams(ctx, "SELECT count(*)"+from, nil, nil, nil, nil).Read()
		if result.Err == nil && len(result.Rows) > 0 {
			_, result.Err = fmt.Sscan(string(result.Rows[0][0]), &n)
		}
		return result.Err
	})
	return n, err
}

func (r *rereader) Read(ctx context.Context, q reload.Query, each func(reload.Row) error) error {
	query, err := r.query(q)
	if err == nil && !q.Trial && !r.hasAwaited {
		err, r.hasAwaited = r.unseen.awaitWriters(ctx, r.db, r.source.oid, q), true
	}
	if err == nil && !q.Trial {
		err = r.unseen.await(ctx, r.db, q)
	}
	if err != nil {
		return err
	}
	return r.locked(ctx, func() error { return r.scan(ctx, query, q, each) })
}

func (r *rereader) query(q reload.Query) (string, error) {
	if q.Statement != "" {
		return q.Statement, nil
	}
	var names []string
	for i, c := range r.table.columns {
		if c.slot >= 0 || slices.Contains(r.order, i) {
			names = append(names, quoteName(c.Name))
		}
	}
	from, err := r.from(q)
	return "SELECT " + strings.Join(names, ", ") + from, err
}

// locked reads while the table is as it was planned. Under READ COMMITTED a query's view is
// younger than the lock, so a table that was rewritten meanwhile does not read as empty.
func (r *rereader) locked(ctx context.Context, read func() error) error {
	results, err := r.db.PgConn().Exec(ctx, "BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY; SELECT FROM "+r.source.alone()+" LIMIT 0; "+r.versionQuery()).ReadAll()
	switch {
	case hasCode(err, codeUndefinedTable, codeInvalidSchema), err == nil && string(results[2].Rows[0][0]) != r.source.version:
		return tabular.ErrAltered
	case err == nil:
		err = read()
	}
	if hasCode(err, codeInsufficientPrivilege) {
		return r.withGrant(err, r.source)
	} else if err != nil {
		return err
	}
	return r.db.PgConn().Exec(ctx, "ROLLBACK").Close()
}

func (r *rereader) scan(ctx context.Context, query string, q reload.Query, each func(reload.Row) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	result := r.db.PgConn().ExecParams(ctx, query, nil, nil, nil, nil)
	if result.FieldDescriptions() == nil {
		_, err := result.Close()
		return cmp.Or(err, errors.New("the statement gives no rows"))
	}
	fields, err := r.table.fieldsOf(result.FieldDescriptions())
	for err == nil && result.NextRow() {
		if q.Wants() {
			var row reload.Row
			if row, err = r.decode(fields, result.Values()); err == nil {
				err = each(row)
			}
		}
	}
	if err != nil {
		cancel() // or Close would read the rest
	}
	_, closeErr := result.Close()
	return cmp.Or(err, closeErr)
}

func (r *rereader) decode(fields []int, values [][]byte) (reload.Row, error) {
	tb := r.table
	row := reload.Row{At: make(reload.Cursor, len(r.order)), Table: tb.events, Values: r.emitter.NewRow(tb.events)}
	for j, i := range r.order {
		if fields[i] >= 0 {
			row.At[j] = string(values[fields[i]])
		}
	}
	err := tb.decodeSelected(row.Values, fields, values, r.emitter.Arena())
	if m, ok := errors.AsType[misfit](err); ok && !m.null {
		return row, tabular.ErrAltered // an enum has gained a label
	} else if ok {
		err = capture.BadChange{Err: fmt.Errorf("column %s is NULL, which its definition does not allow", tb.columns[m.column].Name)}
	}
	if err != nil {
		row.Values = nil
	}
	return row, r.tolerate(err)
}

// Mark takes a transaction id unless the log is flushed to its end. The server would
// leave the rest for up to 15 seconds, and the id's commit has it flushed soon.
func (r *rereader) Mark(ctx context.Context) (offsets.Commit, error) {
	if r.catalog.standby {
		at, err := r.catalog.currentLSN(ctx)
		return offsets.Commit{Low: uint64(at)}, err
	}
	var at lsn
	var xid *int64
	err := r.db.QueryRow(ctx, `SELECT i::text, CASE WHEN pg_catalog.pg_current_wal_flush_lsn() < i THEN pg_catalog.txid_current() END
		FROM pg_catalog.pg_current_wal_insert_lsn() i`).Scan(&at, &xid)
	return offsets.Commit{Low: uint64(at)}, err
}
