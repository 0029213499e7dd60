package reload

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect/pattern"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

// How a table's scan has ended, in Debezium's words.
const (
	statusSucceeded = "SUCCEEDED"
	statusEmpty     = "EMPTY"
	statusKeyless   = "NO_PRIMARY_KEY"
	statusSkipped   = "SKIPPED"
	statusFailed    = "SQL_EXCEPTION"
	statusUnknown   = "UNKNOWN_SCHEMA"
)

var unquote = strings.NewReplacer(`"`, "", "`", "", `\`, "")

// matches reports whether a name, which may be quoted or a regular expression, is that
// of a table. One with three parts may go without its database.
func matches(name string, id capture.TableID) bool {
	names := []string{id.String()}
	if id.Database != "" && id.Schema != "" {
		names = append(names, id.Schema+"."+id.Name)
	}
	return matchesAny(name, names...)
}

func matchesAny(name string, names ...string) bool {
	if name = strings.TrimSpace(name); slices.Contains(names, name) || slices.Contains(names, unquote.Replace(name)) {
		return true
	}
	p, err := pattern.Compile(name)
	return err == nil && slices.ContainsFunc(names, func(name string) bool { ok, _ := p.Matches(name); return ok })
}

// choose returns the tables that names match, each once and in the names' order. A name
// that is a table's very own means no other.
func choose(l listing, names []string) (chosen []Table, unmatched []string) {
	taken := map[capture.TableID]bool{}
	for _, name := range names {
		var found []Table
		if t, ok := l.named(name); ok {
			found = []Table{t}
		} else if found = slices.DeleteFunc(slices.Clone(l.tables), func(t Table) bool { return !matches(name, t.ID) }); len(found) == 0 {
			unmatched = append(unmatched, name)
		}
		for _, t := range found {
			if !taken[t.ID] {
				chosen, taken[t.ID] = append(chosen, t), true
			}
		}
	}
	return chosen, unmatched
}

var errQueueFull = errors.New("too many tables are waiting to be reloaded for the connector's offset to hold them; ask for fewer at a time")

// enqueue needs the mutex, as do the other methods of this file.
func (e *Engine) enqueue(entries []*entry) error {
	q, now := &e.queue, time.Now()
	if len(entries) == 0 {
		return nil
	}
	q.forget(now)
	if more := (queue{Entries: slices.Concat(q.Entries, entries)}); len(more.encode(now)) > largestQueue {
		return errQueueFull
	}
	wasIdle := q.pending(Incremental) == nil
	q.Entries, e.mustStore = append(q.Entries, entries...), true
	e.log.Info("A reload is queued", "id", entries[0].ID, "tables", namesOf(entries), "blocking", entries[0].Blocking)
	if !entries[0].Blocking {
		if q.Latest = entries[0].ID; wasIdle {
			e.notifyOfAll("STARTED")
			e.notifyOfAll("DATA_COLLECTIONS_RESOLVED")
		}
	}
	return nil
}

func (e *Engine) pause(paused bool) {
	if q := &e.queue; q.pending(Incremental) != nil && q.Paused != paused {
		q.Paused, e.mustStore = paused, true
		e.notifyOfAll(map[bool]string{true: "PAUSED", false: "RESUMED"}[paused])
		e.log.Info(map[bool]string{true: "Reloads are paused", false: "Reloads go on"}[paused])
	}
}

// stop ends the entries of the given manners whose tables names match, or all.
func (e *Engine) stop(names []string, manners ...Manner) {
	for _, how := range manners {
		stopped := slices.DeleteFunc(e.queue.pending(how), func(n *entry) bool {
			spellings := []string{n.Table}
			if parts := strings.Split(n.Table, "."); len(parts) == 3 {
				spellings = append(spellings, parts[1]+"."+parts[2])
			}
			return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return matchesAny(name, spellings...) })
		})
		for _, n := range stopped {
			e.end(n, tabular.ReloadStopped)
			e.log.Info("A reload is stopped", "id", n.ID, "table", n.Table, "rows", n.Rows)
		}
		if how == Incremental && len(stopped) > 0 && e.queue.pending(how) == nil {
			e.notify("ABORTED", "data_collections", namesOf(append(stopped[1:], stopped[0]))) // Debezium names the one at hand last
		}
	}
}

func (e *Engine) end(n *entry, how tabular.ReloadState) {
	n.rewind()
	n.End, n.Ended, n.unstored, n.Where, n.Statement, n.Surrogate, e.mustStore = how, time.Now().Unix(), true, "", "", "", true
}

// finish ends an entry whose table has been read, or cannot be.
func (e *Engine) finish(n *entry, status string, cause error) {
	if n.End != "" {
		return
	}
	if !n.Blocking {
		data := []string{"scanned_collection", n.Table, "total_rows_scanned", strconv.FormatInt(n.Rows, 10), "status", status}
		if status == statusSucceeded {
			data = append(data, "total_rows", strconv.FormatInt(n.Total, 10))
		}
		e.notifyOfAll("TABLE_SCAN_COMPLETED", data...)
	}
	if e.queue.Included.noteEnd(n, cause != nil); cause == nil {
		e.end(n, tabular.ReloadCompleted)
		e.log.Info("Reloaded a table", "id", n.ID, "table", n.Table, "rows", n.Rows)
	} else {
		e.end(n, tabular.ReloadFailed)
		n.Error = refusal(n.Table, cause).Error()
		e.emitter.Metrics().Value(failures).Add(1)
		e.log.Error("A reload has failed", "id", n.ID, "table", n.Table, "error", cause)
	}
	if !n.Blocking && e.queue.pending(Incremental) == nil {
		e.notify("COMPLETED")
	}
}

func refusal(table string, cause error) error {
	return fmt.Errorf("table %s cannot be reloaded: %w", table, cause)
}

// notify takes the notification's data as keys and values in turn.
func (e *Engine) notify(kind string, data ...string) {
	e.notices = append(e.notices, capture.Notification{ID: e.queue.Latest, Aggregate: capture.IncrementalSnapshot, Type: kind, Data: data})
}

func (e *Engine) notifyOfAll(kind string, data ...string) {
	if e.emitter.Notifies() {
		e.notify(kind, append(data, "data_collections", namesOf(e.queue.pending(Incremental)))...)
	}
}
