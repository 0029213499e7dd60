package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestCheckerFindsWrongOutput(t *testing.T) {
	record := func(topic string, id int64, value string, parts ...any) *kgo.Record {
		return &kgo.Record{Topic: topic, Key: appendKey(nil, id), Value: fmt.Appendf(nil, value, parts...)}
	}
	in := func(topic string, key, row int64) *kgo.Record {
		return record(topic, key, `{"before":null,"after":%s}}`, appendRow(nil, row))
	}
	insert := func(id int64) *kgo.Record { return in("a", id, id) }
	change := func(id int64, after []byte) *kgo.Record {
		return record("a", id, `{"before":%s},"after":%s}}`, appendRow(nil, id), after)
	}
	updated := func(id int64) *kgo.Record { return change(id, appendUpdatedRow(nil, id)) }
	deleted := func(id int64) *kgo.Record {
		return record("a", id, `{"before":%s},"after":null}`, appendUpdatedRow(nil, id))
	}
	buried := func(id int64) *kgo.Record { return record("a", id, "") }
	type records = []*kgo.Record
	twoTables, wide, churn := layout{perTransaction: 1, tables: 2}, layout{perTransaction: 1, extraColumns: 1}, layout{perTransaction: 2, churn: true}
	for _, c := range []struct {
		layout  layout
		records records
		inOrder bool
		want    string
	}{
		{inBulk, records{insert(5), insert(6)}, true, "<nil>"},
		{inBulk, records{insert(6), insert(5)}, false, "<nil>"},
		{inBulk, records{insert(6), insert(5)}, true, "comes after row 6"},
		{inBulk, records{insert(5)}, true, "1 of 2 records"},
		{inBulk, records{insert(5), insert(5)}, false, "repeats row 5"},
		{inBulk, records{insert(5), in("a", 6, 7)}, true, `lacks {"id":6`},
		{inBulk, records{insert(7)}, false, "no id from 5 to 6"},
		{twoTables, records{in("b", 6, 6), insert(5)}, true, "<nil>"},
		{twoTables, records{insert(5), insert(6)}, true, "is in a, not in b"},
		{wide, records{insert(5)}, true, `"extra0":500`},
		{churn, records{updated(5), updated(6), deleted(5), buried(5), deleted(6), buried(6)}, true, "<nil>"},
		{churn, records{updated(5), updated(6), deleted(5), buried(5), deleted(6)}, true, "5 of 6 records"},
		{churn, records{change(5, appendRow(nil, 5))}, true, "lacks"},
		{churn, records{deleted(5)}, true, "lacks"},
		{churn, records{updated(5), deleted(5), deleted(5)}, true, "not the tombstone"},
	} {
		check := newChecker(backlog{5, 2, c.layout}, []string{"a", "b"}, c.inOrder)
		for _, r := range c.records {
			check.visit(r)
		}
		if got := fmt.Sprint(check.verdict()); !strings.Contains(got, c.want) {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestReportComparesMediansInEachMode(t *testing.T) {
	run := func(rate, cpu, memory float64) result {
		return result{rate: rate, cpu: cpu, memory: memory, payload: 900}
	}
	results := map[string][]result{
		spoorArm:        {run(100, 5, 50), run(900, 4, 50), run(90, 6, 50)},
		debeziumArm:     {run(50, 15, 500)},
		spoorOnceArm:    {run(60, 5, 100)},
		debeziumOnceArm: {run(40, 35, 500)},
	}
	var out strings.Builder
	report(&out, workloads[0], results)
	reportShares(&out, results, spoorArm, map[string][]result{limits[0].name: {{rate: 400}}, limits[1].name: {{rate: 200}}})
	got := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{
		"spoor 100 (90-900)",
		"spoor to debezium 2x, target 2x met 1/3, target 1/6 MISSED 1/10, target 1/10 met",
		"spoor-once to debezium-once 1.5x, target 2x MISSED 1/7, target 1/6 met 1/5, target 1/10 MISSED",
		"spoor 25% 50%",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the report lacks %q:\n%s", want, &out)
		}
	}
	if err := samePayloads(results); err != nil {
		t.Error(err)
	}
	if results[debeziumOnceArm][0].payload = 1000; samePayloads(results) == nil {
		t.Error("payloads that differ by a tenth passed as equal")
	}
}

func TestGrowthIsHeldToTenTimes(t *testing.T) {
	tenth := []result{{seconds: 1}, {seconds: 1}, {seconds: 1.2}}
	for seconds, want := range map[float64]string{10: "10.0x met", 11: "11.0x unclear", 13: "13.0x MISSED"} {
		if got := growth(tenth, []result{{seconds: seconds}}, growing[0]); !strings.HasSuffix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
