//go:build large

package replicator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func keepsEverything(r *rig) {
	ctx := context.Background()
	r.create(r.name, 5, "retention.ms", "-1")
	records := []*kgo.Record{
		{Key: []byte{}, Value: []byte{}},
		{Key: []byte("tombstone")},
		{Value: []byte("\x00\xff not JSON"), Timestamp: time.UnixMilli(1)},
		{Headers: []kgo.RecordHeader{{Key: "a", Value: []byte{0xff}}, {Key: "a"}, {Key: "", Value: []byte{}}}},
		{Headers: []kgo.RecordHeader{{Key: "a", Value: []byte("other")}, {Key: "a"}, {Key: "", Value: []byte("x")}}},
	}
	for i := range 300 {
		records = append(records, &kgo.Record{Key: []byte("one key"), Value: fmt.Append(nil, i), Partition: int32(i % 5), Timestamp: time.UnixMilli(1e12 - int64(i))})
	}
	r.write(records...)
	transactional := r.producer(kgo.TransactionalID(r.name), kgo.TransactionTimeout(5*time.Minute))
	open := func(value string) {
		r.must(transactional.BeginTransaction())
		r.must(transactional.ProduceSync(ctx, text("k", value)).FirstErr())
	}
	open("aborted")
	r.must(transactional.EndTransaction(ctx, kgo.TryAbort))
	open("committed later")

	target := "east." + r.name
	r.Submit("tasks.max=3", "topic.rename.format=east.${topic}")
	slices.SortStableFunc(records, func(a, b *kgo.Record) int { return int(a.Partition - b.Partition) })
	r.awaitRecords(target, records)
	r.must(transactional.EndTransaction(ctx, kgo.TryCommit))
	r.from.AwaitRecords(r.t, r.name, len(records)+1)
	r.awaitCopy(r.name, target)
	for task := range 3 {
		r.Logs("Copying a topic", fmt.Sprint("task=", task))
	}

	r.Stop()
	r.write(text("after", "a stop"))
	r.Resume("tasks.max=2")
	r.awaitCopy(r.name, target)
	r.expectConfig(target, "retention.ms", "-1")
}

func (r *rig) expectConfig(topic, key, value string) {
	configs, err := r.to.Admin(r.t).DescribeTopicConfigs(context.Background(), topic)
	r.must(err)
	if !slices.ContainsFunc(configs[0].Configs, func(c kadm.Config) bool { return c.Key == key && c.MaybeValue() == value }) {
		r.t.Errorf("topic %s does not have %s=%s", topic, key, value)
	}
}

func logsIn(r *rig, port int) {
	const login = "source.cluster.sasl.jaas.config=" + plainLogin + ` username="copier" password="%s";`
	r.create(r.name, 1)
	r.write(text("k", "behind a login"))
	r.Submit(fmt.Sprint("source.cluster.bootstrap.servers=127.0.0.1:", port), "source.cluster.security.protocol=SASL_PLAINTEXT",
		"source.cluster.sasl.mechanism=PLAIN", fmt.Sprintf(login, "mistyped"))
	r.Waits("source cluster", "SASL_AUTHENTICATION_FAILED")
	r.Submit(fmt.Sprintf(login, "right"))
	r.awaitCopy(r.name, r.name)
	if strings.Contains(r.Worker.Log(), "mistyped") {
		r.t.Error("the log has a password")
	}
}

func appendsOnlyIfTold(r *rig) {
	older, newer := text("k", "older"), text("k", "newer")
	reverse := rig{t: r.t, name: r.name, from: r.to}
	reverse.create(r.name, 1)
	reverse.write(older)
	r.create(r.name, 1)
	r.write(newer)
	r.Submit()
	r.Fails("already has records", "topic.append=true")
	r.Stop()
	r.Resume("topic.append=true")
	r.awaitRecords(r.name, []*kgo.Record{older, newer})
}

func noticesWhatIsNew(r *rig) {
	a, b := r.name+".a", r.name+".b"
	unwanted := []string{r.name + ".excluded", "_" + r.name, r.name + ".connect-offsets"}
	for _, topic := range append(unwanted, a) {
		r.create(topic, 1)
		r.write(&kgo.Record{Topic: topic, Value: []byte("first")})
	}
	r.Submit("topics.regex=_?"+r.name+`.*`, `topics.exclude.regex=.*\.excluded`, "topic.rename.map="+b+":"+r.name+"-renamed", "tasks.max=2")
	r.awaitCopy(a, a)
	r.Waits("has no topic " + r.name + ";")

	r.create(b, 2)
	r.write(&kgo.Record{Topic: b, Partition: 1, Value: []byte("new topic")})
	r.awaitCopy(b, r.name+"-renamed")
	_, err := r.from.Admin(r.t).UpdatePartitions(context.Background(), 4, a)
	r.must(err)
	for p := range int32(4) {
		testbed.Eventually(r.t, func() error {
			return r.producer().ProduceSync(context.Background(), &kgo.Record{Topic: a, Partition: p, Value: []byte("wider")}).FirstErr()
		})
	}
	r.awaitCopy(a, a)

	r.from.DeleteTopic(r.t, b)
	r.write(&kgo.Record{Topic: a, Value: []byte("the others go on")})
	r.awaitCopy(a, a)
	for _, topic := range r.to.Topics(r.t) {
		if slices.Contains(unwanted, topic) {
			r.t.Errorf("topic %s was copied", topic)
		}
	}
}

func compactionIsNoGap(r *rig) {
	r.create(r.name, 1, "cleanup.policy", "compact", "segment.ms", "1", "min.cleanable.dirty.ratio", "0")
	r.write(text("first", "copied"))
	r.Submit("topic.creation.default.partitions=9", "topic.creation.default.replication.factor=1", "topic.creation.default.cleanup.policy=delete")
	r.awaitCopy(r.name, r.name)
	r.expectConfig(r.name, "cleanup.policy", "delete")
	r.Stop()
	r.write(text("k", "superseded"))
	testbed.Eventually(r.t, func() error {
		if r.write(text("k", "later")); slices.ContainsFunc(r.from.Read(r.t, r.name), func(record *kgo.Record) bool { return record.Offset == 1 }) {
			return errors.New("the position is not compacted away")
		}
		return nil
	})
	r.write(text("last", "copied"))
	r.Resume()
	r.Await(func() error {
		var values []string
		for _, record := range r.to.Read(r.t, r.name) {
			values = append(values, string(record.Value))
		}
		if got := strings.Join(slices.Compact(values), " "); got != "copied later copied" {
			return errors.New("the copy has: " + got)
		}
		return nil
	})
}

// followCure does what the task's error says.
func (r *rig) followCure() {
	trace, _ := r.Worker.Status(r.t, r.Name).Failure()
	r.Stop()
	r.Worker.Do(r.t, http.MethodPatch, r.Path("/offsets"), json.RawMessage(regexp.MustCompile(`\{"offsets".*\]\}`).FindString(trace)))
	r.Resume()
}

func retentionIsAnError(r *rig) {
	r.create(r.name, 1)
	copied, kept := text("k", "copied"), text("k", "kept")
	r.write(copied)
	r.Submit()
	r.awaitCopy(r.name, r.name)
	r.Stop()
	r.write(text("k", "lost"), text("k", "lost"), kept)
	var upTo kadm.Offsets
	upTo.AddOffset(r.name, 0, 3, -1)
	_, err := r.from.Admin(r.t).DeleteRecords(context.Background(), upTo)
	r.must(err)
	r.Resume()
	r.Fails("removed offsets 1 to 2", r.name)
	r.followCure()
	r.awaitRecords(r.name, []*kgo.Record{copied, kept})
}

func aNewTopicIsAnError(r *rig) {
	r.create(r.name, 1)
	records := []*kgo.Record{text("k", "old"), text("k", "new 0"), text("k", "new 1")}
	r.write(records[0])
	r.Submit()
	r.awaitCopy(r.name, r.name)
	r.from.DeleteTopic(r.t, r.name)
	r.create(r.name, 1)
	r.write(records[1:]...)
	r.Fails("deleted and made anew")
	r.followCure()
	r.awaitRecords(r.name, records)
}

func refusesCircles(r *rig) {
	r.create(r.name, 1)
	r.Submit()
	back := newRig(r.t, r.to, r.from)
	back.Submit("topics=" + r.name)
	back.Logs("Copying a topic")
	record := text("k", "once")
	r.write(record)
	back.Fails("in a circle", "topic.append")
	r.awaitRecords(r.name, []*kgo.Record{record})
	back.awaitRecords(r.name, []*kgo.Record{record})

	within := newRig(r.t, r.from, r.from)
	within.Submit("topics="+r.name, "topic.append=true")
	within.Fails("copied in a circle")
	within.Stop()
	within.Resume("topics", "topics.regex=.*"+r.name, "topic.rename.format=again.${topic}")
	within.awaitCopy(r.name, "again."+r.name)
	within.Logs("is not copied", "again."+r.name)
}
