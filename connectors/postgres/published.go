package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/spoorcdc/spoor/connectors/postgres/internal/pgtypes"
)

// asPublished gives a table the columns that the stream will have, so that a
// snapshot has the same fields.
func (t *task) asPublished(source *catalogTable, def definition) *table {
	tb := &table{id: source.id}
	for _, c := range def.columns {
		if t.isSent(source, c) {
			tb.columns = append(tb.columns, column{
				Column:     pgtypes.Column{Name: c.name, OID: c.typ, TypMod: c.typMod, NotNull: c.notNull, Default: c.defaultValue},
				inIdentity: c.inIdentity,
			})
		}
	}
	tb.ownKey = tb.indexesOf(t.keyed(def).key)
	return tb
}

func (t *task) isSent(source *catalogTable, c catalogColumn) bool {
	if t.publication == "" {
		return true
	}
	if c.generated && (t.catalog.version < 180000 || source.columns == nil) {
		return false
	}
	return source.columns == nil || slices.Contains(source.columns, c.name)
}

// checkTables tells at every start what a table's changes will lack. Its first
// change may be weeks away, and by then the log has been written without it.
func (t *task) checkTables(ctx context.Context, tables tableList) error {
	for _, source := range tables.captured {
		if source.published && source.partitioned && source.identity == "f" {
			t.checkPartitions(source, tables.all)
		}
		if !source.hasGenerated && source.identity != "i" && !t.rules.OverridesKeys() && !t.rules.StrictKeys() {
			continue
		}
		def, err := t.catalog.define(ctx, source.oid)
		if err != nil {
			return fmt.Errorf("read the definition of %s: %w", source.id, err)
		}
		tb := t.asPublished(source, def)
		if err := t.checkGenerated(tb, def); err != nil {
			return err
		}
		if err := t.selectColumns(tb); err != nil {
			return err
		}
		t.checkIdentity(tb)
	}
	return nil
}

func (t *task) checkPartitions(root *catalogTable, all []*catalogTable) {
	weak := filter(all, func(p *catalogTable) bool {
		return !p.partitioned && p.identity != "f" && slices.Contains(p.ancestors, root.oid)
	})
	if len(weak) > 0 {
		t.log.Warn("Partitions do not inherit REPLICA IDENTITY FULL, so their old rows hold only the key; set it on each",
			"table", root.id.String(), "partitions", excerpt(weak))
	}
}
