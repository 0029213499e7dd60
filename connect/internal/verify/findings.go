package verify

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
)

var kindNames = [...]string{
	missing: "missing", extra: "extra", different: "different", shared: "shared", placeholder: "placeholder", defaulted: "default", undecided: "undecided",
}

// kindOrder is that of a report.
var kindOrder = []string{"missing", "extra", "different", "shared", "placeholder", "default", "undecided"}

// findings counts the outcomes of a comparison, and lists the first.
type findings struct {
	// limit is for each kind, and room for all.
	limit, room   int
	rows, records int64
	// kinds has the keys that were found, and cured those of them that are so no longer.
	kinds, cured [undecided + 1]int64
	listed       []Finding
	// columns has those that any key of a kind had it in.
	columns [undecided + 1][]string
	doubts  []string
}

// add returns the finding's place in the list, from 1, or 0.
func (f *findings) add(k kind, columns []string, reason string, describe func() Finding) int {
	for _, name := range columns {
		if !slices.Contains(f.columns[k], name) {
			f.columns[k] = append(f.columns[k], name)
		}
	}
	if k == undecided && !slices.Contains(f.doubts, reason) {
		f.doubts = append(f.doubts, reason)
	}
	if f.kinds[k]++; f.kinds[k] > int64(f.limit) || len(f.listed) >= f.room {
		return 0
	}
	finding := describe()
	finding.Kind, finding.Columns, finding.Reason = kindNames[k], columns, reason
	f.listed = append(f.listed, finding)
	return len(f.listed)
}

// refile gives another kind to the finding of a key that is published again once more.
func (f *findings) refile(s suspicion, now kind) {
	f.kinds[s.repaired]--
	if f.kinds[now]++; s.listed > 0 {
		f.listed[s.listed-1].Kind = kindNames[now]
	}
}

// noteRepair takes the outcome for a key that was published again.
func (f *findings) noteRepair(s suspicion, now kind) {
	if !now.isEqual() && now != defaulted {
		if s.listed > 0 {
			f.listed[s.listed-1].Reason = "it was published again, and is " + kindNames[now] + " still"
		}
		return
	}
	if f.cured[s.repaired]++; !now.isEqual() {
		f.kinds[now]++
	}
	if s.listed > 0 {
		f.listed[s.listed-1].Repaired = true
	}
}

func (f *findings) left(kinds ...kind) (n int64) {
	for _, k := range kinds {
		n += f.kinds[k] - f.cured[k]
	}
	return n
}

func (c *comparison) result() Result {
	f := c.findings
	r := Result{Verdict: Equal, Rows: f.rows, Records: f.records, Findings: f.listed, Notes: c.notes(), Counts: Counts{
		Missing: f.kinds[missing], Extra: f.kinds[extra], Different: f.kinds[different], Shared: f.kinds[shared],
		Placeholder: f.kinds[placeholder], Default: f.kinds[defaulted], Undecided: f.kinds[undecided],
	}}
	for _, n := range f.cured {
		r.Counts.Repaired += n
	}
	switch {
	case f.left(missing, extra, different, shared) > 0:
		r.Verdict = Different
	case f.left(placeholder, defaulted, undecided) > 0:
		r.Verdict = Undecided
	}
	slices.SortFunc(r.Findings, func(a, b Finding) int {
		// By length first, which puts 9 before 10.
		return cmp.Or(slices.Index(kindOrder, a.Kind)-slices.Index(kindOrder, b.Kind), len(a.Key)-len(b.Key), bytes.Compare(a.Key, b.Key))
	})
	return r
}

func (c *comparison) notes() (notes []string) {
	f := c.findings
	note := func(when bool, format string, args ...any) {
		if text := fmt.Sprintf(format, args...); when && !slices.Contains(notes, text) {
			notes = append(notes, text)
		}
	}
	in := func(k kind) string { return strings.Join(f.columns[k], ", ") }
	for _, t := range c.tables {
		for _, omission := range t.omissions {
			note(f.kinds[missing]+f.kinds[extra]+f.kinds[different] > 0, "%s", omission)
		}
		note(t.dropsDeletes && f.kinds[extra] > 0, "The transforms leave nothing in the topic that tells a delete, so deleted rows stay, and a repair cannot remove them.")
	}
	note(f.kinds[shared] > 0, "Rows with different values have the same key, and a fold keeps only one. Make the key unique, or tell the tables apart with rules.NAME.key.tag.")
	note(f.kinds[placeholder] > 0, "For %s, the topic has only the placeholder of an unchanged value. A repair publishes the values.", in(placeholder))
	note(f.kinds[equalCarried] > 0, "Keys whose last record has a placeholder: %d. They are equal only for a consumer that carries values over it, and compaction would lose those.", f.kinds[equalCarried])
	note(f.kinds[placeholder]+f.kinds[equalCarried] > 0, "REPLICA IDENTITY FULL on the table ends placeholders, as does ReselectColumnsPostProcessor.")
	note(f.kinds[defaulted] > 0, "Defaults stand in place of NULL in %s. Set %s, and then repair.", cmp.Or(in(defaulted), "some columns"), strings.Join(c.rows.keepNull, " and "))
	note(f.kinds[equalCut] > 0, "Keys with strings that were cut to fit a record: %d. They are equal as far as they go.", f.kinds[equalCut])
	for _, doubt := range f.doubts {
		note(true, "A key is undecided where %s.", doubt)
	}
	note(c.records.keyless > 0, "Records with no key, which are no part of the fold: %d.", c.records.keyless)
	return notes
}
