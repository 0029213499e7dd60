package processors

import (
	"errors"
	"fmt"
	"log/slog"
	"testing"

	"github.com/spoorcdc/spoor/connect"
)

func TestRowGivesATombstoneAndThenTheRowForAChangeOfKey(t *testing.T) {
	oldKey, newKey, row := connect.Text("1"), connect.Text("2"), connect.Text("row")
	for name, ops := range map[string][]connect.Operation{
		"as one update": {{Kind: connect.OpUpdate, OldKey: oldKey, Key: newKey, After: row}},
		"as SQL Server has it": {
			{Kind: connect.OpDelete, Key: oldKey, Before: row, After: connect.Data{Schema: row.Schema}},
			{Kind: connect.OpInsert, Key: newKey, After: row},
		},
	} {
		step, out, got := startRow(connect.Config{}, slog.New(slog.DiscardHandler)), new(output), ""
		for i := range ops {
			if err := step(&ops[i], out); err != nil {
				t.Fatal(err)
			}
		}
		for _, r := range out.records {
			got += fmt.Sprintf("%s null=%t; ", r.Key.Text(), r.Value.IsNull())
		}
		if got != "1 null=true; 2 null=false; " {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestRowTakesNoEventWithoutImagesForADelete(t *testing.T) {
	step, out := startRow(connect.Config{}, slog.New(slog.DiscardHandler)), new(output)
	if err := step(&connect.Operation{Kind: connect.OpInsert, Key: connect.Text("1")}, out); !errors.Is(err, errNoImages) || len(out.records) > 0 {
		t.Errorf("got %v and %d records", err, len(out.records))
	}
}
