package snapshot

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/offsets"
)

const (
	keySaved     = "spoor_snapshot"
	savedVersion = 1
)

// SavedIn returns the progress that an offset holds, or "".
func SavedIn(o offsets.Offset) string {
	text, _ := o[keySaved].(string)
	return text
}

// saved is progress as an offset holds it. Tables go by their place in a list that
// is kept apart, so that the offset stays small however many they are.
type saved struct {
	Version int `json:"version"`
	header
	// Done has the first table and the end of each run of finished ones.
	Done     [][2]int     `json:"done,omitempty"`
	DoneRows int64        `json:"done_rows,omitempty"`
	Begun    []savedTable `json:"begun,omitempty"`
}

// A header says what progress belongs to.
type header struct {
	// Epoch is the trail's. Its readers take a load for all rows, and in another epoch
	// they would not have those of earlier runs.
	Epoch  int64  `json:"epoch"`
	Origin string `json:"origin"`
	// List is the hash of the list, and Tables its length.
	List   string `json:"list"`
	Tables int    `json:"tables"`
}

type savedTable struct {
	Table int   `json:"table"`
	Rows  int64 `json:"rows"`
	// Left is empty if it cannot go on.
	Left []Range `json:"left,omitempty"`
}

// parseSaved returns progress only if it was saved in an epoch and for an origin.
func parseSaved(text string, epoch int64, origin string) (*saved, error) {
	s := &saved{}
	unreadable := json.Unmarshal([]byte(text), s) != nil || s.Version != savedVersion || s.Tables < 0 ||
		slices.ContainsFunc(s.Done, func(run [2]int) bool { return run[0] < 0 || run[0] > run[1] || run[1] > s.Tables }) ||
		slices.ContainsFunc(s.Begun, func(t savedTable) bool { return t.Table < 0 || t.Table >= s.Tables || t.Rows <= 0 })
	switch {
	case unreadable:
		return nil, errors.New("this spoor cannot read the offset's " + keySaved)
	case s.Origin != origin:
		return nil, errors.New("its progress belongs to another server or position")
	case s.Epoch != epoch:
		return nil, errors.New("the trail has started a new epoch, as after a change of the offset")
	}
	return s, nil
}

// progress is how far the batches have come, but for the ranges, which the board has.
type progress struct {
	header
	list []listed
	// pages is how many the state topic may have of any list, and kept is set once it has this one.
	pages int
	kept  bool

	resumed   bool
	done      []bool
	doneRows  int64
	remaining int
	// begun are the unfinished tables that have rows.
	begun []int
	rows  []int64
}

func (p *progress) encode(left func(table int) []Range) string {
	s := saved{Version: savedVersion, header: p.header, DoneRows: p.doneRows}
	for table, done := range p.done {
		if last := len(s.Done) - 1; done && last >= 0 && s.Done[last][1] == table {
			s.Done[last][1]++
		} else if done {
			s.Done = append(s.Done, [2]int{table, table + 1})
		}
	}
	for _, table := range p.begun {
		s.Begun = append(s.Begun, savedTable{table, p.rows[table], left(table)})
	}
	text, _ := json.Marshal(s) // numbers, strings and bytes cannot fail
	return string(text)
}

// restore takes over what still counts of s, whose list is then. It returns the ranges
// that remain of each table.
func (p *progress) restore(tables []Table, s *saved, then []listed) ([][]Range, capture.Outlook) {
	// A finished table has no rows here.
	reached, touched := map[string]savedTable{}, map[string]bool{}
	for _, run := range s.Done {
		for _, t := range then[run[0]:run[1]] {
			reached[t.Fingerprint], touched[t.Name] = savedTable{}, true
		}
	}
	for _, t := range s.Begun {
		reached[then[t.Table].Fingerprint], touched[then[t.Table].Name] = t, true
	}
	p.done, p.rows, p.remaining = make([]bool, len(tables)), make([]int64, len(tables)), len(tables)
	left, views := make([][]Range, len(tables)), make([]capture.TableOutlook, len(tables))
	for i, t := range tables {
		left[i], views[i] = []Range{{}}, capture.TableOutlook{Name: p.list[i].Name, State: capture.TableWaiting, Estimate: t.Estimate}
		switch was, same := reached[p.list[i].Fingerprint]; {
		case !same && touched[p.list[i].Name]:
			views[i].StartedAgain = "its definition, or that of its events, has changed"
		case !same:
		case was.Rows == 0:
			left[i], views[i].State = nil, capture.TableKept
			p.done[i], p.doneRows, p.remaining, p.resumed = true, s.DoneRows, p.remaining-1, true
		case t.canGoOn(was.Left):
			left[i], views[i].Rows = was.Left, was.Rows
			p.begun, p.rows[i], p.resumed = append(p.begun, i), was.Rows, true
		case t.Unlogged:
			views[i].StartedAgain = "the stream does not have its changes"
		default:
			views[i].StartedAgain = cmp.Or(t.Unordered, "it was not read in the order of its key")
		}
	}
	return left, capture.Outlook{Resumed: p.resumed, KeptRows: p.doneRows, Tables: views}
}

func (t *Table) canGoOn(left []Range) bool {
	misfits := func(k Key) bool { return k != nil && len(k) != t.Order }
	return t.Order > 0 && len(left) > 0 && !slices.ContainsFunc(left, func(r Range) bool { return misfits(r.After) || misfits(r.UpTo) })
}
