package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
)

func idOf(name ddl.Name) capture.TableID {
	return capture.TableID{Database: name.Database, Name: name.Table}
}

func nameOf(id capture.TableID) ddl.Name { return ddl.Name{Database: id.Database, Table: id.Name} }

func (t *task) ignoresDatabase(name string) bool {
	return capture.IgnoreBuiltin.Get(t.cfg) && slices.Contains([]string{"mysql", "performance_schema", "sys", "information_schema"}, strings.ToLower(name))
}

func (t *task) captures(name ddl.Name) (bool, error) {
	if t.rules.IsSignalTable(idOf(name)) {
		return true, nil
	}
	if ok, err := t.databases.Admits(name.Database); !ok || err != nil || t.ignoresDatabase(name.Database) {
		return false, err
	}
	return t.rules.Captures(idOf(name))
}

// cascading names the captured tables that a foreign key changes.
func (t *task) cascading(ctx context.Context) (tables []string, err error) {
	r, err := t.db.Select(ctx, `SELECT DISTINCT constraint_schema, table_name FROM information_schema.referential_constraints
		WHERE update_rule IN ('CASCADE', 'SET NULL') OR delete_rule IN ('CASCADE', 'SET NULL')`)
	if err != nil {
		return nil, fmt.Errorf("look for cascading foreign keys: %w", err)
	}
	for _, row := range r.Rows {
		name := ddl.Name{Database: row[0], Table: row[1]}
		if ok, err := t.captures(name); err != nil {
			return nil, err
		} else if ok {
			tables = append(tables, name.String())
		}
	}
	return tables, nil
}

func (t *task) warnOfCascades(ctx context.Context) error {
	tables, err := t.cascading(ctx)
	if tables != nil {
		t.log.Warn("The binlog may lack the changes that a cascading foreign key makes, and the topics then do too", "tables", strings.Join(tables, ", "))
	}
	return err
}
