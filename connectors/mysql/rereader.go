package mysql

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/reload"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A rereader is a [reload.Reader]. Its task is its own, with a connection and plans but no stream.
type rereader struct {
	*task
	table  *table
	layout reload.Layout
	// cursor has what to select for each column of the order.
	cursor []string
	stamp  stamp
}

var _ reload.Definer = (*rereader)(nil)

func (r reloadSource) Open(ctx context.Context, t reload.Table, surrogate string) (reload.Reader, error) {
	def := t.Version.(*ddl.Table)
	if def.Unknown != "" {
		return nil, t.Unfit
	}
	c := forMySQL
	if r.s.flavor == conn.MariaDB {
		c = forMariaDB
	}
	own, _ := c.newTask(r.s.cfg, slog.New(slog.DiscardHandler)) // the stream has told all that it would
	if err := own.open(ctx); err != nil {
		return nil, err
	}
	own.emitter, own.log, own.lineage = own.rules.NewDetachedEmitter(), r.s.log, r.s.lineage
	reader := &rereader{task: own, stamp: stamp{micros: time.Now().UnixMicro()}}
	if err := reader.prepare(ctx, def, surrogate); err != nil {
		own.close()
		return nil, err
	}
	return reader, nil
}

func (r *rereader) prepare(ctx context.Context, def *ddl.Table, surrogate string) (err error) {
	if r.server, err = r.inspect(ctx); err != nil {
		return err
	} else if r.server.identity != r.lineage.identity {
		return startOver{errors.New("a new connection has reached another server than the stream's")}
	}
	for _, setup := range []string{"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY", exactKeys} {
		if err := r.db.Exec(ctx, setup); err != nil {
			return err
		}
	}
	if r.table, err = r.plan(ctx, def); err != nil {
		return err
	}
	l := &r.layout
	l.Emitter, l.Events = r.emitter, r.table.events
	var order []int
	for _, c := range r.table.columns {
		if c.inKey {
			order = append(order, c.index)
		}
	}
	if key := indexesOf(def, def.PrimaryKey()); order != nil && key != nil {
		order, l.Unique = key, true
	} else if key = indexesOf(def, def.Debezium.Key); order != nil && key != nil {
		order = key
	}
	for _, i := range order {
		slot := -1
		if at := slices.IndexFunc(r.table.columns, func(c column) bool { return c.index == i }); at >= 0 {
			slot = r.table.columns[at].slot
		}
		l.OwnKey = append(l.OwnKey, slot)
	}
	if l.Surrogate = surrogate != "" && order != nil; l.Surrogate {
		if order = append([]int{def.ColumnIndex(surrogate)}, order...); order[0] < 0 {
			return fmt.Errorf("it has no column %s to be the surrogate key", surrogate)
		}
	}
	where := fmt.Sprintf(" WHERE table_schema = %s AND table_name = %s", conn.QuoteText(def.Name.Database), conn.QuoteText(def.Name.Table))
	for _, i := range order {
		c := &def.Columns[i]
		selected, literal := cursorOf(c)
		r.cursor = append(r.cursor, selected)
		sorting, err := r.db.Value(ctx, "SELECT CRC32(CONCAT_WS(' ', column_type, collation_name)) FROM information_schema.columns"+where+" AND column_name = "+conn.QuoteText(c.Name))
		if err != nil {
			return err
		}
		// The cursor's form goes by the stream's definition, which may be older than the server's.
		l.Order = append(l.Order, reload.Column{Name: c.Name, Type: sorting + c.Charset, SQL: conn.QuoteName(c.Name), Nullable: c.Nullable, Literal: literal})
	}
	rows, err := r.db.Value(ctx, "SELECT table_rows FROM information_schema.tables"+where)
	l.Estimate, _ = strconv.ParseInt(rows, 10, 64)
	return err
}

// indexesOf leaves out the period of a versioned table, which is the same for all current rows.
func indexesOf(def *ddl.Table, names []string) (indexes []int) {
	for _, name := range names {
		if i := def.ColumnIndex(name); i < 0 {
			return nil
		} else if !def.Columns[i].RowEnd {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

var (
	numberText = regexp.MustCompile(`^-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?$`)
	hexText    = regexp.MustCompile(`^([0-9A-F]{2})*$`)
)

// cursorOf returns what to select of a column, and how to write that so that it compares as
// the column sorts.
func cursorOf(c *ddl.Column) (selected string, literal func(string) (string, error)) {
	name := conn.QuoteName(c.Name)
	checked := func(form *regexp.Regexp, layout string) func(string) (string, error) {
		return func(value string) (string, error) {
			if !form.MatchString(value) {
				return "", errors.New("it is not of the column's type")
			}
			return fmt.Sprintf(layout, value), nil
		}
	}
	switch c.Type {
	case ddl.TinyInt, ddl.SmallInt, ddl.MediumInt, ddl.Int, ddl.BigInt, ddl.Decimal:
		return name, checked(numberText, "%s")
	case ddl.Bit, ddl.Enum, ddl.Set, ddl.Year: // which sort by their numbers
		return "CAST(" + name + " + 0 AS UNSIGNED)", checked(numberText, "%s")
	case ddl.Float, ddl.Double:
		return name + " * 1e0", checked(numberText, "%s")
	case ddl.Binary, ddl.VarBinary, ddl.TinyBlob, ddl.Blob, ddl.MediumBlob, ddl.LongBlob:
		return "HEX(" + name + ")", checked(hexText, "X'%s'")
	case ddl.Char, ddl.VarChar, ddl.TinyText, ddl.Text, ddl.MediumText, ddl.LongText:
		// Some character sets have codes that Unicode lacks, or has twice. As text, those would
		// come back as others, and the rows between the two would be skipped.
		if !slices.Contains([]string{"", "utf8mb4", "utf8mb3", "latin1", "ascii"}, c.Charset) {
			return "HEX(" + name + ")", checked(hexText, "_"+c.Charset+" X'%s'")
		}
	}
	return name, func(value string) (string, error) { return conn.QuoteText(value), nil }
}

func (r *rereader) Layout() *reload.Layout  { return &r.layout }
func (r *rereader) Close()                  { r.close() }
func (r *rereader) Block() []envelope.Value { return r.source(&r.stamp, r.table.def.Name) }

func (r *rereader) Mark(ctx context.Context) (offsets.Commit, error) {
	end, err := r.server.logEnd(ctx, r.db)
	if err != nil {
		return offsets.Commit{}, err
	}
	return commitAt(r.lineage.generation, end.Position)
}

// from gives a query's FROM and what follows.
func (r *rereader) from(q reload.Query) (string, error) {
	from := quoted(r.table.def.Name)
	if q.Statement != "" {
		from = "(" + strings.TrimRight(q.Statement, "; \t\r\n") + "\n) AS overridden"
	}
	clauses, err := q.Clauses(&r.layout)
	if q.Limit > 0 {
		clauses += fmt.Sprint(" LIMIT ", q.Limit)
	}
	return " FROM " + from + clauses, err
}

func (r *rereader) Count(ctx context.Context, q reload.Query) (int64, error) {
	from, err := r.from(q)
	if err != nil {
		return 0, err
	}
	n, err := r.db.Value(ctx, "SELECT COUNT(*)"+from)
	if err != nil {
		return 0, withGrant(err, r.table.def.Name)
	}
	return strconv.ParseInt(n, 10, 64)
}

// selection returns what to select, and the place of each of the table's columns in that.
func (r *rereader) selection(ctx context.Context, q reload.Query) (selected []string, fields []int, err error) {
	var given *conn.Result
	if q.Statement == "" {
		selected = slices.Clone(r.cursor)
	} else {
		from, _ := r.from(q) // it has no cursor to be wrong
		if given, err = r.db.Select(ctx, "SELECT *"+from+" LIMIT 0"); err != nil {
			return nil, nil, err
		}
	}
	for _, c := range r.table.columns {
		if given == nil || slices.ContainsFunc(given.Columns, func(name string) bool { return strings.EqualFold(name, c.Name) }) {
			fields, selected = append(fields, len(selected)), append(selected, c.Select)
		} else if fields = append(fields, -1); c.inKey {
			return nil, nil, fmt.Errorf("its statement does not select key column %s", c.Name)
		}
	}
	return append(selected, "1"), fields, nil
}

// Definition is empty for a table that is gone or hidden. Its read tells why.
func (r *rereader) Definition(ctx context.Context, id capture.TableID) (string, error) {
	result, err := r.db.Select(ctx, "SHOW CREATE TABLE "+quoted(nameOf(id)))
	if err == nil {
		return shown{text: result.Get(0, "Create Table")}.definition(), nil
	} else if is[*conn.Error](err) && !conn.MayPass(err) {
		return "", nil
	}
	return "", err
}

// holdDefinition keeps DDL off the table until the transaction ends, which it begins if it must.
func (r *rereader) holdDefinition(ctx context.Context, want string, begun bool) (err error) {
	name := r.table.def.Name
	if !begun {
		err = r.db.Exec(ctx, "START TRANSACTION")
	}
	if err == nil {
		err = r.db.Exec(ctx, "SELECT 1 FROM "+quoted(name)+" LIMIT 0")
	}
	if err != nil {
		return withGrant(err, name)
	}
	now, err := r.Definition(ctx, idOf(name))
	if err == nil && now != want {
		return tabular.ErrAltered
	}
	return err
}

func (r *rereader) Read(ctx context.Context, q reload.Query, each func(reload.Row) error) error {
	selected, fields, err := r.selection(ctx, q)
	if err != nil {
		return err
	}
	from, err := r.from(q)
	locked := false
	if err == nil && !q.Trial {
		locked, err = r.awaitCommits(ctx, q)
	}
	if err == nil && q.Definition != "" {
		err, locked = r.holdDefinition(ctx, q.Definition, locked), true
	}
	if err != nil {
		return err
	}
	err = r.db.Query(ctx, "SELECT "+strings.Join(selected, ", ")+from, func(cells [][]byte) error {
		if !q.Wants() {
			return nil
		}
		values, err := r.table.decodeSelected(r.emitter, fields, cells)
		if err := r.tolerate(err); err != nil {
			return err
		}
		row := reload.Row{Table: r.table.events, Values: values}
		for i := 0; i < len(r.cursor) && q.Statement == ""; i++ {
			row.At = append(row.At, string(cells[i]))
		}
		return each(row)
	})
	if err == nil && locked {
		err = r.db.Exec(ctx, "ROLLBACK")
	}
	return withGrant(err, r.table.def.Name)
}
