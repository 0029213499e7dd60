package demo

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/cmd/internal/terminal"
)

// ANSI styles.
const (
	bold   = "1"
	dim    = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

var operations = map[string]struct{ name, style string }{
	"r": {"snapshot", cyan},
	"c": {"insert", green},
	"u": {"update", yellow},
	"d": {"delete", red},
	"t": {"truncate", red},
}

// A screen shows events and notes. Any goroutine may use it.
type screen struct {
	mu     sync.Mutex
	out    io.Writer
	styled bool
	err    error // the first, as when the reader of a pipe has gone
}

func newScreen(out io.Writer) *screen {
	return &screen{out: out, styled: terminal.Is(out) && os.Getenv("NO_COLOR") == ""}
}

func (s *screen) paint(style, text string) string {
	if !s.styled {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

func (s *screen) println(line string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		_, s.err = fmt.Fprintln(s.out, line)
	}
}

func (s *screen) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (s *screen) note(text string) { s.println(s.paint(dim, text)) }

// record shows a change event in short, and any other record as it is, since
// the user may have given the connector a transform.
func (s *screen) record(r *kgo.Record) {
	var event struct {
		Op            string
		Before, After row
	}
	name, style, details := "record", bold, string(r.Value)
	if r.Value == nil {
		name, style, details = "tombstone", dim, s.paint(dim, printable(string(r.Key)))
	} else if err := json.Unmarshal(r.Value, &event); err != nil || operations[event.Op].name == "" {
		details = printable(details)
	} else {
		name, style, details = operations[event.Op].name, operations[event.Op].style, s.change(event.Before, event.After)
	}
	s.println(fmt.Sprintf("%s  %s %-22s %s",
		s.paint(dim, r.Timestamp.Format(time.TimeOnly)), s.paint(style, fmt.Sprintf("%-9s", name)), r.Topic, details))
}

// change lists a row's columns; for an update, the first and those that differ.
func (s *screen) change(before, after row) string {
	if after == nil {
		before, after = nil, before
	}
	var parts []string
	for i, c := range after {
		label := s.paint(dim, printable(c.name)+"=")
		switch {
		case i < len(before) && before[i].value != c.value:
			parts = append(parts, label+printable(before[i].value)+" → "+s.paint(bold, printable(c.value)))
		case i == 0 || i >= len(before):
			parts = append(parts, label+printable(c.value))
		}
	}
	return strings.Join(parts, " ")
}

// printable keeps a record's content from steering the terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, terminal.Steers) {
		return strconv.Quote(text)
	}
	return text
}

// A row keeps its columns in order, which a map would not.
type row []column

type column struct{ name, value string }

func (r *row) UnmarshalJSON(text []byte) error {
	d := json.NewDecoder(bytes.NewReader(text))
	if opening, err := d.Token(); err != nil || opening != json.Delim('{') {
		return err
	}
	for d.More() {
		name, err := d.Token()
		if err != nil {
			return err
		}
		var value json.RawMessage
		if err := d.Decode(&value); err != nil {
			return err
		}
		*r = append(*r, column{fmt.Sprint(name), string(value)})
	}
	return nil
}
