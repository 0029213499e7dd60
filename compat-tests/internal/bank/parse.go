package bank

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/compat-tests/internal/audit"
)

// ParseEvent reads a record of one of the bank's topics, in JSON without schemas.
func ParseEvent(topic string, key, value []byte) (audit.Event, error) {
	var id struct{ ID int64 }
	if err := json.Unmarshal(key, &id); err != nil {
		return audit.Event{}, fmt.Errorf("key %q of %s: %w", key, topic, err)
	}
	e := audit.Event{Key: audit.Key{Table: topic[strings.LastIndex(topic, ".")+1:], ID: id.ID}, Op: audit.Tombstone}
	if value == nil {
		return e, nil
	}
	var envelope struct {
		Op     audit.Op
		After  map[string]any
		Source struct{ Snapshot string }
	}
	decoder := json.NewDecoder(bytes.NewReader(value))
	decoder.UseNumber()
	if err := decoder.Decode(&envelope); err != nil {
		return e, fmt.Errorf("value of %s: %w", e.Key, err)
	}
	if e.Op = envelope.Op; e.Op == audit.Read && envelope.Source.Snapshot == "incremental" {
		e.Op = audit.Reloaded
	}
	if envelope.After == nil {
		return e, nil
	}
	h, err := parseRow(e.Key.Table, envelope.After)
	if err == nil && h.Key != e.Key {
		err = fmt.Errorf("the record with key %s holds %s", e.Key, h.Key)
	}
	e.Row = h.Row
	return e, err
}

func parseRow(table string, columns map[string]any) (h holding, err error) {
	number := func(column string) int64 {
		n, parseErr := strconv.ParseInt(fmt.Sprint(columns[column]), 10, 64)
		err = errors.Join(err, parseErr)
		return n
	}
	h.Table, h.ID, h.Amount, h.Stamp = table, number("id"), number("amount"), fmt.Sprint(columns["stamp"])
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		if columns[name] != nil && name != "id" && name != "amount" && name != "stamp" {
			h.Extra += formatExtra(name, columns[name])
		}
	}
	if err != nil {
		err = fmt.Errorf("row %v of %s: %w", columns, table, err)
	}
	return h, err
}

func formatExtra(column string, value any) string { return fmt.Sprintf("%s=%v;", column, value) }
