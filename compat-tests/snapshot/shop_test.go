package snapshot

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// padding is the bytes that each row is filled with.
const padding = 1000

// A shop is a database, and what its tables should hold.
type shop struct {
	testbed.Test
	db     *testbed.AnyDatabase
	random *rand.Rand
	tables []*table
}

func newShop(t *testing.T, server string) *shop {
	return &shop{Test: testbed.Test{T: t}, db: testbed.NewAnyDatabase(t, server), random: rand.New(rand.NewPCG(1, 2))}
}

// A table has a key, and rows that are told apart by their tags.
type table struct {
	name string
	keyKind
	rows map[int]int // n by tag
	used int         // keys
}

// A keyKind is the columns of a key, and their values for each number.
type keyKind struct {
	// columns are named a, b and so on. suffix follows the definition.
	columns, suffix string
	values          func(i int) []string
}

// scatter spreads numbers over the keys, so that a row can move in either direction.
func scatter(i int) int { return i * 7919 % 10007 }

func oneColumn(columnType, format string) keyKind {
	return keyKind{columns: "a " + columnType + " NOT NULL, PRIMARY KEY (a)", values: func(i int) []string { return []string{fmt.Sprintf(format, i)} }}
}

var byNumber = oneColumn("int", "%d")

func (r *shop) create(name string, kind keyKind, rows int) *table {
	r.Helper()
	tb := &table{name: name, keyKind: kind, rows: map[int]int{}}
	r.tables = append(r.tables, tb)
	for statement := range strings.SplitSeq(fmt.Sprintf("CREATE TABLE %s (tag int NOT NULL, n int, pad varchar(%d), %s) %s", name, padding, kind.columns, kind.suffix), ";") {
		r.db.Exec(r, statement)
	}
	for ; rows > 0; rows -= 200 {
		r.insert(tb, min(rows, 200))
	}
	return tb
}

func (tb *table) nextKey() []string {
	tb.used++
	return tb.values(scatter(tb.used))
}

func (r *shop) insert(tb *table, rows int) {
	r.Helper()
	var values []string
	for range rows {
		key := strings.Join(tb.nextKey(), ", ")
		values, tb.rows[tb.used] = append(values, fmt.Sprintf("(%d, 0, '%s', %s)", tb.used, strings.Repeat("x", padding), key)), 0
	}
	r.db.Exec(r, "INSERT INTO "+tb.name+" VALUES "+strings.Join(values, ", "))
}

// churn deletes, updates and moves so many rows, and inserts as many.
func (r *shop) churn(tb *table, rows int) {
	r.Helper()
	tags := slices.Sorted(maps.Keys(tb.rows))
	r.random.Shuffle(len(tags), func(i, j int) { tags[i], tags[j] = tags[j], tags[i] })
	for some := range slices.Chunk(tags[:3*rows], 3) {
		var moves []string
		for i, value := range tb.nextKey() {
			moves = append(moves, fmt.Sprintf("%c = %s", 'a'+i, value))
		}
		r.db.Exec(r, fmt.Sprintf("DELETE FROM %s WHERE tag = %d", tb.name, some[0]), fmt.Sprintf("UPDATE %s SET n = n + 1 WHERE tag = %d", tb.name, some[1]),
			fmt.Sprintf("UPDATE %s SET %s WHERE tag = %d", tb.name, strings.Join(moves, ", "), some[2]))
		delete(tb.rows, some[0])
		tb.rows[some[1]]++
	}
	r.insert(tb, rows)
}

func (r *shop) nameOf(tb *table) string {
	return strings.TrimPrefix(r.db.Topic(tb.name), r.db.Name+".")
}

// A fold is the last record of each key.
type fold struct {
	rows map[string]row
	// reads counts the r events of each key.
	reads map[string]int
	marks []string
	// history has each key's values of n.
	history map[string][]int
}

type row struct {
	Tag, N int
	Pad    string
}

func newFold() *fold {
	return &fold{rows: map[string]row{}, reads: map[string]int{}, history: map[string][]int{}}
}

func (f *fold) apply(r *shop, key, value []byte) {
	var event struct {
		Op     string
		After  *row
		Source struct{ Snapshot string }
	}
	if value != nil {
		r.Must(json.Unmarshal(value, &event))
	}
	if event.After == nil {
		delete(f.rows, string(key))
		return
	}
	if key == nil {
		key = fmt.Append(nil, event.After.Tag)
	}
	if event.After.Pad == "__debezium_unavailable_value" {
		event.After.Pad = f.rows[string(key)].Pad
	}
	f.history[string(key)] = append(f.history[string(key)], event.After.N)
	if f.rows[string(key)] = *event.After; event.Op == "r" {
		f.reads[string(key)]++
		f.marks = append(f.marks, event.Source.Snapshot)
	}
}

func (f *fold) rereads() int { return len(f.marks) - len(f.reads) }

func (f *fold) check(tb *table) error {
	for key, got := range f.rows {
		if n, ok := tb.rows[got.Tag]; !ok || n != got.N || len(got.Pad) < padding {
			return fmt.Errorf("%s: key %s has tag %d, n = %d and %d bytes; the table has that tag (%t) with n = %d", tb.name, key, got.Tag, got.N, len(got.Pad), ok, n)
		}
	}
	if len(f.rows) != len(tb.rows) {
		return fmt.Errorf("%s has %d rows, and its fold %d", tb.name, len(tb.rows), len(f.rows))
	}
	return nil
}
