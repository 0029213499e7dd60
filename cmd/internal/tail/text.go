package tail

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/cmd/internal/terminal"
	"github.com/spoorcdc/spoor/offsets/trail"
)

// Text is for people: a line for each record, between a first and a last line
// for its transaction.
var Text = Layout{beginText, changeText, endText}

var operations = map[string]string{"r": "read", "c": "insert", "u": "update", "d": "delete", "t": "truncate", "m": "message"}

func beginText(b []byte, t *trail.Transaction) []byte {
	if t.NewEpoch {
		b = fmt.Appendf(b, "NEW EPOCH %d: the source did not go on from where it was\n", t.Epoch)
	}
	if t.Load {
		return fmt.Appendf(b, "SNAPSHOT %s\n", t.Time.UTC().Format(timeLayout))
	}
	return fmt.Appendf(b, "BEGIN %s %s\n", t.Time.UTC().Format(timeLayout), t.Position)
}

func changeText(b []byte, c trail.Change, _ tally) []byte {
	operation, ok := operations[c.Op]
	if !ok {
		operation = name(c.Op)
	}
	if len(c.Records) == 0 {
		return fmt.Appendf(b, "  %-8s %s (no record)\n", operation, name(c.Table))
	}
	for _, r := range c.Records {
		b = fmt.Appendf(b, "  %-8s %s/%d@%d ", operation, name(r.Topic), r.Partition, r.Offset)
		b = append(appendValue(append(appendData(b, payload(r.Key)), ' '), r), '\n')
		operation = "" // the further records of the same change
	}
	return b
}

func endText(b []byte, t *trail.Transaction, all tally) []byte {
	noun := "changes"
	if all.changes == 1 {
		noun = "change"
	}
	return fmt.Appendf(b, "END %d %s, bookmark %s\n\n", all.changes, noun, t.Bookmark)
}

// appendValue shows the rows of a change event, and any other value as it is.
func appendValue(b []byte, r *kgo.Record) []byte {
	if r.Value == nil {
		return append(b, "(tombstone)"...)
	}
	value := payload(r.Value)
	event := members(value)
	before, after := event["before"], event["after"]
	switch {
	case event["op"] == nil || event["source"] == nil || !isRow(before) && !isRow(after):
		return appendData(b, value)
	case !isRow(before):
		return appendData(b, after)
	case !isRow(after):
		return append(appendData(b, before), " -> (deleted)"...)
	}
	return appendData(append(appendData(b, before), " -> "...), after)
}

func isRow(data []byte) bool { return len(data) > 0 && data[0] == '{' }

// payload takes off the schema that JsonConverter adds by default.
func payload(data []byte) []byte {
	if m := members(data); len(m) == 2 && m["schema"] != nil && m["payload"] != nil {
		return m["payload"]
	}
	return data
}

// members is nil for anything but a JSON object.
func members(data []byte) (m map[string]json.RawMessage) {
	if json.Unmarshal(data, &m) != nil {
		return nil
	}
	return m
}

func appendData(b, data []byte) []byte {
	switch kindOf(data) {
	case null:
		return append(b, "null"...)
	case jsonText:
		return appendJSON(b, data)
	case plainText:
		return appendString(b, string(data))
	}
	return base64.StdEncoding.AppendEncode(append(b, "base64:"...), data)
}

// name quotes a name only if it must.
func name(s string) string {
	if !utf8.ValidString(s) || strings.ContainsFunc(s, terminal.Steers) {
		return string(appendString(nil, s))
	}
	return s
}
