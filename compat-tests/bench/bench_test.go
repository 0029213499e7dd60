package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestCheckerFindsWrongOutput(t *testing.T) {
	record := func(key, row int64) *kgo.Record {
		return &kgo.Record{Key: fmt.Appendf(nil, `{"id":%d}`, key), Value: fmt.Appendf(nil, `{"before":null,"after":%s}}`, appendRow(nil, row))}
	}
	for _, c := range []struct {
		records []*kgo.Record
		inOrder bool
		want    string
	}{
		{[]*kgo.Record{record(5, 5), record(6, 6)}, true, "<nil>"},
		{[]*kgo.Record{record(6, 6), record(5, 5)}, false, "<nil>"},
		{[]*kgo.Record{record(6, 6), record(5, 5)}, true, "in the place of row 5"},
		{[]*kgo.Record{record(5, 5)}, true, "1 of 2 rows"},
		{[]*kgo.Record{record(5, 5), record(5, 5)}, false, "repeats row 5"},
		{[]*kgo.Record{record(5, 5), record(6, 7)}, true, "lacks the row"},
		{[]*kgo.Record{record(7, 7)}, false, "no id from 5 to 6"},
	} {
		check := newChecker(backlog{first: 5, rows: 2}, c.inOrder)
		for _, r := range c.records {
			check.visit(r)
		}
		if got := fmt.Sprint(check.verdict()); !strings.Contains(got, c.want) {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestReportComparesMedians(t *testing.T) {
	results := map[string][]result{
		spoorArm:    {{100, 5, 50, 900}, {900, 4, 50, 900}, {90, 6, 50, 900}},
		debeziumArm: {{50, 15, 500, 905}},
	}
	var out strings.Builder
	report(&out, workloads[0], results)
	got := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{"spoor 100 (90-900)", "ratio 2x 1/3 1/10", "target 1.2x met 1/4 MISSED 1/8 met"} {
		if !strings.Contains(got, want) {
			t.Errorf("the report lacks %q:\n%s", want, &out)
		}
	}
	if err := samePayloads(results); err != nil {
		t.Error(err)
	}
	if results[debeziumArm][0].payload = 1000; samePayloads(results) == nil {
		t.Error("payloads that differ by a tenth passed as equal")
	}
}
