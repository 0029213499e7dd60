package pipeline

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spoorcdc/spoor/connect/tabular"
)

const (
	// A source may make tables for ever, and a transform topics. Further ones are not noted.
	mostTables, mostTopics = 50_000, 8
	// A source lists its tables between two transactions, and its stream waits meanwhile.
	listEvery, listPatience = 15 * time.Second, time.Second
)

// A TableCount has the changes of a table that Kafka has acknowledged.
type TableCount struct {
	Name      string   `json:"name"`
	Topics    []string `json:"topics"`
	Reads     int64    `json:"reads"`
	Inserts   int64    `json:"inserts"`
	Updates   int64    `json:"updates"`
	Deletes   int64    `json:"deletes"`
	Truncates int64    `json:"truncates"`
	// LastChange is in milliseconds since 1970.
	LastChange int64 `json:"last_change,omitempty"`
	// Problem says why its changes do not arrive.
	Problem string `json:"problem,omitempty"`
}

func (t *TableCount) count(op byte) {
	switch op {
	case 'r':
		t.Reads++
	case 'c':
		t.Inserts++
	case 'u':
		t.Updates++
	case 'd':
		t.Deletes++
	case 't':
		t.Truncates++
	}
}

// A census counts by table. The zero value is ready.
type census struct {
	mu      sync.Mutex
	byTable map[string]*TableCount
}

// add notes the topics of a flight that has landed, and with a batch's last counts its changes.
func (t *census) add(f *flight, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var table *TableCount
	next, millis := 0, now.UnixMilli()
	for _, c := range f.batch.Changes {
		if table == nil || table.Name != c.Table {
			if table = t.of(c.Table); table == nil {
				continue
			}
		}
		for ; next < len(f.origins) && f.origins[next] < int(c.End); next++ {
			if topic := f.records[next].Topic; f.origins[next] >= int(c.First) && len(table.Topics) < mostTopics && !slices.Contains(table.Topics, topic) {
				table.Topics = append(table.Topics, strings.Clone(topic))
			}
		}
		if f.last {
			table.count(c.Op)
			table.LastChange = millis
		}
	}
}

func (t *census) of(name string) *TableCount {
	table := t.byTable[name]
	if table == nil && name != "" && len(t.byTable) < mostTables {
		if table = (&TableCount{Name: name}); t.byTable == nil {
			t.byTable = map[string]*TableCount{}
		}
		t.byTable[name] = table
	}
	return table
}

func (t *census) copy() map[string]TableCount {
	t.mu.Lock()
	defer t.mu.Unlock()
	all := make(map[string]TableCount, len(t.byTable))
	for name, table := range t.byTable {
		one := *table
		one.Topics = slices.Clone(table.Topics)
		all[name] = one
	}
	return all
}

// A listing is the captured tables as the sources last gave them.
type listing struct {
	mu     sync.Mutex
	tables []tabular.Table
	known  bool
	next   time.Time
}

// captured gives the previous answer if the sources do not stream, or are slow.
func (p *Pipeline) captured(ctx context.Context) (_ []tabular.Table, known bool) {
	l := &p.counts.listing
	l.mu.Lock()
	defer l.mu.Unlock()
	sources, running := p.Tables()
	if !running || time.Now().Before(l.next) {
		return l.tables, l.known
	}
	ctx, cancel := context.WithTimeout(ctx, listPatience)
	defer cancel()
	var all []tabular.Table
	for _, source := range sources {
		tables, err := source.List(ctx)
		if err != nil {
			if l.known && ctx.Err() != nil {
				l.next = time.Now().Add(listEvery)
			}
			return l.tables, l.known
		}
		all = append(all, tables...)
	}
	l.tables, l.known, l.next = all, true, time.Now().Add(listEvery)
	return all, true
}

// TableCounts has the tables that have had a change, and if it is complete all captured
// ones. Any goroutine may call it.
func (p *Pipeline) TableCounts(ctx context.Context) (tables []TableCount, complete bool) {
	captured, complete := p.captured(ctx)
	all := p.counts.census.copy()
	for _, t := range captured {
		one := all[t.Name]
		if one.Name = t.Name; t.Unfit != nil {
			one.Problem = t.Unfit.Error()
		}
		if one.Topics == nil && t.Topic != "" && len(p.opts.Transforms) == 0 && p.opts.Processor == nil {
			one.Topics = []string{t.Topic}
		}
		all[t.Name] = one
	}
	for _, one := range all {
		if one.Topics == nil {
			one.Topics = []string{}
		}
		tables = append(tables, one)
	}
	return tables, complete
}
