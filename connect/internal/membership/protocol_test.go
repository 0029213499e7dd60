package membership

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/connect/internal/balance"
)

func TestReportsComeBackAsTheyWent(t *testing.T) {
	units := rapid.Custom(func(t *rapid.T) balance.Unit {
		return balance.Unit{Connector: rapid.String().Draw(t, "name"), Task: rapid.IntRange(balance.Itself, 9).Draw(t, "task")}
	})
	rapid.Check(t, func(t *rapid.T) {
		want := balance.Report{
			Peer:  balance.Peer{Member: "m", Worker: rapid.StringN(0, 5000, -1).Draw(t, "worker")},
			Keeps: rapid.MapOf(units, rapid.Make[balance.Revision]()).Draw(t, "keeps"),
		}
		data := encode(reportMessage{version, want})
		got, err := decodeReport("m", data)
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
		if _, err := decodeReport("m", data[:rapid.IntRange(0, len(data)/2).Draw(t, "cut")]); !errors.Is(err, errUnreadable) {
			t.Fatalf("half a report gave %v", err)
		}
	})
}

func TestALargeRoundFitsTheCoordinatorsRecord(t *testing.T) {
	round := balance.Round{Work: balance.Work{Connectors: map[string]balance.TaskSet{}}, LastOwner: func(balance.Unit) string { return "" }}
	for i := range 5000 {
		name := fmt.Sprintf("production-eu-west-tenant-%08x-orders", uint32(i)*2654435761)
		round.Work.Connectors[name] = balance.TaskSet{Count: 1, Revision: balance.Revision(100000 + 7*i)}
	}
	for i := range 50 {
		worker := fmt.Sprintf("connect-%d.connect.kafka.svc.cluster.local:8083", i)
		round.Reports = append(round.Reports, balance.Report{Peer: balance.Peer{
			Member: fmt.Sprintf("spoor-%036x", i), Worker: worker, URL: "https://" + worker, Serving: true,
		}})
	}
	first, size := round.Plan(time.Now()), 0
	for i := range round.Reports {
		report := &round.Reports[i]
		report.Keeps = first.Assignments[report.Member].Share
		for _, p := range first.Assignments[report.Member].Peers {
			report.Known = append(report.Known, p.Worker)
		}
		size += len(encode(reportMessage{version, *report}))
	}
	for _, a := range round.Plan(time.Now()).Assignments {
		size += len(encode(assignmentMessage{version, a}))
	}
	if size > 1<<19 {
		t.Errorf("the messages take %d bytes, more than half of what brokers take by default", size)
	}
}

func TestAssignmentsOfOtherVersionsAreRefused(t *testing.T) {
	for _, data := range []string{``, `{}`, `{"version":2,"leader":"a"}`} {
		if _, err := decodeAssignment([]byte(data)); !errors.Is(err, errUnreadable) {
			t.Errorf("%q gave %v", data, err)
		}
	}
}
