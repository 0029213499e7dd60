package sqlserver

import (
	"context"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connectors/internal/snapshot"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/conn"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
	"github.com/spoorcdc/spoor/envelope"
)

// A scanner is one reader of a snapshot. Its rows have a cell for each of the plan's
// columns, and then those of the order.
type scanner struct {
	db        *conn.Conn
	scans     []*scan
	collation string // the database's
	withGrant func(err error, object string) error
}

func (r scanner) Scan(ctx context.Context, table int, within *snapshot.Range, each func([]driver.Value) error) error {
	scan := r.scans[table]
	query, keyCells := scan.query, 0
	if within != nil {
		conditions, err := scan.order.within(*within, r.collation)
		if err != nil {
			return err
		}
		query, keyCells = scan.ordered.Ordered(scan.order.columns, conditions), scan.Order
	}
	fields, cells := make([]int, len(scan.columns)), make([]driver.Value, len(scan.columns)+keyCells)
	err := r.db.Scan(ctx, query, func(names []string) error {
		return findFields(scan.columns, fields, names, "its statement in snapshot.select.statement.overrides")
	}, func(selected conn.Row) error {
		for i, field := range fields {
			if field >= 0 {
				cells[i] = selected[field]
			}
		}
		copy(cells[len(fields):], selected[len(selected)-keyCells:])
		return each(cells)
	})
	return r.explain(scan, err)
}

// findFields notes where each column is among the names that a statement selects, or -1.
func findFields(columns []column, fields []int, names []string, statement string) error {
	for i, c := range columns {
		if fields[i] = slices.Index(names, c.Name); fields[i] < 0 {
			fields[i] = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, c.Name) })
		}
		if fields[i] < 0 && c.inKey {
			return fmt.Errorf("%s does not select key column %s", statement, c.Name)
		}
	}
	return nil
}

func (r scanner) Bound(ctx context.Context, table int, within snapshot.Range, n int64) (snapshot.Key, error) {
	scan := r.scans[table]
	conditions, err := scan.order.within(within, r.collation)
	if err != nil {
		return nil, err
	}
	query := snapshot.Select{Columns: strings.Join(scan.order.selected, ", "), From: scan.ordered.From}.Ordered(scan.order.columns, conditions)
	row, err := r.db.First(ctx, query+tsql.Nth(n))
	if row == nil || err != nil {
		return nil, r.explain(scan, err)
	}
	return scan.order.keyOf(row), nil
}

func (r scanner) explain(scan *scan, err error) error {
	if conn.Has(err, conn.InvalidColumn, conn.InvalidObject) && !scan.overridden {
		return startOver{fmt.Errorf("it has changed since the snapshot began: %w", err)}
	}
	return r.withGrant(err, scan.name)
}

// measure is [snapshot.Source.Keep] for the driver's values, which last as they are.
func measure(row []driver.Value, _ *envelope.Arena) (size int) {
	for _, cell := range row {
		switch v := cell.(type) {
		case string:
			size += len(v)
		case []byte:
			size += len(v)
		}
	}
	return size
}
