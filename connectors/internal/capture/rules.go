package capture

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
)

var (
	filters = Settings.Group(GroupFilters)

	schemaLists = DeclareFilter(filters, "schema", "schemas").Formerly("schema")
	tableLists  = DeclareFilter(filters, "table", "tables, as `schema.table`,").Formerly("table")
	columnLists = DeclareFilter(filters, "column", "columns, as `schema.table.column`,").Formerly("column")
	// IgnoreBuiltin keeps the database's own tables out.
	IgnoreBuiltin = filters.Bool("table.ignore.builtin").Default("true").Doc("Leave out the tables of the database itself and of its extensions.")

	keyColumns = connect.Declare(Settings.Group(GroupColumns), "message.key.columns", connect.String, parseKeyColumns).
			Doc("The key's columns where they are not the primary key, as `schema.table:column,column;...`. Each part is a regular expression.")

	snapshotTables = PatternList(snapshots, "snapshot.include.collection.list").
			Doc("Regular expressions for the captured tables that a snapshot reads. By default it reads all.")
	overriddenTables = snapshots.List("snapshot.select.statement.overrides").
				Doc("Tables, as `schema.table`, that a snapshot reads with a statement of their own.")
	overrideStatements = snapshots.String("snapshot.select.statement.overrides.<table>").Doc("The SELECT statement for one of those tables.")
)

// Rules say what is captured, and what the events look like. They serve one
// goroutine.
type Rules struct {
	cfg       connect.Config
	log       *slog.Logger
	connector string

	schemas, tables, columns Filter
	naming                   naming
	mappers                  []mapper
	overrides                map[string]string // by table name
	skipped                  []string
	topicOwners              map[string]TableID
	rules                    []*rule
	matched                  map[string]bool // the parts of those that have applied
}

// NewRules reads the shared settings. connector is the name that events carry,
// such as "postgresql". The rules are usable if no problem is an error.
func NewRules(cfg connect.Config, connector string, log *slog.Logger) (*Rules, []connect.Problem) {
	r := &Rules{cfg: cfg, log: log, connector: connector, topicOwners: map[string]TableID{}, matched: map[string]bool{}}
	var problems [8][]connect.Problem
	r.schemas, problems[0] = schemaLists.Get(cfg)
	r.tables, problems[1] = tableLists.Get(cfg)
	r.columns, problems[2] = columnLists.Get(cfg)
	r.naming, problems[3] = newNaming(cfg)
	r.mappers, problems[4] = newMappers(cfg)
	r.overrides, problems[5] = snapshotOverrides(cfg)
	r.skipped, problems[6] = skippedOperations(cfg)
	r.rules, problems[7] = readRules(cfg)
	return r, slices.Concat(slices.Concat(problems[:]...), checkNet(cfg), checkDDL(cfg))
}

func skippedOperations(cfg connect.Config) ([]string, []connect.Problem) {
	ops := slices.Clone(SkippedOperations.Get(cfg))
	if !truncateMode.IsSet(cfg) {
		return ops, nil
	}
	if ops = slices.DeleteFunc(ops, func(op string) bool { return op == OpTruncate }); truncateMode.Get(cfg) == "skip" {
		ops = append(ops, OpTruncate)
	}
	return ops, []connect.Problem{{Key: truncateMode.Name(), Warning: true,
		Message: truncateMode.Name() + " is an old setting; it is honoured, but say it with " + SkippedOperations.Name()}}
}

// Skips reports whether changes of one kind are left out.
func (r *Rules) Skips(op string) bool { return slices.Contains(r.skipped, op) }

// Captures reports whether the lists and the rules admit a table.
func (r *Rules) Captures(id TableID) (bool, error) {
	if r.IsSignalTable(id) {
		return true, nil
	}
	if ok, err := r.schemas.Admits(id.Schema); !ok || err != nil {
		return false, err
	}
	if ok, err := r.tables.Admits(id.local()); !ok || err != nil {
		return false, err
	}
	g, err := r.rulingOf(id)
	return err == nil && !g.excludes(), err
}

// IncludeList returns the patterns of table.include.list.
func (r *Rules) IncludeList() Patterns { return r.tables.Include }

// CheckTableCount applies the guardrail to the number of captured tables.
func (r *Rules) CheckTableCount(n int) error {
	limit := maxTables.Get(r.cfg)
	if limit == 0 || int64(n) <= limit {
		return nil
	}
	message := fmt.Sprintf("%d tables are captured, and %s is %d; narrow the table lists or raise the limit", n, maxTables.Name(), limit)
	if maxTablesAction.Get(r.cfg) == "fail" {
		return errors.New(message)
	}
	r.log.Warn(message)
	return nil
}

// SnapshotOrder picks the tables that a snapshot reads from the captured ones,
// in Debezium's order: that of the include list, and then by name.
func (r *Rules) SnapshotOrder(captured []TableID) ([]TableID, error) {
	rank := map[TableID]int{}
	var chosen []TableID
	for _, id := range captured {
		wanted, err1 := snapshotTables.Get(r.cfg).matchTable(id, "")
		i, err2 := r.tables.Include.Index(id.local())
		if err := errors.Join(err1, err2); err != nil {
			return nil, err
		}
		if (wanted || len(snapshotTables.Get(r.cfg)) == 0) && !r.IsSignalTable(id) {
			chosen, rank[id] = append(chosen, id), i
		}
	}
	slices.SortFunc(chosen, func(a, b TableID) int { return cmp.Or(rank[a]-rank[b], strings.Compare(a.String(), b.String())) })
	return chosen, nil
}

// SnapshotOverride returns the user's statement for a table, or "". database
// is the name that the user may have put before the table's.
func (r *Rules) SnapshotOverride(database string, id TableID) string {
	return cmp.Or(r.overrides[database+"."+id.local()], r.overrides[id.local()])
}

func snapshotOverrides(cfg connect.Config) (map[string]string, []connect.Problem) {
	statements := map[string]string{}
	for _, m := range overrideStatements.Members(cfg) {
		statements[m.Parts[0]] = m.Value
	}
	overrides := map[string]string{}
	var problems []connect.Problem
	for _, table := range overriddenTables.Get(cfg) {
		if statements[table] == "" {
			problems = append(problems, connect.Problem{Key: overriddenTables.Name(), Warning: true,
				Message: fmt.Sprintf("%s lists %s, but %[1]s.%[2]s is not set; the whole table will be read", overriddenTables.Name(), table)})
		}
		overrides[strings.NewReplacer(`"`, "", "[", "", "]", "").Replace(table)] = statements[table]
	}
	return overrides, problems
}
