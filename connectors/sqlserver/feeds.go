package sqlserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
)

// A table is a captured one. It keeps its name until the task starts again.
type table struct {
	id capture.TableID
	definition
	unkept bool // the definition has changed since it was kept
	feeds  []*feed
}

// A feed is an instance that is followed. It counts for the transactions from since on,
// and if until is not zero, before that: from there its successor has them too.
type feed struct {
	instance
	table        *table
	since, until lsn

	plan  *plan // nil until it is needed, and after DDL
	query string
	// told is set once the plan has been held against what was published of the table.
	told bool
	// rowBytes is the size of the rows of its last page.
	rowBytes int
}

func (f *feed) endsBy(l lsn) bool { return !f.until.isZero() && !l.isBefore(f.until) }

// A gap says why changes that were not read are gone.
type gap string

func (g gap) Error() string {
	return "changes would be missed: " + string(g) + ". To read the tables again, set snapshot.mode=when_needed, or stop the connector and delete its offsets"
}

func cleanedGap(in instance, next lsn) gap {
	return gap(fmt.Sprintf("cleanup has removed the changes of capture instance %s before %v, and the offset is at %v. "+
		"A longer retention prevents that: EXEC sys.sp_cdc_change_job @job_type = N'cleanup', @retention = MINUTES", in.name, in.start, next.previous()))
}

func (r *reader) captures(id capture.TableID) (bool, error) {
	if isBuiltIn(id) {
		return false, nil
	}
	return r.rules.Captures(id)
}

func isBuiltIn(id capture.TableID) bool {
	return strings.EqualFold(id.Schema, "cdc") || strings.EqualFold(id.Schema, "sys") || strings.EqualFold(id.Name, "systranschemas")
}

// admit looks at tables that are new to the reader.
func (r *reader) admit(names map[int64]capture.TableID) error {
	for object, id := range names {
		if _, seen := r.tables[object]; seen {
			continue
		}
		captured, err := r.captures(id)
		if r.tables[object] = nil; err != nil {
			return err
		} else if !captured {
			continue
		}
		t := &table{id: id, definition: definition{Schema: id.Schema, Table: id.Name}}
		if d := r.known[id]; d != nil {
			t.definition = *d
		}
		if t.Object != object { // another table had the name, or Debezium described it
			t.Object, t.Instances, t.unkept = object, nil, true
		}
		r.tables[object], r.known[id] = t, &t.definition
	}
	return nil
}

// admitSources does so for the tables of instances. One that the login cannot see has no
// name, but its instance is usually named after it.
func (r *reader) admitSources(ctx context.Context, list []instance) error {
	var unseen []int64
	for _, in := range list {
		if _, seen := r.tables[in.source]; !seen {
			unseen = append(unseen, in.source)
		}
	}
	names, err := r.readNames(ctx, unseen...)
	if err == nil {
		err = r.admit(names)
	}
	for _, in := range list {
		if _, seen := r.tables[in.source]; seen || err != nil {
			continue
		}
		r.tables[in.source] = nil
		schema, name, _ := strings.Cut(in.name, "_")
		cure := r.grantCure(tsql.Name(schema, name))
		if listed, _ := r.rules.IncludeList().Match(schema + "." + name); listed || r.known[r.tableID(schema, name)] != nil {
			return fmt.Errorf("the login cannot see the table of capture instance %s; %s", in.name, cure)
		}
		r.log.Warn("The login cannot see the table of a capture instance, so it is not captured. If it should be, grant that and restart the task", "instance", in.name, "with", cure)
	}
	return err
}

// follow brings the feeds up to a listing, and makes sure that they have all changes from
// next on. A start that needs no earlier ones passes a zero next.
func (r *reader) follow(ctx context.Context, list []instance, next lsn) error {
	if err := r.admitSources(ctx, list); err != nil {
		return err
	}
	bySource := map[int64][]instance{}
	for _, in := range list {
		bySource[in.source] = append(bySource[in.source], in)
	}
	for object, t := range r.tables {
		if t != nil {
			if err := r.followTable(ctx, t, bySource[object], next); err != nil {
				return err
			}
		}
	}
	r.feeds = r.feeds[:0]
	for _, in := range list {
		for _, f := range r.tables[in.source].feedsOrNone() {
			if f.id == in.id && !f.endsBy(next) {
				r.feeds = append(r.feeds, f)
			}
		}
	}
	r.foreign = false
	return nil
}

func (t *table) feedsOrNone() []*feed {
	if t == nil {
		return nil
	}
	return t.feeds
}

func (r *reader) followTable(ctx context.Context, t *table, list []instance, next lsn) error {
	var pending []sighting // that the server has given no start yet
	list = slices.DeleteFunc(list, func(in instance) bool {
		if in.start.isZero() {
			pending = append(pending, sighting{in.id, in.created.UnixMilli(), in.name, lastLSN})
		}
		return in.start.isZero()
	})
	feeds, sightings := make([]*feed, len(list)), make([]sighting, len(list))
	var until lsn
	for i, in := range slices.Backward(list) {
		f := &feed{table: t, since: in.start}
		if j := slices.IndexFunc(t.feeds, func(f *feed) bool { return f.id == in.id && f.created.Equal(in.created) && f.altered == in.altered }); j >= 0 {
			f = t.feeds[j]
		}
		seen := slices.IndexFunc(t.Instances, func(s sighting) bool { return s.is(in) })
		if f.instance, f.until = in, until; seen >= 0 {
			f.since = t.Instances[seen].Since
		}
		switch {
		case next.isZero():
			f.since = in.start
		case f.endsBy(next) || !next.isBefore(in.start):
		case seen >= 0 && f.since.isBefore(in.start):
			return cleanedGap(in, next)
		case seen < 0:
			if err := r.checkIsNew(ctx, in, next); err != nil {
				return err
			}
		}
		feeds[i], sightings[i], until = f, sighting{in.id, in.created.UnixMilli(), in.name, f.since}, f.since
	}
	missed, err := r.checkDropped(ctx, t, slices.Concat(sightings, pending), next)
	if err != nil {
		return err
	}
	sightings = append(missed, sightings...)
	t.unkept = t.unkept || !slices.Equal(sightings, t.Instances)
	t.feeds, t.Instances = feeds, sightings
	return nil
}

// checkIsNew is for an instance that is first seen with its start beyond the position. It
// began there, or else cleanup has moved it.
func (r *reader) checkIsNew(ctx context.Context, in instance, next lsn) error {
	// longestEnabling is how much later than its date an instance may begin.
	const longestEnabling = 5 * time.Minute
	atPosition, err1 := r.timeAt(ctx, next)
	atStart, err2 := r.timeAt(ctx, in.start)
	if err := errors.Join(err1, err2); err != nil {
		return fmt.Errorf("look up the time of an LSN: %w", err)
	}
	forgotten := atPosition.IsZero() && !next.previous().isZero()
	if forgotten || r.foreign && !in.created.After(atPosition) || atStart.After(in.created.Add(longestEnabling)) {
		return cleanedGap(in, next)
	}
	return nil
}

// errStale ends a poll whose feeds have changed under it.
var errStale = errors.New("the capture instances changed while they were read")

// verify comes after feeds were read and before their rows are used. Cleanup raises an
// instance's start before it deletes, so rows that it took from under a query show here.
func (r *reader) verify(ctx context.Context, next lsn, feeds ...*feed) error {
	id := int64(everything)
	if len(feeds) == 1 {
		id = feeds[0].id
	}
	list, err := r.listInstances(ctx, id)
	if err != nil {
		return err
	}
	byID := make(map[int64]instance, len(list))
	for _, in := range list {
		byID[in.id] = in
	}
	for _, f := range feeds {
		if in := byID[f.id]; !in.created.Equal(f.created) || in.altered != f.altered || later(next, f.since).isBefore(in.start) {
			return errStale // and the next poll tells what that means
		}
	}
	return nil
}

// planFeeds plans those that have no plan.
func (r *reader) planFeeds(ctx context.Context, next lsn) error {
	var objects []int64
	for _, f := range r.feeds {
		if f.plan == nil {
			objects = append(objects, f.id, f.source)
		}
	}
	catalog, err := r.readCatalog(ctx, true, objects...)
	for _, f := range r.feeds {
		if f.plan != nil || err != nil {
			continue
		}
		if len(catalog.at(f.id).captured) == 0 {
			return errStale
		}
		t, isCurrent := f.table, !next.isBefore(f.since)
		var told *capture.TableDescription
		if t.ToldOf == f.id || t.ToldOf == anyInstance && isCurrent {
			told = t.Told
		}
		if f.plan, err = r.plan(t.id, catalog.stream(&f.instance, told, !f.since.isBefore(next) && told == nil)); err != nil {
			break
		}
		if f.query = r.reading.Page(f.name, f.plan.selected); r.blank && isCurrent {
			t.Told, t.ToldOf, t.unkept = f.plan.described, f.id, true
		}
	}
	if err == nil {
		r.blank = false
	}
	return err
}

// uninstanced returns why nothing can be streamed, or nil.
func (r *reader) uninstanced(listed []instance) error {
	var lacking []*table
	for object, t := range r.tables {
		if t != nil && !slices.ContainsFunc(listed, func(in instance) bool { return in.source == object }) {
			lacking = append(lacking, t)
		}
	}
	slices.SortFunc(lacking, func(a, b *table) int { return strings.Compare(a.id.String(), b.id.String()) })
	for _, t := range lacking {
		r.warnOnce("A table has no capture instance, so its changes are not published", "table", t.id.String(), "run", enableTable(t.id))
	}
	switch {
	case slices.ContainsFunc(listed, func(in instance) bool { return r.tables[in.source] != nil }):
		return nil
	case lacking != nil:
		return fmt.Errorf("no captured table has a capture instance; run in database %s, for each table: %s", r.database.name, enableTable(lacking[0].id))
	}
	return fmt.Errorf("the login sees no table in database %s that the lists admit; check table.include.list, or %s", r.database.name, r.grantCure("SCHEMA::dbo"))
}
