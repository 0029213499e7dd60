package postgres

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

// An identityRule is one entry of replica.identity.autoset.values.
type identityRule struct {
	tables capture.Patterns
	kind   string // DEFAULT, FULL, NOTHING or INDEX
	index  string
}

var identityEntry = regexp.MustCompile(`(?i)^\s*([^\s:]+):(?:(DEFAULT|FULL|NOTHING)|(INDEX)\s+(\S+))\s*$`)

func parseIdentityRules(text string) ([]identityRule, error) {
	var rules []identityRule
	for entry := range strings.SplitSeq(text, ",") {
		if strings.TrimSpace(entry) == "" {
			continue
		}
		m := identityEntry.FindStringSubmatch(entry)
		if m == nil {
			return nil, fmt.Errorf("%s has an invalid format; write schema.table: and then DEFAULT, FULL, NOTHING or INDEX name", entry)
		}
		tables, err := capture.ParsePatterns(m[1])
		if err != nil {
			return nil, err
		}
		rules = append(rules, identityRule{tables, strings.ToUpper(m[2] + m[3]), foldName(m[4])})
	}
	return rules, nil
}

// setIdentities applies the rules. As in Debezium, a table that cannot be
// altered is logged and captured as it is.
func (t *task) setIdentities(ctx context.Context, captured []*catalogTable) error {
	for _, table := range captured {
		matching, err := t.identityRulesOf(table)
		if err != nil {
			return err
		}
		if len(matching) > 1 {
			err = fmt.Errorf("%d entries of %s match it", len(matching), identityRules.Name())
		} else if len(matching) == 1 {
			err = t.setIdentity(ctx, table, matching[0])
		}
		if err != nil && (mayPass(err) || ctx.Err() != nil) {
			return fmt.Errorf("set the replica identity of %s: %w", table.id, err)
		} else if err != nil {
			t.log.Error("A table keeps its replica identity", "table", table.id.String(), "error", err)
		}
	}
	return nil
}

func (t *task) identityRulesOf(table *catalogTable) (matching []identityRule, err error) {
	for _, rule := range identityRules.Get(t.cfg) {
		if ok, err := rule.tables.Match(table.id.String()); err != nil {
			return nil, err
		} else if ok {
			matching = append(matching, rule)
		}
	}
	return matching, nil
}

func (t *task) setIdentity(ctx context.Context, table *catalogTable, rule identityRule) error {
	var kind, index string
	err := t.db.QueryRow(ctx, `SELECT relreplident::text, coalesce((SELECT x.relname::text FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class x ON x.oid = i.indexrelid
		WHERE i.indrelid = c.oid AND i.indisreplident), '') FROM pg_catalog.pg_class c WHERE c.oid = $1`, table.oid).Scan(&kind, &index)
	if err != nil || strings.EqualFold(kind, rule.kind[:1]) && index == rule.index {
		return err
	}
	identity := rule.kind
	if rule.index != "" {
		identity = "USING INDEX " + quoteName(rule.index)
	}
	// While ALTER TABLE waits for its lock, the application's queries wait behind it.
	if _, err = t.db.Exec(ctx, "SET LOCAL lock_timeout = '2s'; ALTER TABLE "+table.quoted()+" REPLICA IDENTITY "+identity); err == nil {
		t.log.Info("Set a replica identity", "table", table.id.String(), "identity", identity)
	}
	return err
}
