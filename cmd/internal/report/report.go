// Package report prints the result of a validation.
package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spoorcdc/spoor/cmd/internal/terminal"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connect/worker"
)

// What is shown of a large database, unless all is asked for.
const (
	mostSamples  = 10
	mostOfAKind  = 10
	mostSQLLines = 5
)

// Options say what to print.
type Options struct{ All bool }

// JSON prints the report as the REST API gives it.
func JSON(out io.Writer, r worker.Report) error {
	var line strings.Builder
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(r); err != nil {
		return err
	}
	_, err := fmt.Fprintln(out, plain(strings.TrimSpace(line.String())))
	return err
}

// Text prints the tables and then the findings, which thereby stay on the screen.
func Text(out io.Writer, r worker.Report, opts Options) error {
	var b strings.Builder
	writeTables(&b, r, opts)
	writeFindings(&b, r.Findings, opts)
	if k := r.Kafka; k != nil && len(k.Brokers) > 0 {
		fmt.Fprintf(&b, "Kafka cluster %s has %s.\n", plain(k.ClusterID), count(len(k.Brokers), "broker"))
	}
	if len(r.Unchecked) > 0 {
		fmt.Fprintf(&b, "Not checked in full: %s.\n", plain(strings.Join(r.Unchecked, ", ")))
	}
	if r.Kafka == nil && r.Errors == 0 {
		b.WriteString("To check Kafka too, name worker.properties or --bootstrap-server.\n")
	}
	fmt.Fprintf(&b, "%s, %s, %s.\n", count(len(r.Tables), "table"), count(r.Errors, "error"), count(r.Warnings, "warning"))
	_, err := io.WriteString(out, b.String())
	return err
}

func writeTables(b *strings.Builder, r worker.Report, opts Options) {
	if len(r.Tables) == 0 {
		return
	}
	columns := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(columns, "TABLE\tTOPIC\tKEY")
	for _, t := range r.Tables {
		topic := cmp.Or(t.Topic, "-")
		if t.TopicExists != nil && !*t.TopicExists {
			topic += " (new)"
		}
		fmt.Fprintf(columns, "%s\t%s\t%s\n", plain(t.ID), plain(topic), plain(cmp.Or(strings.Join(t.Key, ", "), "none")))
	}
	_ = columns.Flush() // a Builder does not fail
	samples := 0
	for _, t := range r.Tables {
		if t.Sample == nil {
			continue
		}
		if samples++; samples <= mostSamples || opts.All {
			fmt.Fprintf(b, "\nAn insert into %s, with made-up values:\n  key    %s\n  value  %s\n", plain(t.ID), shown(t.Sample.Key), shown(t.Sample.Value))
		}
	}
	if samples > mostSamples && !opts.All {
		fmt.Fprintf(b, "\n--all shows %s.\n", count(samples-mostSamples, "more sample"))
	}
	b.WriteByte('\n')
}

func shown(value json.RawMessage) string { return plain(cmp.Or(string(value), "null")) }

func writeFindings(b *strings.Builder, findings []tabular.Finding, opts Options) {
	type kind struct {
		severity tabular.Severity
		code     string
	}
	seen, hidden := map[kind]int{}, 0
	for _, f := range findings {
		k := kind{f.Severity, f.Code}
		if seen[k]++; seen[k] > mostOfAKind && f.Table != "" && !opts.All {
			hidden++
			continue
		}
		fmt.Fprintf(b, "%-8s %s\n", strings.ToUpper(plain(string(f.Severity))), plain(f.Message))
		if f.Setting != "" && !strings.Contains(f.Message+f.Cure, f.Setting) {
			fmt.Fprintf(b, "  in     %s\n", plain(f.Setting))
		}
		fmt.Fprintf(b, "  cure   %s\n", plain(f.Cure))
		if lines := strings.Count(f.SQL, "\n"); lines > mostSQLLines && !opts.All {
			fmt.Fprintf(b, "         (--all shows its %d lines of SQL)\n", lines)
		} else {
			for line := range strings.Lines(f.SQL) {
				fmt.Fprintf(b, "         %s\n", plain(strings.TrimSuffix(line, "\n")))
			}
		}
		b.WriteByte('\n')
	}
	if hidden > 0 {
		fmt.Fprintf(b, "--all shows %s of these kinds.\n", count(hidden, "more finding"))
	}
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

var oneLine = strings.NewReplacer("\n", " ", "\t", " ")

// plain keeps a name from steering the terminal.
func plain(text string) string { return terminal.Escape(oneLine.Replace(text)) }
