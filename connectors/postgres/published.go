package postgres

import (
	"context"
	"errors"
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

// checkCoverage finds captured tables whose changes would never arrive. It
// fails for a pattern of the include list that gets none at all, since that is
// never meant; a wide pattern may well match tables left out on purpose.
func (t *task) checkCoverage(tables tableList) error {
	covered := relatives(tables.all, tables.captured, isPublished)
	arrives := func(t *catalogTable) bool { return t.published || covered[t.oid] }
	underOtherName := relatives(tables.all, tables.all, isPublished)
	cure := func(missing []*catalogTable) string {
		switch {
		case underOtherName[missing[0].oid]:
			return "their changes come under the names of their partitions or their root; capture those, or change publish_via_partition_root in the publication"
		case !missing[0].publishable:
			return "an unlogged table cannot be published; run ALTER TABLE " + missing[0].quoted() + " SET LOGGED, or leave it out"
		}
		return "run ALTER PUBLICATION " + quoteName(t.publication) + " ADD TABLE " + list(missing[:min(len(missing), 20)]) + ", or leave them out"
	}
	for _, p := range t.rules.IncludeList() {
		var failed error
		matched := filter(tables.captured, func(t *catalogTable) bool {
			ok, err := p.Matches(t.id.String())
			failed = errors.Join(failed, err)
			return ok
		})
		switch {
		case failed != nil:
			return failed
		case len(matched) == 0:
			t.log.Warn("A pattern of table.include.list matches no table; it must match the whole of schema.table", "pattern", p.String())
		case !slices.ContainsFunc(matched, arrives) && publicationMode.Get(t.cfg) != "no_tables":
			return fmt.Errorf("publication %s has none of the tables that %s in table.include.list matches, so their changes would never arrive: %s; %s",
				t.publication, p, excerpt(matched), cure(matched))
		}
	}
	if missing := filter(tables.captured, func(t *catalogTable) bool { return !arrives(t) }); len(missing) > 0 {
		t.log.Warn("The publication lacks captured tables, so their changes will not arrive", "tables", excerpt(missing), "cure", cure(missing))
	}
	return nil
}

func (t *task) checkActions(ctx context.Context) error {
	var published []bool
	err := t.db.QueryRow(ctx, `SELECT ARRAY[pubinsert, pubupdate, pubdelete, pubtruncate] FROM pg_catalog.pg_publication WHERE pubname = $1`, t.publication).Scan(&published)
	if err != nil {
		return fmt.Errorf("read publication %s: %w", t.publication, err)
	}
	for i, a := range actions {
		if !published[i] && !t.rules.Skips(a.op) {
			t.log.Warn("The publication leaves out a kind of change that skipped.operations does not, so the topics will differ from the tables",
				"publication", t.publication, "change", a.name)
		}
	}
	return nil
}
