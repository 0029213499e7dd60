package move

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/cmd/internal/restclient"
)

// positions are the offsets of a connector, by the canonical text of their partitions.
type positions map[string]restclient.Entry

func positionsOf(entries []restclient.Entry) positions {
	p := positions{}
	for _, e := range entries {
		p[canonical(e.Partition)] = e
	}
	return p
}

// canonical is the same however Java or Go order keys and write strings and fractions.
func canonical(object map[string]json.RawMessage) string {
	values := map[string]any{}
	for key, text := range object {
		var value any = text
		if _, err := strconv.ParseInt(string(bytes.TrimSpace(text)), 10, 64); err != nil {
			_ = json.Unmarshal(text, &value) // it has been parsed once
		}
		values[key] = value
	}
	text, _ := json.Marshal(values) // it came from JSON
	return string(text)
}

func (p positions) texts() map[string]string {
	texts := map[string]string{}
	for partition, e := range p {
		texts[partition] = canonical(e.Offset)
	}
	return texts
}

func (p positions) equal(other positions) bool { return maps.Equal(p.texts(), other.texts()) }

// without drops some keys from each offset.
func (p positions) without(drop func(key string) bool) positions {
	rest := positions{}
	for partition, e := range p {
		e.Offset = maps.Clone(e.Offset)
		maps.DeleteFunc(e.Offset, func(key string, _ json.RawMessage) bool { return drop(key) })
		rest[partition] = e
	}
	return rest
}

// replacing returns the change that turns old into p.
func (p positions) replacing(old positions) []restclient.Entry {
	change := slices.Collect(maps.Values(p))
	for partition, e := range old {
		if _, kept := p[partition]; !kept {
			change = append(change, restclient.Entry{Partition: e.Partition})
		}
	}
	return change
}

// inSnapshot reports whether an offset is that of an unfinished snapshot of Debezium's.
func (p positions) inSnapshot() bool {
	for _, e := range p {
		begun := slices.Contains([]string{`true`, `"true"`, `"INITIAL"`}, string(e.Offset["snapshot"]))
		if begun && string(e.Offset["snapshot_completed"]) != "true" && string(e.Offset["last_snapshot_record"]) != "true" {
			return true
		}
	}
	return false
}

// String gives whoever has to finish a move by hand all that they need, for a source.
func (p positions) String() string {
	const most = 4
	switch {
	case len(p) == 0:
		return "none"
	case len(p) > most:
		return fmt.Sprintf("those of %d partitions", len(p))
	}
	var parts []string
	for _, partition := range slices.Sorted(maps.Keys(p)) {
		parts = append(parts, partition+" at "+canonical(p[partition].Offset))
	}
	return strings.Join(parts, ", ")
}
