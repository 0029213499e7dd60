package faults

import (
	"bytes"
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/audit"
	"github.com/spoorcdc/spoor/compat-tests/internal/bank"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/offsets"
)

// shownPerRule keeps one lost batch from hiding the other violations.
const shownPerRule = 5

const trespassed audit.Rule = "a worker acted after another had taken over"

// audit judges a round that is over.
func (r *round) audit() {
	e, ofReloads := r.auditReloads(r.gather())
	verdict := audit.Check(e)
	verdict.Violations = append(verdict.Violations, ofReloads...)
	r.observer.locked(func() {
		for i, c := range r.observer.conduct {
			for _, deed := range c.trespasses {
				verdict.Violations = append(verdict.Violations, audit.Violation{Rule: trespassed, Detail: fmt.Sprintf("worker %d %s", i, deed)})
			}
		}
	})
	shown := map[audit.Rule]int{}
	for _, v := range verdict.Violations {
		if shown[v.Rule]++; shown[v.Rule] <= shownPerRule {
			r.t.Error(v)
		}
	}
	result := outcome{Figures: verdict.Figures, rounds: 1, resumptions: r.follower.resumptions, violations: len(verdict.Violations)}
	if result.violations > 0 {
		r.t.Errorf("violations by rule: %v", shown)
	} else if r.tally.of(r.lane).planted == 0 {
		var err error
		if result.planted, err = audit.Prove(e); err != nil {
			r.t.Errorf("the audit is blind: %v", err)
		}
	}
	if r.lane.fixture.confirms && result.Samples == 0 {
		r.t.Error("the database's confirmed position was never sampled")
	}
	r.tally.add(r.lane, result)
}

func (r *round) gather() audit.Evidence {
	e := audit.Evidence{
		ExactlyOnce: r.lane.exactlyOnce, Unaltered: r.unaltered, Sum: bank.Sum,
		Journal: r.bank.Journal(), Deliveries: r.follower.deliveries, Samples: r.sampler.samples,
	}
	r.observer.locked(func() {
		e.OneSnapshot, e.Anchored = r.observer.snapshots == r.readers && !r.lane.fixture.overlaps, r.observer.anchored
	})
	eventually(r.t, func(ctx context.Context) (err error) {
		e.Tables, err = r.bank.ReadTables(ctx)
		return err
	})
	r.kafka.Scan(r.t, func(record *kgo.Record) {
		event, err := bank.ParseEvent(record.Topic, record.Key, record.Value)
		testbed.Must(r.t, err)
		e.Records = append(e.Records, audit.Record{Event: event, Partition: record.Partition})
	}, r.tableTopics()...)
	if r.lane.fixture.confirms {
		r.kafka.Scan(r.t, func(record *kgo.Record) {
			if !bytes.HasPrefix(record.Key, r.offsetKey()) {
				return
			}
			offset, err := offsets.DecodeValue(record.Value)
			testbed.Must(r.t, err)
			e.Stored = append(e.Stored, audit.Stored{Offset: record.Offset, Position: r.lane.fixture.position(offset)})
		}, r.offsetLog)
	}
	return e
}

func (r *round) tableTopics() (topics []string) {
	for _, table := range bank.Tables {
		topics = append(topics, r.topicStem+table)
	}
	return topics
}
