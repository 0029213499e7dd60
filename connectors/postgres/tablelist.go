package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

// A tableList is the database's tables, with those that the connector captures.
type tableList struct {
	all, captured []*catalogTable
}

func (t *task) listTables(ctx context.Context, c *catalog) (l tableList, err error) {
	if l.all, err = c.tables(ctx, t.publication); err != nil {
		return l, err
	}
	for _, table := range l.all {
		if ok, err := t.captures(table.id); err != nil {
			return l, err
		} else if ok {
			l.captured = append(l.captured, table)
		}
	}
	return l, nil
}

// relatives finds the tables above and below those that pass, in their
// partition trees. The changes of such a table arrive under another's name.
func relatives(all, among []*catalogTable, pass func(*catalogTable) bool) map[uint32]bool {
	passed, related := map[uint32]bool{}, map[uint32]bool{}
	for _, t := range among {
		if passed[t.oid] = pass(t); passed[t.oid] {
			for _, oid := range t.ancestors {
				related[oid] = true
			}
		}
	}
	for _, t := range all {
		if slices.ContainsFunc(t.ancestors, func(oid uint32) bool { return passed[oid] }) {
			related[t.oid] = true
		}
	}
	return related
}

// unidentified finds the members of a publication, and their partitions, that have no replica identity.
func unidentified(all []*catalogTable, isMember map[uint32]bool) []*catalogTable {
	return filter(all, func(t *catalogTable) bool {
		return !t.identified && !t.partitioned && t.publishable &&
			(isMember[t.oid] || slices.ContainsFunc(t.ancestors, func(oid uint32) bool { return isMember[oid] }))
	})
}

func isPublished(t *catalogTable) bool { return t.published }

func filter(tables []*catalogTable, keep func(*catalogTable) bool) []*catalogTable {
	return slices.DeleteFunc(slices.Clone(tables), func(t *catalogTable) bool { return !keep(t) })
}

// list names tables in SQL.
func list(tables []*catalogTable) string {
	names := make([]string, len(tables))
	for i, t := range tables {
		names[i] = t.alone()
	}
	return strings.Join(names, ", ")
}

// excerpt names tables in a message.
func excerpt(tables []*catalogTable) string {
	const most = 20
	var names []string
	for _, t := range tables[:min(len(tables), most)] {
		names = append(names, t.id.String())
	}
	if len(tables) > most {
		names = append(names, fmt.Sprintf("%d more", len(tables)-most))
	}
	return strings.Join(names, ", ")
}

// captures reports whether the connector's lists admit a table.
func (t *task) captures(id capture.TableID) (bool, error) {
	builtin := slices.Contains([]string{"pg_catalog", "information_schema"}, id.Schema) || strings.EqualFold(id.Name, "spatial_ref_sys")
	if builtin && capture.IgnoreBuiltin.Get(t.cfg) {
		return false, nil
	}
	return t.rules.Captures(id)
}

func oidsOf(tables []*catalogTable) []uint32 {
	oids := make([]uint32, len(tables))
	for i, t := range tables {
		oids[i] = t.oid
	}
	return oids
}
