package reload

import (
	"bytes"
	"compress/flate"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect/tabular"
)

const (
	// keepEnded is how long the offset tells of a reload that has ended, for a client that
	// has missed the end over a restart.
	keepEnded = 10 * time.Minute
	// mostEnded is how many of them are listed after that.
	mostEnded = 100
	// mostStrays is how many rows wait to be read again, and mostStrayBytes what their keys
	// may add to the offset. For more, the whole table is read again.
	mostStrays, mostStrayBytes = 1000, 64 << 10
	// largestQueue leaves the offset far below the brokers' default limit of a record.
	largestQueue = 256 << 10
)

// An entry is the reload of one table.
type entry struct {
	ID        string `json:"id"`
	Table     string `json:"table"`
	Blocking  bool   `json:"blocking,omitempty"`
	Where     string `json:"where,omitempty"`
	Statement string `json:"statement,omitempty"`
	Surrogate string `json:"surrogate,omitempty"`

	// Order names the columns that After and Through are in, from when it has begun. Rows
	// beyond Through have come since, so the stream has them.
	Order   []string `json:"order,omitempty"`
	After   Cursor   `json:"after,omitempty"`
	Through Cursor   `json:"through,omitempty"`
	// Scanned is set once After has reached the end.
	Scanned bool `json:"scanned,omitempty"`
	// Strays are rows that may have moved out of the scan's way, by a change that lacked
	// some of their values. Again stands for too many.
	Strays []Cursor `json:"strays,omitempty"`
	Again  bool     `json:"again,omitempty"`
	Rows   int64    `json:"rows,omitempty"`
	// Chunks counts those that were read, of about Total rows in all.
	Chunks int64 `json:"chunks,omitempty"`
	Total  int64 `json:"total,omitempty"`

	// End is empty until it has ended, at Ended in seconds since the epoch.
	End   tabular.ReloadState `json:"end,omitempty"`
	Ended int64               `json:"ended,omitempty"`
	Error string              `json:"error,omitempty"`

	waiting string
	// strayBytes is the size of the values in Strays.
	strayBytes int
	// unstored is set while the offset with its end is not durable.
	unstored bool
}

func (n *entry) addStray(at Cursor) {
	if n.Again {
		return
	}
	size := n.strayBytes + bytesIn(at)
	if n.Again = len(n.Strays) >= mostStrays || size > mostStrayBytes; !n.Again {
		n.Strays, n.strayBytes = append(n.Strays, at), size
	}
}

func bytesIn(cursors ...Cursor) (size int) {
	for _, at := range cursors {
		for _, value := range at {
			size += len(value)
		}
	}
	return size
}

// swapStrays drops the first so many, which have been read, and adds some.
func (n *entry) swapStrays(read int, more []Cursor) {
	n.strayBytes -= bytesIn(n.Strays[:read]...)
	n.Strays = slices.Delete(n.Strays, 0, read)
	for _, at := range more {
		if !slices.ContainsFunc(n.Strays, func(stray Cursor) bool { return slices.Equal(stray, at) }) {
			n.addStray(at)
		}
	}
}

// fits reports whether its cursors are in an order, whose last columns identify a row.
func (n *entry) fits(order []string, identifying int) bool {
	return slices.Equal(n.Order, order) && (n.After == nil || len(n.After) == len(order)) && (n.Through == nil || len(n.Through) == len(order)) &&
		!slices.ContainsFunc(n.Strays, func(at Cursor) bool { return len(at) != identifying })
}

// rewind makes it read its table from the start.
func (n *entry) rewind() {
	n.Order, n.After, n.Through, n.Scanned = nil, nil, nil, false
	n.Strays, n.strayBytes, n.Again = nil, 0, false
}

// A queue is all that the offset says of reloads.
type queue struct {
	Entries []*entry `json:"tables,omitempty"`
	Paused  bool     `json:"paused,omitempty"`
	// Latest is the id of the latest incremental request, which Debezium's notifications have.
	Latest string `json:"latest,omitempty"`

	// Signals is where the signal topic goes on.
	Signals *topicPlace `json:"signals,omitempty"`
	// Included is set under reload.new.tables.
	Included *inclusion `json:"included,omitempty"`
}

// pending returns the entries of one manner that have not ended.
func (q *queue) pending(how Manner) (entries []*entry) {
	for _, n := range q.Entries {
		if n.End == "" && n.Blocking == (how == Blocking) {
			entries = append(entries, n)
		}
	}
	return entries
}

// next returns the entry to work on, paused or not. A blocking one goes first.
func (q *queue) next() (first *entry) {
	for _, n := range q.Entries {
		if n.End == "" && n.Blocking {
			return n
		} else if n.End == "" && first == nil {
			first = n
		}
	}
	return first
}

func namesOf(entries []*entry) string {
	names := make([]string, len(entries))
	for i, n := range entries {
		names[i] = n.Table
	}
	return strings.Join(names, ",")
}

// recent returns a test for the entries that the offset keeps.
func (q *queue) recent(now time.Time) func(*entry) bool {
	busy := map[string]bool{}
	for _, n := range q.Entries {
		busy[n.ID] = busy[n.ID] || n.End == ""
	}
	return func(n *entry) bool { return busy[n.ID] || now.Sub(time.Unix(n.Ended, 0)) < keepEnded }
}

// forget drops what has ended long ago.
func (q *queue) forget(now time.Time) {
	surplus, isRecent := len(q.Entries)-mostEnded, q.recent(now)
	q.Entries = slices.DeleteFunc(q.Entries, func(n *entry) bool {
		if surplus <= 0 || isRecent(n) {
			return false
		}
		surplus--
		return true
	})
}

// encode gives JSON, which is deflated and in Base64 if it is long, or "" for nothing.
func (q *queue) encode(now time.Time) string {
	const longestPlain = 4 << 10
	kept, isRecent := queue{Signals: q.Signals, Included: q.Included}, q.recent(now)
	if q.next() != nil {
		kept.Paused, kept.Latest = q.Paused, q.Latest
	}
	for _, n := range q.Entries {
		if isRecent(n) {
			kept.Entries = append(kept.Entries, n)
		}
	}
	if kept.Entries == nil && kept.Signals == nil && kept.Included == nil {
		return ""
	}
	text, _ := json.Marshal(kept) // plain data cannot fail
	if len(text) <= longestPlain {
		return string(text)
	}
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.BestSpeed) // the level is valid, and a buffer takes all
	_, _ = w.Write(text)
	_ = w.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

func decodeQueue(text string) (q queue, err error) {
	var r io.Reader = strings.NewReader(text)
	if !strings.HasPrefix(text, "{") {
		r = io.LimitReader(flate.NewReader(base64.NewDecoder(base64.StdEncoding, r)), 256*largestQueue)
	}
	if err := json.NewDecoder(r).Decode(&q); err != nil || slices.Contains(q.Entries, nil) {
		return queue{}, fmt.Errorf("the offset's %q is not as spoor wrote it; stop the connector, and PATCH its offset without that key", keyQueue)
	}
	for _, n := range q.Entries {
		n.strayBytes = bytesIn(n.Strays...)
	}
	return q, nil
}

func (q *queue) list() []tabular.Reload {
	var list []tabular.Reload
	next := q.next()
	for _, n := range q.Entries {
		r := tabular.Reload{ID: n.ID, Table: n.Table, Blocking: n.Blocking, State: n.End, Rows: n.Rows, EstimatedRows: n.Total, Error: n.Error}
		switch {
		case n.unstored:
			r.State, r.Error = tabular.ReloadRunning, ""
		case n.End != "":
		case q.Paused && !n.Blocking:
			r.State = tabular.ReloadPaused
		case n == next:
			r.State, r.Waiting = tabular.ReloadRunning, n.waiting
		default:
			r.State = tabular.ReloadQueued
		}
		list = append(list, r)
	}
	return list
}
