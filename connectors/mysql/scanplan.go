package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/snapshot"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
)

// A scan is the reading of one table.
type scan struct {
	*table
	snapshot.Table
	query string
	// fields has the place of each column among the query's, or -1.
	fields []int

	// order may be nil. ordered also selects its columns, at keyCells.
	order    *order
	ordered  snapshot.Select
	keyCells []int
}

// order lists the tables to read.
func (s *snapshotter) order(ctx context.Context) (names []ddl.Name, err error) {
	var ids []capture.TableID
	for _, name := range s.schema.capturedNames() {
		ids = append(ids, idOf(name))
	}
	if ids, err = s.rules.SnapshotOrder(ids); err != nil {
		return nil, err
	}
	for _, id := range ids {
		names = append(names, nameOf(id))
	}
	sizes, sign := map[ddl.Name]int64{}, map[string]int64{"ascending": 1, "descending": -1}[tableOrder.Get(s.cfg)]
	if sign == 0 {
		return names, nil
	}
	estimates, err := s.estimateRows(ctx, names)
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		sizes[name] = max(estimates[i], 0)
	}
	slices.SortStableFunc(names, func(a, b ddl.Name) int { return cmp.Compare(sign*sizes[a], sign*sizes[b]) })
	return names, nil
}

// prepare plans every table before any is read.
func (s *snapshotter) prepare(ctx context.Context, catalog *ddl.Catalog) (scans []*scan, err error) {
	if err := s.checkTables(catalog); err != nil || !s.rows {
		return nil, err
	}
	names, err := s.order(ctx)
	if err != nil {
		return nil, err
	}
	texts := map[ddl.Name]shown{}
	for _, table := range s.schema.tables {
		texts[table.name] = table
	}
	for _, name := range names {
		def := catalog.Table(name)
		if def == nil || def.Unknown != "" {
			return nil, errUnreadable(name, def)
		}
		if !slices.Contains([]string{"", "innodb", "rocksdb"}, def.Engine) && lockingMode[s.flavor].Get(s.cfg) != "extended" {
			s.log.Warn("A table's engine has no transactions, so the stream may repeat changes that the snapshot has; snapshot.locking.mode=extended prevents that", "table", name.String())
		}
		scan, err := s.planScan(ctx, def, texts[name])
		if err != nil {
			return nil, err
		}
		scans = append(scans, &scan)
	}
	return scans, nil
}

func (s *snapshotter) planScan(ctx context.Context, def *ddl.Table, text shown) (scan scan, err error) {
	if scan.table, err = s.plan(ctx, def); err != nil {
		return scan, err
	}
	from, override := quoted(def.Name), strings.TrimRight(s.rules.SnapshotOverride("", idOf(def.Name)), "; \t\r\n")
	var given []string
	if override != "" {
		from = "(" + override + "\n) AS overridden"
		r, err := s.readers[0].Select(ctx, "SELECT * FROM "+from+" LIMIT 0")
		if err != nil {
			return scan, fmt.Errorf("the statement for %s in snapshot.select.statement.overrides: %w", def.Name, err)
		}
		given = r.Columns
	}
	var selected []string
	var direct []int
	asItIs := override != "" // which keeps its order
	for _, c := range scan.columns {
		field := slices.IndexFunc(given, func(name string) bool { return strings.EqualFold(name, c.Name) })
		if direct = append(direct, field); override == "" || field >= 0 {
			scan.fields, selected = append(scan.fields, len(selected)), append(selected, c.Select)
			asItIs = asItIs && c.Select == conn.QuoteName(c.Name)
		} else if scan.fields = append(scan.fields, -1); c.inKey {
			return scan, fmt.Errorf("the statement for %s in snapshot.select.statement.overrides does not select key column %s", def.Name, c.Name)
		}
	}
	if scan.query = "SELECT " + cmp.Or(strings.Join(selected, ", "), "1") + " FROM " + from; asItIs {
		scan.query = override
	}
	if s.planOrder(&scan, text, selected, override); asItIs && scan.Order == 0 {
		scan.fields = direct
	} else if scan.Order > 0 && override != "" { // so that its fields are the same in any order
		scan.query = scan.ordered.String()
	}
	return scan, nil
}

// expect gives the scans their estimates. Under a lock they get none, since the server
// may wait for that lock to store them.
func (s *snapshotter) expect(ctx context.Context, scans []*scan) error {
	names := make([]ddl.Name, len(scans))
	for i, scan := range scans {
		names[i], scan.Estimate = scan.def.Name, -1
	}
	if s.locker.session != nil {
		return nil
	}
	estimates, err := s.estimateRows(ctx, names)
	for i, rows := range estimates {
		scans[i].Estimate = rows
	}
	return err
}

// estimateRows gives the server's estimate for each table, or -1.
func (t *task) estimateRows(ctx context.Context, names []ddl.Name) ([]int64, error) {
	estimates := make([]int64, len(names))
	for i, name := range names {
		text, err := t.db.Value(ctx, "SELECT table_rows FROM information_schema.tables WHERE table_schema = "+conn.QuoteText(name.Database)+" AND table_name = "+conn.QuoteText(name.Table))
		if err != nil {
			return nil, fmt.Errorf("estimate the rows of %s: %w", name, err)
		}
		if estimates[i], err = strconv.ParseInt(text, 10, 64); err != nil {
			estimates[i] = -1
		}
	}
	return estimates, nil
}
