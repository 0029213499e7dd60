package capture

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/envelope"
)

func TestRulesThatCannotWorkAreRefusedAtOnce(t *testing.T) {
	for want, settings := range map[string][]string{
		"must name its tables": {"rules.a.skip=d"},
		"no such setting":      {"rules.a.tables=.*", "rules.a.column.include=id", "rules.a.b.exclude=true"},
		"rules.a.wher'":        {"rules.a.tables=.*", "rules.a.wher=n > 1"},
		"it is empty":          {"rules.a.tables=.*", "rules.a.columns.include=,"},
		"is no operation":      {"rules.a.tables=.*", "rules.a.skip=r"},
		"not an expression":    {"rules.a.tables=.*", "rules.a.where=n >"},
		"1 to 249 letters":     {"rules.a.tables=.*", "rules.a.topic=a b"},
		"turn one off":         {"net.changes=true", "provide.transaction.metadata=true"},
	} {
		if _, err := rulesOf(settings...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gives %v, want %q", settings, err, want)
		}
	}
}

func TestRulesThatDoNotSuitATableAreNamed(t *testing.T) {
	for setting, want := range map[string]string{
		"key=id,nr":             "has no column nr",
		"where=state == 1":      "has no column state",
		"where=body > 1":        "mismatched types string and int",
		"where=n + 1":           "must be true or false",
		"derive.x=[n]":          "not of one simple type",
		"rename.table=other":    "contradicts rules.a.rename.table",
		"rename.column.N=m":     "contradicts rules.a.rename.column.n",
		"rename.schema=$2":      "no group 2",
		"topic=$0 x":            "1 to 249 letters",
		"topic=__spoor-trail.p": "records of its own",
	} {
		rules, err := rulesOf("rules.a.tables=.*", "rules.a.rename.table=one", "rules.a.rename.column.n=k", "rules.b.tables=s.t", "rules.b."+setting)
		if err != nil {
			t.Fatal(err)
		}
		_, err = planModel(rules, "t")
		if fault, ok := errors.AsType[RuleError](err); !ok || !strings.HasPrefix("rules.b."+setting, fault.Key+"=") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", setting, err, want)
		}
	}
	rules, _ := rulesOf("rules.a.tables=.*", "rules.a.derive.body=n")
	if _, err := planModel(rules, "t"); err == nil || !strings.Contains(err.Error(), "become the field body") {
		t.Errorf("a derived column hides another: %v", err)
	}
}

func TestNoTableGoesToATopicWithAnotherPurpose(t *testing.T) {
	for settings, key := range map[string]string{
		"ddl.events=true rules.a.topic=p.ddl":                                               "rules.a.topic",
		"ddl.events=true ddl.events.topic=p.s.t":                                            "ddl.events.topic",
		"trail.topic=p.s.u rules.a.rename.table=u":                                          "rules.a.rename.table",
		"signal.enabled.channels=kafka rules.a.topic=p-signal":                              "rules.a.topic",
		"notification.enabled.channels=sink notification.sink.topic.name=n rules.a.topic=n": "rules.a.topic",
	} {
		rules, err := rulesOf(append(strings.Fields(settings), "rules.a.tables=.*")...)
		if err == nil {
			_, err = planModel(rules, "t")
		}
		if fault, _ := errors.AsType[RuleError](err); !errors.Is(err, ErrReserved) || fault.Key != key {
			t.Errorf("%s gives %v", settings, err)
		}
	}
}

func TestTopicsFollowTheRules(t *testing.T) {
	rules, err := rulesOf("rules.a.tables=s.(t|t_old)", "rules.a.rename.schema=new", "rules.a.rename.table=x_$1", "rules.b.tables=d.s.u", "rules.b.topic=all")
	if err != nil {
		t.Fatal(err)
	}
	for id, want := range map[TableID]string{
		{"", "s", "t_old"}: "p.new.x_t_old", {"s", "", "T"}: "p.new.x_T", {"d", "s", "t"}: "p.d.new.x_t", {"d", "s", "u"}: "all", {"e", "s", "u"}: "p.e.s.u",
	} {
		if got, err := rules.TopicOf(id); got != want || err != nil {
			t.Errorf("%s goes to %s, %v; want %s", id, got, err, want)
		}
	}
}

func TestWhatNoTableIsSubjectToIsReported(t *testing.T) {
	rules, _ := rulesOf("rules.a.tables=s.t", "rules.a.columns.exclude=body,pasword", "rules.a.rename.column.n=m", "rules.a.rename.column.x=y", "rules.b.tables=s.u")
	if _, err := planModel(rules, "t"); err != nil {
		t.Fatal(err)
	}
	var keys []string
	for _, p := range rules.Unmatched() {
		keys = append(keys, p.Key)
	}
	if got := fmt.Sprint(keys); got != "[rules.a.columns.exclude rules.a.rename.column.x rules.b.tables]" {
		t.Errorf("got %s", got)
	}
}

func TestASkippedChangeLeavesNoTombstone(t *testing.T) {
	a, b, moved := &modelRow{id: 1}, &modelRow{id: 1, n: 1}, &modelRow{id: 2}
	log := []modelChange{{after: a}, {before: a, after: b}, {before: b, after: moved}, {before: moved}, {}, {table: 1, before: a, ends: true}}
	for skip, want := range map[string]string{"c": "ud-d-td-", "u": "cd-td-", "d": "cuctd-", "t": "cud-cd-d-"} {
		var got string
		for _, rec := range newModelTask(t, true, "rules.a.tables=s.t0", "rules.a.skip="+skip).publishAll(log) {
			got += opOfRecord(rec)
		}
		if got != want {
			t.Errorf("skipping %s gives %s, want %s", skip, got, want)
		}
	}
}

func TestAConditionGivesJustTheRowsThatMeetIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log, wholeRows := drawLog(t), rapid.Bool().Draw(t, "whole rows")
		want := replica{}.fold(newModelTask(t, true).publishAll(log), true)
		for key, row := range want {
			if want[key] = []envelope.Value{row[0], envelope.Int(row[1].Int() * 2)}; row[1].Int() < 2 {
				delete(want, key)
			}
		}
		got := replica{}
		for _, rec := range newModelTask(t, wholeRows, "rules.a.tables=.*", "rules.a.where=N >= 2", "rules.a.derive.twice=n * 2", "rules.a.columns.include=id").publishAll(log) {
			op := opOfRecord(rec)
			if _, has := got[rec.Shape.Topic+" "+jsonOf(rec.Shape.Key, rec.Key)]; wholeRows && (op == OpCreate && has || (op == OpUpdate || op == OpDelete) && !has) {
				t.Fatalf("%s does not suit the replica\n%s", encoded([]envelope.Record{rec}), got)
			}
			if before := rec.Value.Items(); op == OpDelete && before[eventBefore].Items()[1].Int() == 2 {
				t.Fatalf("a delete shows a row that is kept back: %s", encoded([]envelope.Record{rec}))
			}
			got.fold([]envelope.Record{rec}, true)
		}
		if got.String() != want.String() {
			t.Fatalf("got\n%swant\n%s", got, want)
		}
	})
}

func TestARuleThatFailsOnARowStopsTheBatch(t *testing.T) {
	a := &modelRow{7, 1, "secret"}
	for where, want := range map[string]string{"int(body) > 0": "Correct the expression", "len(body) > 0": "REPLICA IDENTITY FULL"} {
		log := []modelChange{{after: a}, {before: a, after: a, ends: true}}
		m := newModelTask(t, false, "rules.a.tables=.*", "rules.a.where="+where)
		m.publish(log, 0)
		m.publish(log, 1)
		for range 2 {
			err := m.Send(context.Background())
			if text := fmt.Sprint(err); !strings.Contains(text, want) || !strings.Contains(text, `s.t0, key {"id":7}: rules.a.where`) || strings.Contains(text, "secret") {
				t.Errorf("%s gives %v, want %q", where, err, want)
			}
		}
		if len(m.sink.batches) > 0 {
			t.Errorf("%s: a batch was sent without the row", where)
		}
		if records := newModelTask(t, false, "rules.a.tables=.*", "rules.a.where="+where, "event.processing.failure.handling.mode=warn").publishAll(log[1:]); len(records) > 0 {
			t.Errorf("%s gives %s", where, encoded(records))
		}
	}
}
