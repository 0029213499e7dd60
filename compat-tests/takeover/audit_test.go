//go:build large

package takeover

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
)

type event struct {
	Op          string
	After       *struct{ Version int }
	Transaction *struct {
		ID    string
		Order int `json:"total_order"`
	}
}

// parse returns a record's event, and its text in a [history].
func (c *cluster) parse(record *kgo.Record) (e event, text string) {
	c.Helper()
	if record.Value == nil {
		return e, tombstone
	}
	if c.Must(json.Unmarshal(record.Value, &e)); e.After != nil {
		return e, fmt.Sprint(e.Op, " ", e.After.Version)
	}
	return e, e.Op
}

// audit holds a connector's topics to the workload's history.
func (r *relay) audit(connector string) {
	r.Helper()
	var (
		got        = history{}
		partitions = map[int]int32{}
		orders     = map[string][]int{} // the total_order of each transaction's events
		findings   []string
	)
	for _, record := range r.kafka.Read(r, r.topic(connector)) {
		id := idOf(record)
		e, text := r.parse(record)
		if p, seen := partitions[id]; seen && p != record.Partition {
			findings = append(findings, fmt.Sprintf("row %d is in partitions %d and %d", id, p, record.Partition))
		}
		got[id], partitions[id] = append(got[id], text), record.Partition
		if e.Transaction != nil {
			xid := r.xidOf(e.Transaction.ID)
			orders[xid] = append(orders[xid], e.Transaction.Order)
		}
	}

	want := r.history()
	for _, id := range slices.Sorted(maps.Keys(want)) {
		if !slices.Equal(got[id], want[id]) {
			findings = append(findings, fmt.Sprintf("row %d has the events %q, want %q", id, got[id], want[id]))
		}
		delete(got, id)
	}
	if len(got) > 0 {
		findings = append(findings, fmt.Sprintf("nobody has written %v", got))
	}
	if findings = append(findings, r.auditMetadata(connector, orders)...); len(findings) > 0 {
		r.Errorf("connector %s has %d faults:\n%s", r.prefix(connector), len(findings), strings.Join(findings[:min(len(findings), 10)], "\n"))
	}
}

// xidOf leaves out PostgreSQL's LSN, which differs from event to event.
func (c *cluster) xidOf(transactionID string) string {
	if c.db == nil {
		return transactionID
	}
	xid, _, _ := strings.Cut(transactionID, ":")
	return xid
}

// marks lists what the transaction topic has of each, as in "END 3".
func (r *relay) marks(connector string) map[string][]string {
	r.Helper()
	marks := map[string][]string{}
	for _, record := range r.kafka.Read(r, r.prefix(connector)+".transaction") {
		var mark struct {
			Status, ID string
			Count      int `json:"event_count"`
		}
		r.Must(json.Unmarshal(record.Value, &mark))
		marks[r.xidOf(mark.ID)] = append(marks[r.xidOf(mark.ID)], fmt.Sprint(mark.Status, " ", mark.Count))
	}
	return marks
}

// auditMetadata wants one BEGIN, events that count from 1, and one END with their number.
func (r *relay) auditMetadata(connector string, orders map[string][]int) (findings []string) {
	r.Helper()
	if wanted := connectors[connector]["provide.transaction.metadata"] != ""; wanted != (len(orders) > 0) {
		findings = append(findings, fmt.Sprintf("%d transactions have metadata", len(orders)))
	}
	marks := r.marks(connector)
	for _, xid := range slices.Sorted(maps.Keys(orders)) {
		order := orders[xid]
		slices.Sort(order)
		slices.Sort(marks[xid])
		n, last := len(order), order[len(order)-1]
		if last != n || len(slices.Compact(order)) != n || !slices.Equal(marks[xid], []string{"BEGIN 0", fmt.Sprint("END ", n)}) {
			findings = append(findings, fmt.Sprintf("transaction %s has %d events that count up to %d, and the marks %q", xid, n, last, marks[xid]))
		}
	}
	return findings
}
