package reloading

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/cmd/internal/terminal"
	"github.com/spoorcdc/spoor/connect/tabular"
)

const (
	barWidth = 20
	// lineWidth keeps the line that is drawn over on one row of a terminal.
	lineWidth = 79
	// plainEvery is how often a line of progress goes to a file or a pipe.
	plainEvery = 5 * time.Second
)

// A display prints a line for each table that has ended, and a bar for the one at hand.
type display struct {
	out            io.Writer
	json, terminal bool

	shown map[int]tabular.Reload // by its place in the list
	// first is when the table at hand was first seen to run, and how far it was then.
	first struct {
		table string
		at    time.Time
		rows  int64
	}
	drawn   bool // a terminal's last line is the bar
	printed time.Time
	note    string
}

func newDisplay(o Options) *display {
	return &display{out: o.Out, json: o.JSON, terminal: terminal.Is(o.Out), shown: map[int]tabular.Reload{}}
}

func (d *display) list(reloads []tabular.Reload) (err error) {
	if len(reloads) == 0 && !d.json {
		return d.println("There are no reloads.")
	}
	for i := 0; i < len(reloads) && err == nil; i++ {
		err = d.print(reloads[i])
	}
	return err
}

func (d *display) print(r tabular.Reload) error {
	if d.json {
		return json.NewEncoder(d.out).Encode(r)
	}
	line := fmt.Sprintf("%s: %s, %s rows", r.Table, strings.ToLower(string(r.State)), grouped(r.Rows))
	if r.Error+r.Waiting != "" {
		line += "; " + r.Error + r.Waiting
	}
	return d.println(line)
}

func (d *display) println(line string) error {
	d.close()
	_, err := fmt.Fprintln(d.out, terminal.OneLine(line))
	return err
}

// close takes the bar away.
func (d *display) close() {
	if d.drawn {
		_, _ = fmt.Fprint(d.out, "\r\x1b[K") // the next write reports a failure
	}
	d.drawn = false
}

// show takes the same reloads each time. outage, if set, says why they are out of date.
func (d *display) show(reloads []tabular.Reload, outage error, now time.Time) error {
	var current *tabular.Reload
	for i, r := range reloads {
		if was := d.shown[i]; d.json && was != r || r.State.HasEnded() && !was.State.HasEnded() {
			if err := d.print(r); err != nil {
				return err
			}
		}
		if d.shown[i] = r; !r.State.HasEnded() && (current == nil || current.State == tabular.ReloadQueued && r.State == tabular.ReloadRunning) {
			current = &reloads[i]
		}
	}
	if current == nil || d.json {
		return nil
	}
	note := current.Waiting
	if outage != nil {
		note = outage.Error()
	}
	if note != d.note && note != "" {
		if err := d.println("Waiting: " + note); err != nil {
			return err
		}
	}
	d.note = note
	return d.draw(d.progress(*current, now), now)
}

func (d *display) draw(line string, now time.Time) (err error) {
	if d.terminal {
		text := []rune(terminal.OneLine(line))
		_, err = fmt.Fprint(d.out, "\r", string(text[max(len(text)-lineWidth, 0):]), "\x1b[K")
		d.drawn = true
	} else if now.Sub(d.printed) >= plainEvery {
		d.printed, err = now, d.println(line)
	}
	return err
}

// progress stays short of the end, since the total is an estimate.
func (d *display) progress(r tabular.Reload, now time.Time) string {
	line, first := r.Table+" ", &d.first
	if first.table != r.Table || r.State != tabular.ReloadRunning || r.Rows < first.rows {
		first.table, first.at, first.rows = r.Table, now, r.Rows
	}
	if r.EstimatedRows > 0 {
		done := min(float64(r.Rows)/float64(r.EstimatedRows), 0.99)
		filled := int(done * barWidth)
		line += fmt.Sprintf("[%s%s] %2d%% ", strings.Repeat("#", filled), strings.Repeat("-", barWidth-filled), int(100*done))
	}
	if line += grouped(r.Rows) + " rows"; r.State != tabular.ReloadRunning {
		return line + ", " + strings.ToLower(string(r.State))
	}
	if elapsed := now.Sub(first.at).Seconds(); elapsed >= 1 && r.Rows > first.rows {
		rate := float64(r.Rows-first.rows) / elapsed
		if line += ", " + grouped(int64(rate)) + "/s"; r.EstimatedRows > r.Rows {
			line += fmt.Sprintf(", %v left", time.Duration(float64(r.EstimatedRows-r.Rows)/rate+1)*time.Second)
		}
	}
	return line
}

func grouped(n int64) string {
	text := strconv.FormatInt(n, 10)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}
