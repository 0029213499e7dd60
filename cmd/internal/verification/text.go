package verification

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spoorcdc/spoor/cmd/internal/terminal"
	"github.com/spoorcdc/spoor/connect/worker"
)

func printRow(w io.Writer, cells ...string) {
	for i := range cells {
		cells[i] = terminal.Escape(cells[i])
	}
	fmt.Fprintln(w, strings.Join(cells, "\t"))
}

func printText(w io.Writer, job worker.Verification) error {
	if len(job.Topics) == 0 {
		return nil
	}
	var out bytes.Buffer
	table := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	printRow(table, "TABLE", "TOPIC", "ROWS", "VERDICT", "KEYS")
	for _, t := range job.Topics {
		names, rows := t.Tables[0], fmt.Sprint(t.Rows)
		if len(t.Tables) > 1 {
			names += fmt.Sprintf(" and %d more", len(t.Tables)-1)
		}
		if t.Verdict == "unjudged" {
			rows = ""
		}
		printRow(table, names, t.Topic, rows, t.Verdict, summary(t))
	}
	for _, t := range job.Topics {
		printDetails(table, t)
	}
	err := table.Flush()
	for line := range strings.Lines(out.String()) {
		if err == nil {
			_, err = fmt.Fprintln(w, strings.TrimRight(line, " \n"))
		}
	}
	return err
}

type count struct {
	kind string
	n    int64
}

func countsOf(t worker.VerifiedTopic) []count {
	c := t.Counts
	return slices.DeleteFunc([]count{
		{"missing", c.Missing}, {"extra", c.Extra}, {"different", c.Different}, {"shared", c.Shared},
		{"placeholder", c.Placeholder}, {"default", c.Default}, {"undecided", c.Undecided},
	}, func(c count) bool { return c.n == 0 })
}

func summary(t worker.VerifiedTopic) string {
	var parts []string
	for _, c := range countsOf(t) {
		parts = append(parts, fmt.Sprint(c.n, " ", c.kind))
	}
	text := strings.Join(parts, ", ")
	if t.Counts.Repaired > 0 {
		text += fmt.Sprintf("; %d repaired", t.Counts.Repaired)
	}
	return text
}

func printDetails(w io.Writer, t worker.VerifiedTopic) {
	if len(t.Findings)+len(t.Notes) == 0 && t.Reason == "" {
		return
	}
	fmt.Fprintln(w)
	printRow(w, strings.Join(t.Tables, ", "))
	if t.Reason != "" {
		printRow(w, "  Not compared: "+t.Reason)
	}
	unlisted := -int64(len(t.Findings))
	for _, c := range countsOf(t) {
		unlisted += c.n
	}
	for _, f := range t.Findings {
		var about []string
		if len(t.Tables) > 1 && f.Table != "" {
			about = append(about, "of "+f.Table)
		}
		if len(f.Columns) > 0 {
			about = append(about, "in "+strings.Join(f.Columns, ", "))
		}
		if f.Record != nil {
			about = append(about, fmt.Sprintf("at partition %d, offset %d", f.Record.Partition, f.Record.Offset))
		}
		if f.Repaired {
			about = append(about, "repaired")
		} else if f.Reason != "" && f.Kind != "undecided" { // the notes have those
			about = append(about, f.Reason)
		}
		printRow(w, "  "+f.Kind, string(f.Key), strings.Join(about, "; "))
	}
	if unlisted > 0 {
		printRow(w, fmt.Sprintf("  and %d more, which a higher --limit lists", unlisted))
	}
	for _, note := range t.Notes {
		printRow(w, "  "+note)
	}
}
