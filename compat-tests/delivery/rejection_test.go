package delivery

import (
	"fmt"
	"slices"
	"testing"
)

const smallTopicLimit = "20000"

// A refusal is a way in which a record is too large.
type refusal struct {
	bytes      int
	topicLimit string
}

var refusals = map[string]refusal{
	"by the client": {2_000_000, "3000000"},
	"by the broker": {30_000, smallTopicLimit},
}

// insertWithOneTooLarge commits a transaction of 300 rows, and returns the id of
// the one in the middle.
func (r *rig) insertWithOneTooLarge(bytes int) (id int) {
	first, last := r.expect(300)
	id = (first + last) / 2
	r.db.Exec(r, "INSERT INTO item SELECT n, CASE n WHEN $3 THEN repeat('x', $4) END FROM generate_series($1::int, $2) n", first, last, id, bytes)
	return id
}

// expectDelivery holds the topic to what the mode promises. At least once, a row
// may come again, but its last record must be in its place.
func (r *rig) expectDelivery() {
	r.Helper()
	if r.properties["exactly.once.source.support"] == exactlyOnce {
		r.expectAllOnce()
		return
	}
	r.insert(1)
	r.expectWholeTrail()
	var lasts []int
	seen := map[int]bool{}
	for _, id := range slices.Backward(r.published()) {
		if !seen[id] {
			seen[id], lasts = true, append(lasts, id)
		}
	}
	slices.Reverse(lasts)
	if got, want := runs(lasts), runs(slices.Concat(r.committed...)); got != want {
		r.Errorf("the last records of the rows come as %s, want %s", got, want)
	}
}

func TestK2ARefusedRecordFailsTheTask(t *testing.T) {
	t.Parallel()
	for name, refusal := range refusals {
		t.Run(name, func(t *testing.T) { inBothModes(t, refusal.failsTheTask) })
	}
}

func (c refusal) failsTheTask(r *rig) {
	r.kafka.CreateTopic(r, r.topic(), 1, "max.message.bytes="+c.topicLimit)
	r.start(nil)
	id := r.insertWithOneTooLarge(c.bytes)
	r.awaitFailure("too large for topic "+r.topic(), fmt.Sprintf(`key {"id":%d}`, id), "max.message.bytes")
	if r.properties["exactly.once.source.support"] == exactlyOnce {
		r.expectNothingOfLastTransaction()
	}
	r.expectTrail("load [1]", "[2]")

	r.setTopicSetting(r.topic(), "max.message.bytes", "3000000")
	r.reconfigure(settings{"producer.override.max.request.size": "3000000"})
	r.expectDelivery()
}

func TestToleranceSkipsOnlyTheRefusedRecord(t *testing.T) {
	t.Parallel()
	for name, refusal := range refusals {
		t.Run(name, func(t *testing.T) { inBothModes(t, refusal.isSkipped) })
	}
}

func (c refusal) isSkipped(r *rig) {
	r.kafka.CreateTopic(r, r.topic(), 1, "max.message.bytes="+c.topicLimit)
	r.start(settings{"errors.tolerance": "all"})
	for range 2 {
		skipped, last := r.insertWithOneTooLarge(c.bytes), len(r.committed)-1
		r.committed[last] = slices.DeleteFunc(r.committed[last], func(id int) bool { return id == skipped })
	}
	r.expectDelivery()
	if n := r.metric("shop", "records_skipped_total"); n < 2 { // more if the task has started over
		r.Errorf("%v skipped records are counted", n)
	}
}

func TestATopicThatTakesOnlySmallBatches(t *testing.T) { inBothModes(t, smallBatches) }

func smallBatches(r *rig) {
	r.kafka.CreateTopic(r, r.topic(), 1, "max.message.bytes="+smallTopicLimit)
	r.start(settings{"errors.tolerance": "all"})
	r.insert(400)
	r.expectDelivery()
	r.expectMetric("records_skipped_total", 0)
	r.worker.AwaitLog(r, "raise the topic's max.message.bytes")
}
