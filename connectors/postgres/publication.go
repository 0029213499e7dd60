package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

// findPublication returns the name under which the publication exists, or "".
// Debezium does not quote it, so the server has it in lower case.
func (t *task) findPublication(ctx context.Context) (name string, err error) {
	wanted := publicationName.Get(t.cfg)
	err = t.db.QueryRow(ctx, `SELECT pubname FROM pg_catalog.pg_publication WHERE pubname IN ($1, $2) ORDER BY pubname = $2 DESC LIMIT 1`,
		wanted, foldName(wanted)).Scan(&name)
	if errors.Is(err, pgx.ErrNoRows) {
		return "", nil
	}
	return name, err
}

// preparePublication creates or updates the publication as the settings ask,
// and compares it with the connector's lists.
func (t *task) preparePublication(ctx context.Context, s *server) error {
	if t.publication = s.publication; t.publication == "" {
		t.publication = foldName(publicationName.Get(t.cfg))
	}
	tables, err := t.listTables(ctx, t.catalog)
	if err != nil {
		return err
	}
	if err := t.rules.CheckTableCount(len(tables.captured)); err != nil {
		return err
	}
	if err := t.setIdentities(ctx, tables.captured); err != nil {
		return err
	}
	switch mode := publicationMode.Get(t.cfg); {
	case s.publication == "":
		err = t.createPublication(ctx, mode, tables)
	case mode == "filtered" && !s.standby:
		err = t.updatePublication(ctx, tables)
	}
	if err != nil {
		return err
	}
	if tables, err = t.listTables(ctx, t.catalog); err != nil {
		return err
	}
	if err := t.checkCoverage(tables); err != nil {
		return err
	}
	if err := t.checkTables(ctx, tables); err != nil {
		return err
	}
	return t.checkActions(ctx)
}

// An action is a kind of change as publications and as events name it.
type action struct{ name, op string }

var actions = []action{{"insert", capture.OpCreate}, {"update", capture.OpUpdate}, {"delete", capture.OpDelete}, {"truncate", capture.OpTruncate}}

func (t *task) createPublication(ctx context.Context, mode string, tables tableList) error {
	statement, identified, err := t.planPublication(mode, tables)
	if err != nil {
		return err
	}
	if mode == "disabled" || t.catalog.standby {
		return fmt.Errorf("publication %s does not exist, and the connector may not create it; on the primary, run %s", t.publication, statement)
	}
	if err := t.checkIdentities(ctx, identified); err != nil {
		return err
	}
	return t.changePublication(ctx, statement)
}

// planPublication also returns the tables that will then need a replica identity.
func (t *task) planPublication(mode string, tables tableList) (statement string, identified []*catalogTable, _ error) {
	statement, members := "CREATE PUBLICATION "+quoteName(t.publication), filter(tables.captured, func(t *catalogTable) bool { return t.publishable })
	switch {
	case mode == "all_tables":
		statement, members = statement+" FOR ALL TABLES", filter(tables.all, func(t *catalogTable) bool { return t.publishable })
	case mode == "no_tables":
		members = nil
	case len(members) > 0:
		statement += " FOR TABLE " + list(members)
	case mode == "filtered":
		return "", nil, fmt.Errorf("no table matches the connector's lists, so publication %s would be empty; check table.include.list, whose patterns match schema.table", t.publication)
	}
	var options, published []string
	if viaRoot.Get(t.cfg) {
		options = append(options, "publish_via_partition_root = true")
	}
	for _, a := range actions {
		if !t.rules.Skips(a.op) || !capture.SkippedOperations.IsSet(t.cfg) || a.op == capture.OpTruncate && capture.DDLEvents.Get(t.cfg) {
			published = append(published, a.name)
		}
	}
	if len(published) < len(actions) {
		options = append(options, "publish = "+quoteText(strings.Join(published, ",")))
	}
	if options != nil {
		statement += " WITH (" + strings.Join(options, ", ") + ")"
	}
	if slices.Contains(published, "update") || slices.Contains(published, "delete") {
		identified = members
	}
	return statement, identified, nil
}

func (t *task) updatePublication(ctx context.Context, tables tableList) error {
	var forAll, needsIdentity bool
	var members []uint32
	err := t.db.QueryRow(ctx, `SELECT puballtables, pubupdate OR pubdelete, ARRAY(SELECT prrelid FROM pg_catalog.pg_publication_rel WHERE prpubid = p.oid)
		FROM pg_catalog.pg_publication p WHERE pubname = $1`, t.publication).Scan(&forAll, &needsIdentity, &members)
	if err != nil {
		return err
	}
	if forAll {
		return fmt.Errorf("publication %s is for all tables, so publication.autocreate.mode=filtered cannot narrow it; set the mode to all_tables, or use another publication.name", t.publication)
	}
	alter := "ALTER PUBLICATION " + quoteName(t.publication)
	covered := relatives(tables.all, tables.captured, isPublished)
	missing := filter(tables.captured, func(t *catalogTable) bool {
		return t.publishable && !t.published && !covered[t.oid] && !slices.Contains(members, t.oid)
	})
	if len(missing) > 0 {
		if needsIdentity {
			if err := t.checkIdentities(ctx, missing); err != nil {
				return err
			}
		}
		if err := t.changePublication(ctx, alter+" ADD TABLE "+list(missing)); err != nil {
			return err
		}
	}
	needed := relatives(tables.all, tables.captured, func(*catalogTable) bool { return true })
	for _, table := range tables.captured {
		needed[table.oid] = true
	}
	if extra := filter(tables.all, func(t *catalogTable) bool { return !needed[t.oid] && slices.Contains(members, t.oid) }); len(extra) > 0 && len(tables.captured) > 0 {
		if err := t.changePublication(ctx, alter+" DROP TABLE "+list(extra)); hasCode(err, codeInsufficientPrivilege) {
			t.log.Warn("The publication has tables that are not captured; the server sends their changes in vain", "error", err)
		} else {
			return err
		}
	}
	return nil
}

func (t *task) changePublication(ctx context.Context, statement string) error {
	_, err := t.db.Exec(ctx, statement)
	switch {
	case err == nil:
		t.log.Info("Changed the publication", "statement", statement)
		return nil
	case hasCode(err, codeDuplicateObject, codeUniqueViolation):
		return startOver{fmt.Errorf("another client changed publication %s at the same time: %w", t.publication, err)}
	case hasCode(err, codeInsufficientPrivilege):
		return fmt.Errorf("%w; have a superuser or the tables' owner run %s", err, statement)
	}
	return fmt.Errorf("change publication %s: %w", t.publication, err)
}

// checkIdentities keeps a publication from breaking the application: once a
// table with no replica identity is published, its updates and deletes fail.
func (t *task) checkIdentities(ctx context.Context, members []*catalogTable) error {
	all, err := t.catalog.tables(ctx, "") // anew, for the identities that the connector has set
	if err != nil {
		return err
	}
	isMember := map[uint32]bool{}
	for _, m := range members {
		rules, err := t.identityRulesOf(m)
		if err != nil {
			return err
		}
		isMember[m.oid] = len(rules) != 1 || rules[0].kind != "NOTHING" // else it is meant
	}
	broken := unidentified(all, isMember)
	if len(broken) == 0 {
		return nil
	}
	return fmt.Errorf("publishing would make UPDATE and DELETE fail on the tables that have no replica identity: %s. "+
		"Give each a primary key or run ALTER TABLE %s REPLICA IDENTITY FULL, or set publication.autocreate.mode=filtered and leave them out of table.include.list",
		excerpt(broken), broken[0].quoted())
}

// publicationTraits are what a publication decides for all of its tables.
type publicationTraits struct {
	name                               string
	exists, forAll, viaRoot, generated bool
	// actions has whether it sends each of [actions].
	actions []bool
}

func (t *task) readTraits(ctx context.Context, name string) (publicationTraits, error) {
	p := publicationTraits{name: name, viaRoot: viaRoot.Get(t.cfg)}
	rows, _ := t.db.Query(ctx, `SELECT true, puballtables, coalesce(j->>'pubviaroot' = 'true', false), coalesce(j->>'pubgencols' = 's', false),
		ARRAY[pubinsert, pubupdate, pubdelete, pubtruncate] FROM pg_catalog.pg_publication p, pg_catalog.to_jsonb(p) j WHERE pubname = $1`, name)
	_, err := pgx.ForEachRow(rows, []any{&p.exists, &p.forAll, &p.viaRoot, &p.generated, &p.actions}, func() error { return nil })
	return p, err
}

// hides reports whether a table's changes come under the name of its root or of its partitions.
func (p publicationTraits) hides(partitioned, partition bool) bool {
	return p.viaRoot && partition || !p.viaRoot && partitioned
}
